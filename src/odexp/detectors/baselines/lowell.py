"""Lowell et al. 2004: a global ellipse locked to the temporal edge, then a local contour that deforms around it."""

from dataclasses import dataclass

import cv2
import numpy as np

from odexp.core.estimator import Positive
from odexp.detectors.baselines import base
from odexp.detectors.baselines.base import Blur, CropSegmenter, Length, Share
from odexp.imaging.shapes import Contour

_N_SPOKES = 24
_ASPECT = 1.03  # Discs are a little taller than wide.
_ANGLES = np.linspace(0, 2 * np.pi, _N_SPOKES, endpoint=False)
_SPOKES = np.cos(_ANGLES) + 1j * _ASPECT * np.sin(_ANGLES)  # Points are complex numbers here, x + iy.
_N_ITERATIONS = 10
_LOCK = 20  # The global model may leave the temporal edge by this many pixels.


@dataclass(kw_only=True, eq=False)
class Lowell(CropSegmenter):
    """Fit an ellipse that is locked to the disc's temporal edge, and then let 24 points on it move to nearby edges.

    Lengths are in pixels of the working scale, at which the field of view is 720 px wide.

    Parameters
    ----------
    locator : Detector
        Places the crop.
    green_share : float
        How much green is mixed with the red channel, from 0 to 1.
    vessel_width : int
        The diameter of the closing that removes the vessels.
    blur : float
        The standard deviation of the Gaussian that smooths the picture.
    reach : int
        How far along its spoke a point looks for an edge.
    stiffness : float
        How strongly the points keep to the ellipse and to their neighbours.

    Examples
    --------
    >>> rgb = cv2.circle(np.full((300, 300, 3), 80, np.uint8), (150, 150), 60, (220, 180, 90), -1)
    >>> np.ptp(Lowell().trace(rgb), axis=0).round(-1).tolist()
    [120.0, 120.0]
    """

    green_share: Share = 0.0
    vessel_width: Length = 15
    blur: Blur = 2.0
    reach: Length = 9
    stiffness: Positive = 1.0

    def trace(self, rgb: np.ndarray) -> Contour | None:
        grey = base.red_with_green(rgb, self.green_share)
        smooth = cv2.GaussianBlur(base.close_vessels(grey, self.vessel_width), None, self.blur)
        down, across = np.gradient(smooth)
        gradient = across + 1j * down
        # The gradient is saturated, so that a faint rim all the way round outweighs a strong edge on one side.
        gradient /= np.abs(gradient) + np.percentile(np.abs(gradient), 90) + 1e-6
        centre, radius = _fit_global_model(gradient, _temporal_side(rgb))
        radii = self.deform(gradient, centre, radius)
        # Trigonometric interpolation gives a smooth outline through the 24 points.
        points = centre + _upsample(radii) * (_upsample(_SPOKES.real) + 1j * _upsample(_SPOKES.imag))
        return np.column_stack([points.real, points.imag])

    def deform(self, gradient: np.ndarray, centre: complex, radius: float) -> np.ndarray:
        """Return each spoke's radius. A point on a strong edge follows it, and one on a weak edge follows the model."""
        offsets, spokes = np.arange(-self.reach, self.reach + 0.5, 0.5), np.arange(_N_SPOKES)
        bend = np.roll(np.eye(_N_SPOKES), 1, axis=0) - np.eye(_N_SPOKES)
        tension = self.stiffness * (bend.T @ bend + 0.1 * np.eye(_N_SPOKES))
        departures = np.zeros(_N_SPOKES)
        for _ in range(_N_ITERATIONS):
            tried = departures + offsets[:, None]
            strengths = _edge_strength(gradient, centre + (radius + tried) * _SPOKES)
            best = strengths.argmax(axis=0)
            pull = strengths[best, spokes].clip(min=0)
            departures = np.linalg.solve(tension + np.diag(pull), pull * tried[best, spokes])
        return radius + departures


def _edge_strength(gradient: np.ndarray, points: np.ndarray, spokes: np.ndarray = _SPOKES) -> np.ndarray:
    """Measure how fast the picture darkens outwards along each spoke. Vessels run that way, so they count little."""
    rows, columns = (part.round().astype(int).clip(0, len(gradient) - 1) for part in (points.imag, points.real))
    return -(gradient[rows, columns] * spokes.conj()).real


def _temporal_side(rgb: np.ndarray) -> int:
    """Return 1 for right or -1 for left. The temporal half has fewer vessels, so it is brighter in green."""
    near = np.where(base.distance_from_middle(len(rgb)) < base.TYPICAL_RADIUS, rgb[..., 1], 0)
    left, right = np.hsplit(near, 2)
    return 1 if right.sum() > left.sum() else -1


def _fit_global_model(gradient: np.ndarray, side: int) -> tuple[complex, float]:
    """Find the temporal edge with a disc of typical size, then the best ellipse that passes near that edge."""
    shifts = np.arange(-40, 41, 2)
    middle = (len(gradient) - 1) / 2 * (1 + 1j)
    centres = middle + (shifts + 1j * shifts[:, None]).ravel()
    temporal = _SPOKES[side * _SPOKES.real > 0.6]
    locks = _edge_strength(gradient, centres[:, None] + base.TYPICAL_RADIUS * temporal, temporal).sum(axis=1)
    edge = centres[locks.argmax()].real + side * base.TYPICAL_RADIUS
    radii = np.arange(base.MIN_RADIUS, base.MAX_RADIUS + 1, 2)
    centre, radius = np.broadcast_arrays(centres[:, None], radii)
    near = np.abs(centre.real + side * radius - edge) <= _LOCK
    centre, radius = centre[near], radius[near]
    best = _edge_strength(gradient, centre[:, None] + radius[:, None] * _SPOKES).sum(axis=1).argmax()
    return complex(centre[best]), float(radius[best])


def _upsample(values: np.ndarray, factor: int = 5) -> np.ndarray:
    return np.fft.irfft(np.fft.rfft(values)[:-1], factor * len(values)) * factor
