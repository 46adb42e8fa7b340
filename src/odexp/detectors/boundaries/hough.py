"""The circle Hough transform. Importing this module loads Numba."""

import math
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from numba import njit

from odexp.core.sharing import read_only
from odexp.imaging.shapes import Point

_BLOCK = 8


@dataclass(frozen=True)
class Circle:
    """A circle in a picture's pixels. Its `support` is the share of its perimeter that lies on edge pixels."""

    centre: Point
    radius: int
    support: float


def hough_circle(edges: np.ndarray, min_radius: int, max_radius: int) -> Circle | None:
    """Find the circle, centred within a boolean image, that has the largest share of its perimeter on true pixels.

    A thick ring holds many equally good circles, and the one nearest their mean is returned. If no circle has a vote,
    the result is None. The search is exact, but skips the centres that a dilated copy of the image rules out.

    >>> ring = cv2.circle(np.zeros((60, 80), np.uint8), (45, 30), 20, 1, thickness=3)
    >>> hough_circle(ring > 0, 10, 25)
    Circle(centre=(45.0, 30.0), radius=20, support=1.0)
    """
    height, width = edges.shape
    radii = range(min_radius, max_radius + 1)
    margin = math.ceil(max_radius / _BLOCK) * _BLOCK
    spare = (margin + _BLOCK + -height % _BLOCK, -width % _BLOCK)
    # Rows are read as one long line, so the margin on the left of a row also serves the right of the one above.
    padded = np.pad((edges != 0).view(np.uint8), ((margin, spare[0] + _BLOCK), (margin + _BLOCK, spare[1])))
    stride, corner = padded.shape[1], (margin, margin + _BLOCK)
    bounds = _upper_bounds(padded, corner, radii, math.ceil(height / _BLOCK))

    best = 0.0
    winners: list[np.ndarray] = []
    votes = np.empty((_BLOCK, stride), np.uint16)
    for flat in np.argsort(-bounds, axis=None, kind="stable"):
        index, band = divmod(int(flat), bounds.shape[1])
        if bounds[index, band] < best or not bounds[index, band]:
            break
        points, top = perimeter(radii[index]), band * _BLOCK
        _add_shifted(padded.ravel(), (points + corner) @ (stride, 1) + top * stride, votes.ravel())
        counted = votes[: height - top, :width]
        most = int(counted.max())
        if most and most / len(points) >= best:
            if most / len(points) > best:
                best, winners = most / len(points), []
            rows, columns = np.nonzero(counted == most)
            winners.append(np.column_stack([np.full(len(rows), radii[index]), rows + top, columns]))
    if not winners:
        return None
    tied = np.vstack(winners)
    tied = tied[np.lexsort(tied.T[::-1])]
    radius, y, x = tied[np.square(tied - tied.mean(axis=0)).sum(axis=1).argmin()].tolist()
    return Circle((float(x), float(y)), radius, best)


@cache
def perimeter(radius: int) -> np.ndarray:
    """Return the (row, column) offsets of Bresenham's circle. The ends that two octants share count twice."""
    octant, far, error = [], radius, 3 - 2 * radius
    for near in range(radius + 1):
        if near > far:
            break
        octant.append((far, near))
        if error < 0:
            error += 4 * near + 6
        else:
            error += 4 * (near - far) + 10
            far -= 1
    quadrant = np.vstack([octant, np.fliplr(octant)])
    return read_only(np.vstack([quadrant * signs for signs in ((1, 1), (1, -1), (-1, 1), (-1, -1))]))


def _upper_bounds(padded: np.ndarray, corner: tuple[int, int], radii: range, n_bands: int) -> np.ndarray:
    """Return the most support that any centre in a band of rows can have, as a (radii, bands) array."""
    dilated = cv2.dilate(padded, np.ones((_BLOCK, _BLOCK), np.uint8), anchor=(0, 0))
    rows, columns = len(padded) // _BLOCK, padded.shape[1] // _BLOCK
    # Each offset within a block gets its own coarse image, so that neighbouring blocks are neighbours in memory.
    phases = dilated.reshape(rows, _BLOCK, columns, _BLOCK).transpose(1, 3, 0, 2).ravel()
    votes = np.empty((len(radii), n_bands * columns), np.uint16)
    for radius, row in zip(radii, votes, strict=True):
        _add_shifted(phases, _phase_offsets(radius, corner, rows, columns), row)
    lengths = np.array([len(perimeter(radius)) for radius in radii])
    return votes.reshape(len(radii), n_bands, columns).max(axis=2) / lengths[:, None]


@cache
def _phase_offsets(radius: int, corner: tuple[int, int], rows: int, columns: int) -> np.ndarray:
    block, phase = np.divmod(perimeter(radius) + corner, _BLOCK)
    return phase @ (_BLOCK, 1) * rows * columns + block @ (columns, 1)


@njit(cache=True, nogil=True)
def _add_shifted(image: np.ndarray, offsets: np.ndarray, total: np.ndarray) -> None:
    """Set total[i] to the sum of image[offset + i] over the offsets, whose number is a multiple of four."""
    for i in range(len(total)):
        total[i] = 0
    for k in range(0, len(offsets), 4):
        a, b, c, d = image[offsets[k] :], image[offsets[k + 1] :], image[offsets[k + 2] :], image[offsets[k + 3] :]
        for i in range(len(total)):
            total[i] += np.uint8(a[i] + b[i] + c[i] + d[i])
