"""Read tables as people save them: text with any common separator and decimal mark, or Excel workbooks."""

import csv
import datetime
import io
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice
from pathlib import Path

import numpy as np

from odexp.core.errors import InputError
from odexp.core.text import without_spreadsheet_mark
from odexp.datasets.files import words
from odexp.imaging.shapes import Point

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
TABLE_SUFFIXES = (".csv", ".tsv", *WORKBOOK_SUFFIXES, ".xls", ".ods")

_Value = str | float
"""What a cell holds. Only a workbook has floats."""
_Line = tuple[int, Sequence[_Value]]
"""The number and the cells of a line that is not empty."""

_BLANKS = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-"}
_SUMMARIES = {"total", "sum", "mean", "average"}
_SEPARATORS = ("\t", ";", ",", "|")
_LINES_SEARCHED = 50
_THOUSANDS_OR_DECIMALS = re.compile(r"[+-]?[1-9]\d?[.,]\d{3}")  # No pixel position has six digits.
_PLAIN_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


class NotPoints(InputError):
    """A text file holds something other than a list of points."""


@dataclass(frozen=True)
class Column:
    """A column that a table may have."""

    name: str
    headings: str = ""
    """A regular expression for headings other than the name, in lower case and without spaces, punctuation or "px"."""
    numeric: bool = False
    only: str | None = None
    """The heading that the user has given this column. No other then fits."""
    taken: tuple[str, ...] = ()
    """The plain headings that the user has given to other columns."""

    def fits(self, plain_heading: str) -> bool:
        if self.only is not None:
            return plain_heading == plain_name(self.only)
        if plain_heading in self.taken:
            return False
        return plain_heading == plain_name(self.name) or bool(
            plain_heading and re.fullmatch(self.headings, plain_heading)
        )


IMAGE = Column("image", "(image|img|photo|photograph|picture|fundus|file)(file)?(name|path|no|id)?|path")
PATIENT = Column("patient", "(patient|subject|participant)(id|no|number)?")
X = Column("x", "(disc|disk|od)?(centre|center|c)?x(coordinate|coord|centre|center)?", numeric=True)
Y = Column("y", "(disc|disk|od)?(centre|center|c)?y(coordinate|coord|centre|center)?", numeric=True)
FOVEA = (Column("fovea_x", numeric=True), Column("fovea_y", numeric=True))


class Table:
    """The rows of a file under its line of headings.

    Attributes
    ----------
    rows : list of TableRow
    columns : dict of str to int
        The position of each `Column` that was found, by its name.
    headings : dict of str to int
        The position of every heading, as it was typed. One that is repeated gets a number, as in "note (2)".
    other_headings : list of str
        The headings that belong to no `Column`.
    """

    def __init__(self, path: Path, header: Sequence[_Value], columns: Sequence[Column]) -> None:
        self.path = path
        self.rows: list[TableRow] = []
        self.headings: dict[str, int] = {}
        for position, heading in enumerate(map(_as_text, header)):
            if heading:
                self.headings[f"{heading} ({position + 1})" if heading in self.headings else heading] = position
        found = {column: self._position(column, header) for column in columns}
        self.columns = {column.name: position for column, position in found.items() if position is not None}
        self.other_headings = [heading for heading, at in self.headings.items() if at not in self.columns.values()]
        self._numeric = [position for column, position in found.items() if column.numeric and position is not None]

    @cached_property
    def decimal_mark(self) -> str | None:
        return _decimal_mark(row.cells[position] for row in self.rows for position in self._numeric)

    def _position(self, column: Column, header: Sequence[_Value]) -> int | None:
        plain = [plain_name(heading) for heading in header]
        found = [position for position, heading in enumerate(plain) if column.fits(heading)]
        if not column.numeric:  # `image` outranks `path`, which outranks `image_id`.
            exact = [position for position in found if plain[position] == plain_name(column.name)]
            found = exact or [position for position in found if "path" in plain[position]] or found
        if column.only is not None and not found:
            raise InputError(f"{self.path}: no heading is {column.only!r}. It has: {', '.join(self.headings)}")
        if len(found) > 1:
            twins = " and ".join(repr(header[position]) for position in found)
            raise InputError(f"{self.path}: {twins} could each be the {column.name} column. Rename one")
        return found[0] if found else None


