import os
import subprocess
import sys
import time

import pytest

from odexp.runs.execution import engines
from tests.support import SMALL


@pytest.mark.parametrize(("gigabytes", "asked", "expected"), [(64, None, (16, 16)), (8, None, (3, 16)), (8, 6, (6, 6))])
def test_default_workers_fit_in_memory(monkeypatch, gigabytes, asked, expected):
    monkeypatch.setattr(engines, "core_count", lambda: 16)
    monkeypatch.setattr(engines, "memory_bytes", lambda: gigabytes * 10**9)
    with engines.LocalEngine(workers=asked).open() as pool:
        assert (pool.capacity(), pool.cores) == expected


SCRIPT_WITHOUT_A_GUARD = """
import os, cv2, scipy.linalg
from threadpoolctl import threadpool_info, threadpool_limits
from odexp.core import parallel, sharing
from odexp.runs.job import run_job

def state():
    blas = {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}
    return blas, cv2.getNumThreads(), os.environ.get("OMP_NUM_THREADS"), parallel.thread_count(), sharing._cache.get()

threadpool_limits(2), cv2.setNumThreads(3)
before = state()
for engine in ("local", "serial"):
    print("status", *run_job([*WORDS, f"engine={engine}"]).table["status"], state() == before)
"""


def test_a_script_needs_no_main_guard_and_keeps_its_threads_and_cache(folder):
    folder.write("script.py", f"WORDS = {['detector=toy', *SMALL]}" + SCRIPT_WITHOUT_A_GUARD)
    done = subprocess.run([sys.executable, "script.py"], cwd=folder.path, capture_output=True, text=True)
    assert done.stdout.count("status finished True") == 2, done.stdout + done.stderr


def test_a_worker_whose_cache_grows_is_not_replaced():
    def hold(megabytes):
        vars(sys).setdefault("held", []).append(b"x" * megabytes * 10**6)
        time.sleep(1.1)  # loky looks at a worker's memory once a second.
        return os.getpid()

    with engines.LocalEngine(workers=1).open() as pool:
        assert len({pool.executor.submit(hold, megabytes).result() for megabytes in (0, 400, 0)}) == 1
