"""Reads the keys that say how cells are judged."""

from collections.abc import Mapping

from farm.job.document import YamlNode
from farm.job.read import values
from farm.records.job import check_bug
from farm.records.matrix import Bug, Criteria
from farm.records.setup import Check

_QUOTE_IT = {"text": "Plain text needs no key: write `bug: TEXT`."}


def read_criteria(fields: Mapping[str, YamlNode]) -> Criteria:
    tolerance = fields.get("tolerance")
    by_output = tolerance.entries("") if tolerance and isinstance(tolerance.value, dict) else None
    return Criteria(
        bug=_bug(fields["bug"]) if "bug" in fields else None,
        tolerance=tolerance.read(values.tolerance) if tolerance and by_output is None else None,
        tolerances={name: node.read(_limit) for name, node in (by_output or {}).items()},
        allow_nan="allow" in fields
        and fields["allow"].value != []
        and any(fields["allow"].each(values.allowance)),
    )


def read_checks(fields: Mapping[str, YamlNode]) -> tuple[Check, ...]:
    asked = fields["check"].each(values.check) if "check" in fields else (Check.OUTPUTS,)
    # Every other check compiles on its way, so naming `compile` beside it changes nothing.
    return tuple(check for check in Check if check in asked and check is not Check.COMPILE) or (
        Check.COMPILE,
    )


def _bug(node: YamlNode) -> Bug:
    if not isinstance(node.value, dict):
        return node.read(lambda text: check_bug(Bug(pattern=text)))
    fields = node.fields(["regex"], "", _QUOTE_IT)
    if "regex" not in fields:
        raise node.mistake("`bug` is text, or `{regex: 'PATTERN'}`.")
    return fields["regex"].read(lambda text: check_bug(Bug(pattern=text, regex=True)))


def _limit(text: str) -> float | None:
    return None if text.lower() == "ignore" else values.tolerance(text)
