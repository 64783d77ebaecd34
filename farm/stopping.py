"""How cancelled work, such as an attempt or the build of an environment, ends early."""

from threading import Event


class Stopped(Exception):
    """The work was cancelled, and has no result."""


def check(stop: Event, after: float = 0) -> None:
    if stop.wait(after):
        raise Stopped
