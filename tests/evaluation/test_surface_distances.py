"""HD95, ASSD and NSD agree with MedPy, whose edges and distances are also MONAI's."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from medpy.metric import binary

from odexp.datasets.sample import Labels
from odexp.detectors.detection import Detection
from odexp.evaluation.catalogue import METRICS
from odexp.evaluation.metrics import score
from odexp.imaging.shapes import circle, ellipse, rasterise
from odexp.prediction.measurements import measure

SIZE, ALL = (200, 150), ("disc", "cup", "fovea")
directed_distances = vars(binary)["__surface_distances"]
ellipses = st.builds(
    ellipse, st.tuples(st.floats(20, 180), st.floats(20, 130)), st.floats(5, 70), st.floats(5, 70), st.floats(0, 3)
)


@given(ellipses, ellipses, st.integers(0, 6))
def test_they_agree_with_medpy_with_holes_specks_and_the_photographs_edge(found, truth, n_flaws):
    marked, actual, labels = rasterise(found, SIZE), rasterise(truth, SIZE), Labels.from_outline(truth)
    for y, x in np.random.default_rng(n_flaws).integers(0, 145, (n_flaws, 2)):
        marked[y : y + 4, x : x + 4] ^= True
    scores = score(Detection.from_mask(marked), labels, SIZE)
    directed = directed_distances(marked, actual), directed_distances(actual, marked)
    assert scores["hd95"] == max(np.percentile(distances, 95) for distances in directed)
    assert scores["assd"] == pytest.approx(binary.assd(marked, actual), rel=1e-12)
    assert scores["nsd"] == pytest.approx(np.mean(np.concatenate(directed) <= max(0.05 * labels.radius, 1)))


def test_the_cups_forms_agree_with_medpy_and_are_in_radii_of_the_disc():
    disc, cup, found = circle((90, 70), 50), circle((90, 70), 20), ellipse((95, 68), 22, 30)
    scores = score(Detection(disc=disc, cup=found), Labels.from_outline(disc, cup), SIZE, ALL)
    masks = rasterise(found, SIZE), rasterise(cup, SIZE)
    assert (scores["cup_assd"], scores["cup_aol"]) == pytest.approx((binary.assd(*masks), binary.jc(*masks)))
    assert scores["cup_hd95_radii"] == pytest.approx(scores["cup_hd95"] / 50, rel=1e-3)
    assert (scores["vcdr"], scores["vcdr_truth"], scores["vcdr_bias"]) == pytest.approx((0.6, 0.4, 0.2), abs=0.02)


def test_in_disc_radii_two_cameras_give_the_same_scores():
    small, large = (
        score(
            Detection(disc=circle((96 * k, 70 * k), 44 * k)),
            Labels.from_outline(circle((90 * k, 70 * k), 40 * k)),
            size,
        )
        for k, size in ((1, SIZE), (8, (1600, 1200)))
    )
    for name in ("hd95_radii", "assd_radii", "centre_error_radii"):
        assert small[name] == pytest.approx(large[name], rel=0.06)


def test_no_wrong_answer_is_worse_than_a_miss():
    truth = Labels.from_outline(circle((12, 12), 10), circle((12, 12), 5), fovea=(60, 12))
    miss, wrong = (
        score(found, truth, SIZE, ALL)
        for found in (Detection(), Detection(disc=circle((195, 145), 4), cup=circle((195, 145), 2)))
    )
    for name in ("hd95", "assd", "cup_hd95", "cup_assd"):
        assert wrong[name] < miss[name] == 250
    assert (miss["nsd"], miss["cup_nsd"], miss["cup_aol"], miss["vcdr_bias"]) == (0, 0, 0, -miss["vcdr_truth"])
    assert set(miss) - set(METRICS) == {"vcdr", "vcdr_truth"}


def test_a_cup_that_sticks_out_of_its_disc_is_scored_as_it_is_measured():
    disc = circle((90, 70), 30)
    found = Detection(disc=disc, cup=ellipse((90, 50), 10, 30))
    scores = score(found, Labels.from_outline(disc, circle((90, 70), 15)), SIZE, ALL)
    measured = measure(found.labels(SIZE), found.centre, None, None)["vcdr"]
    assert scores["vcdr_error"] == pytest.approx(measured - scores["vcdr_truth"], abs=1e-4)
