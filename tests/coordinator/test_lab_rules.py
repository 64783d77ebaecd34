"""The lab's pure decisions: leases, rests, health, and what holds mean."""

from datetime import UTC, datetime, timedelta

import pytest

from farm.coordinator.lab import health
from farm.coordinator.lab.leases import lapsed
from farm.coordinator.lab.states import hosts_for_jobs, why_waiting, without_held, worker_status
from farm.coordinator.worker_state import LONGEST_REST, WorkerState, rest_seconds
from farm.records.builds import Build, Environment
from farm.records.hosts import Host
from farm.records.lab import Hold, State
from farm.records.messages import Checked
from farm.records.observation import Ending, Observation, Stage, Witness
from farm.records.runs import AttemptState, UnderWay
from farm.records.setup import CommandRepro, Setup
from tests.support.jobs import CPU
from tests.support.pretender import CARD

NOW = datetime(2026, 1, 1, tzinfo=UTC)
A, B = (Host(name=name, kernel="6.8", isa="avx2", python="3.11", devices=(CPU, CARD)) for name in "ab")
(TARGET,) = A.targets(CARD)
RELEASES = [Build(version=version) for version in ("2023.0.0", "2024.2.0", "2026.5.1")]
CELL = Setup(repro=CommandRepro(command="true"), environment=Environment(openvino=RELEASES[0]), target=TARGET)

WORKS = Observation(exit_code=0, stage=Stage.EXIT, witness=Witness(touched=True, compiles=3, inferences=3))
HANGS = Observation(ending=Ending.TIMEOUT, stage=Stage.INFER, witness=Witness(touched=True, compiles=1))
RESETS = WORKS.model_copy(update={"gpu_resets": ("GPU HANG: ecode",)})
UNLISTED = Observation(obstacle="this build does not list the device")


def closed(worker, device="", state=State.OFFLINE, reason=""):
    return Hold(worker=worker, device=device, state=state, reason=reason, since=NOW)


@pytest.mark.parametrize(
    ("state", "seconds_left", "renewed", "taken_back"),
    [
        (AttemptState.RUNNING, 1, {}, False),
        (AttemptState.RUNNING, -1, {"a": {7}}, False),
        (AttemptState.RUNNING, -1, {"a": {8}}, True),
        (AttemptState.RUNNING, -1, {"b": {7}}, True),
        (AttemptState.SENT, 1, {}, False),
        (AttemptState.SENT, -1, {"a": {7}}, True),
    ],
)
def test_only_its_own_workers_heartbeat_keeps_a_claimed_attempt(state, seconds_left, renewed, taken_back):
    one = UnderWay(7, 1, 1, state, "a", "cpu", NOW + timedelta(seconds=seconds_left))
    assert lapsed([one], renewed, NOW) == [one] * taken_back


def test_rests_begin_at_the_third_fault_and_grow_to_a_limit():
    assert [rest_seconds(faults) for faults in (0, 2, 3, 4, 10**6)] == [0, 0, 1, 1.5, LONGEST_REST]


@pytest.mark.parametrize(
    ("seen", "proven", "outcome"),
    [
        ([], False, "next"),
        ([HANGS], False, "next"),
        ([WORKS], False, "well"),
        ([HANGS, UNLISTED, WORKS], False, "well"),
        ([HANGS, UNLISTED, UNLISTED], False, "complaint"),
        ([RESETS] * 3, False, "complaint"),
        ([UNLISTED] * 3, True, "complaint"),
        ([UNLISTED] * 3, False, None),
    ],
)
def test_a_device_is_sick_only_if_the_controls_pass_on_no_build(seen, proven, outcome):
    checks = health.checks_for(CELL, None, [TARGET], RELEASES)
    done = [Checked(setup=setup, observation=one) for setup, one in zip(checks, seen, strict=False)]
    found = health.diagnose(checks, done, proven=proven)
    assert [name for name in ("next", "well", "complaint") if getattr(found, name)] == [outcome] * bool(
        outcome
    )


def test_a_device_is_checked_first_with_the_build_that_last_worked_on_it():
    newer = CELL.model_copy(update={"environment": Environment(openvino=RELEASES[1])})
    assert health.proven_by(newer, RESETS) is None
    checks = health.checks_for(CELL, health.proven_by(newer, WORKS), [TARGET], RELEASES)
    assert [check.environment.openvino for check in checks] == [RELEASES[1], RELEASES[0]]


def test_a_hold_keeps_work_from_its_device_or_its_whole_worker():
    (left,) = without_held([WorkerState(A), WorkerState(B)], [closed("a"), closed("b", CARD.id)])
    assert (left.host, list(left.lanes.values())) == (B, [[CPU]])


def test_a_new_job_sees_a_closed_device_only_if_no_other_of_its_name_is_open():
    present = [WorkerState(host=A), WorkerState(host=B)]
    assert [host.devices for host in hosts_for_jobs(present, [closed("a", CARD.id)])] == [(CPU,), (CPU, CARD)]
    assert CARD in hosts_for_jobs(present, [closed("a", CARD.id), closed("b")])[0].devices


def test_a_waiting_cell_is_told_what_keeps_each_device_that_would_do():
    holds = [closed("a", CARD.id, State.QUARANTINED, "it hangs")]
    first, second = (
        worker_status(WorkerState(host=A, gone=gone), c, {}) for gone, c in [((), holds), ((CARD.id,), [])]
    )
    assert why_waiting(TARGET, [first]) == "arc-a770 on a is quarantined (it hangs)"
    assert why_waiting(TARGET, [second]) == "arc-a770 on a is offline (it has vanished)"
    assert (
        why_waiting(TARGET, [first, worker_status(WorkerState(host=B), holds, {})])
        == "waiting for a free arc-a770"
    )


def test_a_row_that_needs_the_network_cannot_land_on_a_host_that_forbids_it():
    assert TARGET in B.targets(CARD)
    assert TARGET not in B.model_copy(update={"allows_network": False}).targets(CARD)
