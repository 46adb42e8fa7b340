"""Tables as people save them: text with any common separator and decimal mark, or Excel workbooks."""

import csv
import io
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from odexp.core.errors import InputError
from odexp.datasets.files import words
from odexp.imaging.shapes import Point

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
TABLE_SUFFIXES = (".csv", ".tsv", *WORKBOOK_SUFFIXES, ".xls", ".ods")

Cell = str | float
Lines = list[tuple[int, list[Cell]]]
"""Each row that holds anything, with its line number."""

HEADINGS = {
    "image": "(image|img|photo|photograph|picture|fundus|file)(file)?(name|path|no|id)?|path",
    "mask": "(disc|od)?(mask|segmentation|seg)(file)?(name|path)?",
    "cup_mask": "cupmask(file)?(name|path)?",
    "x": "(disc|disk|od)?(centre|center|c)?x(coordinate|coord|centre|center)?",
    "y": "(disc|disk|od)?(centre|center|c)?y(coordinate|coord|centre|center)?",
    "radius": "(disc|disk|od)?(radius|r)",
    "fovea_x": "foveax",
    "fovea_y": "foveay",
    "patient": "(patient|subject|participant)(id|no|number)?",
    "split": "split|set|subset|partition",
}
"""Each column's headings, in lower case and without spaces, punctuation or a unit of pixels."""
_NUMERIC = ("x", "y", "radius", "fovea_x", "fovea_y")
_BLANKS = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-"}
_SUMMARIES = {"total", "sum", "mean", "average"}
_SEPARATORS = ("\t", ";", ",", "|")
_THOUSANDS_OR_DECIMALS = re.compile(r"[+-]?[1-9]\d?[.,]\d{3}")  # no pixel position has six digits


@dataclass(frozen=True)
class Row:
    where: str
    """The file and line, for messages."""
    text: Mapping[str, str]
    numbers: Mapping[str, float]
    """Both are by column, and leave out blank cells."""

    def point(self, prefix: str = "") -> Point | None:
        x, y = (self.numbers.get(prefix + axis) for axis in "xy")
        if x is None and y is None:
            return None
        if x is None or y is None:
            raise InputError(f"{self.where}: {prefix}{'x' if x is None else 'y'} is missing")
        return x, y


@dataclass(frozen=True)
class Table:
    rows: tuple[Row, ...]
    columns: tuple[str, ...]
    unused: tuple[str, ...]
    """The headings that mean nothing here."""


def read_table(path: Path) -> Table:
    """The rows under the first line that names an image column and another of `HEADINGS`."""
    workbook = path.suffix.lower() in WORKBOOK_SUFFIXES
    readings = _sheets(path) if workbook else {mark: _split(path, _text(path), mark) for mark in _SEPARATORS}
    found = {key: lines[start:] for key, lines in readings.items() if (start := _header_index(lines)) is not None}
    if not found:
        raise InputError(
            f"{path}: no line of headings names an image column and one of {', '.join(list(HEADINGS)[1:])}"
        )
    if workbook and len(found) > 1:
        raise InputError(f"{path}: the sheets {' and '.join(found)} each hold a table. Join them into one")
    separator, ((_, header), *body) = next(iter(found.items()))
    names = [_column(heading) for heading in header]
    for name in HEADINGS:
        if names.count(name) > 1:
            twins = " and ".join(repr(heading) for heading in header if _column(heading) == name)
            raise InputError(f"{path}: {twins} could each be the {name} column. Rename one")

    width = max(i for i, heading in enumerate(header) if heading != "") + 1
    records = {}
    for line, cells in body:
        where = f"{path}, {'row' if workbook else 'line'} {line}"
        if separator == "," and any(cell != "" for cell in cells[width:]):
            raise InputError(f"{where}: more cells than headings. Quote any number or name that has a comma in it")
        if cells[:width] != header[:width]:  # joined files repeat their headings
            pairs = zip(names, cells, strict=False)
            records[where] = {name: cell for name, cell in pairs if name and str(cell).lower() not in _BLANKS}
    decimal = _decimal_mark(cell for record in records.values() for name, cell in record.items() if name in _NUMERIC)
    rows = tuple(
        Row(
            where,
            {name: cell if isinstance(cell, str) else f"{cell:.15g}" for name, cell in record.items()},
            {name: _number(cell, decimal, f"{where}, {name}") for name, cell in record.items() if name in _NUMERIC},
        )
        for where, record in records.items()
        if record and str(record.get("image")).lower() not in _SUMMARIES
    )
    for row in rows:
        if "image" not in row.text:
            raise InputError(f"{row.where}: the image's name is missing")
    unused = (str(heading) for heading, name in zip(header, names, strict=True) if heading != "" and not name)
    return Table(rows, tuple(filter(None, names)), tuple(unused))


