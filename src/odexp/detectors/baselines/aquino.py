"""Aquino et al. 2010: Prewitt edges of the red and green channels, fitted with a circle or an ellipse."""

from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

import cv2
import numpy as np

from odexp.core.estimator import Positive
from odexp.detectors.baselines.base import MAX_RADIUS, MIN_RADIUS, CropSegmenter, Length, round_element
from odexp.detectors.baselines.fits import Minimisation, fit_ellipse
from odexp.imaging import shapes
from odexp.imaging.shapes import Contour

if TYPE_CHECKING:
    from odexp.detectors.boundaries.hough import Circle

_PREWITT = np.array([[-1, 0, 1]] * 3, np.float32)
_MAX_FITTED_POINTS = 1000


@dataclass(kw_only=True, eq=False)
class AquinoCircle(CropSegmenter):
    """Fit a circle to the edges of the red or the green channel, whichever supports its circle better.

    Lengths are in pixels of the working scale, at which the field of view is 720 px wide.

    Parameters
    ----------
    locator : Detector
        Places the crop.
    line_length : int
        The length of the turning line that closes the vessels.
    mean_filter : int
        The side of the filter that smooths the channel.
    erosion : int
        The diameter of the disc that clears specks from the edges.

    Examples
    --------
    >>> rgb = cv2.circle(np.full((300, 300, 3), 80, np.uint8), (150, 150), 60, (220, 180, 90), -1)
    >>> round(shapes.equivalent_radius(AquinoCircle().trace(rgb)), -1)
    60.0
    """

    line_length: Length = 27
    mean_filter: Length = 11
    erosion: Length = 3

    def edges(self, channel: np.ndarray) -> np.ndarray:
        """Return the boolean map of the edges in one 8-bit channel of the crop."""
        closed = np.max([cv2.morphologyEx(channel, cv2.MORPH_CLOSE, line) for line in _lines(self.line_length)], axis=0)
        magnitude = prewitt(cv2.blur(closed.astype(np.float32), (self.mean_filter | 1,) * 2))
        levels = cv2.normalize(magnitude, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
        return cv2.erode(cv2.threshold(levels, 0, 1, cv2.THRESH_OTSU)[1], round_element(self.erosion)) > 0

    def trace(self, rgb: np.ndarray) -> Contour | None:
        from odexp.detectors.boundaries.hough import hough_circle

        found = []
        for channel in cv2.split(rgb)[:2]:
            edges = self.edges(channel)
            if circle := hough_circle(edges, MIN_RADIUS, MAX_RADIUS):
                found.append((circle, edges))
        if not found:
            return None
        return self.shape(*max(found, key=lambda pair: pair[0].support))

    def shape(self, circle: "Circle", edges: np.ndarray) -> Contour:
        return shapes.circle(circle.centre, circle.radius)


@dataclass(kw_only=True, eq=False)
class AquinoEllipse(AquinoCircle):
    """Fit an ellipse to the edges of `AquinoCircle`. If it is not of a disc's size, the circle is the answer.

    Parameters
    ----------
    minimisation : {"geometric", "unit_norm", "bookstein", "trace"}
        What the fit minimises, as `fit_ellipse` describes.
    band : float or None
        Only the edges this near the circle, as a share of its radius, are fitted. With None, all of them are.
    locator, line_length, mean_filter, erosion
        These are as in `AquinoCircle`.

    Examples
    --------
    >>> rgb = cv2.ellipse(np.full((300, 300, 3), 80, np.uint8), (150, 150), (55, 60), 0, 0, 360, (220, 180, 90), -1)
    >>> np.ptp(AquinoEllipse().trace(rgb), axis=0).round(-1).tolist()
    [110.0, 120.0]
    """

    minimisation: Minimisation = "geometric"
    band: Positive | None = 0.2

    def shape(self, circle: "Circle", edges: np.ndarray) -> Contour:
        points = np.argwhere(edges)[:, ::-1].astype(float)
        if self.band is not None:
            # A band of less than a pixel could hold none of the edges that voted for the circle.
            reach = max(self.band * circle.radius, 1)
            points = points[np.abs(np.hypot(*(points - circle.centre).T) - circle.radius) <= reach]
        ellipse = fit_ellipse(points[:: len(points) // _MAX_FITTED_POINTS + 1], self.minimisation)
        if ellipse is None or np.ptp(ellipse, axis=0).max() > len(edges):
            return super().shape(circle, edges)
        return ellipse


def prewitt(grey: np.ndarray) -> np.ndarray:
    """Return the magnitude of Prewitt's gradient."""
    return np.hypot(cv2.filter2D(grey, cv2.CV_32F, _PREWITT), cv2.filter2D(grey, cv2.CV_32F, _PREWITT.T))


@cache
def _lines(length: int) -> list[np.ndarray]:
    """Make lines for OpenCV's morphology, 20 degrees apart and each symmetric about its middle."""
    half, lines = length // 2, []
    for angle in np.radians(range(0, 180, 20)):
        line = np.zeros((2 * half + 1, 2 * half + 1), np.uint8)
        steps = np.outer([np.sin(angle), np.cos(angle)], np.arange(-half, half + 1)).round().astype(int)
        line[tuple(half + steps)] = 1
        lines.append(line)
    return lines
