"""Printing. Data goes to stdout and remarks to stderr; users' text is never read as markup."""

import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from farm.report.text import plain

if TYPE_CHECKING:
    from rich.console import Console

JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]


def console(*, stderr: bool = False) -> "Console":
    from rich.console import Console

    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


def say(text: str) -> None:
    print(plain(text), file=sys.stderr)


def print_json(value: object) -> None:
    """Records, and lists and dicts of them."""
    from pydantic_core import to_json

    print(to_json(value, indent=2, inf_nan_mode="strings", ensure_ascii=True).decode())


def print_result(value: object, text: str, *, json: bool) -> None:
    """The value for `--json`, and otherwise the text."""
    if json:
        print_json(value)
    else:
        print(text)


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich.table import Column, Table

    table = Table(*(Column(header, overflow="fold") for header in headers), box=None, pad_edge=False)
    for row in rows:
        table.add_row(*("" if value is None else plain(str(value)) for value in row))
    console().print(table)
