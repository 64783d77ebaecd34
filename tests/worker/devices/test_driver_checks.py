from dataclasses import replace

import pytest

from farm_worker.devices import driver_checks
from farm_worker.devices.driver_checks import ListedGpu, ProbeAnswer
from farm_worker.devices.drivers import installed_drivers
from farm_worker.devices.virtual import VIRTUAL_GPUS, DriverTrial, try_virtual_gpus

IRIS = VIRTUAL_GPUS["virtual-iris-xe"]


def problem(settings, gpu=IRIS, **options):
    return try_virtual_gpus(settings, [gpu], installed_drivers(settings, "GPU"), **options)[0].problem


def test_a_driver_that_crashes_costs_only_its_trial(settings):
    assert "dies of SIG" in problem(settings, replace(IRIS, family="skl"))


def test_a_driver_that_lacks_a_family_cannot_pass_another_chip_off_as_it(settings):
    assert "presents architecture 12.5" in problem(settings, replace(IRIS, family="unheard-of"))


@pytest.mark.parametrize(("number", "architecture"), [(0xC0701, "12.7"), (0x30DC008, "12.55"), (None, None)])
def test_both_spellings_of_an_architecture_are_read(number, architecture):
    assert ListedGpu(name="GPU", ip_version=number).architecture == architecture


def test_a_timeout_is_forgotten_and_a_pass_is_remembered(settings, tmp_path, monkeypatch):
    settings = settings.model_copy(update={"cache": tmp_path / "cache"})
    for seconds, expected in [(0, "the driver gave no answer in 0 s"), (300, None), (0, None)]:
        monkeypatch.setattr(driver_checks, "TIMEOUT_SECONDS", seconds)
        assert problem(settings) == expected


@pytest.mark.parametrize(("pci_id", "units"), [(0x1912, 96), (0x9A49, 24)])
def test_a_driver_that_presents_another_gpu_fails_its_trial(pci_id, units):
    answer = ProbeAnswer(gpus=[ListedGpu(name="Another", pci_id=pci_id, execution_units=units)])
    assert "presents Another" in DriverTrial(IRIS, None, answer).problem