@dataclass(frozen=True, slots=True)
class TableRow:
    """One row of a table. Its cells are asked for by the name of their `Column`."""

    table: Table
    line: int
    cells: Sequence[_Value]

    @property
    def where(self) -> str:
        """The file and the line, for messages."""
        unit = "row" if self.table.path.suffix.lower() in WORKBOOK_SUFFIXES else "line"
        return f"{self.table.path}, {unit} {self.line}"

    @property
    def image(self) -> str:
        return without_spreadsheet_mark(self.text("image"))

    def text(self, column: str) -> str:
        """Return a cell's text, which is empty if the column is missing or the cell says something like "NA"."""
        if column not in self.table.columns:
            return ""
        text = _as_text(self.cells[self.table.columns[column]])
        return "" if text.lower() in _BLANKS else text

    def number(self, column: str) -> float | None:
        """Return a cell's number, or None if its text is empty. Any other text is refused."""
        if not self.text(column):
            return None
        cell = self.cells[self.table.columns[column]]
        try:
            return _number(cell, self.table.decimal_mark if _is_ambiguous(cell) else None)
        except ValueError as error:
            raise InputError(f"{self.where}, {column}: {error}") from None

    def point(self, prefix: str = "") -> Point | None:
        """Return the point in the columns whose names are the prefix followed by x and y."""
        x, y = self.number(f"{prefix}x"), self.number(f"{prefix}y")
        if x is None and y is None:
            return None
        if x is None or y is None:
            raise InputError(f"{self.where}: {prefix}{'x' if x is None else 'y'} is missing")
        return x, y

    def as_typed(self) -> dict[str, str]:
        """Return the text of every cell, by its heading. Nothing is interpreted, so "007" and "NA" stay."""
        return {heading: _as_text(self.cells[position]) for heading, position in self.table.headings.items()}


def read_table(path: Path, columns: Iterable[Column] = (), headings: Mapping[str, str] | None = None) -> Table:
    """Read a CSV, TSV or Excel table that has a column of images, and perhaps some of `columns`.

    Titles, comments, empty rows, repeated headings and rows of totals are left out. `headings` gives columns, by
    their names, other headings than their usual ones.
    """
    columns = (IMAGE, *columns)
    if headings:
        taken = tuple(map(plain_name, headings.values()))
        columns = tuple(replace(column, only=headings.get(column.name), taken=taken) for column in columns)
    part, ((_, header), *body) = _from_the_header(path, columns)
    table = Table(path, header, columns)
    width = max(table.headings.values()) + 1
    for line, cells in body:
        row = TableRow(table, line, [*cells[:width], *[""] * (width - len(cells))])
        if part == "," and any(cells[width:]):
            raise InputError(f"{row.where}: more cells than headings. Quote any number or name that has a comma in it")
        if row.cells == header[:width] or row.image.lower() in _SUMMARIES:  # Joined files repeat their headings.
            continue
        if row.image:
            table.rows.append(row)
        elif any(map(row.text, table.columns)):
            raise InputError(f"{row.where}: the image's name is missing")
    return table


def _from_the_header(path: Path, columns: Sequence[Column]) -> tuple[str, Iterator[_Line]]:
    """Return the separator or the sheet that holds the table, and its lines from the headings on."""
    is_workbook = path.suffix.lower() in WORKBOOK_SUFFIXES
    if is_workbook:
        readings = _sheets(path)
    else:
        text = read_text(path)
        readings = {separator: _split(path, text, separator) for separator in _SEPARATORS}
    found = {}
    for part, lines in readings.items():
        start = list(islice(lines, _LINES_SEARCHED))
        ranks = [_header_rank(cells, columns) for _, cells in start]
        if any(ranks):
            found[part] = max(ranks), chain(start[ranks.index(max(ranks)) :], lines)
    if not found and columns[0].only is not None:
        raise InputError(f"{path}: no line of headings has {columns[0].only!r}")
    if not found:
        raise InputError(f"{path}: no line of headings names an image column, such as image, file or path")
    best_rank = max(rank for rank, _ in found.values())
    best = [part for part, (rank, _) in found.items() if rank == best_rank]
    if is_workbook and len(best) > 1:
        raise InputError(f"{path}: the sheets {' and '.join(best)} each hold a table. Join them into one")
    return best[0], found[best[0]][1]


def _header_rank(cells: Sequence[_Value], columns: Sequence[Column]) -> int:
    """Say how much a line looks like the headings. It is 0 without an image column, and 3 with two known columns."""
    headings = [plain_name(cell) for cell in cells if cell != ""]
    if not any(map(columns[0].fits, headings)):
        return 0
    if sum(any(map(column.fits, headings)) for column in columns) > 1:
        return 3
    return min(len(headings), 2)


def read_points(path: Path) -> np.ndarray:
    """Read (n, 2) points, x then y, from a text file that has one on each line below any title or headings."""
    text = read_text(path)
    for separator in (*_SEPARATORS, " "):
        lines = [(line, [cell for cell in cells if cell != ""]) for line, cells in _split(path, text, separator)]
        numeric = [all(re.fullmatch(r"[-+\d.,eE]*\d\.?", str(cell)) for cell in cells) for _, cells in lines]
        start = numeric.index(True) if any(numeric) else len(lines)
        above, lines = lines[:start], lines[start:]
        if lines and len(lines[0][1]) == 2:
            break
    else:
        raise NotPoints(f"{path}: expected two numbers a line, x then y, such as 286.8 , 244.6 (YOLO is not read)")
    decimal_mark = _decimal_mark(cell for _, cells in lines for cell in cells)
    points = []
    for line, cells in lines:
        if len(cells) != 2:
            raise InputError(f"{path}, line {line}: expected two numbers, x then y")
        try:
            points.append([_number(cell, decimal_mark) for cell in cells])
        except ValueError as error:
            raise InputError(f"{path}, line {line}: {error}") from None
    headings = [[plain_name(cell) for cell in cells] for _, cells in above if len(cells) == 2]
    if any((Y.fits(first) and X.fits(second)) or first == "row" for first, second in headings):
        return np.array(points)[:, ::-1]
    return np.array(points)


