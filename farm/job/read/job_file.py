"""Reads a job file, and finds every mistake that can be found without asking the farm."""

import json
import os
import re
import socket
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from packaging.utils import canonicalize_name
from pydantic import ValidationError

from farm.job.document import YamlNode, parse_document
from farm.job.files import notebooks
from farm.job.files.archives import unpack
from farm.job.files.bundle import Bundle
from farm.job.files.formats import MODEL_SUFFIXES
from farm.job.files.imports import script_packages
from farm.job.files.uploads import Scratch, the_job
from farm.job.freeze.packages import package_name, package_version
from farm.job.read import values
from farm.job.read.criteria import check_something_prints, read_checks, read_criteria
from farm.job.read.fetch import Fetch, fetch_files
from farm.job.read.own_device import own_devices
from farm.job.read.requirements import read_requirements
from farm.job.read.schema import KEYS, PREPARE_KEYS
from farm.job.read.variants import (
    Fields,
    FoundVariant,
    find_variants,
    name_variant,
    package_nodes,
    read_axes,
    read_packages,
)
from farm.job.selectors import NONE, parse_openvino
from farm.job.wording import did_you_mean, quoted
from farm.records import job as limits
from farm.records.axes import AXES
from farm.records.base import digest_of
from farm.records.errors import InputError, Place
from farm.records.job import (
    Job,
    Overrides,
    Prepare,
    VersionSet,
    check_build_name,
    check_index,
    check_label,
    check_line,
)
from farm.records.kinds import JOB_KINDS
from farm.records.naming import Unnamed

_OTHER_WORDS = {
    "openvino": "version versions ov release releases",
    "packages": "dependencies deps pip",
    "env": "environment",
    "fetch": "download downloads url",
    "bug": "error",
    "command": "cmd run",
    "args": "arguments",
    "tolerance": "rtol atol",
}
_HINTS = {word: f'Did you mean "{key}"?' for key, words in _OTHER_WORDS.items() for word in words.split()}
_SINGLE_VALUES = {
    "name": check_label,
    "issue": check_line,
    "priority": values.whole_number(-limits.MOST_PRIORITY, limits.MOST_PRIORITY),
    "repeat": values.whole_number(1, limits.MOST_REPEATS),
    "timeout": values.seconds,
    "memory": values.size,
    "network": values.boolean,
    "across": lambda text: canonicalize_name(check_label(text)),
}
_LISTS = {"device": values.device, "driver": check_label, "python": values.python}


@dataclass(frozen=True, slots=True)
class LoadedJob:
    job: Job
    paths: dict[str, Path]
    """Where each of the job's files is on this machine, by its hash."""
    outside: dict[Path, Place]
    """The files that are not the job's own, and where it names them. Send none unless the user agrees."""
    warnings: list[str]
    scratch: tuple[Scratch, ...] = ()
    """Keeps those of `paths` that farm made."""


def load_job(
    path: Path,
    overrides: Overrides | None = None,
    *,
    confined: bool = False,
    remote: bool = False,
    packages: Sequence[str] = (),
    fetch: Fetch | None = None,
) -> LoadedJob:
    """`path` is a job file, a model, a script, a notebook or a zip. `packages` are added to the job's own.

    A `confined` job is an upload, and may name nothing outside its folder. A `remote` one goes to a lab.
    """
    if os.path.isfile(path / "job.yaml"):
        path = path / "job.yaml"
    origin = None if confined else digest_of(f"{socket.gethostname()} {path.parent.resolve() / path.name}")
    stem, unpacked = path.stem.encode(errors="replace").decode(), Scratch()
    is_upload = confined
    if path.suffix.lower() == ".zip" and os.path.isfile(path):
        path, confined = _job_in_zip(path, unpacked.path, hidden=confined), True
    # Users must not see the server's folders, and the server must not see theirs.
    shown = str(Path(path.name) if confined or remote else path).encode(errors="replace").decode()
    text, top = _document(path, shown)
    typed = (overrides or Overrides()).model_dump(exclude_none=True)
    fields = top.fields(KEYS, "model: net.xml", _HINTS) | {
        key: YamlNode(value, f"--{key}", key=key) for key, value in typed.items()
    }
    if packages:
        added = YamlNode([YamlNode(one, "--with") for one in packages], "--with", key="packages")
        fields["packages"] = replace(added, value=package_nodes(fields) | package_nodes({"packages": added}))
    bundle = Bundle(path, confined=confined)
    try:
        loaded = _Reader(top, fields, bundle, set(typed), fetch, is_upload=is_upload).read(stem, origin, text)
        return replace(loaded, scratch=(unpacked, bundle.scratch))
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        raise top.mistake(f"{quoted(where)}: {first['msg'].removeprefix('Value error, ')}.") from None


