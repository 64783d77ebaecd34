"""Turns one observation into a finding."""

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
from farm.records.matrix import Bug, Criteria
from farm.records.observation import Ending, Observation, Stage
from farm.records.protocol import Work
from farm.records.setup import CUT_MODEL, Cache, CommandRepro, ModelRepro, ScriptRepro, Setup, TorchRepro
from farm.records.verdicts import Finding, Kind, Verdict

RULES_VERSION = 2
"""Raise it when a rule changes: a run that goes on then has its stored observations judged again."""

_TOO_LARGE = "it needs more memory than the host could give. If that is the bug, set `memory` in the job"


def judge_attempt(setup: Setup, criteria: Criteria, observation: Observation, log: str) -> Finding:
    if observation.fault:
        return error(observation.fault)
    if observation.obstacle:
        return untestable(observation.obstacle)
    try:
        finding = _judge(setup, criteria, observation, without_source(log))
    except SlowPatternError as pattern:
        finding = untestable(f"searching the log for /{pattern}/ took over {SEARCH_SECONDS:g} s. Simplify it")
    witness = observation.witness
    notes = _notes(setup, criteria, observation) if finding.verdict.tested else ()
    return finding.model_copy(update={"witnessed": witness.touched, "build": witness.build, "notes": notes})


def passes(work: Work, observation: Observation, log: str) -> bool:
    return judge_attempt(work.setup, work.criteria, observation, log).verdict.good


def error(reason: str) -> Finding:
    return Finding(verdict=Verdict.ERROR, reason=reason)


def untestable(reason: str) -> Finding:
    return Finding(verdict=Verdict.UNTESTABLE, reason=reason)


def pending(reason: str | None = None) -> Finding:
    return Finding(verdict=Verdict.PENDING, reason=reason)


def _judge(setup: Setup, criteria: Criteria, observation: Observation, log: str) -> Finding:
    failure = failure_in(observation, log, criteria)
    if fault := lab_fault(observation, failure, log):
        return error(fault)
    if failure and observation.ending is Ending.MEMORY and setup.memory is None:
        return untestable(_TOO_LARGE)
    if criteria.bug and isinstance(setup.repro, ModelRepro | ScriptRepro | CommandRepro | TorchRepro):
        failure = _marked(failure, criteria.bug, log)
    if failure and observation.refused:
        return untestable(observation.refused)
    if failure and not failure.matches_bug:
        if fault := exhausted(observation, failure, log):
            return error(fault)
        if lacks_memory(setup, observation):
            return untestable(f"the host could not give the memory that it asked for: {failure.message}")
        if reason := lacking(setup, observation, failure, log):
            return untestable(reason)
    if reason := not_as_asked(setup, observation, failure, log):
        return untestable(reason)
    if failure and observation.stage is Stage.START:
        return error(f"the harness ended before the repro began: {failure.message}")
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
        return untestable(
            "no model had finished compiling, yet the repro ended well: does it swallow the error?"
        )
    if isinstance(setup.repro, ModelRepro | TorchRepro):
        ran = witness.compiles if setup.compile_only else witness.inferences
        if not ran:
            return untestable("the process ended without an error before the model had run")
    if reason := never_applied(setup, observation):
        return untestable(reason)
    if setup.cache is Cache.WARM and witness.loaded_from_cache is False:
        return untestable("the second process did not load the model from the cache")
    return Finding(verdict=Verdict.COMPILES if setup.compile_only else Verdict.PASS)


def _notes(setup: Setup, criteria: Criteria, observation: Observation) -> tuple[str, ...]:
    notes = []
    fallback = observation.witness.fallback
    if fallback and not fallback.total:
        notes.append("torch ran part of the model eagerly, without OpenVINO")
    elif fallback and fallback.error and not observation.raised:
        notes.append("torch swallowed the error and ran the model eagerly, without OpenVINO")
    if setup.target.kind is not DeviceKind.CPU and not can_be_witnessed(setup, observation):
        notes.append("the device was pinned by environment variables; its use could not be witnessed")
    # A part that a reduction has cut out ends in other outputs than the job's model.
    whole = isinstance(setup.repro, ModelRepro | TorchRepro) and CUT_MODEL not in setup.files
    if whole and (unused := unused_tolerances(observation.outputs, criteria)):
        notes.append(unused)
    return tuple(notes)
