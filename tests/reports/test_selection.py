import pytest

QUICK, SYNTHETIC = {"budget": "quick"}, {"dataset": "synthetic"}


def shown(content):
    return [run for subtable in content.subtables for run in subtable.runs]


def test_real_then_paper_then_complete_then_most_folds_then_newest(store, add, make):
    worst_first = [
        add(tags=SYNTHETIC),
        add(tags=QUICK),
        add(splits=1),
        add(splits=5),
        add(splits=3, params={"protocol.folds": "3"}),
        add(seed=1),
        add(seed=2),
        add(),
    ]
    for started, run in enumerate(reversed(worst_first)):
        run.started = started
    worst_first[5].started = 0  # of the two that differ only in a seed, this is the older
    for run in reversed(worst_first):
        assert shown(make("fan/table4")) == [run]
        store.remove(run)


@pytest.mark.parametrize("folds", ["2", "20"])
def test_a_complete_run_outranks_a_newer_partial_one(add, make, select, folds):
    complete = add(splits=int(folds), params={"protocol.folds": folds})
    partial = add(splits=int(folds) - 1, params={"protocol.folds": folds})
    assert shown(make("fan/table4")) == [complete]
    assert "only some of its splits" in select("fan/table4").passed_over[partial]


@pytest.mark.parametrize(
    ("other", "reason"),
    [
        ({"changes": {"threshold_factor": 0.5}}, "threshold_factor=0.5"),
        ({"tags": {"locator": "oracle"}, "changes": {"locator._target_": "Oracle"}}, "locator=oracle"),
        ({"tags": {"external": "true"}}, "another tool"),
        ({"tags": {"protocol": "cross_dataset", "protocol.test": "idrid"}}, "another dataset"),
        ({"params": {"search_stage.inner_folds": "None"}}, "search's winner"),
        ({"detection_rate": [1, 1]}, "no outlines"),
    ],
)
def test_a_run_that_is_not_the_papers_is_passed_over_with_the_reason(add, select, other, reason):
    run = add(**other)
    assert not select("fan/table4").chosen
    assert reason in select("fan/table4").passed_over[run]


def test_a_default_that_is_not_the_papers_is_named(add, make):
    add(tags=QUICK, params={"detector.n_trees": "4"})
    (subtable,) = make("fan/table4").subtables
    assert subtable.remarks == ["Unlike the paper, structured_forest has n_trees=4 (paper: 8)."]


def test_each_dataset_has_a_subtable_that_names_its_reductions(add, make):
    add(tags={"dataset": "messidor"}, splits=12)
    add(tags=QUICK, splits=2)
    assert [subtable.heading for subtable in make("fan/table4").subtables] == [
        "Measured on messidor: 12-fold, 2 held-out photographs, paper budget, seed 0.",
        "Measured on drions: 2 of 10 folds (reduced from 10-fold), 2 held-out photographs, quick budget (reduced), "
        "seed 0.",
    ]


@pytest.mark.parametrize(
    "other",
    [{"seed": 1}, {"tags": {"data_fingerprint": "relabelled"}}, {"tags": QUICK}, {"tags": {"dataset": "idrid"}}],
)
def test_a_curve_takes_no_point_from_other_conditions(add, make, other):
    curve = {add(), add(changes={"n_trees": 2}, aol=[0.1, 0.2])}
    add(changes={"n_trees": 4}, **other)
    add(changes={"n_trees": 1, "max_depth": 2})
    content = make("fan/fig10")
    assert set(shown(content)) == curve
    assert list(content.figure.axes[1].lines[0].get_ydata()) == pytest.approx([0.15, 0.6])
    assert content.subtables[0].lacking[:3] == ["max_depth", "more values of n_trees", "n_patches"]
