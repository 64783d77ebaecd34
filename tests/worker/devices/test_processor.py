import os

import pytest

from farm_worker.devices import processor


@pytest.mark.parametrize(
    ("flags", "isa"),
    [("sse4_2 avx2", "avx2"), ("avx2 avx512bw avx512_bf16", "avx512_bf16"), ("amx_bf16 avx512_bf16", "amx")],
)
def test_the_best_instruction_set_is_named(flags, isa):
    assert processor.best_isa(flags.split()) == isa


@pytest.mark.parametrize(
    ("own", "files", "cores"),
    [
        ("0::/a/b", {"a/cpu.max": "350000 100000", "a/b/cpu.max": "max 100000", "a/memory.max": "4096"}, 3),
        ("0::/", {"cpu.max": "50000 100000", "memory.max": "4096"}, 1),
        ("0::/", {"cpu.max": "max 100000", "memory.max": "4096"}, 8),
        (
            "2:memory:/a\n1:cpu,cpuacct:/a",
            {
                "cpu/cpu.cfs_quota_us": "20",
                "cpu/cpu.cfs_period_us": "10",
                "memory/a/memory.limit_in_bytes": "4096",
            },
            2,
        ),
    ],
)
def test_the_tightest_cgroup_limits_cores_and_memory(tmp_path, monkeypatch, own, files, cores):
    for name, text in {"own": own, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(processor, "OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(processor, "CGROUPS", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(8)))
    assert (processor.usable_cores(), processor.usable_memory()) == (cores, 4096)
