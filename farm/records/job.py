"""A job as its file says it, before any selector is looked up."""

from farm.records.base import Record
from farm.records.files import File, RelativePath


class Job(Record):
    name: str
    issue: str | None = None
    priority: int = 0
    files: dict[RelativePath, File] = {}
    """Everything that travels with the job."""
