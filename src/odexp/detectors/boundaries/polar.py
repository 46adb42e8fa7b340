"""Closed contours in polar coordinates. Importing this module loads Numba."""

import numpy as np
from numba import njit

MAX_STEP = 3


def best_closed_path(scores: np.ndarray, stiffness: float) -> tuple[np.ndarray, float]:
    """Find the best closed path through (angles, radii) scores, and return its column in each row and its total.

    The total is the sum of the scores, less `stiffness` times each step squared. The last row is followed by the first,
    and a step is of three columns at most. Dynamic programming finds the exact optimum.

    >>> best_closed_path(np.array([[0.0, 2, 0], [0, 0, 3], [0, 2, 0]]), stiffness=1)
    (array([1, 2, 1]), 5.0)
    """
    scores, columns = np.ascontiguousarray(scores, np.float64), np.arange(scores.shape[1])
    steps = np.empty(scores.shape, np.int8)
    # A path that may start anywhere bounds the closed one with the same end, so few ends need trying.
    bounds = _best_paths(scores, float(stiffness), np.zeros(len(columns)), steps)
    best, path = -np.inf, np.empty(len(scores), np.int64)
    for end in np.argsort(-bounds, kind="stable"):
        if bounds[end] <= best:
            break
        total = _best_paths(scores, float(stiffness), np.where(columns == end, 0, -np.inf), steps)[end]
        if total > best:
            best, column = total, int(end)
            for row in reversed(range(len(scores))):
                path[row], column = column, column + int(steps[row, column])
    return path, float(best)


@njit(cache=True, nogil=True)
def _best_paths(scores: np.ndarray, stiffness: float, totals: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Carry `totals` through every row, and note in `steps` where each best path came from."""
    width = len(totals)
    before = np.empty(width + 2 * MAX_STEP)
    for i in range(len(before)):
        before[i] = -np.inf
    for row in range(len(scores)):
        for column in range(width):
            before[column + MAX_STEP] = totals[column]
        for column in range(width):
            best, taken = -np.inf, 0
            for k in range(2 * MAX_STEP + 1):
                total = before[column + k] - stiffness * (k - MAX_STEP) ** 2
                best, taken = (total, k - MAX_STEP) if total > best else (best, taken)
            totals[column], steps[row, column] = best + scores[row, column], taken
    return totals


def keep_harmonics(values: np.ndarray, count: int) -> np.ndarray:
    """Smooth a periodic sequence, keeping its mean and first `count` harmonics."""
    return np.fft.irfft(np.fft.rfft(values)[: count + 1], len(values))
