"""Writes a short job file for a person to finish."""

import re

import yaml

from farm.job.draft.clues import Clues
from farm.job.selectors import NONE

_NOT_FOUND = "TODO: not found in the report."


def draft_job(name: str, repro: tuple[str, str] | None, clues: Clues | None = None) -> str:
    """`repro` is a key and a path, such as ("model", "net.xml"). `clues` come from a report."""
    known = clues or Clues()
    missing = f"{_NOT_FOUND} " if clues else ""
    lines = ["# Check this job with `farm submit --dry-run FILE`.", _line("default_name", name), ""]
    if repro is None:
        repro = ("script", "repro.py") if known.needs_script else ("model", "model.xml")
        lines.append("# TODO: name the repro, as a `model` or as a `script`.")
    lines += [_line(*repro), ""]
    lines += [*_openvino(known, missing), *_packages(known), ""]
    lines += [*_device(known, missing), ""]
    if known.precision:
        lines += ["# From the report. A list, such as [f16, f32], gives a row each."]
        lines += [_line("precision", known.precision.value), ""]
    elif known.openvino != NONE:
        lines += [f"# {missing}Default: the device's own.", "# precision: [f16, f32]", ""]
    return "\n".join([*lines, *_bug(known, missing), ""])


def _openvino(clues: Clues, missing: str) -> list[str]:
    if clues.openvino == NONE:
        return ["# OpenVINO plays no part in the report.", "openvino: none"]
    if clues.openvino:
        return ["# From the report's version onwards.", f"openvino: {clues.openvino}..latest"]
    return [f"# {missing}Also: 2024.3, 2024.0..latest, all, nightly.", "openvino: last 5"]


def _packages(clues: Clues) -> list[str]:
    pins = ", ".join(f"{name}: {version}" for name, version in clues.packages.items())
    if clues.openvino != NONE:
        return (
            ["# The report names these. A script may need them:", f"# packages: {{{pins}}}"] if pins else []
        )
    if not pins:
        return [f"# {_NOT_FOUND} A list of versions forms the columns.", "# packages: {NAME: [1.0, 2.0]}"]
    return ["# TODO: list newer versions too, and the `indexes` that have them.", f"packages: {{{pins}}}"]


def _device(clues: Clues, missing: str) -> list[str]:
    if clues.device is None:
        return [f"# {missing}Also: gpu, npu, virtual, or a name from `farm devices`.", "device: cpu"]
    lines = ["# From the report. `farm devices` lists those that the farm has."]
    if clues.device not in ("cpu", "npu") and clues.error and clues.openvino != NONE:
        lines.append("# If the model fails to compile, `virtual` may show that without the hardware.")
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


def _line(key: str, value: str) -> str:
    printable = re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]", " ", value)
    return yaml.safe_dump({key: printable}, allow_unicode=True, width=1 << 20).rstrip("\n")
