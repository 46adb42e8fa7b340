"""How well two raters' measurements agree, and how well a measurement separates diagnoses.

Every interval takes the patient as the unit, since two eyes or two visits of one patient are not independent.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special, stats

from odexp.evaluation.statistics import CONFIDENCE

LIMITS_SD = 1.96
"""The limits of agreement lie this many standard deviations either side of the bias."""
_FEWEST_PATIENTS = 3


@dataclass(frozen=True)
class Estimate:
    """A statistic with its 95% interval. What the data can't give is NaN."""

    value: float = np.nan
    low: float = np.nan
    high: float = np.nan


_UNKNOWN = Estimate()


@dataclass(frozen=True)
class Agreement:
    """The statistics of paired measurements. All but `icc` are in the measurements' own unit."""

    bias: Estimate = _UNKNOWN
    """The mean of the measured value less the reference."""
    loa_lower: Estimate = _UNKNOWN
    loa_upper: Estimate = _UNKNOWN
    """Bland and Altman's limits of agreement."""
    mae: Estimate = _UNKNOWN
    """The mean absolute error."""
    icc: Estimate = _UNKNOWN
    """The intraclass correlation for absolute agreement between single ratings: ICC(A,1), also called ICC(2,1)."""


def agreement(measured: ArrayLike, reference: ArrayLike, patients: ArrayLike) -> Agreement:
    """Compare paired measurements. The intervals are the jackknife's, leaving out one patient at a time.

    >>> found = agreement([0.5, 0.7, 0.4, 0.9], [0.4, 0.5, 0.4, 0.8], patients=[1, 2, 3, 4])
    >>> round(found.bias.value, 2), round(found.bias.low, 2), round(found.bias.high, 2)
    (0.1, -0.03, 0.23)
    """
    first, second = np.asarray(measured, float), np.asarray(reference, float)
    if not len(first):
        return Agreement()
    differences, totals = first - second, first + second
    # Sums of centred values keep their precision, and each patient's can be taken away from the whole.
    d, t = differences - differences.mean(), totals - totals.mean()
    groups = np.unique(np.asarray(patients), return_inverse=True)[1]
    terms = (np.ones_like(d), d, d**2, t, t**2, np.abs(differences))
    by_patient = np.array([np.bincount(groups, term) for term in terms])
    everyone = by_patient.sum(axis=1, keepdims=True)
    # Column 0 has all patients, and each later column lacks one.
    n, sum_d, sum_dd, sum_t, sum_tt, sum_absolute = np.hstack([everyone, everyone - by_patient])
    with np.errstate(divide="ignore", invalid="ignore"):
        bias = differences.mean() + sum_d / n
        variance_d = np.maximum(sum_dd - sum_d**2 / n, 0) / (n - 1)
        variance_t = np.maximum(sum_tt - sum_t**2 / n, 0) / (n - 1)
        # These are the mean squares of the two-way analysis of variance, for two raters.
        subjects, raters, residual = variance_t / 2, n * bias**2 / 2, variance_d / 2
        icc = (subjects - residual) / (subjects + residual + 2 * (raters - residual) / n)
        fisher_z = _jackknife(np.arctanh(icc))
        mae = _jackknife(sum_absolute / n)
        spread = LIMITS_SD * np.sqrt(variance_d)
        return Agreement(
            bias=_jackknife(bias),
            loa_lower=_jackknife(bias - spread),
            loa_upper=_jackknife(bias + spread),
            mae=Estimate(mae.value, float(np.maximum(mae.low, 0)), mae.high),
            icc=Estimate(float(icc[0]), float(np.tanh(fisher_z.low)), float(np.tanh(fisher_z.high))),
        )


def _jackknife(values: np.ndarray) -> Estimate:
    """Return the estimate from a statistic's value on all patients, followed by its value without each of them."""
    value, without_each = float(values[0]), values[1:]
    count = len(without_each)
    if count < _FEWEST_PATIENTS or not np.isfinite(values).all():
        return Estimate(value)
    margin = _t_quantile(count) * float(np.sqrt((count - 1) * without_each.var()))
    return Estimate(value, value - margin, value + margin)


def _t_quantile(n_patients: int) -> float:
    return float(stats.t.ppf((1 + CONFIDENCE) / 2, n_patients - 1))


def area_under_roc(scores: ArrayLike, is_positive: ArrayLike, patients: ArrayLike) -> Estimate:
    """Return the chance that a positive scores higher than a negative, with a tie counting as a half.

    The variance is Obuchowski's (1997) for clustered data, which is DeLong's where each patient has one score. The
    interval is taken on the logit scale, so an area of 0 or 1 has none.

    >>> area_under_roc([0.3, 0.5, 0.5, 0.8], [False, False, True, True], patients=[1, 2, 3, 4]).value
    0.875
    """
    values, positive = np.asarray(scores, float), np.asarray(is_positive, bool)
    if positive.all() or not positive.any():
        return Estimate()
    groups = np.unique(np.asarray(patients), return_inverse=True)[1]
    count, ranks = groups.max() + 1, stats.rankdata(values)
    beaten_by_positive = (ranks[positive] - stats.rankdata(values[positive])) / (~positive).sum()
    beating_negative = 1 - (ranks[~positive] - stats.rankdata(values[~positive])) / positive.sum()
    area = float(beaten_by_positive.mean())

    variance, influences = 0.0, []
    for side, shares in ((positive, beaten_by_positive), (~positive, beating_negative)):
        n_patients = len(np.unique(groups[side]))
        if n_patients < 2 or area in (0, 1):
            return Estimate(area)
        influence = np.bincount(groups[side], shares - area, count) / side.sum()
        variance += n_patients / (n_patients - 1) * (influence**2).sum()
        influences.append(influence)
    variance += 2 * count / (count - 1) * np.dot(*influences)
    margin = _t_quantile(count) * np.sqrt(max(variance, 0)) / (area * (1 - area))
    low, high = special.expit(special.logit(area) + np.array([-margin, margin]))
    return Estimate(area, float(low), float(high))


def roc_curve(scores: ArrayLike, is_positive: ArrayLike) -> pd.DataFrame:
    """Return the sensitivity and specificity of calling a score positive if it is at least each `threshold`."""
    values, positive = np.asarray(scores, float), np.asarray(is_positive, bool)
    thresholds = np.append(np.inf, np.unique(values)[::-1])
    missed, cleared = (
        np.searchsorted(np.sort(values[side]), thresholds) / side.sum() for side in (positive, ~positive)
    )
    return pd.DataFrame({"threshold": thresholds, "sensitivity": 1 - missed, "specificity": cleared})
