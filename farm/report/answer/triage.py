"""What a search for workarounds or a reduction found, in sentences."""

from collections.abc import Iterator

from farm.judge.rewording import is_reworded
from farm.records.report import RunReport
from farm.records.triage import Reduction, Stop, Tried, Workaround
from farm.records.verdicts import Kind, Verdict
from farm.report.answer.phrases import column_name, listing
from farm.report.answer.statements import Statement, Topic
from farm.report.text import counted

SEARCHES = ("workarounds", "reduce")
"""The kinds of run that start from one failing cell, and alter its repro."""
_STOPS = {
    None: "; the search has not finished",
    Stop.MINIMAL: "",
    Stop.BUDGET: "; the time budget ran out, and a larger `--budget` goes on from here",
    Stop.ERROR: "; a lab error stopped the search",
}


def findings(report: RunReport, *, workarounds: bool = True) -> Iterator[Statement]:
    if report.reduction:
        yield from _reduction(report.reduction, report)
    for one in report.workarounds if workarounds else ():
        yield Statement(Topic.WORKING, f"Workaround: {one.change}", _evidence(one), one.code, code=True)
    if report.tried and not report.workarounds and report.state.ended:
        yield Statement(Topic.FAILING, "No workaround was confirmed")
    yield from _rejected(report.tried, report)


def tell_workaround(one: Workaround) -> str:
    """A sentence that stands alone, with its `code`."""
    told = f"For {one.version} on {one.device}, use {one.change}{_evidence(one)}"
    return f"{told}: `{one.code}`" if one.code else f"{told}."


def _evidence(one: Workaround) -> str:
    if one.verdict is Verdict.COMPILES:
        return (
            f" (compiled {one.attempts} times of {one.attempts}; nothing was run, so outputs are unchecked)"
        )
    return f" (passed {one.attempts} times of {one.attempts})"


def _rejected(tried: tuple[Tried, ...], report: RunReport) -> Iterator[Statement]:
    failures = [cell for row in report.rows for cell in row.cells if cell.verdict.bad]

    def is_known(one: Tried) -> bool:
        return any(
            one.signature == cell.signature
            or (cell.kind is Kind.EXCEPTION and is_reworded(one.message or "", cell.message or ""))
            for cell in failures
        )

    if same := [one.change for one in tried if one.verdict.bad and is_known(one)]:
        yield Statement(Topic.SUMMARY, "No help:", f" {listing(same)}")
    for one in tried:
        if one.verdict.bad and not is_known(one):
            yield Statement(Topic.SUMMARY, "Fails differently", f" with {one.change}", one.message)
        elif one.verdict is Verdict.ERROR:
            yield Statement(Topic.ERROR, "Lab error", f" while trying {one.change}", one.message)
        elif one.verdict is Verdict.UNTESTABLE:
            yield Statement(Topic.UNTESTED, "Could not try", f" {one.change}", one.message)
    if waiting := [one.change for one in tried if one.verdict is Verdict.PENDING]:
        yield Statement(Topic.SUMMARY, "No answer yet", f" for {listing(waiting)}")


def _reduction(reduction: Reduction, report: RunReport) -> Iterator[Statement]:
    before = counted(reduction.original_operations, "operation")
    if reduction.operations < reduction.original_operations:
        lead = f"Reduced from {before} to {reduction.operations:,}"
    else:
        lead = f"Not reduced from its {before}"
    types = f" ({listing(reduction.types)})" if reduction.types else ""
    rest = ", which fail in the same way" if reduction.operations > 1 else ", which fails in the same way"
    rest += " (confirmed by repeats)" if reduction.confirmed else " (not confirmed by repeats)"
    yield Statement(Topic.SUMMARY, lead, types + rest + _STOPS[reduction.stop])
    if reduction.layer:
        layer = f"{reduction.layer} ({reduction.layer_type})"
        yield Statement(Topic.FAILING, "The first layer that goes wrong", cause=layer)
    if reduction.works_in:
        where = column_name(report.across, reduction.works_in)
        yield Statement(Topic.WORKING, f"The reduced model works with {where}", ", as the original does")
