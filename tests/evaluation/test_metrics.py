import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage.draw import polygon2mask
from sklearn.metrics import f1_score, jaccard_score

from odexp.datasets.sample import Labels
from odexp.detectors.detection import Detection
from odexp.evaluation.metrics import boundary_distance, discrepancy, overlap_scores, score, spoke_lengths
from odexp.imaging.frames import Frame
from odexp.imaging.shapes import circle, ellipse

ellipses = st.builds(
    ellipse, st.tuples(st.floats(20, 60), st.floats(20, 40)), st.floats(3, 40), st.floats(3, 40), st.floats(0, 3)
)


def box(left, top, width, height):
    return np.add([[0, 0], [width, 0], [width, height], [0, height]], (left - 0.5, top - 0.5))


def test_overlap_of_two_boxes_worked_by_hand():
    # TP 6 x 10 = 60, FN 40, FP 2 x 10 = 20. TN is 280 in the 20 x 20 window and 4880 in the photograph.
    scores = overlap_scores(box(14, 10, 8, 10), box(10, 10, 10, 10), (100, 50), Frame(5, 5, 2, 10, 10))
    expected = {"aol": 60 / 120, "dice": 120 / 180, "tpf": 0.6, "accuracy": 340 / 400, "fpf": 20 / 300}
    assert scores == pytest.approx(expected | {"accuracy_image": 4940 / 5000, "fpf_image": 20 / 4900})


def test_cup_scores_worked_by_hand():
    truth = Labels.from_outline(box(10, 10, 10, 10), box(12, 12, 4, 6))
    found = Detection((14, 14), box(10, 10, 10, 8), box(12, 12, 4, 2))
    scores = score(found, truth, (50, 50), ("disc", "cup"))
    assert (scores["cup_dice"], scores["vcdr_error"]) == pytest.approx((16 / 32, 0.6 - 0.25))


def test_a_miss_counts_in_every_metric():
    truth = Labels.from_outline(circle((30, 20), 10), circle((30, 20), 5), fovea=(70, 20))
    scores = score(Detection(), truth, (101, 41), ("disc", "cup", "fovea"))
    assert [scores[name] for name in ("aol", "dice", "tpf", "detection_rate", "cup_dice", "fovea_rate")] == [0] * 6
    assert (scores["boundary_distance"], scores["centre_error"]) == pytest.approx((20, 20), abs=0.05)


def test_a_locator_is_not_scored_on_an_outline():
    scores = score(Detection(centre=(33, 24)), Labels.from_outline(circle((30, 20), 10)), (99, 99), finds=())
    assert scores == pytest.approx({"detection_rate": 1, "centre_error": 5, "centre_error_radii": 0.5}, rel=1e-3)


def test_classification_accuracy_weighs_both_classes_equally():
    candidates = np.array([[0, 0], [50, 0], [60, 0], [70, 0], [80, 0]])
    found = Detection((0, 0), candidates=candidates, candidate_scores=np.array([1, 1, -1, -1, -1]))
    scores = score(found, Labels((0, 0), 5), (99, 99))
    assert (scores["candidate_recall"], scores["classification_accuracy"]) == (1, (1 + 3 / 4) / 2)


def test_boundary_distance_and_discrepancy_of_concentric_circles():
    inner, middle, outer, found = (circle((50, 50), radius) for radius in (18, 20, 22, 25))
    assert boundary_distance(middle, found) == pytest.approx(5, abs=0.02)
    truth = Labels.from_outline(middle, experts=(inner, middle, outer))
    assert discrepancy(found, truth) == pytest.approx(5 / (2 + 0.5), abs=0.01)


def test_spokes_turn_from_the_right_towards_the_bottom():
    lengths = spoke_lengths(box(0.5, 0.5, 10, 20), (3, 5))
    assert lengths[[0, 6, 12, 18]] == pytest.approx([7, 15, 3, 5])


@given(ellipses, ellipses)
def test_overlap_is_bounded_and_agrees_with_scikit_learn(found, truth):
    scores = overlap_scores(found, truth, (80, 60), Frame(10, 10, 1, 30, 30))
    assert all(0 <= value <= 1 for value in scores.values())
    # Off the pixel grid, where two rasterisers may differ on a centre that lies exactly on the outline.
    found, truth = found + 0.0137, truth + 0.0137
    scores = overlap_scores(found, truth, (80, 60))
    masks = [polygon2mask((60, 80), contour[:, ::-1]).ravel() for contour in (truth, found)]
    assert (scores["aol"], scores["dice"]) == pytest.approx((jaccard_score(*masks), f1_score(*masks)))


def test_a_mask_is_scored_on_its_pixels_with_its_holes_and_stray_regions():
    experts = (box(10, 10, 20, 20), box(9, 9, 22, 22))
    truth = Labels.from_outline(box(10, 10, 20, 20), box(15, 15, 10, 10), experts=experts)
    true_disc, true_cup = np.zeros((2, 60, 80), bool)
    true_disc[10:30, 10:30] = true_cup[15:25, 15:25] = True
    disc, cup = true_disc.copy(), true_cup.copy()
    disc[11:14, 11:14] = False
    disc[15:35, 50:60] = cup[30:34, 52:55] = True
    clean, flawed = (
        score(Detection.from_mask(*masks), truth, (80, 60), ("disc", "cup"))
        for masks in ((true_disc, true_cup), (disc, cup))
    )
    assert (clean["dice"], clean["cup_dice"], clean["vcdr_error"]) == (1, 1, 0)
    assert flawed["dice"] == pytest.approx(f1_score(true_disc.ravel(), disc.ravel()))
    assert flawed["cup_dice"] == pytest.approx(f1_score(true_cup.ravel(), cup.ravel()))
    assert flawed["vcdr_error"] == pytest.approx(14 / 25 - 0.5)
    assert flawed["centre_error"] == pytest.approx(np.hypot(*(np.argwhere(disc).mean(axis=0) - 19.5)))
    assert flawed["discrepancy"] > clean["discrepancy"] + 1
    # The stray region has 60 of the 152 pixels of edge, at 25 pixels from the truth on average. The way back is 0.
    assert clean["boundary_distance"] < 0.05
    assert flawed["boundary_distance"] == pytest.approx(60 / 152 * 25 / 2, rel=0.06)


def test_a_mask_of_a_scaled_crop_is_scored_in_the_photographs_pixels():
    disc = np.zeros((8, 8), bool)
    disc[1:5, 2:8] = True
    found = Detection.from_mask(disc, frame=Frame(10, -5, 2.5, 8, 8))  # columns 15 to 29, and rows -3 to 6
    assert score(found, Labels.from_outline(box(15, 0, 10, 7)), (25, 50))["dice"] == 1


def test_an_ungradable_disc_is_scored_like_any_other():
    truth, disc = Labels.from_outline(circle((30, 20), 10)), circle((33, 20), 10)
    declined, given = (score(Detection(disc=disc, ungradable=flag), truth, (99, 99)) for flag in (True, False))
    assert declined == given


def test_a_disc_that_no_candidate_hits_counts_in_the_accuracy_with_misses():
    truth, verdicts = Labels((50, 50), 10), np.array([1.0, -1.0, 1.0])
    hit, missed = (
        score(Detection(candidates=np.array([(x, 50), (9, 9), (90, 9)]), candidate_scores=verdicts), truth, (100, 100))
        for x in (50, 70)
    )
    assert hit["accuracy_with_misses"] == hit["classification_accuracy"] == 0.75
    assert missed["accuracy_with_misses"] == 0 and "classification_accuracy" not in missed
