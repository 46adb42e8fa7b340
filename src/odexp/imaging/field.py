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
    """The field of view's box, in RGB, and the boolean mask of what is lit."""

    inside: np.ndarray

    @property
    def disc_radius(self) -> float:
        """A typical disc's radius, in this view's pixels."""
        return DISC_RADIUS * max(self.frame.size)


def find_field(view: View) -> Field:
    """The lit region of a decoded photograph, on a coarse frame that just holds it. With no surround, all."""
    outline = _outline(view)
    return _field(view, outline, max(_width(outline) / _COARSE_WIDTH, view.frame.step))


def working_field(photograph: Photograph, width: int | None = WORKING_WIDTH) -> Field:
    """The field of view, scaled so that its longer side is `width` pixels; None keeps the photograph's scale."""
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
