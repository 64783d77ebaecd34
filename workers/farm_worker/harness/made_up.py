"""The sets of inputs that farm makes up where a job gives none. Pure.

A set is a short description, so that it can be stored, run again, and printed as a few lines of numpy.
"""

from __future__ import annotations

import re
from typing import Any, Iterator, Mapping, NamedTuple, Sequence

import numpy as np

from .input_uses import Use
from .ports import Port, is_static
from .request import Obstacle

TYPICAL, POSITIVE, EDGES, BATCH, NEGATIVE, LARGE = (
    "typical",
    "positive",
    "edges",
    "batch",
    "negative",
    "large",
)
_BATCH_SIZE = 3
_FLOAT_RANGES = {POSITIVE: (0.1, 1), NEGATIVE: (-4, -0.1), LARGE: (-1000, 1000)}
_INTEGER_RANGES = {NEGATIVE: (-9, -1), LARGE: (-100, 100)}
_EDGE_VALUES = (0, -1, 1, 2, -2, -3, 7, 0)


class MadeUp(NamedTuple):
    """One input. `MadeUpInput` in farm.records.inputs describes the fields."""

    place: int
    name: str | None
    dtype: str
    shape: tuple[int, ...]
    seed: int
    pattern: str
    numbers: tuple[float, ...] = ()
    risks: tuple[str, ...] = ()

    def values(self) -> Any:
        """The same on every numpy: RandomState is frozen, and uniform numbers need no libm."""
        try:
            return np.asarray(self._draw(np.random.RandomState(self.seed))).astype(self.dtype)
        except (MemoryError, ValueError):
            title = f'"{self.name}"' if self.name else "without a name"
            raise Obstacle(f"the input {title} of shape {list(self.shape)} does not fit in memory") from None

    def _draw(self, random: Any) -> Any:
        if self.pattern == "shuffled":
            return random.permutation(np.resize(self.numbers, self.shape).ravel()).reshape(self.shape)
        if self.pattern == "positions":
            return np.zeros(self.shape) + np.arange(self.shape[-1])
        noise = np.asarray(random.random_sample(self.shape))
        if self.pattern == "flags":
            # A row that is masked throughout would rightly give NaN.
            return (noise < 0.5) | (np.arange(self.shape[-1]) == 0 if self.shape else False)
        low, high = self.numbers
        return (
            noise * (high - low) + low
            if self.pattern == "reals"
            else np.floor(noise * (high - low + 1)) + low
        )


class InputSet(NamedTuple):
    name: str = TYPICAL
    inputs: tuple[MadeUp, ...] = ()
    """Empty if the job gives every input."""

    def as_json(self) -> dict[str, Any]:
        return {"name": self.name, "inputs": [one._asdict() for one in self.inputs]}

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> InputSet:
        inputs = (MadeUp(**one) for one in fields["inputs"])
        hashable = (
            one._replace(shape=tuple(one.shape), numbers=tuple(one.numbers), risks=tuple(one.risks))
            for one in inputs
        )
        return cls(fields["name"], tuple(hashable))

    def without(self, *risks: str) -> InputSet:
        """Once a reference has shown that these risks did not come true."""
        inputs = (one._replace(risks=tuple(r for r in one.risks if r not in risks)) for one in self.inputs)
        return self._replace(inputs=tuple(inputs))

    def reseeded(self) -> InputSet:
        return self._replace(inputs=tuple(one._replace(seed=one.seed + 1000) for one in self.inputs))


class OpenInput(NamedTuple):
    """An input that the job does not give."""

    place: int
    port: Port
    seed: int
    use: Use = Use()


def input_set(name: str, inputs: Sequence[OpenInput]) -> InputSet:
    return InputSet(name, tuple(_made_up(name, one) for one in inputs))


def further_sets(inputs: Sequence[OpenInput]) -> Iterator[InputSet]:
    """Those that differ from the typical set, the most useful first."""
    seen = {input_set(TYPICAL, inputs).inputs}
    for name in (EDGES, BATCH, NEGATIVE, LARGE):
        further = input_set(name, inputs)
        if further.inputs not in seen:
            seen.add(further.inputs)
            yield further


def _made_up(name: str, wanted: OpenInput) -> MadeUp:
    port = wanted.port
    sizes = port.sizes(_BATCH_SIZE if name == BATCH else 1)
    if port.dtype not in np.sctypeDict or np.dtype(port.dtype).kind not in "fbiu":
        raise Obstacle(f"farm cannot make up {port.dtype} values for the input {port.title}. Give `inputs`")
    risks = wanted.use.risks + (() if is_static(port.shape) else ("size",))
    pattern, numbers = _pattern(name, np.dtype(port.dtype), " ".join(port.names).lower(), sizes, wanted.use)
    title = port.names[0] if port.names else None
    return MadeUp(wanted.place, title, port.dtype, sizes, wanted.seed, pattern, numbers, risks)


def _pattern(
    name: str, dtype: Any, title: str, sizes: Sequence[int], use: Use
) -> tuple[str, tuple[float, ...]]:
    if dtype.kind == "b":
        return "flags", ()
    if name != POSITIVE and ("mask" in title or {"control", "index"} & set(use.risks)):
        name = TYPICAL
    if dtype.kind == "f":
        if name == EDGES:
            return "shuffled", _EDGE_VALUES
        return "reals", _FLOAT_RANGES.get(POSITIVE if use.scale else name, (-1, 1))
    if "mask" in title:
        return "shuffled", (1,)
    if re.search("token_type|segment|beam_idx", title):
        return "shuffled", (0,)
    if "position" in title and sizes and sizes[-1] <= (use.table or sizes[-1]):
        return "positions", ()
    return (
        _indices(name, np.iinfo(dtype), use.table, use)
        if use.table
        else _integers(name, np.iinfo(dtype), use)
    )


def _indices(name: str, limits: Any, table: int, use: Use) -> tuple[str, tuple[float, ...]]:
    last = min(table - 1, limits.max)
    first = min(int(use.divisor), last)
    if name == EDGES:
        return "shuffled", (first, last)
    if name == LARGE:
        return "shuffled", (last, (first + last) // 2, first)
    if name == NEGATIVE and use.from_the_end and limits.min:
        return "shuffled", (-1, max(-table, limits.min), first)
    return "integers", (first, last) if name == NEGATIVE or last < 3 else (1, 3)


def _integers(name: str, limits: Any, use: Use) -> tuple[str, tuple[float, ...]]:
    narrow = limits.bits <= 16 and use.arithmetic
    # A sum may wrap around or saturate, and an unsigned difference may be negative.
    if narrow or (use.arithmetic and not limits.min):
        return "integers", (1, 3)
    if name == EDGES:
        ends = (limits.min, limits.max) if limits.bits == 8 else ()
        values = (value for value in (*_EDGE_VALUES, *ends) if value >= limits.min)
        return "shuffled", tuple(value for value in values if value or not use.divisor)
    if name in _INTEGER_RANGES and limits.min:
        low, high = _INTEGER_RANGES[name]
        return "integers", (1 if use.divisor and high > 0 else low, high)
    if limits.bits == 8 and not (use.divisor or {"control", "index"} & set(use.risks)):
        return "integers", (limits.min, limits.max)
    # Safe as a divisor, a size and an index into all but the smallest tables.
    return "integers", (1, 3)
