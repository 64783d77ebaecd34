"""Reads the keys that a variant can override: the repro and what goes with it."""

import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

from farm.job.document import YamlNode
from farm.job.files import formats, mentions, notebooks
from farm.job.files.bundle import Bundle
from farm.job.files.model_inputs import check_shapes, missing_inputs
from farm.job.files.suites import suite_files
from farm.job.freeze.packages import ANY, SEPARATOR, package_name, package_version
from farm.job.read import values
from farm.job.read.criteria import read_tolerance
from farm.job.read.file_lists import combinations
from farm.job.read.schema import KEYS, VARIANT_KEYS
from farm.job.wording import blaming, listing, quoted
from farm.records.axes import AXES, MOST_VALUES, Axis
from farm.records.job import Variant, check_label, check_variable
from farm.records.kinds import JOB_KINDS, kinds_taking
from farm.records.setup import CommandRepro, JobRepro, ModelRepro, PytestRepro, ScriptRepro, TorchRepro

Fields = Mapping[str, YamlNode]

_WHOLE_JOB = dict.fromkeys(KEYS, "It holds for the whole job: move it to the top of the file.")
_SWITCHES = {"true": "YES", "false": "NO"}


@dataclass(slots=True)
class FoundVariant:
    """A variant whose files have been found, but cannot be named until everyone's have."""

    name: str | None
    own: Fields
    job: Fields
    repro: YamlNode
    paths: dict[str, Path] = field(default_factory=dict)
    files: set[Path] = field(default_factory=set)
    labels: dict[str, str] = field(default_factory=dict)

    def get(self, key: str) -> YamlNode | None:
        """Its own value or else the job's, if the key means anything to its kind of repro."""
        return (self.own.get(key) or self.job.get(key)) if self.repro.key in kinds_taking(key) else None

    @property
    def data(self) -> dict[str, YamlNode]:
        """Those of `model`, `inputs` and `expect` that it has."""
        model = {"model": self.repro} if self.repro.key == "model" else {}
        return model | {key: node for key in ("inputs", "expect") if (node := self.get(key))}


def find_variants(top: YamlNode, job: Fields, bundle: Bundle) -> list[FoundVariant]:
    named = job["variants"].entries("variants: {static: {shape: '1,512'}}") if "variants" in job else {}
    variants = []
    for name, node in named.items():
        own = node.fields(VARIANT_KEYS, f"{name}: {{precision: f32}}", _WHOLE_JOB)
        label = replace(node, value=name).read(check_label)
        variants.append(FoundVariant(label, own, job, _repro(own) or _repro(job) or _no_repro(node)))
        _check_keys_apply(own, variants[-1:])
    variants = variants or [FoundVariant(None, {}, job, _repro(job) or _no_repro(top))]
    _check_keys_apply(job, variants)
    variants = list(islice((one for each in variants for one in _by_file(each, bundle)), MOST_VALUES + 1))
    if len(variants) > MOST_VALUES:
        raise top.mistake(
            f"variants, models and inputs have over {MOST_VALUES:,} combinations. Split the job."
        )
    for variant in variants:
        _find_files(variant, bundle, prepared="prepare" in job)
    return variants


def _by_file(variant: FoundVariant, bundle: Bundle) -> Iterator[FoundVariant]:
    for chosen, labels in combinations(variant.data, bundle.folder):
        own = {**variant.own, **chosen}
        yield FoundVariant(variant.name, own, variant.job, chosen.get("model", variant.repro), labels=labels)


def _repro(fields: Fields) -> YamlNode | None:
    given = [node for key, node in fields.items() if key in JOB_KINDS]
    if len(given) > 1:
        raise given[1].mistake(
            f"`{given[0].key}` and `{given[1].key}` are both given, but a job has one repro. Keep one; "
            "other files go under `files`, and other repros under `variants`."
        )
    return given[0] if given else None


def _no_repro(node: YamlNode) -> YamlNode:
    *others, last = (f"`{kind}`" for kind in JOB_KINDS)
    raise node.mistake(f"there is nothing to run. Give one of {', '.join(others)} or {last}.")


