"""From a job to a stored run."""

from farm.coordinator.coordinator import Coordinator
from farm.judge.attempt_verdict import RULES_VERSION
from farm.records.errors import InputError
from farm.records.job import Job
from farm.records.matrix import Matrix
from farm.records.runs import Goal
from farm.store import runs


def require_files(coordinator: Coordinator, job: Job) -> None:
    for name, file in job.files.items():
        if not coordinator.files.renew(file.sha256):
            raise InputError(
                f"{name} is not stored here, or no longer. Submit the job again with `farm submit`."
            )


def start_run(coordinator: Coordinator, job: Job, matrix: Matrix, goal: Goal, *, fresh: bool = False) -> int:
    """Stores the run. A serving coordinator drives it at once; any other keeps it for its caller to drive."""
    require_files(coordinator, job)
    with coordinator.database.write() as connection:
        run = runs.add_run(connection, job, matrix, goal, fresh=fresh, rules=RULES_VERSION)
        coordinator.reserve(run)
    if coordinator.serving:
        coordinator.drive(run)
    return run
