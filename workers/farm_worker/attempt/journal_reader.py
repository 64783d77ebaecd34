"""Reads the journals that an attempt's processes wrote, and makes one observation of them.

The repro can write to those files too, so reading is bounded and whatever makes no sense is skipped.
"""

import contextlib
import itertools
import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from signal import Signals
from typing import Any

from farm.records.graph import Graph
from farm.records.hosts import DeviceKind
from farm.records.inputs import InputSet
from farm.records.observation import Fallback, Observation, Output, Place, Raised, SideFailure, Stage, Witness
from farm.records.setup import Check, CommandRepro, Layer, Setup
from farm.records.timing import Timing
from farm_worker.harness.journal import CRASH_MARK, HEADER, MAIN
from farm_worker.harness.memory import FEWEST_SAMPLES

_MOST_JOURNALS = 2000
_MOST_BYTES = 8 << 20
_MOST_LINES = 20_000
_MOST_FAILURES = 1000

# These carry out a crash, or the copy that causes it, on another library's behalf.
_RUNTIME = re.compile(r"(libc|libm|libpthread|libstdc\+\+|libgcc_s|ld-linux.*|linux-vdso)\.so|(lib)?python.*")
_FRAME = re.compile(r"(?:(?P<path>.+?)\([^()]*\) ?)?\[0x[0-9a-f]+\]")
_PIPE = re.compile(r"(?<!\|)\|(?!\|)")
_CPU_PLUGIN = "libopenvino_intel_cpu_plugin.so"


class RecordedFailure(SideFailure):
    at: int = 0
    """When it came, on the clock that all processes share. 0 for a crash, which records no time."""
    pid: int | None = None
    """Of the process that failed, if that is not the one that recorded it."""


class ProcessJournal(Witness):
    """What one process recorded: its share of the attempt's witness, and how it ended."""

    main: bool = False
    pid: int = 0
    stage: Stage = Stage.START
    signal: str | None = None
    frames: tuple[str, ...] = ()
    """If it crashed, the library of each frame, innermost first; empty text for code that is in none."""
    fault: str | None = None
    obstacle: str | None = None
    layer: Layer | None = None
    raised: Raised | None = None
    compiler_log: str = ""
    outputs: tuple[Output, ...] = ()
    input_sets: tuple[InputSet, ...] = ()
    further_outputs: tuple[tuple[Output, ...], ...] = ()
    graph: Graph | None = None
    memory_samples: tuple[int, ...] = ()
    timing: Timing | None = None
    fell_back: str | None = None
    """The error that torch swallowed; empty text if it ran something eagerly without one."""
    torch_ran: bool = False
    """OpenVINO ran a graph for torch.compile, on any device."""
    failures: dict[str, RecordedFailure | None] = {}
    """None for one that was taken back."""
    killed: dict[int, int] = {}
    """When it told each of these processes to end."""
    succeeded_at: int = 0
    stopped_at: int | None = None
    command_status: int | None = None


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
                journals.append(_parse_journal(path.name, content))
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
        fault=_merged(processes, "fault"),
        obstacle=obstacle,
        stage=deciding.stage,
        layer=main.layer,
        raised=raised,
        side_failures=_side_failures(setup, processes, raised) if setup.traits.own_program else (),
        crash_library=_faulting_library(setup, deciding),
        compiler_log=_merged(processes, "compiler_log"),
        witness=witness,
        outputs=main.outputs,
        input_sets=main.input_sets,
        further_outputs=main.further_outputs,
        graph=main.graph,
        memory_samples=samples,
        timing=_merged(processes, "timing"),
    )


def _faulting_library(setup: Setup, process: ProcessJournal) -> str | None:
    frames = process.frames
    if not frames:
        return None
    library = next((name for name in frames if not _RUNTIME.fullmatch(name)), frames[0])
    # The plugin's generated kernels are in no library. When one writes out of bounds, it is a race
    # whether the kernel faults first or the thread pool that it tramples.
    in_cpu_inference = process.stage is Stage.INFER and setup.target.kind is DeviceKind.CPU
    if in_cpu_inference and (not library or library.startswith("libtbb")):
        return _CPU_PLUGIN
    return library or None


def library_name(path: str) -> str:
    """A file name less its version, Python tag and auditwheel hash."""
    name = path.rpartition("/")[2]
    if name.startswith(("python", "libpython")):
        return "python"
    return re.sub(r"(-[0-9a-f]{8})?(-[\d.]+)?(\.cpython-[^.]+|\.abi3)?\.so[.\d]*$", ".so", name)


