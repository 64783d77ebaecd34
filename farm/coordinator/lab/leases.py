"""When an attempt is taken back from a worker. Pure."""

from collections.abc import Collection, Iterable, Mapping
from datetime import datetime

from farm.records.runs import AttemptState, UnderWay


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
