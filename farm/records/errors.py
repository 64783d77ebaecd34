"""Errors that a user can act on. Each names the place, the cause and the way out."""

from farm.records.base import Record


class Place(Record):
    file: str
    line: int | None = None

    def __str__(self) -> str:
        return self.file if self.line is None else f"{self.file}:{self.line}"


class FarmError(Exception):
    """Caught once, in the CLI or the API."""

    exit_code = 3
    http_status = 503

    def __init__(self, cause: str, place: Place | None = None) -> None:
        super().__init__(cause if place is None else f"{place}: {cause}")
        self.cause = cause
        self.place = place


class InputError(FarmError):
    """A mistake in a job, an option or a request."""

    exit_code = 2
    http_status = 422


class NotFoundError(InputError):
    http_status = 404


class LabError(FarmError):
    """The lab's own fault: a full disk, an index that is down. Never a verdict on a repro."""


def innermost(error: BaseException) -> str:
    """The text of the exception that began a chain. HTTP libraries wrap it several times."""
    while cause := error.__cause__ or error.__context__:
        error = cause
    return str(error) or type(error).__name__
