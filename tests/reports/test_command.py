"""From real runs, on photographs in a user's folder, to the report."""

import re
import shutil

import pandas as pd
import pytest

from odexp.cli.main import main
from odexp.detectors.detection import Detection
from odexp.detectors.forest.base import ForestSegmenter
from odexp.detectors.lfsa.detector import CandidateClassifier
from odexp.imaging.photograph import as_photograph
from odexp.prediction.folder import write_predictions
from odexp.runs.archive import stored_runs
from tests.reports.photographs import write_study

pytestmark = pytest.mark.usefixtures("working_folder")


def contents(path):
    return {file: file.read_bytes() for file in path.rglob("*") if file.is_file()}


def test_without_a_store_nothing_is_changed(tmp_path, capsys):
    (tmp_path / "paper/fan").mkdir(parents=True)
    (tmp_path / "paper/index.html").write_text('<meta name="generator" content="odexp 0.1.0">')
    (tmp_path / "paper/fan/table4.tex").write_text("from an earlier report")
    before = contents(tmp_path)
    assert main(["report", "--out", "paper"]) == 2
    assert "mlflow.db" in capsys.readouterr().err
    assert contents(tmp_path) == before


def test_a_dataset_is_known_by_its_runs_and_not_by_the_config_folder(tmp_path, capsys):
    (tmp_path / "conf/dataset").mkdir(parents=True)
    (tmp_path / "conf/dataset/clinic.yaml").write_text("_target_: odexp.datasets.synthetic.load\nn_images: 4\n")
    assert main(["dataset=clinic", "detector=walter", "engine=serial"]) == 0
    shutil.rmtree(tmp_path / "conf")
    assert main(["report", "--out", "paper", "--dataset", "clinic"]) == 0
    before = contents(tmp_path / "paper")
    assert main(["report", "--out", "paper", "--dataset", "drions"]) == 2
    assert "There are runs on: clinic" in capsys.readouterr().err
    assert contents(tmp_path / "paper") == before


def test_leaderboard_then_report_then_lost_photographs(tmp_path, monkeypatch, capsys):
    perfect = [
        (as_photograph(tmp_path / f"eyes/images/{index}.png"), Detection(sample.truth.centre, sample.truth.disc))
        for index, sample in enumerate(write_study(tmp_path / "eyes", 6, (320, 240)))
    ]
    write_predictions(tmp_path / "perfect", perfect)
    data = ["dataset=folder", "dataset.path=eyes"]
    assert main(["evaluate", "perfect", *data, "protocol.folds=2"]) == 0
    sweep = ["+experiment=leaderboard", "detector=structured_forest,lfsa", "seed=0", "timed_photographs=1"]
    assert main([*sweep, *data, "engine=serial"]) == 0
    assert re.search(r"perfect \(external\) +1 +(1\.0|0\.99)", capsys.readouterr().out)
    assert list(tmp_path.glob("mlruns/**/leaderboard/examples.pdf"))

    for trained in (ForestSegmenter, CandidateClassifier):
        monkeypatch.setattr(trained, "fit", lambda *_: pytest.fail("the report trained a model"))
    assert main(["report", "--out", "paper"]) == 0
    pictures = [f"fan/fig{n}" for n in (1, 2, 4, 6, 7, 8, 11)] + [f"zhou/fig{n}" for n in (3, 4, 5, 6, 8, 9)]
    page = (tmp_path / "paper/index.html").read_text("utf-8")
    for name in pictures:
        assert f'<img src="{name}.png"' in page
        assert (tmp_path / f"paper/{name}.pdf").read_bytes().startswith(b"%PDF")
    (forest,) = (run for run in stored_runs() if run.tags["detector"] == "structured_forest")
    assert pd.read_csv("paper/fan/table4.csv")["AOL"][0] == pytest.approx(forest.per_image["aol"].mean())
    assert forest.url in page

    (tmp_path / "eyes/images/0.png").unlink()
    (tmp_path / "eyes/masks/0.png").unlink()
    capsys.readouterr()
    assert main(["report", "--out", "paper"]) == 0
    assert "have changed since run" in capsys.readouterr().out
    assert (tmp_path / "paper/fan/table4.csv").exists()
    assert not (tmp_path / "paper/fan/fig1.png").exists()
