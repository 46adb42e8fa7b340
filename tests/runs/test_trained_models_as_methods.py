"""`detector=pretrained`, and the mark on a score of photographs that the model was trained on."""

import optuna_dashboard
import pandas as pd
import pytest
from optuna.trial import Trial

from odexp.core import storage
from odexp.core.errors import InputError
from odexp.datasets import synthetic
from odexp.detectors.network.shipped import shipped_model
from odexp.detectors.pretrained import Pretrained
from odexp.runs.config.overrides import parse_overrides
from tests.support import SMALL, Folder


@pytest.fixture(scope="module")
def scored(tmp_path_factory):
    """A toy that is trained on three of six photographs, and then scored as a method on all six."""
    folder = Folder(tmp_path_factory.mktemp("pretrained") / "work")
    folder.run("detector=toy", "engine=serial", *SMALL)
    (trained,) = folder.cells()
    output = folder.run(
        "detector=pretrained", f"detector.model={trained.info.run_id[:8]}", "save_predictions=true", *SMALL
    )
    return folder, trained, folder.cells()[0], output


def test_it_is_not_trained_again_and_the_photographs_that_it_saw_are_marked(scored):
    folder, trained, run, output = scored
    before, rows = (pd.read_csv(folder.artifact(r, "per_image.csv"), index_col="photograph") for r in (trained, run))
    assert len(folder.fits) == 2 and "seen" not in trained.data.tags and not before["seen"].any()
    assert set(rows.query("seen == 1").index) == set(folder.fits[0][1:])
    held_out = before.query("fold == 0")["dice"]
    assert rows["dice"][held_out.index].tolist() == held_out.tolist()
    assert run.data.metrics["n_seen"] == 3 and run.data.tags["seen"].startswith("3 of 6 photographs")
    assert run.data.tags["seen"] in output


def test_its_predictions_are_marked_when_they_are_evaluated(scored):
    folder, _, run, _ = scored
    folder.run("evaluate", folder.artifact(run, "predictions"), "dataset=synthetic", *SMALL, "--name", "again")
    assert folder.cells()[0].data.tags["seen"] == run.data.tags["seen"]


def test_its_own_model_needs_the_first_runs_file_no_more(scored):
    folder, trained, run, _ = scored
    (folder.path / f"mlruns/models/{trained.info.run_id}.odexp").unlink()
    assert folder.python(f"import odexp; print(odexp.load_model('{run.info.run_id}').model_.scale)") == "1.0\n"


def test_its_trials_are_marked_too(tmp_path):
    folder = Folder(tmp_path / "work")
    folder.run("detector=toy", "engine=serial", *SMALL)
    model = f"detector.model={folder.cells()[0].info.run_id}"
    folder.run("detector=pretrained", model, "seed=0,1", "engine=serial", *SMALL)
    (study,) = folder.studies()
    trial = study.trials[0]
    assert trial.user_attrs["seen"].startswith("3 of 6 photographs")
    assert optuna_dashboard.get_note(Trial(study, trial._trial_id)).startswith("**Warning: 3 of 6 photographs")


def test_the_default_is_the_shipped_model():
    samples = synthetic.load(n_images=2).samples[:1]
    assert Pretrained().fit(samples).predict(samples)[0].centre == shipped_model().predict(samples)[0].centre
    assert Pretrained().fit(samples).training_record().has_seen([samples[0].photograph]) != [True]


def test_a_file_without_a_trained_model_is_refused(tmp_path):
    storage.save(Pretrained(), tmp_path / "unfitted.odexp")
    with pytest.raises(InputError, match=r"unfitted\.odexp holds no trained model"):
        Pretrained(model=str(tmp_path / "unfitted.odexp")).fit([])


def test_the_start_of_a_runs_id_is_never_taken_for_a_number():
    assert parse_overrides(["detector.model=12e4,0042,shipped"]).values == {
        "detector.model": ["12e4", "0042", "shipped"]
    }
