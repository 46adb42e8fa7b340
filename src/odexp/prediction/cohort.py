"""A study's own table of photographs. Its columns are carried into the results, and each patient is summed up."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from odexp.core.errors import InputError
from odexp.datasets.files import absolute, folded, is_hidden, walk
from odexp.datasets.labels.patients import patient_names
from odexp.datasets.labels.tables import PATIENT, Column, Table, TableRow, plain_name, read_table
from odexp.datasets.paths import PathIndex
from odexp.imaging.photograph import SUFFIXES
from odexp.prediction.folder import table_lines
from odexp.prediction.inputs import is_output
from odexp.prediction.result import COLUMNS, ResultRow

VISIT = Column("visit", "(visit|session|exam)(id|no|number|date)?")
_OURS = set(map(plain_name, COLUMNS))
_SIDE_HEADINGS = ("given_eye", "laterality", "side")
_SIDES = dict.fromkeys(("left", "l", "os", "le"), "left") | dict.fromkeys(("right", "r", "od", "re"), "right")
_COMPARED = ("vcdr", "hcdr", "acdr", "disc_area")


class Subject(NamedTuple):
    patient: str
    visit: str
    eye: str | None
    """The side that the user gave, which outranks the model's."""


@dataclass
class Cohort:
    """The user's columns for each photograph, as text."""

    tables: list[str] = field(default_factory=list)
    columns: list[str] = field(default_factory=list)
    """Their headings in results.csv, where one that odexp uses itself starts with "given_"."""
    subjects: dict[str, Subject] = field(default_factory=dict)
    """Whose each photograph is, where that is given."""
    _cells: dict[str, ResultRow] = field(default_factory=dict)

    def cells_of(self, image: str) -> ResultRow:
        return self._cells.get(image, {})

    def add(self, table: Table, images: Sequence[str], headings: Iterable[str]) -> None:
        """Carry these columns of a table, whose rows are about `images`."""
        self.tables.append(str(table.path))
        names = {heading: f"given_{heading}" if plain_name(heading) in _OURS else heading for heading in headings}
        if len(set(names.values())) < len(names):
            raise InputError(f"{table.path}: a heading that starts with given_ repeats another. Rename it")
        self.columns = list(dict.fromkeys([*self.columns, *names.values()]))
        sides = [name for name in names.values() if folded(name) in _SIDE_HEADINGS]
        for image, row in zip(images, table.rows, strict=True):
            typed = row.as_typed()
            cells: ResultRow = {name: typed[heading] for heading, name in names.items()}
            if self._cells.setdefault(image, cells) != cells:
                raise InputError(f"{row.where}: {row.image} is already listed, with other values")
            if row.text("patient"):
                eye = _side(str(cells[sides[0]])) if sides else None
                self.subjects[image] = Subject(row.text("patient"), row.text("visit"), eye)

    def read(self, path: Path, tell: Callable[[str], None]) -> list[str]:
        """Add a table of paths, and return the photographs that it lists."""
        table = read_table(path, (PATIENT, VISIT))
        if not table.rows:
            raise InputError(f"{path}: there are no rows under the headings")
        finder = PhotographFinder(path.parent, [path.parent, Path.cwd()])
        images = [finder.find(row) or str(absolute(path.parent / row.image)) for row in table.rows]
        if finder.faults:
            tell(f"{len(finder.faults)} listed photograph(s) were not found. The first: {finder.faults[0]}.")
        self.add(table, images, [heading for heading, at in table.headings.items() if at != table.columns["image"]])
        return images


def _side(text: str) -> str | None:
    """Read a side however it is spelt, as in "O.S." or "Left eye"."""
    letters = "".join(filter(str.isalpha, unicodedata.normalize("NFKC", text).casefold()))
    return _SIDES.get(letters.removesuffix("eye"))


class PhotographFinder:
    """Find the photograph of a table's row, by its path from one of `starts` or else by its name below `searched`."""

    def __init__(self, searched: Path | None, starts: Sequence[Path]) -> None:
        self.searched, self.starts = searched, starts
        self.faults: list[str] = []

    @cached_property
    def _index(self) -> PathIndex:
        if self.searched is None:
            return PathIndex([], *self.starts)
        files = walk(absolute(self.searched), lambda path: is_hidden(path) or is_output(path))
        return PathIndex((file for file in files if file.suffix.lower() in SUFFIXES), *self.starts)

    def find(self, row: TableRow) -> str | None:
        for start in self.starts:  # Most tables give good paths, and then no folder has to be searched.
            if (start / row.image).is_file():
                return str(absolute(start / row.image))
        try:
            return str(self._index.find(row.image, row.where))
        except InputError as error:
            self.faults.append(str(error))
            return None


def patients_table(rows: Iterable[ResultRow], cohort: Cohort) -> Iterator[bytes]:
    """Yield the lines of patients.csv, which has a row for each patient, or for each visit if there are visits.

    An eye's value is the median of its photographs, and the asymmetry is the absolute difference between the eyes.
    """
    spellings = patient_names(subject.patient for subject in cohort.subjects.values())
    counts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    values: dict[tuple[tuple[str, str], str], list[float]] = defaultdict(list)
    for row in rows:
        subject = cohort.subjects.get(str(row["image"]))
        if subject is None:
            continue
        group, eye = (spellings[subject.patient], subject.visit), subject.eye or row["eye"]
        counts[group]["photographs"] += 1
        if row["status"] == "ok" and eye is not None:
            counts[group][f"{eye}_photographs"] += 1
            for measure in _COMPARED:
                if (value := row[measure]) is not None:
                    values[group, f"{eye}_{measure}"].append(float(value))

    def summary(group: tuple[str, str]) -> ResultRow:
        row: ResultRow = {"patient": group[0], "visit": group[1]}
        row |= {column: counts[group][column] for column in counted}
        for measure in _COMPARED:
            eyes = [values.get((group, f"{eye}_{measure}")) for eye in ("right", "left")]
            right, left = (round(float(np.median(found)), 4) if found else None for found in eyes)
            asymmetry = None if right is None or left is None else round(abs(right - left), 4)
            row |= {f"right_{measure}": right, f"left_{measure}": left, f"{measure}_asymmetry": asymmetry}
        return row

    counted = ("photographs", "right_photographs", "left_photographs")
    columns = ["patient", "visit"] if any(visit for _, visit in counts) else ["patient"]
    columns += counted
    for measure in _COMPARED:
        columns += [f"right_{measure}", f"left_{measure}", f"{measure}_asymmetry"]
    return table_lines(map(summary, counts), columns)
