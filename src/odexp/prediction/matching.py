"""Read any tool's results.csv, perhaps from another machine, as answers for the photographs at hand."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np

from odexp.core.errors import InputError
from odexp.core.parallel import thread_map
from odexp.datasets.labels.predictions import convention_of, mask_of, read_results, status_of
from odexp.datasets.labels.tables import Table, TableRow
from odexp.datasets.paths import PathIndex
from odexp.detectors.detection import Detection
from odexp.imaging.frames import View
from odexp.imaging.masks import CUP, Convention, read_answer_mask
from odexp.imaging.photograph import FilePhotograph, Photograph
from odexp.prediction.result import image_name

_EYES: dict[str, Literal["left", "right"]] = {"left": "left", "right": "right"}


def read_answers(table: Path, photographs: Sequence[Photograph]) -> list[Detection]:
    """Return each photograph's answer in a results.csv, and `Detection()` where it has no row."""
    rows = _rows_by_photograph(read_results(table), photographs)
    convention = convention_of(list(rows.values()))

    def answer(index: int) -> Detection:
        return read_answer(rows[index], photographs[index].size, convention) if index in rows else Detection()

    return thread_map(answer, range(len(photographs)))


def read_answer(row: TableRow, size: tuple[int, int] | None, convention: Convention | None = None) -> Detection:
    """Return the answer in a row of `read_results`, with the true pixels of its mask.

    The mask must have the (width, height) `size`, if that is known. `convention` is that of the tool's other masks.
    """
    status = status_of(row)
    if status in ("no_disc", "error"):
        return Detection(confidence=row.number("confidence"), message=row.text("message"))
    return Detection(
        centre=row.point("disc_"),
        fovea=row.point("fovea_"),
        eye=_EYES.get(row.text("eye").lower()),
        confidence=row.number("confidence"),
        ungradable=status == "ungradable",
        message=row.text("message"),
        mask=_mask(row, size, convention),
    )


def _mask(row: TableRow, size: tuple[int, int] | None, convention: Convention | None) -> View | None:
    path = mask_of(row)
    if path is None:
        return None
    mask = read_answer_mask(path, convention)
    if size is not None and mask.size != size:
        raise InputError(f"{path}: the mask is {mask.size[0]} x {mask.size[1]}, its photograph {size[0]} x {size[1]}")
    if mask.view is not None and row.number("cup_area") == np.count_nonzero(mask.view.pixels):
        # A cup that fills its disc looks like a plain mask of the disc, so only the row can tell.
        return View((mask.view.pixels > 0) * np.uint8(CUP), mask.view.frame)
    return mask.view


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
