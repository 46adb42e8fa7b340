"""Sparse dictionary selection (Zhou's Eq. 1): minimise |X - XB|^2 / 2 + lambda |B|_2,1 over an N x N matrix B.

With the thin SVD X = U S V', the optimum is B = C V', where C solves the same problem with U S as the target. C has
B's row norms and only rank(X) columns. Few rows are not zero, so Nesterov's accelerated proximal gradient runs on a
working set of them, which takes in the rows that most break the optimality condition until the duality gap closes.
"""

from dataclasses import dataclass

import numpy as np

_FIRST_ROUND_STEPS = 50
_MIN_NEW_ROWS = 100


@dataclass(frozen=True, eq=False)
class Selection:
    """A solution of Eq. 1.

    Attributes
    ----------
    weights : ndarray, shape (N,)
        The norms of the rows of B.
    correlations : ndarray, shape (N,)
        The norm of each sample's correlation with the residual. At the optimum it is lambda where the weight isn't 0.
    objective : float
        The value that is minimised.
    gap : float
        A bound on how far the objective is above its minimum, as a fraction of it.
    """

    weights: np.ndarray
    correlations: np.ndarray
    objective: float
    gap: float

    @property
    def ranking(self) -> np.ndarray:
        """The samples in order of falling weight. Those of no weight follow, by how near they come to having one."""
        return np.lexsort((-self.correlations, -self.weights))


def reduce_problem(samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the (N, d) samples, which are the rows of X', on the axes U, and the diagonal target S."""
    precise = samples.astype(np.float64)
    energies, axes = np.linalg.eigh(precise.T @ precise)
    kept = energies > 1e-12 * energies[-1]
    return samples @ axes[:, kept].astype(samples.dtype), np.diag(np.sqrt(energies[kept])).astype(samples.dtype)


def select(samples: np.ndarray, penalty: float, tolerance: float = 1e-3, max_steps: int = 5000) -> Selection:
    """Solve Eq. 1 for (N, d) samples, in their precision, to a relative duality gap of `tolerance`.

    `penalty` is lambda as a fraction of the largest row norm of X'X, the value from which nothing is selected.
    """
    design, target = reduce_problem(samples)
    correlations = row_norms(design @ target)
    strength = penalty * float(correlations.max())
    if strength == 0:
        return Selection(np.zeros(len(samples)), correlations, 0.0, 0.0)
    rows, coefficients = np.empty(0, int), np.empty((0, len(target)), samples.dtype)
    done = 0
    while done < max_steps:
        # Short rounds find the rows; long ones let momentum build up, which near-duplicate rows need.
        steps = min(_FIRST_ROUND_STEPS + done // 4, max_steps - done)
        done += steps
        rows, coefficients = _renew_working_set(rows, coefficients, correlations)
        coefficients = _descend(design[rows], target, coefficients, strength, steps)
        residual = target - design[rows].T @ coefficients
        correlations = row_norms(design @ residual)
        objective = _inner(residual, residual) / 2 + strength * float(row_norms(coefficients).sum(dtype=np.float64))
        feasible = residual * (strength / max(strength, float(correlations.max())))
        gap = 1 - (_inner(feasible, target) - _inner(feasible, feasible) / 2) / objective
        if gap <= tolerance:
            break
    weights = np.zeros(len(samples))
    weights[rows] = row_norms(coefficients)
    return Selection(weights, correlations, objective, gap)


def row_norms(matrix: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("ij,ij->i", matrix, matrix))


def _inner(first: np.ndarray, second: np.ndarray) -> float:
    return float(np.sum(first * second, dtype=np.float64))


def _renew_working_set(
    rows: np.ndarray, coefficients: np.ndarray, correlations: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Keep the rows in use, and add those that correlate most with the residual."""
    used = coefficients.any(axis=1)
    priority = correlations.copy()
    priority[rows[used]] = -1
    count = min(max(_MIN_NEW_ROWS, used.sum() // 2), len(priority) - used.sum())
    new = np.argpartition(-priority, count - 1)[:count]
    return np.concatenate([rows[used], new]), np.pad(coefficients[used], ((0, count), (0, 0)))


def _descend(design: np.ndarray, target: np.ndarray, start: np.ndarray, strength: float, steps: int) -> np.ndarray:
    """Take steps of Nesterov's method, and drop the momentum whenever it points uphill."""
    step = 1 / float(np.linalg.eigvalsh(design.T @ design)[-1])
    scaled, threshold = step * design, step * strength
    current, ahead, age = start, start, 0
    for _ in range(steps):
        following = scaled @ (target - design.T @ ahead)
        following += ahead
        following *= 1 - threshold / np.maximum(row_norms(following), threshold)[:, None]
        move = following - current
        age = 0 if np.vdot(ahead - following, move) > 0 else age + 1
        current, ahead = following, following + age / (age + 3) * move
    return current
