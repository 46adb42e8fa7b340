"""Decode image files, whose format is told by content and never by name.

The messages of this package give the cause of a fault, and the caller adds the file's name.
"""

import re
from dataclasses import dataclass
from io import BytesIO
from typing import IO

from odexp.core.errors import InputError
from odexp.imaging.formats import jpeg, png
from odexp.imaging.formats.libraries import decode_with_opencv, exif_orientation, open_with_pillow, pillow_pixels
from odexp.imaging.frames import Frame, View
from odexp.imaging.pixels import as_rgb, check_size, turned

SIGNATURE_LENGTH = 132
_SIGNATURES = {
    "Dicom": rb".{128}DICM|[\x02\x08]\x00[\x00-\x16]\x00",  # It is first, as its preamble may be a TIFF header.
    "Jpeg": rb"\xff\xd8\xff",
    "Png": rb"\x89PNG\r\n\x1a\n",
    "Tiff": rb"II[*+]\x00|MM\x00[*+]",
    "Bmp": rb"BM",
    "WebP": rb"RIFF....WEBP",
    "Ppm": rb"P[2356]\s",
}


@dataclass(frozen=True)
class Header:
    format: str
    stored_size: tuple[int, int]
    orientation: int = 1
    """How the stored pixels are turned for display, numbered as in EXIF."""
    mm_per_pixel: float | None = None

    @property
    def size(self) -> tuple[int, int]:
        return self.stored_size[::-1] if self.orientation > 4 else self.stored_size


def identify(start: bytes) -> str | None:
    return next((name for name, pattern in _SIGNATURES.items() if re.match(pattern, start, re.DOTALL)), None)


def read_header(file: IO[bytes]) -> Header:
    """Read a picture's size without decoding any pixel, and refuse one that is too large."""
    start = file.read(SIGNATURE_LENGTH)
    file.seek(0)
    if not start:
        raise InputError("the file is empty")
    match identify(start):
        case None:
            raise InputError(
                "unsupported format: not a JPEG, PNG, TIFF, BMP, WebP, PPM or DICOM image. Save it as a PNG"
            )
        case "Dicom":
            from odexp.imaging.formats import dicom

            size, mm_per_pixel = dicom.read_size_and_scale(file)
            header = Header("Dicom", size, mm_per_pixel=mm_per_pixel)
        case "Tiff":
            from odexp.imaging.formats import tiff

            header = Header("Tiff", tiff.read_size(file))  # Its decoder turns the pixels itself.
        case name:
            image = open_with_pillow(name, file)
            header = Header(name, image.size, exif_orientation(image))
    check_size(*header.size)
    return header


def decode(content: bytes, header: Header, max_step: float) -> View:
    """Return the picture as displayed, in RGB. Only a JPEG is reduced, as no other format is quicker that way."""
    step = 1
    match header.format:
        case "Jpeg":
            step = max(s for s in (1, 2, 4, 8) if s == 1 or s <= min(max_step, min(header.size) / 8))
            pixels = jpeg.decode(content, header.stored_size, step)
        case "Dicom":
            from odexp.imaging.formats import dicom

            pixels = dicom.decode(content)
        case "Tiff":
            from odexp.imaging.formats import tiff

            pixels = tiff.decode(content)
        case "Png":
            pixels = png.decode(content)
        case "Ppm":
            pixels = decode_with_opencv(content)
        case name:
            pixels = pillow_pixels(open_with_pillow(name, BytesIO(content)))
    if pixels.shape[1::-1] != jpeg.reduced_size(header.stored_size, step):
        raise InputError("its pixels don't match its header, or it changed while it was read")
    rgb = turned(as_rgb(pixels), header.orientation)
    # A reduced picture's last pixel overhangs the photograph, so flipping it moves the frame's corner.
    height, width = rgb.shape[:2]
    left = header.size[0] - width * step if header.orientation in (2, 3, 6, 7) else 0
    top = header.size[1] - height * step if header.orientation in (3, 4, 7, 8) else 0
    return View(rgb, Frame(left, top, step, width, height))
