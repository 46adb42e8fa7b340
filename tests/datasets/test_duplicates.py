from dataclasses import replace

import cv2
import numpy as np
import pytest
from skimage.data import retina

from odexp.datasets import duplicates, synthetic
from odexp.datasets.duplicates import related_groups
from odexp.datasets.published import idrid
from odexp.datasets.sample import Sample
from odexp.imaging.photograph import ArrayPhotograph

COPIES = {
    "jpeg": lambda pixels: cv2.imdecode(cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 40])[1], 1),
    "squashed": lambda pixels: cv2.resize(pixels, (224, 224), interpolation=cv2.INTER_AREA),
    "padded": lambda pixels: np.pad(pixels, ((30, 70), (90, 10), (0, 0))),
    "dimmed": lambda pixels: (pixels * 0.7).astype(np.uint8),
}


def sample(pixels):
    return Sample(ArrayPhotograph(pixels))


@pytest.mark.parametrize("change", COPIES)
def test_a_changed_copy_joins_its_original(drawn, change):
    originals = [retina()[::3, ::3], *drawn[1][:2]]
    samples = [sample(pixels) for pixels in (*originals, *map(COPIES[change], originals))]
    assert related_groups(samples).tolist() == [0, 1, 2, 0, 1, 2]


def test_different_eyes_stay_apart_across_blocks(monkeypatch):
    monkeypatch.setattr(duplicates, "_BLOCK", 16)
    samples = synthetic.load(n_images=50, width=256, height=192).samples
    assert related_groups([*samples, samples[3], samples[40]]).tolist() == [*range(50), 3, 40]


def test_patients_and_copies_chain_within_a_source(drawn):
    a, b, c, d, *_ = drawn[0]
    samples = [
        replace(a, patient="1"),
        replace(b, patient="2"),
        replace(c, patient="1"),
        replace(c, patient="2"),
        replace(d, patient="1", source="elsewhere"),
    ]
    assert related_groups(samples).tolist() == [0, 0, 0, 0, 1]


def test_no_samples_and_blank_ones():
    assert len(related_groups([])) == 0
    assert related_groups([sample(np.full((40, 50, 3), value, np.uint8)) for value in (0, 200)]).tolist() == [0, 1]


def test_real_photographs_of_one_camera_stay_apart(data_root):
    samples = idrid.load(data_root / "IDRiD").samples
    copy = sample(COPIES["squashed"](samples[7].photograph.decode(4).pixels))
    assert related_groups([*samples, copy]).tolist() == [*range(81), 7]