def _parse_journal(name: str, content: bytes) -> ProcessJournal:
    written, _, backtrace = content[HEADER.size :].partition(CRASH_MARK)
    facts: dict[str, Any] = {"failures": {}, "killed": {}}
    for line in written.split(b"\n", _MOST_LINES)[:_MOST_LINES]:
        with contextlib.suppress(ValueError, RecursionError):
            fact = ProcessJournal.model_validate_json(line)
            facts["failures"] |= fact.failures
            facts["killed"] = fact.killed | facts["killed"]
            facts |= {field: getattr(fact, field) for field in fact.model_fields_set - {"failures", "killed"}}
    stage, *counts = HEADER.unpack_from(content.ljust(HEADER.size, b"\0"))
    # Some process wrote this journal, so the repro did begin, whatever became of the header.
    facts["stage"] = Stage.RUN
    with contextlib.suppress(ValueError):
        facts["stage"] = Stage(stage.rstrip(b"\0").decode())
        facts |= zip(("compiles", "inferences", "nan_inferences", "succeeded_at"), counts, strict=True)
    with contextlib.suppress(ValueError):
        facts["pid"] = int(name.rpartition("-")[2])
    with contextlib.suppress(ValueError):
        facts["signal"] = Signals(int(backtrace[:2])).name
    return ProcessJournal(**{**facts, "main": name == MAIN, "frames": _frames(backtrace)})


def _frames(backtrace: bytes) -> tuple[str, ...]:
    mark, *lines = backtrace[: 1 << 16].decode(errors="replace").split("\n")
    trampoline = mark.partition(" ")[2]
    frames: list[str] = []
    for line in lines:
        if trampoline and line.endswith(trampoline):
            # All that came before was a signal handler.
            frames.clear()
        elif line != "[0x0]" and (match := _FRAME.fullmatch(line[:1000])):
            frames.append(library_name(match["path"] or ""))
    return tuple(frames or [""]) if backtrace else ()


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


def _side_failures(
    setup: Setup, processes: Sequence[ProcessJournal], raised: Raised | None
) -> tuple[SideFailure, ...]:
    """Leaves out what the repro got over, and what followed a kill or a skipped inference."""
    killed = {pid: at for process in processes for pid, at in process.killed.items()}
    stopped_at = min((process.stopped_at for process in processes if process.stopped_at), default=None)
    succeeded_at = max((process.succeeded_at for process in processes), default=0)
    # `python a.py || python b.py` says that the first may fail.
    has_a_fallback = isinstance(setup.repro, CommandRepro) and "||" in setup.repro.command

    def counts(failure: RecordedFailure, pid: int) -> bool:
        at = failure.at if failure.raised else math.inf
        stage = failure.raised.stage if failure.raised else failure.stage
        may_recover = failure.place is Place.CAUGHT or (has_a_fallback and failure.place is Place.CHILD)
        return not (
            (pid in killed and killed[pid] < at)
            or (stopped_at and stopped_at < at and not stage.loads_model)
            or (may_recover and at < succeeded_at)
        )

    found = [
        failure
        for process in processes
        for failure in _failures_of(setup, process)
        if counts(failure, process.pid if failure.pid is None else failure.pid)
    ]
    found.sort(key=lambda failure: (failure.signal is None, failure.at))
    uncaught = [raised, *(failure.raised for failure in found if failure.place is not Place.CAUGHT)]
    told = "\n".join(text for one in uncaught if one for text in (one.message, *one.causes))

    def is_a_repeat(failure: SideFailure) -> bool:
        if failure.place is Place.CAUGHT and failure.raised:
            return failure.raised.message in told
        return failure.place is Place.CHILD and raised is not None and failure.raised == raised

    distinct = (SideFailure(**dict(failure)) for failure in found if not is_a_repeat(failure))
    return tuple(dict.fromkeys(distinct))[:_MOST_FAILURES]


def _failures_of(setup: Setup, process: ProcessJournal) -> Iterator[RecordedFailure]:
    if process.signal and not process.main:
        library = _faulting_library(setup, process)
        yield RecordedFailure(
            place=Place.CHILD, signal=process.signal, crash_library=library, stage=process.stage
        )
    yield from filter(None, process.failures.values())


def _witness(processes: Sequence[ProcessJournal]) -> Witness:
    witness = Witness(**{name: _merged(processes, name) for name in Witness.model_fields})
    errors = [process.fell_back for process in processes if process.fell_back is not None]
    ran = witness.stopped or (_merged(processes, "torch_ran") and (witness.inferences or not witness.touched))
    fallback = Fallback(total=not ran, error=next(filter(None, errors), "")) if errors else None
    return witness.model_copy(update={"fallback": fallback})


def _merged(processes: Sequence[ProcessJournal], name: str) -> Any:
    """One fact of the whole attempt. Flags, counts and lists add up. Otherwise the last process wins."""
    default = ProcessJournal.model_fields[name].default
    values = [value for process in processes if (value := getattr(process, name)) != default]
    match values:
        case [bool(), *_]:
            return any(values)
        case [int(), *_]:
            return sum(values)
        case [tuple(), *_]:
            return tuple(dict.fromkeys(itertools.chain(*values)))
    return values[-1] if values else default