def read_text(path: Path) -> str:
    if path.suffix.lower() in (".xls", ".ods"):
        raise InputError(f"{path}: {path.suffix} files are not read. Save it as .xlsx or as CSV UTF-8")
    try:
        return _visible(path.read_text(encoding="utf-8"))
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: the text is not UTF-8. Save it again as UTF-8 (in Excel, CSV UTF-8)") from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


def _visible(text: str) -> str:
    """Remove byte-order marks, which joined files have in the middle too, and zero-width spaces."""
    return text.replace("\ufeff", "").replace("\u200b", "")


def _split(path: Path, text: str, separator: str) -> Iterator[_Line]:
    # The added line comes out empty unless a quotation mark was left open.
    reader = csv.reader(chain(io.StringIO(text), ["\n"]), delimiter=separator, skipinitialspace=True)
    cells, line = [], 0
    try:
        for record in reader:
            cells, start, line = [cell.strip() for cell in record], line + 1, reader.line_num
            if any(cells) and not re.match(r"#(\s|$)", cells[0]):
                yield line, cells
    except csv.Error as error:
        raise InputError(f"{path}, line {line + 1}: {error}. Is a quotation mark left open?") from error
    if cells:
        raise InputError(f"{path}, line {start}: a quotation mark is left open")


def _sheets(path: Path) -> dict[str, Iterator[_Line]]:
    import openpyxl

    try:
        sheets = openpyxl.load_workbook(path, data_only=True).worksheets
    except Exception as error:  # A damaged workbook raises whatever its zip or XML layer does.
        raise InputError(f"{path}: the workbook can't be read ({error})") from error
    for sheet in sheets:
        for merged in list(sheet.merged_cells.ranges):  # One patient's cell may span the rows of both eyes.
            sheet.unmerge_cells(merged.coord)
            for row in range(merged.min_row + 1, merged.max_row + 1):
                sheet.cell(row, merged.min_col, sheet.cell(merged.min_row, merged.min_col).value)
    return {sheet.title: _sheet_lines(sheet.values) for sheet in sheets}


def _sheet_lines(rows: Iterable[Sequence[object]]) -> Iterator[_Line]:
    for line, row in enumerate(rows, 1):
        cells = [_sheet_value(value) for value in row]
        if any(cell != "" for cell in cells):
            yield line, cells


def _sheet_value(value: object) -> _Value:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return float(value)
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return "" if value is None else _visible(str(value)).strip()


def _as_text(cell: _Value) -> str:
    return cell if isinstance(cell, str) else f"{cell:.15g}"


def plain_name(heading: _Value) -> str:
    """Return the form in which headings are compared, so that "Disc X (px)" is the same as "disc_x"."""
    plain = "".join(word for word in words(str(heading)) if word not in ("px", "pixel", "pixels"))
    return plain or str(heading).strip().lower()


def _is_ambiguous(cell: _Value) -> bool:
    return isinstance(cell, str) and bool(_THOUSANDS_OR_DECIMALS.fullmatch(_bare(cell)))


def _bare(text: str) -> str:
    """Remove a number's unit and the spaces between its thousands."""
    if _PLAIN_NUMBER.fullmatch(text):
        return text
    return re.sub(r"(?<=\d)[\s'\u2019](?=\d{3}(?!\d))|\s*px$", "", text).replace("\u2212", "-")


def _decimal_mark(cells: Iterable[_Value]) -> str | None:
    """Return the one mark that the unmistakable numbers among these cells use, if there is one."""
    clear = (cell for cell in cells if isinstance(cell, str) and not _is_ambiguous(cell))
    marks = {found[-1] for cell in clear if (found := re.findall("[.,]", cell))}
    return marks.pop() if len(marks) == 1 else None


def _number(cell: _Value, decimal_mark: str | None) -> float:
    if not isinstance(cell, str):
        return cell
    text = _bare(cell)
    if _THOUSANDS_OR_DECIMALS.fullmatch(text):
        if decimal_mark is None:
            raise ValueError(f"{cell} could have thousands or decimals. Write it without a thousands mark")
        text = text.replace("," if decimal_mark == "." else ".", "")
    if not _PLAIN_NUMBER.fullmatch(text):
        text = re.sub(r"[.,](?=\d{3}[.,])", "", text).replace(",", ".")
    if _PLAIN_NUMBER.fullmatch(text) and math.isfinite(float(text)):
        return float(text)
    raise ValueError(f"{cell!r} is not a number")
