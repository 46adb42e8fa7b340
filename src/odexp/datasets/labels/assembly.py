"""Turn a listing of files into a Dataset. This is where masks are read, and labels checked against photographs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from odexp.core.errors import InputError, SettingError
from odexp.core.parallel import thread_map
from odexp.core.sharing import shared
from odexp.datasets.files import SplitName, note
from odexp.datasets.labels.raters import majority
from odexp.datasets.sample import Dataset, Labels, Sample
from odexp.imaging.field import DISC_RADIUS, find_field
from odexp.imaging.masks import Range, read_outlines
from odexp.imaging.photograph import FilePhotograph, Photograph
from odexp.imaging.shapes import Contour, Point

RaterMasks = tuple[Path, Path | None]
"""One rater's mask, and the mask of the cup if that is a file of its own."""


@dataclass(frozen=True, eq=False)
class ListedSample:
    """What a loader knows of one photograph without opening it. An outline or a mask outranks a centre."""

    image: Path
    mask: Path | None = None
    cup_mask: Path | None = None
    other_masks: tuple[RaterMasks, ...] = ()
    """The masks of the raters after the first."""
    outline: Contour | None = None
    cup_outline: Contour | None = None
    experts: tuple[Contour, ...] = ()
    expert_cups: tuple[Contour | None, ...] = ()
    drawn_size: tuple[int, int] | None = None
    """The size of the picture that the outlines were drawn on, where that is known."""
    centre: Point | None = None
    radius: float | None = None
    fovea: Point | None = None
    fovea_is_drawn: bool = False
    """True if the fovea was marked on the same picture as the outlines, and not given in a table."""
    patient: str | None = None
    """This starts with something peculiar to the dataset, so that two datasets' patients never collide."""
    split: SplitName | None = None
    fold: str | None = None
    glaucoma: bool | None = None
    origin: str = ""
    """The file, and the line, that the coordinates came from."""

    def with_masks(self, raters: Sequence[RaterMasks]) -> "ListedSample":
        if not raters:
            return self
        (mask, cup_mask), *others = raters
        return replace(self, mask=mask, cup_mask=cup_mask, other_masks=tuple(others))

    @property
    def mask_files(self) -> list[Path]:
        return [file for pair in ((self.mask, self.cup_mask), *self.other_masks) for file in pair if file]


@dataclass(frozen=True)
class MaskSettings:
    disc_range: Range | None = None
    cup_range: Range | None = None
    resize: bool = False
    by_majority: bool = False
    """Whether the truth is what most raters marked, and not the first rater's outline."""

    def __post_init__(self) -> None:
        if self.cup_range and not self.disc_range:
            raise SettingError("dataset.cup_range needs dataset.disc_range too")


def assemble(
    name: str,
    listing: Sequence[ListedSample],
    masks: MaskSettings | None = None,
    n_folds: int = 10,
    notes: Iterable[str] = (),
) -> Dataset:
    """Read the listed labels. Photographs with none are left out and noted, and faulty ones are refused together."""

    def attempt(listed: ListedSample) -> Sample | InputError | None:
        try:
            return _sample(listed, masks or MaskSettings())
        except InputError as error:
            return error

    results = thread_map(attempt, listing)
    if faults := [str(result) for result in results if isinstance(result, InputError)]:
        if len(faults) > 5:
            faults[5:] = [f"... and {len(faults) - 5} more of the {len(listing)} photographs"]
        raise InputError("\n".join(faults))
    left_out = [listed for listed, result in zip(listing, results, strict=True) if result is None]
    notes = (
        *note("Left out, with no label", [listed.image for listed in left_out if not listed.mask]),
        *note("Left out, with an empty mask and so no disc", [listed.mask for listed in left_out if listed.mask]),
        *notes,
    )
    samples = tuple(result for result in results if isinstance(result, Sample))
    if not samples:
        place = f" in {listing[0].image.parent}" if listing else ""
        raise InputError("\n".join([f"{name}: no photograph{place} has a labelled disc", *notes]))
    return Dataset(name, samples, n_folds=n_folds, notes=notes)


