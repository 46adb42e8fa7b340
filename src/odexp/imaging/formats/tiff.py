"""Decode TIFF files. tifffile reads their structure, and needs help only with some compressions."""

import logging
import struct
from contextlib import suppress
from io import BytesIO
from typing import IO, Any

import numpy as np
import tifffile
from PIL import ExifTags, Image

from odexp.core.errors import InputError
from odexp.imaging.formats.libraries import decode_with_opencv, forget_xmp, open_with_pillow, pillow_pixels
from odexp.imaging.pixels import as_rgb, check_size, turned

_PHOTOMETRIC, _COMPRESSION = tifffile.PHOTOMETRIC, tifffile.COMPRESSION
_PILLOW_COMPRESSIONS = {1, 2, 3, 4, 5, 6, 7, 8, 32773, 32946, 34925, 50000}
_OPENCV_COMPRESSIONS = {_COMPRESSION.LZW, _COMPRESSION.JPEG, _COMPRESSION.ADOBE_DEFLATE, _COMPRESSION.DEFLATE}
_MAX_PAGES = 64

# With no handler of its own, tifffile's remarks on a damaged file would be printed beside the error.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


def read_size(file: IO[bytes]) -> tuple[int, int]:
    """Return the width and height of the picture as displayed."""
    with tifffile.TiffFile(file) as tiff:
        page = _full_pages(tiff)[0]
        size = page.imagewidth, page.imagelength
        return size[::-1] if _orientation(page) > 4 else size


def decode(content: bytes) -> np.ndarray:
    """Return the first page that is no thumbnail, as displayed, in grey, RGB or RGBA."""
    with tifffile.TiffFile(BytesIO(content)) as tiff:
        page = _full_pages(tiff)[0]
        picture = _decode_page(content, page)
    if isinstance(picture, Image.Image):
        return pillow_pixels(picture)
    return 255 - as_rgb(picture) if page.photometric == _PHOTOMETRIC.MINISWHITE else picture


def decode_pages(content: bytes) -> list[Image.Image | np.ndarray]:
    """Return every page that is no thumbnail, as displayed. Values and palettes stay as they are stored."""
    with tifffile.TiffFile(BytesIO(content)) as tiff:
        pages = _full_pages(tiff)
        check_size(pages[0].imagewidth, pages[0].imagelength * len(pages))
        return [_decode_page(content, page) for page in pages]


def _full_pages(tiff: tifffile.TiffFile) -> list[Any]:
    """Return the pages of the largest size. Some cameras put the picture in a sub-page of its thumbnail."""
    pages: list[Any] = []
    for _, page in zip(range(_MAX_PAGES), tiff.pages, strict=False):
        pages += [page, *(page.pages or ())]
    pages = [page for page in pages if not page.is_mask and page.imagewidth]
    if not pages:
        raise ValueError("it has no page")
    largest = max(page.imagewidth * page.imagelength for page in pages)
    return [page for page in pages if page.imagewidth * page.imagelength == largest]


def _orientation(page: Any) -> int:
    value = int(page.tags.valueof(ExifTags.Base.Orientation.value, 1))
    return value if 1 <= value <= 8 else 1


def _decode_page(content: bytes, page: Any) -> Image.Image | np.ndarray:
    if not page.dataoffsets or max(np.add(page.dataoffsets, page.databytecounts)) > len(content):
        raise ValueError("it ends before the picture does")
    is_big_endian_bigtiff = page.parent.is_bigtiff and page.parent.byteorder == ">"  # Pillow can't read these.
    if np.max(page.bitspersample) <= 8 and page.compression in _PILLOW_COMPRESSIONS and not is_big_endian_bigtiff:
        with suppress(SyntaxError):  # Pillow has no mode for this layout.
            image = open_with_pillow("Tiff", BytesIO(_starting_at(page, content)))
            forget_xmp(image)
            image.load()
            return image
    is_planar = page.planarconfig == tifffile.PLANARCONFIG.SEPARATE and page.samplesperpixel > 1
    is_plain = page.photometric in (_PHOTOMETRIC.MINISWHITE, _PHOTOMETRIC.MINISBLACK, _PHOTOMETRIC.RGB)
    if is_plain and page.compression in tifffile.TIFF.DECOMPRESSORS and page.predictor in tifffile.TIFF.UNPREDICTORS:
        with suppress(NotImplementedError, ImportError):  # This needs the optional package imagecodecs.
            pixels = page.asarray()
            pixels = pixels.view(np.uint8) * 255 if pixels.dtype == bool else pixels
            return turned(np.moveaxis(pixels, 0, -1) if is_planar else pixels, _orientation(page))
    # OpenCV would jumble separate planes, and other colour spaces.
    if is_plain and page.compression in _OPENCV_COMPRESSIONS and not is_planar and page.bitspersample % 8 == 0:
        return decode_with_opencv(_starting_at(page, content))
    kind = ", ".join(str(getattr(value, "name", value)) for value in (page.photometric, page.compression))
    raise InputError(
        f"unsupported kind of TIFF ({page.bitspersample}-bit, {kind}). Save it as a PNG, or as an uncompressed RGB TIFF"
    )


def _starting_at(page: Any, content: bytes) -> bytes:
    """Return the file with this page as its first, which is the one that Pillow and OpenCV read."""
    layout = page.parent.tiff
    offset, position = struct.pack(layout.offsetformat, page.offset), layout.offsetsize
    if content.startswith(offset, position):
        return content
    return content[:position] + offset + content[position + len(offset) :]
