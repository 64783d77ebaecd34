"""Writes a short job file for a person to finish."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import yaml

from farm.job.draft.clues import Clues
from farm.job.files.imports import script_packages
from farm.job.selectors import NONE
from farm.records.npus import USUAL_VIRTUAL_NPU

_NOT_FOUND = "TODO: not found in the report."


@dataclass(frozen=True, slots=True)
class Repro:
    key: str
    """`model` or `script`."""
    path: str
    args: tuple[str, ...] = ()
    inputs: str | None = None
    packages: dict[str, str] = field(default_factory=dict)
    only_prints: bool = False
    downloads: bool = False

    @classmethod
    def of_file(cls, key: str, file: Path, path: str) -> Self:
        return cls(key, path, packages=script_packages(file) if key == "script" else {})


def draft_job(name: str, repro: Repro | None, clues: Clues | None = None, issue: str | None = None) -> str:
    """`clues` come from a report."""
    known = clues or Clues()
    missing = f"{_NOT_FOUND} " if clues else ""
    lines = ["# Check this job with `farm submit --dry-run FILE`.", _line("default_name", name)]
    lines += [_line("issue", issue), ""] if issue else [""]
    if repro is None:
        repro = Repro("script", "repro.py") if known.needs_script else Repro("model", "model.xml")
        lines.append("# TODO: name the repro, as a `model` or as a `script`.")
    lines += [*_repro(repro), ""]
    lines += [*_openvino(known, missing), *_packages(known, repro), ""]
    lines += [*_device(known, missing, repro), ""]
    if known.windows and known.device in (None, "cpu"):
        lines += [
            "# From the report. It needs Wine. Without this line, farm tests Linux builds.",
            "os: windows",
            "",
        ]
    if known.precision:
        lines += ["# From the report. A list, such as [f16, f32], gives a row each."]
        lines += [_line("precision", known.precision.value), ""]
    elif known.openvino != NONE:
        lines += [f"# {missing}Default: the device's own.", "# precision: [f16, f32]", ""]
    if repro.only_prints:
        lines += [
            "# The script asserts nothing, so farm compares what each version prints.",
            "check: stdout",
            "",
        ]
    return "\n".join([*lines, *_bug(known, missing), ""])


def _repro(repro: Repro) -> list[str]:
    lines = [_line(repro.key, repro.path)]
    lines += [_line("inputs", repro.inputs)] if repro.inputs else []
    lines += [_flow("args", list(repro.args))] if repro.args else []
    if repro.downloads:
        lines += ["# TODO: the script downloads something. Read it, and then allow that:", "# network: true"]
    return lines


def _openvino(clues: Clues, missing: str) -> list[str]:
    if clues.openvino == NONE:
        return ["# OpenVINO plays no part in the report.", "openvino: none"]
    if clues.later:
        ranges = ", ".join(f"{clues.openvino}..{end}" for end in (*clues.later, "latest"))
        return [
            "# A bisect starts at the ends of these: the versions that the report names.",
            f"openvino: [{ranges}]",
        ]
    if clues.openvino:
        return ["# From the oldest version that the report names.", f"openvino: {clues.openvino}..latest"]
    return [f"# {missing}Also: 2024.3, 2024.0..latest, all, nightly.", "openvino: last 5"]


def _packages(clues: Clues, repro: Repro) -> list[str]:
    pins = ", ".join(f"{name}: {version}" for name, version in clues.packages.items())
    if repro.packages:
        had = [f"# The reporter had {pins}."] if pins else []
        return [*had, _flow("packages", repro.packages | (clues.packages if clues.openvino == NONE else {}))]
    if clues.openvino != NONE:
        return (
            ["# The report names these. A script may need them:", f"# packages: {{{pins}}}"] if pins else []
        )
    if not pins:
        return [f"# {_NOT_FOUND} A list of versions forms the columns.", "# packages: {NAME: [1.0, 2.0]}"]
    return ["# TODO: list newer versions too, and the `indexes` that have them.", f"packages: {{{pins}}}"]


def _device(clues: Clues, missing: str, repro: Repro) -> list[str]:
    if clues.device is None and repro.key == "script":
        return ["# Default: the one that the script asks for. `farm devices` lists others.", "# device: cpu"]
    if clues.device is None:
        return [
            f"# {missing}Also: gpu, npu, emulated, virtual, or a name from `farm devices`.",
            "device: cpu",
        ]
    lines = ["# From the report. `farm devices` lists those that the farm has."]
    if clues.device != "cpu" and clues.error and clues.openvino != NONE:
        virtual = USUAL_VIRTUAL_NPU if clues.device == "npu" else "virtual"
        lines.append(f"# If the model fails to compile, `{virtual}` may show that without the hardware.")
    return [*lines, f"device: {clues.device}"]


def _bug(clues: Clues, missing: str) -> list[str]:
    if clues.error:
        return [
            "# From the report. Failures without this text are shown as other.",
            _line("bug", clues.error),
        ]
    if clues.nan:
        return ["# The report has no error message, but tells of NaNs. Those fail a cell without a `bug`."]
    return [f"# {missing}Text in the output that marks this bug.", "# bug: part of the error message"]


def _flow(key: str, value: object) -> str:
    return f"{key}: {yaml.safe_dump(value, default_flow_style=True, sort_keys=False, width=1 << 20).strip()}"


def _line(key: str, value: str) -> str:
    printable = re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]", " ", value)
    return yaml.safe_dump({key: printable}, allow_unicode=True, width=1 << 20).rstrip("\n")
