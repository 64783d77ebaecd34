"""Hands out environments, and builds those that are missing."""

import atexit
import os
import re
import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from farm.packages.cache_layout import OWN_PYTHON, CacheLayout, Fetch, Installed, Manifest
from farm.packages.errors import Unavailable
from farm.packages.waiting import Waiter
from farm.records.builds import Environment
from farm.records.errors import LabError
from farm.records.settings import Settings

PREFETCHERS = 3
PREFETCH_AGAIN_SECONDS = 300

_BROKEN_PACKAGE = re.compile(r"Failed to install: ([\w.]+)-\S+\.whl (?!.*os error 28)")


class Environments:
    """Safe to share between threads; any number of processes may use one cache."""

    def __init__(self, settings: Settings, *, sandboxed: bool = True) -> None:
        """`sandboxed` is False for a host known to have no sandbox, which builds source packages bare."""
        self._settings = settings if sandboxed else settings.replace(sandbox=False)
        self._layout = CacheLayout(settings.cache)
        self._closed = threading.Event()
        self._guard = threading.Lock()
        self._waiters: set[Waiter] = set()
        self._queue: deque[tuple[Environment, Fetch]] = deque()
        self._queued_at: dict[str, float] = {}
        self._prefetchers = 0

    @contextmanager
    def use(
        self, environment: Environment, fetch: Fetch, stop: threading.Event | None = None
    ) -> Iterator[Installed]:
        """The environment, safe from eviction until the block ends. Raises Unavailable or LabError."""
        key = self._layout.key(environment)
        with ExitStack() as held:
            with self._waiter(stop) as waiter:
                held.enter_context(waiter.lock(self._layout.use_lock(key), shared=True))
                manifest = self._layout.manifest(key)
                if manifest is None:
                    manifest = self._build(environment, fetch, waiter)
                    self.trim()
                with suppress(FileNotFoundError):  # It is being mended.
                    os.utime(self._layout.manifest_path(key))
            yield manifest.installed

    def mend(
        self, environment: Environment, used: Installed, fetch: Fetch, stop: threading.Event | None = None
    ) -> bool:
        """Rebuilds it if it is damaged. True if what ran in it must run again. Call it inside `use`.

        Other users are not waited for. If the rebuild makes them fail, this call tells them so.
        """
        from farm_worker.environments.seal import find_damage

        with self._waiter(stop) as waiter, waiter.lock(self._layout.build_lock(used.key)):
            manifest = self._layout.manifest(used.key)
            if manifest is None or manifest.installed != used:
                return True
            if damage := find_damage(used):
                self._rebuild(environment, set(damage.values()), fetch, waiter)
            return bool(damage)

    def is_intact(self, used: Installed) -> bool:
        """False if it is damaged, or has been rebuilt since."""
        from farm_worker.environments.seal import find_damage

        manifest = self._layout.manifest(used.key)
        return manifest is not None and manifest.installed == used and not find_damage(used)

    def alike(self, installed: Installed, digests: Iterable[str]) -> list[Installed]:
        """Of these environments, the ready ones that differ from the given one only in OpenVINO."""
        from farm_worker.environments.likeness import alike

        if (own := self._layout.manifest(installed.key)) is None:
            return []
        return alike(own, filter(None, (self._layout.manifest(self._layout.key(one)) for one in digests)))

    def prefetch(self, environments: Iterable[Environment], fetch: Fetch) -> None:
        """Builds in the background, in order. An error is left for `use` to meet."""
        keyed = {self._layout.key(environment): environment for environment in environments}
        now = time.monotonic()
        with self._guard:
            # Every claim names the same upcoming environments, also those that cannot be built.
            self._queued_at = {
                key: at for key, at in self._queued_at.items() if now - at < PREFETCH_AGAIN_SECONDS
            }
            for key, environment in keyed.items():
                if key not in self._queued_at and not os.path.exists(self._layout.manifest_path(key)):
                    self._queued_at[key] = now
                    self._queue.append((environment, fetch))
            for _ in range(min(len(self._queue), PREFETCHERS - self._prefetchers)):
                self._prefetchers += 1
                threading.Thread(target=self._work_off_queue, name="prefetch", daemon=True).start()
                atexit.unregister(self.close)
                atexit.register(self.close)

    def ready(self) -> frozenset[str]:
        """The `Environment.digest()` of each one that is built."""
        keys = (key.partition("-") for key in self._layout.built())
        return frozenset(digest for digest, _, python in keys if python == OWN_PYTHON)

    def trim(self, *, wait: bool = False) -> None:
        """Keeps the cache under its limit. Without `wait`, it leaves that to builds that are running."""
        from farm_worker.environments.eviction import trim

        with self._waiter() as waiter:
            trim(self._layout, self._settings.cache_size, waiter, wait=wait)

    def clean(self, everything: bool) -> int:
        """Removes what lay unused for a month, or all that is not in use. Gives the bytes freed."""
        from farm_worker.environments.eviction import clean

        with self._waiter() as waiter:
            return clean(self._layout, self._settings.cache_size, waiter, everything=everything)

    def close(self) -> None:
        """Ends every build at once."""
        self._closed.set()
        with self._guard:
            self._queue.clear()
            for waiter in self._waiters:
                waiter.kill()

    @contextmanager
    def _waiter(self, stop: threading.Event | None = None) -> Iterator[Waiter]:
        waiter = Waiter(self._closed, stop)
        with self._guard:
            self._waiters.add(waiter)
        try:
            self._layout.locks.mkdir(parents=True, exist_ok=True)
            yield waiter
        except OSError as error:
            raise LabError(
                f"Cannot keep environments in {self._settings.cache}: {error}. "
                "Make room with `farm clean`, or set FARM_CACHE to a folder that can be written."
            ) from error
        finally:
            with self._guard:
                self._waiters.remove(waiter)

    def _build(self, environment: Environment, fetch: Fetch, waiter: Waiter) -> Manifest:
        key = self._layout.key(environment)
        with waiter.lock(self._layout.build_lock(key)):
            try:
                return self._layout.manifest(key) or self._build_sealed(environment, fetch, waiter)
            except (Unavailable, LabError) as error:
                if not (broken := _BROKEN_PACKAGE.search(str(error))):
                    raise
            # The wheel may be sound, and only uv's unpacked copy of it damaged.
            self._forget([broken[1]], waiter)
            return self._build_sealed(environment, fetch, waiter)

    def _forget(self, packages: list[str], waiter: Waiter) -> None:
        from farm_worker.environments.uv import run_cache_command

        with waiter.lock(self._layout.builds_lock):
            run_cache_command(["clean", "--", *packages], self._layout, waiter)

    def _build_sealed(self, environment: Environment, fetch: Fetch, waiter: Waiter) -> Manifest:
        from farm_worker.environments.installation import build
        from farm_worker.environments.seal import seal

        with waiter.lock(self._layout.builds_lock, shared=True):
            manifest = build(environment, self._settings, fetch, waiter)
            seal(manifest.installed)
            return manifest

    def _rebuild(self, environment: Environment, suspects: set[str], fetch: Fetch, waiter: Waiter) -> None:
        """uv's cache is tried first, which needs no network. But it may hold the same damaged files."""
        from farm_worker.environments.seal import find_damage, seal

        with suppress(Unavailable, LabError):  # uv cannot install a package whose metadata is damaged.
            suspects = set(find_damage(self._build_sealed(environment, fetch, waiter).installed).values())
        if not suspects:
            return
        if names := sorted(suspects - {""}):
            self._forget(names, waiter)
        new = self._build_sealed(environment, fetch, waiter).installed
        # These were unpacked just now, so it is their wheel that lists wrong hashes.
        if mislisted := {name for name, owner in find_damage(new).items() if owner in names}:
            seal(new, as_they_are=mislisted)

    def _work_off_queue(self) -> None:
        while True:
            with self._guard:
                if not self._queue:
                    self._prefetchers -= 1
                    return
                environment, fetch = self._queue.popleft()
            # Waiting here keeps overlapping builds from putting off the trim for ever, and delays no cell.
            with suppress(Exception), self.use(environment, fetch):
                self.trim(wait=True)
