"""Draw curves of scores, each a mean over seeds within a band from the lowest seed to the highest."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np

from odexp.evaluation.catalogue import METRICS
from odexp.imaging.drawing import COLOURS
from odexp.runs.planning.grid import GridPosition, is_seed, varied_keys

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_TICKS = 12


@dataclass(eq=False)
class Panel:
    title: str
    x_label: str
    y_label: str
    curves: dict[str, dict[Any, list[float]]] = field(default_factory=dict)
    """The scores of all the seeds, by the label of a curve and then by the value on its axis."""

    def add(self, label: str, x: Any, score: float) -> None:
        self.curves.setdefault(label, {}).setdefault(x, []).append(score)


def sweep_panels(
    positions: Sequence[GridPosition], scores: Mapping[str, float], symbols: Mapping[str, str]
) -> list[Panel]:
    """Return a panel for each grid of one part, with a curve for whatever else varies in it. Scores are by cell key."""

    def name(key: str) -> str:
        return symbols.get(key, key.removeprefix("detector."))

    grids = defaultdict(list)
    for position in positions:
        if position.axis in position.settings and position.key in scores:
            grids[str(position.axis), str(position.panel), position.metric].append(position)
    panels = []
    for (axis, _, metric), grid in grids.items():
        title = ", ".join(f"{name(key)} = {value}" for key, value in grid[0].panel.items())
        panels.append(Panel(title, name(axis), METRICS[metric].label))
        others = [key for key in varied_keys(grid) if key != axis and not is_seed(key)]
        is_numeric = all(isinstance(position.settings[axis], int | float) for position in grid)
        for position in grid:
            label = ", ".join(f"{name(key)}={position.settings[key]}" for key in others if key in position.settings)
            x = position.settings[axis]
            panels[-1].add(label, x if is_numeric else str(x), scores[position.key])
    return panels


def curve_figure(panels: Sequence[Panel], *, most_columns: int = 4, width: float | None = None) -> "Figure":
    """Draw the panels, with one style for each label. Panels of the same metric share their scale."""
    from matplotlib.figure import Figure

    columns = min(len(panels), most_columns)
    rows = -(-len(panels) // columns)
    labels = list(dict.fromkeys(label for panel in panels for label in panel.curves))
    styles = {
        label: {"color": colour, "marker": marker}
        for label, colour, marker in zip(labels, cycle(COLOURS), cycle("os^Dv"))
    }
    width = width or max(3.2 * columns, 6.4)
    legend_columns = max(1, int(11 * width) // (max(map(len, labels)) + 8))
    figure = Figure(figsize=(width, 2.5 * rows + 0.7 + 0.2 * (len(labels) // legend_columns)), layout="constrained")
    first_of_metric: dict[str, Axes] = {}
    handles: dict[str, Any] = {}
    for index, panel in enumerate(panels, 1):
        axes = figure.add_subplot(rows, columns, index, sharey=first_of_metric.get(panel.y_label))
        first_of_metric.setdefault(panel.y_label, axes)
        handles |= _draw_panel(axes, panel, styles)
    if any(labels):
        legend = figure.legend(handles.values(), handles.keys(), loc="outside upper center", ncols=legend_columns)
        for text in legend.get_texts():
            text.set_parse_math(False)
    return figure


def _draw_panel(axes: "Axes", panel: Panel, styles: Mapping[str, dict[str, str]]) -> dict[str, Any]:
    """Draw one panel, and return its lines by their labels. A few values are spaced evenly, and many are to scale."""
    values = list(dict.fromkeys(x for curve in panel.curves.values() for x in curve))
    is_numeric = not isinstance(values[0], str)
    is_to_scale = is_numeric and len(values) > _MOST_TICKS
    if is_numeric:
        values.sort()
    place = {x: x if is_to_scale else index for index, x in enumerate(values)}
    lines = {}
    for label, curve in panel.curves.items():
        places, seeds = zip(*sorted((place[x], scores) for x, scores in curve.items()), strict=True)
        line = {"linestyle": "-" if is_numeric else "", "markersize": 0 if is_to_scale else 4, **styles[label]}
        (lines[label],) = axes.plot(places, [np.mean(scores) for scores in seeds], **line)
        band = places, [*map(min, seeds)], [*map(max, seeds)]
        if is_numeric:
            axes.fill_between(*band, color=line["color"], alpha=0.2, linewidth=0)
        else:
            axes.vlines(*band, line["color"])
    if not is_to_scale:
        ticks = list(map(str, values))
        axes.set_xticks(range(len(ticks)), ticks, rotation=30 if len("".join(ticks)) > 22 else 0, parse_math=False)
    axes.set_xlabel(panel.x_label, parse_math=False)
    axes.set_ylabel(panel.y_label)
    axes.set_title(panel.title, parse_math=False)
    axes.grid(alpha=0.3)
    return lines
