"""What a bug report's text says about where and how the bug shows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from packaging.utils import canonicalize_name

from farm.job.freeze.packages import as_version
from farm.job.freeze.targets import family_of
from farm.job.read import values
from farm.job.selectors import NONE
from farm.records.hosts import DeviceKind
from farm.records.setup import Precision

_IPEX = r"\bipex\b|intel[-_]extension[-_]for[-_]pytorch"
_RELEASE = r"(20[2-9]\d\.\d{1,2}(?:\.\d{1,2})?)(?!\d)"
# Each list runs from what a reporter states on purpose to what merely appears in a log.
_VERSIONS = (
    rf"open ?vino[ _-]version\W{{0,10}}{_RELEASE}",
    rf"open ?vino(?:[-_ ](?:dev|runtime|toolkit))?[ \t:=_v-]{{1,40}}{_RELEASE}",
    rf"{_RELEASE}-\d{{3,6}}-",
)
_DEVICES = (
    r"device used for inference\W{0,10}([CGN]PU)",
    r"""(?:compile_model\([^\n]{0,200}?|device\w{0,5}["']? ?[=:] ?)["']([CGN]PU)""",
    r"\s-d ([CGN]PU)",
    r"\[([CGN]PU)\]|plugins/intel_([cgn]pu)",
    r"\b[id]?([GN]PU)\b",
    r"\b(CPU)\b",
)
_MODELS = (
    (r"\barc(?:\(tm\)|™)? ?((?:pro )?[ab]\d{2,3}m?|\d{3}[vt])\b|\b([ab][3-7][1-8]0m?)\b", "arc-{}"),
    (r"\b(?:gpu|center) (max \d{4}|flex \d{3})\b", "{}"),
    (r"\biris(?:\(r\)|®)? ?(xe)\b", "iris-{}"),
    (r"\buhd (?:graphics )?(\d{3})\b", "uhd-{}"),
)
_PRECISION = (
    r"infer(?:ence)?[_ ]precision(?:_hint)?[\"'():=, ]{1,8}"
    r"(?:ov\.)?(?:type\.|ov::element::)?(bf16|fp?16|fp?32)\b"
)
_PACKAGE = (
    r"(?<![\w-])(nncf|torch|onnx|transformers|optimum[-_]intel|intel[-_]extension[-_]for[-_]pytorch)"
    r"(?:==|: {0,40}| {1,40})v?(\d+\.\d+[\w.+]{0,40})(?![\w.+*])"
)
_LEAST_TELLING = 12
_LONGEST_ERROR = 120


@dataclass(frozen=True, slots=True)
class Clues:
    """None is what the report does not say."""

    openvino: str | None = None
    device: str | None = None
    precision: Precision | None = None
    error: str | None = None
    nan: bool = False
    needs_script: bool = False
    packages: dict[str, str] = field(default_factory=dict)


def find_clues(report: str, causes: Sequence[str]) -> Clues:
    """`causes` are the errors in the report, likeliest first."""
    packages = _packages(report)
    version = _first(_VERSIONS, report)
    if _search(_IPEX, report) and not _search(r"open ?vino|\bov\.|compile_model", report):
        version = NONE
    precision = _first([_PRECISION], report)
    return Clues(
        openvino=version,
        device=_device(report),
        precision=Precision(precision.lower().replace("fp", "f")) if precision else None,
        error=_lasting_part(causes[0]) if causes else None,
        nan=_search(r"\bnans?\b", report),
        needs_script=version == NONE or "torch.compile" in report,
        packages=packages,
    )


def _search(pattern: str, text: str) -> bool:
    return re.search(pattern, text, re.IGNORECASE) is not None


def _first(patterns: Sequence[str], text: str) -> str | None:
    matches = (re.search(pattern, text, re.IGNORECASE | re.ASCII) for pattern in patterns)
    return next((match[match.lastindex or 0] for match in matches if match), None)


def _device(report: str) -> str | None:
    models = [
        (match.start(), values.device(name.format(match[match.lastindex or 0])))
        for pattern, name in _MODELS
        if (match := re.search(pattern, report, re.IGNORECASE | re.ASCII))
    ]
    names = [name for _, name in sorted(models)]
    kind = (_first(_DEVICES, report) or ("gpu" if names else "")).lower()
    if kind != "gpu":
        return kind or None
    if _search(r"\bdiscrete\b|\bdgpu\b", report):
        # A machine with a card usually lists its integrated GPU too.
        return next((name for name in names if family_of(name) is DeviceKind.DGPU), "dgpu")
    if names:
        return names[0]
    return "igpu" if _search(r"\bigpu\b|integrated|\bi[3579]-\d{4}|core(?:\(tm\))? ultra", report) else "gpu"


def _packages(report: str) -> dict[str, str]:
    packages: dict[str, str] = {}
    for name, version in re.findall(_PACKAGE, report, re.IGNORECASE | re.ASCII):
        if exact := as_version(version.rstrip(".")):
            packages.setdefault(canonicalize_name(name), str(exact))
    return packages


def _lasting_part(cause: str) -> str | None:
    """The longest stretch of its first sentence that has no name, path, address or size in it.

    Nor has it a curly quote or a long dash, which an editor may have put in place of the program's own.
    """
    sentence = re.split(r"(?<=\w)\. | {3,}", cause[:2000])[0]
    stretches = re.split(r"\[[^\]]*\]|\{[^}]*\}|\S*(?:[/\\‘’“”–—…]|0x|\d{4})\S*", sentence)
    best = max((stretch.strip(" .,:;") for stretch in stretches), key=len)
    return (best if len(best) >= _LEAST_TELLING else sentence.strip())[:_LONGEST_ERROR].strip() or None
