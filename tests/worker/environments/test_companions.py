"""GenAI and the tokenizers follow the build. The wheels have the names and requirements of the real ones."""

import pytest

from farm.records.builds import Channel
from farm.records.errors import LabError
from farm_worker.environments import Environments, Unavailable
from tests.support.environments import built, stand_in
from tests.support.indexes import make_wheel, serve_index

GENAI = {"openvino-genai": ""}


def publish(index, release, suffix=""):
    make_wheel(
        index.folder, "openvino-tokenizers", f"{release}.0{suffix}", requires=[f"openvino~={release}.dev"]
    )
    make_wheel(
        index.folder,
        "openvino-genai",
        f"{release}.0{suffix}",
        requires=[f"openvino_tokenizers~={release}.0.dev"],
    )


@pytest.fixture
def nightly(tmp_path, index):
    publish(index, "2025.2.0")
    make_wheel(index.folder, "openvino", "2025.2.0")
    with serve_index(tmp_path / "nightly") as nightly:
        for day in ("08", "09", "11"):
            publish(nightly, "2025.3.0", f".dev202507{day}")
        yield nightly


@pytest.fixture
def install(own_settings, nightly):
    environments = Environments(own_settings.model_copy(update={"nightly_index": nightly.url}))
    yield lambda base, packages: built(environments, base.model_copy(update={"packages": packages})).packages
    environments.close()


def test_a_nightly_gets_the_builds_of_its_own_date(install, nightly):
    packages = install(stand_in(nightly, "2025.3.0.dev20250709"), GENAI)
    assert packages["openvino-genai"] == packages["openvino-tokenizers"] == "2025.3.0.0.dev20250709"


def test_they_follow_when_another_package_brings_them_in(install, nightly, index):
    make_wheel(index.folder, "exporter", "1.0", requires=["openvino-tokenizers>=2025.1"])
    packages = install(stand_in(nightly, "2025.3.0.dev20250709"), {"exporter": ""})
    assert (packages["openvino-tokenizers"], "openvino-genai" in packages) == (
        "2025.3.0.0.dev20250709",
        False,
    )


def test_a_date_without_them_takes_no_other_date(install, nightly):
    with pytest.raises(Unavailable, match=r"works only with openvino-genai==2025\.3\.0\.0\.dev20250710"):
        install(stand_in(nightly, "2025.3.0.dev20250710"), GENAI)


def test_a_nightly_index_that_is_down_is_a_lab_fault_only_for_a_job_that_needs_them(install, nightly, index):
    make_wheel(index.folder, "probe", "1.0")
    base = stand_in(index, "2025.3.0.dev20250709")
    nightly.status = 401
    assert "probe" in install(base, {"probe": ""})
    with pytest.raises(LabError):
        install(base, GENAI)


def test_a_release_takes_no_other_release_though_the_metadata_allows_it(install, index):
    patch = stand_in(index, "2025.2.1", Channel.RELEASE)
    with pytest.raises(Unavailable, match="may not have been published"):
        install(patch, GENAI)
    with pytest.raises(Unavailable, match="without a version"):
        install(patch, {"openvino-genai": "==2025.2.0.0"})


def test_a_release_gets_the_newest_revision(install, index):
    make_wheel(index.folder, "openvino-tokenizers", "2025.2.0.1", requires=["openvino~=2025.2.0.dev"])
    packages = install(stand_in(index, "2025.2.0", Channel.RELEASE), GENAI)
    assert (packages["openvino-genai"], packages["openvino-tokenizers"]) == ("2025.2.0.0", "2025.2.0.1")
