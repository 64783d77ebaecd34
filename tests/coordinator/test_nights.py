"""The schedule and the notifications, on both databases. The job's device is absent, so no cell runs."""

from datetime import timedelta

import pytest

from farm.coordinator.coordinator import Coordinator
from farm.coordinator.nightly import nights
from farm.coordinator.nightly.notifications import deliver
from farm.coordinator.operations.nightly import add_watch, list_nights, list_watches, remove_watch
from farm.coordinator.operations.results import report
from farm.records.job import Job, Variant
from farm.records.nightly import Notice
from farm.records.settings import read_settings
from farm.records.setup import CommandRepro
from farm.store import nightly
from farm.store.tables import now
from tests.support.indexes import make_wheel
from tests.support.services import wait_until

JOB = Job(name="a/b", devices=("npu-9",), variants=(Variant(repro=CommandRepro(command="true")),))
NOTICE = Notice(key="k", title="fixed", body="<b>{x}</b>", alarming=False)


@pytest.fixture(params=["sqlite", "postgresql"])
def coordinator(request, nightlies, receiver, monkeypatch):
    if request.param == "postgresql":
        monkeypatch.setenv("FARM_DATABASE_URL", request.getfixturevalue("postgres_url"))
    make_wheel(nightlies.index.folder, "openvino", "2099.1.0.dev1")
    with Coordinator(read_settings()) as coordinator:
        add_watch(coordinator, JOB)
        yield coordinator


def due(coordinator):
    with coordinator.store.read() as connection:
        return nightly.due_watches(connection, now())


def finish(coordinator, night):
    coordinator.drive(night.run)
    coordinator.start()
    wait_until(lambda: report(coordinator, night.run).state.ended, "the night's run")
    return nights.close(coordinator.store, night.night)


def test_a_week_of_missed_nights_is_caught_up_once(coordinator):
    assert due(coordinator) == []
    with coordinator.store.write() as connection:
        nightly.save_due(connection, JOB.name, now() - timedelta(days=7))
    assert due(coordinator) == [JOB.name]
    night = nights.begin(coordinator, JOB.name)
    assert nights.begin(coordinator, JOB.name) == night
    finish(coordinator, night)
    assert due(coordinator) == []
    assert [one.status for one in list_nights(coordinator)] == ["not_tested"]


def test_a_build_that_the_lab_failed_to_test_is_tried_again_but_not_at_every_tick(coordinator):
    failed = finish(coordinator, nights.begin(coordinator, JOB.name))
    assert nights.begin(coordinator, JOB.name, retry_after=timedelta(hours=1)) == failed
    again = nights.begin(coordinator, JOB.name)
    assert again.version == failed.version and again.run != failed.run
    remove_watch(coordinator, JOB.name)
    assert (list_watches(coordinator), report(coordinator, again.run).state) == ([], "cancelled")


def test_a_receiver_hears_of_a_change_once_while_another_url_keeps_failing(coordinator, receiver):
    urls = ("no-such-service://s3cret", *coordinator.settings.notify)
    coordinator.store.settings = coordinator.settings.model_copy(update={"notify": urls})
    for _ in range(2):
        with coordinator.store.write() as connection:
            nightly.add_notices(connection, JOB.name, [NOTICE])
        (problem,) = deliver(coordinator.store)
        assert problem.startswith("URL 1 of FARM_NOTIFY is not one") and "s3cret" not in problem
    assert [one["message"] for one in receiver.messages] == [NOTICE.body]
