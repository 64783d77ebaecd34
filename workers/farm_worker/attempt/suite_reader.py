"""Divides the journals of a pytest suite among its tests, so that each has an observation of its own.

harness/suite_session.py describes the events. The repro can write to these files too, so reading is bounded.
"""

import ctypes
import re
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count, groupby, islice, takewhile
from pathlib import Path
from typing import Annotated

from pydantic import Field

from farm.records.base import Record
from farm.records.observation import Ending, Observation, SuitePart
from farm.records.setup import Setup
from farm_worker.attempt.journal_reader import observation_from
from farm_worker.attempt.process_journal import ProcessJournal, parse_journal
from farm_worker.harness.journal import MAIN, Header
from farm_worker.harness.suite import session_folder
from farm_worker.harness.suite_session import EVENTS, MOST_TESTS
from farm_worker.process.launcher import signal_name

_MOST_BYTES = 64 << 20
_MOST_CHILDREN = 20_000
_HEADER = ctypes.sizeof(Header)
_A_FAILURE = re.compile(rb'"(?:failures|error)":')
_COUNTS = ("compiles", "inferences", "nan_inferences", "touched")
_OF_THE_PROCESS = (
    *("version", "build", "libraries", "old_imports", "test_runner", "records_errors"),
    *("device_name", "driver_version", "driver_library", "emulator_setting", "has_xpu", "used_xpu"),
)
"""A process notes these once, and they hold for all that it does later."""
_OF_THE_MODEL = ("devices", "precision", "quantized", "loaded_from_cache")
_OF_A_SKIPPED_INFERENCE = ("stopped", "stopped_at", "skip_notice")


class _Event(Record):
    """All the events of one part, merged."""

    begin: str | None = None
    kind: str = ""
    at: int = 0
    offset: int = 0
    header: Annotated[str, Field(pattern="^([0-9a-f]{2})*$")] = ""
    failed: bool = False
    skipped: str | None = None
    xfailed: str | None = None
    collected: tuple[str, ...] = ()
    status: int | None = None
    """Of the process, if it ended in this part."""
    timed_out: bool = False


def with_parts(setup: Setup, folder: Path, seen: Observation) -> Observation:
    """`seen` is from the process that started the sessions, and `folder` holds its journal."""
    reader = _Reader(setup)
    sessions = (Path(session_folder(str(folder), number)) for number in count())
    parts = [
        part
        for session in takewhile(lambda path: path.is_dir() and not path.is_symlink(), sessions)
        for part in reader.session(session)
    ]
    ran = {part.names[0] for part in parts}
    parts += [SuitePart(names=(name,)) for name in reader.collected[:MOST_TESTS] if name not in ran]
    observed = [part.seen for part in parts if part.seen]
    return seen.replace(
        parts=tuple(_joined(parts)),
        witness=max((one.witness for one in (seen, *observed)), key=lambda one: (one.touched, one.called)),
        fault=next((one.fault for one in (seen, *observed) if one.fault), None),
    )


def _joined(parts: list[SuitePart]) -> Iterator[SuitePart]:
    """Most tests that pass look alike, so a large suite takes little room."""
    for _, group in groupby(parts, lambda part: (part.seen, part.skipped, part.xfailed)):
        alike = list(group)
        yield alike[0].replace(names=tuple(part.names[0] for part in alike))


