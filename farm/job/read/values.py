"""Single values, from the ways people type them to the one way farm stores them. Mistakes are ValueErrors."""

import math
import re
from collections.abc import Callable, Mapping
from enum import StrEnum
from typing import TypeVar

from farm.job.wording import did_you_mean, listing, quoted
from farm.records.axes import Axis, check_shape
from farm.records.job import LEAST_MEMORY, MOST_MEMORY, MOST_SECONDS
from farm.records.setup import Check

T = TypeVar("T")

_OLDEST_PYTHON = 8
_NUMBER = r"([0-9]{1,15}(?:\.[0-9]{1,15})?)"
_SECONDS = {"ms": 0.001} | {
    unit: seconds
    for seconds, units in [
        (1, "s sec secs second seconds"),
        (60, "m min mins minute minutes"),
        (3600, "h hr hrs hour hours"),
        (86400, "d day days"),
    ]
    for unit in units.split()
}
_BRAND = re.compile(r"\((?:r|tm|[id]gpu)\)|[®™]|\b(?:intel|graphics|data[ -]center[ -]gpu)\b")


def one_of(what: str, choices: Mapping[str, T], aliases: Mapping[str, T]) -> Callable[[str], T]:
    def parse(text: str) -> T:
        known = {**choices, **aliases}
        if text.lower() not in known:
            hint = did_you_mean(text, choices)
            raise ValueError(f"unknown {what} {quoted(text)}.{hint} It can be {listing(choices)}.")
        return known[text.lower()]

    return parse


def choices_of(name: str, axis: Axis) -> Callable[[str], tuple[StrEnum, ...]]:
    choices = {choice.value: (choice,) for choice in axis.choices} | dict(axis.groups)
    return one_of(name, choices, {word: (choice,) for word, choice in axis.aliases.items()})


check = one_of("check", {check.value: check for check in Check}, {})
boolean = one_of(
    "switch", {"true": True, "false": False}, {"yes": True, "on": True, "no": False, "off": False}
)
allowance = one_of("allowance", {"nan": True}, {"nans": True, ".nan": True})
replacement = one_of("device to replace", {"cpu": True}, {})


def device(text: str) -> str:
    """`Intel(R) Arc(TM) A770 Graphics` is `arc-a770`."""
    name = "-".join(re.findall(r"[^\s_-]+", _BRAND.sub(" ", text.lower())))
    if re.fullmatch(r"[gn]pu[.:]\d+", name):
        raise ValueError(
            f"{quoted(text)} is a position, which differs between machines and drivers. "
            "Write igpu, dgpu, npu or a model such as arc-a770. `farm devices` lists them."
        )
    if re.match(r"(?:auto|multi|hetero|batch)(?::|$)", name):
        raise ValueError(
            f"{quoted(text)} lets OpenVINO choose, but a row is one device. List them: [cpu, gpu]."
        )
    if not re.fullmatch(r"[a-z0-9][a-z0-9.-]{0,99}", name):
        raise ValueError(f"{quoted(text)} is not a device's name. `farm devices` lists them.")
    return name


def python(text: str) -> str:
    match = re.fullmatch(r"(?:python|py|cp)? ?3\.?([0-9]{1,2})(\.[0-9]+)?", text.lower())
    if not match:
        raise ValueError(f"{quoted(text)} is not a Python version. Write one like 3.11, or a list of them.")
    if match[2]:
        raise ValueError(f"a job cannot choose Python's patch release. Write 3.{match[1]}.")
    if int(match[1]) < _OLDEST_PYTHON:
        hint = " Did you mean 3.10?" if match[1] == "1" else ""
        raise ValueError(f"Python {text} is older than 3.{_OLDEST_PYTHON}, the oldest that farm runs.{hint}")
    return f"3.{int(match[1])}"


def shape(text: str) -> str:
    text = ",".join(part.strip() for part in text.split(","))
    if whole := re.fullmatch(r"\[([^\[\]]*)\]|\(([^()]*)\)", text):
        text = whole[1] or whole[2] or ""
    if "[" not in text:
        return check_shape(_dimensions(text))
    inputs = [part.rpartition("[") for part in text.split("]")]
    return check_shape("]".join(name.strip() + mark + _dimensions(dims) for name, mark, dims in inputs))


def _dimensions(text: str) -> str:
    sizes = [size.strip() for size in re.split("[,x×]", text.strip().removesuffix(","))]
    return ",".join("?" if size in ("-1", "None") else size for size in sizes)


def seconds(text: str) -> float:
    spelled = "".join(text.lower().split())
    if re.fullmatch(_NUMBER, spelled):
        spelled += "s"
    parts = re.findall(rf"{_NUMBER}([a-z]+)", spelled)
    if "".join(map("".join, parts)) != spelled or not parts or any(unit not in _SECONDS for _, unit in parts):
        raise ValueError(f"{quoted(text)} is not a length of time. Write one like 90s, 10m or 1h30m.")
    total = sum(float(number) * _SECONDS[unit] for number, unit in parts)
    if not 0 < total <= MOST_SECONDS:
        raise ValueError(f"a timeout must be more than 0 and at most {MOST_SECONDS // 86400} days.")
    return total


def size(text: str) -> int:
    match = re.fullmatch(rf"{_NUMBER} ?(?:([kmgt])i?)?b?", text.lower())
    if not match:
        raise ValueError(f"{quoted(text)} is not an amount of memory. Write one like 512MB or 4GB.")
    total = int(float(match[1]) * 1024 ** " kmgt".index(match[2] or " "))
    if not LEAST_MEMORY <= total <= MOST_MEMORY:
        limits = f"{LEAST_MEMORY >> 20}MB to {MOST_MEMORY >> 40}TB"
        raise ValueError(f"{quoted(text)} is {total:,} bytes, and `memory` takes {limits}. Mind the unit.")
    return total


def whole_number(least: int, most: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not re.fullmatch(r"[+-]?[0-9]{1,9}", text) or not least <= int(text) <= most:
            raise ValueError(f"{quoted(text)} is not a whole number from {least} to {most}.")
        return int(text)

    return parse


def tolerance(text: str) -> float:
    try:
        limit = float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        limit = math.nan
    if not 0 <= limit < math.inf:
        raise ValueError(
            f"{quoted(text)} is not a tolerance. Write a relative error such as 0.01 or 1e-3, "
            "or one for each output: {logits: 0.01, indices: ignore}."
        )
    return limit
