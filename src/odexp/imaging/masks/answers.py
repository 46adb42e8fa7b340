"""Read a method's mask as the very pixels that it marks, however poor an answer they are.

A poor mask may not show its own convention: its disc can cover the border, or its cup can lie beside the disc. A tool
paints all its masks in one way, so the others settle that.
"""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np

from odexp.core.errors import InputError
from odexp.core.parallel import thread_map
from odexp.imaging.frames import View
from odexp.imaging.masks.conventions import Convention, MaskValues, UnclearMask, find_convention, find_levels, regions
from odexp.imaging.masks.labels import outlines_of

RIM, CUP = 128, 255
"""The values of odexp's own masks. Their background is 0, and no convention has `RIM` as its background."""

_MASKS_CONSULTED = 15

Vote = TypeVar("Vote")


@dataclass(frozen=True, eq=False)
class AnswerMask:
    """What a mask of (width, height) `size` marks."""

    size: tuple[int, int]
    view: View | None
    """The values 0, `RIM` and `CUP` in a window that holds all the marks. A blank mask has none."""


def usual_convention(paths: Sequence[Path]) -> Convention | None:
    """Return the convention that most of a tool's masks follow, judged on an even spread of them."""

    def attempt(path: Path) -> Convention | None:
        with suppress(InputError, UnclearMask):  # These are reported when the mask itself is read.
            mask = MaskValues.read(path).without_ignored()
            if not mask.is_blank:
                return _own_convention(mask)
        return None

    spread = paths[:: max(1, -(-len(paths) // _MASKS_CONSULTED))]
    found = [convention for convention in thread_map(attempt, spread) if convention]
    background = _majority([convention.background for convention in found])
    found = [convention for convention in found if convention.background == background]
    return _majority([convention for convention in found if convention.cup is not None]) or _majority(found)


def read_answer_mask(path: Path, usual: Convention | None = None) -> AnswerMask:
    """Read a mask and mend nothing. One that has a single value besides its background has no cup."""
    mask = MaskValues.read(path).without_ignored()
    try:
        convention = usual if usual and _follows(mask, usual) else _own_convention(mask)
    except UnclearMask as cause:
        if usual is None or not _can_follow(mask, usual):
            raise InputError(
                f"{path}: {cause}. {mask.describe()}. Save it as a PNG with 0 for the background, 128 for the rim "
                "and 255 for the cup"
            ) from None
        convention = usual
    if convention.background != mask.background:
        mask = mask.uncropped()
    if mask.is_exact:
        disc = mask.window != convention.background
        has_cup = convention.cup is not None and convention.rim in mask.values
        cup = disc & (mask.window != convention.rim) if has_cup else np.zeros_like(disc)
    else:
        disc, cup = regions(mask, convention)
    if not disc.any():
        return AnswerMask(mask.size, None)
    return AnswerMask(mask.size, View(np.maximum(disc * np.uint8(RIM), cup * np.uint8(CUP)), mask.frame))


def _follows(mask: MaskValues, usual: Convention) -> bool:
    """Say whether a mask is painted with the usual values, and is no clear picture of a disc on another background."""
    if not set(mask.values.tolist()) <= {usual.background, usual.rim, usual.cup}:
        return False
    if mask.background == usual.background or mask.is_blank:
        return True
    try:
        outlines_of(mask)
    except UnclearMask:
        return True
    return mask.background == RIM


def _can_follow(mask: MaskValues, usual: Convention) -> bool:
    """Say whether the usual convention explains a mask that is unclear by itself."""
    if not mask.is_exact:
        return bool(mask.values[-1] <= 1.25 * max(usual.background, usual.rim, usual.cup or 0))  # JPEG overshoots.
    # With a channel or a page for each class, a cup that lies outside the disc has a fourth value.
    return len(mask.values) == 4 and {usual.background, usual.rim, usual.cup} < set(mask.values.tolist())


def _own_convention(mask: MaskValues) -> Convention:
    """Return what a mask's layout shows. Failing that, the cup has the value that is farthest from the background."""
    background = mask.background
    if mask.is_blank and background != RIM:
        return Convention(background, background)
    try:
        convention = find_convention(mask)
        has_thin_region = mask.is_exact and len(mask.values) == 3 and convention.cup is None
        if not has_thin_region and (background != RIM or not set(mask.values.tolist()) <= {0, RIM, 255}):
            return convention
    except UnclearMask:
        if mask.is_exact and len(mask.values) > 3:
            raise
    if mask.is_exact:
        levels = [float(value) for value in mask.values]
        if background == RIM or np.mean(mask.border == background) < 0.9:
            background = 0.0 if levels[-1] == RIM or background == RIM else levels[0]
    else:
        levels, _ = find_levels(mask)
    levels = sorted(set(levels) - {background}, key=lambda level: abs(level - background))
    if len(levels) > 2:
        raise UnclearMask("it has more levels than a background, a rim and a cup")
    return Convention(background, *levels)


def _majority(votes: list[Vote]) -> Vote | None:
    return next((vote for vote, count in Counter(votes).items() if count > len(votes) / 2), None)
