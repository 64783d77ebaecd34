"""Inputs that farm made up for a model, described so exactly that they can be made again."""

from enum import StrEnum

from farm.records.base import Record


class SetName(StrEnum):
    TYPICAL = "typical"
    POSITIVE = "positive"
    """Replaces the typical set for a model that rightly gives NaN on negative values."""
    EDGES = "edges"
    BATCH = "batch"
    NEGATIVE = "negative"
    LARGE = "large"

    @property
    def further(self) -> bool:
        """Tried after the first set, to find bugs that ordinary values miss."""
        return self not in (SetName.TYPICAL, SetName.POSITIVE)


class Pattern(StrEnum):
    REALS = "reals"
    """Uniform between the two `numbers`."""
    INTEGERS = "integers"
    """Uniform between the two `numbers`, both included."""
    SHUFFLED = "shuffled"
    """The `numbers`, repeated to fill the shape, in random order."""
    POSITIONS = "positions"
    """0, 1, 2 and so on, along the last axis."""
    FLAGS = "flags"
    """Random booleans. The first of each row is true."""


class Risk(StrEnum):
    """Why a made-up input may be one that the model was never meant to get."""

    SIZE = "size"
    """farm chose the size of an open dimension."""
    CONTROL = "control"
    """Its values become a shape, an axis, a scale or another setting of an operation."""
    INDEX = "index"
    """Its values become indices whose range farm could not work out."""
    OVERFLOW = "overflow"
    """A result may not fit its integer type, and may then wrap around or saturate."""
    DOMAIN = "domain"
    """Its values reach an operation, such as Log, that rightly gives NaN for some numbers."""


class MadeUpInput(Record):
    place: int
    """Among the model's inputs."""
    name: str | None
    dtype: str
    shape: tuple[int, ...]
    seed: int
    pattern: Pattern
    numbers: tuple[int | float, ...] = ()
    risks: tuple[Risk, ...] = ()
    """Those that no reference has ruled out."""


class InputSet(Record):
    name: SetName
    inputs: tuple[MadeUpInput, ...]
