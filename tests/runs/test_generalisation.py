"""Testing on other datasets: one training for several test sets, mixtures, and leaving a dataset out."""

import cv2
import pandas as pd
import pytest

from odexp.core.errors import SettingError
from odexp.datasets import synthetic
from odexp.imaging.shapes import rasterise
from odexp.runs.config.composition import Composer
from odexp.runs.planning.planner import Planner
from tests.support import planned

MIXTURE = {"dataset": "mixture", "dataset.members": ["a", "./b", "c"], "protocol": "leave_dataset_out"}


@pytest.fixture
def clinics(folder, monkeypatch):
    """Three folders of three photographs. `c` also has a test split, with a copy of one of `a`'s."""
    samples = synthetic.load(n_images=9, width=240, height=180).samples
    places = ["a"] * 3 + ["b"] * 3 + ["c/train"] * 3 + ["c/test"]
    for index, (place, sample) in enumerate(zip(places, [*samples, samples[0]], strict=True)):
        (folder.path / place).mkdir(parents=True, exist_ok=True)
        cv2.imwrite(
            str(folder.path / f"{place}/{index}.jpg"), sample.photograph.decode().pixels[..., ::-1], [1, 80 + index]
        )
        mask = rasterise(sample.truth.disc, sample.photograph.size).astype("uint8") * 255
        cv2.imwrite(str(folder.path / f"{place}/{index}_mask.png"), mask)
    for name in "bc":
        folder.write(f"conf/dataset/{name}.yaml", f"_target_: odexp.datasets.folder.load\npath: {name}\n")
    monkeypatch.chdir(folder.path)
    return folder


def test_a_sweep_over_test_datasets_trains_once_for_each_setting_on_two_workers(clinics):
    words = ["detector=toy", "detector.scale=1,1.1", "protocol=cross_dataset", "protocol.test=b,c", "engine.workers=2"]
    clinics.run(*words, "dataset.n_images=3", "dataset.random_state=5", TOY_SECONDS="1")
    assert sorted(fit[0] for fit in clinics.fits) == ["1.0", "1.1"] and len(clinics.cells()) == 4
    sources = [set(pd.read_csv(clinics.artifact(run, "per_image.csv"))["source"]) for run in clinics.cells()]
    assert sorted(map(tuple, sources)) == [("b",), ("b",), ("c",), ("c",)]


def test_a_test_dataset_with_a_copy_of_a_training_photograph_gets_a_training_of_its_own(clinics):
    plan = planned("dataset=folder", "dataset.path=a", "protocol=cross_dataset", "protocol.test=b,c")
    assert [len(cell.partition.splits[0].train) for cell in plan.cells] == [3, 2]
    assert len({cell.training_key(0) for cell in plan.cells}) == 2


def test_each_member_is_held_out_whole_and_no_copy_or_test_split_is_trained_on(clinics):
    splits = Planner(Composer()).single_cell(MIXTURE).partition.splits

    def numbers(samples):
        return "".join(sorted(sample.photograph.path.stem for sample in samples))

    assert [numbers(split.test) for split in splits] == ["012", "345", "6789"]
    assert [numbers(split.train) for split in splits] == ["345678", "12678", "12345"]
    assert [{sample.source for sample in split.test} for split in splits] == [{"a"}, {"b"}, {"c"}]


def test_one_run_scores_each_member_and_names_the_patients(clinics):
    clinics.write("b/table.csv", "image,patient\n3,Ada\n4,Ada\n5,Bo\n")
    output = clinics.run("detector=toy", "engine=serial", *(f"{key}={value}" for key, value in MIXTURE.items()))
    (run,) = clinics.cells()
    rows = pd.read_csv(clinics.artifact(run, "per_image.csv"))
    for source, dice in rows.groupby("source")["dice"].mean().items():
        assert run.data.metrics[f"dice/{source}"] == pytest.approx(dice) and f"On {source}: Dice {dice:.4f}" in output
    groups = rows["image"].str[-5].groupby(rows["patient"]).agg("".join)
    assert sorted(group for group in groups if len(group) > 1) == ["09", "34"] and run.data.metrics["n_seen"] == 0
    # The mixture itself lacks this photograph, which is in a member's test split.
    output = clinics.run("compare", run.info.run_id, "--examples", "9.jpg", "--out", "paper")
    assert "No examples" not in output and (clinics.path / "paper/examples.pdf").exists()


def test_a_members_own_settings_apply_in_a_sweep(clinics):
    plan = planned("dataset=mixture", "dataset.members=[synthetic,b]", "dataset.members.synthetic.n_images=2,3")
    assert [len(cell.partition.dataset) for cell in plan.cells] == [5, 6]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"dataset.members": ["drion", "a"]}, "Did you mean drions"),
        ({"dataset.members": "drions"}, "one list in brackets"),
        ({"dataset.members": ["a", "./a"]}, "two members called a"),
        ({"dataset.members": ["a"]}, "two or more datasets"),
        ({"dataset": "synthetic"}, "needs dataset=mixture"),
    ],
)
def test_a_wrong_choice_of_members_is_explained(clinics, settings, message):
    with pytest.raises(SettingError, match=message):
        Planner(Composer()).single_cell(MIXTURE | settings)


@pytest.mark.parametrize("metric", ["fpf", "corrected_aol", "vcdr_bias", "glaucoma_auc"])
def test_a_metric_that_would_choose_the_wrong_winner_is_refused(metric):
    with pytest.raises(SettingError, match="can't rank"):
        planned("+experiment=tune", f"search.objective={metric}")
