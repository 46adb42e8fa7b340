"""Zhou et al.'s Tables 2 to 8."""

from collections.abc import Sequence

from odexp.reports.conditions import departures, detector_of, variation
from odexp.reports.exhibits import Content
from odexp.reports.published import PAPER_SETTINGS, published_subtables
from odexp.reports.rendering.tables import TableRow, Value, columns_of
from odexp.reports.selection import Query, RunSet, of_detectors
from odexp.runs.archive import StoredRun

GRID_TABLES = {5: "zhou/table2", 10: "zhou/table3", 30: "zhou/table4", 50: "zhou/table5", 100: "zhou/table6"}
"""The table for each patch size M."""
CLASSIFIERS = {"svm": "SVM", "knn": "kNN"}
DICTIONARIES = {"random": "random", "kmeans": "k-means", "sparse": "sparse"}
_BASELINE_COLUMNS = {"raw_pixels": "Raw pixels (%)", "lfsa": "LFSA (%)"}
_AS_PUBLISHED = "lfsa sparse with the paper's settings"


def accuracy(run: StoredRun) -> Value:
    """Return the classification accuracy in percent, with its standard deviation over the repeats."""
    by_repeat = run.per_image.groupby("repeat")["classification_accuracy"].mean()
    return Value(100 * run.metrics["classification_accuracy"], ".2f", 100 * by_repeat.std())


def published_sizes(patch_size: int) -> list[str]:
    """Return the values of Dsize in the paper's table for a patch size."""
    return columns_of(published_subtables(GRID_TABLES[patch_size]))[1:]


def grid_runs(patch_size: int) -> Query:
    def belongs(run: StoredRun) -> bool:
        in_a_row = run.tags.get("classifier") in CLASSIFIERS and run.tags.get("dictionary") in DICTIONARIES
        return detector_of(run) == "lfsa" and in_a_row and run.params["detector.patch_size"] == str(patch_size)

    return Query(
        about=belongs,
        metric="classification_accuracy",
        varied=["patch_size", "n_atoms", "dictionary", "classifier"],
        protocol="repeated_holdout",
        place=lambda run: (run.tags["classifier"], run.tags["dictionary"], run.params["detector.n_atoms"]),
    )


def grid(run_sets: Sequence[RunSet], *, patch_size: int) -> Content:
    wanted = [(c, d, size) for c in CLASSIFIERS for d in DICTIONARIES for size in published_sizes(patch_size)]
    subtables = []
    for run_set in run_sets:
        lacking = []
        if absent := run_set.lacking(wanted):
            lacking.append(f"{len(absent)} of the paper's {len(wanted)} settings")
        subtables.append(run_set.subtable(_grid_rows(run_set), lacking=lacking))
    return Content(subtables)


def _grid_rows(run_set: RunSet) -> list[TableRow]:
    labels = [f"{c} + {d}" for c in CLASSIFIERS.values() for d in DICTIONARIES.values()]
    labels += [f"R_error ({d})" for d in DICTIONARIES.values()]
    rows: dict[str, TableRow] = {label: {"Dsize": label} for label in labels}
    for (classifier, dictionary, size), run in run_set.runs.items():
        rows[f"{CLASSIFIERS[classifier]} + {DICTIONARIES[dictionary]}"][size] = accuracy(run)
        rows[f"R_error ({DICTIONARIES[dictionary]})"][size] = Value(run.metrics["reconstruction_error"])
    return list(rows.values())


BASELINE_RUNS = Query(
    about=lambda run: detector_of(run) in _BASELINE_COLUMNS and run.tags.get("classifier") in CLASSIFIERS,
    metric="classification_accuracy",
    varied=["classifier"],
    protocol="repeated_holdout",
    place=lambda run: f"{detector_of(run)} {run.tags['classifier']}",
)


def baseline(run_sets: Sequence[RunSet]) -> Content:
    def row(run_set: RunSet, classifier: str) -> TableRow:
        values: TableRow = {"Classifier": CLASSIFIERS[classifier]}
        for detector, column in _BASELINE_COLUMNS.items():
            run = run_set.runs.get(f"{detector} {classifier}")
            values[column] = accuracy(run) if run else ""
        return values

    wanted = [f"{detector} {classifier}" for detector in _BASELINE_COLUMNS for classifier in CLASSIFIERS]
    return Content(
        [each.subtable([row(each, c) for c in CLASSIFIERS], lacking=each.lacking(wanted)) for each in run_sets]
    )


def _detection_row(run: StoredRun) -> str:
    """Return a run's row in Table 8, or nothing if it changes settings to other values than the paper's."""
    changed = variation(run).keys()
    if changed <= {"dictionary"}:
        return f"lfsa {run.tags['dictionary']}"
    if "dictionary" not in changed and not departures(run):
        return _AS_PUBLISHED
    return ""


def _fits_no_row(run: StoredRun) -> str:
    return "" if _detection_row(run) else "Its settings are neither the shipped ones nor the paper's."


DETECTION_RUNS = Query(
    about=of_detectors("lfsa"),
    metric="detection_rate",
    varied=["dictionary", "spacing", *PAPER_SETTINGS["lfsa"]],
    objection=_fits_no_row,
    place=_detection_row,
)


def detection(run_sets: Sequence[RunSet]) -> Content:
    def row(name: str, run: StoredRun) -> TableRow:
        columns = {"Detection rate (%)": "detection_rate", "Candidate recall (%)": "candidate_recall"}
        return {"Method": name, **{column: Value(100 * run.metrics[m], ".2f") for column, m in columns.items()}}

    wanted = [*(f"lfsa {name}" for name in DICTIONARIES), _AS_PUBLISHED]
    subtables = []
    for run_set in run_sets:
        rows = [row(name, run_set.runs[name]) for name in sorted(run_set.runs)]
        subtables.append(run_set.subtable(rows, lacking=run_set.lacking(wanted)))
    return Content(subtables)
