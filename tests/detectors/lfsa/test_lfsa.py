import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from odexp.core import storage
from odexp.core.errors import NotApplicable, SettingError
from odexp.core.fingerprint import fingerprint
from odexp.core.kinds import rebuild_from_format_1
from odexp.datasets import synthetic
from odexp.datasets.published import idrid_centres
from odexp.datasets.sample import Labels
from odexp.detectors.lfsa.candidates import CandidateSearch, candidate_crops, find_candidates
from odexp.detectors.lfsa.classifiers import Knn
from odexp.detectors.lfsa.detector import Lfsa, RawPixels
from odexp.detectors.lfsa.dictionaries import KMeansDictionary, RandomDictionary, SparseDictionary
from odexp.detectors.lfsa.training import training_pairs
from odexp.imaging.photograph import ArrayPhotograph


class CountingCache:
    def __init__(self):
        self.results = {}

    def fetch(self, key, compute, *, on_disk):
        if key not in self.results:
            self.results[key] = compute()
        return self.results[key]

    def count(self, stage):
        return sum(key.startswith(f"{stage}-") for key in self.results)


@pytest.fixture(scope="module")
def samples():
    drawn = synthetic.load(n_images=18, width=400, height=300).samples
    return [replace(sample, photograph=ArrayPhotograph(sample.photograph.decode().pixels)) for sample in drawn]


def detection_rate(detector, samples):
    return np.mean([s.truth.in_disc(found.centre) for s, found in zip(samples, detector.predict(samples), strict=True)])


@pytest.mark.parametrize(
    ("detector", "least"),
    [(Lfsa(pool_size=2000, saliency_share=0), 0.8), (RawPixels(saliency_share=0), 0.5)],
    ids=["lfsa", "raw_pixels"],
)
def test_the_classifier_alone_finds_unseen_synthetic_discs(detector, least, samples):
    assert detection_rate(detector.fit(samples[:12]), samples[12:]) > least  # a guess finds one in four


def test_it_finds_unseen_real_discs(data_root, use_cache):
    samples = [sample for sample in idrid_centres.load(data_root / "IDRiD").samples if sample.split == "train"][:40]
    use_cache(CountingCache())
    assert detection_rate(Lfsa(pool_size=4000).fit(samples[::2]), samples[1::2]) >= 0.8


def test_vessels_draw_real_candidates_to_the_middle_of_the_disc(data_root):
    searches, offsets = [CandidateSearch(10, 2.5, 0.5), Lfsa().search], []
    for sample in idrid_centres.load(data_root / "IDRiD").samples[:12]:
        found = [find_candidates(sample.photograph, search) - sample.truth.centre for search in searches]
        offsets.append([np.hypot(*apart.T).min() for apart in found])
    plain, default = np.mean(offsets, axis=0)
    assert default < 0.8 * plain


def test_the_saliency_outvotes_a_misled_classifier_and_leaves_its_scores_alone(samples):
    search = RawPixels().search
    misleading = [replace(s, labels=Labels(find_candidates(s.photograph, search)[-1], 5)) for s in samples[:6]]
    detector, sample = RawPixels(classifier=Knn(neighbours=[1]), saliency_share=0.9).fit(misleading), samples[0]
    mixed, alone = detector.detect(sample), detector.set_params(saliency_share=0).detect(sample)
    assert sample.truth.in_disc(mixed.centre) and alone.centre == tuple(alone.candidates[-1])
    assert np.array_equal(mixed.candidate_scores, alone.candidate_scores)


def test_a_hard_negative_is_the_most_salient_candidate_off_the_disc(samples):
    search = Lfsa().search
    for sample in samples[:4]:
        off = [not sample.truth.in_disc(centre) for centre in find_candidates(sample.photograph, search)]
        _, negative = training_pairs([sample], search, 0, hard_negatives=True).crops.pixels
        assert np.array_equal(negative, candidate_crops(sample.photograph, search).pixels[off.index(True)])


def test_a_search_that_release_0_1_stored_still_ignores_vessels():
    stored = {"count": 3, "spacing": 2.0, "green_share": 0.5}
    search = rebuild_from_format_1("odexp.detectors.lfsa.candidates:Search", stored)
    assert search == CandidateSearch(**stored, close_vessels=False, vessel_weight=0)


def test_shared_cells_equal_unshared_ones_and_repeat_no_stage(samples, use_cache):
    def grid():
        cells = [
            Lfsa(patch_size=30, n_atoms=n_atoms, dictionary=dictionary, classifier=Knn(), pool_size=400)
            for dictionary in (SparseDictionary(), KMeansDictionary(), RandomDictionary())
            for n_atoms in (150, 300)
        ]
        return [fingerprint(cell.fit(samples[:3]), cell.predict(samples[3:4])) for cell in cells]

    alone = grid()
    use_cache(cache := CountingCache())
    assert grid() == alone and len(set(alone)) == 6
    assert [cache.count(stage) for stage in ("salient_peaks", "rank_patches", "cluster_patches")] == [4, 1, 2]
    Lfsa(patch_size=30, n_atoms=150, pool_size=400).fit(samples[:3])  # It differs from a cell only in its classifier.
    assert [cache.count(stage) for stage in ("spectra", "cropped_peaks")] == [6, 1]


def test_changed_labels_are_not_served_from_the_cache(samples, use_cache):
    use_cache(CountingCache())
    RawPixels(classifier=Knn()).fit(samples[:2])
    nowhere = [replace(sample, labels=Labels((-500, -500), 1)) for sample in samples[:2]]
    with pytest.raises(NotApplicable, match="none of the 2 training photographs"):
        RawPixels(classifier=Knn()).fit(nowhere)


def test_the_cap_on_training_discs_keeps_the_classes_balanced(samples):
    detector = RawPixels(classifier=Knn(), n_training_discs=3).fit(samples[:6])
    assert sorted(detector.classifier_.rule_.weights) == [-1] * 3 + [1] * 3
    assert detector.training_log()["n_discs"] == 3


def test_impossible_sizes_are_refused_with_the_reason(samples):
    with pytest.raises(NotApplicable, match="n_atoms=50 is above the 36 patches at hand"):
        Lfsa(patch_size=100, n_atoms=50).fit(samples[:2])
    with pytest.raises(SettingError, match="patch_size=7 must divide"):
        Lfsa(patch_size=7).check()


def test_stages_show_the_answers_crop_and_a_blank_has_no_answer(samples):
    detector = Lfsa(pool_size=500).fit(samples[:3])
    pictures = detector.stages(samples[4])
    assert all(picture.dtype == np.uint8 for picture in pictures.values())
    assert pictures["crop"][120:180, 120:180].mean() > 140
    assert np.array_equal(pictures["error"], np.abs(pictures["crop"].astype(int) - pictures["reconstruction"]))
    blank = detector.as_input(np.full((200, 300, 3), 90, np.uint8))
    assert detector.detect(blank).centre is None and "crop" not in detector.stages(blank)


def test_a_stored_model_predicts_without_scikit_learn(samples, tmp_path):
    detector, pixels = Lfsa(pool_size=500).fit(samples[:3]), samples[4].photograph.pixels
    storage.save((detector, pixels), tmp_path / "model")
    code = (
        "import sys; sys.modules['sklearn'] = None; from odexp.core import storage;"
        "model, pixels = storage.load(sys.argv[1]); print(model.predict([pixels])[0].centre)"
    )
    printed = subprocess.run([sys.executable, "-c", code, tmp_path / "model"], capture_output=True, text=True)
    assert printed.stdout.strip() == str(detector.predict([pixels])[0].centre), printed.stderr
