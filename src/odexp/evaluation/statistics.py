"""Intervals and paired tests on arrays. scipy.stats is imported late, since every worker imports this module."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

CONFIDENCE = 0.95
TAILS = ((1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2)
"""The quantiles at the ends of every interval."""
_RESAMPLES = 10_000
_BATCH = 200


def bootstrap_interval(values: ArrayLike, patients: ArrayLike | None = None) -> tuple[float, float]:
    """Return the percentile bootstrap's interval for the mean. It doesn't depend on the order of the values.

    `patients` names the patient of each value, and whole patients are then resampled.
    """
    values = np.asarray(values, float)
    if patients is None:
        values, patients = np.sort(values), np.arange(len(values))
    (low,), (high,) = bootstrap_intervals(values[:, None], patients)
    return float(low), float(high)


def bootstrap_intervals(values: ArrayLike, patients: ArrayLike) -> np.ndarray:
    """Return `bootstrap_interval` for many methods at once.

    Parameters
    ----------
    values : array of shape (n, m)
        The scores of m methods on n photographs.
    patients : array of shape (n,)
        Each photograph's patient.

    Returns
    -------
    array of shape (2, m)
        The low ends and the high ends. They are NaN with fewer than two patients.
    """
    sums, sizes = patient_totals(values, patients)
    if len(sizes) < 2:
        return np.full((2, sums.shape[1]), np.nan)
    means = [draws @ sums / (draws @ sizes)[:, None] for draws in resamples(len(sizes))]
    return np.quantile(np.concatenate(means), TAILS, axis=0)


def rate_interval(successes: ArrayLike, patients: ArrayLike | None = None) -> tuple[float, float]:
    """Return Clopper and Pearson's interval for a rate. Unlike the bootstrap's, it has a width with no misses.

    The photographs of one of the `patients` count for less, the more they agree (Korn and Graubard, 1998).

    >>> round(rate_interval([1] * 100)[0], 3)
    0.964
    """
    from scipy.special import betaincinv

    sums, sizes = patient_totals(successes, np.arange(np.size(successes)) if patients is None else patients)
    rate = sums.sum() / sizes.sum()
    variance = np.sum((sums - rate * sizes) ** 2) / sizes.sum() ** 2
    count = min(rate * (1 - rate) / variance, sizes.sum()) if variance > 1e-15 else len(sizes)
    hits, misses = rate * count, (1 - rate) * count
    low = betaincinv(hits, misses + 1, TAILS[0]) if hits else 0.0
    high = betaincinv(hits + 1, misses, TAILS[1]) if misses else 1.0
    return float(low), float(high)


def resamples(n_patients: int) -> Iterator[np.ndarray]:
    """Yield the bootstrap's resamples in batches. A row says how often each patient is drawn."""
    draws = _draws(n_patients)
    for start in range(0, _RESAMPLES, _BATCH):
        yield draws[start : start + _BATCH].astype(float)


@lru_cache(maxsize=4)
def _draws(n_patients: int) -> np.ndarray:
    rng, draws = np.random.default_rng(0), np.zeros((_RESAMPLES, n_patients), np.uint8)
    for row in draws:
        row[:] = np.bincount(rng.integers(n_patients, size=n_patients), minlength=n_patients)
    return draws


def patient_totals(values: ArrayLike, patients: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Return each patient's sum of the values and number of photographs, with the patients in sorted order."""
    values = np.asarray(values, float)
    _, index, sizes = np.unique(np.asarray(patients), return_inverse=True, return_counts=True)
    sums = np.zeros((len(sizes), *values.shape[1:]))
    np.add.at(sums, index, values)
    return sums, sizes


def signed_rank_p(differences: ArrayLike) -> float:
    """Wilcoxon's two-sided test, without the zeros: exact for up to 50 untied differences, else by the normal curve."""
    from scipy import stats

    values = np.asarray(differences, float)
    nonzero = values[values != 0]
    if not len(nonzero):
        return 1.0
    exact = len(np.unique(np.abs(nonzero))) == len(nonzero) <= 50
    return float(stats.wilcoxon(nonzero, correction=True, method="exact" if exact else "asymptotic").pvalue)


def sign_p(differences: ArrayLike) -> float:
    """The exact two-sided sign test. On hits and misses it is McNemar's.

    >>> sign_p([1, 1, 1, 1, 0, 0])
    0.125
    """
    from scipy import stats

    values = np.asarray(differences, float)
    wins, losses = int((values > 0).sum()), int((values < 0).sum())
    return float(stats.binomtest(wins, wins + losses).pvalue) if wins + losses else 1.0


def holm(p_values: ArrayLike) -> np.ndarray:
    """Holm's adjusted p-values, in the order given.

    >>> holm([0.04, 0.01, 0.03]).round(2).tolist()
    [0.06, 0.03, 0.06]
    """
    values = np.asarray(p_values, float)
    order = np.argsort(values)
    adjusted = np.empty_like(values)
    adjusted[order] = np.maximum.accumulate(values[order] * np.arange(len(values), 0, -1))
    return adjusted.clip(max=1)
