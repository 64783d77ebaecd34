"""Copies the nightlies that results rest on into the file store, as the index will drop them.

The cache is no place for them: it may be deleted, other farms may share it, and in a lab it is a worker's.
"""

import logging
import threading
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from sqlalchemy import Connection

from farm.records.builds import Build, Channel, KeptBuild, Wheel
from farm.records.errors import FarmError, InputError, LabError
from farm.records.runs import NightlyGoal, Run
from farm.store.builds import Used, builds_of_run, builds_rested_on, builds_under_way

if TYPE_CHECKING:
    from farm.coordinator.coordinator import Coordinator

logger = logging.getLogger("farm")


class Keeper:
    def __init__(self, coordinator: "Coordinator") -> None:
        self._coordinator = coordinator
        self._kept = coordinator.files.kept
        self._copied: dict[int, threading.Event] = {}

    def lets_end(self, connection: Connection, run: Run) -> bool:
        """False while the run's builds are being copied, on a thread, so that no other run waits."""
        if copied := self._copied.get(run.id):
            if not copied.is_set():
                return False
            del self._copied[run.id]
            return True
        if not any(build.channel is Channel.NIGHTLY for build in run.matrix.builds()):
            return True
        if not (used := builds_of_run(connection, run.id, night=isinstance(run.goal, NightlyGoal))):
            return True
        self._copied[run.id] = threading.Event()
        threading.Thread(target=self._keep_for, args=(run, used), name="keep", daemon=True).start()
        return False

    def catch_up(self) -> None:
        """Keeps what is still lacking: for cancelled runs, an earlier release's, and copies that failed."""
        with self._coordinator.database.read() as connection:
            used = builds_rested_on(connection)
        self._keep(used)
        self._kept.root.mkdir(exist_ok=True)

    def release(self) -> int:
        """Removes the builds that nothing rests on any more. Gives the bytes freed."""
        try:
            since = self._coordinator.pairing.require().since
        except InputError:
            return 0
        if not (kept := self._kept.builds(since)):
            return 0
        with self._coordinator.database.read() as connection:
            needed = {*builds_under_way(connection), *builds_rested_on(connection)}
        return sum(self._kept.remove(build) for build in kept if build not in needed)

    def _keep_for(self, run: Run, used: Used) -> None:
        try:
            with self._coordinator.guarded():
                self._keep(used)
                if isinstance(run.goal, NightlyGoal):
                    self.release()
        finally:
            self._copied[run.id].set()
            self._coordinator.planner.wake(run.id)

    def _keep(self, used: Used) -> None:
        for build, pythons in used.items():
            for wheel in _wheels_for(build, pythons):
                if self._kept.find(wheel.address) is None:
                    try:
                        self._copy(build, wheel)
                    except (FarmError, OSError) as error:
                        logger.warning("Could not keep a copy of OpenVINO %s: %s", build.version, error)

    def _copy(self, build: Build, wheel: Wheel) -> None:
        from farm.packages.catalogue import IndexCatalogue
        from farm.packages.wheels import copy_wheel

        settings, files = self._coordinator.settings, self._coordinator.files
        preview = False
        with suppress(LabError):
            preview = build in IndexCatalogue(settings).previews()
        with TemporaryDirectory(dir=files.root, prefix=files.INCOMING) as folder:
            draft = Path(folder, "wheel.whl")
            copy_wheel(wheel, draft, settings, files.copy)
            self._kept.add(KeptBuild(build=build, preview=preview), wheel, draft)


def _wheels_for(build: Build, pythons: set[str]) -> set[Wheel]:
    from farm_worker.environments.choices import wheels_for

    return {wheel for python in pythons for wheel in wheels_for(build.wheels, python)}
