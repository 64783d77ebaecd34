"""What a coordinator has lately heard of one worker. Kept in memory, so that a heartbeat writes nothing."""

import math
import time
from dataclasses import dataclass, field
from datetime import datetime

from farm.coordinator.lab.leases import rest_seconds
from farm.coordinator.scheduling import Station
from farm.records.hosts import Host
from farm.records.lab import Presence, State
from farm.records.messages import Heartbeat
from farm.records.setup import Setup
from farm.store.tables import now


@dataclass
class Member:
    host: Host
    session: str
    seen: datetime
    beat: Heartbeat = field(default_factory=Heartbeat)
    station: Station | None = None
    """None until its first heartbeat, and after its goodbye."""
    proven: dict[str, Setup] = field(default_factory=dict)
    """By device, a check like the work that last went well there."""
    checked: dict[str, float] = field(default_factory=dict)
    """By quarantined device, when it was last checked."""
    _heard: float = -math.inf
    _faults: int = 0
    _last_fault: str = ""
    _rest_until: float = 0

    def hear(self, beat: Heartbeat) -> None:
        old = self.beat
        if self.station is None or (beat.gone, beat.environments) != (old.gone, old.environments):
            self.station = Station(self.host, frozenset(beat.gone), beat.environments)
        self.beat, self.seen, self._heard = beat, now(), time.monotonic()

    def silence(self) -> float:
        return time.monotonic() - self._heard

    def note(self, fault: str | None) -> None:
        """Takes how each of its attempts ended."""
        self._faults = self._faults + 1 if fault else 0
        self._last_fault = fault or ""
        self._rest_until = time.monotonic() + rest_seconds(self._faults)

    def state(self, longest_silence: float) -> tuple[State, str]:
        if self.station is None or self.silence() > longest_silence:
            return State.OFFLINE, f"last heard {self.seen:%Y-%m-%d %H:%M} UTC"
        if self.beat.trouble:
            return State.RESTING, self.beat.trouble
        if time.monotonic() < self._rest_until:
            return State.RESTING, f"{self._faults} lab faults in a row. The last: {self._last_fault}"
        return State.READY, ""

    def presence(self, longest_silence: float) -> Presence:
        state, reason = self.state(longest_silence)
        host = self.host.model_copy(update={"online": state is not State.OFFLINE})
        return Presence(host=host, state=state, reason=reason, seen=self.seen, gone=self.beat.gone)
