"""Read a mask's file as one number for each pixel."""

from pathlib import Path
from typing import IO

import cv2
import numpy as np
from PIL import Image, ImageSequence

from odexp.core.errors import InputError
from odexp.imaging import formats
from odexp.imaging.formats import jpeg, png
from odexp.imaging.formats.libraries import decode_with_opencv, exif_orientation
from odexp.imaging.photograph import SUFFIXES, opened
from odexp.imaging.pixels import as_bytes, check_size, turned

MASK_SUFFIXES = SUFFIXES | {".gif"}
FEW_VALUES = 5
"""A mask with more values than this has soft edges or was compressed."""
IGNORED = 255
"""Segmentation toolkits give this value to the pixels that belong to none of the classes 0, 1 and 2."""
_MAX_PAGES = 3  # One each for the background, the rim and the cup.


def read_values(path: Path) -> tuple[np.ndarray, bool]:
    """Return the (height, width) values of a mask as displayed, and whether its format blurs values."""
    with opened(path) as file:
        kind = formats.identify(file.read(formats.SIGNATURE_LENGTH))
        pictures, orientation = _pictures(file, kind)
        values = _joined([_one_channel(picture) for picture in pictures])
    return turned(values, orientation), kind == "Jpeg"


def border_of(values: np.ndarray) -> np.ndarray:
    """Return the values along a picture's four edges, sorted."""
    return np.sort(np.concatenate([values[0], values[-1], values[:, 0], values[:, -1]]))


def _pictures(file: IO[bytes], kind: str | None) -> tuple[list[Image.Image | np.ndarray], int]:
    """Return the pages of a file, and the orientation that is still to be applied to them."""

    def content(length: int = -1) -> bytes:
        file.seek(0)
        return file.read(length)

    if kind == "Tiff":
        from odexp.imaging.formats import tiff

        return tiff.decode_pages(content()), 1
    if kind == "Dicom" or (kind is None and content(4) != b"GIF8"):
        file.seek(0)
        header = formats.read_header(file)  # For an unknown format, this raises the error that lists the known ones.
        return [formats.decode(content(), header, 1).pixels], 1
    image = Image.open(file)
    check_size(*image.size)
    if kind == "Jpeg":
        jpeg.decode(content(), image.size)  # Pillow would pass over damage.
    pictures: list[Image.Image | np.ndarray] = [image]
    if kind == "Png" and png.has_deep_channels(content(formats.SIGNATURE_LENGTH)):
        pictures = [png.decode(content())]
    elif kind == "Ppm" and image.mode == "RGB":
        pictures = [decode_with_opencv(content())]
    elif kind != "Jpeg" and getattr(image, "n_frames", 1) > 1:
        frames = zip(range(_MAX_PAGES + 1), ImageSequence.Iterator(image), strict=False)
        pictures = [frame.copy() for _, frame in frames]
    return pictures, exif_orientation(image)


def _joined(pages: list[np.ndarray]) -> np.ndarray:
    """Join a page for each class into one picture, in which the pages' regions add 1, 2 and 4."""
    if all(np.array_equal(page, pages[0]) for page in pages[1:]):
        return pages[0]
    if len(pages) > _MAX_PAGES or any(len(np.unique(page)) > 2 for page in pages):
        raise InputError("it has several pages that are not plain masks of a disc and a cup. Save it as one page")
    joined = np.zeros(pages[0].shape, np.uint8)
    for number, page in enumerate(pages):
        joined[page != np.median(border_of(page))] += 2**number
    return joined


def _one_channel(picture: Image.Image | np.ndarray) -> np.ndarray:
    if isinstance(picture, np.ndarray):
        if picture.ndim == 2:
            return picture if picture.dtype == np.uint8 else np.nan_to_num(picture.astype(np.float32))
        # Each channel but alpha is scaled together, so that classes 0 and 1 stay apart under an alpha of 65535.
        colours = 1 if picture.shape[2] < 3 else 3
        parts = [as_bytes(part) for part in (picture[..., :colours], picture[..., colours:]) if part.size]
        picture = Image.fromarray(np.dstack(parts))
    return _grey(picture)


def _grey(image: Image.Image) -> np.ndarray:
    """Return each pixel's lightness. Where two colours are equally light, number the colours instead."""
    indices = np.asarray(image) if image.mode == "P" else None
    highest = 0 if indices is None else int(indices.max())
    if indices is not None and highest == IGNORED:
        used = {index for index, count in enumerate(image.histogram()) if count}
        if {0, IGNORED} < used <= {0, 1, 2, IGNORED}:
            return indices
    if image.has_transparency_data and image.convert("RGBA").getchannel("A").getextrema() != (255, 255):
        grey, alpha = np.moveaxis(np.asarray(image.convert("RGBA").convert("LA"), np.uint16), 2, 0)
        return alpha * (128 + grey // 2) // 255  # Black paint then differs from no paint.
    if image.mode.startswith(("I", "F")):
        return np.nan_to_num(np.asarray(image, np.float32))
    if indices is not None:
        palette = image.crop((0, 0, 256, 1))
        palette.putdata(range(256))
        greys, count = np.asarray(palette.convert("L"))[0], highest + 1
        return indices if len(set(greys[:count])) < count <= FEW_VALUES else cv2.LUT(indices, greys)
    plain = image.convert("L")
    colours = image.getcolors(FEW_VALUES) if image.mode in ("RGB", "RGBA") else None
    if colours and len(colours) > np.count_nonzero(plain.histogram()):
        codes = np.asarray(image)[..., :3] @ (65536, 256, 1)
        return np.searchsorted(np.unique(codes), codes).astype(np.uint8)
    return np.asarray(plain)
