import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from skimage.filters import threshold_otsu

from odexp.core import parallel, sharing
from odexp.core.errors import InputError, NotApplicable, SettingError
from odexp.datasets import synthetic
from odexp.datasets.published import idrid
from odexp.datasets.sample import Labels, Sample
from odexp.detectors.forest.contour import ForestContour
from odexp.detectors.forest.pictures import example_patches
from odexp.detectors.forest.structured import StructuredForest, threshold_edges
from odexp.detectors.oracle import OracleLocator
from odexp.evaluation.metrics import overlap_scores
from odexp.imaging import shapes
from odexp.imaging.photograph import ArrayPhotograph


@pytest.fixture(scope="module")
def samples():
    return synthetic.load(14, 400, 300).samples


@pytest.fixture(scope="module", params=[StructuredForest, ForestContour])
def fitted(request, samples):
    return request.param(n_trees=2, n_patches=10_000, locator=OracleLocator()).fit(samples[:10])


def overlaps(detections, samples):
    pairs = zip(detections, samples, strict=True)
    return [overlap_scores(found.disc, s.truth.disc, s.photograph.size)["aol"] for found, s in pairs]


def tiny(samples, **settings):
    return StructuredForest(**{"n_trees": 2, "n_patches": 2000} | settings).fit(samples[:2])


def test_held_out_discs_are_outlined_from_a_point_off_centre(fitted, samples):
    points = [np.add(s.truth.centre, 0.3 * s.truth.radius) for s in samples[10:]]
    found = [fitted.outline(s.photograph, point) for s, point in zip(samples[10:], points, strict=True)]
    assert np.median(overlaps(found, samples[10:])) > 0.7  # So small a forest gives 0.78 on average over seeds.
    assert all(0 < one.confidence <= 1 and one.window.size == (300, 300) for one in found)


def test_padding_only_shifts_the_answer(fitted, samples):
    sample = samples[10]
    padded = ArrayPhotograph(np.pad(sample.photograph.decode().pixels, [(30, 5), (70, 0), (0, 0)]))
    moved = fitted.outline(padded, np.add(sample.truth.centre, (70, 30))).disc - (70, 30)
    assert overlap_scores(moved, fitted.detect(sample).disc, sample.photograph.size)["aol"] > 0.93


def test_stages_are_pictures(fitted, samples):
    pictures = fitted.stages(samples[10])
    assert {"located", "channels", "edge_map"} < set(pictures)
    assert all(picture.dtype == np.uint8 and np.ptp(picture) > 0 for picture in pictures.values())


@pytest.mark.parametrize(
    "change",
    [
        *({"max_depth": 4}, {"n_trees": 3}, {"n_patches": 1000}, {"n_components": 1}, {"n_components": 20}),
        *({"n_features": 16}, {"n_features": 10**5}, {"n_pairs": 4}, {"n_pairs": 512}, {"random_state": 1}),
        *({"patch_size": 16}, {"patch_size": 48}, {"label_size": 4}, {"label_size": 32}),
        *({"discretisation": "sign"}, {"working_width": None}, {"crop_size": 200}),
    ],
    ids=str,
)
def test_each_parameter_takes_effect(samples, change):
    default, changed = tiny(samples), tiny(samples, **change)
    crop, _ = default.cropper().labelled_crop(samples[2])
    edges = changed.edge_map(crop)
    assert edges.shape == (300, 300)
    assert 0 < edges.max() <= 1
    assert not np.array_equal(edges, default.edge_map(crop))


def test_smaller_forests_reuse_a_larger_ones_trees_and_equal_unshared_ones(samples, monkeypatch):
    class Cache(dict):
        def fetch(self, key, compute, *, on_disk):
            return self[key] if key in self else self.setdefault(key, compute())

    with parallel.using_threads(1):
        unshared = tiny(samples, max_depth=5)
    with parallel.using_threads(3), sharing.using_cache(cache := Cache()):
        tiny(samples, n_trees=3)
        shared = tiny(samples, max_depth=5)
    assert sum(key.startswith("grow_tree") for key in cache) == 3
    np.testing.assert_equal([vars(tree) for tree in shared.trees_], [vars(tree) for tree in unshared.trees_])


