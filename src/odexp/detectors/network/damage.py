"""Ways in which a photograph of a disc is spoilt, and a measure of how much of the disc survives any of them."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

from odexp.detectors.network.augmentation import as_jpeg, generated_picture, smooth_noise
from odexp.detectors.network.inputs import Flaw


def spoil(rgb: np.ndarray, rng: Generator, centre: np.ndarray, radius: float) -> tuple[np.ndarray, Flaw]:
    """Damage a square 8-bit picture of a disc in one way, from slightly to beyond recognition."""
    damage, flaw = _DAMAGES[rng.integers(len(_DAMAGES))]
    return damage(rgb, rng, centre, radius), flaw


def clarity(original: np.ndarray, changed: np.ndarray, centre: np.ndarray, radius: float) -> float:
    """Return how well the vessels and edges on the disc survive a change, from 0 to 1.

    It is the local similarity of the two pictures' detail, averaged over the worse half of the disc. So it ignores
    exposure, knows no kind of damage, and falls quickly when a part of the disc is lost.
    """
    on_disc = _distances(len(original) // 2, (centre - 0.5) / 2) < 0.525 * radius
    details = []
    for rgb in (original, changed):
        grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY).astype(np.float32)
        grey = cv2.resize(cv2.GaussianBlur(grey, (0, 0), 0.7), on_disc.shape, interpolation=cv2.INTER_AREA)
        detail = grey - cv2.GaussianBlur(grey, (0, 0), 1.5)
        details.append(detail / (np.abs(detail[on_disc]).mean() + 1e-3))
    before, after = details
    shared, total = (cv2.GaussianBlur(part, (0, 0), 1.5) + 0.05 for part in (2 * before * after, before**2 + after**2))
    similarity = np.sort((shared / total)[on_disc].clip(0, 1))
    return float(similarity[: len(similarity) // 2 + 1].mean())


def _distances(side: int, point: np.ndarray) -> np.ndarray:
    steps = np.arange(side, dtype=np.float32)
    return np.sqrt((steps - float(point[0])) ** 2 + (steps[:, None] - float(point[1])) ** 2)


def _between(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _blend(rgb: np.ndarray, other: np.ndarray, share: np.ndarray) -> np.ndarray:
    return cv2.convertScaleAbs(rgb + share[..., None].astype(np.float32) * (other.astype(np.float32) - rgb))


def _defocus(rgb: np.ndarray, rng: Generator, centre: np.ndarray, radius: float) -> np.ndarray:
    reach = radius * _between(rng, 0.06, 0.45)
    if rng.random() < 0.5:
        return cv2.GaussianBlur(rgb, (0, 0), 0.7 * reach)
    half = int(reach) + 1
    kernel = (reach + 0.5 - _distances(2 * half + 1, np.full(2, half))).clip(0, 1)
    return cv2.filter2D(rgb, -1, kernel / kernel.sum())


def _shake(rgb: np.ndarray, rng: Generator, centre: np.ndarray, radius: float) -> np.ndarray:
    """Smear the picture along a line, or show it twice."""
    half, angle = int(radius * _between(rng, 0.08, 0.5)) + 1, rng.uniform(0, np.pi)
    moments = np.linspace(-1, 1, 2 if rng.random() < 0.25 else 4 * half)
    kernel = np.zeros((2 * half + 1,) * 2, np.float32)
    kernel[tuple(np.round(half + half * np.outer([np.sin(angle), np.cos(angle)], moments)).astype(int))] = 1
    return cv2.filter2D(rgb, -1, kernel / kernel.sum())


def _coarsen(rgb: np.ndarray, rng: Generator, centre: np.ndarray, radius: float) -> np.ndarray:
    """Render the disc with few pixels, heavy compression, or both."""
    side = max(8, round(len(rgb) * min(_between(rng, 4, 40) / radius, 1)))
    small = cv2.resize(rgb, (side, side), interpolation=cv2.INTER_AREA)
    if side > 0.5 * len(rgb) or rng.random() < 0.3:
        small = as_jpeg(small, round(_between(rng, 4, 50)))
    return cv2.resize(small, rgb.shape[:2], interpolation=cv2.INTER_LINEAR if rng.random() < 0.8 else cv2.INTER_NEAREST)


def _overexpose(rgb: np.ndarray, rng: Generator, centre: np.ndarray, radius: float) -> np.ndarray:
    green = float(np.percentile(rgb[::4, ::4, 1], 85)) + 5
    if rng.random() < 0.3:
        return cv2.convertScaleAbs(rgb, beta=(255 - green) * rng.uniform(0.7, 1.3))
    return cv2.convertScaleAbs(rgb, alpha=255 / green * _between(rng, 0.8, 2.5))


def _dazzle(rgb: np.ndarray, rng: Generator, centre: np.ndarray, radius: float) -> np.ndarray:
    """Add a reflection on or beside the disc."""
    distances = _distances(len(rgb), centre + rng.normal(0, 0.5 * radius, 2)) / (radius * _between(rng, 0.25, 1.6))
    share = (rng.uniform(0.6, 1.8) * np.exp(-(distances ** rng.uniform(2, 5)))).clip(0, 1)
    return _blend(rgb, rng.uniform(225, 255, 3), share)


def _underexpose(rgb: np.ndarray, rng: Generator, centre: np.ndarray, radius: float) -> np.ndarray:
    dim = rgb * np.float32(_between(rng, 5, 60) / max(float(rgb[::4, ::4].max()), 20))
    grain = smooth_noise(rng, len(rgb), len(rgb) // int(rng.integers(1, 3)), 3) * np.float32(_between(rng, 0.1, 3))
    dark = (dim + grain + 0.5).clip(0, 255).astype(np.uint8)
    return as_jpeg(dark, int(rng.integers(70, 98))) if rng.random() < 0.5 else dark


def _roughen(rgb: np.ndarray, rng: Generator, centre: np.ndarray, radius: float) -> np.ndarray:
    """Add grain or stripes, or leave only a few grey levels."""
    side, strength, kind = len(rgb), _between(rng, 5, 45), rng.random()
    if kind < 0.2:
        return cv2.convertScaleAbs(np.round(rgb / (2 * strength)) * (2 * strength))
    grain = smooth_noise(rng, side, side // int(rng.integers(1, 4)), 3) * np.float32(strength)
    if kind < 0.35:
        grain = np.rot90(np.repeat(grain[:1], side, axis=0), int(rng.integers(2))) / 2
    return (rgb + grain).clip(0, 255).astype(np.uint8)


def _fog(rgb: np.ndarray, rng: Generator, centre: np.ndarray, radius: float) -> np.ndarray:
    """Scatter the light, as a cataract does."""
    veil = rgb[::8, ::8].mean(axis=(0, 1)) * rng.uniform(0, 1) + rng.uniform(40, 110)
    soft = cv2.GaussianBlur(rgb, (0, 0), radius * _between(rng, 0.01, 0.12))
    misty = _blend(soft, veil, np.full(rgb.shape[:2], 1 - _between(rng, 0.04, 0.5)))
    return cv2.add(misty, smooth_noise(rng, len(rgb), len(rgb), 3) * np.float32(rng.uniform(0, 2)), dtype=cv2.CV_8U)


def _cover(rgb: np.ndarray, rng: Generator, centre: np.ndarray, radius: float) -> np.ndarray:
    """Put a blot, a box or lashes over the disc."""
    share = np.zeros(rgb.shape[:2], np.float32)
    place, size, kind = centre + rng.normal(0, 0.45 * radius, 2), radius * rng.uniform(0.5, 2.2, 2), rng.random()
    if kind < 0.5:
        cv2.ellipse(share, (tuple(place), tuple(size), rng.uniform(0, 180)), 1, -1)
    elif kind < 0.75:
        cv2.rectangle(share, (place - size / 2).astype(int).tolist(), (place + size / 2).astype(int).tolist(), 1, -1)
    else:
        along = rng.normal(0, 3 * radius, 2)
        for through in place + rng.normal(0, 0.6 * radius, (rng.integers(1, 6), 2)):
            ends = np.array([through - along, through + along]).astype(int).tolist()
            cv2.line(share, ends[0], ends[1], 1, int(radius * rng.uniform(0.08, 0.4)) + 1)
    share = cv2.GaussianBlur(share, (0, 0), radius * _between(rng, 0.01, 0.2)) * min(rng.uniform(0.7, 1.4), 1)
    if rng.random() < 0.15:
        return _blend(rgb, generated_picture(rng, len(rgb)), share)
    colours = (rng.uniform(0, 255, 3), rgb[::8, ::8].mean(axis=(0, 1)) * rng.uniform(0, 1.2), np.zeros(3))
    return _blend(rgb, colours[rng.integers(3)], share)


def _cut(rgb: np.ndarray, rng: Generator, centre: np.ndarray, radius: float) -> np.ndarray:
    """Blacken all that lies beyond a line through the disc, as the frame, the field's rim or an eyelid does."""
    angle = rng.integers(4) * np.pi / 2 if rng.random() < 0.5 else rng.uniform(0, 2 * np.pi)
    far = 1000.0 if rng.random() < 0.5 else 6 * radius
    middle = centre + (far - radius * rng.uniform(-0.1, 1.1)) * np.array([np.cos(angle), np.sin(angle)])
    share = ((_distances(len(rgb), middle) - far) / (radius * _between(rng, 0.01, 0.4)) + 0.5).clip(0, 1)
    return _blend(rgb, np.zeros(3), share)


_DAMAGES: tuple[tuple[Callable[[np.ndarray, Generator, np.ndarray, float], np.ndarray], Flaw], ...] = (
    (_defocus, Flaw.BLURRED),
    (_shake, Flaw.BLURRED),
    (_coarsen, Flaw.COARSE),
    (_overexpose, Flaw.BRIGHT),
    (_dazzle, Flaw.BRIGHT),
    (_underexpose, Flaw.DARK),
    (_roughen, Flaw.COARSE),
    (_fog, Flaw.BLURRED),
    (_cover, Flaw.HIDDEN),
    (_cut, Flaw.HIDDEN),
)
