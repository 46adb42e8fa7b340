"""Invent an eye and paint its photograph. While drawing, positions are complex numbers, x + iy."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from odexp.imaging import shapes
from odexp.imaging.frames import Frame
from odexp.imaging.shapes import Contour, Point

_SUBPIXEL_BITS = 4
_COARSE = 96
"""The side of the grid on which smooth layers are made."""


@dataclass(frozen=True, eq=False)
class Eye:
    """What the labels need, in the photograph's pixels. The rest is invented while painting, from the same seed."""

    seed: int
    index: int
    size: tuple[int, int]
    field_radius: float
    disc: Contour
    cup: Contour
    fovea: Point
    second_opinion: Contour
    """The disc as a simulated second expert outlines it."""


def invent(seed: int, index: int, size: tuple[int, int]) -> Eye:
    """Even indices are right eyes, whose disc is to the right of the fovea; odd ones are left eyes."""
    rng = np.random.default_rng((seed, index, 0))
    field_radius = min(0.48 * size[0], rng.uniform(0.5, 0.6) * size[1])
    radius = field_radius * rng.uniform(0.135, 0.195)
    to_fovea = (-1) ** (index + 1) * field_radius * rng.uniform(0.68, 0.8) + 1j * radius * rng.normal(0.5, 0.3)
    centre = complex(*size) / 2 - rng.uniform(0.1, 0.85) * to_fovea + 1j * field_radius * rng.uniform(-0.15, 0.15)
    stretch, tilt = rng.uniform(1.0, 1.1), rng.normal(0, 0.4)
    oval = shapes.ellipse((0, 0), radius / stretch, radius * stretch, tilt) @ (1, 1j)
    disc = oval * _ripple(rng, 0.012)
    cup = oval * rng.uniform(0.3, 0.7) * _ripple(rng, 0.02) + 0.1 * radius * rng.random() * to_fovea / abs(to_fovea)
    second = disc * rng.normal(1, 0.025) * _ripple(rng, 0.022)
    fovea = centre + to_fovea
    disc, cup, second = (_xy(centre + line) for line in (disc, cup, second))
    return Eye(seed, index, size, field_radius, disc, cup, (fovea.real, fovea.imag), second)


