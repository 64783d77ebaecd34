"""YAML as a tree of text that remembers its lines.

No scalar is given a type here: `3.10`, `off` and `2024.10` stay as they were typed.
"""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import yaml
from yaml.composer import Composer, ComposerError

from farm.job.wording import blaming, did_you_mean, listing, quoted
from farm.records.axes import MOST_VALUES
from farm.records.errors import InputError, Place
from farm.records.job import check_text

MOST_DEPTH = 20
MOST_NODES = 100_000
_TOO_DEEP = f"this is nested deeper than the limit of {MOST_DEPTH} levels."
_TOO_MANY = f"the job passes the limit of {MOST_NODES:,} values, counting those that aliases repeat."

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class YamlNode:
    value: "str | list[YamlNode] | dict[str, YamlNode]"
    file: str
    line: int | None = None
    key: str = ""
    """The key that it stands under."""
    plain: bool = True
    """Written without quotes."""

    @property
    def place(self) -> Place:
        return Place(file=self.file, line=self.line)

    @property
    def blank(self) -> bool:
        return self.plain and self.value in ("", "~", "null")

    def mistake(self, cause: str) -> InputError:
        return InputError(cause, self.place)

    def text(self) -> str:
        if isinstance(self.value, str):
            return self.value
        found = "a list" if isinstance(self.value, list) else "keys and values"
        raise self.mistake(
            f"{quoted(self.key)} takes one value here, not {found}. If it is meant as text, put it in quotes."
        )

    def read(self, parse: Callable[[str], T]) -> T:
        with blaming(self.place):
            return parse(self.text().strip())

    def items(self, separator: str | None = ",") -> list["YamlNode"]:
        """One value, a list, or `a, b`."""
        items = self.value if isinstance(self.value, list) else [self]
        if separator:
            items = [
                replace(item, value=part.strip())
                for item in items
                for part in re.split(separator, item.text())
                if part.strip()
            ]
        if not items:
            raise self.mistake(f"{quoted(self.key)} is empty. Give it a value, or leave it out.")
        if len(items) > MOST_VALUES:
            raise self.mistake(f"{quoted(self.key)} has more than the limit of {MOST_VALUES:,} values.")
        return [replace(item, key=self.key) for item in items]

    def each(self, parse: Callable[[str], T]) -> tuple[T, ...]:
        return tuple(dict.fromkeys(item.read(parse) for item in self.items()))

    def entries(self, example: str) -> dict[str, "YamlNode"]:
        """A mapping whose keys are the user's own."""
        if self.blank:
            return {}
        if not isinstance(self.value, dict):
            raise self.mistake(
                f"expected names with values, as in `{example}`. Mind the space after a colon."
            )
        if len(self.value) > MOST_VALUES:
            raise self.mistake(f"{quoted(self.key)} has more than the limit of {MOST_VALUES:,} entries.")
        return self.value

    def fields(self, known: Collection[str], example: str, hints: Mapping[str, str]) -> dict[str, "YamlNode"]:
        """A mapping whose keys are ours, in any letter case. Those left blank are left out."""
        fields: dict[str, YamlNode] = {}
        for written, node in self.entries(example).items():
            key = written.strip().lower()
            if key not in known:
                raise node.mistake(f"unknown key {quoted(written)}.{_advice(key, node, known, hints)}")
            if key in fields:
                raise _doubled(node, fields[key])
            fields[key] = replace(node, key=key)
        return {key: node for key, node in fields.items() if not node.blank}


def _advice(key: str, node: YamlNode, known: Collection[str], hints: Mapping[str, str]) -> str:
    if key in hints:
        return f" {hints[key]}"
    if ":" in key or "=" in key:
        return " Write `key: value`, with a space after the colon."
    if node.blank and not did_you_mean(key, known):
        return " Inside { }, a value that holds a comma needs quotes."
    return did_you_mean(key, known) or f" The keys here are {listing(known)}."


def _doubled(node: YamlNode, first: YamlNode) -> InputError:
    return node.mistake(
        f"{quoted(node.key)} is given twice, first on line {first.line}. Keep one, or write a list."
    )


def parse_document(text: str, file: str) -> YamlNode:
    try:
        tree = _Tree(file)
        found = [node for each in yaml.compose_all(text, _Loader) if not (node := tree.node(each)).blank]
    except RecursionError:
        raise InputError(_TOO_DEEP, Place(file=file)) from None
    except yaml.MarkedYAMLError as error:
        cause, line = _syntax_mistake(error, text.splitlines() or [""])
        raise InputError(cause, Place(file=file, line=line + 1)) from None
    except yaml.reader.ReaderError as error:
        line = text.encode()[: error.position].count(b"\n") + 1
        raise InputError(
            "this line holds a control character, perhaps a colour code pasted from a terminal. Remove it.",
            Place(file=file, line=line),
        ) from None
    if found[1:]:
        raise found[1].mistake("a second document starts here. A file holds one job: remove the ---.")
    return found[0] if found else YamlNode("", file)


