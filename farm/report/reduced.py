"""The folder that `farm reduce` leaves: the model, a job that runs it, and a script that needs no farm."""

import posixpath

import yaml
from pydantic_core import to_jsonable_python

from farm.judge.outputs import SMALL_VALUE, output_checks, usual_limit
from farm.records.axes import AXES
from farm.records.builds import Source
from farm.records.hosts import SYSTEM_DRIVER
from farm.records.job import LONGEST_LABEL, Job
from farm.records.matrix import Criteria, Matrix
from farm.records.report import CellDetail
from farm.records.secrets import is_public_variable, is_secret_name
from farm.records.setup import CUT_INPUTS, CUT_MODEL, CUT_WEIGHTS, REFERENCE, Cache, Check, Setup
from farm.records.triage import Folder
from farm.records.verdicts import Kind, Verdict
from farm.report.recipe import config_of
from farm.report.redaction import Redactor
from farm.report.reproduction import observed
from farm.report.text import one_line

NAMES = {
    CUT_MODEL: "model.xml",
    CUT_WEIGHTS: "model.bin",
    CUT_INPUTS: "inputs.npz",
    REFERENCE: "expected.npz",
}
MARK = "# Written by `farm reduce`.\n"
_SUFFIX = "-reduced"
_FLAKY_REPEATS = 10

_OPENING = """\
import os
{imports}
{variables}try:
    from openvino import Core
except ImportError:  # before 2023.1
    from openvino.runtime import Core

os.chdir(os.path.dirname(os.path.abspath(__file__)))
core = Core()
compiled = core.compile_model(core.read_model("model.xml"), "{device}", {config})
"""
_LIMIT = """\
tolerances = {tolerances}  # None skips an output
limits = [
    next((tolerances[name] for name in sorted(port.names) if name in tolerances), {usual})
    for port in compiled.outputs
]
"""
_CHECK = """\
for port, limit, expected in zip(compiled.outputs, limits, np.load("expected.npz").values()):
    if limit is None:
        continue
    name, actual = port.any_name, outputs[port]
    assert actual.shape == expected.shape, f"{{name}} has shape {{actual.shape}}, not {{expected.shape}}"
    if actual.dtype.kind != "f":
        assert np.array_equal(actual, expected), f"{{name}} differs"
        continue
    finite = np.isfinite(expected)
    actual, expected = actual[finite].astype(np.float64), expected[finite].astype(np.float64)
    assert not np.isnan(actual).any(), f"{{name}} has NaN"
    scale = np.linalg.norm(expected) or {floor} * expected.size**0.5
    error = np.linalg.norm(actual - expected)
    assert error <= limit * scale, f"{{name}} differs: relative L2 error {{error / scale:.2g}}"
"""
_CHECK_FOR_NAN = """\
for port, limit in zip(compiled.outputs, limits):
    assert limit is None or not np.isnan(outputs[port]).any(), f"{port.any_name} has NaN"
"""


def folder_for(detail: CellDetail, job: Job, matrix: Matrix) -> Folder:
    """Takes the reduced model's cell, and the job and matrix that it came from."""
    setup = detail.setup
    assert setup is not None
    # The folder is made to be attached to an issue.
    redactor = Redactor.knowing([setup], [detail.cell.message or ""])
    public = _public(setup, redactor)
    left_out = [name for name in (*setup.env, *setup.config) if name not in public.env | public.config]
    warning = _comment(f"Left out, as their values may be private: {', '.join(left_out)}") if left_out else ""
    where = (
        f"With OpenVINO {detail.cell.version} on {setup.target.device.removeprefix(f'{setup.target.mode}-')}"
    )
    title = _comment(f"{where}: {redactor.prose(detail.cell.message or '')}")
    files = {name: setup.files[stored] for stored, name in NAMES.items() if stored in setup.files}
    files |= {posixpath.basename(name): job.files[name] for name in job.openvino if name in job.files}
    texts = {
        "job.yaml": MARK + warning + _job(detail, public, job, matrix, redactor),
        "repro.py": title + warning + _script(detail, public, job.criteria.within(setup.tolerance)),
    }
    return Folder(files=files, texts=texts)


def _public(setup: Setup, redactor: Redactor) -> Setup:
    """With only those variables and properties that a Markdown comment would show as they are."""
    env = {name: value for name, value in setup.env.items() if is_public_variable(name, value)}
    config = {name: value for name, value in setup.config.items() if not is_secret_name(name)}

    def unredacted(values: dict[str, str]) -> dict[str, str]:
        return {name: value for name, value in values.items() if redactor.code(value) == value}

    return setup.replace(env=unredacted(env), config=unredacted(config))


