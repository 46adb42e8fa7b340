"""One photograph's scores. A miss gets each metric's worst sensible value, so that it counts in every mean."""

from collections import defaultdict
from collections.abc import Collection
from itertools import combinations, repeat
from typing import NamedTuple

import numpy as np

from odexp.datasets.sample import Labels
from odexp.detectors.detection import Detection, Region, outlines_of, pixels_in, window_around
from odexp.evaluation.catalogue import METRICS
from odexp.evaluation.surfaces import surface_scores
from odexp.imaging import shapes
from odexp.imaging.frames import Frame, View
from odexp.imaging.masks import CUP
from odexp.imaging.shapes import Contour
from odexp.prediction.measurements import vertical_ratio

Scores = dict[str, float]

HIGHER_IS_BETTER = tuple(name for name, metric in METRICS.items() if metric.better == "higher")
LOWER_IS_BETTER = tuple(name for name, metric in METRICS.items() if metric.better == "lower")
N_SPOKES = 24
_EDGE_POINTS = 128


class _Edge(NamedTuple):
    points: np.ndarray
    """The corners of a closed line, as complex numbers."""
    relative_length: float


def score(detection: Detection, truth: Labels, size: tuple[int, int], finds: Collection[str] = ("disc",)) -> Scores:
    """Compute every metric that the labels allow.

    A detection with a mask is scored on those pixels, with any holes and stray regions. An ungradable one is scored
    like any other, so that declining to measure gains nothing.

    Parameters
    ----------
    detection : Detection
        The method's answer.
    truth : Labels
        The experts' labels.
    size : (width, height)
        The photograph's size in pixels.
    finds : collection of {"disc", "cup", "fovea"}
        What the method sets out to give besides a centre. Only these can be missed.

    Returns
    -------
    dict
        Each metric's value by its name. Distances are in the photograph's pixels, or with `_radii` in radii of the
        labelled disc. A method that finds cups also gets `vcdr`, its own ratio, and `vcdr_truth`, the experts'.

    Examples
    --------
    >>> truth = Labels.from_outline(shapes.circle((50, 50), 20))
    >>> round(score(Detection(disc=shapes.circle((50, 50), 10)), truth, (100, 100))["dice"], 1)
    0.4
    """
    scores = _location_scores(detection, truth, size, finds) | _candidate_scores(detection, truth)
    if "disc" in finds and truth.disc is not None:
        disc = detection.region("disc")
        marked, actual = _masks(disc, truth.disc, size)
        scores |= _overlaps(marked, actual, size, detection.window) | surface_scores(marked, actual, truth.radius, size)
        scores["boundary_distance"] = 2 * truth.radius if disc is None else boundary_distance(disc, truth.disc)
        if len(truth.experts) > 1:
            scores["discrepancy"] = discrepancy(disc, truth)
    if "cup" in finds:
        scores |= _cup_scores(detection, truth, size)
    return scores


def _cup_scores(detection: Detection, truth: Labels, size: tuple[int, int]) -> Scores:
    """Score the part of the cup that lies in the method's disc, which is what `odexp predict` measures and saves."""
    cup, ratio = None, 0.0
    if (labels := detection.labels(size)) is not None and (labels.pixels == CUP).any():
        cup = View(labels.pixels == CUP, labels.frame)
        ratio = vertical_ratio(cup.pixels, labels.pixels > 0)
    if truth.disc is None or truth.cup is None:
        return {"vcdr": ratio}
    marked, actual = _masks(cup, truth.cup, size)
    overlaps, true_ratio = _overlaps(marked, actual, size), vcdr(truth.cup, truth.disc, size)
    scores = {"dice": overlaps["dice"], "aol": overlaps["aol"]} | surface_scores(marked, actual, truth.radius, size)
    bias = ratio - true_ratio
    ratios = {"vcdr": ratio, "vcdr_truth": true_ratio, "vcdr_error": abs(bias), "vcdr_bias": bias}
    return {f"cup_{name}": value for name, value in scores.items()} | ratios


def rater_agreement(truth: Labels, size: tuple[int, int]) -> Scores:
    """Return how well the experts agree, as means over every pair of them. With one expert there is nothing."""
    pairs = defaultdict(list)
    drawings = zip(truth.experts, truth.expert_cups or repeat(None), strict=False)
    for (disc, cup), (other_disc, other_cup) in combinations(drawings, 2):
        pairs["raters_dice"].append(overlap_scores(disc, other_disc, size)["dice"])
        if cup is not None and other_cup is not None:
            pairs["raters_cup_dice"].append(overlap_scores(cup, other_cup, size)["dice"])
            pairs["raters_vcdr_error"].append(abs(vcdr(cup, disc, size) - vcdr(other_cup, other_disc, size)))
    return {name: float(np.mean(values)) for name, values in pairs.items()}


