import csv
import re
import shlex

import pytest
import skimage.data

from tests.support import PROJECT, SMALL


def write_files_of(page, folder):
    """Write the files that a page shows, and return the words of the odexp commands in its first shell block."""
    text = (PROJECT / "docs" / page).read_text("utf-8")
    for name, content in re.findall(r"`([\w/.]+)`:\n\n```\w+\n(.*?)```", text, re.DOTALL):
        folder.write(name, content)
    commands = map(shlex.split, re.search(r"```sh\n(.*?)```", text, re.DOTALL)[1].splitlines())
    return [words for program, *words in commands if program == "odexp"]


def test_the_page_on_classes_works_as_written(folder):
    for words in write_files_of("own-class.md", folder):
        folder.run(*words)
    scores = [run.data.metrics["aol"] for run in folder.cells()]
    assert len(scores) == 5 and min(scores) > 0.4


def test_a_network_reaches_a_table_and_predicts_without_torch(folder):
    pytest.importorskip("torch")
    # The folder's own configs put small synthetic datasets and a short training in place of the real ones.
    for seed, name in enumerate(["refuge", "drishti", "drions", "idrid"]):
        sizes = f"n_images: 6\nwidth: 320\nheight: 240\nrandom_state: {seed}\n"
        folder.write(f"conf/dataset/{name}.yaml", f"_target_: odexp.datasets.synthetic.load\n{sizes}")
    budget = (PROJECT / "conf/budget/paper.yaml").read_text("utf-8")
    folder.write("conf/budget/paper.yaml", re.sub(r"network_steps: \d+", "network_steps: 40", budget))
    for words in write_files_of("own-method.md", folder):
        folder.run(*words)

    runs = folder.cells()
    assert len(runs) == 3 * 3 + 3 and min(run.data.metrics["dice"] for run in runs) > 0.6
    with (folder.path / "paper/table.csv").open(encoding="utf-8-sig") as file:
        header, *rows = csv.reader(file)
    assert len(rows) == 2 and all(name in " ".join(header) for name in ("drishti", "drions", "idrid", "hd95"))
    assert r"\textbf" in (folder.path / "paper/table.tex").read_text("utf-8")

    trained = next(run for run in runs if "torch" in run.info.run_name)
    (folder.path / "my_net.py").unlink()
    folder.write("hidden/torch.py", "raise ImportError('PyTorch is not installed')")
    without_torch = f"{folder.path / 'hidden'}:{folder.environment.get('PYTHONPATH', '')}"
    words = "predict", f"{skimage.data.data_dir}/retina.jpg", "--model", trained.info.run_id, "--out", "results"
    assert "1 ok" in folder.run(*words, PYTHONPATH=without_torch)


def test_an_own_torch_loop_is_stored_and_answers_the_same_again(folder):
    pytest.importorskip("torch")
    write_files_of("own-method.md", folder)
    words = "detector=my_loop", "detector.epochs=25", "locator=oracle", "protocol.max_splits=1", "engine=serial"
    folder.run(*words, *SMALL)
    (trained,) = folder.cells()
    folder.run("export", trained.info.run_id, "--out", "loop.odexp")
    program = """
import my_loop, odexp
samples = odexp.load_dataset("synthetic", n_images=6, width=240, height=180).samples
model = odexp.load_model("loop.odexp")
print(sum(s.truth.in_disc(found.centre) for s, found in zip(samples, model.predict(samples))), model.finds)
"""
    assert trained.data.metrics["dice"] > 0.6
    assert folder.python(program).strip() == "6 ('disc', 'cup')"
