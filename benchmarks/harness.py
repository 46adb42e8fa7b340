"""What every benchmark uses. A benchmark is a function from the data root to a Measurement."""

import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import cv2
from threadpoolctl import threadpool_limits

from odexp.core.errors import InputError, OdexpError
from odexp.core.parallel import using_threads
from odexp.datasets.published import drions, idrid
from odexp.datasets.sample import Dataset

Result = TypeVar("Result")


class BenchmarkError(OdexpError):
    """A peer can't be set up, or the two sides' answers differ. No ratio is given."""


@dataclass(frozen=True)
class Measurement:
    work: str
    """What was timed, and on which data."""
    peer: str
    seconds: float
    peer_seconds: float
    note: str = ""
    """How the answers compare, and any figure that belongs beside the ratio."""

    @property
    def ratio(self) -> float:
        return self.peer_seconds / self.seconds


def timed(work: Callable[[], Result], repeats: int = 1) -> tuple[float, Result]:
    """The median wall time of some calls, and the last one's result. Warm compiled code up first."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds), result


def require(agree: bool, otherwise: str) -> None:
    if not agree:
        raise BenchmarkError(f"the answers differ: {otherwise}")


@contextmanager
def threads(count: int) -> Iterator[None]:
    """Give odexp `count` threads of its own, and hold OpenCV and BLAS at one, as its workers do."""
    before = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        with threadpool_limits(1), using_threads(count):
            yield
    finally:
        cv2.setNumThreads(before)


def outlined_photographs(data_root: Path) -> Dataset:
    """DRIONS, or IDRiD's segmentation set where that is absent. Put the dataset's name in `Measurement.work`."""
    try:
        return drions.load(data_root / "DRIONS-DB")
    except InputError as no_drions:
        try:
            return idrid.load(data_root / "IDRiD")
        except InputError as no_idrid:
            raise BenchmarkError(f"this needs DRIONS or IDRiD.\n{no_drions}\n{no_idrid}") from None
