"""Whether two error messages say the same thing in other words.

In doubt they do not. The report then quotes both, whereas a wrong "yes" would hide a new failure.
"""

import re
from dataclasses import dataclass
from functools import lru_cache

from farm.judge.signatures import error_codes, essence

_FEWEST_SHARED = 3
_FEWEST_BEFORE_AN_ADDITION = 4
_SHARED_FOR_EACH_SWAP = 5

_FILLER = re.compile(
    r"an?|the|this|that|which|is|are|was|were|be|been|has|have|do|does|did|can|could|it|its|of|in|on|at|to"
    r"|for|by|with|from|as|and|but|because|while|during|when|please|yet|currently|following"
    r"|error|exception|code|failed|failure|occurred|operations?|op|layers?|nodes?|openvino|ov"
)
_SYNONYMS = {
    r"\b(?:\w+n t|cannot|(?:failed|unable) to|no)\b": "not",
    r"\bun(?=supported|implemented|expected|initialized|known|available)": "not ",
    r"\b(?:implemented|allowed)\b": "supported",
    r"\b(?:not |mis)match\w*|\b(?:not |in)(?:consistent|compatible)\b": "mismatch",
    r"\b(?:wrong|incorrect|illegal|bad)\b": "invalid",
    r"\bshould\b": "must",
    r"\bblob": "tensor",
    r"\bplug in\b": "plugin",
    r"\bdim(?=s?\b)": "dimension",
}
_SUBJECTS = re.compile(
    r"input|output|weight|bias|data|filter|kernel|ind[ei]|ax[ei]s|rank|shape|dimension|size|batch|channel"
    r"|precision|type|layout|format|stride|pad|dilation|scale|static|dynamic|scalar|constant|memory|buffer"
    r"|read|writ|import|export|min|max|first|second|last|begin|end|less|greater|lower|upper|negative|positive"
)
"""The beginnings of words that say what an error is about. Another such word makes it another error."""


@dataclass(frozen=True, slots=True)
class _Wording:
    words: tuple[str, ...]
    """The stems of those that carry meaning, each once, in order."""
    subjects: frozenset[str]
    """Those among them that name something: `Gather`, `f16`, `'input_offset'`, `stride`."""


def have_other_codes(one: str, other: str) -> bool:
    """A message that gives no error code contradicts none."""
    ours, theirs = error_codes(one), error_codes(other)
    return bool(ours and theirs) and ours != theirs


def is_reworded(one: str, other: str) -> bool:
    if have_other_codes(one, other):
        return False
    short, long = sorted(map(_wording, (one, other)), key=lambda wording: len(wording.words))
    shared = set(short.words) & set(long.words)
    lost, gained = set(short.words) - shared, set(long.words) - shared
    if not shared or _numbered(short, shared) != _numbered(long, shared):
        return False  # "f16 to i8" is not "i8 to f16".
    if not lost and len(shared) >= _FEWEST_BEFORE_AN_ADDITION and long.words[: len(shared)] == short.words:
        return True  # Details or advice were added at the end.
    if "not" in lost | gained or (lost & short.subjects and gained & long.subjects):
        return False
    if lost:
        return len(shared) >= max(_SHARED_FOR_EACH_SWAP * len(lost), 2 * len(gained))
    same_code = bool(error_codes(one) & error_codes(other))
    return not gained or len(shared) + same_code >= max(_FEWEST_SHARED, 1.5 * len(gained))


@lru_cache(maxsize=4096)
def _wording(message: str) -> _Wording:
    text = " ".join(essence(message))
    for pattern, usual in _SYNONYMS.items():
        text = re.sub(pattern, usual, text)
    words = [word for word in text.split() if not _FILLER.fullmatch(word)]
    quoted = " ".join(re.findall(r"""(?<!\w)['"`](.*?)['"`](?!\w)""", message))
    names = {word.lower() for word in re.findall(r"\w+", quoted) + re.findall(r"\w*[A-Z]\w*", message)}
    subjects = [word for word in words if word in names or not word.isalpha() or _SUBJECTS.match(word)]
    return _Wording(tuple(dict.fromkeys(map(_stem, words))), frozenset(map(_stem, subjects)))


def _stem(word: str) -> str:
    return re.sub(r"(?<=[a-z]{3})(?:ing|ed|es|e|s)$", "", word)


def _numbered(wording: _Wording, among: set[str]) -> list[str]:
    return [word for word in wording.words if word in among and re.search(r"\d", word)]
