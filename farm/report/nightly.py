"""A night as text, as notifications, as JUnit XML and as an exit code."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from xml.etree.ElementTree import Element, SubElement

from farm.records.base import digest_of
from farm.records.nightly import NightReport, NightStatus, Notice, RowChange, RowResult
from farm.records.verdicts import ChangeType, Verdict
from farm.report import junit
from farm.report.answer.phrases import SIDES, compare_link, listing, row_label
from farm.report.answer.statements import CAUSE_LENGTH
from farm.report.gates import FINISHED, GATE_MET, NO_ANSWER, FailOn
from farm.report.text import counted, one_line


def headline(digest: NightReport) -> str:
    """`int8 on 2026.6.0.dev20261224: regressed`."""
    return one_line(f"{digest.job}{f' on {digest.version}' if digest.version else ''}: {digest.status.words}")


def render_digest(digest: NightReport) -> str:
    known = f"Known failures ({digest.issue})" if digest.issue else "Known failures"
    sections = {
        "New regressions": _changes(digest.regressions),
        "New fixes": _changes(digest.fixes),
        "Other changes": _changes(digest.other_changes),
        known: map(_result, digest.known_failures),
        "Not tested": map(_result, digest.not_tested),
        "Working": map(_result, digest.passed),
    }
    lines = [headline(digest)]
    for title, entries in sections.items():
        if found := [f"    {entry}" for entry in entries]:
            lines += [f"  {one_line(title)}", *found]
    lines += [f"  {one_line(note)}" for note in digest.notes]
    if digest.run is not None:
        lines.append(f"  `farm report {digest.run}` shows the run.")
    return "\n".join(lines)


def notices(digest: NightReport) -> list[Notice]:
    """One for each change, however many rows show it, in the order in which the changes happened."""
    made = []
    for alike in _grouped(sorted(digest.changes, key=lambda change: change.after)):
        change = alike[0]
        issue = [f"Issue: {digest.issue}"] if digest.issue else []
        made.append(
            Notice(
                key=digest_of(repr((digest.job, *map(str, _identity(change))))),
                title=one_line(f"{digest.job} {_what(change)}"),
                body="\n".join([*_tell(alike), *issue, f"Details: farm report {digest.run}"]),
                alarming=change.type is not ChangeType.FIXED,
            )
        )
    return made


def night_exit_code(digests: Sequence[NightReport], fail_on: FailOn | None) -> int:
    """A night on which nothing was tested never earns 0, which a CI server would show as green."""
    if fail_on is FailOn.REGRESSION and any(one.status is NightStatus.REGRESSED for one in digests):
        return GATE_MET
    if fail_on is FailOn.FAILURE and any(one.new_failures or one.known_failures for one in digests):
        return GATE_MET
    answered = all(
        (one.passed or one.new_failures or one.known_failures) and not one.lab_failed for one in digests
    )
    return FINISHED if answered else NO_ANSWER


def render_nights_junit(digests: Sequence[NightReport]) -> str:
    """A suite per job and a case per row. Cases keep their names each night, for the CI's history."""
    return junit.document("farm nightly", [_suite(digest) for digest in digests])


def _suite(digest: NightReport) -> Element:
    suite = junit.empty_suite(digest.job, digest.started)
    for case, tag, message in _cases(digest):
        element = SubElement(suite, "testcase", classname=one_line(digest.job), name=one_line(case))
        if tag:
            SubElement(element, tag, message=one_line(message, 500))
    SubElement(suite, "system-out").text = render_digest(digest)
    return suite


def _cases(digest: NightReport) -> Iterator[tuple[str, str | None, str]]:
    rows = (*digest.new_failures, *digest.known_failures, *digest.not_tested, *digest.passed)
    for row in rows:
        yield row_label(row.axes), junit.TAGS.get(row.verdict), row.message or row.verdict
    if not rows:
        tag = "skipped" if digest.status is NightStatus.NO_NEW_BUILD else "error"
        yield "nightly build", tag, " ".join(digest.notes) or digest.status.words


def _changes(changes: Sequence[RowChange]) -> Iterator[str]:
    for alike in _grouped(changes):
        first, *rest = _tell(alike)
        yield first
        yield from (f"  {line}" for line in rest)


def _tell(alike: Sequence[RowChange]) -> list[str]:
    change = alike[0]
    what, rows = _what(change), listing([row_label(one.axes) for one in alike])
    cause = f": {one_line(change.message, CAUSE_LENGTH)}" if change.message else ""
    lines = [f"{what[0].upper()}{what[1:]} on {rows}{cause}"]
    sides = ((change.before, change.before_build), (change.after, change.after_build))
    for title, (version, build) in zip(SIDES[change.type], sides, strict=True):
        lines.append(f"{title}: {version}" + (f", build {build}" if build else ""))
    if change.gap:
        lines.append(f"{counted(len(change.gap), 'build')} in between could not be tested.")
    if link := compare_link(change.before_build, change.after_build):
        lines.append(f"Commits: {link}")
    return [one_line(line) for line in lines]


def _what(change: RowChange) -> str:
    when = f"between {change.before} and {change.after}" if change.gap else f"in {change.after}"
    return f"{change.type} {when}"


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
