"""Work that does not fit in memory or on disk is rejected before it starts."""

import shutil

import pytest
from small_grid import SMALL_GRID

import topicsound as ts
from topicsound._internal import resources
from topicsound.execution import local
from topicsound.io.atomic import write_text

CGROUP_V2_FILES = {
    "membership": "0::/job/step",
    "job/memory.max": "1000",
    "job/memory.current": "700",
    "job/memory.stat": "inactive_file 200",
    "job/step/memory.max": "max",
}
CGROUP_V1_FILES = {
    "membership": "4:memory:/job\n2:cpu,cpuacct:/",
    "memory/job/memory.limit_in_bytes": "1000",
    "memory/job/memory.usage_in_bytes": "700",
    "memory/job/memory.stat": "total_active_file 200",
}


def test_sweep_rejects_run_that_exceeds_memory(empty_study, monkeypatch):
    monkeypatch.setattr(local, "get_available_memory", lambda: 100_000)
    with pytest.raises(ts.InputError, match=r"5 topics.* [\d.]+ [kM]B of memory.* 100.0 kB"):
        empty_study.sweep(**SMALL_GRID)
    assert not empty_study.status()["settings"]


def test_sweep_rejects_runs_that_exceed_disk_space(empty_study, monkeypatch):
    usage = shutil.disk_usage(empty_study.path)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=1000))
    with pytest.raises(ts.InputError, match=r"[\d.]+ kB of disk space.* 1.0 kB"):
        empty_study.sweep(**SMALL_GRID)
    assert not empty_study.status()["settings"]


def test_concurrency_is_limited_by_memory(monkeypatch):
    monkeypatch.setattr(local, "get_available_memory", lambda: 350)
    executor = local.LocalExecutor(jobs=8)
    assert [executor.compute_max_concurrency(task_bytes, "", "") for task_bytes in (10, 100, 350)] == [8, 3, 1]


@pytest.mark.parametrize("files", [CGROUP_V2_FILES, CGROUP_V1_FILES], ids=["v2", "v1"])
def test_available_memory_respects_cgroup_limit(files, tmp_path, monkeypatch):
    for name, text in files.items():
        write_text(tmp_path / name, text)
    monkeypatch.setattr(resources, "_CGROUP_MEMBERSHIP_FILE", tmp_path / "membership")
    monkeypatch.setattr(resources, "_CGROUP_ROOT", tmp_path)
    assert resources.get_available_memory() == 500
