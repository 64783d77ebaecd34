import socket
import zipfile
from pathlib import Path

import pytest

from farm.records.errors import LabError
from farm.records.hosts import Host
from farm.records.messages import Checked
from farm.records.observation import Witness
from farm.records.setup import ControlRepro, Layer
from farm.selftest.archive import public, read_archive
from farm.selftest.checks import all_checks, trial_checks
from farm.selftest.record import DeviceTrial, SelfTest
from farm.selftest.trials import try_devices
from farm_worker.devices import driver_checks, kernel_log, physical
from farm_worker.devices.driver_checks import ListedGpu, ProbeAnswer
from farm_worker.devices.survey import survey
from farm_worker.host import describe_host
from tests.support.cards import ACCELERATOR_CLASS, Bus
from tests.support.command import farm, farm_json
from tests.support.drivers import gpu_driver_folder
from tests.support.indexes import serve_index, use_only
from tests.support.jobs import LAB
from tests.support.machines import rebuild
from tests.support.records import VIRTUAL, a_setup, raising, seen

CARD, NPU, UUID = "0000:03:00.0", "0000:00:0b.0", "8680a056080000000300000000000000"
ARC = "Intel(R) Arc(TM) A770 Graphics"


def verdicts(checks):
    return [(one["name"], one["state"]) for one in checks]


def test_the_cpu_and_stand_in_gpus_pass_and_the_file_replays(settings, tmp_path, monkeypatch):
    devices, path = ["cpu", "emulated-iris-xe", "virtual-iris-xe"], tmp_path / "test.zip"
    checks = farm_json("doctor", "--self-test", "--device", ",".join(devices), "-o", path)["checks"]
    tried = [one for one in checks if one["name"].partition(",")[0] in devices]
    assert [one["state"] for one in tried] == ["ok"] * 6
    assert sum("known bug" in one["detail"] for one in tried) == 3

    with zipfile.ZipFile(path) as archive:
        text = "".join(archive.read(name).decode() for name in archive.namelist())
    private = (f"{Path.home()}/", str(tmp_path), str(settings.cache), f'"{socket.gethostname()}"', "://")
    assert [word for word in private if word in text] == []

    test = read_archive(path)
    assert verdicts(map(dict, all_checks(test))) == verdicts(checks)
    assert describe_host(rebuild(test.survey, settings, tmp_path, monkeypatch)).devices == test.host.devices


def test_an_index_without_openvino_is_named_as_the_fault(settings, tmp_path, monkeypatch):
    with serve_index(tmp_path / "index") as index:
        use_only(monkeypatch, index.url)
        with pytest.raises(LabError, match="lists no release of OpenVINO"):
            list(try_devices(settings.replace(cache=tmp_path / "cache"), LAB[0], []))


def test_a_damaged_driver_fails_by_name(settings, tmp_path):
    farm("drivers", "add", "new", gpu_driver_folder(tmp_path / "new", "libigdrcl.so"))
    (settings.home / "drivers/new/libigdrcl.so").write_text("damaged")
    printed = farm("doctor", "--self-test", "--device", "cpu", code=3).stdout
    line = next(line for line in printed.splitlines() if line.startswith("fault"))
    assert "driver new" in line and "does not load" in line
    assert printed.endswith("The self-test failed.\n")


@pytest.mark.parametrize("options", [["-o", "x.zip"], ["--self-test", "-o", "/no/such/x.zip"]])
def test_a_file_that_cannot_be_made_is_refused_before_anything_runs(settings, options):
    assert farm("doctor", *options, code=2).stdout == ""


@pytest.fixture
def with_cards(settings, tmp_path, monkeypatch):
    """The record of a machine with an Arc A770 that once hung, and an NPU with no driver."""
    with monkeypatch.context() as patch:
        bus = Bus(tmp_path / "real", patch)
        bus.plug(CARD, 0x56A0, "renderD128")
        bus.plug(NPU, 0xFD3E, kind=ACCELERATOR_CLASS)
        listed = ProbeAnswer(gpus=(ListedGpu(name=ARC, pci=CARD, uuid=UUID),))
        patch.setattr(driver_checks, "_run_probe", lambda *_: listed)
        lines = (
            f"i915 {CARD}: [drm] GPU HANG: ecode 12:1:85dffffb, in payroll [77]",
            "usb 1-1: Alice's phone",
        )
        (tmp_path / "real/kmsg").write_text("".join(f"6,1,0,-;{line}\n" for line in lines))
        patch.setattr(kernel_log, "KMSG", tmp_path / "real/kmsg")
        own = settings.replace(cache=tmp_path / "real/cache")
        host = Host(name="h", kernel="6.8", isa="avx2", python="3.11", devices=physical.discover(own, None))
        return SelfTest(farm="1", host=host, survey=survey(own), doctor=())


def test_a_machine_with_cards_replays_without_what_is_private(with_cards, settings, tmp_path, monkeypatch):
    test = public(with_cards)
    assert [word for word in (UUID, "payroll", "Alice") if word in test.model_dump_json()] == []
    assert [(one.name, one.state) for one in all_checks(test)] == [(f"card {NPU}", "fault")]
    replayed = rebuild(test.survey, settings, tmp_path, monkeypatch)
    assert tuple(physical.discover(replayed, None)) == test.host.devices
    assert len(kernel_log.gpu_resets_since(-1, CARD)) == 1


WELL = Witness(
    touched=True,
    compiles=3,
    inferences=3,
    devices=("GPU.0",),
    device_name=f"{ARC} (dGPU)",
    driver_library="a.so",
)


@pytest.mark.parametrize(
    ("observation", "said"),
    [
        (seen(witness=WELL.replace(device_name="Intel(R) UHD Graphics 770")), f"the card is {ARC}"),
        (seen(witness=WELL.replace(devices=("NPU",))), "it used NPU"),
        (seen(witness=WELL.replace(driver_library=None)), "which driver"),
        (seen(witness=WELL.replace(inferences=0)), "only 0 of the 3"),
        (seen(witness=WELL, gpu_resets=("GPU HANG",)), "GPU HANG"),
        (raising("gives wrong values", witness=WELL, layer=Layer.MATMUL), "a plain MatMul fails"),
        (seen(obstacle="this build does not list arc-a770"), "does not list"),
    ],
)
def test_a_card_fails_unless_the_controls_were_seen_to_pass_on_it(with_cards, observation, said):
    target = with_cards.host.targets(with_cards.host.devices[0])[0]
    setup = a_setup(repro=ControlRepro(layers=tuple(Layer)), target=target)

    def first_check(*observations):
        controls = [Checked(setup=setup, observation=one) for one in observations]
        return next(
            trial_checks(DeviceTrial(device=CARD, target=target, controls=controls), with_cards.survey)
        )

    assert first_check(seen(witness=WELL)).state == "ok"
    assert (first_check(observation).state, said in first_check(observation).detail) == ("fault", True)
    assert first_check(observation, seen(witness=WELL)).state == "warning"


def test_a_virtual_gpu_is_not_blamed_if_the_old_release_cannot_be_installed(with_cards):
    setup = a_setup(repro=ControlRepro(layers=tuple(Layer)), target=VIRTUAL)
    tries = (raising("no kernel", witness=WELL), seen(obstacle="it has no wheel for Python 3.13"))
    controls = [Checked(setup=setup, observation=one) for one in tries]
    (check,) = trial_checks(
        DeviceTrial(device=VIRTUAL.device, target=VIRTUAL, controls=controls), with_cards.survey
    )
    assert check.state == "warning" and "no wheel" in check.detail
