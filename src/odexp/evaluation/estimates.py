"""A metric's value, its interval and a paired test, from rows of per_image.csv. The unit is the patient.

The rows of several seeds or repeats may be put together. Those of one photograph then count as one.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from odexp.evaluation.catalogue import METRICS
from odexp.evaluation.statistics import TAILS, bootstrap_interval, rate_interval, resamples, sign_p, signed_rank_p

AUC = "glaucoma_auc"


@dataclass(frozen=True)
class PairedTest:
    """The first method's value less the second's, on the photographs that both were scored on."""

    difference: float
    low: float
    high: float
    """With `low`, the difference's 95% interval."""
    p: float
    """The two-sided p-value, before any correction for the number of tests."""
    test: str
    n_photographs: int
    n_patients: int


def has_metric(rows: pd.DataFrame, name: str) -> bool:
    """Say whether the rows give a metric. The AUC needs both glaucomatous and other eyes."""
    scored = _scored(rows, name)
    return scored["glaucoma"].nunique() == 2 if name == AUC else len(scored) > 0


def value(rows: pd.DataFrame, name: str) -> float:
    """Return a metric's value over the photographs, or NaN if the rows don't give it.

    >>> value(pd.DataFrame({"photograph": ["a", "a", "b"], "dice": [0.5, 0.7, 0.9]}), "dice")
    0.75
    """
    if not has_metric(rows, name):
        return np.nan
    scored = _scored(rows, name)
    if name == AUC:
        return float(_aucs(scored, np.ones((1, scored["patient"].nunique())))[0])
    return float(_by_photograph(scored, name)[name].mean())


def interval(rows: pd.DataFrame, name: str) -> tuple[float, float]:
    """Return a 95% interval for `value`, or NaNs with fewer than two patients."""
    if not has_metric(rows, name):
        return np.nan, np.nan
    scored = _scored(rows, name)
    if name == AUC:
        return _percentiles(_resampled_aucs(scored))
    photographs = _by_photograph(scored, name)
    if name in METRICS and METRICS[name].is_rate:
        return rate_interval(photographs[name], photographs["patient"])
    return bootstrap_interval(photographs[name], photographs["patient"])


def paired_test(first: pd.DataFrame, second: pd.DataFrame, name: str) -> PairedTest:
    """Test whether two methods differ in a metric.

    Each patient gives one mean difference, to Wilcoxon's test or, for a rate, to the sign test. The AUC has no value
    for one patient, so its test resamples the patients. Without a photograph in common, every number is NaN.
    """
    first, second = _scored(first, name), _scored(second, name)
    first = first[first["photograph"].isin(second["photograph"])]
    second = second[second["photograph"].isin(first["photograph"])]
    patients = first.groupby("photograph")["patient"].min()
    first, second = (rows.assign(patient=rows["photograph"].map(patients)) for rows in (first, second))
    counts = len(patients), patients.nunique()
    if not (has_metric(first, name) and has_metric(second, name)):
        return PairedTest(np.nan, np.nan, np.nan, np.nan, "none", *counts)
    if name == AUC:
        resampled = _resampled_aucs(first) - _resampled_aucs(second)
        resampled = resampled[~np.isnan(resampled)].round(12)
        rarer_side = min(np.sum(resampled <= 0), np.sum(resampled >= 0))
        p = min(1.0, 2 * float(rarer_side + 1) / (len(resampled) + 1))
        return PairedTest(value(first, name) - value(second, name), *_percentiles(resampled), p, "bootstrap", *counts)
    differences = _by_photograph(first, name)[name] - _by_photograph(second, name)[name]
    return paired_means(differences.to_numpy(), patients.to_numpy(), name)


def paired_means(differences: np.ndarray, patients: np.ndarray, name: str) -> PairedTest:
    """Return `paired_test` for a metric that is a mean, from each photograph's difference and its patient."""
    low, high = bootstrap_interval(differences, patients)
    patient = np.unique(patients, return_inverse=True)[1]
    by_patient = (np.bincount(patient, differences) / np.bincount(patient)).round(12)
    test, p_value = ("sign", sign_p) if name in METRICS and METRICS[name].is_rate else ("Wilcoxon", signed_rank_p)
    return PairedTest(float(differences.mean()), low, high, p_value(by_patient), test, len(patient), len(by_patient))


def _scored(rows: pd.DataFrame, name: str) -> pd.DataFrame:
    """Return the rows that have what a metric needs. Where an older run names no patient, it is the photograph."""
    needed = ["vcdr", "glaucoma"] if name == AUC else [name]
    scored = rows.reindex(columns=["image", "photograph", "patient", "repeat", *needed]).dropna(subset=needed)
    is_named = scored["patient"].notna() & (scored["patient"] != "")
    patients = np.where(is_named, scored["patient"], scored["photograph"])
    return scored.assign(patient=patients).reset_index(drop=True)


def _by_photograph(scored: pd.DataFrame, name: str) -> pd.DataFrame:
    groups = scored.groupby("photograph")
    return pd.DataFrame({name: groups[name].mean(), "patient": groups["patient"].first()})


def _percentiles(resampled: np.ndarray) -> tuple[float, float]:
    if np.isnan(resampled).all():
        return np.nan, np.nan
    low, high = np.nanquantile(resampled, TAILS)
    return float(low), float(high)


def _resampled_aucs(scored: pd.DataFrame) -> np.ndarray:
    n_patients = scored["patient"].nunique()
    if n_patients < 2:
        return np.array([np.nan])
    return np.concatenate([_aucs(scored, draws) for draws in resamples(n_patients)])


def _aucs(scored: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
    """Return the ratio's AUC for each row of weights on the patients. A tie counts as a half.

    Only the answers of one seed and repeat are compared, since averaging their ratios would score an ensemble.
    """
    patient = np.unique(scored["patient"].to_numpy(), return_inverse=True)[1]
    ratios, has_glaucoma = scored["vcdr"].to_numpy(float), scored["glaucoma"].to_numpy(float) == 1
    seed = scored.groupby(["image", "photograph", "repeat"], dropna=False).cumcount()
    in_order, pairs = np.zeros((2, len(weights)))
    for rows in scored.groupby([scored["repeat"], seed], dropna=False).indices.values():
        ill, others = rows[has_glaucoma[rows]], rows[~has_glaucoma[rows]]
        others = others[np.argsort(ratios[others])]
        up_to = np.pad(weights[:, patient[others]].cumsum(axis=1), ((0, 0), (1, 0)))
        below = up_to[:, np.searchsorted(ratios[others], ratios[ill], "left")]
        not_above = up_to[:, np.searchsorted(ratios[others], ratios[ill], "right")]
        in_order += (weights[:, patient[ill]] * (below + not_above) / 2).sum(axis=1)
        pairs += weights[:, patient[ill]].sum(axis=1) * up_to[:, -1]
    return in_order / np.where(pairs > 0, pairs, np.nan)
