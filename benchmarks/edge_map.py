"""Channels and a trained forest on a crop, against OpenCV's C++ structured edge detector.

OpenCV ships no model and can't train one, and its channels differ from ours. So odexp grows a second forest for it, on
OpenCV's own channels of the same crops and with the same settings. The two sides' maps of unseen crops must agree.
"""

import json
import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.environments import call, environment
from benchmarks.forests import N_HELD_OUT, trained_forest
from benchmarks.harness import Measurement, require, threads, timed
from odexp.core.machine import core_count
from odexp.core.parallel import thread_map
from odexp.datasets.sample import Sample
from odexp.detectors.forest.channels import triangle_blur
from odexp.detectors.forest.features import GRID, NO_PIXEL, feature_offsets
from odexp.detectors.forest.structured import StructuredForest
from odexp.detectors.forest.training import TrainingSet
from odexp.detectors.forest.trees import Tree, train_tree

REPEATS = 9
LEAST_CORRELATION = 0.7


@dataclass(frozen=True, eq=False)
class OpenCvCropper:
    """Gives the trainer OpenCV's channels, whose byte is (value - low) / step.

    OpenCV numbers a patch's features and a label's pixels down the columns, and odexp along the rows. Trees that are
    grown on transposed pictures therefore have OpenCV's numbering.
    """

    pictures: dict[str, tuple[np.ndarray, np.ndarray]]
    """Each sample's name gives its channels, as (height, width, 13) floats, and its mask."""
    low: np.ndarray
    step: np.ndarray

    def examples(self, sample: Sample) -> list[tuple[np.ndarray, np.ndarray]]:
        values, mask = self.pictures[sample.name]
        planes = np.ascontiguousarray(((values - self.low) / self.step).round().clip(0, 255).T, np.uint8)
        channels = np.array([[triangle_blur(plane, radius) for plane in planes] for radius in (1, 4)])
        return [(channels, np.ascontiguousarray(mask.T))]

    def thresholds(self, tree: Tree, patch_size: int) -> np.ndarray:
        """Turn a tree's thresholds into OpenCV's units. It goes left below a threshold, and odexp also at it."""
        side, n_channels = patch_size // 2, len(self.low)
        first, second = feature_offsets(patch_size, (2, n_channels, side, side))[tree.feature].T
        channel = first // side**2 % n_channels
        return (tree.threshold + 0.5) * self.step[channel] + np.where(second == NO_PIXEL, self.low[channel], 0)


def opencv_model(forest: StructuredForest, trees: list[Tree], cropper: OpenCvCropper) -> str:
    """Write trees in the format that OpenCV reads, in which all have the same number of nodes."""
    n_nodes = max(len(tree.child) for tree in trees)

    def padded(values: np.ndarray) -> list[float]:
        return np.pad(values, (0, n_nodes - len(values))).tolist()

    geometry = {"patchSize": forest.patch_size, "patchInnerSize": forest.label_size, "stride": 2, "shrinkNumber": 2}
    voters = {"numberOfTrees": len(trees), "numberOfTreesToEvaluate": len(trees) // 2}
    channels = {"numberOfGradientOrientations": 4, "gradientNormalizationRadius": 4, "gradientSmoothingRadius": 0}
    # OpenCV gives these two radii at full resolution.
    features = {"regFeatureSmoothingRadius": 2, "ssFeatureSmoothingRadius": 8, "selfsimilarityGridSize": GRID}
    votes_per_node = np.concatenate([padded(np.diff(tree.edge_starts)) for tree in trees])
    model = {
        "options": geometry | voters | channels | features,
        "childs": [padded(tree.child + (tree.child > 0)) for tree in trees],  # OpenCV names the right child.
        "featureIds": [padded(tree.feature) for tree in trees],
        "thresholds": [padded(cropper.thresholds(tree, forest.patch_size)) for tree in trees],
        "edgeBoundaries": [[0, *np.cumsum(votes_per_node).tolist()]],
        "edgeBins": [tree.edge_pixels.tolist() for tree in trees],
    }
    return json.dumps(model, indent=0)


def ask_opencv(task: str, crops: list[np.ndarray], folder: Path, *others: str | Path) -> tuple[np.ndarray, str]:
    """Return what `opencv_edges.py` saves, and what it prints."""
    python = environment("opencv-contrib", "opencv-contrib-python-headless>=4.11")
    source, target = folder / "crops.npy", folder / "answer.npy"
    np.save(source, crops)
    printed = call(python, Path(__file__).with_name("opencv_edges.py"), task, source, target, *others)
    return np.load(target), printed


def grow_for_opencv(forest: StructuredForest, samples: tuple[Sample, ...], folder: Path) -> tuple[list[Tree], str]:
    """Return trees with the forest's settings on OpenCV's channels, and the text of their model file."""
    crops, masks = zip(*map(forest.cropper().labelled_crop, samples), strict=True)
    channels, _ = ask_opencv("channels", list(crops), folder)
    low, high = np.quantile(channels[:, ::5, ::5], [0.0001, 0.9999], axis=(0, 1, 2)).astype(np.float32)
    pictures = {sample.name: (values, mask) for sample, values, mask in zip(samples, channels, masks, strict=True)}
    cropper = OpenCvCropper(pictures, low, (high - low) / 255)
    training, settings = TrainingSet(cropper, samples), forest.tree_settings()
    with threads(core_count()):
        trees = thread_map(lambda k: train_tree(training, settings, k, forest.max_depth), range(forest.n_trees))
    return trees, opencv_model(forest, trees, cropper)


def run(data_root: Path) -> Measurement:
    forest, dataset, crops = trained_forest(data_root)
    with tempfile.TemporaryDirectory() as folder:
        their_trees, text = grow_for_opencv(forest, dataset.samples[N_HELD_OUT:], Path(folder))
        model = Path(folder, "model.json")
        model.write_text(text)
        their_maps, theirs = ask_opencv("edges", crops, Path(folder), model, str(REPEATS))
    with threads(1):
        seconds, our_maps = zip(*(timed(partial(forest.edge_map, crop), REPEATS) for crop in crops), strict=True)
    correlation = np.corrcoef(np.ravel(our_maps), their_maps.ravel())[0, 1]
    our_nodes, their_nodes = (sum(len(tree.child) for tree in trees) for trees in (forest.trees_, their_trees))
    note = f"The maps correlate by {correlation:.2f}. odexp's forest has {our_nodes:,} nodes, OpenCV's {their_nodes:,}."
    require(correlation >= LEAST_CORRELATION, note)
    work = f"{forest.n_trees} trained trees, 300 x 300, one thread; mean over {len(crops)} crops of {dataset.name}"
    return Measurement(work, "OpenCV", float(np.mean(seconds)), float(theirs), note)
