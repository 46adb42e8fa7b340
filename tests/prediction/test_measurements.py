import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage.measure import regionprops

from odexp.detectors.detection import Detection
from odexp.evaluation.metrics import vcdr
from odexp.imaging.shapes import ellipse
from odexp.prediction.result import Prediction

SIZE = (900, 500)
RIMS = ("rim_superior", "rim_inferior", "rim_nasal", "rim_temporal")
LENGTHS = ("disc_width", "disc_height", "cup_width", "cup_height", "disc_fovea_distance", *RIMS)
RATIOS = ("vcdr", "hcdr", "acdr", "ovality")
MEASUREMENTS = (*LENGTHS, *RATIOS, "disc_area", "cup_area", "isnt", "torsion", "disc_fovea_angle")


def measured(detection, size=SIZE):
    prediction = Prediction.measured("eye", size, detection)
    return {column: getattr(prediction, column) for column in MEASUREMENTS}


def mirrored(detection):
    mask = Prediction.measured("eye", SIZE, detection).mask[:, ::-1]
    return Detection.from_mask(mask > 0, mask == 255, fovea=(SIZE[0] - 1 - detection.fovea[0], detection.fovea[1]))


@st.composite
def eyes(draw):
    x, y = draw(st.floats(200, 300)), draw(st.floats(200, 300))
    disc = ellipse((x, y), draw(st.floats(60, 75)), draw(st.floats(85, 110)), draw(st.floats(-1.2, 1.2)))
    cup_centre = x + draw(st.floats(-10, 10)), y + draw(st.floats(-10, 10))
    cup = ellipse(cup_centre, draw(st.floats(25, 40)), draw(st.floats(25, 40)))
    return Detection(disc=disc, cup=cup, fovea=(x + 400, y + draw(st.floats(-150, 150))))


@pytest.mark.parametrize("eye", ["left", "right"])
def test_boxes_worked_by_hand(eye):
    disc, cup = np.zeros((2, 500, 900), bool)
    disc[100:200, 100:180] = cup[125:165, 120:170] = True
    left_eye = Detection.from_mask(disc, cup, fovea=(139.5 + 400, 149.5 + 90))
    expected = {"disc_width": 80, "disc_height": 100, "disc_area": 8000, "cup_width": 50, "cup_height": 40}
    expected |= {"cup_area": 2000, "vcdr": 0.4, "hcdr": 0.625, "acdr": 0.25, "ovality": 0.8, "torsion": 0, "isnt": True}
    expected |= {"rim_superior": 25, "rim_inferior": 35, "rim_nasal": 20, "rim_temporal": 10}
    expected |= {"disc_fovea_distance": 410, "disc_fovea_angle": 12.68}
    assert measured(left_eye if eye == "left" else mirrored(left_eye)) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(("fovea_x", "torsion"), [(800, 25), (100, -25)])
def test_torsion_is_positive_when_the_top_leans_towards_the_fovea(fovea_x, torsion):
    disc = ellipse((450, 250), 60, 100, math.radians(25))
    assert disc[disc[:, 1].argmin(), 0] > 460  # Its top leans to the right.
    found = measured(Detection(disc=disc, fovea=(fovea_x, 200)))
    assert (found["torsion"], found["ovality"]) == pytest.approx((torsion, 0.6), rel=0.01)
    assert found["disc_fovea_angle"] < 0


def test_a_notch_breaks_the_isnt_rule():
    found = measured(Detection(disc=ellipse((450, 250), 90, 100), cup=ellipse((455, 280), 40, 60), eye="left"))
    assert (found["rim_inferior"], found["rim_superior"]) == pytest.approx((10.5, 70.5), abs=1)
    assert found["isnt"] is False


def test_what_cannot_be_known_is_empty():
    def empty(**parts):
        return {column for column, value in measured(Detection(**parts)).items() if value is None}

    disc, cup = ellipse((450, 250), 90, 100), ellipse((450, 250), 40, 60)
    of_fovea = {"disc_fovea_distance", "disc_fovea_angle"}
    assert empty(disc=disc, cup=cup, eye="right") == of_fovea
    assert empty(disc=disc, cup=cup) == of_fovea | {"rim_nasal", "rim_temporal", "isnt", "torsion"}
    assert empty(disc=disc, cup=cup / 4 + (400, 187), fovea=(9, 250)) == {"rim_superior", "rim_inferior", "isnt"}
    assert empty(disc=disc, fovea=(9, 250)) == {
        *RIMS,
        "isnt",
        "vcdr",
        "hcdr",
        "acdr",
        "cup_width",
        "cup_height",
        "cup_area",
    }
    assert empty(centre=(450, 250), fovea=(9, 250)) == set(MEASUREMENTS) - of_fovea
    assert empty(disc=disc, cup=cup, fovea=(9, 250), ungradable=True) == set(MEASUREMENTS)


@given(eyes())
def test_mirroring_changes_nothing(detection):
    assert measured(mirrored(detection)) == pytest.approx(measured(detection), abs=0.011)


@given(eyes(), st.floats(1.5, 4))
def test_scaling_changes_only_the_lengths(detection, scale):
    larger = Detection(
        disc=detection.disc * scale, cup=detection.cup * scale, fovea=np.multiply(detection.fovea, scale)
    )
    before, after = measured(detection), measured(larger, (3600, 2000))
    for column in LENGTHS:
        assert after[column] / scale == pytest.approx(before[column], abs=2), column
    for column in RATIOS:
        assert after[column] == pytest.approx(before[column], abs=0.02), column
    for column in ("torsion", "disc_fovea_angle"):
        assert after[column] == pytest.approx(before[column], abs=1.5), column
    assert after["disc_area"] / scale**2 == pytest.approx(before["disc_area"], rel=0.01)


@given(eyes())
def test_the_ellipse_is_scikit_images_and_the_ratio_is_the_metrics(detection):
    prediction = Prediction.measured("eye", SIZE, detection)
    (region,) = regionprops((prediction.mask > 0).astype(np.uint8))
    assert prediction.ovality == pytest.approx(region.axis_minor_length / region.axis_major_length, abs=1e-4)
    assert prediction.torsion == pytest.approx(-math.degrees(region.orientation), abs=0.01)
    assert prediction.vcdr == round(vcdr(detection.cup, detection.disc, SIZE), 4)
