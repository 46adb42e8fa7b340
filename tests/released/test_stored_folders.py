"""What the earlier releases stored opens whole."""

import pandas as pd
import pytest

import odexp
from odexp.evaluation.metrics import score
from odexp.imaging import shapes
from odexp.runs.archive import stored_runs
from tests.support import SMALL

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
    assert len(runs) == {1: 7, 2: 9}[released.format]
    for run in runs:
        assert run.per_image["centre_error"].mean() == pytest.approx(run.metrics["centre_error"])
        if run.tags["dataset"] == "synthetic" and "protocol.test" not in run.tags:  # The folder "study" has moved.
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
    assert sorted(map(len, before.values())) == [2] * {1: 3, 2: 4}[released.format]
    released.run("detector=toy", "detector.scale=1,2", *STUDY, "engine=serial")
    assert before.items() < trials().items()


def test_the_report_has_the_same_figures(released):
    released.run("report", "--out", "again", "--dataset", "synthetic")
    assert len(released.expected["report"]) == {1: 49, 2: 20}[released.format]
    for name in released.expected["report"]:
        assert (released.path / "again" / name).exists(), name
        if name.endswith(".csv"):
            old, new = (pd.read_csv(released.path / side / name) for side in ("report", "again"))
            old, new = (table[table["source"] == "measured"] for table in (old, new))
            old = old.rename(columns={"p, photos": "p, patients"})  # The changelog gives this step.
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


def test_an_old_sweep_is_never_continued_with_todays_scoring(released):
    def stored():
        return {run.id: (run.metrics, run.tags) for run in stored_runs()}

    before, command = stored(), ["detector=lfsa", "protocol=repeated_holdout", "classifier=svm,knn", "engine=serial"]
    first, again = odexp.run(*command, *SMALL), odexp.run(*command, *SMALL)
    assert before.items() < stored().items() and len(stored()) == len(before) + 2
    assert first["run_id"].tolist() == again["run_id"].tolist()
    assert set(first["sweep_id"]).isdisjoint(tags.get("mlflow.parentRunId") for _, tags in before.values())


def test_every_run_is_listed_and_compared_with_its_own_scores(released):
    listed = odexp.load_runs()
    scores = odexp.load_scores(listed)
    assert scores.groupby("run_id")["centre_error"].mean()[listed["run_id"]].tolist() == pytest.approx(
        listed["centre_error"].tolist()
    )
    (walter,) = listed.query("method == 'walter'").itertuples()
    found = odexp.compare(listed, metrics="dice,detection_rate,hd95")
    assert set(" ".join(found.table["run_ids"]).split()) == set(listed["run_id"])
    assert found.table.set_index("method")["folder study_dice"]["walter"] == pytest.approx(walter.dice)
    assert any(f"release 0.{released.format}.0 had no such metric" in note for note in found.notes)
    # The cross-dataset sweep of 0.2.0 meets the runs on its test set.
    on_study = found.scores.query("dataset == 'folder study' and metric == 'dice'")
    assert sorted(on_study["seeds"]) == {1: [1, 1], 2: [1, 1, 2]}[released.format]


def test_old_runs_meet_a_new_one_and_are_drawn_from_their_models(released):
    new = odexp.run("detector=toy", *STUDY, "engine=serial")
    found = odexp.compare("walter", new, metrics=["dice"], out="paper")
    assert found.tests["photographs"].tolist() == [4]
    page = (released.path / "paper/index.html").read_text("utf-8")
    assert "examples/1.png" in page and "not drawn" not in page
