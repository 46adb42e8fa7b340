"""Feed (cell, fold) tasks to an engine, a few at a time, and gather each cell's results."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, field, replace
from functools import cached_property

import pandas as pd
from tqdm import tqdm

from odexp.core.machine import core_count
from odexp.datasets.sample import Sample
from odexp.evaluation.scoring import Answer, summarise, table_row
from odexp.runs.cache import CacheSettings
from odexp.runs.engines import Pool
from odexp.runs.plan import Cell
from odexp.runs.work import FoldResult, Task, describe, run_task, splits_of


@dataclass(frozen=True, eq=False)
class Outcome:
    """A cell's results by fold."""

    cell: Cell
    results: dict[int | None, FoldResult] = field(default_factory=dict)

    @property
    def stopped_by(self) -> FoldResult | None:
        """The fold that failed or didn't apply, if any."""
        return next((result for result in self.results.values() if result.failed or result.skipped), None)

    @property
    def scored(self) -> dict[int, FoldResult]:
        return {fold: self.results[fold] for fold in sorted(fold for fold in self.results if fold is not None)}

    def answers(self) -> Iterator[tuple[Sample, Answer, int, int]]:
        """Each held-out sample with its answer, repeat and fold."""
        splits = splits_of(self.cell.config)
        for fold, result in self.scored.items():
            for sample, answer in zip(splits[fold].test, result.answers, strict=True):
                yield sample, answer, splits[fold].repeat, fold

    @cached_property
    def per_image(self) -> pd.DataFrame:
        return pd.DataFrame([table_row(*answer) for answer in self.answers()])

    @cached_property
    def means(self) -> dict[str, float]:
        return summarise(self.per_image)

    def with_result(self, fold: int | None, result: FoldResult) -> "Outcome":
        return Outcome(self.cell, self.results | {fold: result})


def progress_bar(total: int, unit: str) -> tqdm:
    # A log file gets a line now and then rather than a stream of them.
    return tqdm(total=total, unit=unit, smoothing=0, mininterval=0.2 if sys.stderr.isatty() else 15)


class Dispatcher:
    def __init__(self, pool: Pool, cache: CacheSettings) -> None:
        self.pool = pool
        # Another machine has no use for this folder's path.
        self.cache = cache if pool.cores else replace(cache, folder=None)

    def results(
        self, tasks: Iterable[tuple[Cell, int | None]], total: int
    ) -> Iterator[tuple[Cell, int | None, FoldResult]]:
        """Results as they come. `tasks` is read lazily, so its maker knows what is in flight."""
        threads = max(1, min(self.pool.cores or 1, core_count()) // min(total, self.pool.capacity()))
        waiting = iter(tasks)
        running: dict[Future[FoldResult], tuple[Cell, int | None]] = {}
        while True:
            # Twice the workers, so that none idles while results are being logged.
            while len(running) < 2 * self.pool.capacity() and (task := next(waiting, None)):
                cell, fold = task
                future = self.pool.executor.submit(run_task, Task(cell.config, cell.key, fold, self.cache, threads))
                running[future] = task
                if future.done():  # the serial engine: log it before starting another
                    break
            if not running:
                return
            done = wait(running, timeout=5, return_when=FIRST_COMPLETED).done
            for future in [future for future in running if future in done]:
                try:
                    result = future.result()
                except Exception as error:  # the worker was lost
                    result = FoldResult(failed=describe(error))
                yield *running.pop(future), result

    def outcomes(self, cells: Sequence[Cell], on_start: Callable[[Cell], object]) -> Iterator[Outcome]:
        """Each cell once all its folds are in, or one of them has stopped it."""
        unfinished: dict[Cell, Outcome] = {}

        def tasks() -> Iterator[tuple[Cell, int | None]]:
            for cell in self._in_lanes(cells):
                on_start(cell)
                unfinished[cell] = Outcome(cell)
                yield from ((cell, fold) for fold in cell.folds if cell in unfinished)

        total = sum(len(cell.folds) for cell in cells)
        with progress_bar(total, "fold") as bar:
            for cell, fold, result in self.results(tasks(), total):
                if cell not in unfinished:
                    continue
                outcome = unfinished[cell] = unfinished[cell].with_result(fold, result)
                remaining = len(cell.folds) - len(outcome.results)
                bar.update(1 + (remaining if outcome.stopped_by else 0))
                if outcome.stopped_by or not remaining:
                    yield unfinished.pop(cell)

    def _in_lanes(self, cells: Sequence[Cell]) -> list[Cell]:
        """Neighbouring cells share stages. With fewer folds than workers, run distant ones side by side instead."""
        lanes = max(1, self.pool.capacity() // max(len(cell.folds) for cell in cells))
        length = -(-len(cells) // lanes)
        return [cell for start in range(length) for cell in cells[start::length]]
