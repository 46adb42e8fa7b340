"""List a predictions folder as a dataset, so that a model can be fine-tuned on corrected outlines."""

import os
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from odexp.core.errors import InputError
from odexp.core.parallel import thread_map
from odexp.datasets.files import files_in, note
from odexp.datasets.labels.annotation import Annotation, UnknownFormat
from odexp.datasets.labels.assembly import ListedSample
from odexp.datasets.labels.formats import ANNOTATION_SUFFIXES, read_annotations_below
from odexp.datasets.labels.label_table import SPLIT, patients_of, rows_by_photograph, splits_of
from odexp.datasets.labels.tables import FOVEA, PATIENT, Column, Table, TableRow, read_table
from odexp.datasets.paths import PathIndex
from odexp.datasets.predictions_folder import EARLIER, OUTPUTS, RESULTS, STATUSES
from odexp.imaging import shapes
from odexp.imaging.masks import CUP, Convention, UnclearMask, one_outline, read_answer_mask, usual_convention
from odexp.imaging.photograph import FilePhotograph
from odexp.imaging.shapes import Contour

_COLUMNS = (
    *(Column(name) for name in ("status", "mask", "eye", "message", "corrected")),
    *(Column(name, numeric=True) for name in ("disc_x", "disc_y", "disc_area", "cup_area", "confidence")),
    *FOVEA,
)
_SAME_OUTLINE = 0.99  # Exported outlines keep at least this Dice with their masks.


def read_results(path: Path, more_columns: Sequence[Column] = ()) -> Table:
    """Read the results.csv of any tool. Of `more_columns`, those with the name of one of its own are ignored."""
    own = {column.name for column in _COLUMNS}
    table = read_table(path, (*_COLUMNS, *(column for column in more_columns if column.name not in own)))
    if "mask" not in table.columns and not {"disc_x", "disc_y"} <= table.columns.keys():
        found = ", ".join(table.headings)
        raise InputError(f"{path}: it needs the column image, and mask or disc_x and disc_y. It has: {found}")
    return table


def holds_results(path: Path) -> bool:
    """Say whether a file is a results.csv with a status for each row, and so not a user's own table of that name."""
    try:
        return path.name == RESULTS and "status" in read_results(path).columns
    except InputError:
        return False


def without_predictions(files: Sequence[Path]) -> list[Path]:
    """Leave out what odexp wrote beside any results.csv among these files, lest its answers pass for labels."""
    folders = [file.parent for file in files if holds_results(file)]
    outputs = tuple(f"{folder / name}{os.sep}" for folder in folders for name in OUTPUTS)
    return [file for file in files if not str(file).startswith(outputs)]


def status_of(row: TableRow) -> str:
    status = row.text("status").lower() or "ok"
    if status not in STATUSES:
        raise InputError(f"{row.where}: the status is {status!r}, not one of {', '.join(STATUSES)}")
    return status


def mask_of(row: TableRow) -> Path | None:
    return row.table.path.parent / row.text("mask").replace("\\", "/") if row.text("mask") else None


def convention_of(rows: Sequence[TableRow]) -> Convention | None:
    """Return the convention in which a tool paints its masks, if these rows' masks agree on one."""
    return usual_convention([mask for mask in map(mask_of, rows) if mask])


def list_predictions(path: Path, photographs: Sequence[Path]) -> tuple[list[ListedSample], list[str]]:
    """List the photographs whose status is ok. One that has moved is looked for among `photographs`."""
    table, root = read_results(path, (PATIENT, SPLIT)), path.parent
    usable = [row for row in table.rows if status_of(row) == "ok"]
    if not usable:
        raise InputError(f"{path}: no row has the status ok")
    rows = rows_by_photograph(usable, PathIndex(photographs, root))
    patients, splits, convention = patients_of(rows), splits_of(rows, root), convention_of(usable)
    annotations = _exported(root, list(rows))

    def listed(image: Path) -> ListedSample:
        row = rows[image]
        found = ListedSample(image, centre=row.point("disc_"), patient=patients.get(image), split=splits[image])
        found = _with_mask(replace(found, origin=row.where, fovea=_fovea(row, image)), row, convention)
        return _corrected(found, row, annotations[image])

    notes = note("Left out, with another status than ok", [row.image for row in table.rows if status_of(row) != "ok"])
    notes.append("Uncorrected labels are a model's own answers, so scores on them don't measure accuracy.")
    return thread_map(listed, sorted(rows)), notes


