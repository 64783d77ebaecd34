"""A night as text, as notifications, as JUnit XML and as an exit code."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from xml.etree.ElementTree import Element, SubElement

from farm.records.base import digest_of
from farm.records.nightly import NightReport, NightStatus, Notice, RowResult
from farm.records.report import RowChange
from farm.records.verdicts import ChangeType, Verdict
from farm.report import junit
from farm.report.answer.phrases import listing, row_label
from farm.report.answer.sentences import build_statements, change_statement, when
from farm.report.answer.statements import CAUSE_LENGTH
from farm.report.gates import FINISHED, GATE_MET, NO_ANSWER, FailOn
from farm.report.text import one_line


def headline(night: NightReport) -> str:
    """`int8 on 2026.6.0.dev20261224: regressed`."""
    return one_line(f"{night.job}{f' on {night.version}' if night.version else ''}: {night.status.words}")


def render_night(night: NightReport) -> str:
    known = f"Known failures ({night.issue})" if night.issue else "Known failures"
    sections = {
        "New regressions": _changes(night.regressions),
        "New fixes": _changes(night.fixes),
        "Other changes": _changes(night.other_changes),
        known: map(_result, night.known_failures),
        "Not tested": map(_result, night.not_tested),
        "Working": map(_result, night.passed),
    }
    lines = [headline(night)]
    for title, entries in sections.items():
        if found := [f"    {entry}" for entry in entries]:
            lines += [f"  {one_line(title)}", *found]
    lines += [f"  {one_line(note)}" for note in night.notes]
    if night.run is not None:
        lines.append(f"  `farm report {night.run}` shows the run.")
    return "\n".join(lines)


def notices(night: NightReport) -> list[Notice]:
    """One for each change, however many rows show it, in the order in which the changes happened."""
    made = []
    for alike in _grouped(sorted(night.changes, key=lambda change: change.after)):
        change = alike[0]
        issue = [f"Issue: {night.issue}"] if night.issue else []
        made.append(
            Notice(
                key=digest_of(repr((night.job, *map(str, _identity(change))))),
                title=one_line(f"{night.job} {change.type} {when(change, 'openvino')}"),
                body="\n".join([*_tell(alike), *issue, f"Details: farm report {night.run}"]),
                alarming=change.type is not ChangeType.FIXED,
            )
        )
    return made


def night_exit_code(nights: Sequence[NightReport], fail_on: FailOn | None) -> int:
    """A night on which nothing was tested never earns 0, which a CI server would show as green."""
    if fail_on is FailOn.REGRESSION and any(one.status is NightStatus.REGRESSED for one in nights):
        return GATE_MET
    if fail_on is FailOn.FAILURE and any(one.new_failures or one.known_failures for one in nights):
        return GATE_MET
    answered = all(
        (one.passed or one.new_failures or one.known_failures) and not one.lab_failed for one in nights
    )
    return FINISHED if answered else NO_ANSWER


def render_nights_junit(nights: Sequence[NightReport]) -> str:
    """A suite per job and a case per row. Cases keep their names each night, for the CI's history."""
    return junit.document("farm nightly", [_suite(night) for night in nights])


def _suite(night: NightReport) -> Element:
    suite = junit.new_suite(night.job, night.started)
    rows = (*night.new_failures, *night.known_failures, *night.not_tested, *night.passed)
    for row in rows:
        junit.add_case(suite, night.job, row_label(row.axes), row.verdict, row.message)
    if not rows:
        verdict = Verdict.UNTESTABLE if night.status is NightStatus.NO_NEW_BUILD else Verdict.ERROR
        message = " ".join(night.notes) or night.status.words
        junit.add_case(suite, night.job, "nightly build", verdict, message)
    SubElement(suite, "system-out").text = render_night(night)
    return suite


def _changes(changes: Sequence[RowChange]) -> Iterator[str]:
    for alike in _grouped(changes):
        first, *rest = _tell(alike)
        yield first
        yield from (f"  {line}" for line in rest)


def _tell(alike: Sequence[RowChange]) -> list[str]:
    told = change_statement(alike[0], listing([row_label(one.axes) for one in alike]), "openvino")
    return [str(told), *(str(one).removesuffix(".") for one in build_statements(alike[0], "openvino"))]


def _result(row: RowResult) -> str:
    said = "compiles, but nothing was run" if row.verdict is Verdict.COMPILES else row.message
    return one_line(row_label(row.axes) + (f": {one_line(said, CAUSE_LENGTH)}" if said else ""))


def _grouped(changes: Sequence[RowChange]) -> list[list[RowChange]]:
    groups = defaultdict(list)
    for change in changes:
        groups[_identity(change)].append(change)
    return list(groups.values())


def _identity(change: RowChange) -> tuple[str | None, ...]:
    return change.type, change.before, change.after, change.signature
