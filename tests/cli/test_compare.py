"""`odexp compare`, `odexp runs` and their forms in Python, on real runs in one working folder."""

import io
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import odexp
from odexp.cli.main import main
from odexp.core.errors import InputError
from odexp.detectors.detection import Detection
from odexp.evaluation.metrics import score
from odexp.imaging.photograph import as_photograph
from odexp.prediction.folder import write_predictions
from odexp.runs.archive import stored_runs
from odexp.runs.stores.sqlite_runs import read_runs
from tests.reports.photographs import write_study
from tests.support import PROJECT, SMALL, Folder

EXPERIMENT = """
sweep:
  mine:
    common: {detector: toy, locator: oracle, protocol: cross_dataset, protocol.test: folder, protocol.test.path: eyes}
    grids:
      - {seed: [0, 1], detector.scale: [0.5, 1.0]}
"""
EYES = ["dataset=folder", "dataset.path=eyes"]


@pytest.fixture(scope="module", autouse=True)
def work(tmp_path_factory):
    """A sweep called mine, and an evaluated tool called perfect."""
    folder = Folder(tmp_path_factory.mktemp("compare"))
    folder.write("experiments/mine.yaml", EXPERIMENT)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder.path)
        patch.delenv("MLFLOW_TRACKING_URI", raising=False)
        patch.setattr("signal.signal", lambda *_: None)
        truths = [sample.truth for sample in write_study(folder.path / "eyes", 6, random_state=1)]
        answers = [(as_photograph(f"eyes/images/{i}.png"), Detection(t.centre, t.disc)) for i, t in enumerate(truths)]
        write_predictions(Path("perfect"), answers)
        assert main(["evaluate", "perfect", *EYES]) == 0
        folder.results = odexp.run("+experiment=mine", *SMALL, engine="serial")
        yield folder


@pytest.fixture
def command(capsys):
    def command(*words, status=0):
        capsys.readouterr()
        assert main(list(map(str, words))) == status
        return "".join(capsys.readouterr())

    return command


def test_a_sweep_and_a_tool_give_the_files_and_an_edited_one_survives(work, command, tmp_path):
    words = ["compare", "mine", "perfect", "--metrics", "dice,hd95", "--out", tmp_path]
    printed = command(*words)
    assert "SYNTHETIC" in printed and str(tmp_path / "index.html") in printed
    table = pd.read_csv(tmp_path / "table.csv")
    assert table["method"].tolist() == ["perfect (external)", *(f"toy locator=oracle scale={s}" for s in (1.0, 0.5))]
    means = work.results.groupby("detector.scale")["dice"].mean()
    assert table["folder eyes_dice"].tolist() == pytest.approx([1, means[1.0], means[0.5]], abs=0.005)
    assert table["folder eyes_seeds"].tolist() == [1, 2, 2] and len(pd.read_csv(tmp_path / "tests.csv")) == 6
    for name in ("examples", "curves", "means"):
        assert (tmp_path / f"{name}.pdf").read_bytes().startswith(b"%PDF")

    (tmp_path / "table.tex").write_text("mine")
    assert "the new version is table.new.tex" in command(*words[:2], *words[3:], "--examples", "3", "0.png")
    assert (tmp_path / "table.tex").read_text() == "mine"


def test_the_kept_outlines_are_those_that_were_scored():
    run = next(run for run in stored_runs() if "external" not in run.tags)
    samples = {sample.photograph.fingerprint: sample for sample in run.splits()[0].test}
    dice = [score(a, samples[key].truth, (240, 180))["dice"] for key, a in run.answers(samples).items()]
    assert dice == pytest.approx(run.per_image["dice"].tolist(), abs=0.02)


def test_an_unknown_example_is_refused_and_a_changed_one_is_not_drawn(command, tmp_path):
    assert "such as images/" in command("compare", "mine", "--out", tmp_path / "a", "--examples", "x.png", status=2)
    assert not (tmp_path / "a").exists()
    shutil.copy("eyes/masks/0.png", tmp_path)
    try:
        shutil.copy("eyes/masks/1.png", "eyes/masks/0.png")
        assert "have changed since run" in command("compare", "perfect", "--out", tmp_path / "a", "--examples", "0")
    finally:
        shutil.copy(tmp_path / "0.png", "eyes/masks")
    assert (tmp_path / "a/table.tex").exists() and not (tmp_path / "a/examples.pdf").exists()


def test_runs_are_found_by_id_prefix_and_name(work):
    first = work.results.iloc[0]
    for word in (first["run_id"], first["run_id"][:8], first["name"]):
        assert odexp.load_runs(word)["run_id"].tolist() == [first["run_id"]]
    for word in ("mine", first["sweep_id"], first["sweep_id"][:8]):
        assert odexp.load_runs(word)["run_id"].tolist() == work.results["run_id"].tolist()
    with pytest.raises(InputError, match="Did you mean 'perfect'"):
        odexp.load_runs("prefect")


