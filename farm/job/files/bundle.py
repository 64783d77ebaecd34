"""Finds the files that travel with a job, and names them."""

import glob
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

from farm.job.document import YamlNode
from farm.job.files import formats, mentions
from farm.job.files.allowed_paths import Territory, is_system, real
from farm.job.freeze.builds import wheel_identity
from farm.job.wording import blaming, did_you_mean, quoted
from farm.records.errors import Place
from farm.records.files import File, describe_file
from farm.records.job import MOST_BYTES, MOST_FILES, WHEELS

_SCANNED = 1 << 20
"""How much of a script is searched for the files that it names."""


class Bundle:
    """Every method that takes a Node blames it for what is wrong with the files."""

    def __init__(self, job_file: Path, *, confined: bool) -> None:
        self.folder = job_file.parent.resolve()
        self._job_file = self.folder / job_file.name
        self._confined = confined
        self._top = self.folder
        self._found: set[Path] = set()
        self._territory = Territory(self.folder)
        self._territory.grant(job_file)
        self._takers: dict[Path, Place] = {}
        self._wheels: dict[str, Path] = {}
        self._wheel_folders: dict[tuple[Path, bool], str] = {}

    @property
    def outside(self) -> dict[Path, Place]:
        """The files that are not the job's own, with links resolved, each with the place that takes it."""
        taken = self._takers.items()
        return dict(sorted({real(path): at for path, at in taken if not self._territory.holds(path)}.items()))

    def locate(self, node: YamlNode, *, optional: bool = False) -> Path:
        """The path that a value names. Links stay as they are: a model's weights lie beside its name."""
        path = self._path(node)
        self._territory.claim(path)
        self._top = Path(os.path.commonpath([self._top, path.parent]))
        if not optional and not os.path.exists(path):
            raise node.mistake(self._missing(node.text(), path))
        return path

    def model(self, path: Path, node: YamlNode) -> set[Path]:
        if os.path.isdir(path):
            if not (files := self._tree(path, node)) or not (path / "saved_model.pb").is_file():
                raise node.mistake(f"{quoted(node.text())} is a folder. Name the model file in it.")
            return files
        return self._file(path, node, formats.check_model) | self._weights(path, node)

    def arrays(self, path: Path, node: YamlNode) -> set[Path]:
        return self._file(path, node, formats.check_arrays)

    def script(self, path: Path, node: YamlNode) -> set[Path]:
        """With what it imports or names, and so on through the scripts among those."""
        return self._follow(self._file(path, node), [path], node)

    def named_in(self, words: Iterable[str], node: YamlNode) -> set[Path]:
        """The files among a command line's words. These stand in the job itself, so `..` may be used."""
        words = [self.relocated(word, word) for word in words]
        paths = [Path(os.path.normpath(self.folder / word)) for word in words if not word.startswith("/")]
        for path in paths:
            # Refused whether or not it exists, or the answer would tell a sender what files a server has.
            if not path.is_relative_to(self.folder) and not self.folder.is_relative_to(path):
                self._confine(path, node)
        named = [p for p in paths if os.path.isfile(p) or self._is_beside(p, self.folder)]
        scripts = [path for path in named if os.path.isfile(path)]
        return self._follow(self._gather(named, node), scripts, node)

    def relocated(self, text: str, *words: str) -> str:
        """Makes each word that names a user's file by `/` or `~` relative, since a cell has only a copy."""
        for word in words:
            if self._confined or not word.startswith(("/", "~/")):
                continue
            path = Path(os.path.normpath(os.path.expanduser(word)))
            if os.path.isfile(path) and not is_system(path):
                parts = re.split(rf"""(?<![^\s"'=:,<>(;&|]){re.escape(word)}(?![^\s"'=:,<>);&|])""", text)
                text = f"./{os.path.relpath(path, self.folder)}".join(parts)
        return text

    def listed(self, node: YamlNode) -> set[Path]:
        """What one entry of `files` matches."""
        path = self._path(node)
        pattern = os.path.relpath(path, self.folder)
        matches = (
            [pattern] if os.path.exists(path) else glob.iglob(pattern, root_dir=self.folder, recursive=True)
        )
        paths = [Path(os.path.normpath(self.folder / match)) for match in islice(matches, 2 * MOST_FILES)]
        if not paths:
            raise node.mistake(self._missing(node.text(), path))
        return self._gather(sorted(paths), node)

    def wheel(self, node: YamlNode, *, typed: bool = False) -> str:
        """An OpenVINO wheel's name among the job's files. One `typed` as an option may lie anywhere."""
        path = Path(os.path.abspath(os.path.expanduser(node.text()))) if typed else self._path(node)
        if not os.path.isfile(path):
            raise node.mistake(self._missing(node.text(), path))
        if node.read(lambda _: wheel_identity(path.name))[0] != "openvino":
            raise node.mistake(f"{quoted(path.name)} is no OpenVINO wheel. List its folder under `indexes`.")
        if typed:
            self._territory.grant(path)
        return self._add_wheel(path, node, index=False)

    def wheel_folder(self, node: YamlNode) -> str:
        folder = self._path(node)
        wheels = sorted(folder.glob("*.whl")) if os.path.isdir(folder) else []
        if not wheels:
            raise node.mistake(
                f"{quoted(node.text())} is neither an http(s) URL nor a folder that holds wheels."
            )
        for path in wheels:
            self._confine(path, node)
            with blaming(node.place):
                wheel_identity(path.name)
            name = self._add_wheel(path, node, index=True)
        return name.rpartition("/")[0]

    def name(self, path: Path) -> str:
        """Relative to the common parent of all files, so it is right only once all have been found."""
        return path.relative_to(self._top).as_posix()

    def describe(self, node: YamlNode) -> tuple[dict[str, File], dict[str, Path]]:
        """Every file by its name, and its path by its hash."""
        paths = {self.name(path): path for path in self._found} | self._wheels
        if sum(path.stat().st_size for path in paths.values()) > MOST_BYTES:
            raise node.mistake(f"the job's files hold more than the limit of {MOST_BYTES >> 30} GiB.")
        files = {}
        for name, path in sorted(paths.items()):
            with self._reading(path, node):
                files[name] = describe_file(path)
        return files, {file.sha256: paths[name] for name, file in files.items()}

    def _path(self, node: YamlNode) -> Path:
        written = node.text().strip().replace("\\", "/")
        if "://" in written:
            raise node.mistake(f"{quoted(written)} is a URL. Download the file and give its path.")
        if self._confined and written.startswith(("/", "~/")):
            raise node.mistake(f"{quoted(written)} is absolute. Name a file that was sent with the job.")
        path = Path(
            os.path.normpath(self.folder / (written if self._confined else os.path.expanduser(written)))
        )
        self._confine(path, node)
        return path

    def _confine(self, path: Path, node: YamlNode) -> None:
        inside = path.is_relative_to(self.folder) and real(path).is_relative_to(self.folder)
        if self._confined and not inside:
            raise node.mistake(
                f"{self._shown(path)} leads outside the job's folder. Name a file that was sent with the job."
            )

    def _file(self, path: Path, node: YamlNode, check: Callable[[Path], None] | None = None) -> set[Path]:
        self._confine(path, node)
        if not os.path.isfile(path):
            raise node.mistake(f"{self._shown(path)} is not a regular file.")
        with self._reading(path, node):
            if path not in self._found:
                self._takers[path] = node.place
                formats.check_content(path)
            if check:
                check(path)
        self._found.add(path)
        if not path.is_relative_to(self._top):
            self._top = Path(os.path.commonpath([self._top, path.parent]))
        if len(self._found) > MOST_FILES:
            raise node.mistake(
                f"this brings the job past the limit of {MOST_FILES:,} files. Send an archive."
            )
        return {path}

    def _weights(self, model: Path, node: YamlNode, *, required: bool = True) -> set[Path]:
        with self._reading(model, node):
            weights = formats.weights_of(model)
        found: set[Path] = set()
        for path, least in weights.items():
            whose = f"{self._shown(model)} keeps its weights in {self._shown(path)}"
            if os.path.lexists(path):
                found |= self._file(path, node)
                if (size := path.stat().st_size) < least:
                    raise node.mistake(f"{whose}, which is truncated: it has {size:,} of {least:,} bytes.")
            elif least and required:
                raise node.mistake(f"{whose}, which is missing. Put it beside the model.")
        return found

    def _gather(self, paths: list[Path], node: YamlNode) -> set[Path]:
        # A script can pass `read_model` weights of another name.
        required = not any(path.suffix == ".bin" for path in paths)
        found: set[Path] = set()
        for path in paths:
            if os.path.isdir(path):
                found |= self._tree(path, node)
            elif path != self._job_file or path.suffix == ".py":
                found |= self._file(path, node) | self._weights(path, node, required=required)
        return found

    def _tree(self, top: Path, node: YamlNode) -> set[Path]:
        self._confine(top, node)
        found: set[Path] = set()
        for folder, folders, names in os.walk(top):
            folders[:] = [name for name in folders if not name.startswith((".", "__pycache__"))]
            for path in (Path(folder, name) for name in names if not name.startswith(".")):
                if path != self._job_file and os.path.isfile(path):
                    found |= self._file(path, node)
        return found

    def _follow(self, found: set[Path], scripts: list[Path], node: YamlNode) -> set[Path]:
        homes = [*dict.fromkeys([*(path.parent for path in scripts), self.folder])]
        seen: set[Path] = set()
        while scripts:
            script = scripts.pop()
            if script in seen or script.suffix not in (".py", ".sh", ""):
                continue
            seen.add(script)
            named = self._mentioned_by(script, homes, node)
            found |= self._gather(named, node)
            scripts += [path for path in named if path.suffix and os.path.isfile(path)]
        return found

    def _mentioned_by(self, script: Path, homes: list[Path], node: YamlNode) -> list[Path]:
        with self._reading(script, node), script.open(encoding="utf-8-sig", errors="replace") as stream:
            source = stream.read(_SCANNED)
        if script.suffix == ".py":
            modules = mentions.imported_by(source)
            words = mentions.quoted_in(source) + [m + end for m in modules for end in (".py", "/__init__.py")]
        else:
            words = mentions.words_in(source) if script.suffix or source.startswith("#!") else []
        paths = (Path(os.path.normpath(home / word)) for home in {script.parent, *homes} for word in words)
        return sorted({path for path in paths if any(self._is_beside(path, home) for home in homes)})

    def _is_beside(self, path: Path, home: Path) -> bool:
        """A stranger's script must not be able to fetch the user's files just by naming them."""
        if not (os.path.isfile(path) or os.path.isdir(path)) or not path.is_relative_to(home) or path == home:
            return False
        if os.path.isdir(path) and (self.folder.is_relative_to(path) or os.path.isfile(path / "pyvenv.cfg")):
            return False
        return not any(part.startswith(".") for part in path.relative_to(home).parts)

    def _add_wheel(self, path: Path, node: YamlNode, *, index: bool) -> str:
        with self._reading(path, node):
            formats.check_wheel(path)
        self._takers[path] = node.place
        folder = self._wheel_folders.setdefault((path.parent, index), f"{WHEELS}/{len(self._wheel_folders)}")
        self._wheels[f"{folder}/{path.name}"] = path
        return f"{folder}/{path.name}"

    @contextmanager
    def _reading(self, path: Path, node: YamlNode) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise node.mistake(f"cannot read {self._shown(path)}: {error.strerror}.") from None
        except ValueError as error:
            raise node.mistake(f"{self._shown(path)} {error}") from None

    def _shown(self, path: Path) -> str:
        return quoted(os.path.relpath(path, self.folder))

    def _missing(self, written: str, path: Path) -> str:
        if os.path.islink(path):
            return f"{quoted(written)} is a link to a file that is not there."
        hint = did_you_mean(path.name, glob.glob("*", root_dir=path.parent))
        return f"no file matches {quoted(written)}.{hint or ' Paths are relative to the job file.'}"
