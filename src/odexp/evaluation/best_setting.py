"""Judge the winner of a grid, which was chosen on the very photographs that score it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from odexp.evaluation.statistics import patient_totals

_RESAMPLES = 2000
_LEVEL = 0.05


@dataclass(frozen=True, eq=False)
class BestSetting:
    corrected: float
    """The score to expect on new photographs from whichever setting wins on these."""
    interval: tuple[float, float]
    """A 95% interval for that score. Both are NaN with fewer than two patients."""
    is_tied: np.ndarray
    """For each setting, whether it can't be told from the first."""


def best_setting(
    scores: np.ndarray, sign: int = 1, patients: ArrayLike | None = None, weights: ArrayLike = 1
) -> BestSetting:
    """Correct the winner's score for the choice, and find the settings that may be as good.

    `scores` has a row for each photograph and a column for each setting, with the winner's first.
    `sign` is 1 if higher is better, and -1 if lower is. `patients` names each row's, and by default they all differ.
    `weights` says how often each row counts in the winner's own score.
    The correction is the bootstrap of Tsamardinos, Greasidou and Borboudakis (2018): each resample of the patients
    chooses a winner, which the patients that it left out then score.
    """
    patients = np.arange(len(scores)) if patients is None else patients
    weights = np.broadcast_to(weights, len(scores))
    sums, _ = patient_totals(scores * weights[:, None], patients)
    sizes, _ = patient_totals(weights, patients)
    count, rng = len(sizes), np.random.default_rng(0)
    if count < 2:
        return BestSetting(np.nan, (np.nan, np.nan), np.ones(scores.shape[1], bool))
    draws = rng.multinomial(count, np.full(count, 1 / count), _RESAMPLES)
    draws = draws[(draws == 0).any(axis=1)]
    # The columns are in order of merit on all the photographs, so a tie must not go to the earlier one.
    totals = sign * draws @ sums + rng.uniform(0, 1e-9, (len(draws), scores.shape[1]))
    is_left_out = draws == 0
    left_out = np.sum(sums.T[totals.argmax(axis=1)] * is_left_out, axis=1) / (is_left_out @ sizes)
    low, high = np.quantile(left_out, [_LEVEL / 2, 1 - _LEVEL / 2])
    return BestSetting(float(left_out.mean()), (float(low), float(high)), _ties(sign * sums, rng))


def _ties(scores: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Test every setting against the first at once, by flipping the signs of the paired differences at random."""
    differences = scores[:, :1] - scores
    differences /= np.maximum(np.linalg.norm(differences, axis=0), 1e-12)
    by_chance = np.abs(rng.choice([-1.0, 1.0], (_RESAMPLES, len(scores))) @ differences).max(axis=1)
    return differences.sum(axis=0) <= np.quantile(by_chance, 1 - _LEVEL) + 1e-9
