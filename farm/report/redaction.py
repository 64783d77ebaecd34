"""Takes local paths, user names and secrets out of text that is meant for a public issue."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from farm.records.secrets import HIDDEN, SECRET_NAME, Secrets
from farm.records.setup import Setup
from farm.report.text import plain

TOKEN = re.compile(r"\b(?:hf_|gh[pousr]_|github_pat_|glpat-|sk-|xox[abps]-|AKIA)[\w-]{16,}")
"""The forms in which well-known services issue them."""

_HOME = re.compile(r"/(?:home|Users)/([\w.-]+)")
_ASSIGNMENT = r"""\w{0,20}['"]?(?:=| ?[=:] ?(?=['"][^'"]{4}|\S{8}))(?!:)"""
_VALUE = r"""'[^']*'|"[^"]*"|[^\s,;]+"""
_RULES = [
    (re.compile(pattern, re.IGNORECASE), replacement)
    for pattern, replacement in (
        # The host and the path of a private index can be secrets too, so a URL goes whole.
        (r"\b(?!file:)[a-z][a-z\d+]{1,20}://(?!docs\.openvino\.ai/)[^\s'\"<>)]+", "<url>"),
        (r"\b(Bearer|Basic) [\w.~+/=-]{12,}", rf"\1 {HIDDEN}"),
        (f"((?:{SECRET_NAME}){_ASSIGNMENT})(?:{_VALUE})", rf"\1'{HIDDEN}'"),
        (TOKEN.pattern, HIDDEN),
        (r"(?<![\w.+-])[\w.+-]+@[\w-]+\.[a-z][\w.]+", HIDDEN),
        (r"/(?:home|Users)/[\w.-]+", "/home"),
        (r"(['\"])~?/[^'\"\n]*/", r"\1…/"),
        (r"(?:file://|(?<![\w.…/)\]>]))~?/(?:[^\s/'\":,;]+/+)+", "…/"),
    )
]


@dataclass(frozen=True, slots=True)
class Redactor:
    secrets: Secrets
    users: tuple[str, ...]

    @classmethod
    def knowing(cls, setups: Iterable[Setup], texts: Iterable[str]) -> "Redactor":
        """Learns secrets from the job's variables, and user names from the home folders in any text."""
        setups = list(setups)
        values = [value for setup in setups for value in setup.env.values()]
        users = {user for text in (*texts, *values) for user in _HOME.findall(text)}
        return cls(Secrets.joined(map(Secrets.of, setups)), tuple(sorted(users)))

    def code(self, text: str) -> str:
        """Leaves bare user names alone: in a command, a user called `openvino` must not break the rest."""
        text = self.secrets.text(plain(text))
        for pattern, replacement in _RULES:
            text = pattern.sub(replacement, text)
        return text

    def prose(self, text: str) -> str:
        text = self.code(text)
        for user in self.users:
            text = re.sub(rf"\b{re.escape(user)}\b", "<user>", text)
        return text
