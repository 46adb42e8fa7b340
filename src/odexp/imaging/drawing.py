"""Draw outlines over a photograph, quickly enough for every cell and every input."""

from collections.abc import Iterable

import cv2
import numpy as np

from odexp.imaging.frames import View
from odexp.imaging.shapes import Contour, Point

Colour = tuple[int, int, int]

# These can be told apart from one another, and from an orange fundus, with any kind of colour vision.
LABEL_COLOUR: Colour = (255, 255, 255)
ANSWER_COLOUR: Colour = (0, 200, 255)
CUP_COLOUR: Colour = (0, 40, 200)

# Curves take Okabe and Ito's palette, which every kind of colour vision can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")

_SUBPIXEL_BITS = 4


def draw(view: View, marks: Iterable[tuple[Contour | Point | None, Colour]], thickness: int = 1) -> np.ndarray:
    """Return a copy of an RGB view with contours outlined and points crossed. Both are in the photograph's pixels."""
    canvas = np.array(view.pixels, order="C")
    arm = 5 * thickness
    for shape, colour in marks:
        if shape is None:
            continue
        points = view.frame.from_photograph(shape)
        lines = [points] if points.ndim == 2 else list(points + arm * np.array([[[-1, 0], [1, 0]], [[0, -1], [0, 1]]]))
        fixed = [np.round(line * 2**_SUBPIXEL_BITS).astype(np.int32) for line in lines]
        cv2.polylines(canvas, fixed, True, colour, thickness, cv2.LINE_AA, _SUBPIXEL_BITS)
    return canvas


def encode(rgb: np.ndarray, suffix: str = ".jpg") -> bytes:
    return cv2.imencode(suffix, cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))[1].tobytes()
