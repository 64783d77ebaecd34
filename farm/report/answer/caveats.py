"""What a reader must know before trusting the answer: what did not run, and what a result cannot show."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterator

from farm.records.modes import Mode
from farm.records.npus import VIRTUAL_NPUS
from farm.records.reasons import Code, Reason
from farm.records.report import Cell, RunReport
from farm.records.runs import RunState
from farm.records.verdicts import ControlFailure, Verdict
from farm.report.answer.phrases import EMULATED_MEANS, Namer, column_name
from farm.report.answer.statements import Block, Statement, Topic, blocks
from farm.report.reasons import tell
from farm.report.text import counted
from farm.report.wrong_values import tell_values

WORST_VALUES = "Worst values"
_MOST_OF_A_KIND = 6
_NUMBERS = re.compile(r"\d+")


def incompleteness(report: RunReport) -> Iterator[Statement]:
    verdicts = Counter(cell.verdict for row in report.rows for cell in row.cells)
    missing = verdicts[Verdict.PENDING] + verdicts[Verdict.CANCELLED]
    share = f", with no verdict for {missing:,} of {counted(verdicts.total(), 'cell')}" if missing else ""
    if report.state is RunState.CANCELLED:
        yield Statement(Topic.INCOMPLETE, "This run was cancelled", f"{share}, so its answer is incomplete")
    elif missing or not report.state.ended:
        yield Statement(Topic.INCOMPLETE, "This run has not finished", f"{share}, so its answer may change")
    elif not any(verdict.tested for verdict in verdicts):
        yield Statement(Topic.INCOMPLETE, "No cell could be tested", ", so this run has no answer")
    if report.failed_prepare is not None:
        rest = f"; the log of cell {report.failed_prepare} says why"
        yield Statement(Topic.INCOMPLETE, "The job's prepare step failed", rest, cell=report.failed_prepare)


def caveats(report: RunReport, namer: Namer) -> Iterator[Statement]:
    def each(
        key: Callable[[Cell], Hashable],
        topic: Topic,
        lead: str,
        quote: str | Callable[[Block], tuple[str, str | None]],
    ) -> Iterator[Statement]:
        found = list(blocks(report, key))
        for block in found[:_MOST_OF_A_KIND]:
            aside, cause = (quote, None) if isinstance(quote, str) else quote(block)
            rest = f" {namer.at(block.columns)} on {namer.rows(block.rows)}{aside}"
            yield Statement(topic, lead, rest, cause, block.cells[0].id)
        if more := sum(len(block.cells) for block in found[_MOST_OF_A_KIND:]):
            yield Statement(topic, lead, f" in {counted(more, 'more cell')}")

    layers = {control.layer for control in report.controls}

    def reason(cell: Cell) -> str:
        # A failing control has a sentence of its own, which quotes the message.
        if cell.why and cell.why.code is Code.CONTROL_FAILS and cell.why.data["layer"] in layers:
            return f"even a plain {cell.why.data['layer']} fails here"
        return tell(cell.why)

    def reason_of(verdict: Verdict) -> Callable[[Cell], Hashable]:
        return lambda cell: cell.verdict is verdict and (_NUMBERS.sub("0", reason(cell)),)

    def why(block: Block) -> tuple[str, str | None]:
        alike = len({reason(cell) for cell in block.cells}) == 1
        return "" if alike else ", for reasons such as", reason(block.cells[0])

    yield from each(reason_of(Verdict.ERROR), Topic.ERROR, "Lab error", why)
    yield from (_control(control, report, namer) for control in report.controls)
    yield from (Statement(Topic.SUMMARY, "", note) for note in report.notes)
    yield from each(_other_cause, Topic.SUMMARY, "A failure with another cause", _tell_other_cause)
    yield from each(other_printing, Topic.SUMMARY, "Passes, but prints something else", _both_texts)
    yield from each(
        lambda cell: cell.matches_bug is False and (cell.signature,),
        Topic.NOTE,
        "A failure other than the job's bug",
        lambda block: ("", block.cells[0].message),
    )
    yield from _wrong_values(report, namer)
    flaky = ": only some attempts fail, which counts as failing"
    yield from each(lambda cell: cell.verdict is Verdict.FLAKY, Topic.NOTE, "Flaky", flaky)
    yield from each(reason_of(Verdict.UNTESTABLE), Topic.UNTESTED, "Not tested", why)
    yield from each(_unwitnessed, Topic.NOTE, "Not witnessed", ": farm did not see the device being used")
    yield from each(
        _notes, Topic.NOTE, "Note", lambda block: (f": {'; '.join(_notes(block.cells[0]))}", None)
    )
    yield from each(
        _sets_tried,
        Topic.NOTE,
        "Inputs were made up",
        lambda block: (f": farm tried {_sets_tried(block.cells[0])}. A bug may need your own `inputs`", None),
    )
    yield from (Statement(Topic.NOTE, "Reference outputs:", f" {source}") for source in report.references)
    virtual = {
        row.axes.get("device") for row in report.rows for cell in row.cells if not cell.mode.runs_kernels
    }
    if virtual & VIRTUAL_NPUS.keys():
        rest = ": the NPU's real compiler builds the model, but nothing runs and no output is checked"
        yield Statement(Topic.NOTE, "Virtual NPUs only compile", rest)
    if virtual - VIRTUAL_NPUS.keys():
        rest = ": the real driver builds the kernels, but nothing runs and no output is checked"
        yield Statement(Topic.NOTE, "Virtual GPUs only compile", rest)
    if any(cell.mode is Mode.EMULATED for row in report.rows for cell in row.cells):
        yield Statement(Topic.NOTE, "The GPU is emulated", f": {EMULATED_MEANS}")


def _wrong_values(report: RunReport, namer: Namer) -> Iterator[Statement]:
    """Of each row's last wrong cell. The page has those of the others."""
    wrong = [(row, [cell for cell in row.cells if cell.wrong_values]) for row in report.rows]
    for row, cell in [(row, cells[-1]) for row, cells in wrong if cells][:_MOST_OF_A_KIND]:
        rest = f" {namer.at([cell.version])} on {namer.rows([row.axes])}"
        yield Statement(Topic.NOTE, WORST_VALUES, rest, tell_values(cell), cell.id)


