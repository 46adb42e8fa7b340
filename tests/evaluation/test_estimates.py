"""Values, intervals and paired tests from rows of per_image.csv."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

from odexp.evaluation.estimates import has_metric, interval, paired_test, value
from odexp.evaluation.scoring import summarise

rng = np.random.default_rng(0)
DICE, NOISE = rng.uniform(0.6, 1, 60), rng.normal(0, 0.02, 60)
GLAUCOMA = np.arange(60) < 20
RATIOS = (0.4 + 0.15 * GLAUCOMA + rng.normal(0, 0.1, 60)).round(1)


def rows(**columns):
    table = pd.DataFrame(columns)
    return table.assign(photograph=[f"{i:03}" for i in table.index])


def with_both_eyes(table):
    return pd.concat(table.assign(patient=table["photograph"], photograph=table["photograph"] + eye) for eye in "lr")


@pytest.mark.parametrize("name", ["dice", "detection_rate", "glaucoma_auc"])
def test_a_second_eye_or_seed_that_scores_the_same_adds_no_certainty(name):
    first = rows(dice=DICE, detection_rate=1.0 * (DICE > 0.7), vcdr=RATIOS, glaucoma=GLAUCOMA)
    second = first.assign(dice=DICE + NOISE, detection_rate=1.0 * (DICE > 0.73), vcdr=RATIOS + 5 * NOISE)
    for doubled in (with_both_eyes, lambda table: pd.concat([table, table])):
        assert interval(doubled(first), name) == pytest.approx(interval(first, name))
        test = paired_test(doubled(first), doubled(second), name)
        assert (test.p, test.n_patients) == pytest.approx((paired_test(first, second, name).p, 60))


def test_intervals_and_tests_agree_with_scipy():
    first, second = rows(dice=DICE, detection_rate=1.0 * (DICE > 0.7)), rows(dice=DICE + NOISE)
    expected = stats.bootstrap((DICE,), np.mean, method="percentile", rng=0).confidence_interval
    assert interval(first, "dice") == pytest.approx(expected, abs=0.003)
    assert interval(first, "detection_rate") == pytest.approx(stats.binomtest(sum(DICE > 0.7), 60).proportion_ci())
    test = paired_test(first[::-1], second[:40], "dice")
    assert (test.difference, test.p) == pytest.approx((-NOISE[:40].mean(), stats.wilcoxon(NOISE[:40]).pvalue))


def test_the_auc_agrees_with_scikit_learn_and_scores_no_ensemble_of_seeds():
    seeds = [rows(vcdr=ratios, glaucoma=GLAUCOMA) for ratios in (RATIOS, RATIOS + 9 * NOISE)]
    aucs = [roc_auc_score(GLAUCOMA, seed["vcdr"]) for seed in seeds]
    assert value(seeds[0], "glaucoma_auc") == pytest.approx(aucs[0])
    assert value(pd.concat(seeds), "glaucoma_auc") == pytest.approx(np.mean(aucs))
    draws = np.random.default_rng(1).integers(60, size=(300, 60))
    expected = np.quantile([roc_auc_score(GLAUCOMA[draw], RATIOS[draw]) for draw in draws], (0.025, 0.975))
    assert interval(seeds[0], "glaucoma_auc") == pytest.approx(expected, abs=0.03)


def test_the_aucs_test_tells_a_useless_ratio_from_a_good_one():
    good, useless = rows(vcdr=RATIOS, glaucoma=GLAUCOMA), rows(vcdr=np.full(60, 0.5), glaucoma=GLAUCOMA)
    assert paired_test(good, useless, "glaucoma_auc").p < 0.01 < paired_test(good, good, "glaucoma_auc").p == 1


def test_what_the_rows_cannot_give_is_nan():
    table = rows(dice=[0.5, 0.7], vcdr=[0.3, 0.4], glaucoma=[0, np.nan])
    for name in ("hd95", "glaucoma_auc"):
        assert not has_metric(table, name)
        assert np.isnan([value(table, name), *interval(table, name), paired_test(table, table, name).p]).all()
    assert paired_test(table[:1], table[1:], "dice").n_photographs == 0


def test_a_run_logs_the_auc_but_no_mean_of_the_ratios_or_the_diagnoses():
    summary = summarise(rows(dice=DICE, vcdr=RATIOS, vcdr_truth=RATIOS, glaucoma=GLAUCOMA, seen=0))
    expected = {"dice": DICE.mean(), "dice_std": DICE.std(), "glaucoma_auc": roc_auc_score(GLAUCOMA, RATIOS)}
    assert summary == pytest.approx(expected)
