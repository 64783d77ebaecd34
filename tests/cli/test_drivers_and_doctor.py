from tests.support.command import farm, farm_json
from tests.support.drivers import build_deb, npu_driver_folder


def listed():
    return {one["name"]: one for one in farm_json("drivers")["drivers"]}


def test_a_driver_is_listed_from_when_it_is_added_until_it_is_removed(settings, tmp_path):
    farm("drivers", "add", "new", build_deb(npu_driver_folder(tmp_path / "npu"), "1.10.0-2"))
    drivers = listed()
    assert drivers["new"]["version"] == "1.10.0-2"
    assert "virtual-arc-a770" in drivers["system"]["devices"]
    farm("drivers", "remove", "new")
    assert "new" not in listed()


def test_a_bad_driver_is_bad_input(settings):
    assert farm("drivers", "add", "new", __file__, code=2).stderr.startswith(
        f"{__file__}: not a Debian package"
    )


def test_the_doctor_exits_with_3_only_when_jobs_cannot_run(settings, monkeypatch):
    assert "7 of 7 work" in farm("doctor").stdout
    monkeypatch.setenv("FARM_HOME", f"{__file__}/home")
    checks = farm_json("doctor", code=3)["checks"]
    assert [one["name"] for one in checks if one["state"] == "fault"] == ["home"]
