"""Fan et al.'s Tables IV to X."""

from collections.abc import Sequence
from typing import get_args

import numpy as np
import pandas as pd

from odexp.detectors.baselines.fits import Minimisation
from odexp.reports.conditions import dataset_name, detector_of
from odexp.reports.exhibits import Content
from odexp.reports.rendering.tables import TableRow, Value
from odexp.reports.selection import RunSet
from odexp.runs.archive import StoredRun

FOREST = "structured_forest"
SYMBOLS = {"AOL": "aol", "S": "dice", "Ac": "accuracy", "TPF": "tpf", "FPF": "fpf"}
CROPS = {"automatic": "", "corrected": "corrected_"}
"""The prefix of the metrics for each way of placing the crop."""
GRADES = ("Excellent", "Good", "Fair", "Poor")
GRADED_METHODS = ("morales", "aquino_circle", "lowell", FOREST)
_TEMPLATE_METHODS = (*(f"aquino_ellipse {name}" for name in get_args(Minimisation)), "aquino_circle", FOREST)
_AOL_LEVELS = (0.95, 0.90, 0.85, 0.80, 0.70)


def grades(per_image: pd.DataFrame) -> pd.Series:
    """Return Lowell's grade for each photograph that several experts outlined.

    >>> grades(pd.DataFrame({"discrepancy": [1, 1.01, 5, 7]})).tolist()
    ['Excellent', 'Good', 'Fair', 'Poor']
    """
    return pd.cut(per_image["discrepancy"].dropna(), [-np.inf, 1, 2, 5, np.inf], labels=GRADES)


def _overlap_rows(run: StoredRun, label: TableRow, *, over_photograph: bool = False) -> list[TableRow]:
    def value(name: str) -> Value:
        if over_photograph and f"{name}_image" in run.metrics:
            name += "_image"
        return Value(run.metrics[name], std=run.metrics[f"{name}_std"])

    return [
        label | {"Crops": crops} | {symbol: value(prefix + metric) for symbol, metric in SYMBOLS.items()}
        for crops, prefix in CROPS.items()
        if f"{prefix}aol" in run.metrics
    ]


def cross_validation(run_sets: Sequence[RunSet]) -> Content:
    return Content([each.subtable(_overlap_rows(each.example, {"Method": FOREST})) for each in run_sets])


def cross_dataset(run_sets: Sequence[RunSet]) -> Content:
    subtables = []
    for run_set in run_sets:
        run = run_set.example
        subtables.append(run_set.subtable(_overlap_rows(run, {"Trained on": dataset_name(run)})))
    return Content(subtables)


def comparison(run_sets: Sequence[RunSet], *, methods: Sequence[str]) -> Content:
    subtables = []
    for run_set in run_sets:
        rows = []
        for name in methods:
            if name in run_set.runs:
                rows += _overlap_rows(run_set.runs[name], {"Method": name}, over_photograph=True)
        subtables.append(run_set.subtable(rows, lacking=run_set.lacking(methods)))
    return Content(subtables)


def template_method(run: StoredRun) -> str:
    """Return a run's row in Table VII, which has one for each way of fitting an ellipse."""
    return f"{detector_of(run)} {run.params.get('detector.minimisation', '')}".strip()


def overlap_intervals(run_sets: Sequence[RunSet]) -> Content:
    def row(name: str, crops: str, overlaps: pd.Series) -> TableRow:
        shares = {f"≥ {level:.2f} (%)": Value(100 * (overlaps >= level).mean(), ".1f") for level in _AOL_LEVELS}
        return {"Method": name, "Crops": crops, **shares, "Mean AOL": Value(overlaps.mean())}

    def rows(runs: dict[str, StoredRun]) -> list[TableRow]:
        return [
            row(name, crops, runs[name].per_image[f"{prefix}aol"].dropna())
            for name in _TEMPLATE_METHODS
            for crops, prefix in CROPS.items()
            if name in runs and f"{prefix}aol" in runs[name].metrics
        ]

    return Content([each.subtable(rows(each.runs), lacking=each.lacking(_TEMPLATE_METHODS)) for each in run_sets])


def metrics_by_grade(run_sets: Sequence[RunSet]) -> Content:
    def row(grade: str, scores: pd.DataFrame) -> TableRow:
        values = {symbol: Value(scores[m].mean(), std=scores[m].std(ddof=0)) for symbol, m in SYMBOLS.items()}
        return {"Grade": grade, **values, "n": Value(len(scores), ".0f")}

    def rows(per_image: pd.DataFrame) -> list[TableRow]:
        graded = grades(per_image)
        return [row(grade, per_image.loc[graded.index[graded == grade]]) for grade in GRADES]

    return Content([each.subtable(rows(each.example.per_image)) for each in run_sets])


def grade_shares(run_sets: Sequence[RunSet]) -> Content:
    def row(run: StoredRun) -> TableRow:
        shares = 100 * grades(run.per_image).value_counts(normalize=True, sort=False)
        totals = {f"Excellent-{grade}": shares.cumsum()[grade] for grade in ("Good", "Fair")}
        values = {f"{name} (%)": Value(share, ".1f") for name, share in (shares.to_dict() | totals).items()}
        return {"Method": detector_of(run), **values}

    subtables = []
    for run_set in run_sets:
        rows = [row(run_set.runs[name]) for name in GRADED_METHODS if name in run_set.runs]
        subtables.append(run_set.subtable(rows, lacking=run_set.lacking(GRADED_METHODS)))
    return Content(subtables)
