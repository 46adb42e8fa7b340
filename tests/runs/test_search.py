import re

from optuna.trial import TrialState

from odexp.datasets import synthetic
from tests.support import SMALL, Folder

EXPERIMENT = """
defaults:
  - override /detector: toy
  - override /locator: oracle
  - _self_
dataset: {n_images: 12, width: 240, height: 180}
search:
  n_trials: 12
  space:
    detector.scale: {low: 0.3, high: 3.0, log: true}
    detector.mode: {choices: [mean, median]}
    detector.shift: {low: 0, high: 2, when: {detector.mode: median}}
"""


def test_a_search_prunes_resumes_and_scores_its_winner_on_unseen_photographs(folder, tmp_path):
    folder.write("experiments/mine.yaml", EXPERIMENT)
    assert "winner" in folder.run("+experiment=mine")
    (study,) = folder.studies()
    assert {trial.state for trial in study.trials} == {TrialState.COMPLETE, TrialState.PRUNED}
    assert all(("detector.shift" in t.params) == (t.params["detector.mode"] == "median") for t in study.trials)
    assert all(len(t.intermediate_values) < 3 for t in study.trials if t.state == TrialState.PRUNED)

    (winner,) = [run for run in folder.cells() if run.data.tags["odexp.kind"] == "held_out"]
    assert float(winner.data.params["detector.scale"]) == study.best_params["detector.scale"]
    assert 0.7 < study.best_params["detector.scale"] < 1.3

    def scored_by(run):
        return {line.split(",")[1] for line in folder.artifact(run, "per_image.csv").read_text().splitlines()[1:]}

    searched = {name for fit in folder.fits for name in fit[1:]}
    searched |= {name for run in folder.cells() if run.info.run_id != winner.info.run_id for name in scored_by(run)}
    everything = {
        sample.photograph.fingerprint for sample in synthetic.load(n_images=12, width=240, height=180).samples
    }
    assert scored_by(winner) and scored_by(winner) == everything - searched

    fits = len(folder.fits)
    assert "already finished" in folder.run("+experiment=mine")
    assert len(folder.fits) == fits

    folder.client().delete_run(winner.info.run_id)
    assert "1 run now" in folder.run("+experiment=mine", "engine=serial")
    (again,) = [run for run in folder.cells() if run.data.tags["odexp.kind"] == "held_out"]
    assert again.data.metrics["aol"] == winner.data.metrics["aol"]

    printed = folder.run("+experiment=mine", "search.n_trials=13", "search.batch=1")
    assert re.search(r"\nwinner: .*held-out photographs", printed)

    in_two_goes = Folder(tmp_path / "other")
    in_two_goes.write("experiments/mine.yaml", EXPERIMENT)
    for n_trials in (6, 12):
        in_two_goes.run("+experiment=mine", f"search.n_trials={n_trials}", "engine=serial")
    assert [(t.params, t.value) for t in in_two_goes.studies()[0].trials] == [
        (t.params, t.value) for t in study.trials[:12]
    ]


def test_a_search_is_never_rewarded_for_losing_discs(folder):
    words = ["+experiment=tune", "search.n_trials=1", "search.inner_folds=2", "budget.pool_size=300", "engine=serial"]
    folder.run(*words, *SMALL)
    assert "is accuracy_with_misses" in folder.run(*words, *SMALL, "search.objective=classification_accuracy")
    assert sorted(study.metric_names for study in folder.studies()) == [["accuracy_with_misses"], ["detection_rate"]]
    assert {"M", "Dsize"} < folder.studies()[0].trials[0].params.keys()
