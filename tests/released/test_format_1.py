"""What release 0.1.0 stored opens whole."""

import pandas as pd
import pytest

import odexp
from odexp.evaluation.metrics import score
from odexp.imaging import shapes
from odexp.runs.archive import stored_runs

STUDY = ["dataset=folder", "dataset.path=study"]


def test_a_model_of_each_kind_answers_as_it_did(released):
    unseen = odexp.load_dataset("synthetic", n_images=7, width=240, height=180)[6]
    assert len(released.expected["answers"]) == 13
    for name, answer in released.expected["answers"].items():
        (found,) = odexp.load_model(f"models/{name}.odexp").predict([unseen])
        assert found.centre == pytest.approx(answer["centre"], abs=0.01), name
        assert (0 if found.disc is None else shapes.area(found.disc)) == pytest.approx(answer["area"] or 0, 1e-3), name


def test_every_run_opens_with_its_scores_splits_and_model(released):
    runs = stored_runs()
    assert len(runs) == 7
    for run in runs:
        assert run.per_image["centre_error"].mean() == pytest.approx(run.metrics["centre_error"])
        if run.tags["dataset"] == "synthetic":
            held_out = run.splits()[0].test
            answers = odexp.load_model(run.id).predict(held_out)
            pairs = zip(answers, held_out, strict=True)
            errors = [score(answer, sample.truth, sample.photograph.size)["centre_error"] for answer, sample in pairs]
            assert errors == pytest.approx(run.per_image.query("fold == 0")["centre_error"].tolist(), abs=0.01)


def test_the_same_files_still_count_as_the_same_dataset(released):
    (recorded,) = {run.tags["dataset_fingerprint"] for run in stored_runs() if run.tags["dataset"] == "folder"}
    assert odexp.load_dataset("folder", path="study").fingerprint == recorded


def test_the_studies_stay_whole_beside_a_new_sweep(released):
    def trials():
        return {study.study_name: [(t.params, t.value) for t in study.trials] for study in released.studies()}

    before = trials()
    assert sorted(map(len, before.values())) == [2, 2, 2]
    released.run("detector=toy", "detector.scale=1,2", *STUDY, "engine=serial")
    assert before.items() < trials().items()


def test_the_report_has_the_same_figures(released):
    released.run("report", "--out", "again", "--dataset", "synthetic")
    assert len(released.expected["report"]) == 49
    for name in released.expected["report"]:
        assert (released.path / "again" / name).exists(), name
        if name.endswith(".csv"):
            old, new = (pd.read_csv(released.path / side / name) for side in ("report", "again"))
            old, new = (table[table["source"] == "measured"] for table in (old, new))
            numbers = old.select_dtypes("number").dropna(axis="columns", how="all")
            pd.testing.assert_frame_equal(new[numbers.columns], numbers, check_dtype=False, obj=name)


def test_the_predictions_folder_is_scored_as_it_was_and_loses_no_mask(released):
    (old,) = (run for run in stored_runs() if "external" in run.tags)
    released.run("evaluate", "predictions", *STUDY, "budget.folds=2")
    new = stored_runs()[0]
    assert new.id != old.id
    for metric in ("dice", "cup_dice", "vcdr_error", "centre_error"):
        assert new.metrics[metric] == pytest.approx(old.metrics[metric]), metric

    def masks():
        return {path.read_bytes() for path in released.path.glob("predictions/**/masks/*.png")}

    before = masks()
    released.run("predict", "study/images", "--out", "predictions")
    assert len(before) == 4 and before <= masks()
    assert len(pd.read_csv(released.path / "predictions/results.csv")) == 4
