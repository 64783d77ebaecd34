"""Reads the journals that an attempt's processes wrote, and makes one observation of them.

The repro can write to those files too, so reading is bounded.
"""

import contextlib
import itertools
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from farm.records.observation import Fallback, Observation, Stage, Witness
from farm.records.setup import Check, CommandRepro, Setup
from farm_worker.attempt.process_journal import (
    ProcessJournal,
    faulting_library,
    parse_journal,
)
from farm_worker.attempt.side_failures import side_failures_in
from farm_worker.harness.journal import MAIN
from farm_worker.harness.memory import FEWEST_SAMPLES
from farm_worker.harness.witness import LIBRARY

_MOST_JOURNALS = 2000
_DEFAULTS = {name: field.default for name, field in ProcessJournal.model_fields.items()}
_MOST_BYTES = 8 << 20


_PIPE = re.compile(r"(?<!\|)\|(?!\|)")


def read_journals(folder: Path) -> list[ProcessJournal]:
    """In the order in which the processes began."""
    journals = []
    allowance = _MOST_BYTES
    others = sorted(itertools.islice(folder.glob("[0-9]*"), _MOST_JOURNALS))
    for path in (folder / MAIN, *others):
        with contextlib.suppress(OSError):
            if allowance and path.is_file() and not path.is_symlink():
                with path.open("rb") as stream:
                    content = stream.read(allowance)
                allowance -= len(content)
                journals.append(parse_journal(path.name, content))
    return journals


def observation_from(setup: Setup, processes: Sequence[ProcessJournal]) -> Observation:
    main = next((process for process in processes if process.main), ProcessJournal())
    deciding = (
        _deciding_process(setup.repro, main, processes) if isinstance(setup.repro, CommandRepro) else main
    )
    samples = max((process.memory_samples for process in processes), key=len, default=())
    witness = _witness(processes)
    obstacle = _merged(processes, "obstacle")
    leak_unseen = Check.LEAK in setup.checks and not setup.compile_only and len(samples) < FEWEST_SAMPLES
    if leak_unseen and main.command_status == 0:
        obstacle = obstacle or "`check: leak` needs a command that infers or compiles more often, from Python"
    raised = deciding.raised
    if raised and witness.stopped and not raised.stage.loads_model:
        raised = None
    return Observation(
        fault=_merged(processes, "fault") or _crash_of_the_witness(setup, processes),
        obstacle=obstacle,
        stage=deciding.stage,
        layer=main.layer,
        raised=raised,
        side_failures=side_failures_in(setup, processes, raised) if setup.traits.own_program else (),
        signal=deciding.signal if deciding.crash_name else None,
        crash_name=deciding.crash_name,
        crash_library=faulting_library(setup, deciding),
        refused_model=_merged(processes, "refused_model"),
        compiler_log=_merged(processes, "compiler_log"),
        witness=witness,
        outputs=main.outputs,
        input_sets=main.input_sets,
        further_outputs=main.further_outputs,
        graph=main.graph,
        memory_samples=samples,
        timing=_merged(processes, "timing"),
    )


def _crash_of_the_witness(setup: Setup, processes: Sequence[ProcessJournal]) -> str | None:
    if any(faulting_library(setup, process) == Path(LIBRARY).name for process in processes):
        return "farm's witness crashed inside the repro. Please report this, with the job."
    return None


def _deciding_process(
    repro: CommandRepro, shell: ProcessJournal, processes: Sequence[ProcessJournal]
) -> ProcessJournal:
    """The process that says how a command went: one that crashed, or else the last if it went wrong."""
    children = [process for process in processes if not process.main]
    if crashed := [child for child in children if child.frames]:
        return crashed[0]
    # A pipe's status is that of its last part, so `| tee log` hides an exception.
    if not children or (shell.command_status == 0 and not _PIPE.search(repro.command)):
        return shell
    last = children[-1]
    if shell.command_status == 0:
        return last if last.raised and last.raised.type != "BrokenPipeError" else shell
    if last.raised and shell.command_status is not None:
        return last
    return shell if last.stage is Stage.EXIT or last.raised else last


def _witness(processes: Sequence[ProcessJournal]) -> Witness:
    witness = Witness(**{name: _merged(processes, name) for name in Witness.model_fields})
    errors = [process.fell_back for process in processes if process.fell_back is not None]
    ran = witness.stopped or (_merged(processes, "torch_ran") and (witness.inferences or not witness.touched))
    fallback = Fallback(total=not ran, error=next(filter(None, errors), "")) if errors else None
    build = witness.build or next((library.build for library in witness.libraries), None)
    return witness.replace(fallback=fallback, build=build)


def _merged(processes: Sequence[ProcessJournal], name: str) -> Any:
    """One fact of the whole attempt. Flags, counts and lists add up. Otherwise the last process wins."""
    default = _DEFAULTS[name]
    values = [value for process in processes if (value := getattr(process, name)) != default]
    match values:
        case [bool(), *_]:
            return any(values)
        case [int(), *_]:
            return sum(values)
        case [tuple(), *_]:
            return tuple(dict.fromkeys(itertools.chain(*values)))
    return values[-1] if values else default
