import itertools
from dataclasses import dataclass

import pandas as pd
import pytest

from odexp.core.errors import NotInstalled
from odexp.evaluation.scoring import summarise
from odexp.reports.build import FAN, ZHOU
from odexp.reports.published import PAPER_SETTINGS

DEFAULTS = {"protocol.folds": "None", "protocol.test_fraction": "0.3", "data_root": "/data"}
EXHIBITS = {exhibit.name: exhibit for catalogue in (FAN, ZHOU) for exhibit in catalogue.exhibits}


@dataclass(eq=False)
class FakeRun:
    id: str
    started: int
    tags: dict
    params: dict
    metrics: dict
    changes: dict
    per_image: pd.DataFrame
    name: str = "a run"
    url: str = "http://127.0.0.1:5000/"
    format: int = 3

    def dataset(self):
        raise NotInstalled("A fake run has no photographs")

    held_out_dataset = dataset

    def answered(self):
        return set(self.per_image["photograph"])

    def history(self, metric):
        return [self.metrics[metric]]


@pytest.fixture
def store():
    return []


@pytest.fixture
def add(store):
    """Puts a run in `store`, newest first as the archive has them. Scores are per photograph."""
    clock = itertools.count()

    def add(detector="structured_forest", *, seed=0, splits=10, changes=(), tags=(), params=(), first=0, **scores):
        table = pd.DataFrame(scores or {"aol": [0.5, 0.7]})
        if "aol" in table:
            others = dict.fromkeys(("dice", "accuracy", "tpf", "fpf"), table["aol"])
            table = table.assign(**others, corrected_aol=table["aol"] + 0.01, accuracy_image=0.99, fpf_image=0.01)
            table = table.assign(**{f"corrected_{name}": values for name, values in others.items()})
            table = pd.DataFrame({"detection_rate": 1.0, "centre_error": 1 - table["aol"]} | table.to_dict("list"))
        identity = {"image": "", "photograph": [f"p{first + i}" for i in table.index], "source": "", "repeat": 0}
        table = pd.DataFrame(identity | {"fold": 0, "seen": 0} | table.to_dict("list"))
        tags = {"detector": detector, "dataset": "drions", "protocol": "kfold", "budget": "paper"} | dict(tags)
        paper = {f"detector.{key}": str(value) for key, value in PAPER_SETTINGS.get(detector, {}).items()}
        changes = {f"detector.{key}": str(value) for key, value in dict(changes).items()}
        started = next(clock)
        run = FakeRun(
            f"run{started}",
            started,
            {
                "synthetic": str(tags["dataset"] == "synthetic").lower(),
                "code_version": "1",
                "dataset_fingerprint": tags["dataset"],
                "data_fingerprint": f"{tags['dataset']} {seed} {splits}",
            }
            | tags,
            {"seed": str(seed), "budget": tags["budget"], **DEFAULTS, **paper} | dict(params) | changes,
            summarise(table) | {"n_splits": splits, "n_photographs": len(table), "n_training": 9, "train_patches": 1e6},
            None if "external" in tags else changes,
            table,
        )
        store.insert(0, run)
        return run

    return add


@pytest.fixture
def select(store):
    """Returns what an exhibit, given by its name, chooses from `store`."""
    return lambda name: EXHIBITS[name].select(store)


@pytest.fixture
def make(select):
    """Returns the content that an exhibit, given by its name, makes from `store`."""
    return lambda name: EXHIBITS[name].make(select(name).chosen)


@pytest.fixture
def working_folder(tmp_path, monkeypatch):
    """An empty folder in which `main` can run in this process."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    return tmp_path