def read_points(path: Path) -> np.ndarray:
    """(n, 2) x, y from a text file of two a line, below any title or headings."""
    text = _text(path)
    for separator in (*_SEPARATORS, " "):
        lines = [(line, [cell for cell in cells if cell != ""]) for line, cells in _split(path, text, separator)]
        numeric = [all(re.fullmatch(r"[-+\d.,eE]*\d\.?", str(cell)) for cell in cells) for _, cells in lines]
        start = numeric.index(True) if any(numeric) else len(lines)
        above, lines = lines[:start], lines[start:]
        if lines and len(lines[0][1]) == 2:
            break
    else:
        raise InputError(f"{path}: expected two numbers a line, x then y, such as 286.8 , 244.6")
    for line, cells in lines:
        if len(cells) != 2:
            raise InputError(f"{path}, line {line}: expected two numbers, x then y")
    decimal = _decimal_mark(cell for _, cells in lines for cell in cells)
    points = np.array([[_number(cell, decimal, f"{path}, line {line}") for cell in cells] for line, cells in lines])
    return points[:, ::-1] if any(list(map(_column, cells)) == ["y", "x"] for _, cells in above) else points


def _text(path: Path) -> str:
    if path.suffix.lower() in (".xls", ".ods"):
        raise InputError(f"{path}: {path.suffix} files are not read. Save it as .xlsx or as CSV UTF-8")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: the text is not UTF-8. Save it again as CSV UTF-8") from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


def _split(path: Path, text: str, separator: str) -> Lines:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    try:
        lines = _tidy((reader.line_num, cells) for cells in reader)
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}") from error
    return [(line, cells) for line, cells in lines if not re.match(r"#(\s|$)", str(cells[0]))]


def _sheets(path: Path) -> dict[str, Lines]:
    import openpyxl

    try:
        sheets = openpyxl.load_workbook(path, data_only=True).worksheets
    except Exception as error:  # a damaged workbook raises whatever its zip or XML layer does
        raise InputError(f"{path}: the workbook can't be read ({error})") from error
    for sheet in sheets:
        for merged in list(sheet.merged_cells.ranges):  # one patient's cell, merged over the rows of both eyes
            sheet.unmerge_cells(merged.coord)
            for row in range(merged.min_row + 1, merged.max_row + 1):
                sheet.cell(row, merged.min_col, sheet.cell(merged.min_row, merged.min_col).value)
    return {sheet.title: _tidy(enumerate(sheet.values, 1)) for sheet in sheets}


def _tidy(rows: Iterator[tuple[int, Sequence[object]]]) -> Lines:
    def cell(value: object) -> Cell:
        if isinstance(value, int | float):
            return float(value)
        return "" if value is None else str(value).replace("\ufeff", "").replace("\u200b", "").strip()

    lines = ((line, [cell(value) for value in values]) for line, values in rows)
    return [(line, cells) for line, cells in lines if any(cell != "" for cell in cells)]


def _column(heading: Cell) -> str | None:
    plain = "".join(word for word in words(str(heading)) if word not in ("px", "pixel", "pixels"))
    return next((name for name, pattern in HEADINGS.items() if re.fullmatch(pattern, plain)), None)


def _header_index(lines: Lines) -> int | None:
    named = ({_column(cell) for cell in cells} - {None} for _, cells in lines[:50])
    return next((i for i, names in enumerate(named) if "image" in names and len(names) > 1), None)


def _decimal_mark(cells: Iterable[Cell]) -> str | None:
    """The one mark that the table's unmistakable numbers use, if there is one."""
    clear = (cell for cell in cells if isinstance(cell, str) and not _THOUSANDS_OR_DECIMALS.fullmatch(cell))
    marks = {found[-1] for cell in clear if (found := re.findall("[.,]", cell))}
    return marks.pop() if len(marks) == 1 else None


def _number(cell: Cell, decimal: str | None, where: str) -> float:
    if not isinstance(cell, str):
        return cell
    text = re.sub(r"(?<=\d)[\s'\u2019](?=\d{3}(?!\d))|\s*px$", "", cell).replace("\u2212", "-")
    if _THOUSANDS_OR_DECIMALS.fullmatch(text):
        if decimal is None:
            raise InputError(f"{where}: {cell} could have thousands or decimals. Write it without a thousands mark")
        text = text.replace("," if decimal == "." else ".", "")
    text = re.sub(r"[.,](?=\d{3}[.,])", "", text).replace(",", ".")
    if re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", text) and math.isfinite(float(text)):
        return float(text)
    raise InputError(f"{where}: {cell!r} is not a number")
