"""Another tool's results.csv, perhaps from another machine, as answers for the photographs at hand."""

import csv
import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import zip_longest
from pathlib import Path, PurePosixPath

import cv2
import numpy as np

from odexp.core.errors import InputError
from odexp.core.parallel import thread_map
from odexp.detectors.detection import Detection
from odexp.imaging import shapes
from odexp.imaging.photograph import FilePhotograph, Photograph
from odexp.imaging.shapes import Contour, Point
from odexp.prediction.result import CUP, RIM, image_name

Parts = tuple[str, ...]


def read_answers(table: Path, photographs: Sequence[Photograph]) -> list[Detection]:
    rows = _read_rows(table)
    matches = _match(table, [row["image"] for row in rows], photographs)

    def answer(index: int) -> Detection:
        return _detection(table, rows[matches[index]], photographs[index]) if index in matches else Detection()

    return thread_map(answer, range(len(photographs)))


def _read_rows(table: Path) -> list[dict[str, str]]:
    """By lower-case heading. A spreadsheet may have saved it again, with semicolons and decimal commas."""
    try:
        with table.open(encoding="utf-8-sig", newline="") as file:
            separator = max(",;\t", key=file.readline().count)
            file.seek(0)
            header, *lines = [[cell.strip() for cell in line] for line in csv.reader(file, delimiter=separator)] or [[]]
    except (OSError, UnicodeDecodeError, csv.Error) as error:
        raise InputError(f"{table}: can't be read as a UTF-8 table: {error}") from error
    columns = [heading.lower() for heading in header]
    if "image" not in columns or not ("mask" in columns or {"disc_x", "disc_y"} <= set(columns)):
        raise InputError(f"{table}: it needs the column image, and mask or disc_x and disc_y. It has: {header}")
    for number, line in enumerate(lines, 2):
        if any(line[len(columns) :]):
            raise InputError(f"{table}, row {number}: more cells than headings. Quote any name that has a comma in it")
    return [dict(zip_longest(columns, line[: len(columns)], fillvalue="")) for line in lines if any(line)]


def _match(table: Path, images: Sequence[str], photographs: Sequence[Photograph]) -> dict[int, int]:
    """Each photograph's row, by the longest end that their paths share, since datasets reuse file names."""
    ending_in = defaultdict(list)
    for index, photograph in enumerate(photographs):
        *folders, name = _parts(image_name(photograph))
        for last in {name, PurePosixPath(name).stem}:
            for start in range(len(folders) + 1):
                ending_in[(*folders[start:], last)].append(index)

    paths = [_parts(image) for image in images]
    ends = [next((path[i:] for i in range(len(path)) if path[i:] in ending_in), ()) for path in paths]
    folders_agree = any(len(end) > 1 for end in ends)
    claims = defaultdict(list)
    for row, (path, end) in enumerate(zip(paths, ends, strict=True)):
        candidates = [photographs[index] for index in ending_in[end]]
        if len(end) == 1 < len(path) and (folders_agree or _is_another_file(Path(images[row]), candidates)):
            continue  # a namesake from another folder
        if len(candidates) > 1:
            both = " and ".join(photograph.name for photograph in candidates[:2])
            raise InputError(f"{table}: the image {images[row]!r} fits both {both}. Give it with its folder.")
        for index in ending_in[end]:
            claims[index].append(row)
    if not claims:
        examples = f" It has {images[0]!r}; they are like {photographs[0].name!r}." if images and photographs else ""
        raise InputError(f"{table}: no row is of any of the dataset's photographs.{examples}")

    matches = {}
    for index, rows in claims.items():
        best, *others = sorted(rows, key=lambda row: -len(ends[row]))
        if others and len(ends[others[0]]) == len(ends[best]):
            raise InputError(f"{table}: both {images[best]!r} and {images[others[0]]!r} fit {photographs[index].name}")
        matches[index] = best
    return matches


def _parts(path: str) -> Parts:
    return PurePosixPath(unicodedata.normalize("NFC", path).replace("\\", "/")).parts


def _is_another_file(path: Path, namesakes: Sequence[Photograph]) -> bool:
    try:
        digest = FilePhotograph(path).fingerprint
    except InputError:
        return False  # not on this machine
    return all(digest != photograph.fingerprint for photograph in namesakes)


def _detection(table: Path, row: Mapping[str, str], photograph: Photograph) -> Detection:
    where = f"{table}, image {row['image']!r}"

    def number(column: str) -> float | None:
        try:
            value = float((row.get(column) or "nan").replace(",", "."))
        except ValueError:
            raise InputError(f"{where}: {column} is {row[column]!r}, not a number") from None
        return value if np.isfinite(value) else None

    def point(name: str) -> Point | None:
        x, y = number(f"{name}_x"), number(f"{name}_y")
        if (x is None) != (y is None):
            raise InputError(f"{where}: it has only one of {name}_x and {name}_y")
        return None if x is None or y is None else (x, y)

    status = (row.get("status") or "ok").lower()
    if status not in ("ok", "no_disc", "error"):
        raise InputError(f"{where}: the status is {status!r}, not ok, no_disc or error")
    if status != "ok":
        return Detection(confidence=number("confidence"))
    mask = row.get("mask")
    disc, cup = _contours(table.parent / mask.replace("\\", "/"), photograph.size) if mask else (None, None)
    centre = point("disc") or (None if disc is None else shapes.centroid(disc))
    eye = (row.get("eye") or "").lower()
    side = "left" if eye == "left" else "right" if eye == "right" else None
    return Detection(centre, disc, cup, point("fovea"), side, number("confidence"))  # type: ignore[arg-type]


def _contours(path: Path, size: tuple[int, int]) -> tuple[Contour | None, Contour | None]:
    """The disc is everything above 0. A mask without any rim is a plain one of 0 and 255, and has no cup."""
    mask = FilePhotograph(path)
    if mask.size != size:
        raise InputError(f"{path}: the mask is {mask.size[0]} x {mask.size[1]}, its photograph {size[0]} x {size[1]}")
    labels = cv2.cvtColor(mask.decode().pixels, cv2.COLOR_RGB2GRAY)
    return shapes.outline(labels > 0), shapes.outline(labels == CUP) if (labels == RIM).any() else None
