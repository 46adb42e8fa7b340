"""From a listing of files to a Dataset: the one place where labels are read and held against their photographs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from odexp.core.errors import InputError, SettingError
from odexp.core.parallel import thread_map
from odexp.core.sharing import shared
from odexp.datasets.files import SplitName, note
from odexp.datasets.sample import Dataset, Labels, Sample
from odexp.imaging.field import DISC_RADIUS, find_field
from odexp.imaging.masks import Range, read_mask
from odexp.imaging.photograph import FilePhotograph, Photograph
from odexp.imaging.shapes import Contour, Point


@dataclass(frozen=True, eq=False)
class Entry:
    """What a loader knows of one photograph without opening it. An outline or a mask outranks a centre."""

    image: Path
    mask: Path | None = None
    cup_mask: Path | None = None
    outline: Contour | None = None
    experts: tuple[Contour, ...] = ()
    centre: Point | None = None
    radius: float | None = None
    fovea: Point | None = None
    patient: str | None = None
    """Starts with something peculiar to the dataset, so that two datasets' patients never collide."""
    split: SplitName | None = None
    fold: str | None = None
    origin: str = ""
    """The file, and the line, that the coordinates came from."""


@dataclass(frozen=True)
class MaskSettings:
    disc_range: Range | None = None
    cup_range: Range | None = None
    resize: bool = False

    def __post_init__(self) -> None:
        if self.cup_range and not self.disc_range:
            raise SettingError("dataset.cup_range needs dataset.disc_range too")


def assemble(
    name: str, entries: Sequence[Entry], masks: MaskSettings | None = None, n_folds: int = 10, notes: Iterable[str] = ()
) -> Dataset:
    """Entries with no label or a blank mask are left out, and named in the notes. Faulty ones are refused together."""

    def attempt(entry: Entry) -> Sample | InputError | None:
        try:
            return _sample(entry, masks or MaskSettings())
        except InputError as error:
            return error

    results = thread_map(attempt, entries)
    if faults := [str(result) for result in results if isinstance(result, InputError)]:
        rest = [f"... and {len(faults) - 5} more of the {len(entries)} photographs"] if len(faults) > 5 else []
        raise InputError("\n".join(faults[:5] + rest))
    left_out = [entry for entry, result in zip(entries, results, strict=True) if result is None]
    notes = (
        *note("Left out, with no label", [entry.image for entry in left_out if not entry.mask]),
        *note("Left out, with an empty mask and so no disc", [entry.mask for entry in left_out if entry.mask]),
        *notes,
    )
    samples = tuple(result for result in results if isinstance(result, Sample))
    if not samples:
        place = f" in {entries[0].image.parent}" if entries else ""
        raise InputError("\n".join([f"{name}: no photograph{place} has a labelled disc", *notes]))
    return Dataset(name, samples, n_folds=n_folds, notes=notes)


def _sample(entry: Entry, masks: MaskSettings) -> Sample | None:
    photograph = FilePhotograph(entry.image)
    for what, points in (("centre", entry.centre), ("fovea", entry.fovea), ("outline", entry.outline)):
        if points is not None:
            _require_inside(np.reshape(points, (-1, 2)).mean(axis=0), what, photograph, entry.origin)
    disc, cup = entry.outline, None
    if entry.mask:
        disc, cup = _outlines(entry.mask, photograph, masks)
        if entry.cup_mask:
            cup, inner = _outlines(entry.cup_mask, photograph, masks)
            if inner is not None:
                raise InputError(f"{entry.cup_mask}: a cup's own mask has one region, but this has two")
    if disc is not None:
        labels = Labels.from_outline(disc, cup, entry.fovea, entry.experts)
    elif entry.centre is not None:
        if entry.radius is not None and not 1 < entry.radius < max(photograph.size) / 2:
            raise InputError(f"{entry.origin}: a radius of {entry.radius:g} is not a disc's, in pixels")
        labels = Labels(entry.centre, entry.radius or _typical_radius(photograph), fovea=entry.fovea)
    else:
        return None
    return Sample(photograph, labels, entry.patient, entry.split, entry.fold)


def _outlines(path: Path, photograph: Photograph, settings: MaskSettings) -> tuple[Contour | None, Contour | None]:
    mask = read_mask(path, settings.disc_range, settings.cup_range)
    if mask.size == photograph.size:
        return mask.disc, mask.cup
    sizes = "{}: the mask is {} x {}, but {} is {} x {}".format(path, *mask.size, photograph.name, *photograph.size)
    if mask.size == photograph.size[::-1]:
        raise InputError(f"{sizes} as displayed, after any EXIF rotation. Turn the mask the same way")
    if not settings.resize:
        raise InputError(f"{sizes}. If it shows the whole photograph, set dataset.resize_masks=true")
    scale = np.divide(photograph.size, mask.size)
    disc, cup = (None if line is None else (line + 0.5) * scale - 0.5 for line in (mask.disc, mask.cup))
    return disc, cup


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
