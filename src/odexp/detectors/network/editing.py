"""Ways in which a picture of a disc is spoilt after it was taken, by software or by hand."""

import cv2
import numpy as np
from numpy.random import Generator

from odexp.detectors.network.augmentation import smooth_noise
from odexp.detectors.network.inputs import Flaw


def edit(rgb: np.ndarray, rng: Generator, centre: np.ndarray, radius: float) -> tuple[np.ndarray, Flaw]:
    """Alter a square 8-bit picture of a disc in one way, from slightly to beyond recognition."""
    kind = rng.random()
    if kind < 0.4:
        return _annotate(rgb, rng, centre, radius), Flaw.HIDDEN
    if kind < 0.75:
        return _displace(rgb, rng, centre, radius), Flaw.HIDDEN
    return _recolour(rgb, rng), Flaw.COARSE


def _annotate(rgb: np.ndarray, rng: Generator, centre: np.ndarray, radius: float) -> np.ndarray:
    """Draw lettering, arrows or rings on or beside the disc."""
    marked = rgb.copy()
    for _ in range(rng.integers(1, 4)):
        colour = [(255, 255, 255), (0, 0, 0), rng.uniform(0, 255, 3).tolist()][rng.integers(3)]
        start, end = (centre + rng.normal(0, 0.7 * radius, (2, 2))).astype(int).tolist()
        thickness, kind = int(rng.integers(1, 4)), rng.random()
        if kind < 0.6:
            text = "".join(map(chr, rng.integers(48, 123, rng.integers(2, 8))))
            corner = start[0] - int(0.7 * radius), start[1]
            cv2.putText(
                marked, text, corner, int(rng.integers(4)), rng.uniform(0.3, 1.1), colour, thickness, cv2.LINE_AA
            )
        elif kind < 0.8:
            cv2.arrowedLine(marked, start, end, colour, thickness, cv2.LINE_AA)
        else:
            cv2.circle(marked, start, int(radius * rng.uniform(0.3, 1.2)), colour, thickness, cv2.LINE_AA)
    return marked


def _displace(rgb: np.ndarray, rng: Generator, centre: np.ndarray, radius: float) -> np.ndarray:
    """Shift all that lies beyond a line through the disc, as a damaged file or a bad mosaic does, or ripple it."""
    side = len(rgb)
    grid = np.stack(np.meshgrid(*[np.arange(side, dtype=np.float32)] * 2), axis=-1)
    if rng.random() < 0.75:
        angle = rng.integers(4) * np.pi / 2 if rng.random() < 0.7 else rng.uniform(0, 2 * np.pi)
        across, along = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
        beyond = (grid - centre) @ across > radius * rng.uniform(-0.7, 0.4)
        shift = along * rng.choice([-1, 1]) * rng.uniform(0.2, 1.2) + across * rng.normal(0, 0.15)
        grid[beyond] += radius * shift
    else:
        grid += np.float32(radius * rng.uniform(0.06, 0.2)) * smooth_noise(rng, side, int(rng.integers(14, 40)), 2)
    return cv2.remap(rgb, grid, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)


def _recolour(rgb: np.ndarray, rng: Generator) -> np.ndarray:
    """Keep only the red or the blue channel, or pass the grey levels through an arbitrary curve."""
    if rng.random() < 0.6:
        return np.ascontiguousarray(rgb[..., [0 if rng.random() < 0.7 else 2] * 3])
    knots = np.linspace(0, 255, rng.integers(3, 9))
    curves = [np.interp(np.arange(256), knots, rng.uniform(0, 255, len(knots))) for _ in range(3)]
    return cv2.LUT(rgb, np.stack(curves, axis=-1).astype(np.uint8)[:, None])
