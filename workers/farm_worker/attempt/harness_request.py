"""The worker's side of the harness: what it is told before an attempt, and what it tells after."""

import compileall
import functools
import json
import os
from pathlib import Path

from farm.records.base import Record
from farm.records.errors import LabError
from farm.records.files import File, describe_file
from farm.records.observation import Observation
from farm.records.setup import (
    CUT,
    REFERENCE,
    Check,
    CommandRepro,
    CutRepro,
    PrepareRepro,
    ReferenceRepro,
    Setup,
)
from farm_worker.attempt.journal_reader import observation_from, read_journals
from farm_worker.attempt.suite_reader import with_parts
from farm_worker.devices.access import Access
from farm_worker.harness.request import Request
from farm_worker.process.launcher import HARNESS
from farm_worker.witness.build import BuildError, ensure_all_built

MOST_PREPARED_FILES = 10_000


class HarnessResults(Record):
    observation: Observation
    """The facts from inside the process. How it ended is for the supervisor to add."""
    artifacts: dict[str, Path] = {}


def write_request(setup: Setup, scratch: Path, access: Access) -> Path:
    work = scratch / "work"
    shared = setup.model_dump(mode="json", include=set(Request._fields))
    shared["config"] |= access.config
    if isinstance(setup.repro, CommandRepro):
        shared["repro"]["command"] = setup.repro.filled(access.plugin, setup.precision)
    measured = setup.target.mode.can_be_timed and not setup.compile_only
    request = Request(
        **shared,
        work=str(work),
        journals=str(_journals(scratch)),
        reference=str(scratch / "out" / REFERENCE),
        plugin=access.plugin,
        device=setup.target.device,
        virtual=not setup.target.mode.runs_kernels,
        pci=access.pci,
        uuid=access.uuid,
        cache_folder=str(scratch / "tmp" / "farm-model-cache"),
        compile_only=setup.compile_only and not setup.traits.always_infers,
        leak=Check.LEAK in setup.checks and measured,
        timed=Check.SPEED in setup.checks and measured,
    )
    path = scratch / "request.json"
    path.write_text(json.dumps(request._asdict()))
    return path


def read_results(setup: Setup, scratch: Path) -> HarnessResults:
    """Call it once every process of the attempt has ended."""
    folder = _journals(scratch)
    is_real = _is_real(folder, scratch)
    observation = observation_from(setup, read_journals(folder) if is_real else [])
    if setup.traits.has_tests and is_real:
        observation = with_parts(setup, folder, observation)
    artifacts: dict[str, Path] = {}
    if isinstance(setup.repro, ReferenceRepro) or setup.keep_outputs:
        path = scratch / "out" / REFERENCE
        if _is_real(path, scratch) and path.is_file():
            artifacts = {REFERENCE: path}
    elif isinstance(setup.repro, CutRepro):
        paths = [scratch / "out" / name for name in CUT]
        artifacts = {path.name: path for path in paths if _is_real(path, scratch) and path.is_file()}
    elif isinstance(setup.repro, PrepareRepro) and _is_real(scratch / "work", scratch):
        artifacts = _written(scratch / "work", setup.files)
        if len(artifacts) > MOST_PREPARED_FILES:
            obstacle = f"`prepare` wrote more than {MOST_PREPARED_FILES} files. Have it delete the spare ones"
            return HarnessResults(observation=observation.replace(obstacle=obstacle))
    return HarnessResults(observation=observation, artifacts=artifacts)


def has_begun(scratch: Path) -> bool:
    """False if the process ended while it preloaded, before the harness could observe why."""
    return _journals(scratch).exists()


def _journals(scratch: Path) -> Path:
    return scratch / "out" / "journals"


@functools.cache
def prepare_harness() -> None:
    """The sandbox mounts the harness read-only, so each attempt would compile it again."""
    compileall.compile_dir(HARNESS, quiet=2)
    try:
        ensure_all_built()
    except BuildError as error:
        raise LabError(str(error)) from None


def _is_real(path: Path, scratch: Path) -> bool:
    """False if a link lies on the way, which could lead the worker out of the scratch folder."""
    inside = path.relative_to(scratch).parts
    return not any(os.path.islink(scratch.joinpath(*inside[: depth + 1])) for depth in range(len(inside)))


def _written(work: Path, given: dict[str, File]) -> dict[str, Path]:
    """New and changed regular files, up to one more than the limit."""
    written = {}
    for folder, subfolders, names in os.walk(work):
        subfolders[:] = sorted(name for name in subfolders if name != "__pycache__")
        for path in (Path(folder, name) for name in sorted(names)):
            name = path.relative_to(work).as_posix()
            if path.is_symlink() or not path.is_file() or not name.isprintable():
                continue
            if name not in given or describe_file(path).sha256 != given[name].sha256:
                written[name] = path
            if len(written) > MOST_PREPARED_FILES:
                return written
    return written
