"""Which runs a leaderboard takes, when nobody has named them."""

import numpy as np
import pytest

from odexp.reports.build import write_report
from odexp.reports.comparison.leaderboard import at_their_defaults, with_other_tools

BASE = np.linspace(0.5, 0.8, 8)
EXTERNAL = {"external": "true"}


def names(comparison):
    return comparison.table["method"].tolist()


@pytest.mark.parametrize("other", [{"splits": 2}, {"tags": {"budget": "quick"}}, {"changes": {"depth": 1}}])
def test_runs_under_other_conditions_make_no_board(store, add, other):
    add("a"), add("b", **other)
    assert at_their_defaults(store) is None


def test_a_lone_run_under_better_conditions_hides_no_board(store, add):
    add("a", tags={"budget": "quick"}), add("b", tags={"budget": "quick"}), add("a")
    assert sorted(names(at_their_defaults(store))) == ["a", "b"]


def test_another_tool_joins_without_narrowing_the_photographs_or_is_named(store, add):
    add("own", aol=BASE[:4], splits=2)
    add("whole", aol=BASE + 0.1, tags=EXTERNAL).name = "whole"
    add("partial", aol=BASE, first=2, tags=EXTERNAL).name = "partial"
    board = at_their_defaults(store)
    assert names(board) == ["whole (external)", "own"]
    assert board.table["drions_aol"].tolist() == pytest.approx([BASE[:4].mean() + 0.1, BASE[:4].mean()])
    assert board.notes[0] == "Left out: partial [run2]. It has 2 of the 4 photographs of drions that the others share."


def test_another_tool_joins_a_cross_dataset_board_by_its_labels_or_is_named(store, add):
    across = {"protocol": "cross_dataset", "dataset": "idrid", "protocol.test": "drions"}
    own = add("own", aol=BASE, labels="x", tags=across)
    add("tool", aol=BASE + 0.1, labels="x", tags=EXTERNAL)
    add("stale", aol=BASE, labels="y", tags=EXTERNAL | {"dataset_fingerprint": "old", "data_fingerprint": "old"})
    board = with_other_tools([own], store)
    assert names(board) == ["tool (external)", "own"]
    assert "On drions it has other labels." in board.notes[0]


def test_other_tools_alone_make_a_board(store, add):
    add("a", tags=EXTERNAL).name = "a"
    add("b", tags=EXTERNAL).name = "b"
    assert sorted(names(at_their_defaults(store))) == ["a (external)", "b (external)"]


def test_a_report_of_ones_own_runs_starts_with_their_table(store, add, tmp_path):
    add("mine", changes={"width": 2}, tags={"protocol": "cross_dataset", "protocol.test": "idrid"})
    report = write_report(store, tmp_path)
    assert names(report.instead) == ["mine width=2"]
    assert report.sections[0].files == ["leaderboard/table.csv", "leaderboard/table.tex"]
