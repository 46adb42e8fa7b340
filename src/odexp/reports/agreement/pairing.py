"""Read a predictions folder and a grader's table, and pair their rows by photograph."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from odexp.core.errors import InputError, SettingError
from odexp.datasets.files import folded
from odexp.datasets.labels.diagnoses import NEGATIVE, POSITIVE
from odexp.datasets.labels.patients import patient_names
from odexp.datasets.labels.predictions import read_results, status_of
from odexp.datasets.labels.tables import PATIENT, Column, Table, TableRow, read_table
from odexp.datasets.paths import PathIndex
from odexp.datasets.predictions_folder import RESULTS


@dataclass(frozen=True)
class Measure:
    """A column of results.csv that a grader may also have measured."""

    name: str
    unit: str
    headings: str = ""
    """A regular expression for the other headings that graders give it."""
    sign_in_disease: int = 0
    """1 if it grows with glaucoma and -1 if it shrinks. With 0 it gets no ROC curve."""

    @property
    def format(self) -> str:
        return ".3f" if self.unit == "ratio" else ".1f"

    @property
    def label(self) -> str:
        return self.name if self.unit == "ratio" else f"{self.name} ({self.unit})"


_CDR = "(cdr|cdratio|cup(to)?dis[ck](ratio)?)"
_SIDES = ("superior", "inferior", "nasal", "temporal")
MEASURES = (
    Measure("vcdr", "ratio", f"(v|vertical)?{_CDR}", sign_in_disease=1),
    Measure("hcdr", "ratio", f"(h|horizontal){_CDR}", sign_in_disease=1),
    Measure("acdr", "ratio", f"(a|area){_CDR}", sign_in_disease=1),
    *(Measure(f"rim_{side}", "px", f"{side}rim(width)?", sign_in_disease=-1) for side in _SIDES),
    *(Measure(name, "px", sign_in_disease=1) for name in ("cup_width", "cup_height")),
    Measure("cup_area", "px²", sign_in_disease=1),
    Measure("disc_area", "px²"),
    *(Measure(name, "px") for name in ("disc_width", "disc_height", "disc_fovea_distance", "field_width")),
    Measure("ovality", "ratio"),
    *(Measure(name, "degrees") for name in ("torsion", "disc_fovea_angle")),
    *(Measure(name, "px") for name in ("disc_x", "disc_y", "fovea_x", "fovea_y")),
)
_DIAGNOSIS = Column("diagnosis", "diagnoses|dx|(has|is)?glaucoma(label|diagnosis|status)?")


@dataclass(frozen=True, eq=False)
class Pairs:
    """The photographs that both tables have. Each array has an item for each photograph, and NaN where it is blank."""

    results: list[TableRow]
    patients: list[str]
    """Each photograph's patient, or empty text where that is not known."""
    measured: dict[Measure, np.ndarray]
    graded: dict[Measure, np.ndarray]
    diagnoses: np.ndarray | None
    """1 for a positive diagnosis and 0 for a negative one."""
    notes: list[str]
    """Sentences on what was left out or assumed."""

    def clusters(self) -> np.ndarray:
        """Return a number for each photograph's patient. One without a patient has a number of its own."""
        numbers: dict[str | int, int] = {}
        return np.array([numbers.setdefault(name or row, len(numbers)) for row, name in enumerate(self.patients)])


def read_pairs(results_path: Path, grades_path: Path, headings: Mapping[str, str], positive: Collection[str]) -> Pairs:
    """Pair the two tables.

    `headings` gives the grader's heading for any measure that is not found by its name. `positive` lists the diagnoses
    that count as disease, in place of the usual spellings.
    """
    if results_path.is_dir():
        results_path /= RESULTS
    grades, columns = _read_grades(grades_path, headings)
    if positive and _DIAGNOSIS.name not in grades.columns:
        raise InputError(f"{grades_path}: --positive needs a column named diagnosis")
    measures = list(columns)
    if _DIAGNOSIS.name in grades.columns and MEASURES[0] not in measures:
        measures.append(MEASURES[0])  # with diagnoses alone, the vertical ratio still has an ROC curve
    if not measures:
        names = ", ".join(measure.name for measure in MEASURES)
        raise InputError(
            f"{grades_path} has no column to compare. It has: {', '.join(grades.headings)}. It needs diagnosis or one "
            f"of: {names}. To name another heading, add --measure 'vcdr=HEADING'"
        )
    results = read_results(results_path, [PATIENT, *(Column(m.name, numeric=True) for m in measures)])
    matched, unmatched = _match(results, grades, [*columns.values(), _DIAGNOSIS.name, PATIENT.name])
    result_rows, grade_rows = [results.rows[index] for index in matched], list(matched.values())

    measured = {measure: _numbers(result_rows, measure.name, measure) for measure in measures}
    has_no_disc = np.array([status_of(row) in ("no_disc", "error") for row in result_rows])
    for values in measured.values():
        values[has_no_disc] = np.nan  # another tool may write 0 there
    graded = {measure: _numbers(grade_rows, columns.get(measure, ""), measure) for measure in measures}
    diagnoses = _diagnoses(grade_rows, positive) if _DIAGNOSIS.name in grades.columns else None
    patient_rows = grade_rows if PATIENT.name in grades.columns else result_rows
    typed = [row.text(PATIENT.name) for row in patient_rows]
    spelling = patient_names(typed)
    patients = [spelling[name] for name in typed]
    notes = _notes(results, grades, result_rows, unmatched, patients)
    if diagnoses is not None and not ((diagnoses == 0).any() and (diagnoses == 1).any()):
        notes.append("There is no ROC curve, since that needs both positive and negative diagnoses.")
    return Pairs(result_rows, patients, measured, graded, diagnoses, notes)


