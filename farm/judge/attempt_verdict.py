"""Turns one observation into a finding."""

from collections.abc import Iterator

from farm.judge.failures import caused_by, failure_in
from farm.judge.log_patterns import SEARCH_SECONDS, SlowPatternError, line_with_bug, without_source
from farm.judge.outputs import unused_tolerances
from farm.judge.untestable import (
    can_be_witnessed,
    exhausted,
    lab_fault,
    lacking,
    lacks_memory,
    never_applied,
    not_as_asked,
)
from farm.records.hosts import DeviceKind
from farm.records.kinds import JOB_KINDS
from farm.records.matrix import Bug, Criteria
from farm.records.observation import Ending, Observation, Stage
from farm.records.protocol import Work
from farm.records.reasons import Code, Reason
from farm.records.setup import CUT_MODEL, Cache, Setup
from farm.records.verdicts import Finding, Kind, Verdict, error, untestable

RULES_VERSION = 2
"""Raise it when a rule changes: a run that goes on then has its stored observations judged again."""


def judge_attempt(setup: Setup, criteria: Criteria, observation: Observation, log: str) -> Finding:
    if observation.fault:
        return error(Code.QUOTED, text=observation.fault)
    if observation.obstacle:
        return untestable(Code.QUOTED, text=observation.obstacle)
    try:
        finding = _judge(setup, criteria, observation, without_source(log))
    except SlowPatternError as pattern:
        finding = untestable(Code.SLOW_PATTERN, pattern=pattern, seconds=f"{SEARCH_SECONDS:g}")
    witness = observation.witness
    remarks = tuple(_remarks(setup, criteria, observation)) if finding.verdict.tested else ()
    return finding.model_copy(
        update={"witnessed": witness.touched, "build": witness.build, "remarks": remarks}
    )


def passes(work: Work, observation: Observation, log: str) -> bool:
    return judge_attempt(work.setup, work.criteria, observation, log).verdict.good


def _judge(setup: Setup, criteria: Criteria, observation: Observation, log: str) -> Finding:
    failure = failure_in(observation, log, criteria)
    if failure and (fault := lab_fault(observation, log)):
        return error(fault, message=failure.message)
    if failure and observation.ending is Ending.MEMORY and setup.memory is None:
        return untestable(Code.TOO_LARGE)
    if criteria.bug and setup.repro.kind in JOB_KINDS:
        failure = _marked(failure, criteria.bug, log)
    if failure and observation.refused:
        return untestable(Code.QUOTED, text=observation.refused)
    if failure and not failure.matches_bug:
        if exhausted(observation, failure, log):
            return error(Code.EXHAUSTED, message=failure.message)
        if lacks_memory(setup, observation):
            return untestable(Code.MEMORY_REFUSED, message=failure.message)
        if lack := lacking(setup, observation, failure, log):
            return lack
    if other := not_as_asked(setup, observation, failure, log):
        return other
    if failure and observation.stage is Stage.START:
        return error(Code.HARNESS_ENDED, message=failure.message)
    return failure or _success(setup, observation)


def _marked(failure: Finding | None, bug: Bug, log: str) -> Finding | None:
    line = line_with_bug(bug, log)
    if failure is None:
        return None if line is None else caused_by(Kind.LOG, line).model_copy(update={"matches_bug": True})
    matches = line is not None or line_with_bug(bug, failure.message or "") is not None
    return failure.model_copy(update={"matches_bug": matches})


def _success(setup: Setup, observation: Observation) -> Finding:
    witness = observation.witness
    if witness.touched and not witness.compiles:
        return untestable(Code.NEVER_COMPILED)
    if setup.traits.runs_model:
        ran = witness.compiles if setup.compile_only else witness.inferences
        if not ran:
            return untestable(Code.NEVER_RAN)
    if unapplied := never_applied(setup, observation):
        return unapplied
    if setup.cache is Cache.WARM and witness.loaded_from_cache is False:
        return untestable(Code.CACHE_MISSED)
    return Finding(verdict=Verdict.COMPILES if setup.compile_only else Verdict.PASS)


def _remarks(setup: Setup, criteria: Criteria, observation: Observation) -> Iterator[Reason]:
    fallback = observation.witness.fallback
    if fallback and not fallback.total:
        yield Reason.of(Code.PARTLY_EAGER)
    elif fallback and fallback.error and not observation.raised:
        yield Reason.of(Code.SWALLOWED_BY_TORCH)
    if setup.target.kind is not DeviceKind.CPU and not can_be_witnessed(setup, observation):
        yield Reason.of(Code.UNWITNESSED)
    # A part that a reduction has cut out ends in other outputs than the job's model.
    whole = setup.traits.runs_model and CUT_MODEL not in setup.files
    if whole and (unused := unused_tolerances(observation.outputs, criteria)):
        yield unused
