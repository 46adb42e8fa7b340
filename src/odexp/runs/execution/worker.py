"""Fit and score one fold of one cell, and return plain results."""

import re
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from threadpoolctl import ThreadpoolController

from odexp.core.cache import StageCache
from odexp.core.errors import InputError, NotApplicable, OdexpError
from odexp.core.parallel import using_threads
from odexp.core.sharing import using_cache
from odexp.evaluation.scoring import ScoredDetection, detect_and_score, seconds_per_photograph
from odexp.runs.config.cell_config import CellConfig
from odexp.runs.execution.training import Trainer
from odexp.runs.planning.cell import Cell, CellBuilder


@dataclass(frozen=True, eq=False)
class FoldResult:
    scored: list[ScoredDetection] = field(default_factory=list)
    model: bytes | None = None
    model_error: str | None = None
    """Why the fitted method couldn't be stored."""
    training_log: dict[str, list[float]] = field(default_factory=dict)
    timings: dict[str, float] = field(default_factory=dict)
    skipped: str | None = None
    failed: str | None = None
    traceback: str = ""

    @classmethod
    def of_error(cls, error: BaseException) -> "FoldResult":
        if isinstance(error, NotApplicable):
            return cls(skipped=str(error))
        cause = str(error) if isinstance(error, OdexpError) else f"{type(error).__name__}: {error}"
        return cls(failed=cause, traceback="".join(traceback.format_exception(error)))


@dataclass(frozen=True)
class WorkerSettings:
    job_id: str
    """A cluster's workers outlive a command, and must read the files again for the next one."""
    memory_bytes: int
    cache_folder: Path | None
    disk_bytes: int


class Worker:
    """What one process keeps from task to task of a command: its cache, and the cells that it has built."""

    def __init__(self, settings: WorkerSettings) -> None:
        import scipy.linalg  # noqa: F401 (the controller sees only the BLAS libraries that are loaded)

        self.cache = None
        if settings.memory_bytes or settings.disk_bytes:
            self.cache = StageCache(settings.memory_bytes, settings.cache_folder, settings.disk_bytes)
        self._libraries = ThreadpoolController()
        self._trainer = Trainer(self.cache)
        self._builder = CellBuilder()
        self._cells: dict[str, Cell] = {}

    def run(self, cell: Cell, fold: int | None, threads: int) -> FoldResult:
        """Run one fold. A fold of None trains on everything and scores nothing."""
        try:
            with self._resources(threads):
                return _fit_and_score(self._trainer, cell, fold)
        except (Exception, SystemExit) as error:
            return FoldResult.of_error(error)

    def rebuild(self, config: dict[str, Any], key: str, threads: int) -> Cell:
        """Return the coordinator's cell, built from this machine's files and code."""
        if key not in self._cells:
            with self._resources(threads):
                cell = self._builder.build(CellConfig.of(config))
            if cell.key != key:
                raise InputError(
                    "this worker's data, code or libraries differ from those that the run started with. "
                    "If you have edited a module that was already imported, restart Python"
                )
            self._cells[key] = cell
        return self._cells[key]

    @contextmanager
    def _resources(self, threads: int) -> Iterator[None]:
        """Hold BLAS and OpenCV to one thread, so that sums round the same way on any number of cores."""
        opencv_threads = cv2.getNumThreads()
        cv2.setNumThreads(1)
        try:
            with self._libraries.limit(limits=1), using_threads(threads), using_cache(self.cache):
                yield
        finally:
            cv2.setNumThreads(opencv_threads)


_worker_of_this_process = lru_cache(maxsize=1)(Worker)


def run_in_another_process(
    settings: WorkerSettings, config: dict[str, Any], key: str, fold: int | None, threads: int
) -> FoldResult:
    """Run one fold of a cell that was sent as plain data."""
    worker = _worker_of_this_process(settings)
    return worker.run(worker.rebuild(config, key, threads), fold, threads)


def _fit_and_score(trainer: Trainer, cell: Cell, fold: int | None) -> FoldResult:
    config, test = cell.config, () if fold is None else cell.partition.splits[fold].test
    start = time.perf_counter()
    trained = trainer.fit(cell, fold)
    detector = trained.detector
    fitted = time.perf_counter()
    scored = detect_and_score(detector, test)
    timings = {"fit_seconds": fitted - start, "predict_seconds": time.perf_counter() - fitted}
    if fold == 0 and config.timed_photographs:
        timings["seconds_per_photograph"] = seconds_per_photograph(detector, test[: config.timed_photographs])
    # MLflow takes plain numbers, under names without punctuation.
    log = {re.sub(r"\W+", "_", name): np.ravel(v).astype(float).tolist() for name, v in detector.training_log().items()}
    is_kept = fold == (None if config.refit else 0)
    model, model_error = trained.stored if is_kept else (None, None)
    return FoldResult(scored, model, model_error, log, timings)
