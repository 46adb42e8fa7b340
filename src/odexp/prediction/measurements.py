"""The sizes, ratios and angles of a disc and its cup, counted on their pixels. docs/measurements.md defines each."""

import math
from typing import Literal

import cv2
import numpy as np

from odexp.imaging.frames import View
from odexp.imaging.masks import CUP
from odexp.imaging.shapes import Point

Measurements = dict[str, float | None]
"""Values by the name of their column in results.csv. What can't be known is left out, or is None."""

_DIGITS = 2
_RATIO_DIGITS = 4


def measure(
    labels: View | None, centre: Point, fovea: Point | None, eye: Literal["left", "right"] | None
) -> Measurements:
    """Measure a disc.

    Parameters
    ----------
    labels : View or None
        0 (background), 128 (rim) and 255 (cup) in a window of the photograph's own pixels.
    centre : (x, y)
        Stands for the disc's centroid if there are no labels.
    fovea : (x, y) or None
        Where the fovea is. It tells which side of the disc is the temporal one.
    eye : {"left", "right"} or None
        Tells the temporal side if the fovea doesn't.

    Returns
    -------
    dict
        Lengths in pixels, areas in square pixels and angles in degrees, by column.

    Examples
    --------
    >>> from odexp.imaging.frames import Frame
    >>> pixels = np.full((10, 8), 128, np.uint8)
    >>> pixels[2:6, 1:5] = 255
    >>> found = measure(View(pixels, Frame(0, 0, 1, 8, 10)), (3.5, 4.5), None, "left")
    >>> found["vcdr"], found["hcdr"], found["rim_inferior"], found["rim_temporal"]
    (0.4, 0.5, 4.0, 3.0)
    """
    if labels is None or not labels.pixels.any():
        return _fovea_position(centre, fovea)
    disc, cup = labels.pixels > 0, labels.pixels == CUP
    moments = cv2.moments(disc.view(np.uint8))
    x, y = moments["m10"] / moments["m00"], moments["m01"] / moments["m00"]
    centroid = x + labels.frame.left, y + labels.frame.top
    side = _temporal_side(centroid, fovea, eye)

    found: Measurements = {"disc_width": _width(disc), "disc_height": _height(disc), "disc_area": _area(disc)}
    found |= _ellipse(moments, side) | _fovea_position(centroid, fovea)
    if cup.any():
        found |= {"cup_width": _width(cup), "cup_height": _height(cup), "cup_area": _area(cup)}
        found["vcdr"] = round(vertical_ratio(cup, disc), _RATIO_DIGITS)
        found["hcdr"] = round(_width(cup) / _width(disc), _RATIO_DIGITS)
        found["acdr"] = round(_area(cup) / _area(disc), _RATIO_DIGITS)
        found |= _rims(labels.pixels, (x, y), side)
    return found


def vertical_ratio(cup: np.ndarray, disc: np.ndarray) -> float:
    """Return the cup's height over the disc's, from two boolean masks."""
    return _height(cup) / max(_height(disc), 1)


def _height(inside: np.ndarray) -> int:
    return int(np.count_nonzero(inside.any(axis=1)))


def _width(inside: np.ndarray) -> int:
    return int(np.count_nonzero(inside.any(axis=0)))


def _area(inside: np.ndarray) -> int:
    return int(np.count_nonzero(inside))


def _temporal_side(centroid: Point, fovea: Point | None, eye: str | None) -> int | None:
    """Return 1 if the temporal side is on the right of the picture, as in a left eye, and -1 if it is on the left."""
    if fovea is not None:
        across, down = fovea[0] - centroid[0], fovea[1] - centroid[1]
        if abs(across) > abs(down):
            return 1 if across > 0 else -1
    return {"left": 1, "right": -1}.get(eye or "")


def _fovea_position(centroid: Point, fovea: Point | None) -> Measurements:
    if fovea is None:
        return {}
    across, down = abs(fovea[0] - centroid[0]), fovea[1] - centroid[1]
    return {
        "disc_fovea_distance": round(math.hypot(across, down), _DIGITS),
        "disc_fovea_angle": _rounded_angle(math.atan2(down, across)),
    }


def _ellipse(moments: dict[str, float], side: int | None) -> Measurements:
    """Measure the ellipse that has the disc's second moments."""
    across, down, mixed = moments["mu20"], moments["mu02"], moments["mu11"]
    total, difference = across + down, math.hypot(down - across, 2 * mixed)
    if total <= 0:  # a single pixel
        return {}
    ovality = round(math.sqrt(max(total - difference, 0) / (total + difference)), _RATIO_DIGITS)
    if side is None or ovality == 1:  # a circle has no long axis
        return {"ovality": ovality}
    torsion = _rounded_angle(side * math.atan2(-2 * mixed, down - across) / 2)
    return {"ovality": ovality, "torsion": 90.0 if torsion == -90 else torsion}


def _rounded_angle(radians: float) -> float:
    return round(math.degrees(radians), _DIGITS) + 0.0  # adding zero turns -0.0 into 0.0


def _rims(labels: np.ndarray, centroid: Point, side: int | None) -> Measurements:
    superior, inferior = _rim_widths(labels.T, centroid[0])
    found: Measurements = {"rim_superior": superior, "rim_inferior": inferior}
    if side is None:
        return found
    left, right = _rim_widths(labels, centroid[1])
    nasal, temporal = (left, right) if side > 0 else (right, left)
    found |= {"rim_nasal": nasal, "rim_temporal": temporal}
    if superior is not None and inferior is not None and nasal is not None and temporal is not None:
        found["isnt"] = inferior >= superior >= nasal >= temporal
    return found


def _rim_widths(labels: np.ndarray, y: float) -> tuple[float, float] | tuple[None, None]:
    """Return the rim's width before and after the cup on the horizontal at `y`, or Nones if that misses the cup.

    The horizontal runs between two rows of pixels. Weighing both gives a mirrored disc just the same widths.
    """
    y = round(y, 6)
    before = after = total = 0.0
    for row in {math.floor(y), math.ceil(y)}:
        cup = np.flatnonzero(labels[row] == CUP)
        if len(cup):
            weight = 1 - abs(y - row)
            before += weight * int(np.count_nonzero(labels[row, : cup[0]]))
            after += weight * int(np.count_nonzero(labels[row, cup[-1] + 1 :]))
            total += weight
    if not total:
        return None, None
    return round(before / total, _DIGITS), round(after / total, _DIGITS)
