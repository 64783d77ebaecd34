import pytest

from farm.records.builds import Build, Channel, Environment, Line, Source, Wheel, merged, oldest_first
from farm.records.hosts import Device, DeviceKind, Host
from farm.records.setup import ScriptRepro, Setup

HOST = Host(name="a", kernel="6", isa="avx2", python="3.11")
(TARGET,) = HOST.targets(Device(id="cpu", name="cpu", kind=DeviceKind.CPU))
CP310, CP311, CP312 = (f"cp3{minor}-cp3{minor}-manylinux2014_x86_64" for minor in (10, 11, 12))


def build(*tags):
    wheels = tuple(Wheel(filename=f"openvino-2025.1.0-1-{tag}.whl") for tag in tags)
    return Build(version="2025.1.0", wheels=wheels)


def key(*tags, python=None, target=TARGET):
    environment = Environment(openvino=build(*tags), python=python)
    return Setup(repro=ScriptRepro(script="a.py"), environment=environment, target=target).digest()


def test_builds_are_ordered_by_number_and_a_nightly_comes_before_its_release():
    labels = ["2024.6.0", "2025.2.0.dev20250401", "2025.2.0rc1", "2025.2.0", "2025.10.0"]
    builds = [Build(version=label) for label in labels]
    assert oldest_first(reversed(builds)) == builds
    assert merged([build(CP310), builds[4]], [build(CP311), builds[0]]) == [
        builds[0],
        build(CP311),
        builds[4],
    ]


def test_a_jobs_own_build_is_on_no_line_and_is_told_from_the_release_of_its_version():
    own = Build(version="2025.1.0", channel=Channel.WHEEL, wheels=(Wheel(filename="a.whl", sha256="f" * 64),))
    release = build(CP311)
    assert (own.line, own.source, own.id) == (None, Source.FILE, "2025.1.0+ffffffff")
    assert (release.line, release.source, release.id) == (Line.RELEASES, Source.INDEX, "2025.1.0")
    assert (own.label, own.position) == (release.label, release.position)


@pytest.mark.parametrize(
    ("tag", "fits"),
    [
        (CP311, True),
        ("cp311-cp311-manylinux_2_99_x86_64", True),
        ("cp39-abi3-linux_x86_64", True),
        ("py3-none-any", True),
        (CP312, False),
        ("cp311-cp311-manylinux2014_aarch64", False),
        ("no wheel", False),
    ],
)
def test_a_wheel_fits_by_its_python_and_machine_whatever_its_c_library(tag, fits):
    assert bool(build(tag).wheels_for("3.11")) == fits


def test_a_setups_key_holds_only_the_wheel_that_it_installs():
    assert key(CP311) == key(CP310, CP311, CP312) != key("cp311-cp311-manylinux_2_28_x86_64")
    assert key(CP310, python="3.10") == key(CP310, CP311, python="3.10")


def test_every_wheel_counts_if_the_worker_must_choose_another_python():
    assert key(CP310) != key(CP310, CP312)


def test_a_target_that_was_stored_without_its_python_keeps_its_lane_and_its_keys():
    stored = TARGET.model_copy(update={"python": None})
    assert TARGET.lane == stored.lane == stored.digest()
    assert key(CP311, target=stored) != key(CP311, CP312, target=stored)
