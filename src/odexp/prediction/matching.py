"""Another tool's results.csv, perhaps from another machine, as answers for the photographs at hand."""

from collections.abc import Sequence
from pathlib import Path

import cv2

from odexp.core.errors import InputError
from odexp.core.parallel import thread_map
from odexp.datasets.labels.tables import FOVEA, Column, Table, TableRow, read_table
from odexp.datasets.paths import PathIndex
from odexp.detectors.detection import Detection
from odexp.imaging import shapes
from odexp.imaging.photograph import FilePhotograph, Photograph
from odexp.imaging.shapes import Contour
from odexp.prediction.result import CUP, RIM, image_name

_COLUMNS = (
    *(Column(name) for name in ("status", "mask", "eye")),
    *(Column(name, numeric=True) for name in ("disc_x", "disc_y", "confidence")),
    *FOVEA,
)
_STATUSES = ("ok", "ungradable", "no_disc", "error")


def read_answers(table: Path, photographs: Sequence[Photograph]) -> list[Detection]:
    """Return each photograph's answer in a results.csv, and `Detection()` where it has no row."""
    results = read_table(table, _COLUMNS)
    if "mask" not in results.columns and not {"disc_x", "disc_y"} <= results.columns.keys():
        found = ", ".join(results.headings)
        raise InputError(f"{table}: it needs the column image, and mask or disc_x and disc_y. It has: {found}")
    rows = _rows_by_photograph(results, photographs)

    def answer(index: int) -> Detection:
        return _detection(rows[index], photographs[index]) if index in rows else Detection()

    return thread_map(answer, range(len(photographs)))


def _rows_by_photograph(table: Table, photographs: Sequence[Photograph]) -> dict[int, TableRow]:
    def is_another_file(row: TableRow, index: int) -> bool:
        try:
            return FilePhotograph(row.image).fingerprint != photographs[index].fingerprint
        except InputError:
            return False  # It is not on this machine.

    matches = PathIndex(map(image_name, photographs)).match(table.rows, is_another_file)
    if not matches:
        message = f"{table.path}: no row is of any of the dataset's photographs."
        if table.rows and photographs:
            message += f" It has {table.rows[0].image!r}; they are like {photographs[0].name!r}."
        raise InputError(message)
    for index, (first, *others) in matches.items():
        if others:
            name = photographs[index].name
            raise InputError(f"{others[0].where}: both {first.image!r} and {others[0].image!r} fit {name}")
    return {index: rows[0] for index, rows in matches.items()}


def _detection(row: TableRow, photograph: Photograph) -> Detection:
    status = row.text("status").lower() or "ok"
    if status not in _STATUSES:
        raise InputError(f"{row.where}: the status is {status!r}, not one of {', '.join(_STATUSES)}")
    if status in ("no_disc", "error"):
        return Detection(confidence=row.number("confidence"))
    mask = row.text("mask")
    disc, cup = _contours(row.table.path.parent / mask.replace("\\", "/"), photograph.size) if mask else (None, None)
    eye = row.text("eye").lower()
    side = "left" if eye == "left" else "right" if eye == "right" else None
    return Detection(row.point("disc_"), disc, cup, row.point("fovea_"), side, row.number("confidence"))  # type: ignore[arg-type]


def _contours(path: Path, size: tuple[int, int]) -> tuple[Contour | None, Contour | None]:
    """The disc is everything above 0. A mask without any rim is a plain one of 0 and 255, and has no cup."""
    mask = FilePhotograph(path)
    if mask.size != size:
        raise InputError(f"{path}: the mask is {mask.size[0]} x {mask.size[1]}, its photograph {size[0]} x {size[1]}")
    labels = cv2.cvtColor(mask.decode().pixels, cv2.COLOR_RGB2GRAY)
    return shapes.outline(labels > 0), shapes.outline(labels == CUP) if (labels == RIM).any() else None
