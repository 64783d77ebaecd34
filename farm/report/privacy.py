"""Takes local paths, user names and secrets out of text that is meant for a public issue."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from farm.records.setup import Setup
from farm.report.text import plain

HIDDEN = "<hidden>"

_SECRET_NAME = (
    r"token(?![a-z])|secret|passw|pwd|credential|auth|cookie|session|(?:api|access|private|[\W_]|^)key"
)
_TUNING_NAME = re.compile(r"(OV|OPENVINO|ONEDNN|DNNL|OMP|KMP|TBB|ZE|IGC|MALLOC|NNCF)_.*")
_SETTING = re.compile(r"[\d.,]{0,8}|true|false|on|off|yes|no", re.IGNORECASE)
_LONG_VALUE = 12
_HOME = re.compile(r"/(?:home|Users)/([\w.-]+)")
_ASSIGNMENT = r"""\w{0,20}['"]?(?:=| ?[=:] ?(?=['"][^'"]{4}|\S{8}))(?!:)"""
_VALUE = r"""'[^']*'|"[^"]*"|[^\s,;]+"""
_RULES = [
    (re.compile(pattern, re.IGNORECASE), replacement)
    for pattern, replacement in (
        # The host and the path of a private index can be secrets too, so a URL goes whole.
        (r"\b(?!file:)[a-z][a-z\d+]{1,20}://(?!docs\.openvino\.ai/)[^\s'\"<>)]+", "<url>"),
        (r"\b(Bearer|Basic) [\w.~+/=-]{12,}", rf"\1 {HIDDEN}"),
        (f"((?:{_SECRET_NAME}){_ASSIGNMENT})(?:{_VALUE})", rf"\1'{HIDDEN}'"),
        (r"\b(?:hf_|gh[pousr]_|github_pat_|glpat-|sk-|xox[abps]-|AKIA)[\w-]{16,}", HIDDEN),
        (r"(?<![\w.+-])[\w.+-]+@[\w-]+\.[a-z][\w.]+", HIDDEN),
        (r"/(?:home|Users)/[\w.-]+", "/home"),
        (r"(['\"])~?/[^'\"\n]*/", r"\1…/"),
        (r"(?:file://|(?<![\w.…/)\]>]))~?/(?:[^\s/'\":,;]+/+)+", "…/"),
    )
]


def is_secret_name(name: str) -> bool:
    return re.search(_SECRET_NAME, name, re.IGNORECASE) is not None


def is_public_variable(name: str, value: str) -> bool:
    """Only what is known to be harmless: a switch, or a setting of OpenVINO and its libraries."""
    return not is_secret_name(name) and bool(_TUNING_NAME.fullmatch(name) or _SETTING.fullmatch(value))


def _is_secret_anywhere(name: str, value: str) -> bool:
    """A short value, such as `openvino`, also turns up where it gives nothing away."""
    return is_secret_name(name) or (len(value) >= _LONG_VALUE and not is_public_variable(name, value))


@dataclass(frozen=True, slots=True)
class Redactor:
    secrets: tuple[str, ...]
    users: tuple[str, ...]

    @classmethod
    def knowing(cls, setups: Iterable[Setup], texts: Iterable[str]) -> "Redactor":
        """Learns secrets from the job's variables, and user names from the home folders in any text."""
        secrets, users = set(), {user for text in texts for user in _HOME.findall(text)}
        for setup in setups:
            secrets |= {value for name, value in setup.env.items() if _is_secret_anywhere(name, value)}
            secrets |= {value for name, value in setup.config.items() if is_secret_name(name)}
            users |= {user for value in setup.env.values() for user in _HOME.findall(value)}
        longest_first = sorted((secret for secret in secrets if len(secret) > 3), key=len, reverse=True)
        return cls(tuple(longest_first), tuple(sorted(users)))

    def code(self, text: str) -> str:
        """Leaves bare user names alone: in a command, a user called `openvino` must not break the rest."""
        text = plain(text)
        for secret in self.secrets:
            text = text.replace(secret, HIDDEN)
        for pattern, replacement in _RULES:
            text = pattern.sub(replacement, text)
        return text

    def prose(self, text: str) -> str:
        text = self.code(text)
        for user in self.users:
            text = re.sub(rf"\b{re.escape(user)}\b", "<user>", text)
        return text
