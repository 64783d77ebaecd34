"""What observations mean."""

from enum import StrEnum

from farm.records.base import Record
from farm.records.timing import Speed


class Verdict(StrEnum):
    PASS = "pass"
    COMPILES = "compiles"
    FAIL = "fail"
    FLAKY = "flaky"
    UNTESTABLE = "untestable"
    ERROR = "error"
    PENDING = "pending"
    CANCELLED = "cancelled"

    @property
    def good(self) -> bool:
        return self in (Verdict.PASS, Verdict.COMPILES)

    @property
    def bad(self) -> bool:
        return self in (Verdict.FAIL, Verdict.FLAKY)

    @property
    def tested(self) -> bool:
        return self.good or self.bad


class Kind(StrEnum):
    EXCEPTION = "exception"
    EXIT = "exit"
    CRASH = "crash"
    TIMEOUT = "timeout"
    MEMORY = "memory"
    NAN = "nan"
    MISMATCH = "mismatch"
    LOG = "log"
    FALLBACK = "fallback"
    SLOW = "slow"
    LEAK = "leak"


WRONG_NUMBERS = frozenset({Kind.NAN, Kind.MISMATCH})


class Finding(Record):
    """What one attempt means, or all the attempts of a cell together."""

    verdict: Verdict
    kind: Kind | None = None
    signature: str | None = None
    message: str | None = None
    """A failure's innermost cause, as it was printed."""
    reason: str | None = None
    """Why it is untestable, an error or still pending."""
    weak: bool = False
    """The signature holds no cause, so it identifies nothing beyond its kind."""
    disputed: bool = False
    """A mismatch against a reference on which releases disagree: either side may be the wrong one."""
    matches_bug: bool | None = None
    """None unless the cell fails and the job has a `bug`."""
    witnessed: bool = False
    build: str | None = None
    """OpenVINO's build string."""
    notes: tuple[str, ...] = ()
    speed: Speed | None = None


class ChangeType(StrEnum):
    REGRESSED = "regressed"
    FIXED = "fixed"
    CHANGED = "changed"


class Step(Record):
    """A change along a row, between two columns known by their index."""

    type: ChangeType
    before: int
    after: int


class ControlFailure(Record):
    """A stretch of columns over which even a one-layer model fails on a device and driver."""

    device: str
    driver: str | None
    virtual: bool
    layer: str
    versions: tuple[str, ...]
    last_good: str | None = None
    """The column just before the stretch, if the same control works there."""
    signature: str | None
    message: str | None
