"""Has a device checked after an alarming attempt, and keeps work from it while it is sick."""

import logging
import time

from farm.coordinator.lab import health
from farm.coordinator.worker_state import WorkerState
from farm.records.lab import Hold, State
from farm.records.messages import AttemptResult
from farm.records.observation import Observation
from farm.records.setup import Setup
from farm.store import workers
from farm.store.attempts import StoredAttempt
from farm.store.store import Store
from farm.store.tables import now

logger = logging.getLogger("farm")


def examine(
    store: Store,
    worker: WorkerState,
    stored: StoredAttempt,
    setup: Setup,
    result: AttemptResult,
    observation: Observation,
) -> Observation | Setup:
    """The observation to store, or a check that its device must pass first.

    The attempt stays open meanwhile, so nothing else is sent to the device.
    """
    device = next((one for one in worker.host.devices if one.id == stored.device), None)
    if device is None or not device.exclusive:
        return observation
    if not health.is_alarming(result.observation):
        if proof := health.proven_by(setup, result.observation):
            worker.proven[device.id] = proof
        return observation
    proven = worker.proven.get(device.id)
    releases = store.run(stored.run).matrix.releases
    checks = health.checks_for(setup, proven, worker.host.targets(device), releases)
    diagnosis = health.diagnose(checks, result.checks, proven=proven is not None)
    if diagnosis.complaint:
        worker.checked[device.id] = time.monotonic()
        quarantine = Hold(
            worker=worker.host.name,
            device=device.id,
            state=State.QUARANTINED,
            reason=f"the controls fail since run {stored.run}: {diagnosis.complaint}",
            since=now(),
            checks=tuple(checks),
        )
        store.change(workers.add_hold, quarantine)
        logger.warning("%s on %s is quarantined: %r", device.id, worker.host.name, diagnosis.complaint)
        fault = f"{device.name} on {worker.host.name} was sick after this attempt: {diagnosis.complaint}"
        return observation.replace(fault=fault)
    return diagnosis.next or observation
