"""Grow structured trees, cut them to a depth, and collect their votes in an edge map."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from odexp.core.errors import InputError
from odexp.core.sharing import read_only, shared, shared_in_memory
from odexp.detectors.forest import kernels
from odexp.detectors.forest.channels import triangle_blur
from odexp.detectors.forest.features import feature_offsets
from odexp.detectors.forest.training import (
    LabelledCrops,
    Patches,
    TrainingSet,
    draw_patches,
    edge_pixels,
    unpack_labels,
)

SHARED_DEPTH = 64
"""Trees are grown at least this deep and then cut, so that one serves every smaller depth."""
LLOYD_STEPS = 4


@dataclass(frozen=True)
class TreeSettings:
    """All that shapes a tree besides its data, its depth and its number in the forest."""

    n_patches: int
    n_features: int
    n_pairs: int
    patch_size: int
    label_size: int
    n_components: int
    discretisation: str
    random_state: int


@dataclass(frozen=True, eq=False)
class GrownTree:
    nodes: np.ndarray
    """Each row holds a node's left child, feature, threshold and depth. A leaf's child is 0."""
    medoids: np.ndarray
    """Each row holds a node's label, as bits."""
    n_positive: int
    n_negative: int


@dataclass(frozen=True, eq=False)
class Tree:
    """A fitted tree. A patch goes to `child[node]` if its feature is at most the threshold, else to the next node."""

    child: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    edge_starts: np.ndarray
    """Leaf k votes for `edge_pixels[edge_starts[k] : edge_starts[k + 1]]`, which count along the label's rows."""
    edge_pixels: np.ndarray
    depth: int
    n_positive: int
    n_negative: int


@shared_in_memory
def train_tree(training: TrainingSet, settings: TreeSettings, number: int, max_depth: int) -> Tree:
    return prune(grow_tree(training, settings, number, max(max_depth, SHARED_DEPTH)), max_depth, settings.label_size)


def draw_for_tree(crops: LabelledCrops, settings: TreeSettings, number: int) -> tuple[Patches, np.ndarray, np.uint64]:
    """Draw one tree's own patches, its subset of the features, and its root's seed."""
    rng = np.random.default_rng([settings.random_state, number])
    seed = rng.integers(2**64, dtype=np.uint64)
    patches = draw_patches(crops, settings.n_patches, settings.patch_size, settings.label_size, rng)
    n_existing = len(crops.feature_offsets(settings.patch_size))
    return patches, rng.permutation(n_existing)[: settings.n_features], seed


def shuffled_pairs(label_size: int, seed: np.uint64) -> np.ndarray:
    """Return every pair of a label's pixels, as (n, 2) numbers in random order."""
    pairs = np.column_stack(np.triu_indices(label_size**2, 1)).astype(np.uint16)
    return pairs.take(np.random.default_rng(seed).permutation(len(pairs)), axis=0)


