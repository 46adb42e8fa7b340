import io
import re

import hydra
import pytest

import odexp
from odexp.core import storage
from odexp.core.errors import NotInstalled, OdexpError
from odexp.runs.config.cell_config import cell_config
from odexp.runs.config.composition import Composer, config_groups, experiment_files
from odexp.runs.config.overrides import Overrides, parse_overrides
from odexp.runs.config.settings import job_settings
from odexp.runs.execution.engines import Engine
from odexp.runs.execution.worker import WorkerSettings, run_in_another_process
from odexp.runs.job import run_job
from odexp.runs.planning.planner import Planner, caveats
from tests.support import PROJECT, SMALL, planned

NEEDS = {
    "folder": {"dataset.path": "."},
    "cross_dataset": {"protocol.test": "idrid"},
    "torch": {"detector.module._target_": "torch.nn.Identity"},
}
PICKY = """
import enum, pathlib, numpy as np, odexp
from odexp.imaging.shapes import circle
Mode = enum.Enum("Mode", {"a": "a", "b": "b"}, module=__name__)

class Picky(odexp.Detector):
    def __init__(self, *, weights, mode):
        self.weights, self.mode = weights, mode
    def detect(self, sample):
        return odexp.Detection(disc=circle((50, 60), float(self.weights.read_text())).tolist(), fovea=np.ones(2))
    def training_log(self):
        return {"loss (all)": np.array([2, 1])}

def make(weights: pathlib.Path, mode: Mode):
    return Picky(weights=weights, mode=mode)
"""


@pytest.fixture(autouse=True)
def in_folder(folder, monkeypatch):
    monkeypatch.chdir(folder.path)


def plan(*words):
    return planned(*words, *SMALL)


@pytest.mark.parametrize(("group", "name"), [(g, name) for g, names in config_groups().items() for name in names])
def test_every_shipped_config_is_valid(group, name):
    settings = {"detector": "lfsa" if group in ("classifier", "dictionary") else "structured_forest", group: name}
    try:
        config = cell_config(Composer(), settings | NEEDS.get(name, {}))
    except NotInstalled as reason:
        pytest.skip(str(reason))
    job = job_settings(Composer(), Overrides(values={key: [value] for key, value in settings.items()}))
    assert isinstance(job.engine.build(), Engine)
    assert group == "engine" or config.choices[group] == name


@pytest.mark.parametrize("name", experiment_files())
def test_every_shipped_experiment_composes(name):
    job = job_settings(Composer(name), Overrides(name))
    assert job.sweep or job.search or Composer(name).unresolved({})["choices"]["detector"] == "network"


def test_the_quick_main_job_covers_both_papers():
    cells = plan("+experiment=param_sweep").cells
    forests, spectra = (
        [cell.config.detector.node for cell in cells if cell.config.choices["detector"] == name]
        for name in ("structured_forest", "lfsa")
    )
    varied = {key for key in forests[0] if any(forest[key] != forests[0][key] for forest in forests)}
    table3 = {"max_depth", "n_trees", "n_patches", "n_features", "n_pairs", "patch_size", "label_size", "n_components"}
    assert varied == table3
    assert {spectrum["patch_size"] for spectrum in spectra} == {5, 10, 30, 50, 100}
    assert len(cells) >= 40


def test_the_paper_grid_has_every_cell_of_tables_2_to_6():
    assert len(plan("+experiment=lfsa_grid", "budget=paper").cells) == (5 + 4 * 6) * 3 * 2


def test_the_command_line_narrows_a_sweep_and_reaches_only_cells_with_its_key():
    cells = plan(
        "+experiment=param_sweep", "dictionary=kmeans", "classifier=knn", "detector.threshold_factor=0.5"
    ).cells
    assert {cell.config.choices.get("dictionary") for cell in cells} == {None, "kmeans"}
    assert {cell.config.detector.node.get("threshold_factor") for cell in cells} == {None, 0.5}
    assert {c.config.choices["detector"] for c in plan("+experiment=param_sweep", "detector=lfsa").cells} == {"lfsa"}


def test_a_parameter_that_the_yaml_leaves_out_can_be_pinned_and_swept():
    cells = plan("detector=toy", "detector.shift=1,2", "protocol=repeated_holdout", "protocol.max_splits=1").cells
    assert [(c.config.detector.node["shift"], c.config.protocol.node["max_splits"]) for c in cells] == [(1, 1), (2, 1)]


def test_naming_a_patch_size_keeps_its_own_dsize_list():
    cells = plan("+experiment=lfsa_grid", "detector.patch_size=10,5").cells
    pairs = {(cell.config.detector.node["patch_size"], cell.config.detector.node["n_atoms"]) for cell in cells}
    assert pairs == {(5, 5), (5, 20), (10, 10), (10, 90)}


