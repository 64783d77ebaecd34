"""What a script or a command printed, in the form in which farm compares it."""

from farm.records.base import Record


class Printed(Record):
    lines: tuple[str, ...] = ()
    """With placeholders for secrets, and for what is expected to differ, such as `<version>`."""
    tolerance: float = 0
    """The relative difference up to which two decimal numbers count as the same."""
    unordered: bool = False
    """The attempts printed the lines in different orders."""


class Metric(Record):
    """A number that the repro prints, and its limits."""

    regex: str
    min: float | None = None
    max: float | None = None
