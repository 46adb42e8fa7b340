"""Walter et al. 2002: a watershed between a marker in the disc and a circle around it."""

from dataclasses import dataclass

import cv2
import numpy as np

from odexp.core.errors import SettingError
from odexp.detectors.baselines import base
from odexp.detectors.baselines.base import Blur, CropSegmenter, Length, Share
from odexp.imaging import shapes
from odexp.imaging.shapes import Contour


@dataclass(kw_only=True, eq=False)
class Walter(CropSegmenter):
    """Outline the disc by a watershed between a marker at the located point and a circle around it.

    Lengths are in pixels of the working scale, at which the field of view is 720 px wide.

    Parameters
    ----------
    locator : Detector
        Places the crop.
    green_share : float
        How much green is mixed with the red channel, from 0 to 1.
    vessel_width : int
        The diameter of the closing that removes the vessels.
    peak_width : int
        Bright peaks that are narrower than this, such as the cup, are levelled by an opening by reconstruction.
    blur : float
        The standard deviation of the Gaussian that smooths the picture.
    inner_radius, outer_radius : int
        The radii of the two markers.

    Examples
    --------
    >>> rgb = cv2.circle(np.full((300, 300, 3), 80, np.uint8), (150, 150), 60, (220, 180, 90), -1)
    >>> round(shapes.equivalent_radius(Walter().trace(rgb)))
    60
    """

    green_share: Share = 0.0
    vessel_width: Length = 21
    peak_width: Length = 61
    blur: Blur = 2.0
    inner_radius: Length = 15
    outer_radius: Length = 110

    def check(self) -> None:
        if self.inner_radius >= self.outer_radius:
            raise SettingError(f"inner_radius={self.inner_radius} must be below outer_radius={self.outer_radius}")

    def trace(self, rgb: np.ndarray) -> Contour | None:
        from skimage.morphology import reconstruction
        from skimage.segmentation import watershed

        closed = base.close_vessels(
            base.red_with_green(rgb, self.green_share).round().astype(np.uint8), self.vessel_width
        )
        levelled = reconstruction(cv2.erode(closed, base.round_element(self.peak_width)), closed)
        distance = base.distance_from_middle(len(rgb))
        markers = np.select([distance <= self.inner_radius, distance >= self.outer_radius], [1, 2])
        relief = base.gradient_magnitude(levelled.astype(np.float32), self.blur)
        return shapes.outline(watershed(relief, markers, mask=distance < self.outer_radius + 2) == 1)