class _Loader(Composer, yaml.CBaseLoader):
    """PyYAML's composer on libyaml's parser. The composer in C would crash on very deep nesting."""

    anchors: dict[str | None, yaml.Node]

    def __init__(self, text: str) -> None:
        yaml.CBaseLoader.__init__(self, text)
        Composer.__init__(self)

    def compose_node(self, parent: Any, index: Any) -> Any:
        event: Any = self.peek_event()
        if isinstance(event, yaml.AliasEvent):
            return super().compose_node(parent, index)
        # PyYAML would drop a lone !, and so turn `command: ! grep x log` into its opposite.
        if event.tag not in (None, self.DEFAULT_SCALAR_TAG):
            raise ComposerError(problem="found a tag", problem_mark=event.start_mark)
        # An anchor counts only after its value, so a name may be used again and no value can hold itself.
        anchor, event.anchor = event.anchor, None
        node = self.anchors[anchor] = super().compose_node(parent, index)
        return node


class _Tree:
    """Turns PyYAML's nodes into ours, with each alias written out, and stops at the limits."""

    def __init__(self, file: str) -> None:
        self._file = file
        self._nodes = 0

    def node(self, given: yaml.Node, depth: int = 0) -> YamlNode:
        here = YamlNode("", self._file, given.start_mark.line + 1)
        # An alias of a long text costs as much to read as many short ones.
        self._nodes += 1 + (len(given.value) // 100 if isinstance(given, yaml.ScalarNode) else 0)
        if self._nodes > MOST_NODES or depth > MOST_DEPTH:
            raise here.mistake(_TOO_DEEP if depth > MOST_DEPTH else _TOO_MANY)
        if isinstance(given, yaml.ScalarNode):
            with blaming(here.place):
                check_text(given.value)
            if not given.style and re.fullmatch("[“‘„].*[”’“]", given.value):
                raise here.mistake(
                    'these are curly quotes, which YAML keeps as text. Use straight ones: "…".'
                )
            return replace(here, value=given.value, plain=not given.style)
        if isinstance(given, yaml.SequenceNode):
            return replace(here, value=[self.node(item, depth + 1) for item in given.value])
        return replace(
            here, value=_mapping([self.node(one, depth + 1) for one in pair] for pair in given.value)
        )


def _mapping(pairs: Iterable[list[YamlNode]]) -> dict[str, YamlNode]:
    merged: dict[str, YamlNode] = {}
    own: dict[str, YamlNode] = {}
    for key, value in pairs:
        if not isinstance(key.value, str):
            raise key.mistake("a key must be text. If the brackets are part of a value, put it in quotes.")
        node = replace(value, key=key.value, line=key.line)
        if key.value == "<<":
            for source in node.items(None):
                merged = source.entries("<<: *anchor") | merged
        elif key.value in own:
            raise _doubled(node, own[key.value])
        else:
            own[key.value] = node
    return merged | own


_PROBLEMS = {
    "found a tag": "YAML reads a leading ! as a tag, and jobs have none. Put the value in quotes.",
    "undefined alias": "no anchor has the name after this *. If the * is text, put the value in quotes.",
    # The scanner reads ahead, so its own, higher limit can be met before ours.
    "nesting depth": _TOO_DEEP,
}
_SLIPS = (
    (r"^\s*```", "this is a Markdown code fence. Remove it"),
    (r"^ *\t", "YAML does not allow a tab for indentation. Use spaces"),
    (r"^(?:<{7}|={7}|>{7})", "this is a merge conflict marker. Resolve the conflict"),
    (r"[:,\[-]\s*>=?\s*\d", 'YAML gives a leading > a meaning of its own. Put the value in quotes: ">=2.0"'),
    (r"[:,\[-]\s*\*\W", 'YAML reads a leading * as an alias. Put the pattern in quotes: "*.npy"'),
    (r'"[^"]*\\[^"\\nt]', "between double quotes a backslash starts an escape. Use single quotes"),
    (r"[\[,]\s*\?", 'a ? inside [ ] needs quotes. Write the shape as "?,3,224,224"'),
    (r"^[\s-]*[\w-]+:[^\s/]", "a colon needs a space after it"),
    (r"^\s*\w+: +(?:[^\s\"'{\[].*:(?: |$)|\[[^\]]*\] *[^\s#]|[@`%])", "this value needs quotes around it"),
)


def _syntax_mistake(error: yaml.MarkedYAMLError, lines: list[str]) -> tuple[str, int]:
    """The cause, and its line counted from 0."""
    marks = [min(mark.line, len(lines) - 1) for mark in (error.problem_mark, error.context_mark) if mark]
    for problem, cause in _PROBLEMS.items():
        if problem in (error.problem or ""):
            return cause, marks[0]
    unclosed = "flow" in (error.context or "") or "quoted" in (error.context or "")
    if unclosed or "simple key" in (error.context or ""):
        marks.reverse()
    # Such a space makes its line plain text, and the parser fails only on a later one.
    for number, line in enumerate(lines[: max(marks) + 1]):
        if re.match("[ -]*(?:[\\w-]+:)?\xa0", line):
            return "this line has a no-break space, as text from a web page does. Type a plain one.", number
    for number in marks:
        for pattern, cause in _SLIPS:
            if re.search(pattern, lines[number][:1000]):
                return f"{cause}.", number
    way_out = "Check the indentation, and that each line is `key: value`."
    if unclosed:
        way_out = "Close the bracket or quote that opens here, and quote any value that holds one."
    return f"this is not valid YAML: {error.problem}. {way_out}", marks[0]
