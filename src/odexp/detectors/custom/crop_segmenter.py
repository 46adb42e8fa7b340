"""The base of the methods that mark the disc and the cup in a crop, as most networks do."""

import math
from dataclasses import dataclass
from typing import Annotated

import cv2
import numpy as np
from annotated_types import Ge, Le

from odexp.core.errors import InputError
from odexp.detectors.detection import Detection
from odexp.detectors.network import inputs
from odexp.detectors.segmenter import Segmenter
from odexp.imaging import shapes
from odexp.imaging.field import DISC_RADIUS, WORKING_WIDTH, working_field
from odexp.imaging.frames import Frame
from odexp.imaging.photograph import Photograph
from odexp.imaging.shapes import Point

_WELL_PLACED = 0.2
"""A crop whose centre and radius were right to this fraction of the radius is like those of training."""


@dataclass(kw_only=True, eq=False)
class CropSegmenter(Segmenter):
    """The base class of a method that is trained on `DiscCrops`, and is shown such crops of new photographs.

    A subclass writes `fit_outline` and `logits`. The answer is the largest region whose logits are above 0, with its
    holes filled, in the photograph's own pixels. If that shows the crop to be badly placed, it is cut once more.

    Parameters
    ----------
    locator : Detector
        Finds the disc. The crop's scale comes from its outline or, if it gives none, from the field of view's width.
    crop_size : int
        The side of a crop, in pixels.

    Examples
    --------
    >>> import odexp
    >>> from odexp.detectors.oracle import OracleLocator
    >>> class Bright(CropSegmenter):
    ...     def logits(self, image):
    ...         return image[1:2] - 0.5
    >>> samples = odexp.load_dataset("synthetic", n_images=2, width=240, height=180).samples
    >>> found, _ = Bright(locator=OracleLocator()).fit(samples).predict(samples)
    >>> samples[0].truth.in_disc(found.centre)
    True
    """

    crop_size: Annotated[int, Ge(16), Le(1024)] = 128

    def logits(self, image: np.ndarray) -> np.ndarray:
        """Mark the disc, and perhaps the cup, in one crop.

        Parameters
        ----------
        image : float32 array of shape (3, crop_size, crop_size)
            The crop, as `DiscCrops` gives it.

        Returns
        -------
        array of shape (1 or 2, side, side)
            Values that are above 0 in the disc and, if `finds` has "cup", in the cup. They cover the crop, at any
            resolution.
        """
        raise NotImplementedError

    def outline(self, photograph: Photograph, point: Point) -> Detection:
        typical_radius = DISC_RADIUS * WORKING_WIDTH * working_field(photograph).frame.step
        return self._outline_twice(photograph, point, typical_radius)

    def outline_located(self, photograph: Photograph, point: Point, located: Detection) -> Detection:
        if located.disc is None:
            return self.outline(photograph, point)
        return self._outline_twice(photograph, point, shapes.equivalent_radius(located.disc))

    def _outline_twice(self, photograph: Photograph, point: Point, radius: float) -> Detection:
        found = self._outline_once(photograph, point, radius)
        if found.disc is None or found.centre is None:
            return found
        own_radius = shapes.equivalent_radius(found.disc)
        if max(math.dist(found.centre, point), abs(own_radius - radius)) < _WELL_PLACED * radius:
            return found
        return self._outline_once(photograph, found.centre, float(np.clip(own_radius, radius / 1.5, 1.5 * radius)))

    def _outline_once(self, photograph: Photograph, centre: Point, radius: float) -> Detection:
        frame = Frame.around(centre, inputs.CROP_RADII * max(radius, 1) / self.crop_size, self.crop_size)
        crop = photograph.decode(frame.step).resample(frame, cv2.BORDER_REFLECT)
        logits = np.asarray(self.logits(inputs.crop_input(crop.pixels)[:3]), np.float32)
        n_planes = 2 if "cup" in self.finds else 1
        if logits.ndim != 3 or len(logits) < n_planes or logits.shape[1] != logits.shape[2]:
            name = type(self).__name__
            raise InputError(f"{name}.logits must return the shape ({n_planes}, side, side), not {logits.shape}")
        cells = Frame(frame.left, frame.top, frame.step * frame.width / logits.shape[1], *logits.shape[1:])
        disc = shapes.outline(logits[0], 0)
        if disc is None:
            return Detection(window=frame)
        cup = shapes.outline(np.minimum(logits[0], logits[1]), 0) if "cup" in self.finds else None
        if cup is None or not shapes.contains(disc, shapes.centroid(cup)):
            return Detection(disc=cells.to_photograph(disc), window=frame)
        return Detection(disc=cells.to_photograph(disc), cup=cells.to_photograph(cup), window=frame)
