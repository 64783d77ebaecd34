"""Changes modules as they get imported, so that a repro pays only for what it imports itself."""

from __future__ import annotations

import functools
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, Callable, Sequence

from .journal import Journal

Function = Callable[..., Any]
Patch = Callable[[ModuleType], None]


def around(owner: Any, name: str) -> Callable[[Function], None]:
    """Replaces a function in place, if this build has it. The replacement gets the original first."""

    def install(replacement: Function) -> None:
        original = getattr(owner, name, None)
        if original is None:
            return

        @functools.wraps(original)
        def call(*args: Any, **kwargs: Any) -> Any:
            return replacement(original, *args, **kwargs)

        setattr(owner, name, call)

    return install


def record_calls(journal: Journal, owner: Any, name: str, stage: str) -> None:
    """For a function that reads or converts a model. Each call is a stage in the journal."""

    @around(owner, name)
    def _(original: Function, *args: Any, **kwargs: Any) -> Any:
        with journal.during(stage):
            model = original(*args, **kwargs)
        journal.loaded()
        return model


def patch_on_import(journal: Journal, patches: dict[str, Patch]) -> None:
    waiting = {}
    for name, patch in patches.items():
        if name in sys.modules:
            patch(sys.modules[name])
        else:
            waiting[name] = patch
    sys.meta_path.insert(0, _Finder(journal, waiting))


class _Finder:
    def __init__(self, journal: Journal, patches: dict[str, Patch]) -> None:
        self._journal = journal
        self._patches = patches

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in self._patches:
            return None
        others = (finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec"))
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if spec is None or spec.origin is None:
            return spec

        @around(spec.loader, "exec_module")
        def _(execute: Patch, module: ModuleType) -> None:
            with self._journal.during("import"):
                execute(module)
            with self._journal.own_work():
                self._patches[name](module)

        return spec
