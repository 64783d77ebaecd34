"""The Pythons on this machine."""

import json
import os
import sys
from pathlib import Path

from farm.packages.cache_layout import OWN_PYTHON, CacheLayout, recall, remember
from farm.packages.waiting import Waiter
from farm.records.base import Record, digest_of
from farm.records.errors import LabError
from farm.records.settings import Settings

OLDEST_MINOR = 8


class _Survey(Record):
    fingerprint: str
    executables: dict[str, Path]


def find_pythons(settings: Settings) -> tuple[str, ...]:
    """Minor versions, such as `3.10`, oldest first."""
    return tuple(find_executables(settings, Waiter()))


def own_executable() -> Path:
    """The interpreter behind the worker's own virtual environment."""
    base = Path(sys.base_prefix, "bin", f"python{OWN_PYTHON}")
    return (base if base.exists() else Path(sys.executable)).resolve()


def find_executables(settings: Settings, waiter: Waiter) -> dict[str, Path]:
    """One CPython for each minor version, oldest first. Looked for again when a folder of them changes."""
    folders = _search_path()
    data = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share")
    managed = os.environ.get("UV_PYTHON_INSTALL_DIR") or str(data / "uv/python")
    fingerprint = digest_of(str([os.stat(f).st_mtime_ns for f in (*folders, managed) if os.path.isdir(f)]))
    layout = CacheLayout(settings.cache)
    path = layout.listings / f"pythons-{digest_of(str([*folders, managed]))}.json"
    survey = recall(path, _Survey)
    if survey is None or survey.fingerprint != fingerprint:
        survey = _Survey(fingerprint=fingerprint, executables=_ask_uv(folders, waiter))
        remember(path, survey)
    found = survey.executables | {OWN_PYTHON: own_executable()}
    return dict(sorted(found.items(), key=lambda item: int(item[0].partition(".")[2])))


def _search_path() -> list[str]:
    # pyenv's shims are slow and answer only for the versions that are switched on, so we go behind them.
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    folders = [folder for folder in os.get_exec_path() if os.path.basename(folder) != "shims"]
    folders += sorted(map(str, pyenv.glob("versions/3.*/bin")), reverse=True)
    # A virtual environment brings no Python of its own, and starting it would run its .pth files.
    return [
        f for f in dict.fromkeys(folders) if os.path.isabs(f) and not os.path.exists(f"{f}/../pyvenv.cfg")
    ]


def _ask_uv(folders: list[str], waiter: Waiter) -> dict[str, Path]:
    from farm_worker.environments.uv import uv_program, uv_variables

    options = ["--only-installed", "--offline", "--no-cache", "--no-config", "--output-format=json"]
    done = waiter.run(
        [uv_program(), "python", "list", *options], uv_variables() | {"PATH": ":".join(folders)}
    )
    if done.returncode:
        raise LabError(f"uv could not look for Pythons: {done.stderr.strip()[-500:]}")
    found: dict[str, Path] = {}
    for python in json.loads(done.stdout):
        major, minor = python["version_parts"]["major"], python["version_parts"]["minor"]
        usual = (python["implementation"], python["variant"]) == ("cpython", "default")
        if usual and major == 3 and minor >= OLDEST_MINOR:
            found.setdefault(f"3.{minor}", Path("/", python["path"]).resolve())
    return found
