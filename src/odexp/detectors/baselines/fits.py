"""Fit circles and ellipses to (n, 2) points by least squares."""

from typing import Literal

import numpy as np

from odexp.imaging import shapes
from odexp.imaging.shapes import Contour

Minimisation = Literal["geometric", "unit_norm", "bookstein", "trace"]


def fit_circle(points: np.ndarray) -> Contour:
    """Fit a circle by Kasa's method, which is linear in the centre and in r^2 less the centre's squared length."""
    mean = points.mean(axis=0)
    offsets = points - mean
    design = np.column_stack([2 * offsets, np.ones(len(points))])
    x, y, rest = np.linalg.lstsq(design, np.square(offsets).sum(axis=1))[0]
    return shapes.circle(mean + np.array([x, y]), np.sqrt(rest + x**2 + y**2))


def fit_ellipse(points: np.ndarray, minimisation: Minimisation) -> Contour | None:
    """Fit an ellipse, or return None if the best conic is not one.

    `geometric` minimises the distances to the curve. The others minimise the values of p'Ap + b'p + c, with all six
    coefficients of length 1 (`unit_norm`), A's Frobenius norm 1 (`bookstein`), or A's trace 1 (`trace`).
    """
    mean, scale = points.mean(axis=0), np.sqrt(points.var(axis=0).sum())
    if len(points) < 6 or scale == 0:
        return None
    standard = (points - mean) / scale
    ellipse = _as_ellipse(_fit_conic(standard, minimisation))
    if ellipse is None:
        return None
    if minimisation == "geometric":
        ellipse = _nearest_ellipse(standard, ellipse)
    x, y, first, second, angle = ellipse
    return shapes.ellipse((x, y), first, second, angle) * scale + mean


def _fit_conic(points: np.ndarray, minimisation: Minimisation) -> np.ndarray:
    """Return the coefficients of x^2, xy, y^2, x, y and 1. For `geometric` they are those of `trace`, as a start."""
    x, y = points.T
    terms = np.column_stack([x * x, x * y, y * y, x, y, np.ones_like(x)])
    if minimisation == "unit_norm":
        return np.linalg.eigh(terms.T @ terms)[1][:, 0]
    # The constraint binds only the quadratic part, so the best linear part for each is taken out first.
    linear = -np.linalg.lstsq(terms[:, 3:], terms[:, :3])[0]
    rest = terms[:, :3] + terms[:, 3:] @ linear
    if minimisation == "bookstein":
        weights = np.array([1, np.sqrt(2), 1])
        quadratic = weights * np.linalg.eigh((rest * weights).T @ (rest * weights))[1][:, 0]
    else:
        a, b = np.linalg.lstsq(np.column_stack([rest[:, 0] - rest[:, 2], rest[:, 1]]), -rest[:, 2])[0]
        quadratic = np.array([a, b, 1 - a])
    return np.concatenate([quadratic, linear @ quadratic])


def _as_ellipse(conic: np.ndarray) -> np.ndarray | None:
    """Return a conic's centre x and y, its two radii and the angle of the first, or None if it is no ellipse."""
    form = np.array([[conic[0], conic[1] / 2], [conic[1] / 2, conic[2]]])
    if np.linalg.det(form) < 1e-9:
        return None
    centre = np.linalg.solve(form, -conic[3:5] / 2)
    curvatures, axes = np.linalg.eigh(form)
    squares = (centre @ form @ centre - conic[5]) / curvatures
    if squares.min() > 0:
        return np.array([*centre, *np.sqrt(squares), np.arctan2(axes[1, 0], axes[0, 0])])
    return None


def _nearest_ellipse(points: np.ndarray, start: np.ndarray) -> np.ndarray:
    from scipy.optimize import least_squares

    def distances(ellipse: np.ndarray) -> np.ndarray:
        x, y, a, b, angle = ellipse
        turned = (points @ (1, 1j) - complex(x, y)) * np.exp(-1j * angle)
        phase = np.arctan2(a * turned.imag, b * turned.real)
        for _ in range(5):  # Each step slides a point's foot along the tangent.
            cos, sin = np.cos(phase), np.sin(phase)
            tangent = -a * sin + 1j * b * cos
            offset = (turned - (a * cos + 1j * b * sin)) / tangent
            phase += offset.real
        return offset.imag * np.abs(tangent)

    return least_squares(distances, start, xtol=1e-4, max_nfev=20).x
