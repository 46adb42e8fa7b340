"""Nothing is lost, mixed up or left unexplained when a store is damaged, read-only or shared."""

import os
import shutil
import sqlite3
from contextlib import closing

import pytest

import odexp
from odexp.core.errors import InputError, SettingError
from odexp.runs.archive import stored_runs
from odexp.runs.job import run_job
from odexp.runs.stores.workspace import sqlite_url
from tests.support import SMALL, Folder

TOY = ["detector=toy", *SMALL, "engine=serial"]
GRID = [*TOY, "detector.scale=1,2"]


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = Folder(tmp_path_factory.mktemp("finished"))
    folder.run(*GRID)
    return folder


@pytest.fixture
def copy(finished, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(finished.path, tmp_path / "copy"))
    return Folder(tmp_path / "copy")


@pytest.mark.parametrize("name", ["mlflow.db", "mlruns/optuna.db"])
@pytest.mark.parametrize("start", [0, 8192], ids=["header", "tables"])
def test_a_damaged_store_is_named_with_its_remedy(copy, name, start):
    content = (copy.path / name).read_bytes()
    (copy.path / name).write_bytes(content[:start] + b"x" * (len(content) - start))
    with pytest.raises(InputError, match=f"{name} is damaged.*move it away"):
        run_job(GRID)


def test_lost_studies_come_back_from_the_runs(copy):
    (copy.path / "mlruns/optuna.db").unlink()
    assert run_job(GRID).n_run == 0
    assert sorted(t.value for t in copy.studies()[0].trials) == sorted(r.metrics["aol"] for r in stored_runs())


def test_a_moved_store_is_read_without_writing(copy, monkeypatch):
    def files():
        return {path: path.stat().st_mtime_ns for path in copy.path.rglob("*") if "__pycache__" not in path.parts}

    shutil.rmtree(copy.path / "mlruns/locks")
    for path in copy.path.rglob("per_image.csv"):
        path.write_text("aol\n7\n")  # This tells the copy from the original.
    before = files()
    monkeypatch.setattr(os, "access", lambda _, mode, **__: mode != os.W_OK)  # Root may write anywhere.
    runs = stored_runs()
    assert [run.per_image["aol"].tolist() for run in runs] == [[7], [7]]
    assert {run.model().scale for run in runs} == {1, 2}
    assert files() == before


def test_runs_are_found_behind_a_thousand_experiments(copy):
    with closing(sqlite3.connect(copy.path / "mlflow.db")) as db, db:
        rows = [(f"other {number}", 10**13 + number) for number in range(1100)]
        insert = "INSERT INTO experiments (name, creation_time, lifecycle_stage, artifact_location) VALUES"
        db.executemany(f"{insert} (?, ?, 'active', 'elsewhere')", rows)
    assert len(stored_runs()) == 2


def test_python_predicts_with_a_runs_id(copy):
    photograph = odexp.load_dataset("synthetic", n_images=2)[0].photograph
    larger, smaller = (odexp.predict(photograph, model=run.id).disc_width for run in stored_runs())
    assert larger == pytest.approx(2 * smaller, abs=2)


def test_a_model_that_cant_be_stored_costs_no_score(copy):
    copy.write("locked.py", "import threading, toy\nclass Locked(toy.Toy):\n    def fit_outline(self, samples):\n"
               "        self.radius_, self.lock_ = 20, threading.Lock()")  # fmt: skip
    assert "no model, for 1: " in copy.run(*TOY, "detector._target_=locked.Locked")
    run = stored_runs()[0]
    assert run.metrics["aol"] > 0 and len(run.per_image) == 6
    with pytest.raises(InputError, match=r"has no model.*lock"):
        run.model()


def test_colleagues_on_one_database_keep_their_own_runs_and_artifacts(finished, tmp_path, monkeypatch):
    monkeypatch.setenv(
        "MLFLOW_TRACKING_URI", sqlite_url(shutil.copy(finished.path / "mlflow.db", tmp_path / "team.db"))
    )
    folders = [Folder(tmp_path / name) for name in ("first", "second")]
    for scale, folder in enumerate(folders, 3):
        monkeypatch.chdir(folder.path)
        run_job([*TOY, f"detector.scale={scale}"])
        assert [run.params["detector.scale"] for run in stored_runs()] == [f"{scale}.0"]
    assert [len(list(folder.path.rglob("per_image.csv"))) for folder in folders] == [1, 1]

    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "mine")
    client = folder.client(os.environ["MLFLOW_TRACKING_URI"])
    assert client.get_experiment(client.get_run(run_job(TOY).run_id).info.experiment_id).name == "mine"
    monkeypatch.chdir(folders[0].path)
    with pytest.raises(SettingError, match="belongs to another working folder"):
        run_job(TOY)


def test_a_studys_attributes_dont_grow_with_its_grid(finished):
    (study,) = finished.studies()
    assert study.user_attrs.keys() == {"format", "mlflow_run_id"}  # MySQL holds 65,535 bytes in each.


def test_another_tool_is_scored_on_a_few_photographs_under_any_encoding(copy):
    samples = odexp.load_dataset("synthetic", n_images=6, width=240, height=180).samples
    rows = [f"{sample.name},{sample.truth.centre[0]},{sample.truth.centre[1]}" for sample in samples]
    copy.write("theirs/results.csv", "\n".join(["image,disc_x,disc_y", *rows[:3]]))
    copy.run("evaluate", "theirs", "dataset=synthetic", *SMALL, "--name", "工具", PYTHONIOENCODING="cp1252")
    assert (stored_runs()[0].metrics["n_photographs"], stored_runs()[0].metrics["detection_rate"]) == (6, 0.5)
