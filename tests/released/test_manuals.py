"""The programs in the docs and notebooks of the earlier releases keep working."""

import json
import re
import shutil

import pytest

from odexp.runs.archive import stored_runs

SETTING = """
import odexp
from odexp.detectors.lfsa.detector import Lfsa
*others, sample = odexp.load_dataset("synthetic", n_images=5, width=240, height=180).samples
model = Lfsa(n_atoms=10, pool_size=300).fit(others)
"""


def test_the_python_examples_run(released):
    shutil.copytree("study/images", "photos")
    for name in ("left.jpg", "eye.jpg"):
        shutil.copy("photos/0.jpg", name)
    run_id = next(run.id for run in stored_runs() if run.tags["detector"] == "structured_forest")
    blocks = [SETTING, f"run_id = {run_id!r}"]
    for page in ("lfsa", "predict", "runs", "structured-forest"):
        text = (released.path / f"manual/docs/{page}.md").read_text("utf-8")
        (block,) = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
        block = block.replace('"synthetic")', '"synthetic", n_images=5, width=240, height=180)')
        blocks.append(block.replace("RUN_ID", run_id).replace('"drions"', '"folder", path="study"'))
    blocks.append("print(result.status, len(results), len(detections), looser.shape)")
    assert released.python("\n".join(blocks)).strip() == "ok 4 4 (300, 300)"


def test_the_example_of_an_own_method_runs(released):
    page = (released.path / "manual/docs/own-method.md").read_text("utf-8")
    for name, text in re.findall(r"`([\w/.]+)`:\n\n```\w+\n(.*?)```", page, re.DOTALL):
        released.write(name, text)
    released.run("+experiment=blur", "dataset.n_images=6", "engine=serial")
    scores = [run.metrics["aol"] for run in stored_runs() if run.tags["detector"] == "bright_region"]
    assert len(scores) == 4 and min(scores) > 0.3


@pytest.mark.parametrize("name", ["methods", "stored_runs"])
def test_the_notebook_runs(released, name):
    cells = json.loads((released.path / f"manual/notebooks/{name}.ipynb").read_text("utf-8"))["cells"]
    code = "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")
    assert released.python(code.replace("%matplotlib inline", "") + "\nprint('reached the end')").endswith("end\n")
