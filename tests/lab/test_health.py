"""Sick devices, with real controls on a pretended card."""

import pytest

from farm.coordinator.operations import lab as operations
from farm.coordinator.operations import results
from farm.records.lab import State
from tests.support.lab import joined
from tests.support.pretender import PRETENDER
from tests.support.services import wait_until

JOB = "openvino: 2024.2\ndevice: arc-a770\nscript: repro.py\n"
REPRO = """
import os, numpy, openvino
from openvino.runtime import opset8
x = opset8.parameter([1], numpy.float32)
openvino.Core().compile_model(openvino.Model([opset8.relu(x)], [x]), "GPU")([numpy.ones(1, "f")])
if "CRASH" in os.environ:
    os.abort()
"""


@pytest.fixture(scope="module")
def cards(lab):
    """Each has run something well, and a's is the only one in service."""
    folders = {name: lab.folder / f"card-{name}" for name in "ab"}
    options = "--device", "cpu,gpu"
    for worker in [lab.worker(n, *options, farm=PRETENDER, PRETEND_CARD=card) for n, card in folders.items()]:
        joined(worker)
    (lab.folder / "jobs").mkdir()
    (lab.folder / "jobs" / "repro.py").write_text(REPRO)
    lab.remote.ask(operations.take_offline, "b", "arc-a770")
    assert only_cell(lab, lab.submit(JOB)).verdict == "pass"
    return folders


def only_cell(lab, run):
    return lab.report(run).rows[0].cells[0]


def card_of(lab, name):
    return lab.status(name).devices[1]


def test_a_crash_on_a_device_that_is_well_is_the_repros_own(lab, cards):
    cell = only_cell(lab, lab.submit(JOB + "env: {CRASH: '1'}"))
    assert (cell.verdict, cell.kind, cell.host) == ("fail", "crash", "a")
    assert card_of(lab, "a").state is State.READY


def test_a_vanished_device_gets_no_work_until_it_is_back(lab, cards):
    (cards["a"] / "gone").touch()
    wait_until(lambda: card_of(lab, "a").reason == "it has vanished", "the heartbeat")
    run = lab.submit(JOB)
    assert (
        "vanished" in wait_until(lambda: lab.remote.ask(operations.lab_status).queue, "the queue")[0].reason
    )
    (cards["a"] / "gone").unlink()
    assert len(lab.remote.ask(results.detail, run, only_cell(lab, run).id).attempts) == 1


def test_a_sick_device_is_quarantined_its_cell_is_tried_elsewhere_and_it_returns_when_well(lab, cards):
    (cards["a"] / "sick").touch()
    run = lab.submit(JOB)
    wait_until(lambda: card_of(lab, "a").state is State.QUARANTINED, "the quarantine")
    lab.remote.ask(operations.bring_online, "b", "arc-a770")
    cell = only_cell(lab, run)
    assert (cell.verdict, cell.host, cell.attempts) == ("pass", "b", 1)
    first = lab.remote.ask(results.detail, run, cell.id).attempts[0]
    assert "arc-a770 on a was sick" in first.finding.reason
    assert card_of(lab, "a").state is State.QUARANTINED
    (cards["a"] / "sick").unlink()
    wait_until(lambda: card_of(lab, "a").state is State.READY, "the return")