def _other_cause(cell: Cell) -> tuple[str, ...]:
    rerun = next((one.data for one in cell.remarks if one.code is Code.RAN_AGAIN), None)
    return tuple(tell(rerun[key]) for key in ("names", "values", "message")) if rerun else ()


def _tell_other_cause(block: Block) -> tuple[str, str]:
    names, values, message = _other_cause(block.cells[0])
    cause = f". It comes from the change of {names}, so the verdict is from a run with {values}"
    return f"{cause}. The first run said", message


def _notes(cell: Cell) -> tuple[str, ...]:
    """Without those that have sentences of their own, which many cells can share."""
    apart = (Code.FLAKY, Code.RAN_AGAIN, Code.PASSED_ON_MADE_UP, Code.PRINTS_OTHERWISE)
    return tuple(tell(remark) for remark in cell.remarks if remark.code not in apart)


def _sets_tried(cell: Cell) -> str:
    return next((tell(one.data["sets"]) for one in cell.remarks if one.code is Code.PASSED_ON_MADE_UP), "")


def other_printing(cell: Cell) -> Reason | None:
    return next((remark for remark in cell.remarks if remark.code is Code.PRINTS_OTHERWISE), None)


def _both_texts(block: Block) -> tuple[str, str | None]:
    remark = other_printing(block.cells[0])
    assert remark is not None
    advice = ". The repro asserts nothing, so add `check: stdout` or a `metric` to judge this"
    return advice, "{after} (before: {before})".format_map(remark.data)


def _unwitnessed(cell: Cell) -> bool:
    return cell.verdict.tested and not cell.witnessed and Reason.of(Code.UNWITNESSED) not in cell.remarks


def _control(control: ControlFailure, report: RunReport, namer: Namer) -> Statement:
    fails = f"even a plain {control.layer} fails"
    driver = "the system driver" if control.driver == "system" else f"driver {control.driver}"
    named = control.driver is not None and report.across != "driver"
    # In a bisect the column before may be far away, so only a matrix can say where a driver stops.
    if named and control.last_good and control.versions[-1] == report.columns[-1] and not report.bisects:
        first = column_name(report.across, control.versions[0])
        lead = f"{driver[0].upper()}{driver[1:]} stops working at {first}"
        return Statement(Topic.CONTROL, lead, f" on {control.device}: {fails}", control.message)
    rest = f" {namer.at(control.versions)} on {control.device}" + (f" with {driver}" if named else "")
    if control.last_good:
        rest += f", though it works {namer.at([control.last_good])}"
    return Statement(Topic.CONTROL, f"E{fails[1:]}", rest, control.message)
