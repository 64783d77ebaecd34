"""A model's inputs and outputs as the harness sees them, and the job's `shape` for them. Pure."""

from __future__ import annotations

import re
from typing import NamedTuple, Optional, Sequence, Tuple

from .request import Obstacle

Dimension = Tuple[int, Optional[int]]
"""Its least and greatest size; None is no limit."""
Shape = Tuple[Dimension, ...]
_FREE_SIZE = 32
"""Enough for the five halvings of a common image model."""


class Port(NamedTuple):
    names: tuple[str, ...]
    """Sorted. Empty if it has none."""
    dtype: str
    shape: Shape | None
    """None when even the rank is open."""

    @property
    def title(self) -> str:
        return f'"{self.names[0]}"' if self.names else "without a name"

    def fits(self, sizes: Sequence[int]) -> bool:
        return self.shape is None or (
            len(sizes) == len(self.shape)
            and all(
                low <= size and (high is None or size <= high) for size, (low, high) in zip(sizes, self.shape)
            )
        )

    def sizes(self, batch: int = 1) -> tuple[int, ...]:
        """One shape that fits: the batch for an open first dimension, and a middling size for any other."""
        if self.shape is None:
            raise Obstacle(f"the input {self.title} has no fixed rank. Give the job a `shape` or `inputs`")
        wishes = [batch] + [_FREE_SIZE] * len(self.shape)
        return tuple(
            max(low, wish if high is None else min(wish, high))
            for wish, (low, high) in zip(wishes, self.shape)
        )


def is_static(shape: Shape | None) -> bool:
    return shape is not None and all(low == high for low, high in shape)


def spelled(shape: Shape | None) -> str:
    def one(low: int, high: int | None) -> str:
        return str(low) if low == high else "?" if (low, high) == (0, None) else f"{low}..{high or ''}"

    return "[...]" if shape is None else f"[{','.join(one(*dimension) for dimension in shape)}]"


def shapes_asked(text: str | None, ports: Sequence[Port]) -> dict[int, Shape]:
    """The job's `shape`, by the position of each input that it names."""
    if text is None:
        return {}
    named = re.findall(r"\s*([^\[\]]*?)\s*\[([^\[\]]*)\]\s*,?", text) or [("", text)]
    known = ", ".join(port.title for port in ports)
    shapes = {}
    for place, (name, sizes) in enumerate(named):
        matches = [number for number, port in enumerate(ports) if name in port.names]
        if name and not matches:
            raise Obstacle(f'`shape` names "{name}", but the model\'s inputs are {known}')
        if not name and len(named) != len(ports):
            raise Obstacle(f"`shape` must name its inputs, as in name[1,3]: the model's are {known}")
        dimensions = tuple(_dimension(size.strip()) for size in sizes.split(",")) if sizes.strip() else ()
        shapes[matches[0] if name else place] = dimensions
    return shapes


def reshaped(ports: Sequence[Port], shapes: dict[int, Shape]) -> list[Port]:
    return [port._replace(shape=shapes.get(number, port.shape)) for number, port in enumerate(ports)]


def _dimension(text: str) -> Dimension:
    if text in ("?", "-1"):
        return 0, None
    if text.isdecimal():
        return int(text), int(text)
    match = re.fullmatch(r"(\d*)\.\.(\d*)", text)
    if not match:
        raise Obstacle(f'"{text}" in `shape` is not a size. Write 3, ? or 1..8')
    return int(match[1] or 0), int(match[2]) if match[2] else None
