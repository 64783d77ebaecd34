"""Answers one worker's requests. Its name comes from its token, and it reaches only its own attempts."""

import logging
import time

from farm.coordinator.coordinator import Coordinator
from farm.coordinator.lab import health
from farm.coordinator.lab.fleet import LabFleet
from farm.coordinator.lab.members import Member
from farm.coordinator.lab.wheels import store_local_wheel
from farm.coordinator.recording import AWAITED
from farm.records.access import ConflictError, ForbiddenError
from farm.records.lab import Hold, State
from farm.records.messages import Checkup, Heartbeat, Hello, Orders, ResultReply, Welcome
from farm.records.protocol import PROTOCOL_VERSION
from farm.records.runs import AttemptState
from farm.records.setup import Setup
from farm.store import attempts, cells, queue, runs, workers
from farm.store.attempts import StoredAttempt
from farm.store.tables import now

logger = logging.getLogger("farm")

_LONGEST_HEARTBEAT = 2.0
"""A cancelled attempt hears of it with the next one."""
_LEASES_BETWEEN_CHECKUPS = 2


class Desk:
    def __init__(self, coordinator: Coordinator, name: str, session: str, protocol: str) -> None:
        if protocol != str(PROTOCOL_VERSION):
            raise ConflictError(
                f"this worker speaks protocol {protocol[:20] or 'unknown'} and the coordinator "
                f"{PROTOCOL_VERSION}. Install the same release of farm on both."
            )
        if not isinstance(coordinator.fleet, LabFleet):
            raise ConflictError(
                "this coordinator runs cells itself and takes no workers. Start it with FARM_BROKER_URL set."
            )
        self._coordinator, self._fleet = coordinator, coordinator.fleet
        self._name, self._session = name, session

    def member(self) -> Member:
        member = self._fleet.members.get(self._name)
        if member is None:
            raise ConflictError(f"the coordinator has no record of {self._name}. Start the worker again.")
        if member.session != self._session:
            raise ConflictError(
                f"another worker has joined with the token of {self._name}. Give each worker its own token."
            )
        return member

    def hello(self, hello: Hello) -> Welcome:
        host = hello.host.model_copy(update={"name": self._name, "online": True})
        with self._coordinator.database.write() as connection:
            workers.save_worker(connection, host, self._session)
        self._fleet.members[self._name] = Member(host, self._session, now())
        logger.info("%s joined, offering %s.", self._name, [device.name for device in host.devices])
        return Welcome(
            name=self._name,
            broker_url=self._coordinator.settings.broker_url or "",
            heartbeat_seconds=min(self._fleet.lease.total_seconds() / 10, _LONGEST_HEARTBEAT),
        )

    def heartbeat(self, beat: Heartbeat) -> Orders:
        """Needs no database, so it can be answered at once. `stop` holds what `confirm` has yet to check."""
        member = self.member()
        member.hear(beat)
        return Orders(stop=tuple(beat.holding - self._fleet.under_way), check=self._due(member))

    def confirm(self, orders: Orders) -> Orders:
        """Spares attempts that have only just begun. A lost one is stopped, as its device is reassigned."""
        with self._coordinator.database.read() as connection:
            found = attempts.load_attempts(connection, orders.stop)
        stop = tuple(id for id in orders.stop if id not in found or not found[id].state.open)
        return orders.model_copy(update={"stop": stop})

    def goodbye(self, beat: Heartbeat) -> Orders:
        member = self.member()
        member.hear(beat)
        member.station = None
        with self._coordinator.database.write() as connection:
            left = {one.attempt for one in queue.under_way(connection, self._name)} - beat.holding
            queue.requeue(connection, list(left), (AttemptState.SENT, AttemptState.RUNNING))
        logger.info("%s left.", self._name)
        return Orders()

    def allow_download(self, attempt: int, sha256: str) -> None:
        stored, setup = self._own(attempt)
        if stored.state is AttemptState.RUNNING and any(f.sha256 == sha256 for f in setup.files.values()):
            return
        # Environments are built ahead, so a run's wheels may be asked for under any of its attempts.
        with self._coordinator.database.read() as connection:
            files = runs.load_job(connection, stored.run).files
        going = stored.state is AttemptState.RUNNING or stored.run in self._coordinator.driven
        sent = any(name.endswith(".whl") and f.sha256 == sha256 for name, f in files.items())
        matrix = self._coordinator.run(stored.run).matrix
        if not (going and (sent or store_local_wheel(self._coordinator.files, matrix, sha256))):
            raise ForbiddenError(f"attempt {attempt} is over, or has no file {sha256[:12]}.")

    def allow_upload(self, attempt: int) -> None:
        if self._own(attempt)[0].state not in AWAITED:
            raise ForbiddenError(f"attempt {attempt} is over.")

    def checkup(self, checkup: Checkup) -> ResultReply:
        self.member().checked[checkup.device] = time.monotonic()
        quarantine = self._quarantines().get(checkup.device)
        if quarantine is None:
            return ResultReply()
        diagnosis = health.diagnose(quarantine.checks, checkup.checks, proven=True)
        if diagnosis.well:
            with self._coordinator.database.write() as connection:
                workers.lift(connection, self._name, checkup.device, State.QUARANTINED)
            logger.info("%s on %s is well again.", checkup.device, self._name)
        return ResultReply(check=diagnosis.next)

    def _own(self, attempt: int) -> tuple[StoredAttempt, Setup]:
        self.member()
        with self._coordinator.database.read() as connection:
            stored = attempts.load_attempts(connection, [attempt]).get(attempt)
            if stored is None or stored.worker != self._name:
                raise ForbiddenError(f"attempt {attempt} was not given to {self._name}.")
            return stored, cells.load_setup(connection, stored.setup_key)

    def _quarantines(self) -> dict[str, Hold]:
        return {
            c.device: c
            for c in self._fleet.closures
            if (c.worker, c.state) == (self._name, State.QUARANTINED)
        }

    def _due(self, member: Member) -> tuple[str, ...]:
        since = time.monotonic() - _LEASES_BETWEEN_CHECKUPS * self._fleet.lease.total_seconds()
        return tuple(device for device in self._quarantines() if member.checked.get(device, since) <= since)