def test_an_ambiguous_name_or_prefix_is_refused_with_its_candidates(work, command, monkeypatch):
    ids = [f"abc{digit}{'0' * 28}" for digit in (1, 2)]
    for run_id in ids:
        with monkeypatch.context() as patch:
            patch.setattr("mlflow.store.tracking.sqlalchemy_store.uuid", FixedIds(run_id))
            command("evaluate", "perfect", *EYES, "--name", "twice")
    for word in ("abc", "twice", "twice on folder eyes"):
        printed = command("compare", word, status=2)
        assert all(run_id in printed for run_id in ids)
    assert "twice (external)" in command("compare", "abc1")


class FixedIds:
    """Stands in for the module uuid, and gives a chosen id the first time."""

    def __init__(self, first):
        self.ids = [first]

    def uuid4(self):
        import uuid

        return uuid.UUID(self.ids.pop()) if self.ids else uuid.uuid4()


def test_runs_lists_filters_and_sorts(work, command):
    assert {*work.results["run_id"], *work.results["sweep_id"]} <= set(command("runs").split())
    best = command("runs", "mine", "seed=1", "--sort", "iou", "--limit", "1")
    assert re.findall(r"[0-9a-f]{32}", best) == [work.results.query("seed == 1").nlargest(1, "aol")["run_id"].item()]
    table = pd.read_csv(io.StringIO(command("runs", "mine", "detector.scale=1", "--csv")))
    assert sorted(table["dice"]) == pytest.approx(sorted(work.results.query("`detector.scale` == 1")["dice"]))
    assert "No run has a setting or a tag 'sead'" in command("runs", "sead=1", status=2)


def test_a_failed_cell_is_reported_from_python_and_left_out_with_its_cause(work):
    work.write("raise-3.0", "")
    with pytest.warns(UserWarning, match="asked to fail"):
        results = odexp.run("detector.scale=2.0,3.0", *EYES, detector="toy", locator="oracle", engine="serial")
    assert results["status"].tolist() == ["finished", "failed"]
    found = odexp.compare(results["sweep_id"][0])
    assert len(found.table) == 1 and "asked to fail" in found.notes[0]


def test_the_quick_reading_of_the_store_agrees_with_mlflows_own(work, command):
    command("evaluate", "perfect", *EYES, "--name", "binned")
    binned, kept, *_ = stored_runs()
    work.client().delete_run(binned.id)
    work.client().log_metric(kept.id, "undefined", float("nan"))

    def plain(runs):
        return [(dict(r.info), r.data.params, r.data.tags, repr(sorted(r.data.metrics.items()))) for r in runs]

    assert plain(read_runs(work.path / "mlflow.db")) == plain(work.runs())


def test_scores_load_for_each_photograph(work):
    scores = odexp.load_scores(work.results)
    assert len(scores) == 4 * 6 and set(scores["source"]) == {"folder eyes"} and not scores["seen"].any()
    assert np.allclose(scores.groupby("run_id")["dice"].mean()[work.results["run_id"]], work.results["dice"])


def test_a_shorter_grid_ranks_only_its_own_cells_and_edited_files_stay(command):
    sweep = ["detector=toy", "locator=oracle", "detector.mode=median", *EYES, "engine=serial", "leaderboard=true"]
    printed = command(*sweep, "detector.scale=0.7,0.8,1.0")
    summary = Path(re.search(r"scores: (.*summary.csv)", printed)[1])
    table = Path(re.search(r"examples: (.*index.html)", printed)[1]).with_name("table.tex")
    assert len(pd.read_csv(summary)) == 3
    for path in (summary, table):
        path.write_text("mine")
    printed = command(*sweep, "detector.scale=0.6,0.7")
    assert "scale=0.7" in printed and "scale=1.0" not in printed and "a sweep of 4 cells" in printed
    assert summary.read_text() == table.read_text() == "mine"
    assert len(pd.read_csv(summary.with_name("summary.new.csv"))) == 4 and "table.new.tex" in printed


def test_the_python_page_works_as_written():
    page = (PROJECT / "docs/python.md").read_text("utf-8")
    code = re.search(r"```python\n(.*?)```", page, re.DOTALL)[1]
    names = {}
    exec(code.replace('"dataset.n_images=8"', f"*{[*SMALL, 'engine=serial']}"), names)
    assert names["comparison"].table["synthetic_seeds"].tolist() == [2, 2] and r"\begin{table*}" in names["latex"]
