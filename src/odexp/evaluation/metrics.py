"""One photograph's scores. A miss gets each metric's worst sensible value, so that it counts in every mean."""

from collections.abc import Collection

import numpy as np

from odexp.datasets.sample import Labels
from odexp.detectors.detection import Detection
from odexp.imaging import shapes
from odexp.imaging.frames import Frame
from odexp.imaging.shapes import Contour

Scores = dict[str, float]

_OVERLAPS = ("aol", "dice", "tpf", "accuracy", "accuracy_image")
_FALSE_POSITIVES = ("fpf", "fpf_image")
HIGHER_IS_BETTER = (
    *(prefix + name for prefix in ("", "corrected_") for name in _OVERLAPS),
    *("cup_dice", "detection_rate", "fovea_rate", "candidate_recall", "classification_accuracy"),
)
LOWER_IS_BETTER = (
    *(prefix + name for prefix in ("", "corrected_") for name in _FALSE_POSITIVES),
    *("boundary_distance", "discrepancy", "vcdr_error", "centre_error", "fovea_error"),
    *("crop_failure_rate", "reconstruction_error"),
)
N_SPOKES = 24


def score(detection: Detection, truth: Labels, size: tuple[int, int], finds: Collection[str] = ("disc",)) -> Scores:
    """Every metric that the labels allow, on a photograph of (width, height) `size`.

    `finds` is what the method sets out to give besides a centre (disc, cup, fovea): only those can be missed.
    """
    scores = _location_scores(detection, truth, size, finds) | _candidate_scores(detection, truth)
    if "disc" in finds and truth.disc is not None:
        scores |= overlap_scores(detection.disc, truth.disc, size, detection.window)
        scores["boundary_distance"] = (
            boundary_distance(detection.disc, truth.disc) if detection.disc is not None else 2 * truth.radius
        )
        if len(truth.experts) > 1:
            scores["discrepancy"] = discrepancy(detection.disc, truth)
        if "cup" in finds and truth.cup is not None:
            scores["cup_dice"] = overlap_scores(detection.cup, truth.cup, size)["dice"]
            ratio = shapes.vertical_ratio(detection.cup, detection.disc, size)
            scores["vcdr_error"] = abs(ratio - shapes.vertical_ratio(truth.cup, truth.disc, size))
    return scores


def overlap_scores(found: Contour | None, truth: Contour, size: tuple[int, int], window: Frame | None = None) -> Scores:
    """Fan's Eq. 5 to 9, with FPF = FP / (FP + TN).

    `accuracy` and `fpf` count the background of the searched `window` (the photograph's if there is none);
    `accuracy_image` and `fpf_image` always count the photograph's.
    """
    rows, columns = shapes.bounds(truth if found is None else np.vstack([found, truth]), size)
    corner, box = (columns.start, rows.start), (columns.stop - columns.start, rows.stop - rows.start)
    actual = shapes.rasterise(truth - corner, box)
    answer = np.zeros_like(actual) if found is None else shapes.rasterise(found - corner, box)
    tp, fp, fn = (int(np.count_nonzero(mask)) for mask in (answer & actual, answer & ~actual, actual & ~answer))
    scores = {"aol": tp / max(tp + fp + fn, 1), "dice": 2 * tp / max(2 * tp + fp + fn, 1), "tpf": tp / max(tp + fn, 1)}
    whole = size[0] * size[1]
    searched = whole if window is None else window.width * window.height * window.step**2
    for suffix, pixels in (("", searched), ("_image", whole)):
        tn = max(pixels - tp - fp - fn, 0)
        scores |= {f"accuracy{suffix}": (tp + tn) / (tp + tn + fp + fn), f"fpf{suffix}": fp / max(fp + tn, 1)}
    return scores


def boundary_distance(first: Contour, second: Contour) -> float:
    """The mean distance from each outline to the other, in pixels."""
    a, b = (_evenly_spaced(contour) for contour in (first, second))
    return (_distance_to_outline(a, b) + _distance_to_outline(b, a)) / 2


def _evenly_spaced(contour: Contour, n_points: int = 128) -> np.ndarray:
    """Points at equal distances along a contour, as complex numbers."""
    closed = np.vstack([contour, contour[:1]]) @ (1, 1j)
    length = np.concatenate([[0], np.cumsum(np.abs(np.diff(closed)))])
    return np.interp(np.linspace(0, length[-1], n_points, endpoint=False), length, closed)


def _distance_to_outline(points: np.ndarray, outline: np.ndarray) -> float:
    edges = np.roll(outline, -1) - outline
    offsets = points[:, None] - outline
    along = np.clip((offsets * edges.conj()).real / np.maximum(np.abs(edges) ** 2, 1e-12), 0, 1)
    return float(np.abs(offsets - along * edges).min(axis=1).mean())


def discrepancy(found: Contour | None, truth: Labels) -> float:
    """Lowell's discrepancy (Fan's Eq. 10): the mean over 24 spokes of |found - experts' mean| / (their SD + 0.5)."""
    experts = np.array([spoke_lengths(outline, truth.centre) for outline in truth.experts])
    lengths = np.zeros(N_SPOKES) if found is None else spoke_lengths(found, truth.centre)
    return float(np.mean(np.abs(lengths - experts.mean(axis=0)) / (experts.std(axis=0, ddof=1) + 0.5)))


def spoke_lengths(contour: Contour, centre: shapes.Point) -> np.ndarray:
    """How far from `centre` each spoke last crosses the contour, or 0. Spoke k is at k x 15 degrees, y down."""
    turned = np.exp(-2j * np.pi * np.arange(N_SPOKES) / N_SPOKES)[:, None] * ((contour - centre) @ (1, 1j))
    following = np.roll(turned, -1, axis=1)
    crosses = (turned.imag > 0) != (following.imag > 0)
    along = turned.imag / np.where(crosses, turned.imag - following.imag, 1)
    return np.where(crosses, (turned + along * (following - turned)).real, 0).max(axis=1).clip(min=0)


def _location_scores(detection: Detection, truth: Labels, size: tuple[int, int], finds: Collection[str]) -> Scores:
    middle = np.subtract(size, 1) / 2  # no answer is scored as the guess that needs no method
    scores = {
        "detection_rate": float(detection.centre is not None and truth.in_disc(detection.centre)),
        "centre_error": float(np.hypot(*np.subtract(detection.centre or middle, truth.centre))),
    }
    if "fovea" in finds and truth.fovea is not None:
        error = float(np.hypot(*np.subtract(detection.fovea or middle, truth.fovea)))
        scores |= {"fovea_error": error, "fovea_rate": float(detection.fovea is not None and error <= truth.radius)}
    return scores


def _candidate_scores(detection: Detection, truth: Labels) -> Scores:
    scores = {}
    if detection.candidates is not None:
        is_disc = np.array([truth.in_disc(point) for point in detection.candidates], bool)
        scores["candidate_recall"] = float(is_disc.any())
        if detection.candidate_scores is not None and is_disc.any() and not is_disc.all():
            # What drawing one disc and one other candidate gives on average, without the noise of the draw.
            taken = detection.candidate_scores > 0
            scores["classification_accuracy"] = float(taken[is_disc].mean() + 1 - taken[~is_disc].mean()) / 2
    if detection.reconstruction_error is not None:
        scores["reconstruction_error"] = detection.reconstruction_error
    return scores
