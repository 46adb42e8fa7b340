"""The numbers in the papers' tables and curves, against values worked out by hand or by SciPy."""

import numpy as np
import pytest
from scipy import stats

from odexp.reports.published import published_subtables
from odexp.reports.zhou.tables import GRID_TABLES

LFSA = {"protocol": "repeated_holdout", "classifier": "svm", "dictionary": "sparse"}


def texts(subtable):
    return [[str(value) for value in row.values()] for row in subtable.rows]


def test_comparison_counts_the_whole_photograph_and_names_what_it_lacks(add, make):
    add(), add("walter"), add("morales", splits=2)
    (subtable,) = make("fan/table5").subtables
    assert texts(subtable)[0][:5] == [
        "structured_forest", "automatic", "0.6000 ± 0.1000", "0.6000 ± 0.1000", "0.9900 ± 0.0000",
    ]  # fmt: skip
    assert subtable.lacking == ["morales"]


def test_intervals_and_grades_by_hand(add, make):
    add(aol=[0.95, 0.895, 0.8, 0.1], discrepancy=[1, 0.2, 2.5, 9])
    automatic, corrected = texts(make("fan/table7").subtables[0])
    assert automatic[2:7] == ["25.0", "25.0", "50.0", "75.0", "75.0"]
    assert corrected[2:7] == ["25.0", "50.0", "50.0", "75.0", "75.0"]
    assert texts(make("fan/table9").subtables[0])[0][1:] == ["50.0", "0.0", "25.0", "25.0", "50.0", "75.0"]
    by_grade = [(row[1], row[-1]) for row in texts(make("fan/table8").subtables[0])]
    assert by_grade == [("0.9225 ± 0.0275", "2"), ("", "0"), ("0.8000 ± 0.0000", "1"), ("0.1000 ± 0.0000", "1")]


def test_a_cross_dataset_subtable_is_headed_by_what_was_tested(add, make):
    for train, test in (("drions", "idrid"), ("drishti", "idrid")):
        add(tags={"dataset": train, "protocol": "cross_dataset", "protocol.test": test}, splits=1)
    pairs = [(subtable.rows[0]["Trained on"], subtable.dataset) for subtable in make("fan/table10").subtables]
    assert sorted(pairs) == [("drions", "idrid"), ("drishti", "idrid")]


def test_a_grid_has_spreads_over_repeats_and_the_reason_for_a_skipped_run(add, make):
    tags = LFSA | {"classifier": "knn", "dictionary": "kmeans"}
    scores = {"classification_accuracy": [1, 1, 1, 0.5], "reconstruction_error": 0.02}
    run = add("lfsa", tags=tags, splits=2, changes={"patch_size": 100, "n_atoms": 50}, **scores)
    run.per_image["repeat"] = [0, 0, 1, 1]
    add("lfsa", tags=tags | {"skipped": "too few"}, splits=2, changes={"patch_size": 100, "n_atoms": 700}).metrics = {}
    add("lfsa", tags=tags | {"protocol": "kfold"}, changes={"patch_size": 100, "n_atoms": 150}, **scores)
    (subtable,) = make("zhou/table6").subtables
    assert [row for row in texts(subtable) if row[1:]] == [
        ["kNN + k-means", "87.50 ± 17.68"],
        ["R_error (k-means)", "0.0200"],
    ]
    assert "reduced from 10 repeats" in subtable.conditions
    assert subtable.caveats == ["PARTIAL: no run for 34 of the paper's 36 settings.", "Not applicable: too few."]


def test_zhous_own_settings_have_a_row_beside_the_shipped_ones(add, make):
    shipped = {"tags": LFSA, "params": {"detector.green_share": "0.5", "detector.centre_patches": "True"}}
    add("lfsa", **shipped, detection_rate=[1, 1], candidate_recall=1)
    add("lfsa", **shipped, changes={"green_share": 0.0}, detection_rate=[0, 0], candidate_recall=1)
    paper = {"green_share": 0.0, "centre_patches": False}
    add("lfsa", **shipped, changes=paper, detection_rate=[1, 0], candidate_recall=1)
    (subtable,) = make("zhou/table8").subtables
    assert [row[:2] for row in texts(subtable)] == [
        ["lfsa sparse", "100.00"],
        ["lfsa sparse with the paper's settings", "50.00"],
    ]
    assert "green_share=0.5 (paper: 0)" in subtable.remarks[0]


def test_a_curve_averages_the_seeds_that_all_its_points_have_and_gives_intervals(add, make):
    scores = np.random.default_rng(0).normal(0.7, 0.05, 200)
    for seed, shift in enumerate((0.02, -0.02)):
        add(seed=seed, aol=scores + shift), add(seed=seed, changes={"n_trees": 1}, aol=scores - 0.1 + shift)
    add(seed=2, aol=scores * 0)
    content = make("fan/fig10")
    one_tree, default = (row["AOL automatic"] for row in content.subtables[0].rows)
    assert (one_tree.number, default.number) == pytest.approx((scores.mean() - 0.1, scores.mean()))
    assert default.interval == pytest.approx(stats.ttest_1samp(scores, 0).confidence_interval(), abs=5e-4)
    band = content.figure.axes[1].collections[0].get_paths()[0].vertices[:, 1]
    assert (band.min(), band.max()) == pytest.approx((one_tree.interval[0], default.interval[1]))


@pytest.mark.parametrize(
    ("by_seed", "by_photograph", "verdict"),
    [
        ((0.05, 0.06, 0.055), 0.01, "held"),
        ((-0.05, -0.06, -0.055), 0.01, "did not hold"),
        ((0.05, -0.01, 0.03), 0.001, "undecided"),  # clear over photographs, but another seed reverses it
        ((0.010, 0.011, 0.012), 0.2, "undecided"),  # the same at every seed, but other photographs may reverse it
        ((0.05, 0.06), 0.01, "too few seeds"),
    ],
)
def test_a_verdict_needs_paired_tests_over_seeds_and_over_photographs(add, make, by_seed, by_photograph, verdict):
    rival = np.linspace(0.4, 0.7, 20)
    forest = np.array([rival + gain + by_photograph * np.resize([1, -1], 20) for gain in by_seed])
    for seed, scores in enumerate(forest):
        add(seed=seed, aol=scores), add("walter", seed=seed, aol=rival)
    morales, walter, *_ = make("fan/claims").subtables[0].rows
    assert (morales["Verdict"], walter["Verdict"]) == ("no run", verdict)
    over_seeds = stats.ttest_rel(forest.mean(axis=1), [rival.mean()] * len(by_seed))
    assert walter["p, seeds"].number == pytest.approx(over_seeds.pvalue)
    assert walter["p, patients"].number == pytest.approx(stats.ttest_rel(forest.mean(axis=0), rival).pvalue)


def test_published_values_agree_with_the_papers_own_summaries():
    sizes = {"MESSIDOR": 1200, "DRIONS": 110, "ONHSD": 90}
    subtables = published_subtables("fan/table4")
    abstract = {"AOL": 0.8605, "S": 0.9181, "Ac": 0.9777, "TPF": 0.9183, "FPF": 0.0102}
    for symbol, weighted in abstract.items():
        total = sum(sizes[subtable.dataset] * subtable.rows[0][symbol].number for subtable in subtables)
        assert total / 1400 == pytest.approx(weighted, abs=1e-4)
    best = [("20", 99), ("90", 99.75), ("150", 98.72), ("300", 96.5), ("500", 95.01)]
    for name, (size, accuracy) in zip(GRID_TABLES.values(), best, strict=True):
        assert published_subtables(name)[0].rows[2][size].number == accuracy
