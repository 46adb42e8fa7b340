"""Say whether a disc can be measured, and how far its cup-to-disc ratio may lie from an expert's.

The difference from an expert is taken to follow a logistic distribution. Its mean size is the error that the outliner
expects, times one factor that is measured on photographs which the outliner was not trained on.
"""

import math

import cv2
import numpy as np

from odexp.detectors.network.inputs import Flaw
from odexp.imaging import shapes
from odexp.imaging.field import Field
from odexp.imaging.shapes import Contour, Point

TOLERANCE = 0.1
"""`confidence` is the probability that the ratio lies within this of an expert's."""
COVERAGE = 0.9
_MEAN_SIZE = 2 * math.log(2)  # of a logistic variable of scale 1

CUT_OFF = "the disc is cut off by the edge of the photograph or of its field of view"
UNCLEAR_CUP = "the edge of the cup can't be made out"
FLAWS = {
    Flaw.BLURRED: "the disc is too blurred or hazy to measure",
    Flaw.COARSE: "the disc is too coarse or noisy to measure",
    Flaw.BRIGHT: "the disc is too overexposed to measure",
    Flaw.DARK: "the disc is too dark to measure",
    Flaw.HIDDEN: "part of the disc is hidden",
}


def two_discs(outlined: Point, other: Point) -> str:
    """Return the message for a picture of two eyes."""
    places = [f"({x:.0f}, {y:.0f})" for x, y in (outlined, other)]
    return f"there are two discs, at {places[0]} and {places[1]}; crop the picture to one eye"


def ratio_of(cup: Contour | None, disc: Contour | None) -> float:
    """Return the cup's height over the disc's, in rows of pixels, or 0 if either is missing."""
    if cup is None or disc is None:
        return 0.0
    cup_rows, disc_rows = (math.floor(line[:, 1].max()) - math.floor(line[:, 1].min()) for line in (cup, disc))
    return cup_rows / max(disc_rows, 1)


def chance_within_tolerance(error: float) -> float:
    """Return the probability that a ratio with this expected error lies within `TOLERANCE` of an expert's.

    >>> round(chance_within_tolerance(0.04), 2)
    0.94
    """
    return math.tanh(TOLERANCE * _MEAN_SIZE / error / 2)


def interval(ratio: float, error: float) -> tuple[float, float]:
    """Return the interval that holds an expert's ratio with the probability `COVERAGE`.

    >>> [round(end, 2) for end in interval(0.5, 0.04)]
    [0.42, 0.58]
    """
    reach = 2 * math.atanh(COVERAGE) * error / _MEAN_SIZE
    return max(ratio - reach, 0.0), min(ratio + reach, 1.0)


def is_cut_off(disc: Contour, field: Field) -> bool:
    """Return whether a good part of the disc's edge lies at or beyond the edge of the field of view."""
    centre = np.array(shapes.centroid(disc))
    edge = field.frame.from_photograph(centre + 1.03 * (disc - centre)).astype(np.float32)
    lit = cv2.remap(field.inside.view(np.uint8), edge[None], None, cv2.INTER_NEAREST, borderMode=cv2.BORDER_CONSTANT)
    return bool(lit.mean() < 0.88)
