"""What the baselines have in common, which is Fan's crop and a few morphological steps."""

from dataclasses import dataclass
from typing import Annotated

import cv2
import numpy as np
from annotated_types import Ge, Le

from odexp.detectors.detection import Detection
from odexp.detectors.segmenter import Segmenter
from odexp.imaging import shapes
from odexp.imaging.field import DISC_RADIUS, WORKING_WIDTH, working_field
from odexp.imaging.frames import View
from odexp.imaging.photograph import Photograph
from odexp.imaging.shapes import Contour, Point

CROP_SIDE = 300
TYPICAL_RADIUS = DISC_RADIUS * WORKING_WIDTH
MIN_RADIUS, MAX_RADIUS = round(0.055 * WORKING_WIDTH), round(0.12 * WORKING_WIDTH)

Length = Annotated[int, Ge(1), Le(CROP_SIDE // 2)]
"""The annotation for a length in pixels of the working scale, at which the field of view is 720 px wide."""
Blur = Annotated[float, Ge(0.1), Le(30)]
Share = Annotated[float, Ge(0), Le(1)]


@dataclass(kw_only=True, eq=False)
class CropSegmenter(Segmenter):
    """The base of the methods that outline the disc within Fan's crop. A subclass writes `trace`."""

    def trace(self, rgb: np.ndarray) -> Contour | None:
        """Return the outline of the disc that covers the middle of a 300 x 300 crop, in the crop's pixels."""
        raise NotImplementedError

    def outline(self, photograph: Photograph, point: Point) -> Detection:
        crop = lit_crop(photograph, point)
        is_blank = (crop.pixels == crop.pixels[0, 0]).all()
        if is_blank or (traced := self.trace(crop.pixels)) is None:
            return Detection(window=crop.frame)
        disc = crop.frame.to_photograph(traced)
        return Detection(centre=shapes.centroid(disc), disc=disc, window=crop.frame)


def lit_crop(photograph: Photograph, point: Point) -> View:
    """Cut Fan's crop, and fill the dark surround from the nearest lit pixels so that its edge is no rival."""
    from scipy.ndimage import distance_transform_edt

    field = working_field(photograph)
    crop = field.crop(point, CROP_SIDE)
    inside = View(field.inside.astype(np.uint8), field.frame).resample(crop.frame, cv2.BORDER_CONSTANT)
    # The field is a convex hull, which takes in some of the surround beside a camera's notch.
    brightness = cv2.blur(crop.pixels, (5, 5)).max(axis=2)
    lit = cv2.erode(inside.pixels * (brightness >= 0.25 * np.median(brightness)), round_element(13))
    if lit.all() or not lit.any():
        return crop
    rows, columns = distance_transform_edt(lit == 0, return_distances=False, return_indices=True)
    return View(crop.pixels[rows, columns], crop.frame)


def round_element(diameter: int) -> np.ndarray:
    """Return a disc for OpenCV's morphology. Its width is odd, so that it shifts nothing."""
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (diameter | 1, diameter | 1))


def close_vessels(grey: np.ndarray, width: int) -> np.ndarray:
    return cv2.morphologyEx(grey, cv2.MORPH_CLOSE, round_element(width))


def red_with_green(rgb: np.ndarray, green_share: float) -> np.ndarray:
    return rgb @ np.array([1 - green_share, green_share, 0], np.float32)


def gradient_magnitude(grey: np.ndarray, sigma: float) -> np.ndarray:
    return np.hypot(*np.gradient(cv2.GaussianBlur(grey, None, sigma)))


def distance_from_middle(side: int) -> np.ndarray:
    offsets = np.arange(side) - (side - 1) / 2
    return np.hypot(offsets[:, None], offsets)
