"""The square around the disc that Fan et al. work on."""

from dataclasses import dataclass

import cv2
import numpy as np

from odexp.core.sharing import shared_in_memory
from odexp.datasets.sample import Sample
from odexp.detectors.forest.channels import compute_channels
from odexp.imaging.field import working_field
from odexp.imaging.frames import View
from odexp.imaging.photograph import Photograph
from odexp.imaging.shapes import Point, rasterise


@dataclass(frozen=True)
class SquareCropper:
    crop_size: int
    working_width: int | None

    def crop(self, photograph: Photograph, point: Point) -> View:
        return working_field(photograph, self.working_width).crop(point, self.crop_size)

    def labelled_crop(self, sample: Sample) -> tuple[np.ndarray, np.ndarray]:
        """Return the RGB crop around the labelled centre, and its mask of the disc."""
        crop = self.crop(sample.photograph, sample.truth.centre)
        return crop.pixels, rasterise(crop.frame.from_photograph(np.asarray(sample.truth.disc)), crop.frame.size)

    def examples(self, sample: Sample) -> list[tuple[np.ndarray, np.ndarray]]:
        rgb, mask = self.labelled_crop(sample)
        return [(compute_channels(rgb), mask)]


@shared_in_memory
def padded_channels(rgb: np.ndarray, patch_size: int) -> np.ndarray:
    """Compute the channels of a crop that is first mirrored outwards by half a patch."""
    return compute_channels(cv2.copyMakeBorder(rgb, *[patch_size // 2] * 4, cv2.BORDER_REFLECT))