def test_experiments_in_hydras_usual_layout_work(folder):
    folder.write("experiments/my-base.yaml", "sweep: {a: {grids: [{detector.shift: ['${seed}', 1]}]}}")
    folder.write("conf/experiment/mine.yaml", "# @package _global_\ndefaults: [my-base, override /detector: toy]")
    assert [cell.config.detector.node["shift"] for cell in plan("+experiment=mine", "seed=7").cells] == [7, 1]
    folder.write("experiments/hydras.yaml", "hydra: {sweeper: {params: {seed: '1,2'}}}")
    with pytest.raises(OdexpError, match="under sweep:"):
        plan("+experiment=hydras")


def test_an_experiment_takes_nothing_from_an_earlier_one_of_its_name(folder):
    folder.write("experiments/moved.yaml", "seed: 5")
    assert [cell.config.seed for cell in plan("+experiment=moved").cells] == [5]
    (folder.path / "experiments/moved.yaml").unlink()
    folder.write("conf/experiment/moved.yaml", "# @package _global_\nrefit: true")
    assert [cell.config.seed for cell in plan("+experiment=moved").cells] == [0]


def test_a_dataset_loads_inside_the_callers_own_hydra(folder):
    with hydra.initialize_config_dir(str(folder.path / "conf"), version_base="1.3"):
        assert len(odexp.load_dataset("synthetic", n_images=2)) == 2
        assert hydra.compose("detector/toy").detector.scale == 1


def test_a_reduced_budget_is_always_named():
    whole, fewer = (
        Planner(Composer()).single_cell({"budget": "paper", "dataset.n_images": 10, "dataset.width": 128} | settings)
        for settings in ({}, {"protocol.max_splits": 2, "budget.n_trees": 1})
    )
    assert caveats([whole]) == "synthetic data"
    assert caveats([fewer]) == "synthetic data, paper budget but n_trees=1 max_splits=2"


def test_paths_enums_and_arrays_work_in_a_users_detector(folder):
    folder.write("weights.txt", "9")
    folder.write("picky.py", PICKY)
    folder.write("conf/detector/picky.yaml", "{_target_: picky.make, weights: weights.txt, mode: b}")
    (cell,) = plan("detector=picky", "seed=0,0").cells
    result = run_in_another_process(WorkerSettings("a job", 0, None, 0), cell.config.as_plain(), cell.key, 0, 1)
    assert result.training_log == {"loss_all_": [2, 1]}, result.traceback
    assert result.scored[0].detection.centre == pytest.approx((50, 60))
    assert storage.load(io.BytesIO(result.model)).mode.value == "b"
    assert cell.config.detector.build() is not cell.config.detector.build()
    folder.write("weights.txt", "10")
    assert plan("detector=picky", "seed=0,0").cells[0].key != cell.key


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("dataset=drion", "Did you mean drions"),
        ("+experiment=param_swep", "Did you mean param_sweep"),
        ("detector.n_tres=3", "Did you mean detector.n_trees"),
        ("+detector.n_tres=3", "Did you mean detector.n_trees"),
        ("+experiment=param_sweep detector.n_tres=3", "Did you mean detector.n_trees"),
        ("+experiment=param_sweep +mistyped.key=1", "Unknown key: mistyped"),
        ("+experiment=param_sweep sede=1", "Did you mean seed"),
        ("budget.fold=3", "Did you mean budget.folds"),
        ("detector.n_trees=abc", "detector.n_trees=abc.*valid integer"),
        ("detector.n_trees=0", "greater than or equal to 1"),
        ("detector.n_trees=true", "valid integer"),
        ("detector.n_trees=2,-1", "greater than or equal to 1"),
        ("detector.threshold_factor=nan", "threshold_factor"),
        ("detector.label_size=48", "label_size"),
        ("detector.discretisation=foo", "'kmeans' or 'sign'"),
        ("detector.locator=oracle", "as in locator=oracle"),
        ("engine.workers=0", "engine.workers"),
        ("protocol=cross_dataset", "protocol.test"),
        ("dataset=folder", "dataset.path"),
        ("dataset=drions data_root=nowhere", "not found in .*nowhere"),
        ("+experiment=tune search.n_trials=0", "n_trials"),
        ("+experiment=tune search.objective=aoll", "Did you mean aol"),
        ("+experiment=tune dictionary.penalti=0.1", "Did you mean .*dictionary.penalty"),
        ("predcit", "neither a command nor"),
    ],
)
def test_a_mistake_is_refused_before_any_work(folder, words, message):
    with pytest.raises(OdexpError, match=message):
        run_job(words.split())
    assert sorted(path.name for path in folder.path.iterdir()) == ["conf", "toy.py"]


