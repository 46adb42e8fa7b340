"""Fan et al.'s Figure 10: AOL against each parameter of their Table III in turn."""

from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from odexp.evaluation.statistics import bootstrap_interval
from odexp.reports.conditions import variation
from odexp.reports.exhibits import Content
from odexp.reports.fan.tables import CROPS, FOREST
from odexp.reports.rendering.figures import BLUE, LINES, WIDTH, draw_curve, lettered
from odexp.reports.rendering.tables import TableRow, Value
from odexp.reports.selection import Query, RunSet, mean_by_photograph, of_detectors
from odexp.runs.archive import StoredRun, patients_of

TABLE_III = {
    "max_depth": "Max depth of a tree",
    "n_trees": "Number of trees",
    "n_patches": "Number of patches",
    "n_features": "Number of features",
    "n_pairs": "Binary vector's length",
    "patch_size": "Patch size",
    "label_size": "Size of LS",
    "n_components": "Number of PC",
}
_DEFAULTS = ()
_FEWEST_POINTS = 4
"""A curve with fewer points is marked as partial. The smallest grid of the experiment has this many."""


def _change(run: StoredRun) -> tuple[Any, ...]:
    """Return the setting that a run changed and its value, or an empty tuple for the run at the defaults."""
    return next(iter(variation(run).items()), _DEFAULTS)


def _changes_several(run: StoredRun) -> str:
    return "It changes more than one setting." if len(variation(run)) > 1 else ""


def _places(run_set: RunSet, key: str) -> dict[int, tuple[Any, ...]]:
    """Return the places along one parameter's curve, by the parameter's value."""
    own = {change: run for change, run in run_set.runs.items() if change == _DEFAULTS or change[0] == key}
    return dict(sorted((int(run.params[f"detector.{key}"]), change) for change, run in own.items()))


ABLATION_RUNS = Query(
    about=of_detectors(FOREST),
    metric="aol",
    varied=TABLE_III,
    objection=_changes_several,
    place=_change,
    enough=lambda run_set: any(len(_places(run_set, key)) > 1 for key in TABLE_III),
    one_dataset=True,
)


def ablation(run_sets: Sequence[RunSet]) -> Content:
    (run_set,) = run_sets
    figure = Figure(figsize=(WIDTH, 4.1))
    grid = figure.subplots(2, 4, sharey=True)
    rows: list[TableRow] = []
    handles: dict[str, Any] = {}
    shown, lacking = [], []
    for axes, key, label in zip(grid.flat, TABLE_III, lettered(TABLE_III.values()), strict=True):
        axes.set_xlabel(label)
        places = _places(run_set, key)
        if len(places) < _FEWEST_POINTS:
            lacking.append(f"more values of {key}" if len(places) > 1 else key)
        if len(places) < 2:
            axes.set_xticks([])
            axes.text(0.5, 0.5, "no run yet", transform=axes.transAxes, ha="center")
            continue
        curve = dict(zip(places, run_set.over_seeds(list(places.values())).values(), strict=True))
        shown += [run for runs in curve.values() for run in runs]
        rows += _draw_panel(axes, key, curve)
        if _DEFAULTS in places.values():
            axes.axvline(list(places.values()).index(_DEFAULTS), color="0.4", linestyle=":", label="default")
        handles |= {name: handle for handle, name in zip(*axes.get_legend_handles_labels(), strict=True)}
    for axes in grid[:, 0]:
        axes.set_ylabel("AOL")
    figure.legend(handles.values(), handles.keys(), loc="outside upper center", ncols=len(handles))
    remarks = ["Bands are 95% intervals over patients.", *_patch_shortage(shown)]
    return Content([run_set.subtable(rows, runs=shown, remarks=remarks, lacking=lacking)], figure)


def _draw_panel(axes: Axes, key: str, curve: dict[int, list[StoredRun]]) -> list[TableRow]:
    """Draw one parameter's curve from the runs of each value, one for each seed, and return its numbers."""
    positions = range(len(curve))
    rows: list[TableRow] = [{"parameter": key, "value": Value(value)} for value in curve]
    for (crops, prefix), line in zip(CROPS.items(), LINES, strict=True):
        values = [_mean(runs, f"{prefix}aol") for runs in curve.values()]
        draw_curve(axes, positions, values, f"{crops} crops", line)
        for row, value in zip(rows, values, strict=True):
            row[f"AOL {crops}"] = value
    by_seed = [[run.metrics["aol"] for run in runs] for runs in curve.values()]
    if len(by_seed[0]) > 1:
        first, *_ = axes.plot(positions, by_seed, "_", color=BLUE, markersize=7, markeredgewidth=0.6)
        first.set_label("each seed")
    ticks = map(EngFormatter(sep="") if key == "n_patches" else str, curve)
    axes.set_xticks(positions, list(ticks), fontsize=6.5)
    axes.grid(axis="y")
    return [row | {"seeds": Value(len(by_seed[0]))} for row in rows]


def _mean(runs: Sequence[StoredRun], metric: str) -> Value:
    scores = mean_by_photograph(runs, metric)
    return Value(scores.mean(), interval=bootstrap_interval(scores, patients_of(scores.index, runs)))


def _patch_shortage(runs: Sequence[StoredRun]) -> list[str]:
    asked = max(int(run.params["detector.n_patches"]) for run in runs)
    supplied = max(run.metrics["train_patches"] for run in runs)
    if supplied < 0.99 * asked:
        return [f"The training photographs supplied a tree with at most {supplied:,.0f} patches."]
    return []