def _comment(text: str) -> str:
    return f"# {one_line(text)}\n"


def _job(detail: CellDetail, setup: Setup, job: Job, matrix: Matrix, redactor: Redactor) -> str:
    criteria, driver = redactor.secrets.record(job.criteria.within(setup.tolerance)), setup.target.driver
    drivers = [column.driver for column in matrix.columns if column.driver]
    pythons = [column.label for column in matrix.columns] if matrix.across == "python" else []
    fields = {
        "default_name": job.name.removesuffix(_SUFFIX)[: LONGEST_LABEL - len(_SUFFIX)] + _SUFFIX,
        "issue": job.issue,
        "model": NAMES[CUT_MODEL],
        "inputs": setup.inputs and NAMES[CUT_INPUTS],
        "openvino": _versions(setup, job, matrix),
        "device": setup.target.device,
        "os": setup.target.wine and setup.target.platform,
        "driver": drivers or (driver.name if driver and driver.name != SYSTEM_DRIVER else None),
        "python": pythons or setup.environment.python,
        **setup.axis_values(AXES),
        "config": setup.config,
        "env": setup.env,
        "check": None if setup.checks == (Check.OUTPUTS,) else list(setup.checks),
        "bug": criteria.bug
        and ({"regex": criteria.bug.pattern} if criteria.bug.regex else criteria.bug.pattern),
        "tolerance": _tolerance(detail, criteria),
        "allow": ["nan"] if criteria.allow_nan else None,
        "repeat": _FLAKY_REPEATS if detail.cell.verdict is Verdict.FLAKY else None,
        "timeout": f"{setup.timeout:f}s" if detail.cell.kind is Kind.TIMEOUT else None,
        "memory": setup.memory and f"{setup.memory >> 20}MiB",
    }
    given = to_jsonable_python({key: value for key, value in fields.items() if value})
    return yaml.safe_dump(given, sort_keys=False)


def _versions(setup: Setup, job: Job, matrix: Matrix) -> list[str]:
    """The original's own, so that both jobs can show the same changes."""
    if matrix.across == "openvino" and job.openvino:
        return [posixpath.basename(word) if word in job.files else word for word in job.openvino]
    builds = [column.openvino or setup.environment.openvino for column in matrix.columns]
    words = (one.wheels[0].filename if one.source is Source.FILE else one.version for one in builds if one)
    return list(dict.fromkeys(words))


def _tolerance(detail: CellDetail, criteria: Criteria) -> str | dict[str, str] | None:
    if criteria.tolerance is not None:
        return str(criteria.tolerance)
    limits = _own_tolerances(detail, criteria).items()
    return {name: "ignore" if limit is None else str(limit) for name, limit in limits}


def _own_tolerances(detail: CellDetail, criteria: Criteria) -> dict[str, float | None]:
    names = {name for output in observed(detail).outputs for name in output.names}
    return {name: limit for name, limit in criteria.tolerances.items() if name in names}


def _script(detail: CellDetail, setup: Setup, criteria: Criteria) -> str:
    script = _comment("Run it twice: the second run loads the cache.") if setup.cache is Cache.WARM else ""
    variables = "".join(f"os.environ[{name!r}] = {value!r}\n" for name, value in setup.env.items())
    script += _OPENING.format(
        imports="" if setup.compile_only else "\nimport numpy as np\n",
        variables=variables and f"{variables}\n",
        device=setup.target.kind.plugin,
        config=repr(config_of(setup)),
    )
    if setup.compile_only:
        return script + 'print("It compiles.")\n'
    inputs = 'list(np.load("inputs.npz").values())' if setup.inputs else ""
    script += f"outputs = compiled({inputs})\n"
    if setup.expect or detail.cell.kind is Kind.NAN:
        seen = observed(detail)
        usual = usual_limit(seen.witness, criteria, *(output.dtype for output in seen.outputs))
        # The judge may have widened the limit, or found that an output has more than one right answer.
        own = {
            check.output.names[0]: check.limit
            for check in output_checks(seen, criteria)
            if check.remark or (check.limit or 0) > usual
        }
        script += _LIMIT.format(tolerances=own | _own_tolerances(detail, criteria), usual=usual)
        script += _CHECK.format(floor=SMALL_VALUE) if setup.expect else _CHECK_FOR_NAN
    return script + 'print("It works.")\n'
