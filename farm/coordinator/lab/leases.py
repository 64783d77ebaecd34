"""When an attempt is taken back from a worker, and when a worker is given a rest. Pure."""

from collections.abc import Collection, Iterable, Mapping
from datetime import datetime

from farm.records.runs import AttemptState, UnderWay

FAULTS_BEFORE_REST = 3
LONGEST_REST = 30.0


def lapsed(
    under_way: Iterable[UnderWay], renewed: Mapping[str, Collection[int]], now: datetime
) -> list[UnderWay]:
    """`renewed` holds, for each worker that was heard within a lease, what it said it was holding."""
    return [
        one
        for one in under_way
        if one.lease_until <= now
        and not (one.state is AttemptState.RUNNING and one.attempt in renewed.get(one.worker, ()))
    ]


def rest_seconds(faults_in_a_row: int) -> float:
    """A broken worker fails fastest, so left alone it would take most of the queue."""
    if faults_in_a_row < FAULTS_BEFORE_REST:
        return 0
    return min(1.5 ** min(faults_in_a_row - FAULTS_BEFORE_REST, 20), LONGEST_REST)
