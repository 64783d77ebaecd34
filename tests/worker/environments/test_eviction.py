import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from farm.packages.cache_layout import Part
from farm.records.builds import Environment
from farm.records.errors import InputError
from farm.records.settings import read_settings
from farm_worker.environments import Environments
from farm_worker.environments.eviction import CacheEntry, choose_victims, total_size
from tests.support.environments import built, no_fetch, output_of, stand_in
from tests.support.indexes import make_wheel

MB = 10**6


def on_disk(folder):
    return sum(
        {
            p.stat().st_ino: p.stat().st_size for p in folder.rglob("*") if not p.is_symlink() and p.is_file()
        }.values()
    )


def capped(settings, size):
    return Environments(settings.model_copy(update={"cache_size": size}))


def heavy(index, number):
    """Two megabytes: one in the wheel, one unpacked."""
    return stand_in(index, f"2026.{number}", files={"weights": str(number) * MB})


def test_the_least_recently_used_go_and_the_disk_really_shrinks(own_settings, index):
    environments = capped(own_settings, 5 * MB)
    first, second, third, fourth = (heavy(index, number) for number in range(4))
    for environment in (first, second, first, third, first, fourth):
        built(environments, environment)
    assert environments.ready() == {first.digest(), fourth.digest()}
    assert on_disk(own_settings.cache) < 5.2 * MB


def test_a_package_that_environments_share_counts_once(own_settings, index):
    make_wheel(index.folder, "probe", "1.0", files={"weights": "x" * MB})
    environments = capped(own_settings, int(1.5 * MB))
    for specifier in ("", "<2", "<3"):
        built(environments, Environment(packages={"probe": specifier}))
    assert len(environments.ready()) == 3


def test_nothing_in_use_is_evicted(own_settings, index):
    environments = capped(own_settings, 0)
    with environments.use(heavy(index, 1), no_fetch) as installed:
        built(environments, heavy(index, 2))
        assert environments.clean(True) > 2 * MB
        assert environments.ready() == {heavy(index, 1).digest()}
        assert output_of(installed, "import openvino; print('sound')") == "sound"
    environments.trim()
    assert environments.ready() == frozenset()
    assert on_disk(own_settings.cache) < 0.1 * MB


def test_a_plain_clean_takes_only_what_is_long_unused_or_half_built(environments, index):
    recent, old = built(environments, heavy(index, 1)), built(environments, heavy(index, 2))
    os.utime(f"{old.root}.json", (0, 0))
    (old.root.parent / "half-built").mkdir()
    assert environments.clean(False) > MB
    assert [path for path in old.root.parent.iterdir() if path.is_dir()] == [recent.root]


@given(st.lists(st.tuples(st.sets(st.integers(1, 8)), st.booleans()), max_size=8), st.integers(0, 40))
def test_victims_are_the_fewest_oldest_idle_ones_that_make_room(shapes, cap):
    holdings = [
        CacheEntry(path=Path(str(used)), used=used, parts=[Part(name="p", inode=n, size=n) for n in parts])
        for used, (parts, _) in enumerate(shapes)
    ]
    busy = {holding.path for holding, (_, in_use) in zip(holdings, shapes, strict=True) if in_use}
    idle = [holding for holding in holdings if holding.path not in busy]
    victims = choose_victims(holdings, busy, cap, 0)
    assert victims == idle[: len(victims)]
    assert victims == idle or total_size(h for h in holdings if h not in victims) <= cap
    assert not victims or total_size(h for h in holdings if h not in victims[:-1]) > cap


def test_the_cap_is_written_as_people_write_sizes(settings, monkeypatch):
    monkeypatch.setenv("FARM_CACHE_SIZE", "1.5 GB")
    assert read_settings().cache_size == 1500 * MB
    monkeypatch.setenv("FARM_CACHE_SIZE", "plenty")
    with pytest.raises(InputError, match="FARM_CACHE_SIZE"):
        read_settings()
