"""Who may speak to a coordinator, and how it says no."""

from datetime import datetime
from enum import StrEnum

from farm.records.base import Record
from farm.records.errors import InputError, Place

API = "/api/v1"
WORKER_API = "/api/worker"
LARGEST_FILE = 64 * 2**30
RELEASE_HEADER = "Farm-Release"
"""In which the `farm` command names its release."""


class TokenRole(StrEnum):
    WORKER = "worker"
    USER = "user"


class Token(Record):
    """What is known of a token. Its secret is never stored."""

    name: str
    role: TokenRole
    created: datetime
    revoked: datetime | None = None


class Problem(Record):
    """The body of every error that the API sends."""

    error: str
    place: Place | None = None


class UnknownCallerError(InputError):
    http_status = 401


class ForbiddenError(InputError):
    http_status = 403


class ConflictError(InputError):
    http_status = 409


class TooLargeError(InputError):
    http_status = 413


class TooManyTriesError(InputError):
    http_status = 429
