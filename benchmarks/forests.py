"""The trained forest that several benchmarks run."""

from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.harness import outlined_photographs, threads
from odexp.core.machine import core_count
from odexp.datasets.sample import Dataset
from odexp.detectors.forest.structured import StructuredForest

N_HELD_OUT = 10


@cache
def trained_forest(data_root: Path) -> tuple[StructuredForest, Dataset, list[np.ndarray]]:
    """A forest with Table III's values, its dataset, and the crops of the photographs that it was not trained on."""
    dataset = outlined_photographs(data_root)
    with threads(core_count()):
        forest = StructuredForest().fit(dataset.samples[N_HELD_OUT:])
    return forest, dataset, [forest.cropper().labelled_crop(sample)[0] for sample in dataset.samples[:N_HELD_OUT]]
