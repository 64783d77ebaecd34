"""Lets the repro's own code import modules that OpenVINO has since moved, such as `openvino.runtime`.

A library gets no such help: users of that library would meet its import error too.
"""

from __future__ import annotations

import builtins
import contextlib
import importlib
import sys
from importlib.machinery import ModuleSpec
from types import FrameType, ModuleType
from typing import Any, Callable, Sequence

from . import patching
from .journal import Journal
from .own_code import has_fallback, is_own

_MOVED = {
    "openvino.runtime": ("openvino", "openvino.utils"),
    "openvino.runtime.ie_api": ("openvino._ov_api", "openvino.utils.data_helpers"),
    "openvino.runtime.opset_utils": ("openvino.utils.node_factory",),
    "openvino.runtime.properties": ("openvino.properties", "openvino._pyopenvino.properties"),
    "openvino.pyopenvino": ("openvino._pyopenvino",),
    "openvino.offline_transformations": ("openvino._offline_transformations",),
}
"""Where the names of each old module are now, in the order to look. Submodules moved with their parent."""
_IMPORTING = (__file__, patching.__file__, importlib.__file__)


class OldImports:
    """The last finder of modules, so it is asked only for those that the build lacks."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._helped: list[str] = []

    def hook_package(self, package: ModuleType) -> None:
        """For `ov.runtime.Core`, which needed no import statement."""
        original = vars(package).get("__getattr__")

        def find(name: str) -> Any:
            old = f"openvino.{name}"
            if old in _MOVED and self._may_help(old):
                with contextlib.suppress(ImportError):
                    return importlib.import_module(old)
            if original:
                return original(name)
            raise AttributeError(f"module 'openvino' has no attribute '{name}'")

        vars(package)["__getattr__"] = find

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        root = _root(name)
        if root not in _MOVED or not (name == root or root in self._helped) or not self._may_help(root):
            return None
        homes = _homes(name)
        loader: Any = self
        return ModuleSpec(name, loader, loader_state=homes, is_package=True) if homes else None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: Any) -> None:
        name, homes = module.__name__, module.__spec__.loader_state

        def find(attribute: str) -> Any:
            if not attribute.startswith("__") or attribute == "__version__":
                for home in homes:
                    if hasattr(home, attribute):
                        return getattr(home, attribute)
                with contextlib.suppress(ImportError):
                    return importlib.import_module(f"{name}.{attribute}")
            raise AttributeError(f"module '{name}' has no attribute '{attribute}'")

        module.__getattr__ = find
        module.__all__ = [attribute for attribute in dir(homes[0]) if not attribute.startswith("_")]
        module.__dir__ = lambda: module.__all__
        if not self._helped:
            self._hide_from_libraries()
        if name == _root(name):
            self._helped.append(name)
            self._journal.note(old_imports=list(self._helped))

    def _may_help(self, root: str) -> bool:
        """Code that has its own way round the missing module works without help, so it gets none."""
        frame = _importer()
        if frame is None or not _runs_own_code(frame):
            return False
        return root in self._helped or not has_fallback(frame.f_code.co_filename, frame.f_lineno)

    def _hide_from_libraries(self) -> None:
        """Python keeps an imported module in `sys.modules` and on its package, where anyone finds it."""
        helped = self._helped

        class Package(ModuleType):
            def __setattr__(self, name: str, value: object) -> None:
                if f"openvino.{name}" not in helped:
                    super().__setattr__(name, value)

        def refuse_libraries(original: Callable[..., Any], name: str, *args: Any, **kwargs: Any) -> Any:
            # `from openvino import runtime` names the module in the fourth argument of `__import__`.
            members = args[2] if name == "openvino" and len(args) > 2 else None
            for root in {_root(str(name)), *(f"openvino.{member}" for member in members or ())}:
                if root in helped and not self._may_help(root):
                    raise ModuleNotFoundError(f"No module named '{root}'", name=root)
            return original(name, *args, **kwargs)

        sys.modules["openvino"].__class__ = Package
        patching.around(builtins, "__import__")(refuse_libraries)
        patching.around(importlib, "import_module")(refuse_libraries)


def _root(name: str) -> str:
    return ".".join(name.split(".", 2)[:2])


def _homes(name: str) -> list[ModuleType]:
    """The modules of this build that hold what an old one did."""
    old = max((old for old in _MOVED if f"{name}.".startswith(f"{old}.")), key=len)
    homes = []
    for new in _MOVED[old]:
        with contextlib.suppress(ImportError):
            homes.append(importlib.import_module(new + name[len(old) :]))
    return homes


def _importer() -> FrameType | None:
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_code.co_filename.startswith(("<frozen importlib", *_IMPORTING)):
        frame = frame.f_back
    return frame


def _runs_own_code(frame: FrameType) -> bool:
    path = frame.f_code.co_filename
    typed_in = path in ("<string>", "<stdin>") and frame.f_globals.get("__name__") == "__main__"
    return typed_in or is_own(path)
