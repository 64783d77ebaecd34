"""A failure's identity: its cause, less everything that differs between versions, machines and runs."""

import re

from farm.judge.causes import without_prefix
from farm.judge.log_patterns import LONGEST_LINE
from farm.records.base import digest_of

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?"
_INCIDENTAL = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"""\b(?:node|layer|operation|op)?\s*(?:with )?(?:friendly[_ ])?named?:? *(?:'[^']*'|"[^"]*")""",
        r"\b(?:node|layer|operation|op) with name:? *\S+",
        r"""\b(?:node|layer|kernel):? +(?:'[^']*'|"[^"]*")""",
        r"\b(?:node|layer)\b",
        r"\[[^\[\]]*\]",  # Tags, shapes and arrays; three times over for nested ones.
        r"\[[^\[\]]*\]",
        r"\[.*(?:\]|$)",
        r"(?<!\S)\S*[/\\]\S*",  # Paths, and node names that frontends made.
        r"\b[\w.-]+\.(?:[ch]pp|cc|cl|h|py|so|xml|bin|onnx)\b[:.\d]*",
        r"\b0x[0-9a-f]+\b",
        r"\b(?=[a-f]*\d)[0-9a-f]{8,}\b",
        r"(?<![\w:.])[a-z][\w:.]*_\d+(?:_\w*)?\b",  # Numbered nodes and kernels: Add_12.
        rf"(?<![\w.]){_NUMBER}(?:x\d+)*(?: ?(?:ms|us|ns|s|[kmg]i?b))?(?!\w)",
        r"(?:(?<=got )|(?<=by )|(?<=[=:] )|(?<==))-?(?:nan|inf)\b",  # Measured values, like any number.
    )
]


def essence(cause: str) -> list[str]:
    """The words of a cause that stay the same wherever it turns up."""
    text = without_prefix(cause[:LONGEST_LINE])
    for pattern in _INCIDENTAL:
        text = pattern.sub(" ", text)
    return _without_repeats(re.findall(r"\w+", text.lower()))


def signature_of(cause: str) -> str | None:
    """None if nothing is left of the cause."""
    words = essence(cause)
    return signature_from(*words) if words else None


def signature_from(*parts: str) -> str:
    return digest_of(" ".join(parts))[:8]


def _without_repeats(words: list[str]) -> list[str]:
    """Says a phrase once where wrappers have said it several times in a row."""
    kept: list[str] = []
    for word in words:
        kept.append(word)
        for length in range(1, min(len(kept) // 2, 12) + 1):
            if kept[-length:] == kept[-2 * length : -length]:
                del kept[-length:]
                break
    return kept
