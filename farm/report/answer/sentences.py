"""The answer in sentences: what changed, what still fails and what works. Rows with one story share one."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import replace

from farm.judge.changes import differing_errors
from farm.records.report import Cell, Change, KnownChange, RowReport, RunReport
from farm.records.verdicts import ChangeType, Verdict
from farm.report.answer import phrases
from farm.report.answer.caveats import caveats, incompleteness
from farm.report.answer.phrases import Axes, Namer
from farm.report.answer.statements import Statement, Topic
from farm.report.answer.triage import SEARCHES, findings
from farm.report.text import counted


def answer(report: RunReport) -> list[str]:
    return [str(statement) for statement in statements(report)]


def statements(report: RunReport, *, workarounds: bool = True) -> list[Statement]:
    """Most important first. A format that lists the `workarounds` itself leaves them out."""
    namer = Namer(report)
    found = findings(report, workarounds=workarounds)
    story = [*_changes(report, namer), *_endings(report, namer)]
    return [
        *incompleteness(report),
        *([*found, *story] if report.kind in SEARCHES else [*story, *found]),
        *caveats(report, namer),
    ]


def tell_change(axes: Axes, change: Change, across: str = "openvino") -> str:
    return str(change_statement(change, phrases.row_label(axes), across))


def when(change: Change, across: str) -> str:
    if change.is_open:
        before, after = (phrases.column_name(across, label) for label in (change.before, change.after))
        return f"between {before} and {after}"
    return phrases.at_column(across, change.after)


def change_statement(change: Change, where: str, across: str) -> Statement:
    asides = []
    if change.gap:
        gap = (
            phrases.listing(change.gap)
            if len(change.gap) < 3
            else counted(len(change.gap), phrases.column_noun(across))
        )
        asides.append(f"with {gap} untested in between")
    if isinstance(change, KnownChange) and change.before_run != change.after_run:
        asides.append(f"as runs {change.before_run} and {change.after_run} show together")
    if not change.confirmed:
        asides.append("not confirmed by repeats")
    if change.also_changed:
        asides.append(f"unless the cause is that {phrases.listing(change.also_changed)} changed too")
    if change.type is not ChangeType.CHANGED:
        verb = change.type.capitalize()
    elif _between_failures(change) and not change.diff:
        verb = "Fails differently"
    else:
        verb = "Prints something else" if change.diff else "Outputs change"
        asides.append("and no reference says which side is right")
    rest = ", ".join([f" on {where}" if where else "", *asides])
    fails_before = change.type is ChangeType.FIXED or change.after_signature is None
    if change.type.of_a_lack:
        fails_before = change.type is ChangeType.GAINED
        lacking = phrases.at_column(across, change.before if fails_before else change.after)
        rest += f". Something that the repro needs is missing {lacking}"
    return Statement(
        Topic(change.type),
        f"{verb} {when(change, across)}",
        rest,
        cause=change.message,
        cell=change.before_cell if fails_before else change.after_cell,
        changes=(change,),
        before=change.before_message if change.message not in (None, change.before_message) else None,
    )


def _between_failures(change: Change) -> bool:
    return change.before_signature is not None and change.after_signature is not None


def told_together(report: RunReport) -> list[list[tuple[Axes, Change]]]:
    """For each sentence about a change, its rows."""
    stories: dict[Hashable, list[tuple[Axes, Change]]] = defaultdict(list)
    for row in report.rows:
        slow = {cell.message for cell in row.cells if cell.costs_more}
        for change in row.changes:
            # Slowdowns share a signature, but each has figures of its own.
            figures = change.message if change.message in slow else None
            what = (change.type, change.subject, figures, _between_failures(change), change.confirmed)
            stories[change.before, change.after, change.gap, change.also_changed, what].append(
                (row.axes, change)
            )
    return list(stories.values())


def _changes(report: RunReport, namer: Namer) -> Iterator[Statement]:
    places = {label: place for place, label in enumerate(report.columns)}
    others = {cell.id for row in report.rows for cell in row.cells if cell.matches_bug is False}
    for story in sorted(told_together(report), key=lambda story: places[story[0][1].after]):
        change = story[0][1]
        told = change_statement(change, namer.rows([axes for axes, _ in story]), report.across)
        told = replace(told, changes=tuple(one for _, one in story))
        yield (
            replace(told, rest=f"{told.rest}, but this is not the job's bug") if told.cell in others else told
        )
        if report.bisects:
            yield from build_statements(change, report.across)


def build_statements(change: Change, across: str) -> Iterator[Statement]:
    """The builds on both sides of a change, and the commits between them."""
    last, first = phrases.SIDES[change.type]
    for title, label, build, cell in (
        (last, change.before, change.before_build, change.before_cell),
        (first, change.after, change.after_build, change.after_cell),
    ):
        lead = f"{title}, of those tested:" if change.gap else f"{title}:"
        rest = f" {phrases.column_name(across, label)}" + (f", build {build}" if build else "")
        yield Statement(Topic.BUILDS, lead, rest, cell=cell)
    if change.before_commit and change.after_commit:
        log = f"git log {change.before_commit}..{change.after_commit}"
        yield Statement(Topic.BUILDS, "To read what changed", cause=log, code=True)
    elif link := phrases.compare_link(change.before_build, change.after_build):
        yield Statement(Topic.BUILDS, "Commits", link=link)
        if all(".dev" in label for label in (change.before, change.after)):
            span = link.rpartition("/")[2].replace("...", "..")
            command = f"farm bisect JOB --repo openvino --commits {span} --build BUILD_COMMAND"
            yield Statement(
                Topic.BUILDS, "To find the commit", ", in a clone of OpenVINO", command, code=True
            )


def _endings(report: RunReport, namer: Namer) -> Iterator[Statement]:
    """How each row ends, unless its last change has said it all."""
    stories: dict[Statement, list[tuple[Axes, int | None]]] = defaultdict(list)
    for row in report.rows:
        if told := _ending(row, report, namer):
            stories[replace(told, cell=None)].append((row.axes, told.cell))
    for told, rows in sorted(stories.items(), key=lambda story: story[0].topic is Topic.WORKING):
        where = namer.rows([axes for axes, _ in rows])
        yield replace(told, rest=f" on {where}{told.rest}", cell=rows[0][1])


def _ending(row: RowReport, report: RunReport, namer: Namer) -> Statement | None:
    tested = [cell for cell in row.cells if cell.verdict.tested]
    if not tested:
        return None
    last = tested[-1]
    changes = [change for change in row.changes if not change.type.of_a_lack]
    if all(cell.verdict.good for cell in tested):
        verb = "Passes" if all(cell.verdict is Verdict.PASS for cell in tested) else "Compiles"
        lead, rest = _throughout(verb, tested, namer)
        return Statement(Topic.WORKING, lead, f"{rest}, with made-up inputs" if last.made_up else rest)
    if last.verdict.good:
        return None if changes else _unplaced(tested, namer)
    cause = None if changes and changes[-1].signature == last.signature else last.message
    verb = "differs from a disputed reference" if last.disputed else "fails"
    verb = "prints something else" if last.only_prints_otherwise else verb
    if all(cell.verdict.bad for cell in tested):
        lead, rest = _throughout(verb.capitalize(), tested, namer)
        rest += _errors(tested[0], last, namer)
    elif changes and changes[-1].after_cell == last.id and last.version == report.columns[-1]:
        return None
    else:
        lead = f"Still {verb} {namer.at([last.version])}"
        rest = (
            ""
            if last.version == report.columns[-1]
            else f", the last {phrases.column_noun(namer.across)} tested"
        )
    return Statement(Topic.FAILING, lead, rest, cause, last.id)


def _errors(first: Cell, last: Cell, namer: Namer) -> str:
    """The last cell's message holds its own error, which must not be taken for that of the whole row."""
    if not (figures := differing_errors(first, last)):
        return ""
    before, after = (namer.at([cell.version]) for cell in (first, last))
    return f", with an error of {figures[0]} {before} and {figures[1]} {after}"


def _throughout(verb: str, tested: list[Cell], namer: Namer) -> tuple[str, str]:
    labels = [cell.version for cell in tested]
    if len(labels) < 3:
        return f"{verb} {namer.at(labels)}", ""
    return (
        f"{verb} in all {counted(len(labels), phrases.column_noun(namer.across))} tested",
        f", {namer.columns(labels)}",
    )


def _unplaced(tested: list[Cell], namer: Namer) -> Statement:
    """A failure that ends somewhere among cells that have yet to run."""
    bad = [cell for cell in tested if cell.verdict.bad]
    lead = f"Fails {namer.at(cell.version for cell in bad)}"
    return Statement(
        Topic.FAILING, lead, f", but not {namer.at([tested[-1].version])}", bad[-1].message, bad[-1].id
    )
