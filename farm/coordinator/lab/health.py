"""Whether a device is well. Pure."""

from collections.abc import Sequence
from dataclasses import dataclass

from farm.judge.attempt_verdict import judge_attempt
from farm.records.builds import Build, Environment, Source
from farm.records.hosts import SYSTEM_DRIVER, Target
from farm.records.matrix import Criteria
from farm.records.messages import Checked
from farm.records.observation import Ending, Observation
from farm.records.setup import ControlRepro, Layer, Setup
from farm.records.verdicts import Verdict
from farm.report.reasons import tell

_CHECK_SECONDS = 120


@dataclass(frozen=True, slots=True)
class Diagnosis:
    next: Setup | None = None
    """It takes this check to tell."""
    well: bool = False
    complaint: str | None = None
    """Why it counts as sick. With none of the three, there is no telling."""


def is_alarming(observation: Observation) -> bool:
    return bool(observation.gpu_resets) or observation.ending in (Ending.TIMEOUT, Ending.SIGNALLED)


def proven_by(setup: Setup, observation: Observation) -> Setup | None:
    """The check that should pass on a device where this went as it did."""
    worked = observation.exit_code == 0 and observation.witness.inferences and not is_alarming(observation)
    return _check(setup.environment.openvino, setup.target) if worked else None


def checks_for(
    setup: Setup, proven: Setup | None, targets: Sequence[Target], releases: Sequence[Build]
) -> list[Setup]:
    """Controls also fail where build and driver don't get on, so one pass among several clears a device."""
    usual = next((t for t in targets if t.driver and t.driver.name == SYSTEM_DRIVER), setup.target)
    others = [releases[-1], releases[len(releases) // 2]] if releases and not proven else []
    own = _check(setup.environment.openvino, setup.target)
    checks = (proven, own, *(_check(build, usual) for build in others))
    return list({check.digest(): check for check in checks if check}.values())


def diagnose(checks: Sequence[Setup], done: Sequence[Checked], *, proven: bool) -> Diagnosis:
    """`proven` says that the device has been seen to work with one of the checks' builds."""
    findings = [judge_attempt(one.setup, Criteria(), one.observation, one.log) for one in done]
    tries = zip(done, findings, strict=True)
    if any(found.verdict.good and not one.observation.gpu_resets for one, found in tries):
        return Diagnosis(well=True)
    if len(done) < len(checks):
        return Diagnosis(next=checks[len(done)])
    for finding in findings:
        if proven or finding.verdict is not Verdict.UNTESTABLE:
            return Diagnosis(complaint=tell(finding.cause) or "the kernel reset it")
    return Diagnosis()


def _check(build: Build | None, target: Target) -> Setup | None:
    # A wheel that came with a job is there only for that job's attempts.
    if build is None or build.source is Source.FILE:
        return None
    repro = ControlRepro(layers=tuple(Layer))
    return Setup(repro=repro, environment=Environment(openvino=build), target=target, timeout=_CHECK_SECONDS)
