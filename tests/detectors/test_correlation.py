import cv2
import numpy as np
import pytest

from odexp.datasets import synthetic
from odexp.datasets.published import idrid_centres
from odexp.detectors import correlation
from odexp.detectors.correlation import CorrelationLocator


def test_score_is_pearsons_r_of_the_flattened_window():
    grey = np.random.default_rng(0).uniform(0, 255, (100, 100)).astype(np.float32)
    score = CorrelationLocator(variance_floor=1e-9)._correlation(grey, np.ones_like(grey))
    window = (grey - cv2.blur(grey, (41, 41)))[25:66, 32:73]
    assert score[45, 52] == pytest.approx(np.corrcoef(window.flat, correlation._template(0.75, 0.35).flat)[0, 1], 1e-3)


@pytest.mark.parametrize("vessel_weight", [0, 0.3])
def test_disc_beats_a_brighter_speck_and_a_flared_rim(vessel_weight):
    y, x = np.mgrid[:400, :400]
    from_middle = np.hypot(x - 200, y - 200)
    light = 100.0 + 50 * (np.hypot(x - 120, y - 180) < 32) + 150 * (np.hypot(x - 260, y - 250) < 8)
    light += 120 * (from_middle > 190) - 40 * (abs(x - 120) < 3) * (abs(y - 180) < 90)
    rgb = (light * (from_middle < 196))[..., None] * (1, 0.6, 0.3)
    centre = CorrelationLocator(vessel_weight=vessel_weight).predict([rgb.clip(0, 255).astype(np.uint8)])[0].centre
    assert centre == pytest.approx((120, 180), abs=6)


def test_exposure_and_mirroring_do_not_move_the_answer():
    sample = synthetic.load(2, 400, 300)[0]
    rgb = sample.photograph.decode().pixels
    plain, dim, mirrored = (found.centre for found in CorrelationLocator().predict([rgb, rgb // 2, rgb[:, ::-1]]))
    assert sample.truth.in_disc(plain)
    assert dim == pytest.approx(plain, abs=4)
    assert (399 - mirrored[0], mirrored[1]) == pytest.approx(plain, abs=4)


@pytest.mark.parametrize("shape", [(200, 300, 3), (2, 900, 3)])
@pytest.mark.parametrize("level", [0, 130])
def test_blank_picture_has_no_disc(shape, level):
    assert CorrelationLocator().predict([np.full(shape, level, np.uint8)])[0].centre is None


def test_real_discs_are_found(data_root):
    samples = [sample for sample in idrid_centres.load(data_root / "IDRiD").samples if sample.split == "train"][:20]
    found = CorrelationLocator().predict(samples)
    assert np.mean([sample.truth.in_disc(one.centre) for sample, one in zip(samples, found, strict=True)]) >= 0.9
