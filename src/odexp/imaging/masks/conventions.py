"""Work out which of a mask's values are the background, the rim and the cup, from where they lie."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from odexp.imaging.frames import Frame
from odexp.imaging.masks.files import FEW_VALUES, IGNORED, border_of, read_values

_NEIGHBOURS = np.ones((3, 3), np.uint8)
_MARGIN = 2


class UnclearMask(Exception):
    """A mask can't be read with confidence. The message says why."""


@dataclass(frozen=True)
class Convention:
    """The values with which a mask is painted. Without a cup, the rim is the whole disc."""

    background: float
    rim: float
    cup: float | None = None


class MaskValues:
    """The values of a mask, and the window that holds its marks.

    All the work is done in the window, which is about a fiftieth of a whole photograph's mask.
    Its `background` is the median value along its border.
    """

    def __init__(self, pixels: np.ndarray, is_lossy: bool, *, cropped: bool = True) -> None:
        self.pixels, self.is_lossy = pixels, is_lossy
        self.size = pixels.shape[1], pixels.shape[0]
        self.border = border_of(pixels)
        self.background = float(self.border[len(self.border) // 2])
        marked = pixels != self.border[len(self.border) // 2]
        rows, columns = np.flatnonzero(marked.any(axis=1)), np.flatnonzero(marked.any(axis=0))
        self.is_blank = not len(rows)
        if not cropped:
            rows, columns = np.arange(self.size[1]), np.arange(self.size[0])
        elif self.is_blank:
            rows = columns = np.arange(1)
        top, left = max(int(rows[0]) - _MARGIN, 0), max(int(columns[0]) - _MARGIN, 0)
        self.window = pixels[top : rows[-1] + _MARGIN + 1, left : columns[-1] + _MARGIN + 1]
        self.frame = Frame(left, top, 1, *self.window.shape[::-1])
        self._values: np.ndarray | None = None

    @property
    def values(self) -> np.ndarray:
        """The distinct values in the window, in rising order."""
        if self._values is None:
            self._values = np.unique(self.window)
        return self._values

    @property
    def is_exact(self) -> bool:
        """True if every pixel has the very value of its class."""
        return not self.is_lossy and len(self.values) <= FEW_VALUES

    @classmethod
    def read(cls, path: Path) -> "MaskValues":
        return cls(*read_values(path))

    def uncropped(self) -> "MaskValues":
        return MaskValues(self.pixels, self.is_lossy, cropped=False)

    def without_ignored(self) -> "MaskValues":
        """Remove a band or a frame of 255 around the classes 0, 1 and 2, which would pass for a rim."""
        if not (self.is_exact and {0, IGNORED} < set(self.values.tolist()) <= {0, 1, 2, IGNORED}):
            return self
        ignored, empty = self.pixels == IGNORED, self.pixels == 0
        beside_empty = cv2.dilate(empty.view(np.uint8), _NEIGHBOURS).view(bool)
        if empty.mean() < 0.3 or not (ignored & beside_empty).any():
            return self  # Then 255 is the background around a rim of 0, or a cup inside a rim.
        from scipy import ndimage

        classes = np.where(ignored, 0, self.pixels)
        inner = ignored & ndimage.binary_fill_holes(classes)
        if inner.any():  # A band between the rim and the cup is shared between them.
            nearest = ndimage.distance_transform_edt(ignored, return_distances=False, return_indices=True)
            classes[inner] = self.pixels[tuple(nearest)][inner]
        return MaskValues(classes, self.is_lossy)

    def describe(self) -> str:
        """Return a sentence that lists the mask's values, for messages."""
        values, counts = np.unique(self.pixels, return_counts=True)
        listed = ", ".join(f"{value:g}" for value in np.sort(values[np.argsort(-counts)[:8]]))
        return f"Its commonest grey values are {listed}" if len(values) > 8 else f"Its grey values are {listed}"


def find_convention(mask: MaskValues) -> Convention:
    """Tell the rim from the cup by which lies inside the other, and never by which is lighter."""
    levels, flat = find_levels(mask)
    if len(levels) == 1:
        return Convention(mask.background, levels[0])
    grey, tolerance = mask.window.astype(np.float32), _tolerance(mask)
    middle = np.argwhere(flat).mean(axis=0)
    spreads = [np.square(np.argwhere(flat & (np.abs(grey - level) <= tolerance)) - middle).mean() for level in levels]
    cup_level, rim_level = (levels[index] for index in np.argsort(spreads))
    convention = Convention(mask.background, rim_level, cup_level)
    disc, cup = regions(mask, convention)
    around_cup = cv2.dilate(cup.view(np.uint8), _NEIGHBOURS, iterations=2) > cup
    if not around_cup.any() or disc[around_cup].mean() < 0.55:
        raise UnclearMask("neither of its two regions lies inside the other, as a cup does in a disc")
    return convention


def find_levels(mask: MaskValues) -> tuple[list[float], np.ndarray]:
    """Return the one or two values that fill a region, and where the window is both marked and flat."""
    values, tolerance = mask.values, _tolerance(mask)
    if not mask.is_exact and np.ptp(values) < 16 and (values % 1 == 0).all():
        if mask.is_lossy:
            raise UnclearMask("JPEG has blurred its values together")
        raise UnclearMask("it has more classes than a disc and a cup")
    if np.mean(np.abs(mask.border - np.float32(mask.background)) <= tolerance) < 0.6:
        raise UnclearMask("no one value lies along its border as a background does")

    # A region has flat parts. Values that have none belong to soft edges or to compression.
    grey = mask.window.astype(np.float32)
    marked = np.abs(grey - mask.background) > tolerance
    flat = marked & (cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, _NEIGHBOURS) <= tolerance / 2)
    levels = _commonest(grey[flat], tolerance)
    filled = sum(np.count_nonzero(np.abs(grey - level) <= tolerance) for level in levels)
    fades_out = any(abs(level - mask.background) < 1.5 * tolerance for level in levels)  # as a heat map's tail does
    if not levels or fades_out or filled < 0.6 * np.count_nonzero(marked):
        raise UnclearMask("it has no evenly filled region, so it looks like a photograph, a soft map or a drawn line")
    if len(levels) > 2 or (mask.is_exact and len(levels) == 2 and len(values) > 3):
        raise UnclearMask("it has more levels than a background, a rim and a cup")
    if mask.is_exact and (values[0] < min(mask.background, *levels) or values[-1] > max(mask.background, *levels)):
        raise UnclearMask("it has lines or specks of another value than its regions")
    return levels, flat


def regions(mask: MaskValues, convention: Convention) -> tuple[np.ndarray, np.ndarray]:
    """Return the disc and the cup as boolean arrays of the window's shape. Each pixel goes to the nearest value."""
    grey = mask.window.astype(np.float32)

    def nearer(level: float, other: float) -> np.ndarray:
        return np.abs(grey - level) < np.abs(grey - other)

    disc = nearer(convention.rim, convention.background)
    if convention.cup is None:
        return disc, np.zeros_like(disc)
    cup = nearer(convention.cup, convention.rim) & nearer(convention.cup, convention.background)
    if not mask.is_exact:  # A soft edge from the rim to the background can pass through the cup's value.
        cup = cv2.morphologyEx(cup.view(np.uint8), cv2.MORPH_OPEN, _NEIGHBOURS) > 0
    return disc | cup, cup


def _tolerance(mask: MaskValues) -> float:
    return 0.0 if mask.is_exact else 0.12 * float(np.ptp(mask.values))


def _commonest(flat_values: np.ndarray, tolerance: float) -> list[float]:
    """Return the values that fill an area, the commonest first."""
    values, counts = np.unique(flat_values, return_counts=True)
    least = 0.01 * counts.sum() if tolerance else 1
    levels = []
    while counts.any():
        level = float(values[counts.argmax()])
        near = np.abs(values - level) <= tolerance
        if counts[near].sum() >= least:
            levels.append(level)
        counts[near] = 0
    return levels