def _sample(listed: ListedSample, masks: MaskSettings) -> Sample | None:
    photograph = FilePhotograph(listed.image)
    if listed.drawn_size is not None:
        listed = _stretched(listed, _scale(listed.drawn_size, photograph, masks, listed.origin, "labelled picture"))
    for what, points in (("centre", listed.centre), ("fovea", listed.fovea), ("outline", listed.outline)):
        if points is not None:
            _require_inside(np.reshape(points, (-1, 2)).mean(axis=0), what, photograph, listed.origin)
    disc, cup, experts, expert_cups = listed.outline, listed.cup_outline, listed.experts, listed.expert_cups
    if listed.mask:
        drawn = [
            _disc_and_cup(*files, photograph, masks) for files in ((listed.mask, listed.cup_mask), *listed.other_masks)
        ]
        experts = tuple(disc for disc, _ in drawn if disc is not None)
        expert_cups = tuple(cup for disc, cup in drawn if disc is not None)
        disc, cup = (experts[0], expert_cups[0]) if experts else (None, None)
    drawn_cups = [cup for cup in expert_cups if cup is not None]
    if len(experts) < 2:
        experts, drawn_cups = (), []
    elif masks.by_majority:
        disc, cup = majority(experts, photograph.size), majority(drawn_cups, photograph.size)
        if disc is None:
            raise InputError(f"{listed.image}: no pixel is in the disc for half of its {len(experts)} raters")
    if disc is not None:
        labels = Labels.from_outline(disc, cup, listed.fovea, experts)
        if drawn_cups:
            labels = replace(labels, expert_cups=expert_cups)
    elif listed.centre is not None:
        if listed.radius is not None and not 1 < listed.radius < max(photograph.size) / 2:
            raise InputError(f"{listed.origin}: a radius of {listed.radius:g} is not a disc's, in pixels")
        labels = Labels(listed.centre, listed.radius or _typical_radius(photograph), fovea=listed.fovea)
    else:
        return None
    return Sample(photograph, labels, listed.patient, listed.split, listed.fold, glaucoma=listed.glaucoma)


def _disc_and_cup(
    mask: Path, cup_mask: Path | None, photograph: Photograph, settings: MaskSettings
) -> tuple[Contour | None, Contour | None]:
    disc, cup = _mask_outlines(mask, photograph, settings)
    if cup_mask:
        cup, inner = _mask_outlines(cup_mask, photograph, settings)
        if inner is not None:
            raise InputError(f"{cup_mask}: a cup's own mask has one region, but this has two")
    return disc, cup


def _mask_outlines(path: Path, photograph: Photograph, settings: MaskSettings) -> tuple[Contour | None, Contour | None]:
    mask = read_outlines(path, settings.disc_range, settings.cup_range)
    scale = _scale(mask.size, photograph, settings, str(path), "mask")
    return _scaled(mask.disc, scale), _scaled(mask.cup, scale)


def _scale(size: tuple[int, int], photograph: Photograph, settings: MaskSettings, origin: str, what: str) -> Point:
    """Return the factors that stretch labels of this size over the photograph, if the user allows that."""
    (width, height), (full_width, full_height) = size, photograph.size
    if size != photograph.size:
        sizes = f"{origin}: the {what} is {width} x {height}, but {photograph.name} is {full_width} x {full_height}"
        if size == photograph.size[::-1]:
            raise InputError(f"{sizes} as displayed, after any EXIF rotation. Turn the {what} the same way")
        if not settings.resize:
            raise InputError(f"{sizes}. If it shows the whole photograph, set dataset.resize_masks=true")
    return full_width / width, full_height / height


def _scaled(points: Contour | None, scale: Point) -> Contour | None:
    return points if points is None or scale == (1, 1) else (points + 0.5) * scale - 0.5


def _stretched(listed: ListedSample, scale: Point) -> ListedSample:
    def moved(point: Point | None) -> Point | None:
        if point is None or scale == (1, 1):
            return point
        return (point[0] + 0.5) * scale[0] - 0.5, (point[1] + 0.5) * scale[1] - 0.5

    return replace(
        listed,
        outline=_scaled(listed.outline, scale),
        cup_outline=_scaled(listed.cup_outline, scale),
        centre=moved(listed.centre),
        radius=listed.radius and listed.radius * (scale[0] + scale[1]) / 2,
        fovea=moved(listed.fovea) if listed.fovea_is_drawn else listed.fovea,
    )


def _require_inside(point: np.ndarray, what: str, photograph: Photograph, origin: str) -> None:
    (x, y), (width, height) = point, photograph.size
    label = f"{origin}: the {what} at ({x:g}, {y:g})"
    if not (-0.5 <= x <= width - 0.5 and -0.5 <= y <= height - 0.5):
        cause = "Are x and y swapped?" if 0 <= y < width and 0 <= x < height else "Was the photograph resized?"
        raise InputError(f"{label} is outside {photograph.name}, which is {width} x {height}. {cause}")
    if x <= 1 and y <= 1:
        raise InputError(f"{label} is in the very corner. Give pixels, not fractions, and leave unknown ones blank")


@shared
def _typical_radius(photograph: Photograph) -> float:
    frame = find_field(photograph.decode(max(photograph.size) / 256)).frame
    return DISC_RADIUS * max(frame.size) * frame.step
