"""Printing. Data goes to stdout and remarks to stderr; users' text is never read as markup."""

import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from farm.report.text import plain

if TYPE_CHECKING:
    from rich.console import Console

LINE_SECONDS = 10
"""Between progress lines, where there is no terminal to redraw."""

JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]


def console(*, stderr: bool = False) -> "Console":
    from rich.console import Console

    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


def say(text: str) -> None:
    print(plain(text), file=sys.stderr)


def can_ask() -> bool:
    return os.isatty(0) and os.isatty(2)


def agrees(question: str) -> bool:
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.buffer.readline().strip().lower() in (b"y", b"yes")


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


@contextmanager
def download_progress() -> Iterator[Callable[[str, int, int | None], None]]:
    """A bar on a terminal, and elsewhere a line now and then. It shows only once a download has begun."""
    from rich import progress as rich

    columns = (rich.TextColumn("{task.description}", markup=False), rich.BarColumn(), rich.DownloadColumn())
    bar = rich.Progress(
        *columns, console=console(stderr=True), transient=True, disable=not sys.stderr.isatty()
    )
    task, due = bar.add_task("", visible=False), dict[str, float]()

    def show(name: str, done: int, size: int | None) -> None:
        if not bar.disable:
            bar.start()
            bar.update(
                task, description=plain(f"Downloading {name}"), completed=done, total=size, visible=True
            )
        elif time.monotonic() >= due.get(name, 0):
            due[name] = time.monotonic() + LINE_SECONDS
            say(f"Downloading {name}: {done / 1e6:,.1f}{f' of {size / 1e6:,.1f}' if size else ''} MB")

    try:
        yield show
    finally:
        if not bar.disable:
            bar.stop()
