"""What a comparison makes of runs: its rows, its photographs, its numbers and its reasons."""

import io
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import roc_auc_score
from statsmodels.stats.multitest import multipletests

from odexp.core.errors import InputError, SettingError
from odexp.core.output_folder import frame_as_csv
from odexp.datasets.sample import Labels, Sample
from odexp.evaluation.scoring import describe_samples
from odexp.imaging.photograph import ArrayPhotograph
from odexp.reports.comparison import figures
from odexp.reports.comparison.comparison import compare_runs
from odexp.reports.rendering.tables import latex_text

BASE = np.linspace(0.5, 0.8, 12)
GAIN = np.linspace(0.01, 0.08, 12)
EXTERNAL = {"external": "true"}
ODD = r"=1+1 <script>&$\undefined{$ 100% #_^~[é ą 中]"


def across(test, train="drishti"):
    digests = {"data_fingerprint": f"{train} {test}"}
    return {"protocol": "cross_dataset", "dataset": train, "protocol.test": test} | digests


@pytest.fixture
def compare(store):
    return lambda metrics="dice", **options: compare_runs(store[::-1], [metrics], **options)


def column(comparison, name):
    return comparison.table.set_index("method")[name].to_dict()


def test_seeds_are_averaged_and_add_no_photographs(compare, add):
    for seed, shift in enumerate((0.01, -0.01)):
        add("a", seed=seed, aol=BASE + GAIN + shift)
    add("once", aol=BASE + GAIN)
    add("b", aol=BASE)
    found = compare()
    a, once, _ = found.scores.sort_values("method").set_index("method").loc[["a", "once", "b"]].itertuples()
    assert (a.mean, a.sd, a.seeds, a.photographs) == pytest.approx((0.695, 0.01 * 2**0.5, 2, 12))
    assert (a.low, a.high) == pytest.approx((once.low, once.high))
    assert found.tests.query("second == 'b'")["p"].tolist() == [2 / 2**12] * 2


def test_a_methods_own_seed_counts_as_a_seed(compare, add):
    for state in (0, 1, 2):
        add("a", changes={"random_state": state}, aol=BASE + state / 100)
    assert column(compare(), "drions_seeds") == {"a": 3}


def test_the_tests_agree_with_scipy_and_statsmodels(compare, add):
    rng, scores = np.random.default_rng(0), {}
    for index, name in enumerate("abc"):
        scores[name] = {"dice": rng.normal(0.8 + index / 30, 0.05, 30), "hd95": rng.normal(9 - index, 2, 30)}
        run = add(name, **scores[name])
        run.per_image = run.per_image.sample(frac=1, random_state=index)
    tests = compare("dice,hd95").tests
    assert len(tests) == 6
    for test in tests.itertuples():
        differences = scores[test.first][test.metric] - scores[test.second][test.metric]
        assert (test.difference, test.p) == pytest.approx((differences.mean(), stats.wilcoxon(differences).pvalue))
        assert test.wins == ((differences > 0) if test.metric == "dice" else (differences < 0)).sum()
    assert tests["p_holm_all"].tolist() == pytest.approx(multipletests(tests["p"], method="holm")[1])
    assert tests["p_holm"][:3].tolist() == pytest.approx(multipletests(tests["p"][:3], method="holm")[1])
    against = compare("dice", against="a").tests
    assert against["first"].tolist() == ["a", "a"]
    assert against["p_holm"].tolist() == pytest.approx(multipletests(against["p"], method="holm")[1])


def test_many_methods_are_tested_against_the_best_and_every_pair_counts(compare, add):
    for index in range(130):  # More than the 127 that pandas' smallest category holds.
        add(f"m{index}", dice=BASE + index * GAIN / 130)
    tests = compare().tests
    assert set(tests["first"]) == {"m129"} and len(tests) == 129
    assert tests["p_holm"].min() == 1  # 8,385 pairs, and the least p of 12 photographs is 2 / 2**12.


