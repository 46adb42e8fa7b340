"""Where tasks run: in this process, in a process per core, or on a Dask cluster."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass
from importlib.util import find_spec
from multiprocessing.connection import Connection
from typing import Any

import psutil

from odexp.core.errors import OdexpError, SettingError
from odexp.core.estimator import Count, Estimator
from odexp.core.machine import core_count

_BYTES_PER_WORKER = 2_500_000_000


@dataclass(frozen=True)
class Pool:
    executor: Executor
    capacity: Callable[[], int]
    """How many tasks can run at once, just now."""
    cores: int | None
    """The cores that those tasks share; None on other machines."""


def _workers_and_cores(asked: int | None) -> tuple[int, int]:
    """By default a worker for each core, as far as memory allows; fewer workers then share the cores as threads."""
    if asked:
        return asked, min(asked, core_count())
    return max(1, min(core_count(), psutil.virtual_memory().total // _BYTES_PER_WORKER)), core_count()


class Engine(Estimator):
    def open(self) -> AbstractContextManager[Pool]:
        raise NotImplementedError


class _InThisProcess(Executor):
    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future: Future[Any] = Future()
        future.set_result(fn(*args, **kwargs))
        return future


@dataclass(kw_only=True, eq=False)
class SerialEngine(Engine):
    """One task at a time on one core, in this process, where a debugger can reach it."""

    @contextmanager
    def open(self) -> Iterator[Pool]:
        yield Pool(_InThisProcess(), lambda: 1, 1)


class _IsolatedProcesses(ThreadPoolExecutor):
    """Each thread drives a process of its own, so a worker's death fails its task alone."""

    def __init__(self, workers: int) -> None:
        super().__init__(workers)
        self._context = multiprocessing.get_context("spawn")
        self._lifeline, self._held_end = self._context.Pipe(duplex=False)
        self._own = threading.local()
        self._pools: list[ProcessPoolExecutor] = []

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        return super().submit(self._run_in_own_process, fn, *args, **kwargs)

    def _run_in_own_process(self, fn: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        if getattr(self._own, "pool", None) is None:
            self._own.pool = ProcessPoolExecutor(1, self._context, _exit_with_coordinator, (self._lifeline,))
            self._pools.append(self._own.pool)
        try:
            return self._own.pool.submit(fn, *args, **kwargs).result()
        except BrokenProcessPool as error:
            self._own.pool = None
            raise OdexpError("its worker process died: it crashed, ran out of memory or was killed") from error

    def stop(self) -> None:
        self.shutdown(wait=False, cancel_futures=True)
        self._held_end.close()
        self.shutdown()
        for pool in self._pools:
            pool.shutdown()


def _exit_with_coordinator(lifeline: Connection) -> None:
    """The pipe closes when the coordinator stops or dies, by any signal."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv()
        sys.stdout.flush()
        os._exit(0)

    threading.Thread(target=watch, daemon=True).start()


@dataclass(kw_only=True, eq=False)
class LocalEngine(Engine):
    workers: Count | None = None
    """None is one for each core, as far as memory allows."""

    @contextmanager
    def open(self) -> Iterator[Pool]:
        workers, cores = _workers_and_cores(self.workers)
        executor = _IsolatedProcesses(workers)
        try:
            yield Pool(executor, lambda: workers, cores)
        finally:
            executor.stop()


@dataclass(kw_only=True, eq=False)
class DaskEngine(Engine):
    address: str | None = None
    """An existing scheduler; None starts a cluster on loopback."""
    workers: Count | None = None

    def check(self) -> None:
        if not find_spec("distributed"):
            raise SettingError('engine=dask needs Dask. In a clone of odexp: pip install ".[dask]"')

    @contextmanager
    def open(self) -> Iterator[Pool]:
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
            yield Pool(executor, lambda: max(1, sum(client.nthreads().values())), None if self.address else cores)
