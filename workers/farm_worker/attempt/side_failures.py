"""Gathers the failures that did not end an attempt, from the journals of all its processes."""

import math
from collections.abc import Iterator, Sequence

from farm.records.observation import Raised, Scope, SideFailure
from farm.records.setup import CommandRepro, Setup
from farm_worker.attempt.process_journal import ProcessJournal, RecordedFailure, faulting_library

_MOST_FAILURES = 1000


def side_failures_in(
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
        may_recover = failure.place is Scope.CAUGHT or (has_a_fallback and failure.place is Scope.CHILD)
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
    uncaught = [raised, *(failure.raised for failure in found if failure.place is not Scope.CAUGHT)]
    told = "\n".join(text for one in uncaught if one for text in (one.message, *one.causes))

    def is_a_repeat(failure: SideFailure) -> bool:
        if failure.place is Scope.CAUGHT and failure.raised:
            return failure.raised.message in told
        return failure.place is Scope.CHILD and raised is not None and failure.raised == raised

    distinct = (SideFailure(**dict(failure)) for failure in found if not is_a_repeat(failure))
    return tuple(dict.fromkeys(distinct))[:_MOST_FAILURES]


def _failures_of(setup: Setup, process: ProcessJournal) -> Iterator[RecordedFailure]:
    if process.signal and not process.main:
        library = faulting_library(setup, process)
        yield RecordedFailure(
            place=Scope.CHILD, signal=process.signal, crash_library=library, stage=process.stage
        )
    yield from filter(None, process.failures.values())
