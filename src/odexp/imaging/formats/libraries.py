"""Call the decoders of Pillow and OpenCV."""

import struct
from importlib import import_module
from typing import IO, Any

import cv2
import numpy as np
from PIL import ExifTags, Image


def open_with_pillow(format_name: str, file: IO[bytes]) -> Any:
    """Open one format, since `Image.open` would apply Pillow's own size limit and import every plug-in."""
    return getattr(import_module(f"PIL.{format_name}ImagePlugin"), f"{format_name}ImageFile")(file)


def exif_orientation(image: Image.Image) -> int:
    """Return the EXIF orientation. Pillow would also take one from XMP, which browsers and OpenCV ignore."""
    forget_xmp(image)
    try:
        # PNG's own method would decode the picture, and a JPEG may already have merged its XMP into the answer.
        bare = Image.Image()
        bare.info = image.info
        value = bare.getexif().get(ExifTags.Base.Orientation)
    except (SyntaxError, ValueError, struct.error):
        return 1  # Viewers ignore broken EXIF data too.
    return value if isinstance(value, int) and 1 <= value <= 8 else 1


def forget_xmp(image: Image.Image) -> None:
    for key in ("xmp", "XML:com.adobe.xmp"):
        image.info.pop(key, None)


def pillow_pixels(image: Image.Image) -> np.ndarray:
    """Return an 8-bit picture as grey, RGB or RGBA."""
    mode = "RGBA" if image.has_transparency_data else "RGB"
    return np.asarray(image if image.mode in (mode, "L") else image.convert(mode))


def decode_with_opencv(content: bytes) -> np.ndarray:
    """Return grey, RGB or RGBA at its full depth. Pillow would keep only four bits of a 12-bit camera's colours."""
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_FATAL)
    pixels = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise ValueError("its pixels can't be decoded")
    if pixels.ndim == 2:
        return pixels
    if pixels.dtype not in (np.uint8, np.uint16, np.float32):
        return pixels[..., [2, 1, 0, 3][: pixels.shape[2]]]
    return cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB if pixels.shape[2] == 3 else cv2.COLOR_BGRA2RGBA, dst=pixels)
