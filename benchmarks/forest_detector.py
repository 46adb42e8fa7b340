"""Fan's whole method from files to masks on all cores, against PVBM's network. Both models are already loaded."""

import tempfile
from pathlib import Path

import cv2
import numpy as np

from benchmarks import pvbm
from benchmarks.forests import trained_forest
from benchmarks.harness import Measurement, require, threads, timed
from odexp.core.machine import core_count
from odexp.core.parallel import thread_map
from odexp.detectors.base import Detector
from odexp.imaging.photograph import FilePhotograph
from odexp.imaging.shapes import rasterise

LEAST_MEDIAN_DICE = 0.8


def write_mask(detector: Detector, path: Path, out: Path) -> None:
    photograph = FilePhotograph(path)
    disc = detector.predict([photograph])[0].disc
    mask = np.zeros(photograph.size[::-1], bool) if disc is None else rasterise(disc, photograph.size)
    cv2.imencode(".png", mask * np.uint8(128))[1].tofile(out)


def dice(first: Path, second: Path) -> float:
    a, b = (cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_GRAYSCALE) > 0 for path in (first, second))
    return 2 * int(np.count_nonzero(a & b)) / max(int(np.count_nonzero(a) + np.count_nonzero(b)), 1)


def run(data_root: Path) -> Measurement:
    peer = pvbm.Peer(pvbm.model_file(), core_count())
    forest, dataset, _ = trained_forest(data_root)
    files = [Path(sample.name) for sample in dataset.samples]
    with tempfile.TemporaryDirectory() as folder, threads(core_count()):
        jobs = [(file, Path(folder, f"ours-{k}.png"), Path(folder, f"peer-{k}.png")) for k, file in enumerate(files)]
        write_mask(forest, *jobs[-1][:2])
        ours, _ = timed(lambda: thread_map(lambda job: write_mask(forest, *job[:2]), jobs))
        peer.write_mask(*jobs[-1][::2])
        theirs, _ = timed(lambda: [peer.write_mask(*job[::2]) for job in jobs])
        agreement = float(np.median([dice(*job[1:]) for job in jobs]))
    note = f"The median Dice between the two sides' masks is {agreement:.2f}."
    require(agreement >= LEAST_MEDIAN_DICE, note)
    work = f"{len(files)} photographs of {dataset.name}, from file to mask, on {core_count()} threads"
    return Measurement(work, "PVBM", ours, theirs, note)
