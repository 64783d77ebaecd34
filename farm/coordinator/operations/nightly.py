"""Jobs that run on each new nightly build."""

from typing import Annotated

from pydantic import Field

from farm.coordinator.coordinator import Coordinator
from farm.coordinator.naming import settle_name
from farm.coordinator.nightly import nights
from farm.coordinator.nightly.cron import next_time
from farm.coordinator.nightly.notifying import deliver
from farm.coordinator.nightly.turns import turn
from farm.coordinator.operations import operation
from farm.coordinator.operations.runs import cancel
from farm.job.selectors import NONE
from farm.records.errors import InputError
from farm.records.job import Job
from farm.records.nightly import (
    DEFAULT_SCHEDULE,
    AddedWatchedJob,
    ClosedNight,
    NightBaseline,
    NightReport,
    WatchedJob,
)
from farm.records.submission import Submission
from farm.store import jobs, nightly, runs
from farm.store.nightly import StoredWatch
from farm.store.tables import now

JobName = Annotated[str, Field(pattern=r"^[^\x00]*$")]


@operation("POST", "/watches")
def add_watch(coordinator: Coordinator, job: Job, at: str = DEFAULT_SCHEDULE) -> AddedWatchedJob:
    """Runs a job, whose files have been sent, on each new nightly. It replaces its earlier revision."""
    due = next_time(at, now())
    job = _on_nightlies(job)
    if missing := [name for name, file in job.files.items() if not coordinator.files.renew(file.sha256)]:
        raise InputError(f"{missing[0]} is not stored here, or no longer. Use `farm nightly add`.")
    # Mistakes should show now and not at night, but the nightly index need not be up for that.
    unversioned = Submission(job=job.model_copy(update={"openvino": (NONE,)}))
    targets = [row.setup.target for row in coordinator.freezer.matrix(unversioned, lenient=True).rows]
    job, warnings = settle_name(coordinator, job)
    with coordinator.database.read() as connection:
        old = nightly.find_watch(connection, job.name)
    if old and not _same_repro(old.job, job):
        _stop_night(coordinator, job.name)
    with turn(coordinator, "nights"), coordinator.database.write() as connection:
        old = nightly.find_watch(connection, job.name)
        standing = old.standing if old and _same_repro(old.job, job) else NightBaseline()
        nightly.save_watch(connection, StoredWatch(job, at, standing), due)
    absent = sorted({target.device for target in targets if not target.host_kind})
    warnings += tuple(
        f"This farm has no {name}, so each night will say that it was not tested." for name in absent
    )
    if old and not _same_repro(old.job, job):
        warnings += (f"This replaces an earlier revision of {job.name}. To watch both, give one a --name.",)
    return AddedWatchedJob(job=job.name, issue=job.issue, at=at, due=due, warnings=warnings)


@operation("POST", "/runs/{run}/watch")
def watch_run(coordinator: Coordinator, run: int, at: str = DEFAULT_SCHEDULE) -> AddedWatchedJob:
    """Runs the job of an earlier run on each new nightly."""
    with coordinator.database.read() as connection:
        job = runs.load_job(connection, run)
    return add_watch(coordinator, job, at)


@operation("GET", "/watches")
def list_watches(coordinator: Coordinator) -> list[WatchedJob]:
    """The watched jobs by name, each with its latest night."""
    with coordinator.database.read() as connection:
        return nightly.list_watches(connection)


@operation("DELETE", "/watches")
def remove_watch(coordinator: Coordinator, job: JobName) -> str:
    """Forgets a watched job and its digests, and gives its name. Its runs stay."""
    _stop_night(coordinator, job)
    with turn(coordinator, "nights"), coordinator.database.write() as connection:
        nightly.load_watch(connection, job)
        nightly.remove_watch(connection, job)
        jobs.free_name(connection, job)
    return job


@operation("GET", "/nights")
def list_nights(
    coordinator: Coordinator, limit: Annotated[int, Field(ge=1, le=1000)] = 20, job: JobName | None = None
) -> list[NightReport]:
    """The latest digests, newest first."""
    with coordinator.database.read() as connection:
        return nightly.list_nights(connection, limit, job)


@operation("POST", "/nights")
def begin_night(coordinator: Coordinator, job: JobName) -> NightReport:
    """Looks for a new build now, whatever the schedule says. Gives the night under way, if there is one."""
    return nights.begin(coordinator, job)


@operation("POST", "/nights/{night}/close")
def close_night(coordinator: Coordinator, night: int) -> ClosedNight:
    """Writes the digest of a night whose run has ended, and sends the notifications that are owed."""
    digest = nights.close(coordinator, night)
    return ClosedNight(night=digest, warnings=tuple(deliver(coordinator)))


def _on_nightlies(job: Job) -> Job:
    if job.openvino == (NONE,) or any(each.openvino for each in job.sets):
        key = "openvino" if job.openvino == (NONE,) else "sets"
        raise InputError(
            f"a nightly run chooses the version of OpenVINO, but `{key}` rules that out. Remove it.",
            job.place(key),
        )
    return job.model_copy(update={"openvino": ("nightly",), "across": "openvino"})


def _same_repro(one: Job, other: Job) -> bool:
    """Whether the results of one still say something about the other."""
    looks = {"issue", "priority", "text", "places"}
    return one.model_dump(exclude=looks) == other.model_dump(exclude=looks)


def _stop_night(coordinator: Coordinator, job: str) -> None:
    with coordinator.database.read() as connection:
        under_way = nightly.open_nights(connection)
    for digest in under_way:
        if digest.job == job and digest.run is not None:
            cancel(coordinator, digest.run)
            nights.close(coordinator, digest.night)