def paint(eye: Eye, frame: Frame) -> np.ndarray:
    """Paint the whole photograph in 8-bit RGB, on a frame that covers it."""
    rng = np.random.default_rng((eye.seed, eye.index, 1))
    middle = complex(*frame.from_photograph((np.array(eye.size) - 1) / 2))
    field_radius = eye.field_radius / frame.step
    disc, cup, fovea = (frame.from_photograph(shape) @ (1, 1j) for shape in (eye.disc, eye.cup, eye.fovea))
    centre = disc.mean()
    radius = float(np.abs(disc - centre).mean())
    temporal = (fovea - centre) / abs(fovea - centre)

    fundus = np.array([rng.uniform(150, 200), rng.uniform(65, 100), rng.uniform(20, 55)])
    rim = fundus + np.array([45, 60, 35]) * rng.uniform(0.5, 1.2)
    exudate, blood = fundus + np.array([55, 105, 45]), fundus * (0.7, 0.45, 0.6)
    texture = _clouds(rng, 40, 0.025) + _clouds(rng, 10, 0.03)
    grid = _coarse_grid(frame)
    macula = 1 - rng.uniform(0.2, 0.4) * np.exp(-((np.abs(grid - fovea) / (1.1 * radius)) ** 2))
    glow = 1 + 0.15 * np.exp(-((np.abs(grid - centre) / (2 * radius)) ** 2))
    canvas = _enlarge(((1 + texture) * macula * glow)[..., None] * fundus, frame)

    if rng.random() < 0.5:  # A crescent of atrophy, often edged with pigment, makes a second, false boundary.
        reach = rng.uniform(0.1, 0.35)
        crescent = centre + (disc - centre) * (1 + reach / 2) * _ripple(rng, 0.03) + reach * radius * temporal
        _blend(canvas, centre + (crescent - centre) * 1.07, fundus * rng.uniform(0.65, 1.1), 0.04 * radius)
        _blend(canvas, crescent, fundus + (rim - fundus) * rng.uniform(0.3, 0.9) + (0, 6, 14), 0.04 * radius)
    # The nasal rim fades into the fundus.
    _blend(canvas, disc - 0.1 * radius * temporal, rim, 0.2 * radius, rng.uniform(0.1, 0.6))
    _blend(canvas, disc, rim, rng.uniform(0.025, 0.08) * radius)
    _blend(canvas, cup, rim + np.array([20, 50, 55]) * rng.uniform(0.6, 1.2), 0.08 * radius)

    for _ in range(rng.choice(4, p=(0.5, 0.2, 0.2, 0.1))):  # clusters of exudates, some as large as a disc
        place = middle + field_radius * rng.uniform(0.1, 0.7) * np.exp(2j * np.pi * rng.random())
        for size in radius * np.minimum(rng.lognormal(-2.2, 0.8, rng.integers(4, 12)), 0.8):
            spot = place + 0.7 * radius * complex(*rng.normal(size=2))
            if abs(spot - centre) > 1.3 * radius + size:
                _blend(canvas, _blob(rng, spot, size), exudate, 0.03 * radius, rng.uniform(0.5, 1))
    for _ in range(rng.integers(6)):  # haemorrhages
        spot = fovea + 2 * radius * complex(*rng.normal(size=2))
        if abs(spot - centre) > 1.5 * radius:
            _blend(canvas, _blob(rng, spot, radius * rng.uniform(0.05, 0.25)), blood, 0.04 * radius)

    vessels = np.zeros(canvas.shape[:2], np.uint8)
    for line, width in sorted(_vessel_tree(rng, centre, radius, temporal), key=lambda vessel: vessel[1]):
        # OpenCV draws only whole thicknesses, and anti-aliasing adds about one, so a thinner vessel is drawn fainter.
        shade = int(255 * min(1, width / 2) * min(1, 0.45 + 5 * width / radius))
        cv2.polylines(vessels, [_fixed(line)], False, shade, max(1, round(width - 1)), cv2.LINE_AA, _SUBPIXEL_BITS)
    vessels = cv2.GaussianBlur(vessels, None, rng.uniform(0.015, 0.035) * radius)
    absorption = np.array([0.25, 0.5, 0.4]) * rng.uniform(0.7, 1.1)
    transmission = (255 - np.arange(256)[:, None, None] * absorption).astype(np.uint8)
    canvas = cv2.multiply(canvas, cv2.LUT(cv2.merge([vessels] * 3), transmission), scale=1 / 255)

    offset = (grid - middle) / field_radius
    light = rng.uniform(0.8, 1.1) - rng.uniform(0.1, 0.35) * np.abs(offset) ** 2 + _clouds(rng, 4, 0.05)
    light += (offset * complex(*rng.normal(0, 0.1, 2))).real
    glare = rng.choice((0, 70)) * np.exp(-((np.abs(offset - np.exp(2j * np.pi * rng.random())) / 0.45) ** 2))
    canvas = cv2.multiply(canvas, _enlarge(light[..., None] * np.full(3, 128), frame), scale=1 / 128)
    canvas = cv2.add(canvas, _enlarge(glare[..., None] * (0.9, 1, 0.9), frame))

    lit = np.zeros_like(canvas)
    edge = middle + field_radius * np.exp(2j * np.pi * np.arange(180) / 180)
    cv2.fillConvexPoly(lit, _fixed(edge), (255, 255, 255), cv2.LINE_AA, _SUBPIXEL_BITS)
    grain = rng.uniform(2, 6) / frame.step / 74  # uniform bytes have a deviation of 74
    noise = np.frombuffer(rng.bytes(canvas.size), np.uint8).reshape(canvas.shape)
    return cv2.addWeighted(cv2.multiply(canvas, lit, scale=1 / 255), 1, noise, grain, 4 - 127.5 * grain)


