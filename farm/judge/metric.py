"""`metric`: holds a number that the repro prints against the job's limits."""

import math
import re

from farm.judge.failures import one_line
from farm.judge.log_patterns import LONGEST_LINE, users_matches
from farm.judge.printed_text import NUMBER
from farm.judge.signatures import signature_from
from farm.records.printed import Metric
from farm.records.reasons import Code
from farm.records.verdicts import Finding, Kind, Verdict, untestable

_VALUE = re.compile(
    r"(?<![a-z\d])"  # Not the 32 of `float32`.
    rf"(?:[-+]?[1-9]\d{{0,2}}(?:,\d{{3}})+(?:\.\d+)?(?!\d)|{NUMBER}|[-+]?(?:nan|inf(?:inity)?)\b)",
    re.IGNORECASE,
)
_LONGEST_VALUE = 400


def with_metric(success: Finding, metric: Metric, log: str) -> Finding:
    """Each value that was printed must be within the limits. The finding gets the worst."""
    readings = _readings(metric.regex, log)
    if not readings:
        return untestable(Code.METRIC_UNPRINTED, regex=metric.regex)
    value, at = max(readings, key=lambda reading: _excess(reading[0], metric))
    if _excess(value, metric) <= 0:
        return success.replace(metric=value)
    if not math.isfinite(value):
        fault = str(value)
    elif metric.max is not None and value > metric.max:
        fault = f"{value:.10g}, above the limit of {metric.max:.10g}"
    else:
        fault = f"{value:.10g}, below the limit of {metric.min:.10g}"
    # A line is quoted from its start, so that no secret loses the part by which it is found.
    line = log[log.rfind("\n", 0, at) + 1 :][:LONGEST_LINE].partition("\n")[0]
    return Finding(
        verdict=Verdict.FAIL,
        kind=Kind.METRIC,
        signature=signature_from("weak", Kind.METRIC),
        weak=True,
        message=one_line(f"the metric is {fault}: {line}"),
        metric=value if math.isfinite(value) else None,
    )


def _readings(pattern: str, log: str) -> list[tuple[float, int]]:
    """Each value, and where in the log it is."""
    readings = []
    for match in users_matches(pattern, log):
        start, end = next((span for span in match.regs[1:] if span[0] >= 0), match.span())
        # The number is read to its own end, since `([\d.]+)` would take 1.5e-07 for 1.5.
        found = _VALUE.search(log[start : end + _LONGEST_VALUE])
        if found and start + found.start() < end:
            readings.append((float(found[0].replace(",", "")), start))
    return readings


def _excess(value: float, metric: Metric) -> float:
    """How far it is beyond the nearer limit. Negative if it is within the limits."""
    if not math.isfinite(value):
        return math.inf
    above = -math.inf if metric.max is None else value - metric.max
    return max(above, -math.inf if metric.min is None else metric.min - value)
