"""`farm worker`: joins a lab, runs what it is sent, and keeps its leases alive."""

import logging
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from threading import Event, Lock, Thread
from urllib.parse import urlsplit

from farm.client.broker import consume
from farm.records.access import ConflictError, UnknownCallerError
from farm.records.base import digest_of
from farm.records.errors import FarmError, InputError, LabError
from farm.records.hosts import Host
from farm.records.messages import AttemptResult, Checked, Heartbeat, ResultReply
from farm.records.observation import Observation
from farm.records.protocol import Passes
from farm.records.settings import Settings
from farm_worker.checker import Checker
from farm_worker.devices.cards import is_present
from farm_worker.lab.coordinator_client import CoordinatorClient, HttpLink
from farm_worker.lab.options import disk_trouble
from farm_worker.lab.spool import Spool
from farm_worker.worker import Worker

logger = logging.getLogger("farm")


_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class Agent:
    def __init__(self, settings: Settings, host: Host, passes: Passes) -> None:
        self._settings, self._passes = settings, passes
        self._client = CoordinatorClient(settings)
        self._welcome = self._client.hello(host)
        self._host = host.replace(name=self._welcome.name)
        settings.cache.mkdir(parents=True, exist_ok=True)
        lab = digest_of(settings.url or "")[:8]
        self._spool = Spool(settings.home / "spool" / f"{self._host.name}-{lab}")
        self._link = HttpLink(self._client, self._spool, self._deliver)
        self._worker = Worker(settings, self._host, self._link, passes)
        self._guard = Lock()
        self._tasks: set[int | str] = set()
        """Attempts by their id, and checkups by their device's."""
        self._checkers: dict[int | str, Checker] = {}
        self._news = Event()

    def run(self) -> None:
        """Until it is interrupted, or the coordinator refuses it."""
        self._worker.sweep()
        for result in self._spool.recover():
            self._begin(result.attempt, partial(self._deliver, result))
        broker = self._settings.broker_url or seen_from(self._settings.url or "", self._welcome.broker_url)
        Thread(target=consume, args=(broker, self._host.name, self.start), daemon=True).start()
        devices = ", ".join(device.name for device in self._host.devices)
        logger.info("Joined as %s, offering %s.", self._host.name, devices)
        reached = True
        while True:
            reached = self._beat(reached)
            self._news.wait(self._welcome.heartbeat_seconds)
            self._news.clear()

    def start(self, attempt: int) -> None:
        if self._trouble():
            self._news.set()  # Left unclaimed, it costs its cell no try.
        else:
            self._begin(attempt, partial(self._run, attempt))

    def close(self) -> None:
        """What it was running goes back into the queue."""
        self._client.closed.set()
        self._worker.close()
        for checker in list(self._checkers.values()):
            checker.close()
        with suppress(FarmError):
            self._client.goodbye(Heartbeat(holding=self._spool.sealed()))

    def _beat(self, reached: bool) -> bool:
        with self._guard:
            holding = frozenset(task for task in self._tasks if isinstance(task, int))
        beat = Heartbeat(
            holding=holding,
            environments=self._worker.environments.ready(),
            trouble=self._trouble(),
            gone=tuple(one.id for one in self._host.devices if one.exclusive and not is_present(one.id)),
        )
        try:
            orders = self._client.heartbeat(beat)
        except LabError as error:
            if reached:
                logger.warning("%s Cells go on, and their results wait here.", error)
            return False
        if not reached:
            logger.info("The coordinator answers again.")
        for attempt in orders.stop:
            self._worker.cancel(attempt)
            if checker := self._checkers.get(attempt):
                checker.close()
        for device in orders.check:
            report = partial(self._client.checkup, device)
            self._begin(device, partial(self._check_as_asked, device, device, report))
        return True

    def _trouble(self) -> str | None:
        return disk_trouble((self._settings.cache, self._spool.folder))

    def _begin(self, task: int | str, work: Callable[[], None]) -> None:
        """On a thread of its own, which outlasts a restart of Celery. A doubled message does nothing."""

        def run() -> None:
            try:
                work()
            except FarmError as error:
                if not self._client.closed.is_set():
                    logger.warning("Gave up on %s: %s", task, error)
            finally:
                with self._guard:
                    self._tasks.discard(task)

        with self._guard:
            if task in self._tasks:
                return
            self._tasks.add(task)
        Thread(target=run, daemon=True).start()

    def _run(self, attempt: int) -> None:
        try:
            self._worker.run_attempt(attempt)
        finally:
            self._link.forget(attempt)

    def _deliver(self, result: AttemptResult) -> None:
        def hand_in(checks: tuple[Checked, ...]) -> ResultReply:
            return self._client.hand_in(result.replace(checks=checks))

        if fault := result.observation.fault:
            logger.warning("Attempt %d: %s", result.attempt, fault)
        try:
            for sha256, path in self._spool.large_files(result.attempt).items():
                self._client.upload(result.attempt, sha256, path)
            self._check_as_asked(result.attempt, result.device, hand_in)
        except (UnknownCallerError, ConflictError):
            raise  # This process is shut out, but the next may hand it in.
        except (InputError, OSError) as error:
            refused = Observation(fault=f"{self._host.name} could not hand in the result: {error}")
            self._client.hand_in(result.replace(observation=refused, contents=()))
        self._spool.drop(result.attempt)

    def _check_as_asked(
        self, task: int | str, device: str, report: Callable[[tuple[Checked, ...]], ResultReply]
    ) -> None:
        checks: tuple[Checked, ...] = ()
        while setup := report(checks).check:
            checker = self._checkers[task] = Checker(self._settings, self._host, self._passes)
            try:
                checks += (checker.check(device, setup),)
            finally:
                self._checkers.pop(task).close()


def seen_from(coordinator_url: str, broker_url: str) -> str:
    """A broker on the coordinator's loopback is, to another machine, on the coordinator's host."""
    broker, host = urlsplit(broker_url), urlsplit(coordinator_url).hostname or ""
    if broker.hostname not in _LOOPBACK or host in _LOOPBACK:
        return broker_url
    login, at, _ = broker.netloc.rpartition("@")
    address = f"[{host}]" if ":" in host else host
    return broker._replace(netloc=f"{login}{at}{address}:{broker.port or 6379}").geturl()
