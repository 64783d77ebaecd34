"""Which of a job's values may be secrets, and how they are taken out of what is shown."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self, TypeVar
from urllib.parse import quote

from farm.records.base import Record
from farm.records.setup import Setup

R = TypeVar("R", bound=Record)

HIDDEN = "<hidden>"
SECRET_NAME = (
    r"token(?![a-z])|secret|passw|pwd|credential|auth|cookie|session|(?:api|access|private|[\W_]|^)key"
)
_ALSO_SECRET = r"passphrase|(?:^|_)(?:pass|pat|pw)$"
"""As names only. In a message, `pass: ...` is about a compiler's pass."""
_TUNING_NAME = re.compile(r"(OV|OPENVINO|ONEDNN|DNNL|OMP|KMP|TBB|ZE|IGC|MALLOC|NNCF)_.*")
_SYSTEM_NAME = re.compile(
    r"(LD|LC|MKL|OPENBLAS|GLIBC|OCL|SYCL|ONEAPI|TORCH|PYTORCH)_.*|PYTHON.*|LANG|TZ|(.*_)?(PATH|DIR|HOME|CACHE)"
)
_SWITCH = re.compile(r"[01]?|true|false|on|off|yes|no", re.IGNORECASE)
_NUMBER = re.compile(r"[\d.,]{1,8}")
_URL_PASSWORD = re.compile(r"://[^\s/:@]*:([^\s/@]+)@")
_SHORTEST = 4
"""Hiding less than this in a log would garble it."""
_LONG_VALUE = 12
_LONG_CODE = 8
_CUT = "…"
_STRUCTURE = {"kind", "sha256", "signature", "version", "build", "environment", "target", "baseline", "host"}
"""Fields that farm fills in and computes with. A password such as `2024` must not alter them."""


def is_secret_name(name: str) -> bool:
    return re.search(f"{SECRET_NAME}|{_ALSO_SECRET}", name, re.IGNORECASE) is not None


def is_public_variable(name: str, value: str) -> bool:
    """Fit for a public issue: a number, a switch, or a setting of OpenVINO and its libraries."""
    harmless = _TUNING_NAME.fullmatch(name) or _SWITCH.fullmatch(value) or _NUMBER.fullmatch(value)
    return bool(harmless) and not is_secret_name(name)


def is_readable_variable(name: str, value: str) -> bool:
    """Fit for the farm's own pages, which also show folders and the system's settings."""
    if is_secret_name(name) or _URL_PASSWORD.search(value):
        return False
    of_the_system = bool(_SYSTEM_NAME.fullmatch(name)) and "://" not in value
    return of_the_system or len(value) < _SHORTEST or is_public_variable(name, value)


def is_secret_variable(name: str, value: str) -> bool:
    """To be hidden in any text. A short word, such as `openvino`, turns up where it gives nothing away."""
    if is_readable_variable(name, value):
        return False
    like_a_code = len(value) >= _LONG_CODE and not value.isalpha()
    return is_secret_name(name) or len(value) >= _LONG_VALUE or like_a_code


@dataclass(frozen=True)
class Secrets:
    values: frozenset[str] = frozenset()
    network: bool = False
    """The repro was given the worker's proxy, whose URL may hold a password."""

    @classmethod
    def among(cls, env: Mapping[str, str], config: Mapping[str, str], *, network: bool = False) -> Self:
        values = {value for name, value in env.items() if is_secret_variable(name, value)}
        values |= {value for name, value in config.items() if is_secret_name(name)}
        return cls(frozenset(one for one in values if _is_telling(one)), network)

    @classmethod
    def of(cls, setup: Setup) -> Self:
        return cls.among(setup.env, setup.config, network=setup.network)

    @classmethod
    def joined(cls, parts: Iterable[Self]) -> Self:
        each = set(parts)
        values = frozenset(value for one in each for value in one.values)
        return cls(values, any(one.network for one in each))

    def __bool__(self) -> bool:
        return bool(self.values) or self.network

    def text(self, text: str) -> str:
        for form in self._forms:
            if form in text:
                # A short password is also a part of other words and numbers.
                whole = rf"(?<![^\W_]){re.escape(form)}(?![^\W_])"
                text = re.sub(whole, HIDDEN, text) if len(form) < _LONG_CODE else text.replace(form, HIDDEN)
        if self.network:
            text = _URL_PASSWORD.sub(f"://{HIDDEN}@", text)
        *cut, last = text.split(_CUT)
        return _CUT.join([*map(self._without_start, cut), last])

    def record(self, record: R) -> R:
        """A copy with the secrets hidden in every text, at any depth."""
        if not self:
            return record
        return record.replace(
            **{name: self._hidden(value) for name, value in record if name not in _STRUCTURE}
        )

    def _hidden(self, value: Any) -> Any:
        if isinstance(value, Record):
            return self.record(value)
        if isinstance(value, tuple):
            return tuple(map(self._hidden, value))
        if isinstance(value, dict):
            return {key: self._hidden(one) for key, one in value.items()}
        return self.text(value) if type(value) is str else value

    @cached_property
    def _forms(self) -> list[str]:
        """Each secret as a program may print it, longest first. A message holds only one line of several."""
        parts = {value.strip() for value in self.values}
        for value in self.values:
            parts |= {line.strip() for line in value.splitlines() if len(line.strip()) >= _LONG_CODE}
            parts |= {*_URL_PASSWORD.findall(value), *re.findall(r"^(?:Bearer|Basic) (\S+)", value)}
        forms = {
            form
            for part in filter(_is_telling, parts)
            for form in (
                part,
                " ".join(part.split()),
                repr(part)[1:-1],
                json.dumps(part)[1:-1],
                quote(part, safe="", errors="replace"),
            )
        }
        return sorted(forms, key=lambda form: (-len(form), form))

    def _without_start(self, text: str) -> str:
        """A long message is cut, perhaps in the middle of a secret."""
        for form in self._forms:
            start = text.find(form[:_SHORTEST], max(0, len(text) - len(form)))
            while start >= 0:
                if form.startswith(text[start:]):
                    return text[:start] + HIDDEN
                start = text.find(form[:_SHORTEST], start + 1)
        return text


def _is_telling(value: str) -> bool:
    return len(value.strip()) >= _SHORTEST and not _SWITCH.fullmatch(value)
