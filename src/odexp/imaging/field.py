"""The field of view: the lit part of a photograph, whose width sets every method's scale."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from odexp.core.sharing import shared
from odexp.imaging.frames import Frame, View
from odexp.imaging.photograph import Photograph
from odexp.imaging.shapes import Contour, rasterise
from odexp.imaging.surround import lit_outline

WORKING_WIDTH = 720
DISC_RADIUS = 0.0825
"""A typical disc's radius over the field's width. Single eyes range from 0.055 to 0.12."""

_COARSE_WIDTH = 256
_USUAL_SHARE = 0.7  # of a file's longer side that its field fills, at least


@dataclass(frozen=True, eq=False)
class Field(View):
    """The box around a photograph's field of view, and which of its pixels are lit.

    Attributes
    ----------
    pixels : ndarray of shape (height, width, 3)
        The box in 8-bit RGB.
    frame : Frame
        Where the box lies on the photograph, and at what scale.
    inside : ndarray of shape (height, width)
        True within the field of view.

    Examples
    --------
    >>> field = Field(np.zeros((40, 100, 3), np.uint8), Frame(0, 0, 1, 100, 40), np.ones((40, 100), bool))
    >>> field.disc_radius
    8.25
    """

    inside: np.ndarray

    @property
    def disc_radius(self) -> float:
        """A typical disc's radius, in this view's pixels."""
        return DISC_RADIUS * max(self.frame.size)


def find_field(view: View) -> Field:
    """Return the lit region of a decoded photograph, on a coarse frame. With no surround, it is the whole picture."""
    outline = _outline(view)
    return _field(view, outline, max(_width(outline) / _COARSE_WIDTH, view.frame.step))


def working_field(photograph: Photograph, width: int | None = WORKING_WIDTH) -> Field:
    """Crop a photograph to its field of view, and scale that to a common size.

    Parameters
    ----------
    photograph : Photograph
        A sample's photograph. Padding, a caption or a screenshot's window around it is left out.
    width : int or None
        The field's longer side in pixels. None keeps the photograph's own scale.

    Returns
    -------
    Field
        Its arrays are shared with other callers, and so are read-only. Its `frame` maps points back to the photograph.

    Examples
    --------
    >>> from odexp.imaging.photograph import as_photograph
    >>> pixels = np.pad(np.full((100, 200, 3), (200, 90, 40), np.uint8), ((50, 50), (30, 30), (0, 0)))
    >>> field = working_field(as_photograph(pixels), 400)
    >>> field.pixels.shape, field.frame.left, field.frame.step
    ((200, 400, 3), 30.0, 0.5)
    """
    return _working_field(photograph, width)


@lru_cache(maxsize=8)  # A locator and its segmenter ask in turn, with or without a cache.
@shared
def _working_field(photograph: Photograph, width: int | None) -> Field:
    decoded = photograph.decode(max(photograph.size) * _USUAL_SHARE / width if width else 1)
    outline = _outline(decoded)
    if width and decoded.frame.step > max(_width(outline) / width, 1):  # the field is a small part of the file
        decoded = photograph.decode(_width(outline) / width)
        outline = _outline(decoded)
    return _field(decoded, outline, _width(outline) / width if width else 1.0)


def _outline(view: View) -> Contour:
    return view.frame.to_photograph(lit_outline(view.pixels))


def _width(outline: Contour) -> float:
    return float(np.ptp(outline, axis=0).max().round(6))


def _field(view: View, outline: Contour, step: float) -> Field:
    """Centred on the outline's box, so that rounding the shorter side favours neither end."""
    low, high = outline.min(axis=0) + 0.5, outline.max(axis=0) + 0.5
    size = np.maximum(np.round((high - low) / step), 1).astype(int)
    left, top = ((low + high - size * step) / 2).round(6).tolist()
    frame = Frame(left, top, step, *size.tolist())
    return Field(view.resample(frame).pixels, frame, rasterise(frame.from_photograph(outline), frame.size))