def _job_in_zip(path: Path, folder: Path, *, hidden: bool) -> Path:
    try:
        return the_job(unpack(path, folder))
    except InputError as error:
        raise type(error)(error.cause, Place(file=path.name if hidden else str(path))) from None


def repro_key(path: Path) -> str | None:
    """The key under which a job would name this file, if it is a repro and not a job."""
    suffix = path.suffix.lower()
    if suffix in (".py", notebooks.SUFFIX):
        return "script"
    return "model" if suffix in (*MODEL_SUFFIXES, ".bin", ".pt", ".pth") else None


def _document(path: Path, shown: str) -> tuple[str, YamlNode]:
    place = Place(file=shown)
    if not os.path.isfile(path):
        if os.path.exists(path):
            raise InputError("this is not a file. Give a job file, a model or a script.", place)
        nearby = [each.name for each in path.parent.glob("*")] if os.path.isdir(path.parent) else []
        raise InputError(f"there is no such file.{did_you_mean(path.name, nearby)}", place)
    if key := repro_key(path):
        text = f"{key}: {json.dumps(path.name, ensure_ascii=False)}\n"
        fields = {key: YamlNode(path.name, shown, key=key)}
        if key == "script" and (needed := script_packages(path)):
            text += f"packages: {json.dumps(needed)}\n"
            versions = {name: YamlNode(version, shown, key=name) for name, version in needed.items()}
            fields["packages"] = YamlNode(versions, shown, key="packages")
        return text, YamlNode(fields, shown)
    try:
        with path.open("rb") as stream:
            data = stream.read(limits.MOST_TEXT + 1)
        if len(data) > limits.MOST_TEXT:
            raise InputError(f"a job file may hold {limits.MOST_TEXT >> 20} MiB at most. Is this one?", place)
        text = data.decode("utf-8-sig")
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror}.", place) from None
    except UnicodeDecodeError as error:
        line = data[: error.start].count(b"\n") + 1
        raise InputError(
            "this is not UTF-8 text. Save the job as UTF-8.", Place(file=shown, line=line)
        ) from None
    return text, parse_document(text, shown)


def _split_name(node: YamlNode) -> tuple[str, YamlNode]:
    named = re.fullmatch(r"(?!openvino *=)([^\W\d][^=<>!~/]*)=([^=].*)", node.text(), re.IGNORECASE)
    return (named[1].strip(), replace(node, value=named[2].strip())) if named else ("", node)