def test_folds_are_not_silently_dropped_for_an_official_split(data_root):
    with pytest.raises(OdexpError, match="needs protocol=kfold"):
        run_job(["dataset=idrid_centres", f"data_root={data_root}", "protocol.folds=5"])


@pytest.mark.parametrize("name", ["Müller (1), v2", "a,b", "2024", "it's [x]=${y}", "100% #1 ?"])
def test_a_path_is_taken_as_typed(folder, name):
    config = cell_config(Composer(), parse_overrides(["dataset=drions", f"data_root={name}"]).pinned)
    assert config.dataset.node["path"] == str(folder.path / name / "DRIONS-DB")


def test_the_users_file_replaces_a_shipped_one_but_a_strangers_config_does_not(folder):
    folder.write("conf/config.yaml", "seed: 7")
    folder.write("conf/dataset/synthetic.yaml", "_target_: odexp.datasets.synthetic.load\nn_images: 3")
    assert len(odexp.load_dataset("synthetic")) == 3
    assert cell_config(Composer(), {}).seed == 0


@pytest.mark.parametrize(
    "words", [["--help"], ["+experiment=param_sweep", "detector.n_trees=0"], ["locator=lfsa", "seed=x"]]
)
def test_help_and_refusals_load_no_heavy_library(folder, words):
    code = """
import sys
from odexp.cli.main import main
try:
    status = main(sys.argv[1:])
except SystemExit as stop:
    status = stop.code
print(status, sorted({"mlflow", "numba", "optuna", "sklearn", "torch"} & set(sys.modules)))
"""
    assert folder.python(code, *words).splitlines()[-1] == ("0 []" if words == ["--help"] else "2 []")


@pytest.mark.parametrize("name", ["2024_01", "1.10", "a,b"])
def test_masks_tables_and_any_existing_file_are_taken_as_typed(folder, name):
    words = [f"dataset.masks={name}", f"dataset.table={name}"]
    assert list(parse_overrides(words).pinned.values()) == [name, name]
    folder.write(name, "")
    assert parse_overrides([f"detector.weights={name}"]).pinned == {"detector.weights": name}


def test_one_cells_settings_never_reach_the_next():
    composer = Composer()
    before = composer.unresolved({"detector": "toy"})
    changes = {"detector.scale": 2, "detector.shift": 1, "detector.locator.sigma": 3, "budget.folds": 5, "seed": 4}
    assert composer.resolve({"detector": "toy"} | changes, ["locator"])["locator"]["sigma"] == 3
    with pytest.raises(OdexpError):
        composer.resolve({"detector": "toy"} | changes | {"budget.fold": 1}, [])
    assert composer.unresolved({"detector": "toy"}) == before


def test_departures_are_from_the_shipped_defaults_whatever_conf_holds(folder):
    assert [cell.departures for cell in plan("detector.max_depth=3,64").cells] == [{"detector.max_depth": "3"}, {}]
    assert [cell.departures for cell in plan("detector=toy", "detector.scale=1,2").cells] == [
        {},
        {"detector.scale": "2.0"},
    ]
    for name, old, new in [
        ("detector/structured_forest", "depth: 64", "depth: 3"),
        ("budget/quick", "trees: 4", "trees: 1"),
    ]:
        folder.write(f"conf/{name}.yaml", (PROJECT / f"conf/{name}.yaml").read_text("utf-8").replace(old, new))
    assert plan("seed=0,1").cells[1].departures == {"detector.max_depth": "3", "detector.n_trees": "1"}


def test_a_name_starts_with_what_differs_and_holds_only_what_applies():
    assert plan("+experiment=lfsa_grid").cells[0].name == "M=5 Dsize=5 sparse svm lfsa on synthetic"
    names = [cell.name for cell in plan("detector=raw_pixels,lfsa", "dictionary=sparse,kmeans").cells]
    assert names == ["raw_pixels on synthetic", "sparse lfsa on synthetic", "kmeans lfsa on synthetic"]


def test_a_users_own_main_config_needs_no_imports_key(folder, monkeypatch):
    monkeypatch.chdir(folder.path)
    shipped = (PROJECT / "conf/odexp.yaml").read_text("utf-8")
    folder.write("conf/odexp.yaml", re.sub(r"imports:.*\n", "", shipped).replace("seed: 0", "seed: 7"))
    (cell,) = planned("detector=toy", *SMALL).cells
    assert (cell.config.seed, cell.config.imports) == (7, [])
