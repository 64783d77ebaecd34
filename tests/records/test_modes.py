import pytest

from farm.records.hosts import Device, Target
from farm.records.report import Cell


@pytest.mark.parametrize(
    ("mode", "kind", "runs_kernels", "can_be_timed", "exclusive", "groups"),
    [
        ("physical", "cpu", True, True, False, {"cpu"}),
        ("physical", "igpu", True, True, True, {"gpu", "igpu"}),
        ("physical", "npu", True, True, True, {"npu"}),
        ("emulated", "igpu", True, False, False, {"emulated"}),
        ("virtual", "dgpu", False, False, False, {"virtual"}),
        ("virtual", "npu", False, False, False, set()),
    ],
)
def test_what_a_device_can_do(mode, kind, runs_kernels, can_be_timed, exclusive, groups):
    device = Device(id="x", name="x", kind=kind, mode=mode)
    assert (device.mode.runs_kernels, device.mode.can_be_timed) == (runs_kernels, can_be_timed)
    assert (device.exclusive, device.words) == (exclusive, {"x", *groups})


@pytest.mark.parametrize(("mode", "virtual"), [("physical", False), ("emulated", True), ("virtual", True)])
def test_a_mode_survives_json_and_a_cell_also_shows_the_flag(mode, virtual):
    cell = Cell(id=1, version="2024.0.0", verdict="pass", mode=mode)
    assert cell.model_dump(include={"mode", "virtual"}) == {"mode": mode, "virtual": virtual}
    for record in (cell, Target(device="x", kind="igpu", mode=mode, host_kind="")):
        assert record.model_validate_json(record.model_dump_json()).mode == mode