def _read_grades(path: Path, headings: Mapping[str, str]) -> tuple[Table, dict[Measure, str]]:
    """Return the grader's table, and the name of the column for each measure that it has."""
    if unknown := headings.keys() - {measure.name for measure in MEASURES}:
        raise SettingError(f"--measure: {min(unknown)!r} is not one of {', '.join(m.name for m in MEASURES)}")
    columns = {measure: Column(measure.name, measure.headings, numeric=True) for measure in MEASURES}
    for measure in MEASURES:
        if measure.name in headings:
            columns[measure] = Column(headings[measure.name], numeric=True)
    table = read_table(path, [PATIENT, _DIAGNOSIS, *columns.values()])
    for heading in headings.values():
        if heading not in table.columns:
            raise InputError(f"{path} has no column {heading!r}. It has: {', '.join(table.headings)}")
    return table, {measure: column.name for measure, column in columns.items() if column.name in table.columns}


def _match(results: Table, grades: Table, columns: Sequence[str]) -> tuple[dict[int, TableRow], list[TableRow]]:
    """Return the grader's row for each index of the results, and the grader's rows that fit no result."""
    matches = PathIndex(row.image for row in results.rows).match(grades.rows)
    if not matches:
        message = f"{grades.path}: no row is of a photograph in {results.path}."
        if grades.rows and results.rows:
            message += f" It has {grades.rows[0].image!r}; they are like {results.rows[0].image!r}."
        raise InputError(message)
    for first, *repeats in matches.values():
        for repeat in repeats:
            if any(repeat.text(column) != first.text(column) for column in columns):
                raise InputError(
                    f"{repeat.where}: {repeat.image!r} was graded differently on line {first.line}. "
                    "Keep one row for each photograph, such as one grader's or the mean of several"
                )
    used = {row.line for rows in matches.values() for row in rows}
    return {index: matches[index][0] for index in sorted(matches)}, [r for r in grades.rows if r.line not in used]


def _numbers(rows: Sequence[TableRow], column: str, measure: Measure) -> np.ndarray:
    values = np.array([row.number(column) for row in rows], float)
    if measure.unit == "ratio":
        impossible, expected = (values < 0) | (values > 1), "a ratio from 0 to 1"
    elif measure.unit == "degrees":
        impossible, expected = np.abs(values) > 180, "an angle from -180 to 180"
    else:
        impossible, expected = (values < 0) & (not measure.name.endswith(("_x", "_y"))), "a size of 0 or more"
    if impossible.any():
        row = rows[int(impossible.argmax())]
        raise InputError(f"{row.where}, {column}: {row.text(column)} is not {expected}. Leave a missing value blank")
    return values


def _diagnoses(rows: Sequence[TableRow], positive: Collection[str]) -> np.ndarray:
    texts = [folded(row.text(_DIAGNOSIS.name)) for row in rows]
    named = set(map(folded, positive))
    if absent := named - set(texts):
        found = ", ".join(sorted(set(texts) - {""})[:10])
        raise InputError(f"{rows[0].table.path}: no paired row has the diagnosis {min(absent)!r}. They have: {found}")
    if not named:
        known = POSITIVE | NEGATIVE | {""}
        for row, text in zip(rows, texts, strict=True):
            if text not in known:
                raise InputError(
                    f"{row.where}: does the diagnosis {row.text(_DIAGNOSIS.name)!r} count as disease? "
                    "Give --positive once for each diagnosis that does"
                )
    diseased = named or POSITIVE
    return np.array([float(text in diseased) if text else np.nan for text in texts])


def _notes(
    results: Table, grades: Table, paired: Sequence[TableRow], unmatched: Sequence[TableRow], patients: Sequence[str]
) -> list[str]:
    notes = []
    if unmatched:
        first = unmatched[0]
        notes.append(f"Graded rows with no result: {len(unmatched)}, such as {first.image!r} on line {first.line}.")
    if ungraded := len(results.rows) - len(paired):
        notes.append(f"Results with no graded row: {ungraded}.")
    if unknown := patients.count(""):
        notes.append(
            f"Photographs with no patient: {unknown}. Each counts as a patient of its own, which makes the intervals "
            "too narrow if some share one. A column named patient mends that."
        )
    if corrected := sum(row.text("corrected").lower() in POSITIVE for row in paired):
        notes.append(f"Outlines that a user corrected: {corrected}. They are compared as corrected.")
    if grades.other_headings:
        notes.append(f"Columns that are not compared: {', '.join(grades.other_headings)}.")
    return notes