def vcdr(cup: Region | None, disc: Region | None, size: tuple[int, int]) -> float:
    """Return the vertical ratio of the cup within the disc, on a (width, height) photograph, or 0 if one is missing."""
    if cup is None or disc is None:
        return 0.0
    window = window_around([disc], size)
    in_disc = pixels_in(disc, window)
    return vertical_ratio(pixels_in(cup, window) & in_disc, in_disc)


def overlap_scores(found: Region | None, truth: Contour, size: tuple[int, int], window: Frame | None = None) -> Scores:
    """Compute the overlap metrics of Fan's Eq. 5 to 9, with FPF = FP / (FP + TN).

    `accuracy` and `fpf` count the background of the searched `window`, or the photograph's if there is none.
    `accuracy_image` and `fpf_image` always count the photograph's.
    """
    return _overlaps(*_masks(found, truth, size), size, window)


def _masks(found: Region | None, truth: Contour, size: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """Return the pixels of both regions, in the smallest window of the photograph that holds them."""
    box = window_around([truth] if found is None else [found, truth], size)
    return pixels_in(found, box), pixels_in(truth, box)


def _overlaps(marked: np.ndarray, actual: np.ndarray, size: tuple[int, int], window: Frame | None = None) -> Scores:
    tp, fp, fn = (int(np.count_nonzero(mask)) for mask in (marked & actual, marked & ~actual, actual & ~marked))
    scores = {"aol": tp / max(tp + fp + fn, 1), "dice": 2 * tp / max(2 * tp + fp + fn, 1), "tpf": tp / max(tp + fn, 1)}
    whole = size[0] * size[1]
    searched = whole if window is None else window.width * window.height * window.step**2
    for suffix, pixels in (("", searched), ("_image", whole)):
        tn = max(pixels - tp - fp - fn, 0)
        scores |= {f"accuracy{suffix}": (tp + tn) / (tp + tn + fp + fn), f"fpf{suffix}": fp / max(fp + tn, 1)}
    return scores


def boundary_distance(first: Region, second: Region) -> float:
    """Return the mean distance from each region's edges to the other's, in pixels."""
    a, b = _edge_points(first), _edge_points(second)
    return (_mean_distance(a, b) + _mean_distance(b, a)) / 2


def _edge_points(region: Region) -> list[_Edge]:
    """Space points evenly along each edge of a region. The longest edge gets 128, and the others their share."""
    closed = [np.vstack([outline, outline[:1]]) @ (1, 1j) for outline in outlines_of(region)]
    distances = [np.concatenate([[0], np.cumsum(np.abs(np.diff(line)))]) for line in closed]
    longest = max(along[-1] for along in distances)
    edges = []
    for line, along in zip(closed, distances, strict=True):
        share = along[-1] / longest if longest else 1.0
        count = max(round(_EDGE_POINTS * share), 1)
        edges.append(_Edge(np.interp(np.linspace(0, along[-1], count, endpoint=False), along, line), share))
    return edges


def _mean_distance(edges: list[_Edge], others: list[_Edge]) -> float:
    """Return the distance to the nearest of the other edges, averaged over the length of these."""
    corners = np.concatenate([other.points for other in others])
    sides = np.concatenate([np.roll(other.points, -1) for other in others]) - corners
    means = []
    for edge in edges:
        offsets = edge.points[:, None] - corners
        along = np.clip((offsets * sides.conj()).real / np.maximum(np.abs(sides) ** 2, 1e-12), 0, 1)
        means.append(np.abs(offsets - along * sides).min(axis=1).mean())
    return float(np.average(means, weights=[edge.relative_length for edge in edges]))


def discrepancy(found: Region | None, truth: Labels) -> float:
    """Return Lowell's discrepancy (Fan's Eq. 10), the mean over 24 spokes of |found - experts' mean| / (SD + 0.5)."""
    experts = np.array([spoke_lengths(outline, truth.centre) for outline in truth.experts])
    lengths = np.zeros(N_SPOKES)
    if found is not None:
        lengths = np.max([spoke_lengths(outline, truth.centre) for outline in outlines_of(found)], axis=0)
    return float(np.mean(np.abs(lengths - experts.mean(axis=0)) / (experts.std(axis=0, ddof=1) + 0.5)))


def spoke_lengths(contour: Contour, centre: shapes.Point) -> np.ndarray:
    """Return how far from `centre` each spoke last crosses the contour, or 0. Spoke k is at 15 k degrees, y down."""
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
    scores["centre_error_radii"] = scores["centre_error"] / truth.radius
    if "fovea" in finds and truth.fovea is not None:
        error = float(np.hypot(*np.subtract(detection.fovea or middle, truth.fovea)))
        scores |= {"fovea_error": error, "fovea_error_radii": error / truth.radius}
        scores["fovea_rate"] = float(detection.fovea is not None and error <= truth.radius)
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
        scores["accuracy_with_misses"] = scores.get("classification_accuracy", scores["candidate_recall"])
    if detection.reconstruction_error is not None:
        scores["reconstruction_error"] = detection.reconstruction_error
    return scores
