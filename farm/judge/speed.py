"""Which cells of a row are slow, given how each compares with the tested one before it."""

from collections.abc import Sequence
from dataclasses import dataclass

from farm.judge.signatures import signature_from
from farm.records.timing import Ratio, Speed
from farm.records.verdicts import Finding, Kind, Verdict

_INFERENCE, _COMPILING = "inference", "compiling"
_MADE_GOOD = 1.15
"""Wider than one comparison's limit, since the errors of several multiply."""


@dataclass(frozen=True, slots=True)
class _Shift:
    """Speed changes from the cell before to the one at this place."""

    place: int
    what: str
    ratio: Ratio

    @property
    def slower(self) -> bool:
        return self.ratio.ratio > 1

    @property
    def size(self) -> float:
        return max(self.ratio.ratio, 1 / self.ratio.ratio)


def judge_speeds(
    labels: Sequence[str], findings: Sequence[Finding], speeds: Sequence[Speed]
) -> list[Finding]:
    """Takes a row's passing cells in order, and the speed of each but the first against the one before.

    Slow is relative. A stretch of like speed is slow until the slowdowns before it have been made good,
    or if a speed-up ends it that is larger than the one which began it.
    """
    judged = [findings[0]] + [
        finding.replace(speed=speed.replace(against=label))
        for label, finding, speed in zip(labels, findings[1:], speeds, strict=False)
    ]
    shifts = [shift for place, speed in enumerate(speeds, start=1) if (shift := _shift(place, speed))]
    slow_stretches = 0
    behind = {_INFERENCE: 1.0, _COMPILING: 1.0}
    for into, out in zip([None, *shifts], [*shifts, None], strict=True):
        if into:
            speed = speeds[into.place - 1]
            for what, ratio in ((_INFERENCE, speed.latency), (_COMPILING, speed.compile)):
                if what == into.what or (ratio.differs and ratio.ratio < 1):
                    behind[what] = max(1, behind[what] * ratio.ratio)
        worst = max(behind, key=behind.__getitem__)
        if into and into.slower:
            message = _told(into, labels[into.place], labels[into.place - 1])
        elif behind[worst] > _MADE_GOOD:
            message = f"{worst} still takes {behind[worst]:.3g} times as long as before it slowed down"
        elif out and not out.slower and (into is None or out.size > into.size):
            message = _told(out, labels[out.place - 1], labels[out.place])
        else:
            continue
        slow_stretches += 1
        signature = signature_from(Kind.SLOW, str(slow_stretches))
        for place in range(into.place if into else 0, out.place if out else len(judged)):
            judged[place] = judged[place].replace(
                verdict=Verdict.FAIL, kind=Kind.SLOW, message=message, signature=signature, weak=True
            )
    return judged


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{seconds * 1000:.3g} ms"


def _shift(place: int, speed: Speed) -> _Shift | None:
    if speed.latency.differs:
        return _Shift(place, _INFERENCE, speed.latency)
    return _Shift(place, _COMPILING, speed.compile) if speed.compile.differs else None


def _told(shift: _Shift, slow: str, fast: str) -> str:
    ratio = shift.ratio
    low, high = (ratio.low, ratio.high) if shift.slower else (1 / ratio.high, 1 / ratio.low)
    quick, long = sorted((ratio.seconds, ratio.baseline_seconds))
    return (
        f"{shift.what} takes {shift.size:.3g} times as long in {slow} as in {fast} "
        f"({duration(long)} against {duration(quick)}; 95% interval {low:.3g} to {high:.3g} times)"
    )