def _vessel_tree(
    rng: np.random.Generator, centre: complex, radius: float, temporal: complex
) -> Iterator[tuple[np.ndarray, float]]:
    """Invent the vessels' centre lines and widths. Each arcade has a vein and an artery; nasal ones are straighter."""

    def grow(
        start: complex, heading: float, bend: float, width: float, depth: int
    ) -> Iterator[tuple[np.ndarray, float]]:
        headings = heading + np.cumsum(bend / 10 + rng.normal(0, 0.07, 10)) + rng.normal(0, 0.12, 10)
        line = start + np.cumsum([0, *(radius * rng.uniform(0.13, 0.24) * np.exp(1j * headings))])
        yield line, width * radius
        if depth:
            yield from grow(line[-1], headings[-1], bend * 0.6, width * 0.82, depth - 1)
            turn = rng.choice((-1, 1)) * rng.uniform(0.5, 1.1)
            yield from grow(line[-1], headings[-1] + turn, 0, width * 0.5, max(depth - 2, 0))

    for side in (-1, 1):
        for angle, bend, width, depth in (
            (1.65, 0.75, 0.15, 4),
            (1.4, 0.6, 0.11, 4),
            (2.1, 0, 0.1, 3),
            (2.7, 0, 0.07, 2),
        ):
            start = centre + radius * (0.07 * complex(*rng.normal(size=2)) - 0.15 * temporal)
            heading = float(np.angle(temporal)) + side * rng.normal(angle, 0.15)
            yield from grow(start, heading, -side * bend, width * rng.uniform(0.85, 1.15), depth)


def _ripple(rng: np.random.Generator, depth: float, n_points: int = 120) -> np.ndarray:
    """Return factors near 1 that vary smoothly around a closed line."""
    waves = np.exp(2j * np.pi * np.outer(np.arange(n_points) / n_points, np.arange(1, 5)))
    return 1 + depth * (waves @ (rng.normal(0, 0.7, (4, 2)) @ (1, 1j))).real


def _blob(rng: np.random.Generator, centre: complex, radius: float) -> np.ndarray:
    return centre + radius * _ripple(rng, 0.15, 20) * np.exp(2j * np.pi * np.arange(20) / 20)


def _clouds(rng: np.random.Generator, cells: int, depth: float) -> np.ndarray:
    return cv2.resize(rng.normal(0, depth, (cells, cells)), (_COARSE, _COARSE), interpolation=cv2.INTER_CUBIC)


def _coarse_grid(frame: Frame) -> np.ndarray:
    along = (np.arange(_COARSE) + 0.5) / _COARSE
    return (along * frame.width - 0.5) + 1j * (along[:, None] * frame.height - 0.5)


def _enlarge(coarse: np.ndarray, frame: Frame) -> np.ndarray:
    return cv2.resize(coarse.clip(0, 255).round().astype(np.uint8), frame.size)


def _blend(canvas: np.ndarray, line: np.ndarray, colour: np.ndarray, softness: float, opacity: float = 1) -> None:
    """Paint the inside of a closed line, with a blurred edge."""
    points, margin = _xy(line), 3 * softness + 1
    rows, columns = shapes.bounds(np.vstack([points - margin, points + margin]), canvas.shape[1::-1])
    patch = canvas[rows, columns]
    if patch.size:
        inside = shapes.rasterise(points - (columns.start, rows.start), patch.shape[1::-1])
        weight = opacity * cv2.GaussianBlur(inside.astype(np.float32), None, softness)
        patch[:] = cv2.blendLinear(np.full_like(patch, colour.clip(0, 255)), patch, weight, 1 - weight)


def _xy(line: np.ndarray) -> np.ndarray:
    return np.column_stack([line.real, line.imag])


def _fixed(line: np.ndarray) -> np.ndarray:
    return np.round(_xy(line) * 2**_SUBPIXEL_BITS).astype(np.int32)
