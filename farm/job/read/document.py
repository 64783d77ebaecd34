"""YAML as a tree of text that remembers its lines.

No scalar is given a type here: `3.10`, `off` and `2024.10` stay as they were typed.
"""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import yaml

from farm.job.wording import blaming, did_you_mean, listing, quoted
from farm.records.errors import InputError, Place
from farm.records.job import MOST_VALUES, check_text

MOST_DEPTH = 20
MOST_NODES = 100_000
"""Counted with every alias written out."""
_TOO_DEEP = f"this is nested deeper than the limit of {MOST_DEPTH} levels."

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
        return _Composer(yaml.parse(text, Loader=yaml.CBaseLoader), file).document()
    except yaml.MarkedYAMLError as error:
        raise _syntax_mistake(error, text, file) from None
    except yaml.reader.ReaderError as error:
        line = text.encode()[: error.position].count(b"\n") + 1
        raise InputError(
            "this line holds a control character, perhaps a colour code pasted from a terminal. Remove it.",
            Place(file=file, line=line),
        ) from None


class _Composer:
    """Builds the tree from the parser's events, so that it can stop as soon as a limit is passed."""

    def __init__(self, events: Iterator[Any], file: str) -> None:
        self._events = events
        self._file = file
        self._anchors: dict[str, tuple[YamlNode, int]] = {}
        self._nodes = 0

    def document(self) -> YamlNode:
        found = YamlNode("", self._file)
        for event in self._events:
            if isinstance(event, yaml.NodeEvent) and not (node := self._node(event, 0)).blank:
                if not found.blank:
                    raise node.mistake("a second document starts here. A file holds one job: remove the ---.")
                found = node
        return found

    def _node(self, event: Any, depth: int) -> YamlNode:
        here = YamlNode("", self._file, event.start_mark.line + 1)
        if depth > MOST_DEPTH:
            raise here.mistake(_TOO_DEEP)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise here.mistake(
                    f"no anchor is named {quoted(event.anchor or '')}. Quote a * that is text."
                )
            node, size = self._anchors[event.anchor]
            self._count(size, here)
            return node
        if event.tag not in (None, "tag:yaml.org,2002:str"):
            raise here.mistake(
                "YAML reads a leading ! as a tag, and jobs have none. Put the value in quotes."
            )
        before = self._nodes
        self._count(1, here)
        if isinstance(event, yaml.ScalarEvent):
            node = self._scalar(event, here)
        elif isinstance(event, yaml.SequenceStartEvent):
            node = replace(here, value=list(self._children(depth)))
        else:
            node = replace(here, value=self._mapping(list(self._children(depth))))
        if event.anchor:
            self._anchors[event.anchor] = node, self._nodes - before
        return node

    def _scalar(self, event: Any, here: YamlNode) -> YamlNode:
        with blaming(here.place):
            check_text(event.value)
        if not event.style and re.fullmatch("[“‘„].*[”’“]", event.value):
            raise here.mistake('these are curly quotes, which YAML keeps as text. Use straight ones: "…".')
        # An alias of a long text costs as much to read as many short ones.
        self._count(len(event.value) // 100, here)
        return replace(here, value=event.value, plain=not event.style)

    def _children(self, depth: int) -> Iterator[YamlNode]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield self._node(event, depth + 1)

    def _mapping(self, children: list[YamlNode]) -> dict[str, YamlNode]:
        merged: dict[str, YamlNode] = {}
        own: dict[str, YamlNode] = {}
        for key, value in zip(children[::2], children[1::2], strict=True):
            if not isinstance(key.value, str):
                raise key.mistake(
                    "a key must be text. If the brackets are part of a value, put it in quotes."
                )
            node = replace(value, key=key.value, line=key.line)
            if key.value == "<<":
                for source in node.items(None):
                    merged = source.entries("<<: *anchor") | merged
            elif key.value in own:
                raise _doubled(node, own[key.value])
            else:
                own[key.value] = node
        return merged | own

    def _count(self, nodes: int, here: YamlNode) -> None:
        self._nodes += nodes
        if self._nodes > MOST_NODES:
            raise here.mistake(
                f"the job passes the limit of {MOST_NODES:,} values, counting those that aliases repeat."
            )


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


def _syntax_mistake(error: yaml.MarkedYAMLError, text: str, file: str) -> InputError:
    lines = text.splitlines() or [""]
    marks = [min(mark.line, len(lines) - 1) for mark in (error.problem_mark, error.context_mark) if mark]
    if "nesting depth" in (error.problem or ""):
        # The scanner reads ahead, so its own, higher limit can be met before ours.
        return InputError(_TOO_DEEP, Place(file=file, line=marks[0] + 1 if marks else None))
    unclosed = "flow" in (error.context or "") or "quoted" in (error.context or "")
    if unclosed or "simple key" in (error.context or ""):
        marks.reverse()
    # Such a space makes its line plain text, and the parser trips only on a later one.
    for number, line in enumerate(lines[: max(marks, default=0) + 1]):
        if re.match("[ -]*(?:[\\w-]+:)?\xa0", line):
            cause = "this line has a no-break space, as text copied from a web page does. Type a plain one."
            return InputError(cause, Place(file=file, line=number + 1))
    for number in marks:
        for pattern, cause in _SLIPS:
            if re.search(pattern, lines[number][:1000]):
                return InputError(f"{cause}.", Place(file=file, line=number + 1))
    way_out = (
        "Close the bracket or quote that opens here, and quote any value that holds one."
        if unclosed
        else "Check the indentation, and that each line is `key: value`."
    )
    return InputError(
        f"this is not valid YAML: {error.problem}. {way_out}",
        Place(file=file, line=marks[0] + 1 if marks else None),
    )
