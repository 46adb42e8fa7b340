"""Convert pixels of any ordinary depth, layout and orientation to upright 8-bit RGB."""

import cv2
import numpy as np

from odexp.core.errors import InputError

MAX_PIXELS = 150_000_000
_DEPTHS = (8, 10, 12, 14, 16)
_OVERSHOOT = 0.25  # Interpolation leaves floats a little outside their range.


def check_size(width: int, height: int) -> None:
    if width < 1 or height < 1:
        raise InputError("it has no pixels")
    if width * height > MAX_PIXELS:
        raise InputError(f"too large: {width} x {height} pixels, and the limit is {MAX_PIXELS // 10**6} megapixels")


def as_rgb(pixels: np.ndarray) -> np.ndarray:
    """Convert grey or RGB, with or without alpha, to (height, width, 3) bytes. This may return its argument.

    >>> as_rgb(np.array([[0, 4095]]))[0, :, 0].tolist(), as_rgb(np.array([[0.2, 1.0]]))[0, :, 0].tolist()
    ([0, 255], [51, 255])
    """
    if pixels.ndim not in (2, 3) or (pixels.ndim == 3 and not 1 <= pixels.shape[2] <= 4):
        raise InputError(f"its shape is {pixels.shape}, not (height, width) or (height, width, 1 to 4 channels)")
    if pixels.dtype.kind not in "uif":
        raise InputError(f"it holds {pixels.dtype}, not integers or floats")
    check_size(pixels.shape[1], pixels.shape[0])
    planes = np.atleast_3d(pixels)
    has_alpha = planes.shape[2] in (2, 4)
    colour = as_bytes(planes[..., :-1] if has_alpha else planes)
    rgb = cv2.cvtColor(colour, cv2.COLOR_GRAY2RGB) if colour.shape[2] == 1 else colour
    # What is fully transparent may hold anything. Some programs leave a fourth channel at zero, meaning nothing.
    if has_alpha and planes[..., -1].any() and not planes[..., -1].all():
        return rgb * (planes[..., -1:] != 0)
    return rgb


def as_bytes(values: np.ndarray) -> np.ndarray:
    """Scale values from the smallest usual range that holds them, since 12-bit cameras write 16-bit files."""
    if values.dtype == np.uint8:
        return np.ascontiguousarray(values)
    low, high = float(values.min()), float(values.max())
    if not np.isfinite([low, high]).all():
        raise InputError("it holds NaN or infinite values")
    ranges, slack = [2**depth - 1 for depth in _DEPTHS], 0.0
    if values.dtype.kind == "f":
        ranges, slack = [1, *ranges], _OVERSHOOT
    white = next((top for top in ranges if high <= top * (1 + slack)), None)
    if white is None or low < -slack * high:
        raise InputError(f"its values run from {low:g} to {high:g}, not within 0 to 1, 0 to 255 or 0 to 65535")
    if values.dtype != np.uint16:
        values = np.maximum(values, 0, dtype=np.float32)
    return cv2.convertScaleAbs(np.ascontiguousarray(values), alpha=255 / white).reshape(values.shape)


def turned(pixels: np.ndarray, orientation: int) -> np.ndarray:
    """Turn stored pixels for display, as an EXIF orientation from 1 to 8 says."""
    is_rgb = pixels.dtype == np.uint8 and pixels.shape[2:] == (3,)  # OpenCV is several times quicker for these.
    if orientation > 4:
        pixels = cv2.transpose(pixels) if is_rgb else pixels.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        pixels = cv2.flip(pixels, 1) if is_rgb else pixels[:, ::-1]
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    return np.ascontiguousarray(pixels)
