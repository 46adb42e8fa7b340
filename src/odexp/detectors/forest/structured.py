"""Fan et al., "Optic Disk Detection in Fundus Image Based on Structured Learning", as published."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import cv2
import numpy as np
from annotated_types import Ge, Le, MultipleOf

from odexp.core.errors import InputError, SettingError
from odexp.core.estimator import Positive
from odexp.datasets.sample import Sample
from odexp.detectors.detection import Detection
from odexp.detectors.forest.base import ForestSegmenter
from odexp.imaging import drawing, shapes
from odexp.imaging.field import WORKING_WIDTH, working_field
from odexp.imaging.photograph import Photograph
from odexp.imaging.shapes import Point

if TYPE_CHECKING:
    from odexp.detectors.forest.crops import SquareCropper


@dataclass(kw_only=True, eq=False)
class StructuredForest(ForestSegmenter):
    """Crop around the located point, map the disc's edge with a structured forest, threshold it, and fit a circle."""

    threshold_factor: Positive = 0.618
    """The paper's f, which scales Otsu's threshold."""
    crop_size: Annotated[int, Ge(32), Le(2000), MultipleOf(2)] = 300
    working_width: Annotated[int, Ge(64)] | None = WORKING_WIDTH
    """The width that the field of view is scaled to. None keeps each photograph's own scale, as the paper does."""

    def check(self) -> None:
        super().check()
        if self.crop_size <= self.patch_size:
            raise SettingError(f"crop_size={self.crop_size} must be above patch_size={self.patch_size}")

    def cropper(self, n_samples: int = 1) -> "SquareCropper":
        from odexp.detectors.forest.crops import SquareCropper

        return SquareCropper(self.crop_size, self.working_width)

    def edge_map(self, rgb: np.ndarray) -> np.ndarray:
        """For each pixel of an 8-bit RGB crop with even sides, the share of votes (0 to 1) for the disc's edge."""
        from odexp.detectors.forest.crops import padded_channels
        from odexp.detectors.forest.trees import vote_edges

        if rgb.dtype != np.uint8 or rgb.shape[2:] != (3,) or not rgb.size or len(rgb) % 2 or rgb.shape[1] % 2:
            raise InputError(f"a crop must be 8-bit RGB with even sides, not {rgb.dtype} of shape {rgb.shape}")
        return vote_edges(self.trees_, padded_channels(rgb, self.patch_size), self.patch_size, self.label_size)

    def outline(self, photograph: Photograph, point: Point) -> Detection:
        from odexp.detectors.boundaries.hough import hough_circle

        crop = self.cropper().crop(photograph, point)
        edges = threshold_edges(self.edge_map(crop.pixels), self.threshold_factor)
        circle = hough_circle(edges, *radius_range(working_field(photograph, self.working_width).frame.size))
        if circle is None:
            return Detection(window=crop.frame)
        centre = crop.frame.point_in_photograph(circle.centre)
        disc = shapes.circle(centre, circle.radius * crop.frame.step)
        return Detection(centre=centre, disc=disc, confidence=circle.support, window=crop.frame)

    def stages(self, sample: Sample) -> dict[str, np.ndarray]:
        """8-bit pictures: located, crop, channels (13 tiles), edge_map, thresholded and circle."""
        from odexp.detectors.forest.channels import compute_channels
        from odexp.detectors.forest.pictures import as_grey, located_picture, tiles

        found = self.detect(sample)
        pictures = {"located": located_picture(sample.photograph, found)}
        if found.located is None:
            return pictures
        crop = self.cropper().crop(sample.photograph, found.located)
        edges = self.edge_map(crop.pixels)
        return pictures | {
            "crop": crop.pixels,
            "channels": tiles(compute_channels(crop.pixels)[0]),
            "edge_map": as_grey(edges),
            "thresholded": as_grey(threshold_edges(edges, self.threshold_factor)),
            "circle": drawing.draw(crop, [(found.disc, drawing.ANSWER_COLOUR)], thickness=2),
        }


def threshold_edges(edge_map: np.ndarray, factor: float) -> np.ndarray:
    """Eq. 1: the pixels above `factor` times Otsu's threshold."""
    levels = cv2.convertScaleAbs(edge_map, alpha=255 / max(float(edge_map.max()), 1e-9))
    otsu, _ = cv2.threshold(levels, 0, 1, cv2.THRESH_OTSU)
    return levels > factor * otsu


def radius_range(size: tuple[int, int]) -> tuple[int, int]:
    """Eq. 3 and 4: the radii to search in a picture of this size.

    >>> radius_range((2240, 1488))
    (51, 91)
    """
    smallest = round(0.013 * max(size) - 0.01 * min(size) + 37)
    return smallest, smallest + 40
