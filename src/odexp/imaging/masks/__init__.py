"""Read masks of the disc and the cup, however they were saved.

`files` turns a file into one number for each pixel, and `conventions` works out what the numbers mean. On these,
`labels` reads an expert's mask as outlines, and `answers` reads a method's mask as the very pixels that it marks.
"""

from odexp.imaging.masks.answers import CUP, RIM, AnswerMask, read_answer_mask, usual_convention
from odexp.imaging.masks.conventions import Convention, UnclearMask
from odexp.imaging.masks.files import MASK_SUFFIXES
from odexp.imaging.masks.labels import Outlines, Range, one_outline, read_outlines

__all__ = [
    "CUP",
    "MASK_SUFFIXES",
    "RIM",
    "AnswerMask",
    "Convention",
    "Outlines",
    "Range",
    "UnclearMask",
    "one_outline",
    "read_answer_mask",
    "read_outlines",
    "usual_convention",
]
