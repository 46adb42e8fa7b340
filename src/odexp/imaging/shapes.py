"""Make and measure closed contours, and convert them to and from masks.

Positions are 0-based pixel centres, with x to the right and y down.
"""

import math

import numpy as np
from contourpy import contour_generator

Point = tuple[float, float]
Contour = np.ndarray
"""An array of shape (n, 2) that holds x then y. The last vertex joins the first."""


def ellipse(centre: Point, radius_x: float, radius_y: float, angle: float = 0.0, n_points: int = 120) -> Contour:
    """Make the contour of an ellipse.

    Parameters
    ----------
    centre : (x, y)
        Its centre.
    radius_x, radius_y : float
        Its semi-axes in pixels, before it is turned.
    angle : float
        How far it is turned from x towards y (clockwise on the screen), in radians.
    n_points : int
        The number of vertices.

    Returns
    -------
    array of shape (n_points, 2)

    Examples
    --------
    >>> ellipse((50, 40), 10, 20, n_points=4).round().tolist()
    [[60.0, 40.0], [50.0, 60.0], [40.0, 40.0], [50.0, 20.0]]
    """
    turn = np.linspace(0, 2 * np.pi, n_points, endpoint=False)
    points = (radius_x * np.cos(turn) + 1j * radius_y * np.sin(turn)) * np.exp(1j * angle)
    return np.column_stack([points.real, points.imag]) + centre


def circle(centre: Point, radius: float) -> Contour:
    """Make the contour of a circle.

    Parameters
    ----------
    centre : (x, y)
        Its centre.
    radius : float
        Its radius in pixels.

    Returns
    -------
    array of shape (120, 2)

    Examples
    --------
    >>> circle((5, 5), 10)[0].tolist()
    [15.0, 5.0]
    """
    return ellipse(centre, radius, radius)


def _following(contour: Contour) -> np.ndarray:
    """Return each vertex's successor. At these sizes, `np.roll` costs several times as much as the work itself."""
    return np.concatenate([contour[1:], contour[:1]])


def _cross_products(contour: Contour) -> np.ndarray:
    following = _following(contour)
    return contour[:, 0] * following[:, 1] - following[:, 0] * contour[:, 1]


def signed_area(contour: Contour) -> float:
    """Return the area, which is positive if the contour turns from x towards y (clockwise on the screen)."""
    return float(_cross_products(contour).sum()) / 2


def area(contour: Contour) -> float:
    """Measure the area inside a contour.

    Parameters
    ----------
    contour : array of shape (n, 2)
        A closed outline, x then y, in pixels.

    Returns
    -------
    float
        The area in square pixels.

    Examples
    --------
    >>> area(np.array([[0, 0], [4, 0], [4, 3]]))
    6.0
    """
    return abs(signed_area(contour))


def equivalent_radius(contour: Contour) -> float:
    """Measure the radius of the circle that has a contour's area.

    Parameters
    ----------
    contour : array of shape (n, 2)
        A closed outline, x then y, in pixels.

    Returns
    -------
    float
        The radius in pixels.

    Examples
    --------
    >>> round(equivalent_radius(ellipse((0, 0), 4, 25)), 1)
    10.0
    """
    return float(np.sqrt(area(contour) / np.pi))


def centroid(contour: Contour) -> Point:
    """Find the centre of mass of the region inside a contour.

    Parameters
    ----------
    contour : array of shape (n, 2)
        A closed outline, x then y, in pixels.

    Returns
    -------
    (x, y)
        For a contour with no area, this is the mean of its vertices.

    Examples
    --------
    >>> centroid(np.array([[0, 0], [6, 0], [6, 3]]))
    (4.0, 1.0)
    """
    mean = contour.mean(axis=0)
    centred = contour - mean
    weights = _cross_products(centred)
    if abs(weights.sum()) > 1e-9:
        mean = mean + weights @ (centred + _following(centred)) / (3 * weights.sum())
    return float(mean[0]), float(mean[1])


def contains(contour: Contour, point: Point) -> bool:
    """Say whether a point lies inside a contour.

    Parameters
    ----------
    contour : array of shape (n, 2)
        A closed outline, x then y, in pixels.
    point : (x, y)
        The point.

    Returns
    -------
    bool

    Examples
    --------
    >>> contains(circle((5, 5), 3), (7, 5))
    True
    """
    return bool(rasterise(contour - point, (1, 1))[0, 0])


def bounds(contour: Contour, size: tuple[int, int]) -> tuple[slice, slice]:
    """Find the rows and the columns of an image that a contour can cover.

    Parameters
    ----------
    contour : array of shape (n, 2)
        A closed outline, x then y, in pixels.
    size : (width, height)
        The image's size in pixels.

    Returns
    -------
    rows, columns : slice

    Examples
    --------
    >>> bounds(circle((5, 20), 8), (100, 100))
    (slice(12, 29, None), slice(0, 14, None))
    """
    columns, rows = (
        slice(min(max(math.floor(values.min()), 0), side), min(max(math.ceil(values.max()) + 1, 0), side))
        for values, side in zip(contour.T, size, strict=True)
    )
    return rows, columns


def rasterise(contour: Contour, size: tuple[int, int]) -> np.ndarray:
    """Mark the pixels whose centres lie inside a contour.

    Parameters
    ----------
    contour : array of shape (n, 2)
        A closed outline, x then y, in pixels.
    size : (width, height)
        The mask's size in pixels.

    Returns
    -------
    boolean array of shape (height, width)

    Examples
    --------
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
    """Trace the largest region above a level, with its holes filled. For a mask, this inverts `rasterise`.

    Parameters
    ----------
    values : array of shape (height, width)
        A boolean mask, or a map such as probabilities.
    level : float
        The value at which the contour runs.

    Returns
    -------
    array of shape (n, 2), or None
        The contour, x then y. It is None if no value is above the level.

    Examples
    --------
    >>> traced = outline(rasterise(circle((20, 15), 10), (40, 30)))
    >>> round(equivalent_radius(traced))
    10
    """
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
