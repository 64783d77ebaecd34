"""What differs between two cells besides their column, and how to run one cell with the other's."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from farm.judge.changes import same_failure
from farm.plan.requests import CellAnswer, Evidence
from farm.records.matrix import Column
from farm.records.reasons import Code
from farm.records.setup import Setup
from farm.records.verdicts import Finding, Verdict, error, pending, untestable

BEFORE, AFTER = 0, 1


class What(Enum):
    PACKAGE = auto()
    PYTHON = auto()
    HOST = auto()


@dataclass(frozen=True, slots=True)
class Suspect:
    what: What
    name: str
    values: tuple[str, str]
    """Before the change and after it."""

    @property
    def swappable(self) -> bool:
        """OpenVINO, its GenAI and its tokenizers work only in matching versions."""
        return not self.name.startswith("openvino") or self.name == "openvino-telemetry"


def find_suspects(columns: tuple[Column, Column], before: Evidence, after: Evidence) -> list[Suspect]:
    """A package that only one side has counts as part of its column, which brought it in."""
    if before.observation is None or after.observation is None:
        return []
    old, new = before.observation, after.observation
    chosen = {name for column in columns for name in _chosen_by(column)}
    found = [
        Suspect(What.PACKAGE, name, (version, new.packages.get(name, version)))
        for name, version in sorted(old.packages.items())
    ]
    if old.python and new.python:
        found.append(Suspect(What.PYTHON, "Python", (_minor(old.python), _minor(new.python))))
    # A host that ran both sides has shown that the change is not its own.
    if before.hosts and after.hosts and set(before.hosts).isdisjoint(after.hosts):
        found.append(Suspect(What.HOST, "host", (before.hosts[0], after.hosts[0])))
    return [one for one in found if one.name not in chosen and one.values[BEFORE] != one.values[AFTER]]


def names_of(suspects: Sequence[Suspect]) -> str:
    return ", ".join(one.name for one in suspects)


def values_of(suspects: Sequence[Suspect], side: int) -> str:
    return ", ".join(f"{one.name} {one.values[side]}" for one in suspects)


@dataclass(frozen=True, slots=True)
class Swap:
    """Gives a cell the values that the suspects have on one side of a change."""

    key: str
    suspects: tuple[Suspect, ...]
    side: int

    def apply(self, setup: Setup) -> Setup:
        environment, target = setup.environment, setup.target
        packages = dict(environment.packages)
        for one in self.suspects:
            value = one.values[self.side]
            if one.what is What.PACKAGE:
                extras, bracket, _ = packages.get(one.name, "").rpartition("]")
                packages[one.name] = f"{extras}{bracket}=={value}"
            elif one.what is What.PYTHON:
                environment = environment.replace(python=value)
            else:
                target = target.replace(host=value)
        environment = environment.replace(packages=dict(sorted(packages.items())))
        return setup.replace(environment=environment, target=target)


@dataclass(frozen=True, slots=True)
class OtherCause:
    """A failure that was shown to come from the suspects. Each cell that has it runs again with the swap."""

    failure: Finding
    columns: range
    swap: Swap
    attempts: int

    def explains(self, column: int, finding: Finding) -> bool:
        return column in self.columns and finding.verdict.bad and same_failure(finding, self.failure)

    def verdict(self, first: Finding, rerun: CellAnswer) -> Finding:
        """The cell's finding, from its first run and the one with the swap."""
        again, suspects = rerun.finding, self.swap.suspects
        if again.verdict is Verdict.PENDING:
            return pending(Code.AWAITS_RERUN)
        if again.verdict.bad and same_failure(again, first):
            return first
        data = {
            "names": names_of(suspects),
            "values": values_of(suspects, self.swap.side),
            "message": first.message,
        }
        if again.verdict is Verdict.ERROR:
            return error(Code.RERUN_ERROR, cause=again.why, **data)
        # An old build may break in ways of its own on packages that are newer than it.
        if again.verdict.good or (again.verdict.bad and self.swap.side == BEFORE):
            return again.remarking(Code.RAN_AGAIN, cell=rerun.cell, **data)
        return untestable(Code.OTHER_CAUSE, **data)


def _chosen_by(column: Column) -> Iterator[str]:
    yield from column.packages
    if column.openvino or column.without_openvino:
        yield "openvino"
    if column.python:
        yield "Python"


def _minor(python: str) -> str:
    return ".".join(python.split(".")[:2])
