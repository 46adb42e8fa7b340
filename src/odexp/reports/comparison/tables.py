"""A comparison's tables, for the CSV file, the page and the terminal."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from odexp.evaluation.catalogue import METRICS
from odexp.reports.comparison.matching import TestSet, some
from odexp.reports.comparison.methods import Method, grouped, is_trained_here
from odexp.reports.conditions import is_external, is_synthetic, splitting
from odexp.reports.rendering.tables import Subtable, TableRow, Value, as_text
from odexp.runs.archive import StoredRun

if TYPE_CHECKING:
    from odexp.reports.comparison.comparison import Comparison

SEEN, AHEAD = "†", "*"
_MOST_PRINTED = 20


def values(comparison: "Comparison") -> dict[tuple[str, str, str], Value]:
    """Return each score as a table shows it, by its method, dataset and metric."""
    return {(row.method, row.dataset, row.metric): _value(row) for row in comparison.scores.itertuples()}


def _value(row: Any) -> Value:
    mark = ""
    if row.seen:
        mark = SEEN
    elif row.ahead:
        mark = AHEAD
    return Value(row.mean, f".{METRICS[row.metric].digits}f", row.sd, (row.low, row.high), row.best, mark)


def legend(comparison: "Comparison", *, bold: bool = True) -> str:
    """Explain the numbers, and those marks that the table has."""
    scores = comparison.scores
    sentences = ["Each score is a mean over the same held-out photographs, with its 95% interval over patients."]
    if (scores["seeds"] > 1).any():
        sentences.append("Seeds are averaged, and ± is their standard deviation.")
    if bold and scores["best"].any():
        sentences.append("The best is in bold.")
    if scores["ahead"].any():
        sentences.append(f"{AHEAD} Ahead of every other method (paired tests, p < 0.05 after Holm's correction).")
    if scores["seen"].any():
        sentences.append(f"{SEEN} The model was trained on some of these photographs, so this is no fair score.")
    return " ".join(sentences)


def unknown_training(methods: Sequence[Method]) -> list[str]:
    """Name the methods that may have been trained on the test photographs, though their scores have no mark."""
    sentences = []
    if tools := [method.name for method in methods if is_external(method.example)]:
        sentences.append(f"odexp can't know which photographs another tool was trained on: {some(tools)}.")
    if unsure := [method.name for method in methods if _has_no_record(method.example)]:
        sentences.append(f"These models have no full record of what they were trained on: {some(unsure)}.")
    return sentences


def _has_no_record(run: StoredRun) -> bool:
    if run.format < 3:  # Only a fine-tuned model could then have been trained before its run.
        return any(key.endswith(".start_from") and value != "None" for key, value in run.params.items())
    return not is_external(run) and bool(run.per_image["seen"].isna().any())


def _conditions(run: StoredRun) -> str:
    if not is_trained_here(run):
        return ""
    return f"{splitting(run).words}, {run.tags['budget']} budget"


def facts(test_set: TestSet) -> str:
    """Say how large a test set is, whether it is synthetic, and how its methods were trained."""
    n_photographs, n_patients = len(test_set.patients), test_set.patients.nunique()
    text = f"{n_photographs} photographs"
    if n_patients < n_photographs:
        text += f" of {n_patients} patients"
    if test_set.n_seen_left_out:
        text += f", without {test_set.n_seen_left_out} that a model was trained on"
    if any(map(is_synthetic, test_set.runs)):
        text = f"SYNTHETIC data, {text}"
    trained = [method for method, entries in test_set.entries.items() if _conditions(entries[0].run)]
    alike = grouped(trained, lambda method: _conditions(test_set.entries[method][0].run))
    for methods in alike:
        text += f"; {_conditions(test_set.entries[methods[0]][0].run)}"
        if len(methods) < len(test_set.entries):
            text += f" ({some(_short_names(methods, test_set))})"
    return text


def _short_names(methods: list[Method], test_set: TestSet) -> list[str]:
    """Name some methods by their detector, unless they were renamed or that would take in others too."""
    others = {method.detector for method in test_set.entries.keys() - methods}
    return [m.detector if m.name.startswith(m.detector) and m.detector not in others else m.name for m in methods]


def _milliseconds(method: Method) -> float:
    if method.detector == "second_expert":  # Its answer is read from the labels, so its time means nothing.
        return np.nan
    times = [entry.run.metrics.get("seconds_per_photograph") for entry in method.entries]
    measured = [seconds for seconds in times if seconds is not None]
    return 1000 * float(np.median(measured)) if measured else np.nan


def wide_table(comparison: "Comparison") -> pd.DataFrame:
    """Return a row for each method. A column's name starts with its test set's."""
    names = [method.name for method in comparison.methods]
    columns: dict[str, Any] = {"method": names}
    for dataset, on_dataset in comparison.scores.groupby("dataset", sort=False):
        for metric, scores in on_dataset.groupby("metric", sort=False):
            scores = scores.set_index("method").reindex(names)
            for field, suffix in (("mean", ""), ("sd", "_sd"), ("low", "_low"), ("high", "_high")):
                columns[f"{dataset}_{metric}{suffix}"] = scores[field].array
        counts = on_dataset.groupby("method")[["seeds", "photographs", "seen"]].max().reindex(names).astype("Int64")
        columns |= {f"{dataset}_{name}": counts[name].array for name in counts}
    times = [_milliseconds(method) for method in comparison.methods]
    if not np.isnan(times).all():
        columns["milliseconds"] = times
    columns["conditions"], columns["run_ids"] = [], []
    for method in comparison.methods:
        runs = [entry.run for test_set in comparison.test_sets for entry in test_set.entries.get(method, [])]
        remarks = ["SYNTHETIC data"] if any(map(is_synthetic, runs)) else []
        columns["conditions"].append("; ".join(filter(None, dict.fromkeys([*remarks, *map(_conditions, runs)]))))
        columns["run_ids"].append(" ".join(dict.fromkeys(run.id for run in runs)))
    return pd.DataFrame(columns)


def score_subtables(comparison: "Comparison", most_rows: int | None = None) -> list[Subtable]:
    """Return a subtable for each test set, with a column for each metric."""
    cells, metrics, subtables = values(comparison), comparison.metrics, []
    for test_set in comparison.test_sets:
        rows = []
        for method in filter(test_set.entries.__contains__, comparison.methods):
            row: TableRow = {"Method": method.name, "Seeds": Value(len(test_set.entries[method]), ".0f")}
            row |= {m.label: cells.get((method.name, test_set.name, m.name), "") for m in metrics}
            if not np.isnan(time := _milliseconds(method)):
                row["Time (ms)"] = Value(time, ".1f")
            rows.append(row)
        shown = rows[:most_rows]
        remarks = [f"These are the first {len(shown)} of {len(rows)} methods."] if len(shown) < len(rows) else []
        subtables.append(Subtable("measured", test_set.name, facts(test_set), shown, test_set.runs, remarks))
    return subtables


def paired_subtables(comparison: "Comparison") -> list[Subtable]:
    """Return a subtable of paired tests for each test set and metric."""
    subtables = []
    for (dataset, name), tests in comparison.tests.groupby(["dataset", "metric"], sort=False):
        digits = f"+.{METRICS[name].digits}f"
        rows: list[TableRow] = [
            {
                "First": test.first,
                "Second": test.second,
                "Difference": Value(
                    test.difference, digits, None, (test.low, test.high), mark=SEEN if test.seen else ""
                ),
                "Wins": Value(test.wins, ".0f"),
                "Losses": Value(test.losses, ".0f"),
                "p": Value(test.p, ".2g"),
                "Holm p": Value(test.p_holm, ".2g"),
                "Holm p, all tests": Value(test.p_holm_all, ".2g"),
            }
            for test in tests.itertuples()
        ]
        subtables.append(Subtable("measured", dataset, f"{METRICS[name].label}, {tests['test'].iloc[0]} test", rows))
    return subtables


def as_plain_text(comparison: "Comparison") -> str:
    subtables = map(as_text, score_subtables(comparison, _MOST_PRINTED))
    return "\n\n".join([*subtables, "\n".join([legend(comparison, bold=False), *comparison.notes])])
