"""The paths that a script or a command line may be referring to. The caller keeps those that exist.

Patterns are used instead of a parser because a script may be written for a newer Python than farm's.
"""

import re
import shlex

_QUOTED = re.compile(r"""(?<=["'])[^"'\n]{1,255}(?=["'])""")
_IMPORT = re.compile(
    r"(?:^|[;:])[ \t]{0,80}(?:from[ \t]+([\w.]+)[ \t]+)?import[ \t]+(\([^()]{0,2000}\)|[^\n#;]+)",
    re.MULTILINE,
)
_WRITING = re.compile(
    r"""save|export|serialize|write|dump|copy|download|retrieve|["'][wx]b["']"""
    r"|\b(?:ovc|mo|cp|mv|curl|wget|tar|unzip)\s|\s(?:-o\s|--output)|>\s*\S+\.(?:onnx|xml)",
    re.IGNORECASE,
)


def may_write_models(source: str) -> bool:
    return _WRITING.search(source) is not None


def quoted_in(source: str) -> list[str]:
    return list(dict.fromkeys(_QUOTED.findall(source)))


def imported_by(source: str) -> list[str]:
    """Each module as a path without a suffix: `a/b` for `a.b`, `../c` for `..c`. Its packages come too."""
    modules = []
    for parent, names in _IMPORT.findall(source):
        for name in re.findall(r"(?:^|[,(])\s*([\w.*]+)", names):
            dotted = f"{parent}{'' if parent.endswith('.') else '.'}{name}" if parent else name
            parts = dotted.lstrip(".").split(".")[:20]
            up = "../" * max(len(dotted) - len(dotted.lstrip(".")) - 1, 0)
            modules += [up + "/".join(parts[:length]) for length in range(1, len(parts) + 1)]
    return list(dict.fromkeys(modules))


def words_in(command: str) -> list[str]:
    """A shell's words, and the parts of those like `--model=net.xml` and `image:cat.png,mask:m.npy`."""
    lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        words = list(lexer)
    except ValueError:
        words = command.split()
    parts = [part for word in words for part in re.split("[=:,]", word)]
    return list(dict.fromkeys([*words, *parts, *quoted_in(command)]))
