"""The 13 feature channels of Fan's Figure 6, as bytes at half resolution. Importing this module loads Numba."""

from functools import cache

import cv2
import numpy as np
from numba import njit

N_ORIENTATIONS = 4
CHANNEL_NAMES = (
    "L",
    "u",
    "v",
    *(f"{name}, {scale}" for scale in ("fine", "coarse") for name in ("magnitude", "0°", "45°", "90°", "135°")),
)
# The floor is 0.01 on the usual scale for these channels, which divides L, u and v by 270 to fit 0 to 1.
_GRADIENT_FLOOR = 0.01 * 270
# A channel's byte is value x gain + offset. Fundus colours and nearly all normalised gradients fit.
_GAINS = (2.55, 1.2, 1.5, *[127.5] * 10)
_OFFSETS = (0, 40, 70, *[0] * 10)


def compute_channels(rgb: np.ndarray) -> np.ndarray:
    """Compute the channels of an 8-bit RGB picture with even sides.

    The result has (2, 13, height / 2, width / 2) bytes: the 13 channels blurred at radius 1, and then at radius 4.
    """
    full = _luv(rgb)
    half = _halve(full)
    planes = [*half, *_halve(_gradients(full)), *_gradients(half)]
    channels = np.empty((2, len(planes), *half.shape[1:]), np.uint8)
    for index, (plane, gain, offset) in enumerate(zip(planes, _GAINS, _OFFSETS, strict=True)):
        as_bytes = cv2.addWeighted(plane, gain, plane, 0, offset, dtype=cv2.CV_8U)
        triangle_blur(as_bytes, 1, channels[0, index])
        triangle_blur(as_bytes, 4, channels[1, index])
    return channels


def triangle_blur(plane: np.ndarray, radius: int, out: np.ndarray | None = None) -> np.ndarray:
    return cv2.sepFilter2D(plane, -1, _triangle(radius), _triangle(radius), out, borderType=cv2.BORDER_REFLECT)


@cache
def _triangle(radius: int) -> np.ndarray:
    return ((radius + 1 - np.abs(np.arange(-radius, radius + 1))) / (radius + 1) ** 2).astype(np.float32)


def _halve(planes: np.ndarray) -> np.ndarray:
    count, height, width = planes.shape
    tall = cv2.resize(planes.reshape(-1, width), None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return tall.reshape(count, height // 2, width // 2)


_LEVELS = np.arange(256) / 255
_LINEAR = np.where(_LEVELS > 0.04045, ((_LEVELS + 0.055) / 1.055) ** 2.4, _LEVELS / 12.92).astype(np.float32)


def _luv(rgb: np.ndarray) -> np.ndarray:
    """Convert sRGB to CIE L*u*v*, as (3, height, width) planes."""
    planes = np.empty((3, *rgb.shape[:2]), np.float32)
    for plane, colour in zip(planes, cv2.split(rgb), strict=True):
        cv2.LUT(colour, _LINEAR, plane)
    _linear_to_luv(*planes.reshape(3, -1))
    return planes


def _gradients(luv: np.ndarray) -> np.ndarray:
    """Return (5, height, width) planes: the gradient's normalised magnitude, and its share in each orientation."""
    count, height, width = luv.shape
    padded = np.empty((count, height + 2, width + 2), np.float32)
    for plane, out in zip(luv, padded, strict=True):
        cv2.copyMakeBorder(plane, 1, 1, 1, 1, cv2.BORDER_REPLICATE, out)
    planes = np.empty((1 + N_ORIENTATIONS, height, width), np.float32)
    angle = np.empty((height, width), np.float32)
    _strongest_gradient(padded, planes[0], angle)
    planes[0] /= triangle_blur(planes[0], 4) + np.float32(_GRADIENT_FLOOR)
    _share_among_orientations(angle.ravel(), planes.reshape(len(planes), -1))
    return planes


# The loops below are written in single precision and without calls, so that the compiler vectorises them.
_vectorised = njit(cache=True, nogil=True, error_model="numpy")
f32 = np.float32


@_vectorised
def _linear_to_luv(first: np.ndarray, second: np.ndarray, third: np.ndarray) -> None:
    for i in range(len(first)):
        r, g, b = first[i], second[i], third[i]
        x = f32(0.412453) * r + f32(0.357580) * g + f32(0.180423) * b
        y = f32(0.212671) * r + f32(0.715160) * g + f32(0.072169) * b
        z = f32(0.019334) * r + f32(0.119193) * g + f32(0.950227) * b
        # The cube root comes from one step of Halley's method, starting at a blend of two other roots.
        root = np.sqrt(y)
        root = f32(0.43) * root + f32(0.56) * np.sqrt(root)
        cube = root * root * root
        root *= (cube + y + y) / (cube + cube + y + f32(1e-12))
        lightness = f32(116) * root - f32(16) if y > f32(0.008856) else f32(903.3) * y
        scale = f32(1) / (x + f32(15) * y + f32(3) * z + f32(1e-12))
        first[i] = lightness
        second[i] = f32(13) * lightness * (f32(4) * x * scale - f32(0.197839))
        third[i] = f32(13) * lightness * (f32(9) * y * scale - f32(0.468342))


@_vectorised
def _strongest_gradient(padded: np.ndarray, magnitude: np.ndarray, angle: np.ndarray) -> None:
    """Take central differences in the plane where they are largest. The angle is in eighths of a turn, 0 to 4."""
    width = magnitude.shape[1]
    for row in range(len(magnitude)):
        across, down = magnitude[row], angle[row]
        for i in range(width):
            across[i] = down[i] = 0
        for plane in range(len(padded)):
            above, level, below = padded[plane, row], padded[plane, row + 1], padded[plane, row + 2]
            for i in range(width):
                dx, dy, x, y = level[i + 2] - level[i], below[i + 1] - above[i + 1], across[i], down[i]
                stronger = dx * dx + dy * dy > x * x + y * y
                across[i], down[i] = dx if stronger else x, dy if stronger else y
        for i in range(width):
            x, y = across[i], down[i]
            # The angle from the diagonal has this tangent; a polynomial gives its arc to 0.04 degrees.
            t = (abs(y) - abs(x)) / (abs(y) + abs(x) + f32(1e-12))
            eighths = f32(1) + t * (f32(1.26733) + t * t * (f32(-0.36757) + t * t * f32(0.10102)))
            across[i] = f32(0.5) * np.sqrt(x * x + y * y)
            down[i] = f32(4) - eighths if x * y < 0 else eighths


@_vectorised
def _share_among_orientations(angle: np.ndarray, planes: np.ndarray) -> None:
    magnitude = planes[0]
    for orientation in range(N_ORIENTATIONS):
        out = planes[1 + orientation]
        for i in range(len(angle)):
            apart = abs(angle[i] - f32(orientation))
            share = abs(apart - f32(2)) - f32(1)
            out[i] = magnitude[i] * share if share > 0 else f32(0)
