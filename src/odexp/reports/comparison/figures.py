"""A comparison's figures: the means with their intervals, scores against settings, and learning curves."""

import textwrap
from collections.abc import Iterator

from matplotlib.figure import Figure

from odexp.imaging.drawing import COLOURS
from odexp.reports.comparison.columns import Column
from odexp.reports.comparison.comparison import Comparison
from odexp.reports.comparison.methods import Method, grouped, setting_words
from odexp.reports.comparison.tables import SEEN
from odexp.reports.rendering.figures import BLUE, WIDTH
from odexp.runs.curves import Panel, curve_figure

MOST_METHODS = 15
"""A figure shows at most this many methods, the best first."""
_MOST_PANELS = 12
_MOST_ACROSS = 3


def _of_first_metric(comparison: Comparison) -> list[Column]:
    return [column for column in comparison.columns if column.metric == comparison.columns[0].metric]


def means_figure(comparison: Comparison) -> Figure | None:
    """Draw the first metric on each test set: the mean and its interval, with a tick for each seed."""
    columns = [column for column in _of_first_metric(comparison) if len(column.methods) > 1][:_MOST_PANELS]
    names = [m.name for m in comparison.methods if any(m.name in c.methods for c in columns)][:MOST_METHODS]
    if not names:
        return None
    across = min(len(columns), _MOST_ACROSS)
    down = -(-len(columns) // across)
    labels = [textwrap.fill(name, 32, max_lines=3, placeholder="...") for name in names]
    height = 0.1 + 0.13 * max(label.count("\n") + 1 for label in labels)
    figure = Figure(figsize=(WIDTH, down * (height * len(names) + 0.7) + 0.4))
    for index, column in enumerate(columns):
        axes = figure.add_subplot(down, across, index + 1)
        for score in column.scores[column.scores["method"].isin(names)].itertuples():
            place, seeds = names.index(score.method), column.seed_scores[score.method]
            axes.plot([score.low, score.high], [place, place], color=BLUE)
            axes.plot(score.mean, place, "o", color=BLUE, markerfacecolor="white" if score.seen else BLUE)
            if len(seeds) > 1:
                axes.plot(seeds, [place + 0.25] * len(seeds), "|", color="0.3")
            if score.seen:
                axes.annotate(SEEN, (score.mean, place), (3, 2), textcoords="offset points")
        axes.set_yticks(range(len(names)), [] if index % across else labels)
        axes.set(title=column.test_set.name, xlabel=column.metric.label, ylim=(len(names) - 0.5, -0.5))
        axes.locator_params("x", nbins=9 // across + 1)
        axes.grid(axis="x")
    return figure


def settings_figure(comparison: Comparison) -> Figure | None:
    """Draw the first metric against each numeric setting that varies while the others stay the same."""
    panels = [panel for column in _of_first_metric(comparison) for panel in _setting_panels(comparison, column)]
    return curve_figure(panels[:_MOST_PANELS], most_columns=_MOST_ACROSS, width=WIDTH) if panels else None


def _setting_panels(comparison: Comparison, column: Column) -> Iterator[Panel]:
    seen = set(column.scores["method"][column.scores["seen"] > 0])
    methods = [method for method in comparison.methods if method.name in set(column.methods)]
    for key in dict.fromkeys(key for method in methods for key in method.settings):
        numeric = [method for method in methods if _number(method, key) is not None]
        lines = grouped(numeric, lambda method, key=key: _label(method, key))  # type: ignore[misc]
        panel = Panel(column.test_set.name, key, column.metric.label)
        for line in [line for line in lines if len(line) > 1][: len(COLOURS)]:
            label = _label(line[0], key) + (SEEN if any(method.name in seen for method in line) else "")
            for method in line:
                for score in column.seed_scores[method.name]:
                    panel.add(label, _number(method, key), score)
        if panel.curves:
            yield panel


def _number(method: Method, key: str) -> float | None:
    text = method.settings.get(key, "")
    if key in ("code", "data", "run"):  # A digest may happen to have no letters.
        return None
    try:
        return int(text) if text.isdigit() else float(text)
    except ValueError:
        return None


def _label(method: Method, axis: str) -> str:
    others = setting_words({key: value for key, value in method.departures.items() if key != axis})
    return " ".join([method.detector, *others, *(f"({remark})" for remark in method.remarks)])


def learning_figure(comparison: Comparison) -> Figure | None:
    """Draw whatever the methods logged step by step while they trained on their first split."""
    panels: dict[str, Panel] = {}
    for method in comparison.methods[: len(COLOURS)]:
        entries = next(one.entries[method] for one in comparison.test_sets if method in one.entries)
        for entry in entries:
            for name in filter(lambda name: name.startswith("train_"), entry.run.metrics):
                if len(curve := entry.run.history(name)) > 1:
                    label = name.removeprefix("train_").replace("_", " ")
                    panel = panels.setdefault(name, Panel("", "logged step", label))
                    for step, value in enumerate(curve):
                        panel.add(method.name, step, value)
    shown = list(panels.values())[:_MOST_PANELS]
    return curve_figure(shown, most_columns=_MOST_ACROSS, width=WIDTH) if shown else None
