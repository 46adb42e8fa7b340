"""The compiled forest against plain NumPy and scikit-learn, on crops that are small enough to spell out."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from skimage.segmentation import find_boundaries
from sklearn.cluster import KMeans
from sklearn.tree import DecisionTreeClassifier

from odexp.core.sharing import read_only
from odexp.datasets import synthetic
from odexp.detectors.forest import kernels
from odexp.detectors.forest.crops import SquareCropper
from odexp.detectors.forest.training import TrainingSet, draw_patches, unpack_labels
from odexp.detectors.forest.trees import (
    LLOYD_STEPS,
    TreeSettings,
    draw_for_tree,
    grow_tree,
    prune,
    shuffled_pairs,
    train_tree,
    vote_edges,
)

PATCH, LABEL = 20, 8
SETTINGS = TreeSettings(1500, 100, 64, PATCH, LABEL, 5, "kmeans", 0)
ALL_PAIRS = np.array(list(itertools.combinations(range(LABEL**2), 2)))


@pytest.fixture(scope="module")
def training():
    return TrainingSet(SquareCropper(80, 240), synthetic.load(4, 240, 180).samples)


def naive_features(channels, row, column):
    """All the features of the patch whose corner is at this place of the half-resolution channels."""
    fine, coarse = np.moveaxis(channels, -1, 1)[:, :, row : row + PATCH // 2, column : column + PATCH // 2].astype(int)
    cells = coarse[:, 1::2, 1::2].reshape(13, 25)
    first, second = np.array(list(itertools.combinations(range(25), 2))).T
    return np.concatenate([fine.ravel(), (cells[:, first] - cells[:, second]).ravel()])


class SpeltOut:
    """A patches-by-features matrix and each patch's label, read from the crops by position alone."""

    def __init__(self, crops, words):
        index, _, rows, columns, _ = np.unravel_index((words & kernels.POSITION).astype(int), crops.channels.shape)
        self.places = list(zip(index, rows, columns, strict=True))
        masks, inset = [crops.mask(k)[(PATCH - LABEL) // 2 :] for k in range(len(crops.masks))], (PATCH - LABEL) // 2
        self.features = np.array([naive_features(crops.channels[k], y, x) for k, y, x in self.places], np.int16)
        self.labels = np.array([masks[k][2 * y :, 2 * x + inset :][:LABEL, :LABEL].ravel() for k, y, x in self.places])


def draw(table, seed, count):
    out = np.empty((count, 3), np.int64)
    kernels.draw_rows(table, np.uint64(seed), np.zeros(len(table), bool), out)
    return out


def classes_of(words, labels, pairs):
    """Return the patches as the kernel orders them, and whether each is in its first class."""
    ordered = words.copy()
    _, n_first = kernels.classify(ordered, labels, pairs, 5, LLOYD_STEPS, np.empty(len(words) + 1, np.uint64))
    assert sorted(ordered) == sorted(words)
    return ordered, np.arange(len(words)) < n_first


def gini(classes, goes_left):
    return sum(2 * side.mean() * (1 - side.mean()) * len(side) for side in (classes[goes_left], classes[~goes_left]))


def least_gini(matrix, classes):
    """That of scikit-learn's best single split, or None if no split helps."""
    stump = DecisionTreeClassifier(max_depth=1, min_samples_leaf=8, min_impurity_decrease=1e-9).fit(matrix, classes)
    return gini(classes, stump.apply(matrix) == 1) if stump.get_depth() else None


def naive_classes(vectors):
    centred = vectors - vectors.mean(axis=0)
    scores = centred @ np.linalg.svd(centred, full_matrices=False)[2][:5].T
    start = [scores[(scores[:, 0] > 0) == side].mean(axis=0) for side in (False, True)]
    return KMeans(2, init=start, n_init=1, max_iter=LLOYD_STEPS).fit_predict(scores) > 0


@given(st.integers(0, 2**64 - 1), st.integers(1, 40))
def test_drawn_rows_are_distinct(seed, count):
    drawn = draw(ALL_PAIRS[:40], seed, count)
    assert len(set(drawn[:, 2])) == count
    assert (drawn[:, :2] == ALL_PAIRS[drawn[:, 2]]).all()


def test_drawn_rows_are_uniform():
    counts = np.bincount(np.concatenate([draw(ALL_PAIRS[:10], seed, 3)[:, 2] for seed in range(2000)]))
    assert abs(counts - 600).max() < 80


@pytest.mark.parametrize("asked", [10, 801, 10**6])
def test_patches_keep_their_quotas_and_labels(training, asked):
    crops = training.crops
    patches = draw_patches(crops, asked, PATCH, LABEL, np.random.default_rng(0))
    assert len(set(patches.words & kernels.POSITION)) == len(patches.words) == min(asked, 4 * 31 * 31)

    words = patches.words[:: 1 + len(patches.words) // 1000]
    naive = SpeltOut(crops, words)
    assert (unpack_labels(patches.labels[words >> kernels.TAG_SHIFT], LABEL).reshape(-1, 64) == naive.labels).all()
    if asked < 1000:
        assert patches.n_positive == (asked + 1) // 2
        assert np.ptp(np.bincount([k for k, _, _ in naive.places])) <= 2
        distances = [ndimage.distance_transform_edt(~find_boundaries(crops.mask(k))) for k in range(4)]
        away = np.sort([distances[k][2 * y + PATCH // 2, 2 * x + PATCH // 2] for k, y, x in naive.places])
        assert away[patches.n_positive - 1] < 8.2
        assert away[patches.n_positive] > 7.8


@given(st.sampled_from([2, 6, 16, 18, 32, 50, 64]), st.integers(0, 99))
def test_labels_of_any_size_are_read_from_any_place(size, seed):
    rng = np.random.default_rng(seed)
    mask = np.hypot(*(np.indices((90, 91)) - rng.integers(20, 70, (2, 1, 1)))) < 30
    tops, lefts = rng.integers(0, np.array([[91], [92]]) - size, (2, 40), np.int32)
    bits = np.pad(np.packbits(mask, axis=1, bitorder="little"), ((0, 0), (0, 2)))
    tags, labels = kernels.read_labels(read_only(bits), tops, lefts, np.ones(40, bool), size, 2)
    table = [np.zeros((size, size)), np.ones((size, size)), *unpack_labels(labels, size)]
    for tag, top, left in zip(tags, tops, lefts, strict=True):
        assert (table[tag] == mask[top : top + size, left : left + size]).all()
    assert all(label.any() and not label.all() for label in table[2:])


def test_every_node_follows_the_recipe(training):
    crops, grown = training.crops, grow_tree(training, SETTINGS, 0, 64)
    patches, features, root_seed = draw_for_tree(crops, SETTINGS, 0)
    naive, agreements = SpeltOut(crops, patches.words), []
    offsets, medoids = crops.feature_offsets(PATCH)[features], unpack_labels(grown.medoids, LABEL)
    all_pairs, shares = shuffled_pairs(LABEL, root_seed), []
    assert sorted(all_pairs.tolist()) == ALL_PAIRS.tolist()

    def visit(node, members, seed):
        seeds = [np.uint64(kernels.next_seed(seed, step)) for step in range(4)]
        pairs = all_pairs[int(seeds[0]) % (len(all_pairs) - 63) :][:64]
        child, feature, threshold, _ = grown.nodes[node]
        labels = np.vstack([naive.labels[members], medoids[node].ravel()])
        *vectors, medoid = (labels[:, pairs[:, 0]] != labels[:, pairs[:, 1]]).astype(float)
        vectors = np.array(vectors)
        if len(members) < 64:  # larger nodes are summed up by a sample
            nearest = np.square(vectors - vectors.mean(axis=0)).sum(axis=1).min()
            assert np.square(medoid - vectors.mean(axis=0)).sum() == pytest.approx(nearest, abs=1e-3)
        if len(members) < 16 or not np.ptp(vectors, axis=0).any():
            assert not child
            return 1

        ordered, classes = classes_of(patches.words[members], patches.labels, pairs)
        order = [patches.words[members].tolist().index(word) for word in ordered.tolist()]
        members, same = members[order], np.mean(classes == naive_classes(vectors)[order])
        agreements.append(max(same, 1 - same))
        tried = features[draw(offsets, seeds[1], 10)[:, 2]]
        best = least_gini(naive.features[members][:, tried], classes)
        if not child:
            assert best is None
            return 1
        left = naive.features[members, feature] <= threshold
        assert feature in tried
        assert min(left.sum(), (~left).sum()) >= 8
        if len(members) <= 64:
            assert gini(classes, left) == pytest.approx(best)
        else:  # In a larger node the features race.
            unsplit = 2 * classes.var() * len(classes)
            shares.append((unsplit - gini(classes, left)) / (unsplit - best))
        return 1 + visit(child, members[left], seeds[2]) + visit(child + 1, members[~left], seeds[3])

    assert visit(0, np.arange(len(patches.words)), root_seed) == len(grown.nodes) > 100
    # Power iteration differs from an exact PCA where two components explain about the same.
    assert np.median(agreements) == 1
    assert np.mean(agreements) > 0.95
    assert len(shares) > 10 and np.mean(shares) > 0.93


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("n_tried", [44, 100])
def test_race_in_a_large_node_finds_the_best_split(training, seed, n_tried):
    crops = training.crops
    patches = draw_patches(crops, 10**6, PATCH, LABEL, np.random.default_rng(0))
    words, classes = classes_of(patches.words, patches.labels, shuffled_pairs(LABEL, seed)[:64])
    tried = draw(crops.feature_offsets(PATCH), seed, n_tried)
    work = np.zeros((2, kernels.FINAL_MOST), np.int64)
    row, threshold = kernels.best_split(crops.channels.ravel(), words, classes.sum(), tried, work)
    matrix = SpeltOut(crops, words).features[:, tried[:, 2]]
    assert gini(classes, matrix[:, row] <= threshold) == pytest.approx(least_gini(matrix, classes), rel=0.02)


@pytest.mark.parametrize("depth", [1, 2, 4, 8])
def test_pruned_deep_tree_is_the_shallow_tree(training, depth):
    grown = grow_tree(training, SETTINGS, 1, depth)
    shallow, pruned = prune(grown, 64, LABEL), train_tree(training, SETTINGS, 1, depth)
    assert pruned.depth == grown.nodes[:, 3].max() == depth
    np.testing.assert_equal(vars(pruned), vars(shallow))


def test_sign_rule_ignores_the_number_of_components(training):
    one, many = (grow_tree(training, replace(SETTINGS, discretisation="sign", n_components=k), 0, 64) for k in (1, 9))
    np.testing.assert_equal(vars(one), vars(many))


@pytest.mark.parametrize("n_trees", [1, 2, 3])
def test_edge_map_matches_one_patch_at_a_time(training, n_trees):
    grown = [grow_tree(training, SETTINGS, number, 64) for number in range(n_trees)]
    channels, votes = training.crops.channels[0, :, :25], np.zeros((50, 80))
    for row, column in np.ndindex(16, 31):
        features = naive_features(channels, row, column)
        for tree in grown[(row + column) % 2 :: 2] if n_trees > 1 else grown:
            node = 0
            while tree.nodes[node, 0]:
                child, feature, threshold, _ = tree.nodes[node]
                node = child + (features[feature] > threshold)
            label = unpack_labels(tree.medoids[[node]], LABEL)[0]
            votes[2 * row + 6 :, 2 * column + 6 :][:LABEL, :LABEL] += find_boundaries(label)
    voters = LABEL**2 / 4 * max(n_trees / 2, 1)
    expected = ndimage.convolve(votes, np.outer([1, 2, 1], [1, 2, 1]) / 16)[10:-10, 10:-10] / voters
    assert expected.max() > 0.1
    edges = vote_edges([prune(tree, 64, LABEL) for tree in grown], np.moveaxis(channels, -1, 1).copy(), PATCH, LABEL)
    np.testing.assert_allclose(edges, expected, atol=1e-6)
