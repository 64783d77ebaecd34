"""The folders that attempts work in: filling them, taking results out safely, and removing them."""

import contextlib
import itertools
import os
import shutil
import stat
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from queue import Queue
from threading import Event, Thread

import psutil

from farm.locks import FileLock, locked
from farm.stopping import check

_COPY_STEP = 32 * 2**20
_MOST_SPENT = 8
_AMPLE_SPACE = 10 * 2**30
"""With less free, an attempt waits until what earlier ones left is gone."""


class ScratchRoot:
    """One worker's scratch folders. A lock on it tells other processes that the worker is alive."""

    def __init__(self, roots: Path) -> None:
        roots.mkdir(parents=True, exist_ok=True)
        with locked(roots):
            self.path = Path(tempfile.mkdtemp(prefix="", dir=roots)).resolve()
            self._lock = FileLock(self.path, create=False)
            self._lock.take()
        self._numbers = itertools.count(1)
        # Removing a folder can wait for the disk, and a device should not wait for that.
        self._spent: Queue[Path | None] = Queue(_MOST_SPENT)
        self._cleaner = Thread(target=self._clean, name="cleaner", daemon=True)
        self._cleaner.start()

    @contextlib.contextmanager
    def scratch(self) -> Iterator[Path]:
        """A new scratch folder. Its parent is the worker's alone, for what the repro must not reach."""
        if shutil.disk_usage(self.path).free < _AMPLE_SPACE:
            self._spent.join()
        parent = self.path / str(next(self._numbers))
        try:
            parent.mkdir()
            scratch = parent / "cell"
            for name in ("", "work", "out", "home", "tmp", "shm"):
                (scratch / name).mkdir()
            yield scratch
        finally:
            self._spent.put(parent)

    def close(self) -> None:
        self._spent.put(None)
        self._cleaner.join()
        remove(self.path)
        self._lock.close()

    def _clean(self) -> None:
        while folder := self._spent.get():
            # What is left goes with the root. Without this thread, every attempt would wait for ever.
            with contextlib.suppress(OSError):
                remove(folder)
            self._spent.task_done()


def sweep(roots: Path) -> None:
    """Clears up after the workers that died."""
    if not roots.is_dir():
        return
    with contextlib.ExitStack() as held:
        abandoned = []
        with locked(roots):
            for root in roots.iterdir():
                with contextlib.suppress(FileNotFoundError, PermissionError):
                    if held.enter_context(FileLock(root, create=False)).try_take():
                        abandoned.append(root)
        for root in abandoned:
            kill_residents(root.resolve())
            remove(root)


def kill_residents(folder: Path) -> None:
    """Kills the processes whose home is in this folder. It is the last resort when a supervisor is lost."""
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            variables = process.environ()
            if any(variables.get(name, "").startswith(f"{folder}/") for name in ("HOME", "TMPDIR")):
                process.kill()


def remove(folder: Path) -> None:
    try:
        shutil.rmtree(folder)
    except (OSError, RecursionError):
        # A repro can leave folders that are locked, or nested deeper than Python can walk.
        for command in (["chmod", "-R", "u+rwX"], ["rm", "-rf"]):
            if folder.exists():
                subprocess.run([*command, "--", folder], stderr=subprocess.DEVNULL, check=False)


def copy(source: Path, to: Path, stop: Event) -> None:
    with source.open("rb") as reader, to.open("xb") as writer:
        while os.sendfile(writer.fileno(), reader.fileno(), None, _COPY_STEP):
            check(stop)


def harvest(scratch: Path) -> None:
    """Remakes the folder from its plain files, so that nothing reading it can meet a link or a pipe.

    Each file is looked at only after it has moved, so a process that still has a hold on the old folder
    cannot swap it in between.
    """
    left = scratch.rename(scratch.with_name("left"))
    for name in ("work", "out"):
        (scratch / name).mkdir(parents=True)
    for folder, folders, names, descriptor in os.fwalk(left):
        target = scratch / os.path.relpath(folder, left)
        if target == scratch:
            folders[:] = [name for name in folders if name in ("work", "out")]
        target.mkdir(exist_ok=True)
        os.fchmod(descriptor, 0o700)
        for name in names:
            if not (target / name).exists():
                os.rename(name, target / name, src_dir_fd=descriptor)
                _keep_if_plain(target / name)


def _keep_if_plain(path: Path) -> None:
    mode = path.lstat().st_mode
    if stat.S_ISDIR(mode):
        shutil.rmtree(path)
    elif not stat.S_ISREG(mode):
        path.unlink()
    elif not mode & stat.S_IRUSR:
        path.chmod(mode | stat.S_IRUSR)
