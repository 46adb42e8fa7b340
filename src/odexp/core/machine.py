"""Find the cores and the memory that this process may use, within the limits of a container or a SLURM job."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path


@cache
def core_count(root: Path = Path("/")) -> int:
    """Return the number of cores that this process can keep busy. `root` is where /proc and /sys lie."""
    counts = [len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1]
    for quota, period in _cgroup_limits(root, "cpu", ["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
        counts.append(math.ceil(quota / period))
    return min(counts)


def memory_bytes(root: Path = Path("/")) -> int:
    """Return the memory that this process and its workers may take together."""
    import psutil

    limits = [limit for (limit,) in _cgroup_limits(root, "memory", ["memory.max"], ["memory.limit_in_bytes"])]
    return min([psutil.virtual_memory().total, *limits])


def _cgroup_limits(root: Path, controller: str, v2_files: list[str], v1_files: list[str]) -> Iterator[list[int]]:
    """Yield the numbers in these files for our control group and each group above it that sets a limit.

    joblib and Dask read only the top group, whereas SLURM limits a job several levels down.
    """
    membership = root / "proc/self/cgroup"
    if not membership.exists():
        return
    for line in membership.read_text().splitlines():
        _, controllers, group = line.split(":", 2)
        if not controllers:
            mount, names = root / "sys/fs/cgroup", v2_files
        elif controller in controllers.split(","):
            mount, names = root / "sys/fs/cgroup" / controller, v1_files
        else:
            continue
        own = Path(group.lstrip("/"))
        for level in (own, *own.parents):
            with suppress(OSError, ValueError):  # A group without a limit has no such file, or says "max".
                numbers = [int(word) for name in names for word in (mount / level / name).read_text().split()]
                if numbers[0] > 0:
                    yield numbers
