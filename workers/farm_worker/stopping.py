"""How a cancelled attempt leaves whatever it is doing."""

from threading import Event


class Stopped(Exception):
    """The attempt was cancelled. Nothing is handed in."""


def check(stop: Event, after: float = 0) -> None:
    if stop.wait(after):
        raise Stopped
