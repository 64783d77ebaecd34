"""A model's structure, as the build under test reads it."""

from farm.records.base import Record


class Input(Record):
    name: str | None = None
    static: bool
    sizes: tuple[int, ...] | None = None
    """Those that it has in the job's cells. None if farm cannot tell."""


class Node(Record):
    """An operation that depends on an input. Weights, and what is computed from them alone, go with it."""

    name: str
    type: str
    producers: tuple[int, ...] = ()
    """Places in `Graph.nodes`."""
    passable: bool = False
    """One of its inputs could stand in for its output."""


class Graph(Record):
    operations: int
    """Everything but inputs, constants and results."""
    inputs: tuple[Input, ...] = ()
    nodes: tuple[Node, ...] = ()
    """Each after its producers."""


class Cut(Record):
    """A part of a model, by places in `Graph.nodes`. What the other nodes gave becomes an input."""

    kept: tuple[int, ...]
    bypassed: tuple[int, ...] = ()
    """These hand one of their inputs straight on."""
