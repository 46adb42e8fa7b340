import json
import os
import subprocess
import sys
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.cluster import KMeans

from odexp.core import storage
from odexp.detectors.lfsa.candidates import Crops
from odexp.detectors.lfsa.dictionaries import KMeansDictionary, RandomDictionary, SparseDictionary
from odexp.detectors.lfsa.patches import assemble, coordinates, draw_pool, partition
from odexp.detectors.lfsa.spectra import Codebook, reconstruct, spectra


def noise(*shape, seed=0):
    return np.random.default_rng(seed).integers(80, 176, shape, np.uint8)


def naive_analysis(crop, atoms, centred):
    size, counts, rebuilt = atoms.shape[1], np.zeros(len(atoms)), np.zeros(crop.shape)
    for top, left in product(range(0, len(crop), size), repeat=2):
        patch = crop[top : top + size, left : left + size].astype(float)
        options = [atom + centred * (patch.mean() - atom.mean()) for atom in atoms]
        best = np.argmin([np.square(patch - option).sum() for option in options])
        counts[best] += 1
        rebuilt[top : top + size, left : left + size] = options[best]
    return counts, rebuilt


@pytest.mark.parametrize("centred", [False, True])
@pytest.mark.parametrize(("n_crops", "size", "n_atoms"), [(26, 5, 7), (2, 10, 230)])
def test_spectra_and_reconstructions_match_a_naive_loop(n_crops, size, n_atoms, centred):
    crops, atoms = Crops.of(noise(n_crops, 30, 30), np.full(n_crops, 1 / 255)), noise(n_atoms, size, size, seed=1)
    codebook = Codebook.of(atoms, centred)
    found = spectra(crops, codebook)
    for crop, counts, error in zip(crops.pixels, found.counts, found.errors, strict=True):
        expected, rebuilt = naive_analysis(crop, atoms, centred)
        assert counts.tolist() == expected.tolist()
        assert error == pytest.approx(np.sqrt(np.mean(np.square(crop - rebuilt))) / 255, rel=1e-5)
        assert np.abs(reconstruct(crop, codebook) - rebuilt).max() <= 0.501


@given(st.sampled_from([1, 3, 4, 50, 300]), st.integers(1, 3), st.booleans(), st.integers(0, 99))
def test_black_and_white_patches_of_any_size_have_their_exact_error(size, n_atoms, centred, seed):
    rng, side = np.random.default_rng(seed), max(size, 12)
    crop = 255 * (rng.random((side, side)) < rng.choice([0.01, 0.5, 0.99])).astype(np.uint8)
    atoms = 255 * (rng.random((n_atoms, size, size)) < rng.choice([0.01, 0.5, 0.99])).astype(np.uint8)
    (error,) = spectra(Crops.of(crop[None], np.ones(1)), Codebook.of(atoms, centred)).errors
    assert error**2 == pytest.approx(np.mean(np.square(crop - naive_analysis(crop, atoms, centred)[1])), abs=0.02)


def test_a_processor_without_vector_extensions_gives_the_same_spectra(tmp_path):
    arguments = Crops.of(noise(2, 30, 30), np.ones(2)), Codebook.of(noise(70, 5, 5, seed=1), True)
    storage.save(arguments, tmp_path / "arguments")
    code = (
        "import sys; from odexp.core import storage; from odexp.detectors.lfsa.spectra import spectra;"
        "print(spectra(*storage.load(sys.argv[1])).counts.tolist())"
    )
    plain = os.environ | {"NUMBA_CPU_NAME": "generic"}
    printed = subprocess.run([sys.executable, "-c", code, tmp_path / "arguments"], capture_output=True, env=plain)
    assert json.loads(printed.stdout) == spectra(*arguments).counts.tolist()


@given(st.sampled_from([2, 3, 4, 6, 12]), st.integers(1, 20), st.booleans(), st.integers(0, 99))
def test_a_spectrum_counts_every_patch_wherever_it_lies(size, n_atoms, centred, seed):
    crop = noise(12, 12, seed=seed)
    (patches,) = partition(crop[None], size)
    assert np.array_equal(assemble(patches), crop)
    shuffled = np.random.default_rng(seed).permutation(patches.reshape(-1, size, size)).reshape(patches.shape)
    codebook = Codebook.of(noise(n_atoms, size, size, seed=seed + 1), centred)
    first, second = spectra(Crops.of(np.array([crop, assemble(shuffled)]), np.ones(2)), codebook).counts
    assert first.tolist() == second.tolist() and first.sum() == (12 // size) ** 2


def test_zones_tell_the_middle_from_the_sides_and_from_the_top_and_bottom():
    crops = np.zeros((5, 300, 300), np.uint8)
    for crop, (x, y) in zip(crops, [(140, 150), (10, 140), (280, 150), (140, 10), (150, 280)], strict=True):
        crop[y : y + 10, x : x + 10] = 200
    dark_and_bright = Codebook.of(np.array([np.full((10, 10), 0), np.full((10, 10), 200)], np.uint8), centred=False)
    found = spectra(Crops.of(crops, np.ones(5)), dark_and_bright).zone_counts
    assert found[:, :, 1].tolist() == [[1, 0, 0], [0, 1, 0], [0, 1, 0], [0, 0, 1], [0, 0, 1]]


@pytest.fixture(scope="module")
def pool():
    return draw_pool(Crops.of(noise(4, 60, 60), np.ones(4)), 5, False, 400, 0)


@pytest.mark.parametrize("dictionary", [SparseDictionary(), RandomDictionary()])
def test_selected_dictionaries_are_nested_and_hold_distinct_training_patches(dictionary, pool):
    large = dictionary.atoms(pool, 300)
    assert np.array_equal(dictionary.atoms(pool, 20), large[:20])
    assert len({atom.tobytes() for atom in large} & {patch.tobytes() for patch in pool.patches}) == 300


def test_kmeans_matches_scikit_learn(pool):
    points = pool.patches.reshape(400, -1).astype(float)
    expected = KMeans(8, init=points[:8], n_init=1, tol=0).fit(points).cluster_centers_
    assert np.abs(KMeansDictionary(max_iterations=300).atoms(pool, 8).reshape(8, -1) - expected).max() <= 0.501


def test_coordinates_of_large_patches_keep_nearly_what_the_best_subspace_does():
    walks = 128 + np.random.default_rng(0).normal(size=(10, 150, 150)).cumsum(axis=1).cumsum(axis=2) / 5
    pool = draw_pool(Crops.of(walks.clip(0, 255).astype(np.uint8), np.ones(10)), 30, False, 1000, 0)
    energies = np.linalg.svd(pool.patches.reshape(250, -1) - 128.0, compute_uv=False) ** 2
    lost = energies.sum() - np.square(coordinates(pool), dtype=float).sum()
    assert 0.9 < lost / energies[100:].sum() < 1.3
