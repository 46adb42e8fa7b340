"""What both networks' training examples are cut from, and how."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from odexp.datasets.sample import Sample
from odexp.detectors.network.inputs import CROP_RADII
from odexp.imaging.field import working_field
from odexp.imaging.frames import Frame, View

SCENE_WIDTH = 448
SURROUND_RADII = 6.0
"""The width of the square that crops are cut from, in disc radii."""


@dataclass(frozen=True)
class Pose:
    """Where an example's square lies on a source picture, as an affine map from its pixels to the source's."""

    matrix: np.ndarray
    side: int

    @classmethod
    def draw(cls, rng: Generator, centre: np.ndarray, width: float, side: int, turn: float) -> "Pose":
        angle = rng.uniform(-turn, turn)
        rotation = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        stretch = np.exp(rng.normal(0, 0.04) * np.array([1, -1])) * rng.choice([-1, 1], 2)
        linear = rotation * stretch * width / side
        return cls._of(linear, centre, side)

    @classmethod
    def centred(cls, surround_side: int, side: int) -> "Pose":
        """Return the pose of the ideal crop on a disc's surround."""
        step = CROP_RADII / SURROUND_RADII * surround_side / side
        return cls._of(step * np.eye(2), np.full(2, (surround_side - 1) / 2), side)

    @classmethod
    def as_located(cls, rng: Generator, surround_side: int, side: int) -> "Pose":
        """Draw the pose of a crop on a disc's surround, which is as far off as a finder's may be."""
        radius = surround_side / SURROUND_RADII
        error = 2.2 if rng.random() < 0.25 else 1  # a second pass is far better placed than the first
        width = CROP_RADII * radius * np.exp(rng.normal(0, 0.1 * error))
        middle = (surround_side - 1) / 2 + rng.normal(0, 0.07 * error * radius, 2)
        return cls.draw(rng, middle, width, side, np.pi if rng.random() < 0.15 else 0.3)

    @classmethod
    def _of(cls, linear: np.ndarray, centre: np.ndarray, side: int) -> "Pose":
        return cls(np.column_stack([linear, centre - linear @ np.full(2, (side - 1) / 2)]), side)

    @property
    def step(self) -> float:
        return float(np.sqrt(abs(np.linalg.det(self.matrix[:, :2]))))

    def place(self, points: np.ndarray) -> np.ndarray:
        """Return where a point of the source, or each of several, lies in the example."""
        return np.linalg.solve(self.matrix[:, :2], (points - self.matrix[:, 2]).T).T

    def widened(self, factor: float, about: np.ndarray) -> "Pose":
        """Return the pose that shows the source smaller by this factor, with the point `about` in the same place."""
        matrix = self.matrix * factor
        matrix[:, 2] += about * (1 - factor)
        return Pose(matrix, self.side)

    def warp(self, source: np.ndarray, border: int, stride: int = 1) -> np.ndarray:
        matrix = self.matrix @ np.array([[stride, 0, (stride - 1) / 2], [0, stride, (stride - 1) / 2], [0, 0, 1]])
        if stride == 1 and self.step >= 2:
            source = cv2.blur(source, (3, 3))
        size = (self.side // stride,) * 2
        return cv2.warpAffine(source, matrix, size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, borderMode=border)


def surround_of(sample: Sample, side: int) -> View:
    """Return the square around a labelled disc that its crops are cut from."""
    frame = Frame.around(sample.truth.centre, SURROUND_RADII * sample.truth.radius / side, side)
    return sample.photograph.decode(frame.step * 1.3).resample(frame, cv2.BORDER_REFLECT)


def chances_by_source(samples: Sequence[Sample], weights: ArrayLike) -> np.ndarray:
    """Return each sample's chance. A small dataset is drawn nearly as often as a large one, as each is a camera."""
    counts = Counter(sample.source for sample in samples)
    chances = np.array([counts[sample.source] ** -0.75 for sample in samples]) * np.asarray(weights)
    return chances / chances.sum()


@dataclass(frozen=True)
class Scene:
    """A field of view as RGB plus a lit-or-not plane, with its labels in its own pixels."""

    pixels: np.ndarray
    centre: np.ndarray
    radius: float
    fovea: np.ndarray | None

    @classmethod
    def of(cls, sample: Sample) -> "Scene":
        field, truth = working_field(sample.photograph, SCENE_WIDTH), sample.truth
        return cls(
            np.dstack([field.pixels, field.inside * np.uint8(255)]),
            field.frame.from_photograph(truth.centre),
            truth.radius / field.frame.step,
            field.frame.from_photograph(truth.fovea) if truth.fovea else None,
        )

    @property
    def size(self) -> np.ndarray:
        return np.array(self.pixels.shape[1::-1])

    def disc_free_spot(self, rng: Generator, width: float) -> np.ndarray | None:
        """Return the centre of a square that misses the disc: the brightest of a few, as that is the most confusing."""
        spots = rng.uniform(0.1, 0.9, (12, 2)) * self.size
        spots = spots[np.hypot(*(spots - self.centre).T) > 0.55 * width + self.radius][: rng.integers(1, 12)]
        return max(spots, key=lambda spot: self.pixels[int(spot[1]), int(spot[0]), 1], default=None)
