import csv
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from odexp.cli.main import main
from odexp.core import storage
from odexp.detectors.base import Detector
from odexp.detectors.detection import Detection
from odexp.imaging import shapes
from odexp.prediction.batch import Batch
from odexp.prediction.inputs import find_inputs
from odexp.prediction.outputs import Outputs
from odexp.prediction.predictors import ModelPredictor


@dataclass(kw_only=True, eq=False)
class Spot(Detector):
    """Outlines what is bright, with the brightness as its confidence."""

    level: int = 100

    def detect(self, sample):
        grey = sample.photograph.decode().pixels[..., 0]
        if grey.max() == 255:
            raise RuntimeError("dazzled")
        disc = shapes.outline(grey > self.level)
        return Detection() if disc is None else Detection(shapes.centroid(disc), disc, confidence=grey.max() / 255)


@pytest.fixture
def model():
    return Spot()


@pytest.fixture
def spot():
    """Makes a picture with a spot at (x, 30), and saves it if given a path."""

    def make(path=None, x=40, grey=200):
        pixels = cv2.circle(np.zeros((60, 200, 3), np.uint8), (x, 30), 10, (grey,) * 3, -1)
        if path:
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(pixels).save(path, "PNG")
        return pixels

    return make


@pytest.fixture
def photos(tmp_path, spot):
    for x in (20, 40, 60, 80):
        spot(tmp_path / f"photos/{x}.png", x)
    return tmp_path / "photos"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def run(model, out):
    """Runs a batch, and returns the names of the files that it worked on and what it said."""

    def run(*paths, out=out, model=model, stop_after=None, **outputs):
        done, said = [], []

        def progress(entries, finished, total):
            for entry in entries:
                if len(done) == stop_after:
                    raise KeyboardInterrupt
                done.append(Path(entry.image).name)
                yield entry

        predictor = ModelPredictor(model, "spots")
        Batch(find_inputs(paths).images, out, predictor, Outputs(**outputs), threads=2).run(said.append, progress)
        return done, " ".join(said)

    return run


@pytest.fixture
def command(model, tmp_path, monkeypatch, capsys):
    """Runs the command line in this process, and returns its exit status and all that it printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    monkeypatch.setattr("cv2.setNumThreads", lambda _: None)
    for name in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):  # The command sets these, and they are put back.
        monkeypatch.setenv(name, "1")
    storage.save(model, tmp_path / "spot.odexp")

    def command(name, *words):
        own_model = ["--model", "spot.odexp"] if name == "predict" else []
        status = main([name, *map(str, words), *own_model])
        return status, "".join(capsys.readouterr())

    return command


@pytest.fixture
def rows_of():
    def rows_of(folder, table="results.csv"):
        with (folder / table).open(encoding="utf-8", newline="") as file:
            return list(csv.DictReader(file))

    return rows_of


@pytest.fixture
def correct():
    """Paints a mask with a disc of 20 x 30 pixels around (109.5, 24.5), and a vCDR of 0.4. Returns the file's bytes."""

    def correct(path, size=(200, 60)):
        labels = np.zeros(size[::-1], np.uint8)
        labels[10:40, 100:120] = 128
        labels[20:32, 105:115] = 255
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(labels).save(path)
        return path.read_bytes()

    return correct