def _check_keys_apply(fields: Fields, variants: list[FoundVariant]) -> None:
    """A key that did nothing would leave rows that claim to have tested what they did not."""
    for key, node in fields.items():
        kinds = kinds_taking(key)
        if not any(variant.repro.key in kinds for variant in variants):
            raise node.mistake(
                f"`{key}` goes with `{kinds[0]}`, and does nothing for a `{variants[0].repro.key}`."
            )


def _find_files(variant: FoundVariant, bundle: Bundle, *, prepared: bool) -> None:
    repro = variant.repro
    if repro.key == "command":
        variant.files |= bundle.named_in(repro.text(), repro)
        if not prepared and (model := _model_of_command(repro.text())):
            bundle.locate(replace(repro, value=model))
    elif repro.key == "pytest":
        variant.paths[repro.key], files = suite_files(bundle, repro)
        variant.files |= files
    elif repro.key != "model":
        file = replace(repro, value=repro.read(_torch_function)[0]) if repro.key == "torch" else repro
        variant.paths[repro.key] = path = bundle.locate(file)
        if path.suffix.lower() in (*formats.MODEL_SUFFIXES, ".sh"):
            raise repro.mistake(f"{quoted(path.name)} is not a Python script. Use `model` or `command`.")
        if path.suffix.lower() == notebooks.SUFFIX:
            variant.paths[repro.key], files = bundle.notebook(path, file)
            variant.files |= files
        else:
            variant.files |= bundle.script(path, file)
    if args := variant.get("args"):
        variant.files |= bundle.named_in(shlex.join(_args(args)), args)
    for key, node in variant.data.items():
        variant.paths[key] = path = bundle.locate(node, optional=prepared)
        variant.files |= bundle.data(path, node, prepared=prepared)
    if repro.key == "model" and not prepared:
        _check_against_model(variant, bundle)


def _check_against_model(variant: FoundVariant, bundle: Bundle) -> None:
    model = bundle.on_disk(variant.paths["model"])
    if (inputs := variant.get("inputs")) and variant.get("expect"):
        arrays = bundle.on_disk(variant.paths["inputs"])
        if missing := missing_inputs(model, arrays):
            raise inputs.mistake(
                f"{quoted(arrays.name)} has no values for the model's input {listing(map(quoted, missing))}. "
                "With `expect`, give every input: made-up values would not lead to those outputs."
            )
    if shape := variant.get("shape"):
        with blaming(shape.place):
            check_shapes(model, _shapes(shape))


def _model_of_command(command: str) -> str | None:
    """The `-m net.xml` of a single command, which nothing before it can have written."""
    match = re.search(r"\s-m\s+([\w.][\w./-]*\.(?:xml|onnx))(?:\s|$)", command)
    return match[1] if match and not re.search(r"[;&|\n]", command[: match.start()]) else None


def _torch_function(text: str) -> tuple[str, str]:
    file, _, function = text.rpartition(":")
    if not file.strip(": ") or not function.strip().isidentifier():
        raise ValueError("`torch` names a file and a function in it, as in `torch: net.py:build`.")
    return file.strip(": "), function.strip()


def name_variant(found: FoundVariant, bundle: Bundle, shared: set[Path]) -> Variant:
    names = {key: bundle.name(path) for key, path in found.paths.items()}
    return Variant(
        name=found.name,
        repro=_named_repro(found, names, bundle),
        **bundle.names(found.files | shared),
        inputs=names.get("inputs"),
        expect=names.get("expect"),
        config=_config(found.job) | _config(found.own),
        env=_env(found.job) | _env(found.own),
        packages=read_packages(found.own),
        labels=found.labels,
        tolerance=read_tolerance(found.own),
        **read_axes(found.own),
    )


