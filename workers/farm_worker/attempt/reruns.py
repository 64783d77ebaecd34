"""When the lab may be to blame for how a repro went, so that it has to run again."""

from dataclasses import dataclass
from enum import Enum, auto

from farm.records.hosts import Host
from farm.records.observation import Ending, Observation
from farm.records.setup import Check, Setup
from farm_worker.process.launcher import ProcessOutcome

_REQUESTS_TO_END = ("SIGTERM", "SIGINT", "SIGHUP", "SIGQUIT")


class Doubt(Enum):
    DAMAGE = auto()
    """Its environment or its files were damaged, and have been replaced."""
    MEMORY = auto()
    """It may only have lacked the memory that other cells were given."""
    PAUSE = auto()
    SIGNAL = auto()
    """Someone may have told it to end, as a shutdown tells every process."""


_MOST_RUNS = {Doubt.DAMAGE: 4, Doubt.MEMORY: 2, Doubt.PAUSE: 3, Doubt.SIGNAL: 2}


@dataclass(frozen=True)
class TriedAttempt:
    seen: Observation
    outcome: ProcessOutcome
    passed: bool


def disturbance(setup: Setup, tried: TriedAttempt) -> Doubt | None:
    seen, outcome = tried.seen, tried.outcome
    # Ctrl-Z stops farm and not the repro, which may so have run past its limit unseen.
    if outcome.paused and (setup.is_measured or outcome.overdue or not tried.passed):
        return Doubt.PAUSE
    if tried.passed:
        return None
    if seen.ending is Ending.MEMORY:
        return Doubt.MEMORY if setup.memory is None else None
    if outcome.starved:
        return Doubt.MEMORY
    interrupted = seen.raised is not None and seen.raised.type == "KeyboardInterrupt"
    return Doubt.SIGNAL if seen.signal in _REQUESTS_TO_END or interrupted else None


def last_word(doubt: Doubt, times: int, setup: Setup, tried: TriedAttempt, host: Host) -> Observation | None:
    """What to hand in once the same doubt has come up this many times. None while another run is due."""
    if times < _MOST_RUNS[doubt]:
        return None
    seen = tried.seen
    if doubt is Doubt.DAMAGE:
        fault = f"Files in the cache of {host.name} keep getting damaged. Check its disk."
    elif doubt is Doubt.MEMORY and seen.ending is not Ending.MEMORY:
        fault = f"{host.name} ran out of memory, and its kernel killed a process. Free some memory there."
    elif doubt is Doubt.PAUSE and Check.SPEED in setup.checks:
        fault = f"{host.name} kept standing still while the repro was timed."
    else:
        return seen
    return seen.replace(fault=fault)
