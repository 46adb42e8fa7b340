import numpy as np
import pytest

BASE = np.linspace(0.5, 0.8, 8)
GAIN = np.linspace(0.01, 0.08, 8)
EXTERNAL = {"external": "true"}


def rows(make, name="outlines"):
    return {row["Method"]: row for row in make(f"leaderboard/{name}").subtables[0].rows}


def test_rows_pair_by_photograph_and_p_is_corrected(make, add):
    add("low", aol=BASE)
    high = add("high", aol=BASE + GAIN)
    high.per_image = high.per_image[::-1]
    add("same", aol=BASE)
    tests = make("leaderboard/outline_tests").subtables[0].rows
    assert [(t["First"], t["Second"], t["Wins"].number, t["Holm p"].number) for t in tests] == [
        ("high", "low", 8, 3 * 2 / 2**8),
        ("high", "same", 8, 3 * 2 / 2**8),
        ("low", "same", 0, 1),
    ]
    assert tests[0]["Difference"].number == pytest.approx(0.045)


def test_seeds_are_averaged_and_add_no_photographs(make, add):
    for seed, shift in enumerate((0.01, -0.01)):
        add("a", seed=seed, aol=BASE + GAIN + shift)
        add("b", seed=seed, aol=BASE)
    add("a", seed=2, aol=BASE * 0)
    add("once", aol=BASE).metrics["seconds_per_photograph"] = 0.25
    found = rows(make)
    assert [row["Seeds"].number for row in found.values()] == [2, 2, 1]
    assert found["a"]["AOL"].number == pytest.approx(0.695)
    assert found["a"]["Seed SD"].number == pytest.approx(0.01 * 2**0.5)
    assert found["b"]["p to first"].number == 3 * 2 / 2**8
    assert found["once"]["Time (ms)"].number == 250


@pytest.mark.parametrize(
    "other", [{"splits": 2}, {"tags": {"budget": "quick"}}, {"tags": {"dataset_fingerprint": "x"}}]
)
def test_runs_under_other_conditions_are_not_compared(select, add, other):
    add("a"), add("b", **other)
    assert not select("leaderboard/outlines").chosen


def test_another_tool_joins_on_the_same_photographs_or_is_named(make, add):
    add("own", aol=BASE[:4], splits=2)
    add("own", aol=BASE + 0.1, tags=EXTERNAL)
    add("partial", aol=BASE, first=2, tags=EXTERNAL)
    content = make("leaderboard/outlines")
    means = {row["Method"]: row["AOL"].number for row in content.subtables[0].rows}
    assert means == pytest.approx({"own (external)": BASE[:4].mean() + 0.1, "own": BASE[:4].mean()})
    assert content.subtables[0].remarks[0].startswith("partial (external) is left out")


def test_other_tools_alone_make_a_board(make, add):
    add("a", tags=EXTERNAL), add("b", tags=EXTERNAL)
    assert list(rows(make)) == ["a (external)", "b (external)"]


def test_a_locator_is_ranked_by_centres_only(make, add):
    centres = {"detection_rate": [1.0] * 8, "centre_error": 3}
    add("a", aol=BASE, **centres), add("b", aol=BASE, **centres), add("locator", **centres)
    assert list(rows(make)) == ["a", "b"]
    assert rows(make, "centres")["locator"]["Detection rate"].interval == pytest.approx((0.025 ** (1 / 8), 1))


def test_a_lone_run_under_better_conditions_hides_no_board(make, add):
    add("a", tags={"budget": "quick"}), add("b", tags={"budget": "quick"}), add("a")
    assert list(rows(make)) == ["a", "b"]


def test_a_method_that_loses_hard_discs_is_not_ranked_first(make, add):
    add("loses", detection_rate=[1, 1, 0, 0], classification_accuracy=[1, 1, np.nan, np.nan], centre_error=9)
    add("finds", detection_rate=[1, 1, 1, 1], classification_accuracy=[0.9] * 4, centre_error=9)
    assert list(rows(make, "centres")) == ["finds", "loses"]
