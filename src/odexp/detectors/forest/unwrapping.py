"""The disc's surroundings in log-polar coordinates, where its rim is a near-vertical line with the disc to the left."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from odexp.datasets.sample import Sample
from odexp.detectors.forest.channels import compute_channels, triangle_blur
from odexp.imaging.field import Field, working_field
from odexp.imaging.shapes import rasterise

N_ANGLES = 256
N_RADII = 66
INNER_RADIUS = 0.4
"""The radius of the first column, in typical disc radii. The last column is at two of them."""
_STEP = 2 * np.pi / N_ANGLES  # The angle and the logarithm of the radius have one step, which keeps shapes.
_MEAN_COLOUR = np.array([190, 110, 70])


@dataclass(frozen=True, eq=False)
class Unwrapping:
    """A log-polar view about `centre`, which is in a field's pixels. Its rows are angles and its columns radii."""

    field: Field
    centre: np.ndarray
    radius: float
    mirror: tuple[int, int]
    """These are the signs of x and y. Row 0 points along x."""

    @classmethod
    def about(cls, field: Field, centre: np.ndarray, scale: float = 1, turn: int = 1) -> Self:
        """Unwrap from the paler side, which is the temporal one, so that left and right eyes look alike."""
        radius = field.disc_radius
        green = cv2.getRectSubPix(field.pixels, (2 * round(radius), round(radius)), tuple(centre))[..., 1]
        left, right = np.hsplit(green, 2)
        return cls(field, centre, radius * scale, (1 if right.mean() > left.mean() else -1, turn))

    def to_field(self, rows: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        radii, angles = INNER_RADIUS * self.radius * np.exp(columns * _STEP), rows * _STEP
        x, y = self.mirror[0] * np.cos(angles), self.mirror[1] * np.sin(angles)
        return self.centre[0] + radii * x, self.centre[1] + radii * y

    def unwrap(self, pixels: np.ndarray, margin: int = 0) -> np.ndarray:
        """Resample an image of the field's size to (N_ANGLES, N_RADII), with `margin` more pixels on every side."""
        x, y = self.to_field(*np.ogrid[-margin : N_ANGLES + margin, -margin : N_RADII + margin])
        return cv2.remap(pixels, np.float32(x), np.float32(y), cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)

    def channels(self, margin: int, overexposed: float = 0) -> np.ndarray:
        """Compute Fan's 13 channels of the colour-balanced picture, 4 of it without vessels, and 2 of position.

        For training, red can be clipped in an `overexposed` share of the pixels, as it is in many photographs.
        """
        rgb = self.unwrap(self.field.pixels, margin)
        if overexposed:
            ceiling = np.quantile(rgb[margin:-margin:2, margin:-margin:2, 0], 1 - overexposed)
            rgb[..., 0] = np.minimum(rgb[..., 0], ceiling)
        mean = np.array(cv2.mean(rgb[margin:-margin, margin:-margin])[:3])
        rgb = cv2.transform(rgb, np.diag(_MEAN_COLOUR / (mean + 5)))
        small = cv2.resize(rgb, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        # Vessels leave the disc along the rows, so closing down the columns removes them and keeps the rim.
        red, green, blue = cv2.split(cv2.morphologyEx(small, cv2.MORPH_CLOSE, np.ones((9, 1), np.uint8)))
        slope = 128 + cv2.Sobel(red + np.float32(0.5) * green, -1, 1, 0)
        rows, columns = np.indices(red.shape)
        position = (columns * 255 / (red.shape[1] - 1), 127 + 127 * np.cos((2 * rows - margin) * _STEP))
        planes = np.clip([red, green, blue, slope, *position], 0, 255).astype(np.uint8)
        blurred = [[triangle_blur(plane, radius) for plane in planes] for radius in (1, 4)]
        return np.concatenate([compute_channels(rgb), blurred], axis=1)


@dataclass(frozen=True)
class PolarCropper:
    """Unwraps each training disc several times: off centre, rescaled, overexposed, and turning either way."""

    margin: int
    n_views: int
    random_state: int

    def examples(self, sample: Sample) -> list[tuple[np.ndarray, np.ndarray]]:
        field, truth = working_field(sample.photograph), sample.truth
        mask = rasterise(field.frame.from_photograph(np.asarray(truth.disc)), field.frame.size) * np.uint8(255)
        rng = np.random.default_rng([self.random_state, *(abs(round(100 * value)) for value in truth.centre)])
        examples = []
        for view in rng.integers(6) + np.arange(self.n_views):
            # Most passes start from a centre that is already nearly right.
            error = rng.normal(0, 0.075 if view % 3 else 0.25, 2) * truth.radius
            centre = field.frame.from_photograph(truth.centre + error)
            polar = Unwrapping.about(field, centre, np.exp(rng.normal(0, 0.08)), 1 if view % 2 else -1)
            overexposed = rng.uniform(0.2, 0.85)
            if rng.random() >= 0.4:
                overexposed = 0
            examples.append((polar.channels(self.margin, overexposed), polar.unwrap(mask, self.margin) > 127))
        return examples
