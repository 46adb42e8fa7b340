"""Agreement statistics against statsmodels, SciPy and scikit-learn, and their intervals against simulated cohorts."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats
from sklearn import metrics

from odexp.evaluation.agreement import agreement, area_under_roc, roc_curve


def cohort(rng, n_patients, eyes=2):
    """Most of the error belongs to the patient. The differences have mean 0.03 and standard deviation 0.05."""
    patients = np.repeat(np.arange(n_patients), eyes)
    truth = rng.normal(0.5, 0.1, n_patients)[patients]
    error = 0.03 + rng.normal(0, 0.04, n_patients)[patients] + rng.normal(0, 0.03, len(patients))
    return truth + error, truth, patients


def test_the_statistics_are_those_of_statsmodels():
    from statsmodels.formula.api import ols
    from statsmodels.stats.anova import anova_lm
    from statsmodels.stats.weightstats import DescrStatsW
    from statsmodels.tools.eval_measures import meanabs

    measured, reference, patients = cohort(np.random.default_rng(0), 30, eyes=1)
    found, differences = agreement(measured, reference, patients), DescrStatsW(measured - reference, ddof=1)
    assert (found.bias.value, found.bias.low, found.bias.high) == pytest.approx(
        (differences.mean, *differences.tconfint_mean())
    )
    assert found.loa_lower.value == pytest.approx(differences.mean - 1.96 * differences.std)
    assert found.loa_upper.value == pytest.approx(differences.mean + 1.96 * differences.std)
    assert found.mae.value == pytest.approx(meanabs(measured, reference))
    ratings = pd.DataFrame({"y": [*measured, *reference], "eye": [*patients] * 2, "rater": np.repeat([0, 1], 30)})
    eyes, raters, residual = anova_lm(ols("y ~ C(eye) + C(rater)", ratings).fit())["mean_sq"]
    assert found.icc.value == pytest.approx((eyes - residual) / (eyes + residual + 2 * (raters - residual) / 30))


def test_the_bias_has_the_cluster_robust_interval_of_statsmodels():
    from statsmodels.regression.linear_model import OLS

    measured, reference, patients = cohort(np.random.default_rng(1), 25, eyes=3)
    fit = OLS(measured - reference, np.ones(75)).fit(cov_type="cluster", cov_kwds={"groups": patients}, use_t=True)
    bias = agreement(measured, reference, patients).bias
    assert (bias.low, bias.high) == pytest.approx(tuple(fit.conf_int()[0]))


def test_the_intervals_cover_the_truth_only_when_patients_are_known():
    truth = {"bias": 0.03, "loa_lower": 0.03 - 0.098, "loa_upper": 0.03 + 0.098}
    truth |= {"mae": stats.foldnorm(0.6, scale=0.05).mean(), "icc": 0.02 / (0.02 + 0.05**2 + 0.03**2)}
    rng, covered, covered_without_patients = np.random.default_rng(2), [], []
    for _ in range(300):
        measured, reference, patients = cohort(rng, 60, eyes=4)
        for groups, hits in ((patients, covered), (np.arange(240), covered_without_patients)):
            found = vars(agreement(measured, reference, groups))
            hits.append([found[name].low <= value <= found[name].high for name, value in truth.items()])
    assert np.mean(covered, axis=0) == pytest.approx([0.95] * 5, abs=0.04)
    assert np.mean(covered_without_patients, axis=0).max() < 0.9


@given(st.integers(0, 1000), st.floats(1e-3, 1e4), st.floats(0, 1e6))
def test_a_change_of_unit_or_order_changes_nothing_else(seed, scale, shift):
    rng = np.random.default_rng(seed)
    measured, reference, patients = cohort(rng, 8)
    order = rng.permutation(16)
    plain = agreement(measured, reference, patients)
    other = agreement((measured * scale + shift)[order], (reference * scale + shift)[order], patients[order])
    assert other.loa_upper.high / scale == pytest.approx(plain.loa_upper.high, abs=1e-4)
    assert other.icc.low == pytest.approx(plain.icc.low, abs=1e-4)


@pytest.mark.filterwarnings("error")
def test_what_the_data_cannot_give_is_unknown():
    assert np.isnan(agreement([], [], []).bias.value)
    one = agreement([0.5], [0.25], [1])
    assert one.bias.value == 0.25 and np.isnan([one.bias.low, one.loa_upper.value, one.icc.value]).all()
    assert np.isnan(agreement([1, 2, 4, 3], [1, 3, 3, 3], ["a", "a", "b", "b"]).bias.low)
    same = agreement([1, 2, 3], [1, 2, 3], [1, 2, 3])
    assert (same.bias.high, same.mae.value, same.icc.value) == (0, 0, 1)
    assert np.isnan(agreement([0.1] * 7, [0.1] * 7, range(7)).icc.value)
    assert np.isnan(area_under_roc([1, 2], [True, True], [1, 2]).value)


def test_the_roc_curve_is_scikit_learns_and_the_interval_is_delongs():
    rng = np.random.default_rng(3)
    positive = rng.random(80) < 0.3
    scores = np.round(rng.normal(0.4 + 0.15 * positive, 0.12), 1)
    area = area_under_roc(scores, positive, np.arange(80))
    assert area.value == pytest.approx(metrics.roc_auc_score(positive, scores))
    false, true, thresholds = metrics.roc_curve(positive, scores, drop_intermediate=False)
    assert roc_curve(scores, positive).to_numpy() == pytest.approx(np.column_stack([thresholds, true, 1 - false]))

    wins = np.heaviside(np.subtract.outer(scores[positive], scores[~positive]), 0.5)
    error = np.hypot(stats.sem(wins.mean(axis=0)), stats.sem(wins.mean(axis=1)))
    margin = stats.t.ppf(0.975, 79) * error / (area.value * (1 - area.value))
    assert special.logit([area.low, area.high]) == pytest.approx(
        special.logit(area.value) + np.array([-margin, margin])
    )

    twice = area_under_roc(np.tile(scores, 2), np.tile(positive, 2), np.tile(np.arange(80), 2))
    assert (twice.low, twice.high) == pytest.approx((area.low, area.high))
