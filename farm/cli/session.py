"""The farm that commands talk to: a coordinator in this process, or the one at FARM_URL."""

from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from farm.cli.output import say
from farm.coordinator.operations import Operation, P, R
from farm.records.settings import Settings, read_settings

if TYPE_CHECKING:
    from farm.coordinator.coordinator import Coordinator


class Farm(Protocol):
    settings: Settings

    def ask(self, operation: Operation[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R: ...

    def send_files(self, paths: Mapping[str, Path]) -> None:
        """Takes paths by the SHA-256 of their content, and sends those that the farm lacks."""

    def fetch_file(self, sha256: str, to: Path) -> None: ...

    def drive(self, run: int) -> None:
        """Sees to it that some process is running the run."""


class LocalFarm:
    def __init__(self, coordinator: "Coordinator") -> None:
        self.settings = coordinator.settings
        self._coordinator = coordinator

    def ask(self, operation: Operation[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
        return operation(self._coordinator, *args, **kwargs)

    def send_files(self, paths: Mapping[str, Path]) -> None:
        for sha256, path in paths.items():
            if not self._coordinator.files.has(sha256):
                self._coordinator.files.add(path, sha256)

    def fetch_file(self, sha256: str, to: Path) -> None:
        self._coordinator.files.copy(sha256, to)

    def drive(self, run: int) -> None:
        if run not in self._coordinator.driven and self._coordinator.drive(run):
            warn_once_without_sandbox(self.settings)
            self._coordinator.start()


def warn_once_without_sandbox(settings: Settings) -> None:
    from farm_worker.sandbox import sandbox_problem

    warned = settings.home / "warned-of-no-sandbox"
    if not (problem := sandbox_problem(settings)):
        warned.unlink(missing_ok=True)
    elif not warned.exists():
        say(f"Repros run without a sandbox here, with all your rights: {problem}. See `farm doctor`.")
        warned.touch()


@contextmanager
def open_farm() -> Iterator[Farm]:
    settings = read_settings()
    if settings.url:
        from farm.cli.remote import RemoteFarm

        with closing(RemoteFarm(settings)) as remote:
            yield remote
        return
    from farm.coordinator.coordinator import Coordinator

    with Coordinator(settings) as coordinator:
        yield LocalFarm(coordinator)
