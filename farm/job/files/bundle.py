"""Finds the files that travel with a job, and names them."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from farm.job.document import YamlNode
from farm.job.files import formats, mentions, notebooks
from farm.job.files.allowed_paths import Territory, real
from farm.job.files.folders import Lister
from farm.job.files.paths import JobPaths
from farm.job.files.uploads import Scratch
from farm.job.freeze.builds import wheel_identity, wheels_of_one_build
from farm.job.wording import blaming, quoted
from farm.records.errors import InputError, Place
from farm.records.files import File, describe_file, stored_name
from farm.records.job import MOST_BYTES, MOST_FILES, WHEELS, check_file_name

_SCANNED = 1 << 20
"""How much of a script is searched for the files that it names."""
_MOST_SEARCHED = 100_000


class _DamagedError(InputError):
    """A model or an array file is empty, cut off, or not what its name says."""


class Bundle:
    """A mistake about a file is reported at the node that brought it. A path may be an empty folder."""

    def __init__(self, job_file: Path, *, confined: bool) -> None:
        self.folder = job_file.parent.resolve()
        self._job_file = self.folder / job_file.name
        self.paths = JobPaths(self.folder, confined)
        self._top = self.folder
        self._found: set[Path] = set()
        self._territory = Territory(self.folder)
        self._territory.grant(job_file)
        self._takers: dict[Path, Place] = {}
        self._lister = Lister(self.folder)
        self._searched = 0
        self._empty_folders: set[Path] = set()
        self._damaged: dict[Path, InputError] = {}
        self._writes_models = False
        self._wheels: dict[str, Path] = {}
        self._stand_ins: dict[Path, Path] = {}
        self.scratch = Scratch()
        self._wheel_folders: dict[tuple[Path, bool], str] = {}

    @property
    def outside(self) -> dict[Path, Place]:
        """The files that are not the job's own, with links resolved, each with the place that takes it."""
        taken = self._takers.items()
        return dict(sorted({real(path): at for path, at in taken if not self._territory.holds(path)}.items()))

    @property
    def warnings(self) -> list[str]:
        """About the files that are not sent, though the job may seem to take them."""
        taken = {folder for path in self._takers for folder in (path, *path.parents)}
        left_out = {path: why for path, why in self._lister.left_out.items() if path not in taken}
        causes = [f"{self.paths.shown(path)} {why}" for path, why in left_out.items()]
        causes += [f"{error.cause} The repro may write it anew." for error in self._damaged.values()]
        return [f"Not sent: {cause}" for cause in dict.fromkeys(causes)]

    def locate(self, node: YamlNode, *, optional: bool = False) -> Path:
        """The path that a value names. Links stay as they are: a model's weights lie beside its name."""
        path = self.paths.path(node)
        self._territory.claim(path)
        self._top = Path(os.path.commonpath([self._top, path.parent]))
        if not (optional or os.path.exists(path) or path in self._stand_ins):
            raise node.mistake(self.paths.missing(node.text(), path))
        return path

    def data(self, path: Path, node: YamlNode, *, prepared: bool) -> set[Path]:
        """The files of a `model`, `inputs` or `expect`. If `prepared`, they may not have been written yet."""
        if real_file := self._stand_ins.get(path):
            with self.paths.reading(path, node):
                (formats.check_model if node.key == "model" else formats.check_arrays)(real_file)
            return {path} | self._weights(path, node, required=not prepared)
        if prepared:
            self._writes_models = True
            with self._unless_damaged(path):
                return self.data(path, node, prepared=False) if os.path.exists(path) else set()
            return set()
        if node.key != "model":
            return self._file(path, node, formats.check_arrays)
        if not os.path.isdir(path):
            return self._file(path, node, formats.check_model) | self._weights(path, node)
        if not (path / "saved_model.pb").is_file():
            raise node.mistake(f"{quoted(node.text())} is a folder. Name the model file in it.")
        return self._tree(path, node)

    def script(self, path: Path, node: YamlNode) -> set[Path]:
        """A Python script of any name, with what it imports or names, and so on through further scripts."""
        return self._file(path, node) | self._follow([path], node, python=path)

    def notebook(self, path: Path, node: YamlNode) -> tuple[Path, set[Path]]:
        """The script that stands for it, and what that imports or names."""
        self.paths.confine(path, node)
        self._takers.setdefault(path, node.place)
        with self.paths.reading(path, node):
            source = notebooks.notebook_script(path)
        script = path.with_name(f"{path.name}.py")
        (copy := self.scratch.path / f"{len(self._stand_ins)}.py").write_text(source, encoding="utf-8")
        return script, {self.stand_in(script, copy, node)} | self._follow([script], node)

    def stand_in(self, path: Path, file: Path, node: YamlNode) -> Path:
        """Sends a file that farm made or downloaded as if it lay at `path`."""
        with self.paths.reading(path, node):
            formats.check_content(file)
        self._stand_ins[path] = file
        return path

    def on_disk(self, path: Path) -> Path:
        return self._stand_ins.get(path, path)

    def scripts(self, paths: list[Path], node: YamlNode) -> set[Path]:
        """These files and folders, with what the Python files among them import or name."""
        found = self._gather(paths, node)
        return found | self._follow(sorted(path for path in found if path.suffix == ".py"), node)

    def plain_file(self, path: Path, node: YamlNode) -> None:
        """For a file that farm reads itself. It needs the user's consent like any other."""
        if not os.path.exists(path):
            raise node.mistake(self.paths.missing(node.text(), path))
        self._territory.claim(path)
        self._file(path, node)

    def named_in(self, command: str, node: YamlNode) -> set[Path]:
        """The files among a command line's words. These stand in the job itself, so `..` may be used."""
        self._writes_models |= mentions.may_write_models(command)
        words = [self.paths.relocated(word, word) for word in mentions.words_in(command)]
        paths = [Path(os.path.normpath(self.folder / word)) for word in words if not word.startswith("/")]
        for path in paths:
            # Refused whether or not it exists, or the answer would tell a sender what files a server has.
            if not path.is_relative_to(self.folder) and not self.folder.is_relative_to(path):
                self.paths.confine(path, node)
        named = [p for p in paths if os.path.isfile(p) or self.paths.is_beside(p, self.folder)]
        scripts = [path for path in named if os.path.isfile(path)]
        found = self._gather(named, node) | self._parents(paths, [self.folder], node)
        return found | self._follow(scripts, node)

    def listed(self, node: YamlNode) -> set[Path]:
        """What one entry of `files` matches."""
        path = self.paths.path(node)
        pattern = Path(os.path.relpath(path, self.folder)).parts
        with self.paths.reading(path, node):
            matches = self._lister.matches(self.folder, pattern, partial(self._enter, node))
            paths = [path] if os.path.exists(path) else list(islice(matches, 2 * MOST_FILES))
        if not paths:
            raise node.mistake(self.paths.missing(node.text(), path))
        return self._gather(sorted(paths), node)

    def wheel(self, node: YamlNode, *, typed: bool = False) -> str:
        """Takes an OpenVINO wheel, or a folder with one build's wheels. Gives a name among the job's files.

        One `typed` as an option may lie anywhere.
        """
        path = Path(os.path.abspath(os.path.expanduser(node.text()))) if typed else self.paths.path(node)
        if os.path.isdir(path):
            wheels = node.read(lambda _: wheels_of_one_build(path))
        elif not os.path.isfile(path):
            raise node.mistake(self.paths.missing(node.text(), path))
        elif node.read(lambda _: wheel_identity(path.name))[0] != "openvino":
            raise node.mistake(f"{quoted(path.name)} is no OpenVINO wheel. List its folder under `indexes`.")
        else:
            wheels = [path]
        for wheel in wheels:
            if typed:
                self._territory.grant(wheel)
            else:
                self.paths.confine(wheel, node)
            name = self._add_wheel(wheel, node, index=False)
        return name

    def wheel_folder(self, node: YamlNode) -> str:
        folder = self.paths.path(node)
        wheels = sorted(folder.glob("*.whl")) if os.path.isdir(folder) else []
        if not wheels:
            raise node.mistake(
                f"{quoted(node.text())} is neither an http(s) URL nor a folder that holds wheels."
            )
        for path in wheels:
            self.paths.confine(path, node)
            with blaming(node.place):
                wheel_identity(path.name)
            name = self._add_wheel(path, node, index=True)
        return name.rpartition("/")[0]

    def name(self, path: Path) -> str:
        """Of a repro, its data or the job's folder. Call it only after all files have been found."""
        name = self._stored_name(path)
        if name != path.relative_to(self._top).as_posix():
            raise InputError(f"the path {quoted(str(path))} is not printable UTF-8 text. Rename it.")
        return name

    def names(self, paths: set[Path]) -> dict[str, Any]:
        """The `files` and `empty_folders` of a variant, or of `prepare`."""
        files, folders = paths - self._empty_folders - self._damaged.keys(), paths & self._empty_folders
        folders -= {folder for path in files | folders for folder in path.parents}
        return {
            "files": tuple(sorted(map(self._stored_name, files))),
            "empty_folders": tuple(sorted(map(self._stored_name, folders))),
        }

    def describe(self, node: YamlNode) -> tuple[dict[str, File], dict[str, Path]]:
        """Every file by its name, and its path by its hash."""
        if self._damaged and not self._writes_models:
            raise next(iter(self._damaged.values()))
        found = (self._found - self._empty_folders - self._damaged.keys()) | self._stand_ins.keys()
        paths = {self._stored_name(path): self.on_disk(path) for path in found} | self._wheels
        if sum(path.stat().st_size for path in paths.values()) > MOST_BYTES:
            raise node.mistake(f"the job's files hold more than the limit of {MOST_BYTES >> 30} GiB.")
        files = {}
        for name, path in sorted(paths.items()):
            with self.paths.reading(path, node):
                files[name] = describe_file(path)
        return files, {file.sha256: paths[name] for name, file in files.items()}

    def _stored_name(self, path: Path) -> str:
        """Relative to the common parent of all files."""
        try:
            return check_file_name(stored_name(os.fsencode(path.relative_to(self._top))))
        except ValueError as error:
            cause = f"cannot send {self.paths.shown(path)}: {error}. Rename or move it."
            raise InputError(cause, self._takers.get(path)) from None

    def _file(self, path: Path, node: YamlNode, check: Callable[[Path], None] | None = None) -> set[Path]:
        self.paths.confine(path, node)
        if not os.path.isfile(path):
            raise node.mistake(f"{self.paths.shown(path)} is not a regular file.")
        if path not in self._found:
            with self.paths.reading(path, node):
                formats.check_content(path)
        if check:
            with self.paths.reading(path, node, _DamagedError):
                check(path)
        return self._take(path, node)

    def _empty_folder(self, path: Path, node: YamlNode) -> set[Path]:
        if self.folder.is_relative_to(path):
            return set()
        self.paths.confine(path, node)
        self._empty_folders.add(path)
        return self._take(path, node)

    def _take(self, path: Path, node: YamlNode) -> set[Path]:
        self._takers.setdefault(path, node.place)
        self._found.add(path)
        if not path.is_relative_to(self._top):
            self._top = Path(os.path.commonpath([self._top, path.parent]))
        if len(self._found) > MOST_FILES:
            raise node.mistake(
                f"this brings the job past the limit of {MOST_FILES:,} files. Send an archive."
            )
        return {path}

    def _weights(self, model: Path, node: YamlNode, *, required: bool = True) -> set[Path]:
        file = self.on_disk(model)
        with self.paths.reading(model, node, _DamagedError):
            weights = formats.weights_of(file)
        found: set[Path] = set()
        for beside, least in weights.items():
            path = model.parent / beside.relative_to(file.parent)
            whose = f"{self.paths.shown(model)} keeps its weights in {self.paths.shown(path)}"
            if os.path.lexists(self.on_disk(path)):
                found |= {path} if path in self._stand_ins else self._file(path, node)
                if (size := self.on_disk(path).stat().st_size) < least:
                    cause = f"{whose}, which is truncated: it has {size:,} of {least:,} bytes."
                    raise _DamagedError(cause, node.place)
            elif least and required:
                raise _DamagedError(f"{whose}, which is missing. Put it beside the model.", node.place)
        return found

    def _gather(self, paths: list[Path], node: YamlNode) -> set[Path]:
        # A script can pass `read_model` weights of another name.
        required = not any(path.suffix == ".bin" for path in paths)
        found: set[Path] = set()
        for path in paths:
            if os.path.isdir(path):
                found |= self._tree(path, node)
            elif path != self._job_file or path.suffix == ".py":
                found |= self._file(path, node)
                with self._unless_damaged(path):
                    found |= self._weights(path, node, required=required)
        return found

    @contextmanager
    def _unless_damaged(self, path: Path) -> Iterator[None]:
        """A damaged file may be left over from a crash of the script that writes it. `describe` decides."""
        try:
            yield
        except _DamagedError as error:
            self._damaged[path] = error
            if path.suffix.lower() == ".xml":
                self._damaged[path.with_suffix(".bin")] = error

    def _tree(self, top: Path, node: YamlNode) -> set[Path]:
        found: set[Path] = set()
        with self.paths.reading(top, node):
            for folder, entries in self._lister.walk(top, partial(self._enter, node)):
                if not entries:
                    found |= self._empty_folder(folder, node)
                for path in entries:
                    if path != self._job_file and not os.path.isdir(path):
                        found |= self._file(path, node)
        return found

    def _enter(self, node: YamlNode, folder: Path) -> None:
        self.paths.confine(folder, node)
        self._searched += 1
        if self._searched > _MOST_SEARCHED:
            raise node.mistake(f"this searches more than {_MOST_SEARCHED:,} folders. Name a smaller one.")

    def _follow(self, scripts: list[Path], node: YamlNode, python: Path | None = None) -> set[Path]:
        homes = [*dict.fromkeys([*(path.parent for path in scripts), self.folder])]
        found: set[Path] = set()
        seen: set[Path] = set()
        while scripts:
            script = scripts.pop()
            suffix = ".py" if script == python else script.suffix.lower()
            if script in seen or suffix not in (".py", ".sh", ""):
                continue
            seen.add(script)
            written, imported = (
                {Path(os.path.normpath(home / word)) for home in {script.parent, *homes} for word in words}
                for words in self._mentioned_by(script, suffix, node)
            )
            named = sorted(
                p for p in written | imported if any(self.paths.is_beside(p, home) for home in homes)
            )
            found |= self._gather(named, node) | self._parents(written, homes, node)
            scripts += [path for path in named if path.suffix and os.path.isfile(path)]
        return found

    def _mentioned_by(self, script: Path, suffix: str, node: YamlNode) -> tuple[list[str], list[str]]:
        """The paths that it may name, and those of the modules that it imports."""
        with (
            self.paths.reading(script, node),
            self.on_disk(script).open(encoding="utf-8-sig", errors="replace") as stream,
        ):
            source = stream.read(_SCANNED)
        if not suffix and not source.startswith("#!"):
            return [], []
        self._writes_models |= mentions.may_write_models(source)
        if suffix != ".py":
            return mentions.words_in(source), []
        modules = [module + end for module in mentions.imported_by(source) for end in (".py", "/__init__.py")]
        return mentions.quoted_in(source), modules

    def _parents(self, paths: Iterable[Path], homes: list[Path], node: YamlNode) -> set[Path]:
        """A repro that writes `out/a.npy` needs the folder `out`, but nothing that is in it."""
        folders = {path.parent for path in paths if os.path.isdir(path.parent)}
        found: set[Path] = set()
        for folder in sorted(filter(self._territory.holds, folders)):
            if any(self.paths.is_beside(folder, home) for home in homes):
                found |= self._empty_folder(folder, node)
        return found

    def _add_wheel(self, path: Path, node: YamlNode, *, index: bool) -> str:
        with self.paths.reading(path, node):
            formats.check_wheel(path)
        self._takers[path] = node.place
        folder = self._wheel_folders.setdefault((path.parent, index), f"{WHEELS}/{len(self._wheel_folders)}")
        self._wheels[f"{folder}/{path.name}"] = path
        return f"{folder}/{path.name}"
