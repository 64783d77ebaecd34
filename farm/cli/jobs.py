"""Commands about a job as a whole."""

from typing import Annotated

import typer

from farm.cli.session import ask
from farm.coordinator import operations
from farm.report.text import counted, plain


def rename(
    old: Annotated[str, typer.Argument(metavar="OLD", help="A job's name, from `farm runs`.")],
    new: Annotated[str, typer.Argument(metavar="NEW", help="A name that no job has.")],
) -> None:
    """Give a job another name, with its runs, its history and its nightly watch."""
    renamed = ask(operations.jobs.rename, plain(old), plain(new))
    print(plain(f"Renamed {old} to {renamed.job}, with {counted(renamed.runs, 'run')}."))
