"""What pruning removes and what it must leave, on both databases."""

import os
import time
from datetime import timedelta

import pytest
from sqlalchemy import update

from farm.coordinator.operations import results, runs
from farm.coordinator.operations.storage import prune
from farm.records.errors import InputError
from farm.records.formats import Format
from farm.records.job import Job, Variant
from farm.records.nightly import NightBaseline
from farm.records.runs import MatrixGoal
from farm.records.setup import CommandRepro
from farm.store import nightly, tables
from tests.support.fleets import SETUP
from tests.support.records import a_matrix, raising, seen

LONG_AGO = timedelta(days=40)


class Archive:
    def __init__(self, fleet):
        self.bench, self.coordinator, self.files = fleet, fleet.coordinator, fleet.coordinator.store.files

    def store(self, text):
        with self.files.receive() as incoming:
            incoming.write(text.encode())
        return incoming.file

    def job(self, model):
        variant = Variant(repro=CommandRepro(command="true"), files=("model",))
        return Job(name="job", variants=(variant,), files={"model": self.store(model)})

    def submit(self, model, columns=1, **fields):
        job = self.job(model)
        matrix = a_matrix(columns, SETUP.model_copy(update={"files": job.files}), **fields)
        run = self.coordinator.start_run(job, matrix, MatrixGoal())
        self.coordinator.drive(run)
        return run

    def run(self, model):
        run = self.submit(model)
        self.bench.drain(lambda work: self.passing(model))
        return run

    def passing(self, model):
        return seen(log=self.store(f"log of {model}"), artifacts={"out": self.store(f"output of {model}")})

    def age_files(self):
        then = time.time() - LONG_AGO.total_seconds()
        for sha256 in self.files.hashes():
            os.utime(self.files.path(sha256), (then, then))

    def age(self):
        self.age_files()
        ended = update(tables.runs).where(tables.runs.c.finished.is_not(None))
        with self.coordinator.store.write() as connection:
            connection.execute(ended.values(finished=tables.now() - LONG_AGO))

    def left_after_pruning(self, days=30):
        prune(self.coordinator, days)
        return {self.files.path(sha256).read_text() for sha256 in self.files.hashes()}


@pytest.fixture
def archive(bench):
    return Archive(bench)


def all_of(model):
    return {model, f"log of {model}", f"output of {model}"}


def test_old_files_go_and_their_verdicts_stay(archive):
    old = archive.run("old")
    archive.age()
    archive.run("new")
    archive.store("just sent")
    report = results.report(archive.coordinator, old)
    assert prune(archive.coordinator, 50).files == 0
    pruned = prune(archive.coordinator, 30)
    assert (pruned.files, pruned.freed) == (3, len("".join(all_of("old"))))
    assert archive.left_after_pruning() == {*all_of("new"), "just sent"}
    assert results.report(archive.coordinator, old) == report
    documents = {format: results.rendered(archive.coordinator, old, format) for format in Format}
    assert "has been pruned" in documents[Format.HTML]
    with pytest.raises(InputError, match="model is not stored here, or no longer"):
        runs.rerun(archive.coordinator, old, report.rows[0].cells[0].id)


def test_an_unfinished_run_keeps_its_files_and_those_of_an_attempt_under_way(archive):
    archive.submit("slow", columns=2)
    link = archive.bench.link
    link.finish(link.claim(archive.bench.next()).attempt, archive.passing("slow"))
    archive.age()
    link.claim(archive.bench.next())
    time.sleep(0.02)  # Files are stamped by a coarser clock.
    archive.store("sent ahead of its observation")
    assert archive.left_after_pruning(days=0) == {*all_of("slow"), "sent ahead of its observation"}


def test_a_recent_run_keeps_the_files_of_the_old_attempt_that_it_reused(archive):
    archive.run("shared")
    archive.age()
    assert archive.bench.cells(archive.run("shared"))[0].reused
    archive.age_files()
    assert archive.left_after_pruning() == all_of("shared")


def test_a_watched_job_keeps_its_files(archive):
    archive.run("watched")
    watch = nightly.StoredWatch(archive.job("watched"), "0 3 * * *", NightBaseline())
    with archive.coordinator.store.write() as connection:
        nightly.save_watch(connection, watch, tables.now())
    archive.age()
    assert archive.left_after_pruning() == {"watched"}


def test_a_pruned_attempt_runs_again_and_the_new_one_is_reused(archive):
    archive.run("model")
    archive.age()
    assert archive.left_after_pruning() == set()
    assert [archive.bench.cells(archive.run("model"))[0].reused for _ in range(2)] == [False, True]


def test_a_flaky_cell_does_not_come_to_pass_because_the_log_of_its_failure_was_pruned(archive):
    archive.submit("flaky", repeat=2)
    archive.bench.drain(lambda work: raising("boom", log=archive.store("boom")) if work.ordinal else seen())
    archive.age()
    assert archive.left_after_pruning() == set()
    archive.submit("flaky")
    assert archive.bench.next() is not None


def test_a_cancelled_run_whose_files_were_pruned_is_not_resumed(archive):
    run = archive.submit("model")
    runs.cancel(archive.coordinator, run)
    archive.age()
    assert archive.left_after_pruning() == set()
    with pytest.raises(InputError, match="Submit the job again"):
        runs.resume(archive.coordinator, run)
    assert results.report(archive.coordinator, run).state == "cancelled"


def test_an_abandoned_transfer_goes_and_one_under_way_stays(archive):
    abandoned = archive.files.root / "incoming-dead"
    abandoned.write_text("half")
    os.utime(abandoned, (0, 0))
    with archive.files.receive() as incoming:
        incoming.write(b"whole")
        assert prune(archive.coordinator, 0).files == 1
    assert (abandoned.exists(), archive.files.text(incoming.file)) == (False, "whole")
