"""Morales et al. 2013: the first principal component, a stochastic watershed, and a circle round its bright regions."""

from dataclasses import dataclass

import cv2
import numpy as np

from odexp.core.estimator import Count, Seed
from odexp.detectors.baselines import base
from odexp.detectors.baselines.base import Blur, CropSegmenter, Length
from odexp.detectors.baselines.fits import fit_circle
from odexp.imaging import shapes
from odexp.imaging.shapes import Contour

_STEP = 3  # The watersheds run at a third of the working scale, since a fitted circle needs no more.
_N_LEVELS = 12


@dataclass(kw_only=True, eq=False)
class Morales(CropSegmenter):
    """Part the crop into regions by a stochastic watershed, and fit a circle around the bright ones.

    Lengths are in pixels of the working scale, at which the field of view is 720 px wide.

    Parameters
    ----------
    locator : Detector
        Places the crop.
    vessel_width : int
        The diameter of the closing that removes the vessels.
    blur : float
        The standard deviation of the Gaussian that smooths the picture.
    n_watersheds : int
        How many watersheds make up the density of contours.
    n_markers : int
        How many random markers each watershed has, besides the disc's own.
    inner_radius : int
        The radius of the disc's marker.
    random_state : int
        The seed of the markers.

    Examples
    --------
    >>> import odexp
    >>> sample = odexp.load_dataset("synthetic", n_images=2, width=240, height=180)[0]
    >>> sample.truth.in_disc(Morales().fit([]).predict([sample])[0].centre)
    True
    """

    vessel_width: Length = 21
    blur: Blur = 2.0
    n_watersheds: Count = 15
    n_markers: Count = 30
    inner_radius: Length = 40
    random_state: Seed = 0

    def trace(self, rgb: np.ndarray) -> Contour | None:
        from skimage.segmentation import watershed

        closed = base.close_vessels(principal_grey(rgb), self.vessel_width)
        grey = cv2.resize(closed, None, fx=1 / _STEP, fy=1 / _STEP, interpolation=cv2.INTER_AREA)
        density = self.contour_density(grey)
        regions = watershed(density) - 1
        means = np.bincount(regions.ravel(), grey.ravel()) / np.maximum(np.bincount(regions.ravel()), 1)
        border = _best_border(means[regions], density)
        return None if border is None else fit_circle((border + 0.5) * _STEP - 0.5)

    def contour_density(self, grey: np.ndarray) -> np.ndarray:
        """Count how often each pixel parts two basins, over watersheds from random markers."""
        from skimage.segmentation import find_boundaries, watershed

        rng = np.random.default_rng(self.random_state)
        relief = base.gradient_magnitude(grey, self.blur / _STEP)
        inner = base.distance_from_middle(len(grey)) * _STEP <= self.inner_radius
        counts = np.zeros_like(grey)
        for _ in range(self.n_watersheds):
            markers = np.zeros(grey.shape, np.int32)
            markers.flat[rng.integers(markers.size, size=self.n_markers)] = 2 + np.arange(self.n_markers)
            counts += find_boundaries(watershed(relief, np.where(inner, 1, markers)))
        return cv2.GaussianBlur(counts, None, 1.0)


def principal_grey(rgb: np.ndarray) -> np.ndarray:
    """Return the colours' first principal component, signed so that brighter is higher."""
    axis = np.linalg.eigh(np.cov(rgb[::_STEP, ::_STEP].reshape(-1, 3).T))[1][:, -1]
    return rgb @ (axis * np.copysign(1, axis.sum())).astype(np.float32)


def _best_border(brightness: np.ndarray, density: np.ndarray) -> Contour | None:
    """Of the brightness levels that leave a disc's area, take the one whose border has the densest contours."""
    near = base.distance_from_middle(len(brightness)) * _STEP < 1.2 * base.MAX_RADIUS
    shares = (np.linspace(base.MIN_RADIUS, base.MAX_RADIUS, _N_LEVELS) / (1.2 * base.MAX_RADIUS)) ** 2
    levels = np.unique(np.quantile(brightness[near], 1 - shares))
    borders = [border for level in levels if (border := shapes.outline((brightness >= level) & near)) is not None]
    return max(borders, key=lambda border: density[*border.round().astype(int).T[::-1]].mean(), default=None)