def test_log_has_the_patches_that_the_crops_could_supply(samples):
    log = tiny(samples, n_trees=1, n_patches=10**6).training_log()
    assert log["patches"] == log["positive_patches"] + log["negative_patches"] == 2 * 135**2
    assert 0 < log["positive_patches"] < 5000


@pytest.mark.parametrize("kind", [StructuredForest, ForestContour])
def test_samples_without_outlines_cannot_train(samples, kind):
    centres = [replace(s, labels=Labels(s.truth.centre, s.truth.radius)) for s in samples[:2]]
    with pytest.raises(NotApplicable, match="outlines"):
        kind().fit([*centres, Sample(samples[0].photograph)])


@pytest.mark.parametrize("settings", [{"label_size": 34}, {"label_size": 5}, {"patch_size": 30}, {"crop_size": 32}])
def test_impossible_sizes_are_refused(settings):
    with pytest.raises(SettingError, match=next(iter(settings))):
        StructuredForest(**settings).fit([])


def test_forest_with_no_votes_finds_no_disc(fitted, samples, monkeypatch):
    monkeypatch.setattr(fitted, "trees_", [replace(tree, edge_starts=0 * tree.edge_starts) for tree in fitted.trees_])
    assert fitted.detect(samples[0]).disc is None


def test_contour_recovers_from_a_point_outside_the_disc(samples):
    forest = ForestContour(n_trees=2, n_patches=10_000).fit(samples[:10])
    starts = [(s, np.add(s.truth.centre, (side * s.truth.radius, 0))) for s in samples[10:] for side in (-1.5, 1.5)]

    def mean_overlap(retry_below):
        forest.retry_below = retry_below
        return np.mean(overlaps([forest.outline(s.photograph, point) for s, point in starts], [s for s, _ in starts]))

    assert mean_overlap(0.27) > mean_overlap(0) + 0.05


@pytest.mark.parametrize("change", [{"label_size": 4}, {"patch_size": 16}])
def test_trees_that_would_reach_past_their_arrays_are_refused(samples, change):
    with pytest.raises(InputError, match="fit it again"):
        tiny(samples).set_params(**change).predict(samples[:1])


@pytest.mark.parametrize("crop", [np.zeros((31, 40, 3), np.uint8), np.zeros((40, 40), np.uint8), np.zeros((40, 40, 3))])
def test_unusable_crop_is_refused(samples, crop):
    with pytest.raises(InputError, match="8-bit RGB with even sides"):
        tiny(samples).edge_map(crop)


def test_threshold_is_a_share_of_otsus():
    edges = np.random.default_rng(0).beta(0.3, 2, (200, 200)).astype(np.float32)
    for factor in (1, 0.618, 0.4):
        assert np.mean(threshold_edges(edges, factor) != (edges > factor * threshold_otsu(edges))) < 0.005


def test_example_patches_show_three_edges_and_a_background(samples):
    crop, patches = example_patches(samples[0])
    assert [bool(mask.any() and not mask.all()) for _, _, mask in patches] == [True, True, True, False]
    assert all(np.array_equal(pixels, crop[y : y + 32, x : x + 32]) for (x, y), pixels, _ in patches)


def test_checking_settings_does_not_load_numba():
    script = (
        "import sys; from odexp.detectors.forest import contour, structured;"
        "contour.ForestContour().check(); structured.StructuredForest().check(); sys.exit('numba' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


@pytest.mark.parametrize(("kind", "least"), [(StructuredForest, 0.8), (ForestContour, 0.87)])
def test_real_photographs_fully_automatically(data_root, kind, least):
    real = [sample for sample in idrid.load(data_root / "IDRiD").samples if sample.split == "train"][:16]
    found = kind(n_trees=2, n_patches=20_000).fit(real[:11]).predict(real[11:])
    assert np.median(overlaps(found, real[11:])) > least
    assert all(shapes.contains(one.disc, one.centre) for one in found)