class _Reader:
    def __init__(
        self,
        top: YamlNode,
        fields: Fields,
        bundle: Bundle,
        typed: set[str],
        fetch: Fetch | None,
        *,
        is_upload: bool,
    ) -> None:
        self._top = top
        self._fetch = fetch
        self._fields = fields
        self._bundle = bundle
        self._typed = typed
        self._is_upload = is_upload
        self._places = {"": Place(file=top.file)} | {key: node.place for key, node in fields.items()}

    def read(self, stem: str, origin: str | None, text: str) -> LoadedJob:
        fields, bundle = self._fields, self._bundle
        # Typing mistakes are reported first, because finding and hashing files can take a while.
        settings = self._default_name(stem, origin) | self._settings()
        fetched = fetch_files(fields.get("fetch"), bundle, self._fetch)
        found = find_variants(self._top, fields, bundle)
        self._check_versions(found)
        check_something_prints(fields, (variant.repro.key for variant in found))
        shared = {path for node in self._paths("files") for path in bundle.listed(node)} | fetched
        tests = any(JOB_KINDS[variant.repro.key].has_tests for variant in found)
        indexes = [node.text() for node in self._paths("indexes")]
        settings["requirements"] = read_requirements(
            self._paths("requirements"), bundle, indexes, tests=tests
        )
        prepare = self._prepare(shared)  # Last, because it names its files.
        overridden = {axis.field: () for name, axis in AXES.items() if name in self._typed}
        files, paths = bundle.describe(self._top)
        variants = [name_variant(each, bundle, shared).replace(**overridden) for each in found]
        folder = bundle.name(bundle.folder)
        job = Job.model_validate(
            settings
            | {"variants": variants, "prepare": prepare, "files": files, "text": text, "places": self._places}
            | {"folder": None if folder == "." else folder}
        )
        if "device" not in fields:
            job = job.replace(own_devices=own_devices(job, paths))
        return LoadedJob(job, paths, bundle.outside, bundle.warnings)

    def _default_name(self, stem: str, origin: str | None) -> dict[str, object]:
        if "name" in self._fields:
            return {}
        node = self._fields.get("default_name")
        name = node.read(check_label) if node else stem.strip()[: limits.LONGEST_LABEL]
        return {"name": name, "unnamed": Unnamed(stem=digest_of(name), origin=origin)}

    def _settings(self) -> dict[str, object]:
        """The fields of a Job that do not depend on where its files are."""
        fields = self._fields
        settings = {key: fields[key].read(parse) for key, parse in _SINGLE_VALUES.items() if key in fields}
        for key, parse in _LISTS.items():
            if key in fields:
                settings[f"{key}s"] = fields[key].each(parse)
                self._places |= {f"{key} {item.read(parse)}": item.place for item in fields[key].items()}
        self._places |= {f"packages {name}": node.place for name, node in package_nodes(fields).items()}
        builds = [(name, self._selector(node), node.place) for name, node in self._builds()]
        self._places |= {f"openvino {selector}": place for _, selector, place in builds}
        named = {name: selector for name, selector, _ in builds if name}
        return settings | {
            "openvino": tuple(dict.fromkeys(selector for _, selector, _ in builds)),
            "build_names": named,
            "baseline": self._baseline(named),
            "shows_costs": "baseline" in fields and "check" not in fields,
            **read_axes(fields),
            "packages": read_packages(fields),
            "sets": self._sets(),
            "criteria": read_criteria(fields),
            "checks": read_checks(fields),
            "indexes": tuple(dict.fromkeys(map(self._index, self._paths("indexes")))),
        }

    def _paths(self, key: str) -> list[YamlNode]:
        """A list whose values may be paths, in which a comma need not separate two."""
        if key not in self._fields or (key != "openvino" and self._fields[key].value == []):
            return []
        parts = []
        for item in self._fields[key].items(None):
            is_a_path = item.text() and os.path.exists(self._bundle.folder / item.text())
            parts += [item] if is_a_path else item.items()
        return parts

    def _builds(self) -> list[tuple[str, YamlNode]]:
        """The values of `openvino`, each with its name if it has one: `{fix: dist/}` or `fix=dist/`."""
        given = self._fields.get("openvino")
        if given and given.value and isinstance(given.value, dict):
            builds = list(given.entries("").items())
        else:
            builds = [_split_name(node) for node in self._paths("openvino")]
        names = [name for name, _ in builds]
        for name, node in builds:
            if name:
                replace(node, value=name).read(check_build_name)
                if names.count(name) > 1:
                    raise node.mistake(f"two builds are named {quoted(name)}. Give each its own name.")
                if node.blank or node.text().lower() == NONE:
                    raise node.mistake(f"{quoted(name)} needs a version, a wheel or a folder with a wheel.")
        return builds

    def _baseline(self, named: dict[str, str]) -> str | None:
        if (node := self._fields.get("baseline")) is None:
            return None
        if (selector := named.get(node.text().strip()) or self._selector(node)) == NONE:
            raise node.mistake("a baseline is a version of OpenVINO, or a wheel. To have none, leave it out.")
        return selector

    def _selector(self, node: YamlNode) -> str:
        text = " ".join(node.text().split())
        if text.lower() == NONE:
            return NONE
        # An option may name a wheel anywhere on the disk. For an upload, that would be the server's.
        typed = node.file == f"--{node.key}" and node.key in self._typed and not self._is_upload
        try:
            if not text.endswith(".whl"):
                node.read(parse_openvino)
                return text
        except InputError:
            if "/" not in text and not os.path.isdir(text if typed else self._bundle.paths.path(node)):
                raise
        return self._bundle.wheel(node, typed=typed)

    def _index(self, node: YamlNode) -> str:
        if "://" in node.text() or node.text().startswith("-"):
            return node.read(check_index)
        return self._bundle.wheel_folder(node)

    def _sets(self) -> tuple[VersionSet, ...]:
        sets = []
        for number, node in enumerate(self._fields["sets"].items(None) if "sets" in self._fields else []):
            entries = node.entries("sets: [{openvino: 2024.2, nncf: 2.11.0}]")
            by_name: dict[str, YamlNode] = {canonicalize_name(name): entry for name, entry in entries.items()}
            if not entries or len(by_name) < len(entries):
                raise node.mistake(
                    "a set names each of its packages once, as in {openvino: 2024.2, nncf: 2.11.0}."
                )
            openvino, python = by_name.pop("openvino", None), by_name.pop("python", None)
            versions = VersionSet(
                openvino=self._selector(openvino) if openvino else None,
                python=python.read(values.python) if python else None,
                packages={
                    replace(entry, value=entry.key).read(package_name): entry.read(package_version)
                    for entry in by_name.values()
                },
            )
            sets.append(versions)
            if bool(openvino) != bool(sets[0].openvino):
                raise node.mistake("some sets name `openvino` and others do not. Name it in all or in none.")
            self._places[f"sets {number}"] = node.place
        return tuple(sets)

    def _check_versions(self, variants: list[FoundVariant]) -> None:
        fields, sets = self._fields, self._sets()
        in_sets = {name for each in sets for name in each.packages}
        in_sets |= {key for key in ("openvino", "python") if any(getattr(each, key) for each in sets)}
        outside = [package_nodes(fields), *(package_nodes(variant.own) for variant in variants)]
        outside.append({key: fields[key] for key in ("openvino", "python") if key in fields})
        for name, node in (entry for nodes in outside for entry in nodes.items()):
            if name in in_sets:
                raise node.mistake(f"`sets` gives the versions of {name} already. Give them in one place.")
        selectors = [*(self._selector(node) for _, node in self._builds()), *(each.openvino for each in sets)]
        for repro in (variant.repro for variant in variants):
            if NONE in selectors and JOB_KINDS[repro.key].runs_model:
                raise repro.mistake(
                    f"a `{repro.key}` needs OpenVINO. `openvino: none` is for scripts and commands."
                )

    def _prepare(self, shared: set[Path]) -> Prepare | None:
        if (node := self._fields.get("prepare")) is None:
            return None
        fields = {"script": node}
        if not isinstance(node.value, str):
            fields = node.fields(PREPARE_KEYS, "prepare: {script: convert.py}", _HINTS)
        if "script" not in fields:
            raise node.mistake("`prepare` needs a `script`, as in `prepare: {script: convert.py}`.")
        script = self._bundle.locate(fields["script"])
        files = self._bundle.script(script, fields["script"]) | shared
        versions = VersionSet(
            openvino=self._selector(fields["openvino"]) if "openvino" in fields else None,
            packages={name: entry.read(package_version) for name, entry in package_nodes(fields).items()},
        )
        return Prepare(script=self._bundle.name(script), versions=versions, **self._bundle.names(files))