def _named_repro(found: FoundVariant, names: Mapping[str, str], bundle: Bundle) -> JobRepro:
    match found.repro.key:
        case "model":
            return ModelRepro(model=names["model"])
        case "torch":
            return TorchRepro(file=names["torch"], function=found.repro.read(_torch_function)[1])
        case "command":
            if not (command := found.repro.text().strip()):
                _no_repro(found.repro)
            return CommandRepro(command=bundle.paths.relocated(command, *mentions.words_in(command)))
    args, replaced = found.get("args"), found.get("replace")
    given = _args(args) if args else ()
    given = tuple(bundle.paths.relocated(arg, *mentions.words_in(shlex.quote(arg))) for arg in given)
    replace_cpu = bool(replaced and replaced.each(values.replacement))
    if found.repro.key == "pytest":
        return PytestRepro(path=names["pytest"], args=given, replace_cpu=replace_cpu)
    return ScriptRepro(script=names["script"], args=given, replace_cpu=replace_cpu)


def _args(node: YamlNode) -> tuple[str, ...]:
    if isinstance(node.value, list):
        return tuple(replace(item, key="args").text() for item in node.value)
    try:
        return tuple(shlex.split(node.text()))
    except ValueError:
        raise node.mistake("a quote in `args` is never closed. Close it, or write a list.") from None


def _config(fields: Fields) -> dict[str, str]:
    config = {}
    entries = fields["config"].entries("config: {NUM_STREAMS: 1}") if "config" in fields else {}
    for name, node in entries.items():
        if node.blank:
            raise node.mistake(
                f"{quoted(name)} has no value. Write `NAME: value`, and quote one with a comma."
            )
        # As text, OpenVINO's switches are YES and NO.
        text = _SWITCHES.get(node.text().lower(), node.text()) if node.plain else node.text()
        config[replace(node, value=name).read(check_label)] = text
    return config


def _env(fields: Fields) -> dict[str, str]:
    env = {}
    for name, node in (fields["env"].entries("env: {NAME: value}") if "env" in fields else {}).items():
        with blaming(node.place):
            env[check_variable(name)] = node.text()
        if node.plain and not node.value:
            raise node.mistake(f'{quoted(name)} has no value. Write "" for none, and quote one with a comma.')
    return env


def read_axes(fields: Fields) -> dict[str, Any]:
    """The fields of `JobAxes` that are given."""
    return {
        axis.field: _choices(fields[name], axis) if axis.choices else _shapes(fields[name])
        for name, axis in AXES.items()
        if name in fields
    }


def _choices(node: YamlNode, axis: Axis) -> tuple[str, ...]:
    return tuple(dict.fromkeys(chain(*node.each(values.choices_of(node.key, axis)))))


def _shapes(given: YamlNode) -> tuple[str, ...]:
    def joined(node: YamlNode) -> YamlNode:
        if not isinstance(node.value, list):
            return node
        return replace(node, value=",".join(item.text() for item in node.items(None)))

    items = given.items(None)
    if all(isinstance(item.value, str) and not re.search(r"[,x×\[]", item.value) for item in items):
        items = [given]
    return tuple(dict.fromkeys(joined(item).read(values.shape) for item in items))


def package_nodes(fields: Fields) -> dict[str, YamlNode]:
    """By canonical name. A list as in requirements.txt, `[onnx, numpy<2]`, does as well as a mapping."""
    if "packages" not in fields:
        return {}
    node = fields["packages"]
    if isinstance(node.value, dict):
        entries = list(node.entries("").values())
    else:
        entries = []
        for item in node.items(SEPARATOR):
            name, version = re.split(r"(?=[<>=!~])|$", item.text(), maxsplit=1)
            entries.append(replace(item, key=name, value=version, plain=True))
    nodes: dict[str, YamlNode] = {}
    for entry in entries:
        if entry.blank and re.match(r"[<>!~=]|\d+\.\d", entry.key):
            raise entry.mistake("inside { }, a comma ends the value. Quote a specifier, and bracket a list.")
        name = replace(entry, value=entry.key).read(package_name)
        if name in nodes:
            raise entry.mistake(f"{name} is given twice. Keep one; several versions go in a list.")
        nodes[name] = replace(entry, value=ANY) if entry.blank else entry
    return nodes


def read_packages(fields: Fields) -> dict[str, tuple[str, ...]]:
    return {
        name: tuple(dict.fromkeys(item.read(package_version) for item in node.items(SEPARATOR)))
        for name, node in package_nodes(fields).items()
    }
