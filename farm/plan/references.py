"""Finds the outputs that a model's cells are compared with, from the most independent source there is."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from farm.plan.ready import Ready
from farm.plan.requests import CellAnswer, Requests
from farm.records.axes import MODEL_AXES
from farm.records.builds import Build, Environment
from farm.records.files import File
from farm.records.hosts import Target
from farm.records.matrix import Matrix
from farm.records.reasons import Code
from farm.records.runs import Role
from farm.records.setup import REFERENCE, Method, ModelRepro, Precision, ReferenceRepro, Setup
from farm.records.verdicts import Finding, Kind, Verdict, error, pending

_EVALUATE_SECONDS = 120
"""Model.evaluate uses unoptimised kernels. Past this, the CPU's result is used instead."""
_RELEASES_TRIED = 7


@dataclass(frozen=True, slots=True)
class Reference:
    source: str
    file: File | None = None
    disputed: bool = False


class _NotYetError(Exception):
    def __init__(self, finding: Finding) -> None:
        self.finding = finding


def unanswered(*answers: CellAnswer) -> Finding | None:
    """What a row's cells show while one of these is still to come, or has met a lab fault."""
    if any(answer.finding.verdict is Verdict.PENDING for answer in answers):
        return pending(Code.AWAITS_REFERENCE)
    failed = [answer.finding for answer in answers if answer.finding.verdict is Verdict.ERROR]
    return error(Code.REFERENCE_ERROR, cause=failed[0].why) if failed else None


def model_fields(setup: Setup) -> dict[str, Any]:
    """The fields that decide what its model computes."""
    return {name: getattr(setup, name) for name in ("files", "folder", "inputs", "input_set", *MODEL_AXES)}


def expecting(setup: Setup, file: File) -> Setup:
    return setup.replace(files=setup.files | {REFERENCE: file}, expect=REFERENCE)


def expecting_nothing(setup: Setup) -> Setup:
    return setup.replace(
        files={name: one for name, one in setup.files.items() if name != REFERENCE}, expect=None
    )


def with_reference(requests: Requests, matrix: Matrix, setup: Setup) -> Ready | Finding:
    """A setup that compares its outputs with the best reference, if it has outputs to compare."""
    if setup.expect or setup.traits.reference:
        return Ready(
            setup, sources=(f"the job's {setup.expect}" if setup.expect else setup.traits.reference,)
        )
    if not setup.traits.model_file:
        return Ready(setup)
    releases = matrix.releases or [column.openvino for column in matrix.columns if column.openvino]
    try:
        found = _ReferenceSearch(requests, setup, matrix.cpu).best(releases)
    except _NotYetError as wait:
        return wait.finding
    return Ready(expecting(setup, found.file) if found.file else setup, found.disputed, (found.source,))


@dataclass(frozen=True, slots=True)
class _ReferenceSearch:
    requests: Requests
    setup: Setup
    cpu: Target

    def best(self, releases: Sequence[Build]) -> Reference:
        if self._model.lower().endswith(".onnx"):
            answer = self._run(Method.ONNXRUNTIME, Environment(packages={"onnx": "", "onnxruntime": ""}))
            if file := _outputs(answer):
                return Reference("ONNX Runtime", file)
        for newest in releases[-1:]:
            answer = self._run(Method.EVALUATE, Environment(openvino=newest))
            # Correct int8 arithmetic is far from the f32 arithmetic that evaluate does in its place.
            quantized = answer.observation is not None and answer.observation.witness.quantized
            if (file := _outputs(answer)) and not quantized:
                return Reference(f"Model.evaluate on {newest.version}", file)
        return self._agreed_on_cpu(_spread(releases))

    def _agreed_on_cpu(self, releases: list[Build]) -> Reference:
        found = self._first_able(reversed(releases), None)
        if found is None:
            return Reference("none could be made, so outputs were checked for NaN only")
        newest, answer = found
        file = _outputs(answer)
        older = releases[: releases.index(newest)]
        others = []
        if oldest := self._first_able(older, file):
            between = older[older.index(oldest[0]) + 1 :]
            from_middle = sorted(between, key=lambda build: abs(2 * between.index(build) + 1 - len(between)))
            others = [oldest, *filter(None, [self._first_able(from_middle, file)])]
        source = f"the CPU's f32 result on {newest.version}"
        if dissent := [build.version for build, other in others if other.finding.kind is Kind.MISMATCH]:
            return Reference(f"{source}, from which {' and '.join(dissent)} differ", file, disputed=True)
        if not others:
            return Reference(f"{source}, which no other release could confirm", file, disputed=True)
        return Reference(f"{source}, agreed by {' and '.join(build.version for build, _ in others)}", file)

    def _first_able(self, builds: Iterable[Build], expect: File | None) -> tuple[Build, CellAnswer] | None:
        for build in builds:
            answer = self._run(Method.CPU, Environment(openvino=build), expect)
            seen = answer.observation
            compared = seen and seen.exit_code == 0 and answer.finding.verdict.tested
            ran = compared if expect else _outputs(answer)
            if ran and seen and not any(output.nans for output in seen.outputs):
                return build, answer
        return None

    def _run(self, method: Method, environment: Environment, expect: File | None = None) -> CellAnswer:
        asked = self.setup
        setup = Setup(
            repro=ReferenceRepro(model=self._model, method=method),
            environment=environment,
            target=self.cpu,
            precision=Precision.F32 if method is Method.CPU else None,
            timeout=min(asked.timeout, _EVALUATE_SECONDS) if method is Method.EVALUATE else asked.timeout,
            memory=asked.memory,
            tolerance=asked.tolerance if expect else None,
            **model_fields(asked),
        )
        answer = self.requests.ask(Role.REFERENCE, expecting(setup, expect) if expect else setup)
        if wait := unanswered(answer):
            raise _NotYetError(wait)
        return answer

    @property
    def _model(self) -> str:
        assert isinstance(self.setup.repro, ModelRepro)
        return self.setup.repro.model


def _outputs(answer: CellAnswer) -> File | None:
    """A runtime that crashed on a later set of inputs has still left the outputs for the first."""
    seen = answer.observation
    return seen.artifacts.get(REFERENCE) if seen and (seen.exit_code == 0 or seen.outputs) else None


def _spread(releases: Sequence[Build]) -> list[Build]:
    """A few releases from end to end, so that a model which none can run does not install them all."""
    last = len(releases) - 1
    places = {round(last * step / (_RELEASES_TRIED - 1)) for step in range(_RELEASES_TRIED)}
    return [build for place, build in enumerate(releases) if place in places]
