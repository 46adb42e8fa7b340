"""Choose where tasks run: in this process, in a process for each core, or on a Dask cluster."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass
from importlib.util import find_spec
from queue import LifoQueue
from typing import Any

import psutil

from odexp.core.errors import OdexpError, SettingError
from odexp.core.estimator import Count, Estimator
from odexp.core.machine import core_count, memory_bytes

_BYTES_PER_WORKER = 2_500_000_000
_WORKER_ENVIRONMENT = {
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"),
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e18",  # loky would take a growing cache for a leak, and replace the worker.
}


@dataclass(frozen=True)
class WorkerPool:
    executor: Executor | None
    """None if tasks run in this process."""
    capacity: Callable[[], int]
    """Returns how many tasks can run at once just now."""
    cores: int | None
    """The number of cores that those tasks share, or None if they run on other machines."""


class Engine(Estimator):
    def open(self) -> AbstractContextManager[WorkerPool]:
        raise NotImplementedError


def _workers_and_cores(asked: int | None) -> tuple[int, int]:
    """By default, give each core a worker as far as memory allows. Fewer workers share the cores as threads."""
    if asked:
        return asked, min(asked, core_count())
    return max(1, min(core_count(), memory_bytes() // _BYTES_PER_WORKER)), core_count()


@dataclass(kw_only=True, eq=False)
class SerialEngine(Engine):
    """Run one task at a time on one core, in this process, where a debugger can reach it."""

    @contextmanager
    def open(self) -> Iterator[WorkerPool]:
        yield WorkerPool(None, lambda: 1, 1)


class _IsolatedProcesses(ThreadPoolExecutor):
    """Give each worker a loky pool of its own, because one death in a shared pool fails all of its tasks.

    Unlike multiprocessing, loky doesn't import the caller's script again, so that needs no `__main__` guard.
    """

    def __init__(self, workers: int) -> None:
        super().__init__(workers)
        self._pools: list[Any] = []
        self._idle: LifoQueue[Any] = LifoQueue()
        for _ in range(workers):
            self._idle.put(self._new_pool())

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        return super().submit(self._run_in_idle_pool, fn, *args, **kwargs)

    def stop(self) -> None:
        self.shutdown(wait=False, cancel_futures=True)
        for pool in self._pools:
            pool.shutdown(kill_workers=True)
        self.shutdown()

    def _new_pool(self) -> Any:
        from loky import ProcessPoolExecutor

        self._pools.append(
            ProcessPoolExecutor(1, initializer=_exit_with, initargs=(os.getpid(),), env=_WORKER_ENVIRONMENT)
        )
        return self._pools[-1]

    def _run_in_idle_pool(self, fn: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        pool = self._idle.get()
        try:
            return pool.submit(fn, *args, **kwargs).result()
        except BrokenProcessPool as error:
            pool = self._new_pool()
            raise OdexpError("its worker process died: it crashed, ran out of memory or was killed") from error
        finally:
            self._idle.put(pool)


def _exit_with(coordinator_id: int) -> None:
    """Make this worker end when the coordinator does, even if that is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with suppress(AttributeError):  # What a method prints must not be lost when its worker is stopped.
        sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            coordinator = psutil.Process(coordinator_id)
            while coordinator.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        os._exit(0)

    threading.Thread(target=watch, daemon=True).start()


@dataclass(kw_only=True, eq=False)
class LocalEngine(Engine):
    """Run tasks in processes on this machine."""

    workers: Count | None = None
    """None means one for each core, as far as memory allows."""

    @contextmanager
    def open(self) -> Iterator[WorkerPool]:
        workers, cores = _workers_and_cores(self.workers)
        executor = _IsolatedProcesses(workers)
        try:
            yield WorkerPool(executor, lambda: workers, cores)
        finally:
            executor.stop()


@dataclass(kw_only=True, eq=False)
class DaskEngine(Engine):
    """Run tasks on a Dask cluster."""

    address: str | None = None
    """The address of an existing scheduler. None starts a cluster on loopback."""
    workers: Count | None = None

    def check(self) -> None:
        if not find_spec("distributed"):
            raise SettingError('engine=dask needs Dask. In a clone of odexp: pip install ".[dask]"')

    @contextmanager
    def open(self) -> Iterator[WorkerPool]:
        from distributed import Client, LocalCluster

        workers, cores = _workers_and_cores(self.workers)
        with ExitStack() as stack:
            # Dask's own defaults listen on every interface.
            cluster = self.address or stack.enter_context(
                LocalCluster(
                    n_workers=workers,
                    threads_per_worker=1,
                    host="127.0.0.1",
                    protocol="tcp://",
                    dashboard_address="127.0.0.1:0",
                    worker_dashboard_address="127.0.0.1:0",
                )
            )
            try:
                client = stack.enter_context(Client(cluster, timeout=15))
            except (OSError, ValueError) as error:
                raise SettingError(f"No Dask scheduler answers at engine.address={self.address}: {error}") from error
            if not client.nthreads():
                print("Waiting for a Dask worker to join.", file=sys.stderr)
            executor = client.get_executor(pure=False)
            yield WorkerPool(executor, lambda: max(1, sum(client.nthreads().values())), None if self.address else cores)
