"""Read an expert's mask as outlines, or refuse it if it doesn't clearly show one disc."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from odexp.core.errors import InputError
from odexp.core.sharing import shared
from odexp.imaging import shapes
from odexp.imaging.masks.conventions import MaskValues, UnclearMask, find_convention, regions
from odexp.imaging.photograph import FilePhotograph
from odexp.imaging.shapes import Contour

Range = tuple[float, float]
"""The lowest and the highest grey value of a region, both included."""

_MAX_STRAY = 0.1
"""The share of a disc's pixels that may lie apart from it, as specks."""
_MAX_DISC = 0.62
"""The share of the picture that a disc may cover. A field of view covers more, and a disc in a tight crop less."""
_MAX_CUP = 0.9
"""The share of the disc that a cup may cover. A thinner rim looks like a soft or an outlined edge."""


@dataclass(frozen=True, eq=False)
class Outlines:
    """What a mask of (width, height) `size` shows. A blank mask has no disc."""

    size: tuple[int, int]
    disc: Contour | None = None
    cup: Contour | None = None


def read_outlines(path: Path, disc_range: Range | None = None, cup_range: Range | None = None) -> Outlines:
    """Read a mask. Without ranges, the background lies along the border, and a region inside another is the cup."""
    return _mask_outlines(FilePhotograph(path), disc_range, cup_range)


@shared
def _mask_outlines(file: FilePhotograph, disc_range: Range | None, cup_range: Range | None) -> Outlines:
    mask = MaskValues.read(file.path)
    try:
        return outlines_of(mask if disc_range else mask.without_ignored(), disc_range, cup_range)
    except UnclearMask as cause:
        raise InputError(
            f"{file.path}: {cause}. {mask.describe()}. Mend the mask, or say which values are the disc with "
            "'dataset.disc_range=[LOW,HIGH]' (and dataset.cup_range for a cup)"
        ) from None


def outlines_of(mask: MaskValues, disc_range: Range | None = None, cup_range: Range | None = None) -> Outlines:
    if mask.is_blank:
        return Outlines(mask.size)
    if disc_range:
        if _within(np.array(mask.background), disc_range) or _within(np.array(mask.background), cup_range):
            mask = mask.uncropped()
        cup = _within(mask.window, cup_range)
        disc = _within(mask.window, disc_range) | cup
        if not disc.any():
            raise UnclearMask("no pixel is in the disc's range")
    else:
        disc, cup = regions(mask, find_convention(mask))
    disc_line, cup_line = one_outline(disc), shapes.outline(cup)
    share = shapes.area(disc_line) / mask.pixels.size
    if share > (0.95 if disc_range else _MAX_DISC):
        raise UnclearMask(f"the disc would cover {share:.0%} of the picture, as a field of view or a background does")
    if not disc_range and cup_line is not None and shapes.area(cup_line) > _MAX_CUP * shapes.area(disc_line):
        raise UnclearMask("its outer region is too thin to be told from a soft or an outlined edge")
    corner = np.array([mask.frame.left, mask.frame.top])
    return Outlines(mask.size, disc_line + corner, None if cup_line is None else cup_line + corner)


def one_outline(region: np.ndarray) -> Contour:
    """Return the outline of a boolean region that is in one piece, apart from specks."""
    line = shapes.outline(region)
    if line is None:
        raise UnclearMask("it marks no pixel")
    stray = np.count_nonzero(region & ~shapes.rasterise(line, region.shape[::-1])) / np.count_nonzero(region)
    if stray > _MAX_STRAY:
        raise UnclearMask(f"it marks separate regions, with {stray:.0%} of their pixels outside the largest")
    return line


def _within(values: np.ndarray, limits: Range | None) -> np.ndarray:
    if limits is None:
        return np.zeros(values.shape, bool)
    return (values >= min(limits)) & (values <= max(limits))
