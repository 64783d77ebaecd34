"""Takes in claims and results, which are most of a lab's traffic, many at a time."""

import logging
import time
from collections.abc import Sequence

from farm.coordinator.coordinator import Coordinator
from farm.coordinator.granting import grant
from farm.coordinator.lab import health
from farm.coordinator.lab.members import Member
from farm.coordinator.recording import AWAITED, conclude
from farm.records.hosts import Device
from farm.records.lab import Hold, State
from farm.records.messages import AttemptResult, Grant, ResultReply
from farm.records.observation import Observation
from farm.records.protocol import Claim
from farm.records.setup import Setup
from farm.records.verdicts import Verdict
from farm.report.reasons import tell
from farm.store import attempts, cells, workers
from farm.store.attempts import StoredAttempt
from farm.store.files import Files
from farm.store.tables import now

logger = logging.getLogger("farm")


def take_claims(coordinator: Coordinator, claims: Sequence[tuple[Member, Claim]]) -> list[Grant]:
    works = grant(coordinator, [(member.host.name, claim) for member, claim in claims])
    return [Grant(work=work) for work in works]


def take_results(
    coordinator: Coordinator, results: Sequence[tuple[Member, AttemptResult]]
) -> list[ResultReply]:
    """A result that is stale, doubled or another worker's is acknowledged too, and changes nothing."""
    with coordinator.database.read() as connection:
        found = attempts.load_attempts(connection, [result.attempt for _, result in results])
        setups = cells.load_setups(connection, {one.setup_key for one in found.values()})
    receipts, observed = [], []
    for member, result in results:
        stored, check = found.get(result.attempt), None
        if stored and _is_awaited(stored, member, result):
            setup = setups[stored.setup_key]
            outcome = _examined(coordinator, member, stored, setup, result)
            if isinstance(outcome, Observation):
                observed.append((stored, setup, outcome))
            else:
                check = outcome
        receipts.append(ResultReply(check=check))
    members = {member.host.name: member for member, _ in results}
    for one in conclude(coordinator, observed, expected=AWAITED):
        fault = tell(one.finding.why) if one.finding.verdict is Verdict.ERROR else None
        members[one.attempt.worker or ""].note(fault)
    return receipts


def _is_awaited(stored: StoredAttempt, member: Member, result: AttemptResult) -> bool:
    return (stored.worker, stored.setup_key) == (
        member.host.name,
        result.setup_key,
    ) and stored.state in AWAITED


def _examined(
    coordinator: Coordinator, member: Member, stored: StoredAttempt, setup: Setup, result: AttemptResult
) -> Observation | Setup:
    """The observation to store, or a check that its device must pass first."""
    observation = _with_files(coordinator.files, result)
    device = next((one for one in member.host.devices if one.id == stored.device), None)
    if device is None or not device.exclusive:
        return observation
    diagnosis = _diagnose(coordinator, member, device, stored, setup, result)
    if diagnosis.complaint:
        fault = f"{device.name} on {member.host.name} was sick after this attempt: {diagnosis.complaint}"
        return observation.model_copy(update={"fault": fault})
    return diagnosis.next or observation


def _with_files(files: Files, result: AttemptResult) -> Observation:
    for content in result.contents:
        with files.receive() as incoming:
            incoming.write(content)
    if all(files.has(file.sha256) for file in result.observation.artifacts.values()):
        return result.observation
    return Observation(fault="the attempt's files did not arrive")


def _diagnose(
    coordinator: Coordinator,
    member: Member,
    device: Device,
    stored: StoredAttempt,
    setup: Setup,
    result: AttemptResult,
) -> health.Diagnosis:
    """The attempt stays open meanwhile, so nothing else is sent to the device."""
    if not health.is_alarming(result.observation):
        if proof := health.proven_by(setup, result.observation):
            member.proven[device.id] = proof
        return health.Diagnosis()
    proven = member.proven.get(device.id)
    releases = coordinator.run(stored.run).matrix.releases
    checks = health.checks_for(setup, proven, member.host.targets(device), releases)
    diagnosis = health.diagnose(checks, result.checks, proven=proven is not None)
    if diagnosis.complaint:
        member.checked[device.id] = time.monotonic()
        quarantine = Hold(
            worker=member.host.name,
            device=device.id,
            state=State.QUARANTINED,
            reason=f"the controls fail since run {stored.run}: {diagnosis.complaint}",
            since=now(),
            checks=tuple(checks),
        )
        with coordinator.database.write() as connection:
            workers.close(connection, quarantine)
        logger.warning("%s on %s is quarantined: %r", device.id, member.host.name, diagnosis.complaint)
    return diagnosis
