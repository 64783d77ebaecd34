"""The search for the smallest part of a graph that still fails, over a yes-or-no question.

Each trial is a whole new model that ends where the part ends. No tensor inside it is ever made an output,
since that would undo the fusions in which many bugs live.
"""

from collections import Counter
from collections.abc import Callable, Collection, Sequence

from farm.records.graph import Cut, Node


class Shrinker:
    """`fails` may raise to stop the search. `best` has always been seen to fail."""

    def __init__(self, nodes: Sequence[Node], fails: Callable[[Cut], bool]) -> None:
        self._nodes = nodes
        self._fails = fails
        self.best = whole(nodes)
        self.end_found = False
        """Whether the last node of `best` is the first after which the failure shows."""

    def run(self) -> None:
        self._halve(lambda kept, count: kept[:count])
        self.end_found = True
        self._accept(Cut(kept=self._ancestry(self.best.kept[-1])))
        self._halve(lambda kept, count: kept[-count:])
        for type, count in Counter(self._nodes[place].type for place in self.best.kept).most_common():
            if count > 1:
                self._remove([place for place in self.best.kept if self._nodes[place].type == type])
        self._thin()

    def _halve(self, part: Callable[[tuple[int, ...], int], tuple[int, ...]]) -> None:
        kept = self.best.kept
        too_few, enough = 0, len(kept)
        while enough - too_few > 1:
            count = (too_few + enough) // 2
            if self._accept(Cut(kept=part(kept, count))):
                enough = count
            else:
                too_few = count

    def _thin(self) -> None:
        """Takes out ever shorter stretches, until no single node can go."""
        length = max(len(self.best.kept) // 3, 1)
        while True:
            before = self.best.kept
            for start in range(0, len(before), length):
                self._remove(before[start : start + length])
            if length == 1 and self.best.kept == before:
                return
            length = max(min(length, len(self.best.kept)) // 2, 1)

    def _remove(self, places: Collection[int]) -> None:
        kept = set(self.best.kept).difference(places)
        joined = set(kept)
        for place in sorted({*places, *self.best.bypassed}):
            # With nothing kept before it, its real output is a better input than its real input.
            if self._nodes[place].passable and joined.intersection(self._nodes[place].producers):
                joined.add(place)
        self._accept(Cut(kept=tuple(sorted(kept)), bypassed=tuple(sorted(joined - kept))))

    def _ancestry(self, last: int) -> tuple[int, ...]:
        needed = {last}
        for place in range(last, -1, -1):
            if place in needed:
                needed.update(self._nodes[place].producers)
        return tuple(sorted(needed))

    def _accept(self, cut: Cut) -> bool:
        accepted = 0 < len(cut.kept) < len(self.best.kept) and self._fails(cut)
        if accepted:
            self.best = cut
        return accepted


def whole(nodes: Sequence[Node]) -> Cut:
    return Cut(kept=tuple(range(len(nodes))))
