"""A model knows the photographs that it was trained on, and their copies."""

import io
import zipfile
from dataclasses import dataclass

import cv2
import numpy as np
import pytest
from skimage.data import retina

from odexp.core import storage
from odexp.datasets import synthetic
from odexp.datasets.published import idrid
from odexp.datasets.sample import Sample
from odexp.datasets.training_record import TrainingRecord
from odexp.detectors.base import Detector
from odexp.detectors.baselines.walter import Walter
from odexp.imaging.photograph import ArrayPhotograph


@dataclass(kw_only=True, eq=False)
class Learner(Detector):
    def fit(self, samples):
        self.count_ = len(list(samples))
        return self


@pytest.fixture(scope="module")
def samples():
    return synthetic.load(n_images=4, width=256, height=192).samples


def seen(model, samples):
    return model.training_record().has_seen([sample.photograph for sample in samples])


def cropped_to_field(pixels):
    rows, columns = np.nonzero(pixels.max(axis=2) > 25)
    return pixels[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]


def test_real_copies_are_seen_and_other_eyes_of_the_camera_are_not(data_root):
    photographs = [sample.photograph for sample in idrid.load(data_root / "IDRiD").samples[:30]]
    record = TrainingRecord.of(photographs[:10])
    assert record.has_seen(photographs) == [True] * 10 + [False] * 20
    pixels = photographs[3].decode().pixels
    copies = [
        cv2.imdecode(cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 40])[1], 1),
        cv2.resize(pixels, (224, 224), interpolation=cv2.INTER_AREA),
        cv2.resize(cropped_to_field(pixels), (512, 512), interpolation=cv2.INTER_AREA),
        np.pad(pixels, ((30, 70), (90, 10), (0, 0))),
    ]
    assert record.has_seen([ArrayPhotograph(copy) for copy in copies]) == [True] * 4


def test_hashes_that_are_stored_in_model_files_still_match():
    released = "c044ac05425d0de20a6669bd99ea6a344e9b7385ef4416c3d0a89a22987800f4"
    stored = TrainingRecord(np.frombuffer(bytes.fromhex(released), "<u8").reshape(1, 4))
    assert stored.has_seen([ArrayPhotograph(retina()[::3, ::3])]) == [True]


def test_a_users_own_fit_is_recorded_without_names_and_a_refit_forgets(samples):
    named = [Sample(ArrayPhotograph(s.photograph.decode().pixels, "Secret"), patient="Secret") for s in samples]
    file = io.BytesIO()
    storage.save(Learner().fit(named[2:]).fit(samples=named[:2]), file)
    assert b"Secret" not in file.getvalue() and len(zipfile.ZipFile(file).read("0")) <= 2 * 64
    assert seen(storage.load(file), samples) == [True, True, False, False]


def test_a_segmenter_that_learns_nothing_has_seen_what_its_locator_has(samples):
    assert seen(Walter().fit(samples[:1]), samples[:2]) == [False, False]
    assert seen(Walter(locator=Learner()).fit(samples[:1]), samples[:2]) == [True, False]


def test_a_model_has_seen_what_its_starting_model_has_and_an_older_one_is_unknown(samples):
    start = Learner().fit(samples[:1])

    class Tuned(Learner):
        def built_on(self):
            return [start]

    assert seen(Tuned().fit(samples[1:2]), samples[:3]) == [True, True, False]
    del start.trained_on_
    assert seen(start, samples[:2]) == [None, None]
    assert seen(Tuned().fit(samples[1:2]), samples[:3]) == [None, True, None]


def test_an_iterator_reaches_fit_whole_and_leaves_the_record_unknown(samples):
    model = Learner().fit(iter(samples))
    assert model.count_ == 4 and seen(model, samples[:1]) == [None]


def test_blank_pictures_are_no_copies_of_each_other():
    dark, light = (ArrayPhotograph(np.full((40, 50, 3), value, np.uint8)) for value in (0, 200))
    assert TrainingRecord.of([dark]).has_seen([light]) == [False]