@shared
def grow_tree(training: TrainingSet, settings: TreeSettings, number: int, max_depth: int) -> GrownTree:
    crops = training.crops
    patches, features, seed = draw_for_tree(crops, settings, number)
    offsets = crops.feature_offsets(settings.patch_size)
    pairs = shuffled_pairs(settings.label_size, seed)
    n_pairs = min(settings.n_pairs, len(pairs))
    n_components, n_steps = settings.n_components, LLOYD_STEPS
    if settings.discretisation == "sign":
        n_components, n_steps = 1, 0
    sizes = (max_depth, round(math.sqrt(len(features))), n_pairs, min(n_components, n_pairs), n_steps)
    nodes = np.zeros((2 * len(patches.words) // kernels.MIN_LEAF + 1, 5), np.int32)
    channels = crops.channels.ravel()
    n_nodes = kernels.grow(channels, patches.words, patches.labels, offsets[features], pairs, sizes, seed, nodes)
    nodes = nodes[:n_nodes]
    nodes[:, 1] = features[nodes[:, 1]]
    n_negative = len(patches.words) - patches.n_positive
    return GrownTree(nodes[:, [0, 1, 2, 4]], patches.labels[nodes[:, 3]], patches.n_positive, n_negative)


def prune(grown: GrownTree, max_depth: int, label_size: int) -> Tree:
    """Return the tree that growing to `max_depth` would have given, with labels only at its leaves."""
    kept = grown.nodes[:, 3] <= max_depth
    child, feature, threshold, depth = grown.nodes[kept].T
    splits = (child > 0) & (depth < max_depth)
    edges = edge_pixels(unpack_labels(grown.medoids[kept][~splits], label_size)).reshape(-1, label_size**2)
    counts = np.zeros(len(child) + 1, np.int32)
    counts[1:][~splits] = np.count_nonzero(edges, axis=1)
    return Tree(
        child=np.where(splits, (np.cumsum(kept) - 1)[child], 0).astype(np.int32),
        feature=np.where(splits, feature, 0).astype(np.int32),
        threshold=np.where(splits, threshold, 0).astype(np.int16),
        edge_starts=np.cumsum(counts, dtype=np.int32),
        edge_pixels=(np.flatnonzero(edges) % label_size**2).astype(np.uint16),
        depth=int(depth.max()),
        n_positive=grown.n_positive,
        n_negative=grown.n_negative,
    )


def vote_edges(trees: Sequence[Tree], channels: np.ndarray, patch_size: int, label_size: int) -> np.ndarray:
    """Return the share of the votes that call each pixel an edge, leaving out a margin of half a patch.

    Patches have a stride of 2. Even and odd trees take the two colours of a checkerboard; a lone tree takes both.
    """
    height, width = (2 * side for side in channels.shape[2:])
    votes = np.zeros((height, width), np.float32)
    offsets = feature_offsets(patch_size, channels.shape)
    label_offsets = np.add.outer(np.arange(label_size) * width, np.arange(label_size)).ravel().astype(np.uint64)
    boards = _checkerboard(height, width, patch_size, label_size)
    voters = list(trees)
    if len(voters) == 1:
        voters *= 2
    # Numba would compile the kernel again for each mix of read-only and writable arrays.
    flat_channels = read_only(channels.ravel())
    for number, tree in enumerate(voters):
        _check_bounds(tree, len(offsets), label_size**2)
        arrays = read_only((tree.child, tree.feature, tree.threshold, tree.edge_starts, tree.edge_pixels))
        kernels.vote(flat_channels, boards[number % 2].copy(), offsets, arrays, label_offsets, votes.ravel())
    margin = patch_size // 2
    return triangle_blur(votes, 1)[margin:-margin, margin:-margin] / np.float32(len(voters) * label_size**2 / 8)


@lru_cache(maxsize=16)
def _check_bounds(tree: Tree, n_features: int, n_pixels: int) -> None:
    """Refuse a tree whose indices are out of range. Compiled code trusts them, and they may come from a file."""
    count = len(tree.child)
    splits = np.flatnonzero(tree.child)
    if not (
        len(tree.feature) == len(tree.threshold) == len(tree.edge_starts) - 1 == count > 0
        and ((splits < tree.child[splits]) & (tree.child[splits] < count - 1)).all()
        and ((tree.feature >= 0) & (tree.feature < n_features)).all()
        and ((tree.edge_pixels >= 0) & (tree.edge_pixels < n_pixels)).all()
    ):
        raise InputError("the forest is damaged, or was trained with another patch_size or label_size: fit it again")


@lru_cache(maxsize=8)
def _checkerboard(height: int, width: int, patch_size: int, label_size: int) -> list[np.ndarray]:
    rows, columns = np.indices(((height - patch_size) // 2 + 1, (width - patch_size) // 2 + 1), np.uint64)
    inset = (patch_size - label_size) // 2
    words = ((2 * rows + inset) * width + 2 * columns + inset) << kernels.TAG_SHIFT | rows * (width // 2) + columns
    return [words[(rows + columns) % 2 == colour] for colour in (0, 1)]
