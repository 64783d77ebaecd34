"""From a job to a stored run."""

from farm.coordinator.bisecting import widen
from farm.coordinator.coordinator import Coordinator
from farm.job.freeze import freeze, virtual_devices
from farm.judge.attempts import RULES_VERSION
from farm.judge.lines import KNOWN_LINES, parse_known_lines
from farm.records.errors import InputError
from farm.records.job import Job
from farm.records.matrix import Matrix
from farm.records.runs import BisectGoal, Goal, NightlyGoal
from farm.records.submission import Submission
from farm.records.triage import ReduceGoal, WorkaroundsGoal
from farm.store import runs


def freeze_job(coordinator: Coordinator, submission: Submission, *, lenient: bool = False) -> Matrix:
    job = submission.job
    hosts = coordinator.fleet.hosts(virtual_devices(job))
    goal = submission.goal
    if isinstance(goal, NightlyGoal):
        raise InputError("a night cannot be submitted. `farm nightly run` starts one.")
    if isinstance(goal, WorkaroundsGoal | ReduceGoal):
        raise InputError(f"this search starts from a run, not from a job. `farm {goal.kind}` starts one.")
    matrix = freeze(job, coordinator.catalogue, hosts, bisect=isinstance(goal, BisectGoal), lenient=lenient)
    if isinstance(goal, BisectGoal):
        matrix = widen(coordinator, matrix, goal)
    path = coordinator.settings.home / KNOWN_LINES
    if not path.exists():
        return matrix
    lines = parse_known_lines(path.read_text(encoding="utf-8-sig", errors="replace"), str(path))
    return matrix.model_copy(update={"criteria": matrix.criteria.model_copy(update={"lines": lines})})


def start_run(coordinator: Coordinator, job: Job, matrix: Matrix, goal: Goal, *, fresh: bool = False) -> int:
    """Stores the run. A serving coordinator drives it at once; any other keeps it for its caller to drive."""
    for name, file in job.files.items():
        if not coordinator.files.has(file.sha256):
            raise InputError(
                f"{name} is not stored here, or no longer. Submit the job again with `farm submit`."
            )
    with coordinator.database.write() as connection:
        run = runs.add_run(connection, job, matrix, goal, fresh=fresh, rules=RULES_VERSION)
        coordinator.reserve(run)
    if coordinator.serving:
        coordinator.drive(run)
    return run
