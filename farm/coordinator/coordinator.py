"""The parts of a coordinator, wired together, and the threads that keep them going."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Self

from farm.coordinator.dispatcher import Dispatcher
from farm.coordinator.embedded import EmbeddedFleet
from farm.coordinator.fleet import Fleet
from farm.coordinator.keeping import Keeper
from farm.coordinator.planner import Planner
from farm.coordinator.recording import judge_again
from farm.locks import NumberedLocks
from farm.records.errors import FarmError, LabError
from farm.records.hosts import Target
from farm.records.matrix import Matrix
from farm.records.runs import Run
from farm.records.settings import Settings
from farm.store import runs
from farm.store.database import Database
from farm.store.files import Files
from farm.store.pairing import Pairing

if TYPE_CHECKING:
    from farm.coordinator.freezing import Freezer
    from farm.packages.catalogue import IndexCatalogue

logger = logging.getLogger("farm")

_TICK_SECONDS = 0.25
_PAUSE_AFTER_TROUBLE = 1.0
_KEEPING_SECONDS = 3600


class Coordinator:
    """Drives the runs that it owns. Any number may share one FARM_HOME, and each can read every run.

    One that is `serving` takes over every unfinished run that has no owner, and outlasts trouble.
    """

    def __init__(
        self,
        settings: Settings,
        make_fleet: Callable[["Coordinator"], Fleet] = EmbeddedFleet,
        *,
        serving: bool = False,
        adopt: bool = False,
    ) -> None:
        self.settings = settings
        self.serving = serving
        try:
            self.files = Files(settings.home / "files")
            with ExitStack() as opened:
                self._ownership = opened.enter_context(closing(NumberedLocks(settings.home / "runs.lock")))
                self.database = opened.enter_context(closing(Database(settings)))
                self.pairing = opened.enter_context(closing(Pairing(self.database, self.files, adopt=adopt)))
                self._opened = opened.pop_all()
        except OSError as error:
            raise LabError(
                f"cannot write to {settings.home}: {error.strerror}. FARM_HOME names another folder."
            ) from error
        self.driven: Mapping[int, Mapping[str, Target]] = {}
        """The runs that it owns, each with its targets by lane. Replaced, never changed in place."""
        self.trouble: Exception | None = None
        self.run = lru_cache(maxsize=256)(self._load_run)
        self.keeper = Keeper(self)
        self.planner = Planner(self)
        self.dispatcher = Dispatcher(self)
        self.fleet = make_fleet(self)
        self._changed = threading.Condition()
        self._closing = threading.Event()
        self._threads: list[threading.Thread] = []
        self._tended = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @cached_property
    def catalogue(self) -> "IndexCatalogue":
        from farm.packages.catalogue import IndexCatalogue

        if not self.files.kept.root.exists():  # A store that has never kept builds may owe some.
            self.keeper.catch_up()
        return IndexCatalogue(self.settings)

    @cached_property
    def freezer(self) -> "Freezer":
        from farm.coordinator.freezing import Freezer

        return Freezer(self.settings.home, self.catalogue, self.fleet.hosts)

    def start(self) -> None:
        if not self._threads:
            self.repeat(self.planner.step, lambda: self.planner.wait(_TICK_SECONDS))
            self.repeat(self._dispatch, lambda: self.dispatcher.wait(_TICK_SECONDS))
            if self.serving:
                self.repeat(self.keeper.catch_up, lambda: self.pause(_KEEPING_SECONDS))

    def repeat(self, step: Callable[[], None], wait: Callable[[], object]) -> None:
        """Calls the two in turn on a new thread, until the coordinator closes."""

        def loop() -> None:
            while not self._closing.is_set():
                with self.guarded():
                    step()
                wait()

        self._threads.append(threading.Thread(target=loop, daemon=True))
        self._threads[-1].start()

    def pause(self, seconds: float) -> None:
        self._closing.wait(seconds)

    def reserve(self, run: int) -> bool:
        """Keeps other coordinators from taking the run."""
        return self._ownership.take(run)

    def drive(self, run: int) -> bool:
        """False if another coordinator owns the run."""
        if run not in self.driven:
            if not self.reserve(run):
                return False
            # A run may have waited through an upgrade, and signatures of two releases would read as a change.
            judge_again(self, self.run(run))
            targets = _targets(self.run(run).matrix)
            self.fleet.hosts({target.device for target in targets if target.virtual})
            with self._changed:
                self.driven = {**self.driven, run: {target.lane: target for target in targets}}
            self.planner.wake(run)
        return True

    def release(self, run: int) -> None:
        with self._changed:
            self.driven = {other: lanes for other, lanes in self.driven.items() if other != run}
            self._ownership.release(run)
            self._changed.notify_all()

    def wait_for_end(self, run: int, seconds: float) -> None:
        """Returns early when a run that it drives ends. Unless serving, raises what its threads met."""
        with self._changed:
            was_driven = run in self.driven
            self._changed.wait_for(lambda: self.trouble or (was_driven and run not in self.driven), seconds)
        if self.trouble:
            raise self.trouble

    @contextmanager
    def guarded(self) -> Iterator[None]:
        """For work in the background, which has no caller to raise to."""
        try:
            yield
        except Exception as error:
            if self._closing.is_set():
                return
            if self.serving:
                logger.error("%s", error, exc_info=not isinstance(error, FarmError))
            else:
                with self._changed:
                    self.trouble = error
                    self._changed.notify_all()
            self.pause(_PAUSE_AFTER_TROUBLE)

    def close(self) -> None:
        self._closing.set()
        self.planner.wake()
        self.dispatcher.wake()
        for thread in self._threads:
            thread.join(_TICK_SECONDS)
        self.fleet.close()
        self._opened.close()

    def _load_run(self, run: int) -> Run:
        with self.database.read() as connection:
            return runs.load_run(connection, run)

    def _dispatch(self) -> None:
        if time.monotonic() - self._tended >= _TICK_SECONDS:
            self._tended = time.monotonic()
            self._follow_the_store()
            self.fleet.tend()
        self.dispatcher.step()

    def _follow_the_store(self) -> None:
        """Another process may have cancelled a run, or left one behind."""
        driven = set(self.driven)
        with self.database.read() as connection:
            unfinished = set(runs.unfinished_runs(connection))
        for run in driven - unfinished:
            self.planner.wake(run)
        for run in sorted(unfinished - driven) if self.serving else ():
            with self.guarded():
                self.drive(run)


def _targets(matrix: Matrix) -> set[Target]:
    of_rows = {target for row in matrix.rows for target in row.targets.values() or [row.setup.target]}
    return {matrix.cpu, *of_rows, *([matrix.prepare.target] if matrix.prepare else [])}
