"""The shipped model says when it can't tell, on a real photograph that it never saw."""

import cv2
import numpy as np
import pytest
import skimage.data

import odexp
from odexp.datasets.sample import Labels, Sample
from odexp.detectors.network import grading
from odexp.detectors.network.detector import Network
from odexp.detectors.network.shipped import shipped_model
from odexp.imaging.photograph import as_photograph
from odexp.imaging.shapes import centroid

RETINA = cv2.resize(skimage.data.retina(), (705, 705), interpolation=cv2.INTER_AREA)
X, Y, RADIUS = 110, 320, 50
ROWS, COLUMNS = np.indices(RETINA.shape[:2])

DAMAGED = {
    "cut by the frame": (RETINA[Y - 20 :], "cut off"),
    "cut by the rim": (RETINA * (np.hypot(COLUMNS - 390, ROWS - Y) < 300)[..., None], "cut off"),
    "defocused": (cv2.GaussianBlur(RETINA, (0, 0), RADIUS / 4), "blurred"),
    "overexposed": (cv2.convertScaleAbs(RETINA, alpha=2), "overexposed"),
    "nearly black": (
        cv2.convertScaleAbs(RETINA / 25 + np.random.default_rng(0).normal(0, 1.5, RETINA.shape)),
        "dark|noisy",
    ),
    "covered": (cv2.circle(RETINA.copy(), (X, Y - 20), 35, (60, 20, 10), -1), "hidden"),
    "two eyes that touch": (np.hstack([RETINA, RETINA[:, ::-1]]), "two discs"),
    "two eyes apart": (np.hstack([RETINA, RETINA[:, :90] * 0, RETINA]), "two discs"),
}


@pytest.mark.parametrize("name", DAMAGED)
def test_a_disc_that_cant_be_measured_keeps_its_outline_and_names_the_cause(name):
    pixels, cause = DAMAGED[name]
    result = odexp.predict(pixels)
    assert result.status == "ungradable"
    assert any(word in result.message for word in cause.split("|"))
    assert result.vcdr is None and result.vcdr_low is None and result.mask.any()


def test_doubt_widens_the_interval_and_lowers_the_confidence():
    lenient = shipped_model().set_params(min_clarity=0, min_confidence=0)
    clear, blurred = odexp.predict([RETINA, DAMAGED["defocused"][0]], lenient)
    assert clear.vcdr_low < clear.vcdr < clear.vcdr_high
    assert blurred.vcdr_high - blurred.vcdr_low > 1.2 * (clear.vcdr_high - clear.vcdr_low)
    assert blurred.confidence < clear.confidence


def test_the_interval_and_the_confidence_hold_for_logistic_errors():
    experts = np.random.default_rng(0).logistic(0.5, 0.04, 100_000)
    error = np.mean(abs(experts - 0.5))
    low, high = grading.interval(0.5, error)
    assert np.mean((low < experts) & (experts < high)) == pytest.approx(0.9, abs=0.005)
    assert np.mean(abs(experts - 0.5) < 0.1) == pytest.approx(grading.chance_within_tolerance(error), abs=0.005)


def test_a_small_disc_in_a_wide_field_is_found():
    is_lit = np.hypot(COLUMNS - 352, ROWS - 352) < 335
    wide = np.full((2200, 2800, 3), RETINA[is_lit].mean(axis=0), np.uint8)
    wide[700:1405, 1100:1805][is_lit] = RETINA[is_lit]
    result = odexp.predict(wide)
    assert (result.disc_x - 1100, result.disc_y - 700) == pytest.approx((X, Y), abs=15)
    assert result.eye == "left"


def test_fine_tuning_moves_the_cup_towards_its_labels_and_keeps_the_rest():
    pytest.importorskip("torch")
    shipped = shipped_model()
    (before,) = shipped.predict([RETINA])
    centre = np.array(centroid(before.disc))
    labels = Labels.from_outline(before.disc, centre + 0.8 * (before.disc - centre))
    tuned = Network(start_from="shipped", outliner_steps=20, batch_size=4).fit([Sample(as_photograph(RETINA), labels)])
    (after,) = tuned.predict([RETINA])
    assert np.ptp(after.cup[:, 1]) > 1.15 * np.ptp(before.cup[:, 1])
    assert after.centre == pytest.approx(before.centre, abs=4)
    assert after.fovea == before.fovea and tuned.error_scale_ == shipped.error_scale_
