"""Runs a compiled model on each set of inputs, and looks for harmless causes of any difference."""

from __future__ import annotations

import contextlib
import functools
from typing import Any, Mapping, Sequence

from .ambiguity import random_outputs, tied_outputs
from .arrays import expected_outputs, reference_sets
from .comparison import ComparedOutput, Sensitivity, changes, differs, measured, rounding_step, sensitivities
from .made_up import LARGE, InputSet
from .model_runner import Runner
from .observer import Observer
from .request import Obstacle

_TIE_STEPS = 4
"""Scores that lie within this many rounding errors of each other may come in either order."""


class Checker:
    def __init__(self, observer: Observer, runner: Runner, model: Any, compiled: Any) -> None:
        self._request, self._journal = observer.request, observer.journal
        self._runner, self._model = runner, model
        self._infer = functools.partial(runner.infer, model, compiled)
        self._quantized, self._precision = map(self._journal.noted, ("quantized", "precision"))
        self._step = rounding_step("bf16" if self._quantized else self._precision)
        self._begun: list[dict[str, Any]] = []
        self._measured: list[list[dict[str, Any]]] = []

    def check_every_set(self) -> list[Any]:
        """Gives the inputs of the first set."""
        request, names = self._request, self._runner.output_names(self._model)
        self._journal.enter("inputs")
        feeds = self._runner.feeds(self._model)
        sets = reference_sets(request) or [feeds.first_set()]
        # Large values rightly overflow f16, and lie far outside a quantized range.
        narrow = self._quantized or self._precision not in (None, "f32", "bf16")
        for number, chosen in enumerate(sets):
            if number and narrow and chosen.name == LARGE:
                continue
            self._journal.enter("inputs")
            feed, expected = feeds.values(chosen), expected_outputs(request, names, number)
            results = self.check(feed, expected, chosen)
            if chosen.inputs and not request.expects_reference and self._differs():
                others = self._infer(feeds.values(chosen.reseeded()))
                self._note_each("follows_inputs", changes(results, others))
            if all(output.get("random") for output in self._measured[-1]):
                break
        return feeds.values(sets[0])

    def check(
        self, feed: Sequence[Any], expected: Mapping[int, Any], chosen: InputSet
    ) -> list[ComparedOutput]:
        if chosen.inputs:
            # Before it runs, so that a crash can be traced to it.
            self._begun.append(chosen.as_json())
            self._journal.note(input_sets=list(self._begun))
        results = self._infer(feed)
        self._journal.enter("compare")
        self._measured.append(measured(results, expected, made_up=bool(chosen.inputs)))
        self._note()
        if self._differs():
            self._explain(feed, results)
        return results

    def _differs(self) -> bool:
        return any(differs(output, self._step) for output in self._measured[-1])

    def _explain(self, feed: Sequence[Any], results: Sequence[ComparedOutput]) -> None:
        model, request, numbers = self._model, self._request, range(len(results))
        random = random_outputs(model, trust_seeds=bool(request.expect) and not request.expects_reference)
        self._note_each("random", [number in random for number in numbers])
        if len(random) == len(results):
            return
        # If one of these runs fails, the difference stands.
        with contextlib.suppress(RuntimeError, Obstacle):
            tied = tied_outputs(
                model, functools.partial(self._runner.values_of, model, feed), _TIE_STEPS * self._step
            )
            self._note_each("tied", [tied.get(number, 0) for number in numbers])
        with contextlib.suppress(RuntimeError, Obstacle):
            found = sensitivities(self._infer, feed, results, self._step)
            for fact, values in zip(Sensitivity._fields, zip(*found)):
                self._note_each(fact, values)

    def _note_each(self, fact: str, values: Sequence[Any]) -> None:
        self._measured[-1] = [{**output, fact: value} for output, value in zip(self._measured[-1], values)]
        self._note()

    def _note(self) -> None:
        self._journal.note(outputs=self._measured[0], further_outputs=self._measured[1:])
