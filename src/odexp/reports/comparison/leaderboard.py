"""The leaderboard's tables and figures: means with intervals, paired tests, and the worst cases."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from PIL import Image

from odexp.evaluation import statistics
from odexp.reports.comparison.boards import Board
from odexp.reports.exhibits import Content
from odexp.reports.rendering.figures import BLUE, WIDTH, panels, show
from odexp.reports.rendering.tables import TableRow, Value
from odexp.runs.archive import StoredRun


@dataclass(frozen=True)
class Criterion:
    """A metric that methods are ranked by, with its interval and its paired test. A missed disc counts in each."""

    metric: str
    label: str
    companion: tuple[str, str, str]
    """The name, label and format of a second metric to show."""
    interval: Callable[[Any], tuple[float, float]]
    test: Callable[[Any], float]


OUTLINES = Criterion("aol", "AOL", ("dice", "S", ".4f"), statistics.bootstrap_interval, statistics.signed_rank_p)
CENTRES = Criterion(
    "detection_rate",
    "Detection rate",
    ("centre_error", "Error (px)", ".1f"),
    statistics.rate_interval,
    statistics.sign_p,
)


@dataclass(frozen=True, eq=False)
class _PairedTest:
    differences: pd.Series
    p: float
    holm_p: float


def _paired_tests(scores: pd.DataFrame, criterion: Criterion) -> dict[tuple[str, str], _PairedTest]:
    """Test every pair of methods, with the better one first."""
    differences = {(a, b): (scores[a] - scores[b]).round(12) for a, b in combinations(scores, 2)}
    p_values = [criterion.test(difference) for difference in differences.values()]
    tests = map(_PairedTest, differences.values(), p_values, statistics.holm(p_values).tolist())
    return dict(zip(differences, tests, strict=True))


def ranking(boards: Sequence[Board], *, criterion: Criterion) -> Content:
    subtables = []
    metric, label, digits = criterion.companion
    for board in boards:
        scores, companion = board.scores(criterion.metric), board.scores(metric)
        tests, best = _paired_tests(scores, criterion), scores.columns[0]
        rows: list[TableRow] = [
            {
                "Method": name,
                criterion.label: Value(values.mean(), interval=criterion.interval(values)),
                "p to first": Value(np.nan if name == best else tests[best, name].holm_p, ".2g"),
                label: Value(companion[name].mean(), digits),
                "Seeds": Value(len(board.methods[name]), ".0f"),
                "Seed SD": Value(pd.Series([run.metrics[criterion.metric] for run in board.methods[name]]).std()),
                "Time (ms)": Value(1000 * _seconds(board.methods[name]), ".1f"),
            }
            for name, values in scores.items()
        ]
        subtables.append(board.subtable(rows, scores))
    return Content(subtables)


def _seconds(runs: Sequence[StoredRun]) -> float:
    if runs[0].tags["detector"] == "second_expert":  # its answer is read from the labels, so its time means nothing
        return np.nan
    times = [run.metrics["seconds_per_photograph"] for run in runs if "seconds_per_photograph" in run.metrics]
    return float(np.median(times)) if times else np.nan


def pair_by_pair(boards: Sequence[Board], *, criterion: Criterion) -> Content:
    subtables = []
    for board in boards:
        scores = board.scores(criterion.metric)
        rows: list[TableRow] = [
            {
                "First": first,
                "Second": second,
                "Difference": Value(test.differences.mean(), interval=statistics.bootstrap_interval(test.differences)),
                "Wins": Value((test.differences > 0).sum(), ".0f"),
                "Losses": Value((test.differences < 0).sum(), ".0f"),
                "p": Value(test.p, ".2g"),
                "Holm p": Value(test.holm_p, ".2g"),
            }
            for (first, second), test in _paired_tests(scores, criterion).items()
        ]
        subtables.append(board.subtable(rows, scores))
    return Content(subtables)


def means(boards: Sequence[Board]) -> Content:
    (board,) = boards
    tables = {criterion: board.scores(criterion.metric) for criterion in (OUTLINES, CENTRES)}
    everyone = tables[CENTRES]
    if len(tables[OUTLINES].columns) < 2:
        del tables[OUTLINES]
    figure = Figure(figsize=(WIDTH, 0.24 * len(everyone.columns) + 1.2))
    row_of_axes = figure.subplots(1, len(tables), squeeze=False)[0]
    for axes, (criterion, scores) in zip(row_of_axes, tables.items(), strict=True):
        places = range(len(scores.columns))
        axes.hlines(places, *np.transpose([criterion.interval(scores[name]) for name in scores]), color=BLUE)
        axes.plot(scores.mean(), places, "o", color=BLUE)
        axes.set_yticks(places, scores.columns)
        axes.set(xlabel=f"{criterion.label}, with its 95% interval", ylim=(len(places) - 0.5, -0.5))
        axes.locator_params("x", nbins=5)
        axes.grid(axis="x")
    return Content([board.subtable([], everyone)], figure)


def worst_cases(boards: Sequence[Board]) -> Content:
    (board,) = boards
    scores = board.scores(CENTRES.metric)
    figure, axes = panels(len(scores.columns), 2, 0.63)
    for panel, name in zip(axes, sorted(scores), strict=True):
        with board.methods[name][0].artifact("figures/worst.jpg") as path, Image.open(path) as picture:
            show(panel, np.asarray(picture), name)
    return Content([board.subtable([], scores)], figure)
