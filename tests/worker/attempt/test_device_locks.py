import subprocess
from threading import Event

import pytest

from farm.records.hosts import Device, DeviceKind
from farm.stopping import Stopped
from farm_worker.attempt.device_locks import take_turn
from tests.support.workers import CPU

CARD = Device(id="0000:03:00.0", name="arc-a770", kind=DeviceKind.DGPU)
OTHER_CARD = CARD.model_copy(update={"id": "0000:04:00.0"})


@pytest.fixture
def turn(tmp_path):
    """A turn that gives up rather than wait."""
    stop = Event()
    stop.set()
    return lambda device, alone=False: take_turn(tmp_path, device, 2, alone=alone, stop=stop)


def is_free(turn):
    try:
        with turn:
            return True
    except Stopped:
        return False


def test_the_cpu_takes_as_many_cells_as_the_host_has_slots(turn):
    with turn(CPU):
        with turn(CPU):
            assert not is_free(turn(CPU))
            assert is_free(turn(CARD))
        assert is_free(turn(CPU))


def test_a_card_takes_one_cell_for_as_long_as_the_child_lives(turn):
    with turn(CARD) as inherited:
        child = subprocess.Popen(["cat"], stdin=subprocess.PIPE, pass_fds=inherited)
    with child:
        assert not is_free(turn(CARD))
        assert is_free(turn(OTHER_CARD))
    assert is_free(turn(CARD))


def test_a_timing_holds_the_host_alone(turn):
    with turn(CPU, alone=True):
        assert not is_free(turn(CPU))
        assert not is_free(turn(CARD))
    with turn(CARD):
        assert not is_free(turn(CPU, alone=True))
