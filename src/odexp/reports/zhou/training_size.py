"""Zhou et al.'s Figure 7: accuracy against the number of discs trained on, for SVM and SVDD."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from odexp.evaluation.statistics import bootstrap_interval
from odexp.reports.conditions import detector_of, is_skipped
from odexp.reports.exhibits import Content
from odexp.reports.rendering.figures import LINES, draw_curve
from odexp.reports.rendering.tables import TableRow, Value
from odexp.reports.selection import Query, RunSet, mean_by_photograph
from odexp.runs.archive import StoredRun, patients_of

_CLASSIFIERS = ("svm", "svdd")
_FEWEST_POINTS = 3

TRAINING_SIZE_RUNS = Query(
    about=lambda run: detector_of(run) == "lfsa" and run.tags.get("classifier") in _CLASSIFIERS and not is_skipped(run),
    metric="classification_accuracy",
    varied=["classifier", "n_training_discs"],
    protocol="repeated_holdout",
    place=lambda run: (run.tags["classifier"], run.params["detector.n_training_discs"]),
    enough=lambda run_set: len({cap for _, cap in run_set.runs}) > 1,
    one_dataset=True,
)


def training_size(run_sets: Sequence[RunSet]) -> Content:
    (run_set,) = run_sets
    figure = Figure(figsize=(4.6, 3.3))
    axes = figure.add_subplot(xscale="log", xlabel="Optic disc samples trained on")
    axes.set_ylabel("Classification accuracy (%)")
    rows: list[TableRow] = []
    sizes: set[int] = set()
    shown, lacking = [], []
    for classifier, line in zip(_CLASSIFIERS, LINES, strict=True):
        places = [place for place in run_set.runs if place[0] == classifier]
        if len(places) < _FEWEST_POINTS:
            lacking.append(f"more sizes of {classifier}")
        # A point is the number of discs really trained on, so all caps above the supply are one point.
        by_size = {int(runs[0].metrics["train_n_discs"]): runs for runs in run_set.over_seeds(places).values()}
        curve = {size: _accuracy(by_size[size]) for size in sorted(by_size)}
        if curve:
            draw_curve(axes, list(curve), list(curve.values()), classifier.upper(), line)
        rows += [{"classifier": classifier, "discs": Value(size), "accuracy (%)": curve[size]} for size in curve]
        shown += [run for runs in by_size.values() for run in runs]
        sizes |= curve.keys()
    falling = sorted(sizes, reverse=True)
    ticks = [size for size, larger in zip(falling, [np.inf, *falling], strict=False) if larger > 1.3 * size]
    axes.set_xticks(ticks, map(str, ticks))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.grid(axis="y")
    figure.legend(loc="outside upper center", ncols=2)
    remarks = ["Bands are 95% intervals over patients."]
    return Content([run_set.subtable(rows, runs=shown, remarks=remarks, lacking=lacking)], figure)


def _accuracy(runs: Sequence[StoredRun]) -> Value:
    """Return the mean accuracy in percent, its standard deviation over the repeats, and its interval."""
    metric = "classification_accuracy"
    by_repeat = np.concatenate([run.per_image.groupby("repeat")[metric].mean() for run in runs])
    spread = 100 * by_repeat.std(ddof=1) if len(by_repeat) > 1 else np.nan
    scores = 100 * mean_by_photograph(runs, metric)
    return Value(scores.mean(), ".2f", spread, bootstrap_interval(scores, patients_of(scores.index, runs)))