def test_both_eyes_of_a_patient_are_one_unit_even_for_a_run_that_names_no_patient(compare, add):
    add("old", aol=BASE).format = 2
    add("new", aol=BASE + GAIN, patient=[str(index // 2) for index in range(12)])
    (test,) = compare().tests.itertuples()
    assert (test.photographs, test.patients, test.p) == (12, 6, 2 / 2**6)


def test_the_best_follows_each_metrics_direction(compare, add):
    add("a", aol=BASE + GAIN, hd95=9 + BASE, vcdr_bias=-0.2 + GAIN)
    add("b", aol=BASE, hd95=5.0, vcdr_bias=0.01)
    found = compare("hd95,dice,vcdr_bias")
    assert found.table["method"].tolist() == ["b", "a"]
    assert found.scores.query("best")[["metric", "method"]].values.tolist() == [
        ["hd95", "b"],
        ["dice", "a"],
        ["vcdr_bias", "b"],
    ]
    assert found.to_latex().count(r"\textbf") == found._repr_html_().count('"number"><b>') == 3


def test_a_better_mean_from_one_photograph_is_not_called_ahead(compare, add):
    add("usually", dice=np.r_[0.0, np.linspace(0.901, 0.91, 39)])
    add("on_average", dice=np.full(40, 0.9))
    found = compare()
    assert found.tests["p_holm_all"][0] < 0.001 and not found.scores["ahead"].any()


def test_the_auc_is_the_mean_of_the_seeds_own(compare, add):
    rng, ill = np.random.default_rng(0), np.arange(20) % 2
    ratios = rng.random((3, 20)) + ill / 3
    for seed in (0, 1):
        add("a", seed=seed, vcdr=ratios[seed], glaucoma=ill)
    add("b", vcdr=ratios[2], glaucoma=ill)
    aucs = [roc_auc_score(ill, ratio) for ratio in ratios]
    found = compare("glaucoma_auc")
    assert column(found, "drions_glaucoma_auc") == pytest.approx({"a": np.mean(aucs[:2]), "b": aucs[2]})
    assert column(found, "drions_glaucoma_auc_sd")["a"] == pytest.approx(np.std(aucs[:2], ddof=1))
    assert found.tests["test"].tolist() == ["bootstrap"]
    add("c", vcdr=ratios[2], glaucoma=np.r_[1 - ill[:2], ill[2:]])
    assert set(compare("glaucoma_auc").scores["photographs"]) == {18}


def test_the_digest_of_labels_stays_what_stored_runs_have():
    sample = Sample(ArrayPhotograph(np.zeros((80, 100))), Labels((50, 40), 10))
    assert describe_samples([sample], "")[sample]["labels"] == "9b5367000ff7"


def test_methods_are_scored_on_the_photographs_that_all_held_out(compare, add):
    add("all", aol=BASE)
    add("half", aol=BASE[6:] - 0.1, first=6)
    add("elsewhere", aol=BASE[:2], first=0)
    found = compare()
    assert column(found, "drions_dice") == pytest.approx({"all": BASE[6:].mean(), "half": BASE[6:].mean() - 0.1})
    assert "It has 0 of the 6 photographs" in found.notes[0]
    assert "over the 6 photographs that every method held out" in found.notes[1]


@pytest.mark.parametrize("labels", [({"labels": "x"}, {"labels": "y"}), ({}, {})], ids=["by row", "by dataset"])
def test_other_labels_are_never_compared(compare, add, labels):
    add("a", aol=BASE, **labels[0])
    add("b", aol=BASE, tags={"dataset_fingerprint": "edited", "data_fingerprint": "edited"}, **labels[1])
    found = compare()
    assert found.tests.empty and not found.scores["best"].any()
    assert found.notes[0].startswith("drions (2) can't be compared with drions") and "other labels" in found.notes[0]


def test_test_sets_are_columns_and_a_tool_joins_on_each(compare, add):
    for first, name in ((0, "drions"), (100, "idrid")):
        for seed in (0, 1):
            add("mine", seed=seed, aol=BASE + first / 1000, first=first, labels="x", tags=across(name))
        add("tool", aol=BASE, first=first, labels="x", tags=EXTERNAL | {"dataset": name})
    found = compare()
    assert column(found, "idrid_dice") == pytest.approx({"mine": 0.75, "tool (external)": 0.65})
    assert column(found, "drions_seeds") == {"mine": 2, "tool (external)": 1}


def test_a_subset_is_a_test_set_of_its_own_and_a_renamed_folder_is_not(compare, add):
    add("a", aol=BASE, labels="x", tags=across("all"))
    add("a", aol=BASE[:4], labels="x", tags=across("subset"))
    add("b", aol=BASE, labels="x", tags=across("renamed"))
    assert compare().scores[["dataset", "photographs"]].values.tolist() == [["all", 12], ["all", 12], ["subset", 4]]


def test_a_run_on_several_sources_fills_a_column_for_each(compare, add):
    add("a", aol=BASE, source=["drions"] * 6 + ["idrid"] * 6, tags={"protocol": "leave_dataset_out"})
    (row,) = compare().table.itertuples()
    assert (row.drions_dice, row.idrid_dice) == pytest.approx((BASE[:6].mean(), BASE[6:].mean()))


@pytest.mark.parametrize(
    ("first", "second", "names"),
    [
        ({}, {"changes": {"rate": 2}}, ["a rate=1", "a rate=2"]),
        ({}, {"params": {"detector.rate": "2"}}, ["a rate=1", "a rate=2"]),
        ({}, {"tags": {"code_version": "2"}}, ["a code=1", "a code=2"]),
        ({}, {"tags": {"budget": "quick"}}, ["a (paper budget)", "a (quick budget)"]),
        ({}, {"tags": across("drions")}, ["a", "a (trained on drishti)"]),
        ({}, {"splits": 12, "params": {"protocol.folds": "12"}}, ["a splits=10-fold", "a splits=12-fold"]),
        ({}, {"changes": {"module._target_": "my.Net"}, "tags": {"locator": "pretrained"}}, ["a", "a my.Net"]),
        ({"changes": {"rate": 2}}, {"params": {"detector.rate": "2"}}, ["a rate=2"]),
        ({"params": {"detector.rng": "0"}}, {"params": {"detector.rng": "1"}}, ["a"]),
    ],
    ids=[
        "override",
        "edited config",
        "edited code",
        "budget",
        "training",
        "folds",
        "module",
        "new default",
        "own seed",
    ],
)
def test_only_the_same_method_is_averaged_and_names_tell_the_rest_apart(compare, add, first, second, names):
    for seed, options in enumerate((first, second)):
        params = {"detector.rate": "1"} | options.get("params", {})
        add("a", seed=seed, aol=BASE, labels="x", **options | {"params": params})
    assert sorted(compare().table["method"]) == names


def test_models_that_were_trained_on_other_data_share_no_row(compare, add):
    for first, name in ((0, "drions"), (100, "idrid")):
        add("a", aol=BASE, first=first, tags=across(name) | {"dataset_fingerprint": str(first)})
    assert sorted(compare().table["method"]) == ["a data=0", "a data=100"]


def test_a_repeated_run_counts_once_but_a_tool_that_changed_twice(compare, add):
    add("a", aol=BASE), add("a", aol=BASE)
    add("tool", aol=BASE, tags=EXTERNAL), add("tool", aol=BASE + GAIN, tags=EXTERNAL)
    found = compare()
    assert column(found, "drions_seeds") == {"a": 1, "tool run=run2 (external)": 1, "tool run=run3 (external)": 1}
    assert "[run0]. A newer run has the same" in found.notes[0]


def test_a_missing_metric_has_its_reason(compare, add):
    add("new", aol=BASE, hd95=3.0, cup_dice=0.8)
    add("old", aol=BASE, tags={"odexp.version": "0.2.0"}).format = 2
    assert compare("hd95,cup_dice,fovea_error").notes == [
        "No HD95 (px) on drions for old: release 0.2.0 had no such metric, so run or evaluate it again.",
        "No Cup Dice on drions for old: it needs cups, which the method doesn't give.",
        "No Fovea error (px) on drions: it needs foveas, which the labels or the methods lack.",
    ]
    with pytest.raises(InputError, match="it needs foveas"):
        compare("fovea_error")
    with pytest.raises(SettingError, match="no metric 'dise'"):
        compare("dise")


def test_a_score_on_training_photographs_is_marked_and_never_the_best(compare, add):
    add("pretrained", aol=BASE + 0.1, seen=[1] * 4 + [0] * 8)
    add("a", aol=BASE), add("b", aol=BASE - 0.1)
    found = compare()
    assert column(found, "drions_seen") == {"pretrained": 4, "a": 0, "b": 0}
    assert found.scores.query("best")["method"].tolist() == ["a"]
    assert found.tests["seen"].tolist() == [True, True, False]
    assert "0.750†" in repr(found) and ">† [" in found._repr_html_() and r"0.750$^\dagger$" in found.to_latex()
    unseen = compare(unseen_only=True)
    assert column(unseen, "drions_dice")["a"] == pytest.approx(BASE[4:].mean())
    assert "†" not in repr(unseen) and "without 4 that a model was trained on" in unseen.to_latex()


def test_the_papers_table_says_whose_training_is_unknown(compare, add):
    add("a", aol=BASE), add("old_model", aol=BASE, seen=np.nan)
    assert r"trained on: old\_model." in compare().to_latex()


def test_methods_can_be_renamed_but_not_merged(compare, add):
    add("a", aol=BASE + GAIN), add("b", aol=BASE)
    assert compare(names={"a": "Ours"}, against="Ours").tests["first"].tolist() == ["Ours"]
    with pytest.raises(SettingError, match="both be called 'b'"):
        compare(names={"a": "b"})
    with pytest.raises(SettingError, match="No method is called 'c'"):
        compare(names={"c": "d"})


def test_curves_have_the_setting_on_their_axis_and_the_seeds_in_their_band(compare, add):
    for seed in (0, 1):
        for depth in (16, 2):
            run = add("a", seed=seed, changes={"depth": depth}, aol=BASE + depth / 100 + seed / 50)
            run.history = lambda _, seed=seed: [3.0 + seed, 1.0]
    (axes,) = figures.settings_figure(compare()).axes
    assert (axes.get_xlabel(), [tick.get_text() for tick in axes.get_xticklabels()]) == ("depth", ["2", "16"])
    assert axes.lines[0].get_ydata() == pytest.approx([0.68, 0.82])
    assert np.unique(axes.collections[0].get_paths()[0].vertices[:, 1]) == pytest.approx([0.67, 0.69, 0.81, 0.83])
    assert figures.learning_figure(compare()).axes[0].lines[0].get_ydata() == pytest.approx([3.5, 1])


@given(st.text())
def test_no_text_leaves_a_group_open_in_latex(text):
    plain = latex_text(text).replace(r"\{", "").replace(r"\}", "").replace(r"\%", "")
    assert plain.count("{") == plain.count("}") and not {"%", "\n"} & set(plain)


def test_users_text_stays_text(compare, add):
    add(ODD, aol=BASE, source=ODD), add("b", aol=BASE, source=ODD)
    found = compare()
    assert "<script" not in found._repr_html_()
    table = pd.read_csv(io.BytesIO(frame_as_csv(found.table)))
    assert f"'{ODD}" in table["method"].tolist() and f"'{ODD}_dice" in table


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.parametrize(("n_methods", "n_sets"), [(2, 1), (3, 4), (30, 5)])
def test_the_table_compiles_and_fits_the_page(compare, add, tmp_path, n_methods, n_sets):
    sources = np.repeat([f"folder my_study_{index}" for index in range(n_sets - 1)] + [ODD], 12)
    for index in range(n_methods):
        for seed in (0, 1):
            scores = np.tile(BASE, n_sets) + index / 200 + seed / 50
            name = ODD if index == 0 else f"m{index}"
            add(name, seed=seed, aol=scores, hd95=200 * scores, vcdr_bias=-scores, source=sources, seen=index == 1)
    (tmp_path / "table.tex").write_text(compare("dice,hd95,vcdr_bias").to_latex(), "utf-8")
    (tmp_path / "paper.tex").write_text(r"\documentclass{article}\begin{document}\input{table}\end{document}")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace")
    assert done.returncode == 0, done.stdout
    assert not re.findall(r".*(?:Overfull|too large).*", done.stdout)


def test_the_raters_agreement_is_given_only_for_the_sources_that_have_raters(compare, add):
    sources = ["drions"] * 6 + ["idrid"] * 6
    add("a", aol=BASE, raters_dice=[0.9] * 6 + [np.nan] * 6, source=sources, tags={"protocol": "leave_dataset_out"})
    assert [note for note in compare().notes if "raters" in note] == [
        "On drions, the raters agree with one another at a Dice of 0.900."
    ]
