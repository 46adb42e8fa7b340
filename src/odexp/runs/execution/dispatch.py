"""Feed the folds of cells to an engine, a few at a time, and hand back each cell when it is done."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property

from tqdm import tqdm

from odexp.runs.execution.engines import Engine, WorkerPool
from odexp.runs.execution.outcome import Outcome
from odexp.runs.execution.worker import FoldResult, Worker, WorkerSettings, run_in_another_process
from odexp.runs.planning.cell import Cell

Task = tuple[Cell, int | None]
"""A cell and one of its folds."""


def progress_bar(total: int, unit: str) -> tqdm:
    # A log file gets a line now and then, and not a stream of them.
    return tqdm(total=total, unit=unit, smoothing=0, mininterval=0.2 if sys.stderr.isatty() else 15)


class Dispatcher(ExitStack):
    """Run tasks on an engine, which starts with the first task and stops at the end of the `with` block."""

    def __init__(self, engine: Engine, settings: WorkerSettings) -> None:
        super().__init__()
        self._engine, self._settings = engine, settings

    def outcomes(self, cells: Sequence[Cell], on_start: Callable[[Cell], object]) -> Iterator[Outcome]:
        """Yield each cell once all its folds are in, or one of them has stopped it."""
        if not cells:
            return
        unfinished: dict[Cell, Outcome] = {}

        def tasks() -> Iterator[Task]:
            for cell in self._in_lanes(cells):
                on_start(cell)
                unfinished[cell] = Outcome(cell)
                yield from ((cell, fold) for fold in cell.folds if cell in unfinished)

        total = sum(len(cell.folds) for cell in cells)
        with progress_bar(total, "fold") as bar:
            for (cell, fold), result in self.results(tasks(), total):
                if cell not in unfinished:
                    continue
                outcome = unfinished[cell] = unfinished[cell].with_result(fold, result)
                remaining = len(cell.folds) - len(outcome.results)
                bar.update(1 + remaining if outcome.stopped_by else 1)
                if outcome.stopped_by or not remaining:
                    yield unfinished.pop(cell)

    def results(self, tasks: Iterable[Task], total: int) -> Iterator[tuple[Task, FoldResult]]:
        """Yield the result of each task as it comes. `tasks` is read lazily, so its maker knows what is running."""
        pool, waiting = self._pool, iter(tasks)
        if pool.executor is None:
            yield from ((task, self._own_worker.run(*task, threads=1)) for task in waiting)
            return
        threads = max(1, (pool.cores or 1) // max(1, min(total, pool.capacity())))
        # Another machine has no use for the path of this folder's cache.
        settings = self._settings if pool.cores else replace(self._settings, cache_folder=None)
        running: dict[Future[FoldResult], Task] = {}
        while True:
            # With twice as many tasks as workers, none idles while results are being logged.
            while len(running) < 2 * pool.capacity() and (task := next(waiting, None)):
                cell, fold = task
                arguments = (settings, cell.config.as_plain(), cell.key, fold, threads)
                running[pool.executor.submit(run_in_another_process, *arguments)] = task
            if not running:
                return
            done = wait(running, timeout=5, return_when=FIRST_COMPLETED).done
            for future in [future for future in running if future in done]:
                try:
                    result = future.result()
                except Exception as error:  # The worker was lost, or couldn't rebuild the cell.
                    result = FoldResult.of_error(error)
                yield running.pop(future), result

    @cached_property
    def _pool(self) -> WorkerPool:
        return self.enter_context(self._engine.open())

    @cached_property
    def _own_worker(self) -> Worker:
        return Worker(self._settings)

    def _in_lanes(self, cells: Sequence[Cell]) -> list[Cell]:
        """Order the cells so that distant ones run side by side, as neighbours would compute the same stages twice."""
        lanes = max(1, self._pool.capacity() // max(len(cell.folds) for cell in cells))
        length = -(-len(cells) // lanes)
        return [cell for start in range(length) for cell in cells[start::length]]
