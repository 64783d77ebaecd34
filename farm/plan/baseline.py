"""Chooses what a row's outputs are judged by, in a job with a baseline.

That is the baseline's own outputs, unless a column differs from them and a reference shows which is right.
The whole row then uses the reference, so that two cells with the same outputs never get two verdicts.
"""

from dataclasses import dataclass, replace

from farm.judge.changes import same_failure
from farm.judge.outputs import OutputCheck, difference_from, output_checks
from farm.plan.ready import Ready
from farm.plan.references import expecting, unanswered, with_reference
from farm.plan.requests import CellAnswer, Requests
from farm.records.matrix import Column, Matrix, Row
from farm.records.observation import Stage
from farm.records.runs import Role
from farm.records.setup import REFERENCE, Check, Setup
from farm.records.verdicts import Finding


@dataclass(frozen=True)
class BaselineRow:
    requests: Requests
    matrix: Matrix
    baseline: Column
    row: Row
    setup: Setup
    """The row's, with the files of `prepare`."""

    def ready(self) -> Ready | Finding:
        setup, label = self.setup, self.baseline.label
        others = [column for column in self.matrix.columns if column.listed and column.label != label]
        if not others:
            return self._by_reference()
        kept = self._ask(Role.REFERENCE, setup.replace(expect=None, keep_outputs=True), self.baseline)
        if wait := unanswered(kept):
            return wait
        if kept.observation is None or REFERENCE not in kept.observation.artifacts:
            return self._by_reference()
        own = expecting(setup, kept.observation.artifacts[REFERENCE])
        answers = [(column, self._ask(Role.PROBE, own, column)) for column in others]
        if wait := unanswered(*(answer for _, answer in answers)):
            return wait
        ready = Ready(own, disputed=True, sources=(f"those of the baseline, {label}",))
        if setup.expect or not kept.finding.verdict.good:
            chosen = self._by_reference()
        else:
            chosen = self._decided(ready, [column for column, answer in answers if self._differs(answer)])
        found = {column.label: difference_from(label, self._checks(answer)) for column, answer in answers}
        differences = {name: one for name, one in found.items() if one}
        return chosen if isinstance(chosen, Finding) else replace(chosen, differences=differences)

    def _decided(self, own: Ready, differing: list[Column]) -> Ready | Finding:
        if not differing:
            return own
        reference = self._by_reference()
        if isinstance(reference, Finding):
            return reference
        both = replace(own, sources=(*own.sources, *reference.sources))
        if reference.disputed or not (reference.setup.expect or self.setup.traits.reference):
            return both
        old, *new = (self._ask(Role.PROBE, reference.setup, column) for column in (self.baseline, *differing))
        if wait := unanswered(old, *new):
            return wait
        if old.finding.verdict.good or any(_is_better(one.finding, old.finding) for one in new):
            return reference
        # The baseline is far from the reference too, and the difference is no fix.
        return replace(both, disputed=False)

    def _differs(self, answer: CellAnswer) -> bool:
        """A failure in inference counts, as only a reference can show that made-up inputs are valid."""
        seen = answer.observation
        stopped = seen is not None and seen.last_stage is Stage.INFER and not answer.finding.verdict.good
        checks = self._checks(answer)
        return stopped or any(one.kind or one.output.nans < one.output.expected_nans for one in checks)

    def _checks(self, answer: CellAnswer) -> list[OutputCheck]:
        criteria = self.matrix.criteria.within(self.setup.tolerance)
        return list(output_checks(answer.observation, criteria)) if answer.observation else []

    def _by_reference(self) -> Ready | Finding:
        return with_reference(self.requests, self.matrix, self.setup)

    def _ask(self, role: Role, setup: Setup, column: Column) -> CellAnswer:
        return self.requests.ask(role, Ready(setup.replace(checks=(Check.OUTPUTS,))).at(self.row, column))


def _is_better(new: Finding, old: Finding) -> bool:
    if new.verdict.bad and old.verdict.bad and new.error is not None and old.error is not None:
        return new.error < old.error and not same_failure(new, old)
    return new.verdict.good
