"""Points and closed contours, in 0-based pixel centres (x to the right, y down), and their masks."""

import math

import numpy as np
from contourpy import contour_generator

Point = tuple[float, float]
Contour = np.ndarray
"""(n, 2) floats, x then y. The last vertex joins the first."""


def ellipse(centre: Point, radius_x: float, radius_y: float, angle: float = 0.0, n_points: int = 120) -> Contour:
    """`angle` turns the x radius towards y, in radians."""
    turn = np.linspace(0, 2 * np.pi, n_points, endpoint=False)
    points = (radius_x * np.cos(turn) + 1j * radius_y * np.sin(turn)) * np.exp(1j * angle)
    return np.column_stack([points.real, points.imag]) + centre


def circle(centre: Point, radius: float) -> Contour:
    """
    >>> round(equivalent_radius(circle((5, 5), 10)), 1)
    10.0
    """
    return ellipse(centre, radius, radius)


def _following(contour: Contour) -> np.ndarray:
    """Each vertex's successor. At these sizes `np.roll`, like `np.clip`, costs several times the work itself."""
    return np.concatenate([contour[1:], contour[:1]])


def _cross_products(contour: Contour) -> np.ndarray:
    following = _following(contour)
    return contour[:, 0] * following[:, 1] - following[:, 0] * contour[:, 1]


def signed_area(contour: Contour) -> float:
    """Return the area, which is positive if the contour turns from x towards y (clockwise on the screen)."""
    return float(_cross_products(contour).sum()) / 2


def area(contour: Contour) -> float:
    return abs(signed_area(contour))


def equivalent_radius(contour: Contour) -> float:
    """The radius of the circle with the same area."""
    return float(np.sqrt(area(contour) / np.pi))


def centroid(contour: Contour) -> Point:
    mean = contour.mean(axis=0)
    centred = contour - mean
    weights = _cross_products(centred)
    if abs(weights.sum()) > 1e-9:
        mean = mean + weights @ (centred + _following(centred)) / (3 * weights.sum())
    return float(mean[0]), float(mean[1])


def contains(contour: Contour, point: Point) -> bool:
    return bool(rasterise(contour - point, (1, 1))[0, 0])


def bounds(contour: Contour, size: tuple[int, int]) -> tuple[slice, slice]:
    """The rows and columns of a (width, height) image that the contour can cover."""
    columns, rows = (
        slice(min(max(math.floor(values.min()), 0), side), min(max(math.ceil(values.max()) + 1, 0), side))
        for values, side in zip(contour.T, size, strict=True)
    )
    return rows, columns


def rasterise(contour: Contour, size: tuple[int, int]) -> np.ndarray:
    """A boolean mask of (width, height) `size`: the pixels whose centre lies inside the contour.

    >>> int(rasterise(np.array([[0.5, 0.5], [3.5, 0.5], [3.5, 2.5], [0.5, 2.5]]), (9, 9)).sum())
    6
    """
    rows, columns = bounds(contour, size)
    start = contour - (columns.start, rows.start)
    end = _following(start)
    height, width = rows.stop - rows.start, columns.stop - columns.start
    start_rows = _ceiling(start[:, 1], height)
    end_rows = _following(start_rows)
    first, counts = np.minimum(start_rows, end_rows), np.abs(end_rows - start_rows)
    edge = np.repeat(np.arange(len(start)), counts)
    y = np.arange(len(edge)) + (first - np.cumsum(counts) + counts)[edge]
    (x0, y0), (x1, y1) = start[edge].T, end[edge].T
    x = _ceiling(x0 + (y - y0) * (x1 - x0) / (y1 - y0), width)
    # Each row is crossed an even number of times, so the sorted crossings part outside and inside runs in turn.
    crossings = np.sort(np.concatenate([y * width + x, (0, height * width)]))
    runs = crossings[1:] - crossings[:-1]
    mask = np.zeros(size[::-1], bool)
    mask[rows, columns] = np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(height, width)
    return mask


def _ceiling(values: np.ndarray, limit: int) -> np.ndarray:
    return np.minimum(np.maximum(np.ceil(values), 0), limit).astype(np.intp)


def outline(values: np.ndarray, level: float = 0.5) -> Contour | None:
    """The contour of the largest region above `level`, holes filled, or None. For a mask it inverts `rasterise`."""
    above = values > level
    rows, columns = np.flatnonzero(above.any(axis=1)), np.flatnonzero(above.any(axis=0))
    if not len(rows):
        return None
    top, left = max(rows[0] - 1, 0), max(columns[0] - 1, 0)
    window = values[top : rows[-1] + 2, left : columns[-1] + 2].astype(np.float64)
    # A border as far below the level as the region is above it closes the contour at the image's edge.
    closed = np.full(np.add(window.shape, 2), 2 * level - window.max())
    closed[1:-1, 1:-1] = window
    lines = [np.asarray(line) for line in contour_generator(z=closed, line_type="Separate").lines(level)]
    return max(lines, key=area)[:-1] + np.array([left - 1, top - 1])
