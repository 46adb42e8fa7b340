"""Crop and scale a photograph, and map positions back to its own pixels."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike

from odexp.imaging.shapes import Point


@dataclass(frozen=True)
class Frame:
    """A grid of `width` x `height` pixels laid over a photograph.

    Parameters
    ----------
    left, top : float
        The grid's corner, measured from the photograph's corner, in the photograph's pixels.
    step : float
        The side of one of the grid's pixels, in the photograph's pixels. A step of 2 halves the picture.
    width, height : int
        The number of the grid's columns and rows.

    Examples
    --------
    >>> frame = Frame(100, 50, 2, 64, 64)
    >>> frame.point_in_photograph((0, 0))
    (100.5, 50.5)
    >>> frame.from_photograph([(100.5, 52.5)]).tolist()
    [[0.0, 1.0]]
    """

    left: float
    top: float
    step: float
    width: int
    height: int

    @classmethod
    def around(cls, centre: Point, step: float, side: int) -> "Frame":
        """Make a square frame of `side` pixels, each `step` wide, that is centred on a point of the photograph."""
        return cls(centre[0] + 0.5 - step * side / 2, centre[1] + 0.5 - step * side / 2, step, side, side)

    @property
    def size(self) -> tuple[int, int]:
        return self.width, self.height

    def to_photograph(self, points: ArrayLike) -> np.ndarray:
        """Map an array of shape (..., 2), x then y, from this frame's pixel centres to the photograph's."""
        return (np.asarray(points, float) + 0.5) * self.step + (self.left - 0.5, self.top - 0.5)

    def from_photograph(self, points: ArrayLike) -> np.ndarray:
        """Map an array of shape (..., 2), x then y, from the photograph's pixel centres to this frame's."""
        return (np.asarray(points, float) - (self.left - 0.5, self.top - 0.5)) / self.step - 0.5

    def point_in_photograph(self, point: ArrayLike) -> Point:
        """Map one (x, y) point of this frame to the photograph, as a tuple of floats."""
        x, y = self.to_photograph(point)
        return float(x), float(y)

    def window(self, left: int, top: int, width: int, height: int) -> "Frame":
        """Return a part of this frame, which is given in this frame's own pixels."""
        return Frame(self.left + left * self.step, self.top + top * self.step, self.step, width, height)


@dataclass(frozen=True, eq=False)
class View:
    """Pixels, together with where they lie on the photograph.

    Parameters
    ----------
    pixels : array of shape (height, width) or (height, width, channels)
        The values. Those that odexp hands out may be read-only, so copy them before you change them.
    frame : Frame
        The grid of these pixels on the photograph.

    Examples
    --------
    >>> view = View(np.zeros((400, 600, 3), np.uint8), Frame(0, 0, 1, 600, 400))
    >>> view.crop((300, 200), 65).frame
    Frame(left=268, top=168, step=1, width=65, height=65)
    >>> view.resample(Frame(0, 0, 4, 150, 100)).pixels.shape
    (100, 150, 3)
    """

    pixels: np.ndarray
    frame: Frame

    def crop(self, centre: Point, side: int, border: int = cv2.BORDER_REPLICATE) -> "View":
        """Cut out the square of whole pixels that is nearest to a point.

        Parameters
        ----------
        centre : (x, y)
            A point in the photograph's pixels.
        side : int
            The square's side in this view's pixels.
        border : int
            The OpenCV border mode that fills what lies beyond this view. By default, the edge is repeated.

        Returns
        -------
        View
        """
        left, top = np.floor(self.frame.from_photograph(centre) + 1 - side / 2).astype(int).tolist()
        return self.resample(self.frame.window(left, top, side, side), border)

    def resample(self, frame: Frame, border: int = cv2.BORDER_REPLICATE) -> "View":
        """Show the same scene in another frame. Where that is coarser, the pixels are smoothed first.

        Parameters
        ----------
        frame : Frame
            The new grid.
        border : int
            The OpenCV border mode that fills what lies beyond this view. By default, the edge is repeated.

        Returns
        -------
        View
        """
        ratio = frame.step / self.frame.step
        corner = self.frame.from_photograph(frame.to_photograph((-0.5, -0.5))) + 0.5
        limit = np.array(self.frame.size)
        start = np.clip(np.floor(corner - 2 * ratio - 1), 0, limit - 1).astype(int)
        stop = np.clip(np.ceil(corner + (np.array(frame.size) + 2) * ratio + 1), start + 1, limit).astype(int)
        pixels, corner = self.pixels[start[1] : stop[1], start[0] : stop[0]], corner - start
        while ratio >= 4 and min(pixels.shape[:2]) >= 2:
            pixels, ratio, corner = _halve(pixels), ratio / 2, corner / 2
        # The last halving is on the new frame's grid, so the result hardly depends on where the old one lay.
        fineness = 2 if ratio >= 2 else 1
        ratio /= fineness
        x, y = corner + ratio / 2 - 0.5
        inverse = np.array([[ratio, 0, x], [0, ratio, y]]).round(9)
        size, flags = (fineness * frame.width, fineness * frame.height), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        pixels = cv2.warpAffine(pixels, inverse, size, flags=flags, borderMode=border)
        return View(_halve(pixels) if fineness == 2 else pixels, frame)


def _halve(pixels: np.ndarray) -> np.ndarray:
    even = pixels[: len(pixels) // 2 * 2, : pixels.shape[1] // 2 * 2]
    return cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