@dataclass
class _Reader:
    setup: Setup
    collected: tuple[str, ...] = ()
    _allowance: int = _MOST_BYTES
    _parsed: dict[bytes, ProcessJournal] = field(default_factory=dict)
    _last: tuple[object, Observation] | None = None

    def session(self, folder: Path) -> Iterator[SuitePart]:
        """Its tests, its exit, and those other parts in which something went wrong."""
        events, journal = self._events(folder), self._read(folder / MAIN)
        children = self._children(folder, [event.at for event in events])
        end = _Event(offset=len(journal), header=journal[:_HEADER].hex())
        if not events or self._allowance <= 0:  # A journal that was cut off might hide a failure.
            return
        process = _Process()
        for event, following, own in zip(events, [*events[1:], end], children, strict=True):
            lines = journal[event.offset : following.offset]
            content = _header(event, following, quiet=not (own or _A_FAILURE.search(lines))) + lines
            if content not in self._parsed:
                self._parsed[content] = parse_journal(MAIN, content)
            main = process.continued(self._parsed[content], exiting=event.kind == "exit")
            seen = self._observed(event, [main, *own])
            ended = event is events[-1] or event.failed or event.skipped is not None
            if event.kind == "test" or ended:
                yield SuitePart(
                    names=(event.begin or "",), seen=seen, skipped=event.skipped, xfailed=event.xfailed
                )

    def _observed(self, event: _Event, processes: list[ProcessJournal]) -> Observation:
        facts = (_ending(event, processes[0]), processes)
        if self._last is None or self._last[0] != facts:
            self._last = facts, _vouched_for(observation_from(self.setup, processes).replace(**facts[0]))
        return self._last[1]

    def _events(self, folder: Path) -> list[_Event]:
        parts: list[_Event] = []
        for line in self._read(folder / EVENTS).splitlines():
            with suppress(ValueError):
                event = _Event.model_validate_json(line)
                self.collected = self.collected or event.collected
                if event.begin is not None:
                    parts.append(event)
                else:
                    told = {name: getattr(event, name) for name in event.model_fields_set}
                    parts[-1:] = [(parts[-1] if parts else _Event(offset=_HEADER)).replace(**told)]
        return parts

    def _children(self, folder: Path, starts: list[int]) -> list[list[ProcessJournal]]:
        """For each part, the processes that began in it. A journal's name starts with that time."""
        found: list[list[ProcessJournal]] = [[] for _ in starts]
        for path in sorted(islice(folder.glob("[0-9]*"), _MOST_CHILDREN)):
            with suppress(ValueError, IndexError):
                part = max(bisect_right(starts, int(path.name.partition("-")[0])) - 1, 0)
                found[part].append(parse_journal(path.name, self._read(path)))
        return found

    def _read(self, path: Path) -> bytes:
        with suppress(OSError):
            if path.is_file() and not path.is_symlink():
                with path.open("rb") as stream:
                    content = stream.read(self._allowance)
                self._allowance -= len(content)
                return content
        return b""


def _header(event: _Event, following: _Event, *, quiet: bool) -> bytes:
    """The journal's header as it would be if the process had run only this part."""
    before, after = (
        Header.from_buffer_copy(bytes.fromhex(one.header).ljust(_HEADER, b"\0")) for one in (event, following)
    )
    for name in _COUNTS:
        setattr(after, name, max(getattr(after, name) - getattr(before, name), 0))
    if quiet:
        # Only whether there were any matters then, and tests that look alike are parsed and stored once.
        after.succeeded_at = 0
        after.compiles, after.inferences = min(after.compiles, 1), min(after.inferences, 1)
    return bytes(after)


class _Process:
    """What the earlier parts of a session mean for the next. Fixtures carry models and results along."""

    def __init__(self) -> None:
        self._last = ProcessJournal()
        self._model: dict[str, object] = {}
        self._skipped: dict[str, object] = {}
        self._expected_nans = 0

    def continued(self, part: ProcessJournal, *, exiting: bool) -> ProcessJournal:
        known = {name: getattr(part, name) or getattr(self._last, name) for name in _OF_THE_PROCESS}
        if part.stopped:
            self._skipped = {name: getattr(part, name) for name in _OF_A_SKIPPED_INFERENCE}
        if part.compiles:
            self._model = {name: getattr(part, name) for name in (*_OF_THE_MODEL, "touched", "compiles")}
        elif not part.touched:
            known |= self._skipped  # It may fail on the zeros that an earlier inference gave.
            known |= self._model if part.inferences or part.stopped or exiting else {}
        if part.expected_nans:  # The harness counts them from the start of the process.
            known["expected_nans"] = part.expected_nans - self._expected_nans
            self._expected_nans = part.expected_nans
        self._last = part.replace(**known)
        return self._last


def _ending(event: _Event, main: ProcessJournal) -> dict[str, object]:
    if event.timed_out:
        return {"ending": Ending.TIMEOUT}
    if main.crash_name:  # On Windows, a crash is only an exit code to those outside the process.
        return {"ending": Ending.SIGNALLED, "signal": main.signal}
    if event.status and event.status < 0:
        return {"ending": Ending.SIGNALLED, "signal": signal_name(-event.status)}
    # At the exit, pytest's status only sums up the tests.
    return {"exit_code": int(event.failed) or (event.kind != "exit" and event.status) or 0}


def _vouched_for(seen: Observation) -> Observation:
    """A test that passes may have checked that OpenVINO refuses a model. It need not load or compile one."""
    witness = seen.witness
    if seen.exit_code != 0 or seen.side_failures or not witness.test_ran:
        return seen
    done = {"loaded": witness.called, "compiles": witness.compiles or int(witness.touched)}
    return seen.replace(witness=witness.replace(**done, holds_model_call=False))