def _exported(root: Path, images: Sequence[Path]) -> dict[Path, list[Annotation]]:
    """Return each photograph's annotations. Those of the rows that were left out or deleted match no photograph."""
    # Each format is matched by itself, since all of them may describe the same photograph.
    by_format: dict[Path, list[Annotation]] = defaultdict(list)
    for file in files_in(root, suffixes=ANNOTATION_SUFFIXES):
        folders = file.relative_to(root).parts[:-1]
        if folders[:1] != (EARLIER,):
            export = root.joinpath(*folders[:2])
            with suppress(UnknownFormat):
                by_format[export] += read_annotations_below(export, file)
    index = PathIndex(images, Path(os.path.commonpath([image.parent for image in images])))
    found: dict[Path, list[Annotation]] = {image: [] for image in images}
    for annotations in by_format.values():
        for place, matched in index.match(annotations).items():
            found[images[place]] += matched
    return found


def _fovea(row: TableRow, image: Path) -> shapes.Point | None:
    """Return the row's fovea, unless the model has placed it beyond the photograph."""
    fovea = row.point("fovea_")
    if fovea is None or min(fovea) < 0 or any(np.greater_equal(fovea, np.subtract(FilePhotograph(image).size, 0.5))):
        return None
    return fovea


def _with_mask(listed: ListedSample, row: TableRow, convention: Convention | None) -> ListedSample:
    path = mask_of(row)
    if path is None:
        return listed
    mask = read_answer_mask(path, convention)
    if mask.view is None:
        return replace(listed, centre=None)
    corner = np.array([mask.view.frame.left, mask.view.frame.top])
    try:
        disc = one_outline(mask.view.pixels > 0) + corner
    except UnclearMask as cause:
        raise InputError(f"{path}: {cause}. Correct the mask, or delete its row") from None
    cup = shapes.outline(mask.view.pixels == CUP)
    cup = None if cup is None else cup + corner
    return replace(listed, outline=disc, cup_outline=cup, drawn_size=mask.size, origin=str(path))


def _corrected(listed: ListedSample, row: TableRow, annotations: Sequence[Annotation]) -> ListedSample:
    """Choose between a mask and the annotations that differ from it. The original is what the row was measured on."""
    versions = [listed]
    for annotation in annotations:
        version = replace(
            listed,
            outline=annotation.disc,
            cup_outline=annotation.cup,
            centre=annotation.centre,
            drawn_size=annotation.size,
            origin=annotation.where,
        )
        if not any(_agree(version, other) for other in versions):
            versions.append(version)
    if listed.outline is None and mask_of(row) is None and len(versions) > 1:  # There are no masks.
        del versions[0]
    edited = versions if len(versions) == 1 else [version for version in versions if not _has_areas(version, row)]
    if len(edited) != 1:
        raise InputError(
            f"{versions[0].origin} and {versions[1].origin} hold different outlines. Run odexp measure on "
            f"{row.table.path.parent}, and load the folder that it writes"
        )
    return edited[0]


def _agree(first: ListedSample, second: ListedSample) -> bool:
    return _same(first.outline, second.outline) and _same(first.cup_outline, second.cup_outline)


def _same(first: Contour | None, second: Contour | None) -> bool:
    if first is None or second is None:
        return first is None and second is None
    corner = np.floor(np.minimum(first.min(axis=0), second.min(axis=0)))
    width, height = (np.maximum(first.max(axis=0), second.max(axis=0)) - corner + 2).astype(int).tolist()
    one, other = (shapes.rasterise(outline - corner, (width, height)) for outline in (first, second))
    # A few pixels along a small outline may change sides when its points are rounded.
    return bool(np.count_nonzero(one != other) <= max((1 - _SAME_OUTLINE) * (one.sum() + other.sum()), 8))


def _has_areas(listed: ListedSample, row: TableRow) -> bool:
    for outline, column in ((listed.outline, "disc_area"), (listed.cup_outline, "cup_area")):
        area, measured = 0.0 if outline is None else shapes.area(outline), row.number(column) or 0.0
        if abs(area - measured) > max(0.01 * measured, 8):
            return False
    return True
