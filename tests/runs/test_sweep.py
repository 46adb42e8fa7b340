import random
import signal
import time

import pandas as pd
import psutil
import pytest
from optuna.trial import TrialState

from tests.support import SMALL, Folder, is_gone, wait_until

TOY = ["detector=toy", *SMALL]
GRID = [*TOY, "detector.scale=0.8,1.0,1.2"]


def test_a_sweep_is_tracked_resumed_extended_and_never_mixed(folder):
    assert "odexp ui" in folder.run(*GRID)
    (study,) = folder.studies()
    (parent,) = [run for run in folder.runs("FINISHED") if "odexp.cell" not in run.data.tags]
    runs = {run.info.run_id: run for run in folder.cells()}
    assert sorted(run.info.run_name for run in runs.values()) == [
        f"scale={scale} toy on synthetic" for scale in (0.8, 1.0, 1.2)
    ]
    for trial in study.trials:
        run = runs.pop(trial.user_attrs["mlflow_run_id"])
        per_image = pd.read_csv(folder.artifact(run, "per_image.csv"))
        assert run.data.tags["mlflow.parentRunId"] == parent.info.run_id
        assert run.data.tags["optuna_trial"] == str(trial.number)
        assert float(run.data.params["detector.scale"]) == trial.params["detector.scale"]
        assert len(per_image) == 6 and trial.value == run.data.metrics["aol"] == pytest.approx(per_image["aol"].mean())
        assert len(folder.client().get_metric_history(run.info.run_id, "aol")) == 1
        assert len(folder.client().get_metric_history(run.info.run_id, "fold_aol")) == 2
        assert len(list(folder.artifact(run, "figures").iterdir())) == 3
    assert len(pd.read_csv(folder.artifact(parent, "summary.csv"))) == 3
    assert folder.artifact(parent, "figures/grid.png").exists()
    left = {path.name for path in folder.path.iterdir()} - {"conf", "toy.py", "fits.log", "__pycache__"}
    assert left == {"mlflow.db", "mlruns"}

    folder.write("toy.py", "# A comment changes no result.\n" + (folder.path / "toy.py").read_text())
    assert "already finished" in folder.run(*GRID)
    assert len(folder.fits) == 6

    folder.run(*TOY, "detector.scale=0.8,1.0,1.2,99")
    assert {fit[0] for fit in folder.fits[6:]} == {"99.0"}
    wider = max(folder.studies(), key=lambda study: len(study.trials))
    assert [trial.state for trial in wider.trials] == [TrialState.COMPLETE] * 3 + [TrialState.PRUNED]
    assert pd.read_csv(folder.artifact(parent, "summary.csv"))["message"].tolist()[-1] == "far too large"

    folder.run(*GRID, "dataset.random_state=1")
    folder.write("toy.py", (folder.path / "toy.py").read_text().replace("* self.scale", "/ self.scale"))
    folder.run(*GRID)
    assert sorted(len(study.trials) for study in folder.studies()) == [3, 3, 3, 4]


def test_failed_cells_are_recorded_and_retried(folder):
    folder.write("raise-0.8", "")
    folder.write("die-1.0", "")
    folder.run(*GRID, status=1)
    causes = {run.info.run_name: run.data.tags["error"] for run in folder.cells("FAILED")}
    assert (
        causes["scale=0.8 toy on synthetic"] == "RuntimeError: asked to fail"
        and "died" in causes["scale=1.0 toy on synthetic"]
    )
    assert [run.info.run_name for run in folder.cells()] == ["scale=1.2 toy on synthetic"]

    (folder.path / "raise-0.8").unlink()
    (folder.path / "die-1.0").unlink()
    assert "2 run now" in folder.run(*GRID)
    assert len(folder.cells()) == 3 and len(folder.runs("FINISHED")) == 4


def test_a_second_copy_is_told_and_another_sweep_runs_beside_it(folder):
    first = folder.start(*GRID, TOY_SECONDS="600")
    try:
        wait_until(lambda: folder.fits)
        assert "already running" in folder.run(*GRID, status=2)
        folder.run(*TOY, "detector.scale=2,3")
        assert folder.runs("RUNNING")
    finally:
        first.terminate()
    assert first.wait(60) == 128 + signal.SIGTERM
    assert not folder.runs("RUNNING")
    assert not [trial for study in folder.studies() for trial in study.trials if not trial.state.is_finished()]


def survive_kills(folder, reference, words, n_kills, seed):
    """Kills fall anywhere in start-up and the stores' creation, or a random while after some work has begun."""
    started = time.monotonic()
    reference.run(*words, "engine.workers=1")
    rng, duration = random.Random(seed), time.monotonic() - started
    for kill in range(n_kills):
        process, fits = folder.start(*words), len(folder.fits)
        if kill == 0:
            wait_until(lambda: any(folder.path.glob("mlruns/locks/partial-*")))
        elif rng.random() < 0.3:
            time.sleep(rng.uniform(0, duration / 6))
        else:
            wait_until(lambda process=process, fits=fits: len(folder.fits) > fits or process.poll() is not None)
            time.sleep(rng.uniform(0, 1.5))
        workers = psutil.Process(process.pid).children(recursive=True) if process.poll() is None else []
        process.send_signal(signal.SIGKILL if kill < 2 else rng.choice([signal.SIGKILL, signal.SIGTERM, signal.SIGINT]))
        process.communicate(timeout=120)
        wait_until(lambda workers=workers: all(map(is_gone, workers)), 60)
    folder.run(*words)

    assert folder.scores() == reference.scores()
    assert not folder.runs("RUNNING")
    trials = [trial for study in folder.studies() for trial in study.trials if trial.state != TrialState.FAIL]
    assert {trial.state for trial in trials} == {TrialState.COMPLETE}
    assert sorted(t.user_attrs["mlflow_run_id"] for t in trials) == sorted(run.info.run_id for run in folder.cells())


def test_kills_lose_nothing(folder, tmp_path):
    words = [*TOY, "detector.scale=range(1,9)"]
    survive_kills(folder, Folder(tmp_path / "undisturbed"), words, n_kills=4, seed=0)


def test_a_moved_folder_keeps_its_runs_artifacts_and_models(folder, tmp_path):
    folder.run(*GRID, "engine=serial")
    folder = folder.moved_to(tmp_path / "Müller (1) #2 100%")
    assert "1 run now" in folder.run(*TOY, "detector.scale=0.8,1.0,1.2,1.4", "engine=serial")
    assert not (tmp_path / "work").exists()
    for run in folder.cells():
        assert folder.artifact(run, "per_image.csv").is_relative_to(folder.path)
        assert folder.artifact(run, "per_image.csv").exists()
    oldest = folder.cells()[-1].info.run_id
    assert folder.python(f"import odexp; print(odexp.load_model('{oldest}').scale)") == "0.8\n"


def test_a_deleted_experiment_starts_afresh(folder):
    folder.run(*GRID, "engine=serial")
    folder.client().delete_experiment(folder.cells()[0].info.experiment_id)
    assert "3 run now" in folder.run(*GRID, "engine=serial")
