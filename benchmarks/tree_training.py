"""One structured tree, against the ordinary trees of scikit-learn and LightGBM on the same patches and features.

odexp's time includes drawing the patches and mapping the labels at every node. A peer is handed its matrix (about
4 GB) and fixed classes. It can't learn a structured label, so the answers are compared on what all three can say:
whether a training patch has an edge in it.
"""

import json
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from sklearn.metrics import cohen_kappa_score
from sklearn.tree import DecisionTreeClassifier

from benchmarks.environments import call, environment
from benchmarks.harness import Measurement, outlined_photographs, require, threads, timed
from odexp.detectors.forest import kernels
from odexp.detectors.forest.features import NO_PIXEL
from odexp.detectors.forest.structured import StructuredForest
from odexp.detectors.forest.training import Patches, TrainingSet, draw_patches, unpack_labels
from odexp.detectors.forest.trees import Tree, draw_for_tree, train_tree

N_PATCHES = 500_000
CHECKED = slice(None, None, 25)
LEAST_KAPPA = 0.5
"""Cohen's kappa is 0 if either tree has learnt nothing, however few of the patches have an edge."""


@dataclass(frozen=True, eq=False)
class OurTree:
    """odexp's side, and the patches that it was grown on."""

    tree: Tree
    seconds: float
    work: str
    matrix: np.ndarray
    features: np.ndarray
    """The number of the feature in each of the matrix's columns."""
    classes: np.ndarray

    def finds_edges(self, rows: np.ndarray) -> np.ndarray:
        """Say for some rows of the matrix whether their leaves vote for any edge pixel."""
        tree, nodes = self.tree, np.zeros(len(rows), int)
        column = np.zeros(self.features.max() + 1, int)
        column[self.features] = np.arange(len(self.features))
        for _ in range(tree.depth):
            right = rows[np.arange(len(rows)), column[tree.feature[nodes]]] > tree.threshold[nodes]
            nodes = np.where(tree.child[nodes] > 0, tree.child[nodes] + right, nodes)
        return np.diff(tree.edge_starts)[nodes] > 0

    def against(self, peer: str, seconds: float, answers: np.ndarray, n_nodes: int, depth: int) -> Measurement:
        kappa = cohen_kappa_score(self.finds_edges(self.matrix[CHECKED]), answers)
        note = (
            f"On which of {len(answers):,} training patches have an edge, the trees agree with a kappa of {kappa:.2f}."
            f" odexp's has {len(self.tree.child):,} nodes in {self.tree.depth} levels, {peer}'s {n_nodes:,} in {depth}."
        )
        require(kappa >= LEAST_KAPPA, note)
        return Measurement(self.work, peer, self.seconds, seconds, note)


def feature_matrix(channels: np.ndarray, patches: Patches, offsets: np.ndarray) -> np.ndarray:
    """Return the patches' features, in the type and the memory order that suit the peers best."""
    positions = (patches.words & kernels.POSITION).astype(np.intp)
    matrix = np.empty((len(offsets), len(positions)), np.float32)
    for column, (first, second) in zip(matrix, offsets, strict=True):
        column[:] = channels[first:].take(positions)
        if second != NO_PIXEL:
            column -= channels[second:].take(positions)
    return matrix.T


def orientation_classes(patches: Patches, label_size: int) -> np.ndarray:
    """Return 0 for a label with no edge, and otherwise 1 to 4 for its edge's orientation."""
    masks = unpack_labels(patches.labels, label_size)
    ramp = np.arange(label_size) - (label_size - 1) / 2
    angles = np.arctan2(masks.sum(axis=2) @ ramp, masks.sum(axis=1) @ ramp)
    classes = 1 + np.round(angles * 4 / np.pi).astype(int) % 4
    classes[: kernels.N_PLAIN_LABELS] = 0
    return classes[patches.words >> kernels.TAG_SHIFT]


def grow_ours(data_root: Path) -> OurTree:
    dataset, forest = outlined_photographs(data_root), StructuredForest(n_trees=1, n_patches=100)
    forest.fit(dataset.samples[:1])  # compiles
    training = TrainingSet(forest.cropper(), dataset.samples)
    # The photographs hold fewer than half of the patches near a boundary, so more are asked for.
    all_near = draw_patches(training.crops, 2 * N_PATCHES, 32, 16, np.random.default_rng(0)).n_positive
    forest.n_patches = 2 * max(N_PATCHES - all_near, N_PATCHES // 2) + 2 * len(dataset)
    settings = forest.tree_settings()
    with threads(1):
        seconds, tree = timed(lambda: train_tree(training, settings, 0, forest.max_depth), repeats=3)
    patches, features, _ = draw_for_tree(training.crops, settings, 0)
    offsets = training.crops.feature_offsets(forest.patch_size)[features]
    matrix = feature_matrix(training.crops.channels.ravel(), patches, offsets)
    work = f"one tree on {len(matrix):,} patches of {dataset.name} with {len(features):,} features, one thread"
    return OurTree(tree, seconds, work, matrix, features, orientation_classes(patches, forest.label_size))


def run_scikit_learn(data_root: Path) -> Measurement:
    ours = grow_ours(data_root)
    peer = DecisionTreeClassifier(
        max_depth=StructuredForest.max_depth, max_features="sqrt", min_samples_leaf=kernels.MIN_LEAF, random_state=0
    )
    with threads(1):
        seconds, _ = timed(lambda: peer.fit(ours.matrix, ours.classes))
    answers = peer.predict(ours.matrix[CHECKED]) > 0
    return ours.against("scikit-learn", seconds, answers, peer.tree_.node_count, peer.get_depth())


def run_lightgbm(data_root: Path) -> Measurement:
    """LightGBM grows a tree for each class, so it gets only two: edge and no edge. It may have as many leaves."""
    python = environment("lightgbm", "lightgbm>=4.6")
    ours = grow_ours(data_root)
    settings = {
        "objective": "regression",  # On two classes, a split's gain is then Gini's.
        "learning_rate": 1,
        "max_depth": StructuredForest.max_depth,
        "num_leaves": len(ours.tree.child) // 2 + 1,
        "min_data_in_leaf": kernels.MIN_LEAF,
        "min_gain_to_split": 1e-6,  # Rounding would otherwise split pure nodes.
        "max_bin": 63,  # This is a quarter of its default, and quicker.
        "histogram_pool_size": 4096,  # This is in MB. Without a bound, every leaf keeps a histogram of 2 MB.
        "force_col_wise": True,
        "num_threads": 1,
        "verbosity": -1,
    }
    # odexp draws the square root of the features afresh at each node. For that, LightGBM keeps histograms of them all,
    # and is slow. The ratio is therefore against its quickest way to try as many: one draw for the whole tree.
    share = len(ours.features) ** -0.5
    variants = [settings | {"feature_fraction": share}, settings | {"feature_fraction_bynode": share}]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        np.save(folder / "matrix.npy", ours.matrix)
        np.save(folder / "has_edge.npy", ours.classes > 0)
        np.save(folder / "checked.npy", ours.matrix[CHECKED])
        printed = call(python, Path(__file__).with_name("lightgbm_tree.py"), folder, json.dumps(variants))
    (seconds, answers, n_nodes, depth), (afresh, *_) = json.loads(printed)
    result = ours.against("LightGBM", seconds, np.array(answers), n_nodes, depth)
    draws = f"It draws {round(1 / share)} features once; a draw at each node, as in odexp, takes it {afresh:.3g} s."
    return replace(result, note=f"{result.note} {draws}")
