"""Lowell et al.'s correlation filter, which Fan et al. use to place their crop."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, ClassVar

import cv2
import numpy as np
from annotated_types import Ge, Le

from odexp.core.estimator import Positive
from odexp.core.sharing import shared_in_memory
from odexp.datasets.sample import Sample
from odexp.detectors.base import Detector
from odexp.detectors.detection import Detection
from odexp.imaging.field import working_field
from odexp.imaging.frames import Frame, View
from odexp.imaging.photograph import Photograph

RADIUS = 10
"""The field is reduced until a typical disc has this radius, in pixels."""
_HALF_SIDE = 2 * RADIUS
_GREY = np.array([0.5, 0.25, 0.25], np.float32)


@dataclass(kw_only=True, eq=False)
class CorrelationLocator(Detector):
    """Locate the disc by its correlation with a template, after Lowell et al. (2004).

    The template is a Laplacian of Gaussian with a vertical channel cut out for the vessels. The method learns nothing,
    and gives a centre but no outline.

    Parameters
    ----------
    sigma : float
        The width of the Laplacian of Gaussian, in typical disc radii.
    channel_width : float
        The width of the channel, in typical disc radii.
    variance_floor : float
        What is added to each window's variance, so that flat regions can't correlate well. Its unit is the variance of
        the median window.
    vessel_weight : float
        How much the density of vertical vessels adds to the correlation. With 0, the filter works alone.

    Examples
    --------
    >>> import odexp
    >>> sample = odexp.load_dataset("synthetic", n_images=2, width=240, height=180)[0]
    >>> sample.truth.in_disc(CorrelationLocator().predict([sample])[0].centre)
    True
    """

    finds: ClassVar[tuple[str, ...]] = ()

    sigma: Annotated[float, Ge(0.1), Le(2)] = 0.75
    channel_width: Annotated[float, Ge(0), Le(2)] = 0.35
    variance_floor: Positive = 1.0
    vessel_weight: Annotated[float, Ge(0)] = 0.3

    def detect(self, sample: Sample) -> Detection:
        return _locate(self, sample.photograph)

    def response(self, photograph: Photograph) -> View | None:
        """Score each place in the field of view, with -inf outside it. Return None if there is no contrast."""
        field = working_field(photograph)
        step = field.frame.step * field.disc_radius / RADIUS
        size = (max(1, round(side * field.frame.step / step)) for side in field.frame.size)
        frame = Frame(field.frame.left, field.frame.top, step, *size)
        rgb = field.resample(frame).pixels.astype(np.float32)
        inside = View(field.inside * np.uint8(255), field.frame).resample(frame).pixels > 127
        # The field's rim is often dim or flared.
        trusted = cv2.erode(inside.astype(np.float32), np.ones((5, 5)), borderValue=0)
        grey = rgb @ _GREY
        if not trusted.any() or np.ptp(grey[trusted > 0]) < 1:
            return None
        score = self._correlation(grey, trusted) + self.vessel_weight * vertical_vessels(rgb[..., 1], trusted)
        return View(np.where(inside, score, -np.inf), frame)

    def _correlation(self, grey: np.ndarray, trusted: np.ndarray) -> np.ndarray:
        template, within = _template(self.sigma, self.channel_width), np.s_[_HALF_SIDE:-_HALF_SIDE]
        filled = _fill_outside(np.pad(grey, _HALF_SIDE), np.pad(trusted, _HALF_SIDE))
        detail = filled - cv2.blur(filled, template.shape)
        variance = (cv2.blur(detail**2, template.shape) - cv2.blur(detail, template.shape) ** 2)[within, within]
        floor = self.variance_floor * np.median(variance[trusted > 0]) + 1e-4
        return cv2.matchTemplate(detail, template, cv2.TM_CCORR) / np.sqrt(variance.clip(min=0) + floor)


@shared_in_memory
def _locate(locator: CorrelationLocator, photograph: Photograph) -> Detection:
    response = locator.response(photograph)
    if response is None:
        return Detection()
    row, column = np.unravel_index(response.pixels.argmax(), response.pixels.shape)
    return Detection(centre=response.frame.point_in_photograph((column, row)))


@lru_cache(maxsize=8)
def _template(sigma: float, channel_width: float) -> np.ndarray:
    """Make the template. Its product with a window, divided by that window's deviation, is Pearson's r."""
    y, x = np.mgrid[-_HALF_SIDE : _HALF_SIDE + 1, -_HALF_SIDE : _HALF_SIDE + 1]
    spread = (x**2 + y**2) / (2 * (sigma * RADIUS) ** 2)
    channel = np.clip(channel_width * RADIUS / 2 + 0.5 - np.abs(x), 0, min(1, channel_width * RADIUS))
    template = (1 - spread) * np.exp(-spread) * (1 - channel) - 0.2 * channel * np.exp(-spread / 2)
    return ((template - template.mean()) / (template.std() * template.size)).astype(np.float32)


def _fill_outside(grey: np.ndarray, trusted: np.ndarray) -> np.ndarray:
    """Continue the nearby brightness past the field's edge, which would otherwise be the strongest feature."""
    total, weight = (cv2.GaussianBlur(plane, (0, 0), 0.7 * RADIUS) for plane in (grey * trusted, trusted))
    return np.where(trusted > 0, grey, (total + 1e-4 * grey[trusted > 0].mean()) / (weight + 1e-4))


def vertical_vessels(green: np.ndarray, trusted: np.ndarray) -> np.ndarray:
    """Return the density of thin dark vertical lines, less half that of horizontal ones, scaled from -1 to 1.

    Both planes hold floats, at about the scale that `RADIUS` gives. Only lines where `trusted` is 1 are counted.
    """
    log_green, line = np.log(green + 10), np.ones((1, 3), np.uint8)
    vertical = cv2.morphologyEx(cv2.blur(log_green, (1, 3)), cv2.MORPH_BLACKHAT, line)
    horizontal = cv2.morphologyEx(cv2.blur(log_green, (3, 1)), cv2.MORPH_BLACKHAT, line.T)
    total, weight = (
        cv2.GaussianBlur(plane, (0, 0), 0.6 * RADIUS, sigmaY=1.6 * RADIUS, borderType=cv2.BORDER_CONSTANT)
        for plane in ((vertical - horizontal / 2) * trusted, trusted)
    )
    density = total / (weight + 0.2)
    return density / (np.abs(density).max() + 1e-9)
