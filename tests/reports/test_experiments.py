from collections import Counter

import pytest

from odexp.reports.comparison.leaderboard import EXPERIMENT as LEADERBOARD
from odexp.reports.fan.catalogue import FAN
from odexp.reports.zhou.catalogue import ZHOU
from odexp.runs.config.composition import Composer, experiment_files
from odexp.runs.config.overrides import parse_overrides
from odexp.runs.config.settings import job_settings
from tests.support import SMALL, planned


def job_of(*words):
    overrides = parse_overrides(words)
    composer = Composer(overrides.experiment)
    return composer, overrides, job_settings(composer, overrides)


@pytest.mark.parametrize(("paper", "exhibits"), [("fan_paper", FAN.exhibits), ("zhou_paper", ZHOU.exhibits)])
def test_a_paper_is_the_parts_that_its_exhibits_name(paper, exhibits):
    names = {exhibit.experiment.name for exhibit in exhibits if not exhibit.name.endswith("claims")}
    assert names <= experiment_files().keys()
    parts = {name: part for experiment in names for name, part in job_of(f"+experiment={experiment}")[2].sweep.items()}
    assert job_of(f"+experiment={paper}")[2].sweep == parts
    assert all(part.optional for part in parts.values())


_EXPERIMENTS = {e.experiment.name: e.experiment for paper in (FAN, ZHOU) for e in paper.exhibits}
_EXPERIMENTS["leaderboard"] = LEADERBOARD


@pytest.mark.parametrize("name", sorted(_EXPERIMENTS.keys() - {"fan_cross_dataset"}))
def test_a_remedy_counts_the_runs_that_its_experiment_makes(name):
    experiment = _EXPERIMENTS[name]
    budgets = ("quick", "paper") if experiment.n_quick_runs else ("quick",)
    for budget in budgets:
        words = [*experiment.settings, "dataset=synthetic", *SMALL, "budget.folds=2", f"budget={budget}"]
        plan = planned(f"+experiment={name}", *words)
        counts = Counter(cell.config.choices["detector"] for cell in plan.cells)
        if plan.left_out:  # PyTorch is not installed
            counts["network"] = plan.left_out.total()
        assert counts == experiment.runs_at(budget)


def test_fans_parts_share_the_default_forest_and_name_missing_data(tmp_path):
    plan = planned("+experiment=fan_paper", "dataset=synthetic", f"data_root={tmp_path}", *SMALL)
    (default,) = (point.key for point in plan.positions if point.part == "kfold")
    assert {point.part for point in plan.positions if point.key == default} == {"kfold", "comparisons", "table3"}
    assert any("DRIONS" in reason for reason in plan.left_out)


def test_a_dataset_is_never_crossed_with_itself(tmp_path):
    plan = planned("+experiment=fan_cross_dataset", "dataset=drions", f"data_root={tmp_path}")
    assert sum(plan.left_out.values()) == 4  # tested on ONHSD, MESSIDOR, IDRiD and Drishti


def test_the_leaderboard_has_every_detector():
    composer, _, job = job_of("+experiment=leaderboard")
    named = [grid["detector"] for part in job.sweep.values() for grid in part.grids]
    listed = [name for entry in named for name in ([entry] if isinstance(entry, str) else entry)]
    assert sorted([*listed, "torch"]) == composer.groups["detector"]  # torch has no module of its own
