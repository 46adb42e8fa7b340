"""What a sweep says of itself: on screen, in MLflow and in Optuna."""

import numpy as np
import optuna_dashboard
import pandas as pd
import pytest
from optuna.trial import Trial

from odexp.runs.stores.grid_studies import lay_out
from tests.support import SMALL, Folder, planned

EXPERIMENT = """
sweep:
  ablation:
    common: {detector: toy, locator: oracle, seed: [0, 1]}
    grids:
      - detector.scale: [0.5, 1.0, 1.01]
    symbols: {detector.scale: s}
"""


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    folder = Folder(tmp_path_factory.mktemp("swept"))
    folder.write("experiments/mine.yaml", EXPERIMENT)
    folder.write("uv.lock", "version = 1")
    folder.write("pyproject.toml", "[project]\nname = 'private'")
    folder.printed = folder.run("+experiment=mine", *SMALL, "dataset.n_images=12", "engine=serial")
    (folder.parent,) = [run for run in folder.runs() if "odexp.cell" not in run.data.tags]
    folder.table = pd.read_csv(folder.artifact(folder.parent, "summary.csv"))
    return folder


def test_the_best_is_a_setting_averaged_over_its_seeds(swept):
    means = swept.table.groupby("detector.scale")["aol"].mean()
    assert swept.parent.data.metrics["best_aol"] == pytest.approx(means.max())
    assert swept.parent.data.metrics["expected_aol"] == pytest.approx(means.max(), abs=0.01)
    assert f"{means.max():.4f}" in swept.printed and "seed=" not in swept.printed
    assert "1 of the 2 others can't be told from it" in swept.printed
    assert set(swept.table.query("tied_with_best")["detector.scale"]) == {1.0, 1.01}
    assert f"{means.max():.4f}" in swept.parent.data.tags["mlflow.note.content"]


def test_each_study_agrees_with_the_summary_and_links_to_its_runs(swept):
    rows = swept.table.set_index("run_id")
    assert len(swept.studies()) == 2
    for study in swept.studies():
        assert study.study_name.startswith("ablation on synthetic, quick budget: s with seed=")
        assert study.metric_names == ["aol"] and len(study.trials) == 3
        for trial in study.trials:
            run_id = trial.user_attrs["mlflow_run_id"]
            assert trial.params == {"s": rows["detector.scale"][run_id]}
            assert trial.value == pytest.approx(rows["aol"][run_id])
            note = optuna_dashboard.get_note(Trial(study, trial._trial_id))
            assert f"/runs/{run_id}?workflowType=machine_learning)" in note and "Warning" not in note


def test_a_run_names_its_dataset_and_its_model_has_its_name_and_metrics(swept):
    for run in swept.cells():
        assert [given.dataset.name for given in run.inputs.dataset_inputs] == ["synthetic"]
        model = swept.client().get_logged_model(run.outputs.model_outputs[0].model_id)
        assert model.name.replace("\N{MIDDLE DOT}", ".") == run.info.run_name
        assert {metric.key: metric.value for metric in model.metrics}["aol"] == run.data.metrics["aol"]


def test_the_users_project_files_stay_out_of_models(swept):
    assert not [path for path in (swept.path / "mlruns").rglob("*") if path.name in ("uv.lock", "pyproject.toml")]


def test_every_plot_of_the_main_jobs_studies_has_one_score_for_each_place():
    layouts = list(lay_out(planned("+experiment=param_sweep", *SMALL).positions, {}, "quick"))
    ablations, planes = ([layout for layout in layouts if len(layout.distributions) == n] for n in (1, 2))
    assert (len(ablations), len(planes), len(layouts)) == (8, 6, 14)
    assert {layout.metric for layout in ablations} == {"aol"}
    assert {layout.metric for layout in planes} == {"accuracy_with_misses"}
    assert len(set.intersection(*(set(layout.params) for layout in ablations))) == 1  # The default cell.
    for layout in layouts:
        places = np.array([list(params.values()) for params in layout.params.values()])
        assert len(np.unique(places, axis=0)) == len(places) and np.ptp(places, axis=0).all()
