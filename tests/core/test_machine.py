import os

import psutil
import pytest

from odexp.core.machine import core_count, memory_bytes

GROUPS = {
    "a container": {"proc/self/cgroup": "0::/", "cpu.max": "300000 100000", "memory.max": "2000000"},
    "a SLURM job": {
        "proc/self/cgroup": "0::/slurm/job/step",
        "slurm/job/cpu.max": "250000 100000",
        "slurm/job/memory.max": "2000000",
        "slurm/job/step/cpu.max": "max 100000",
        "slurm/job/step/memory.max": "max",
    },
    "the first version of control groups": {
        "proc/self/cgroup": "4:memory:/job\n2:cpu,cpuacct:/job",
        "cpu/cpu.cfs_quota_us": "-1",
        "cpu/cpu.cfs_period_us": "100000",
        "cpu/job/cpu.cfs_quota_us": "300000",
        "cpu/job/cpu.cfs_period_us": "100000",
        "memory/job/memory.limit_in_bytes": "2000000",
    },
}


@pytest.fixture(autouse=True)
def sixty_four_cores(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)


@pytest.mark.parametrize("files", GROUPS.values(), ids=GROUPS)
def test_the_limits_of_a_control_group_count(tmp_path, files):
    for name, text in files.items():
        path = tmp_path / name if name.startswith("proc") else tmp_path / "sys/fs/cgroup" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text + "\n")
    assert (core_count(tmp_path), memory_bytes(tmp_path)) == (3, 2_000_000)


def test_without_control_groups_the_whole_machine_counts(tmp_path):
    assert (core_count(tmp_path), memory_bytes(tmp_path)) == (64, psutil.virtual_memory().total)
