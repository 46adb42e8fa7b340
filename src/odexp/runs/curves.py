"""Draw a sweep's score against each key that it varies."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np

from odexp.imaging.drawing import COLOURS
from odexp.runs.planning.grid import GridPosition, varied_keys

Curves = dict[str, dict[Any, list[float]]]
"""The scores of all the seeds, by the label of a curve and then by the value on its axis."""


def draw_curves(
    positions: Sequence[GridPosition], scores: Mapping[str, float], symbols: Mapping[str, str], title: str, path: Path
) -> None:
    """Draw a panel for each grid of one part, with a curve for whatever else varies in it. Scores are by cell key."""
    from matplotlib.figure import Figure

    def name(key: str) -> str:
        return symbols.get(key, key.removeprefix("detector."))

    panels = defaultdict(list)
    for position in positions:
        if position.axis in position.settings and position.key in scores:
            panels[str(position.axis), str(position.panel), position.metric].append(position)
    if not panels:
        return
    columns = len(panels) if len(panels) <= 5 else 4
    rows = -(-len(panels) // columns)
    figure = Figure(figsize=(max(3.2 * columns, 6.4), 2.6 * rows + 1), layout="constrained")
    spare_styles = ({"color": colour, "marker": marker} for colour, marker in zip(cycle(COLOURS), cycle("os^Dv")))
    styles: dict[str, dict[str, str]] = defaultdict(lambda: next(spare_styles))
    handles = {}
    for index, ((axis, _, metric), panel) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(rows, columns, index, sharey=figure.axes[0] if figure.axes else None)
        is_numeric = all(isinstance(position.settings[axis], int | float) for position in panel)
        if is_numeric:
            panel.sort(key=lambda position: position.settings[axis])
        ticks = list(dict.fromkeys(str(position.settings[axis]) for position in panel))
        others = [key for key in varied_keys(panel) if key not in (axis, "seed")]
        curves: Curves = defaultdict(lambda: defaultdict(list))
        for position in panel:
            label = ", ".join(f"{name(key)}={position.settings[key]}" for key in others if key in position.settings)
            curves[label][ticks.index(str(position.settings[axis]))].append(scores[position.key])
        for label, curve in curves.items():
            means = [np.mean(seeds) for seeds in curve.values()]
            line = {"linestyle": "-" if is_numeric else "", "markersize": 4, **styles[label]}
            (handles[label],) = axes.plot(list(curve), means, **line)
            axes.vlines(list(curve), [*map(min, curve.values())], [*map(max, curve.values())], line["color"])
        axes.set_xticks(range(len(ticks)), ticks, rotation=30 if len("".join(ticks)) > 22 else 0, parse_math=False)
        axes.set(xlabel=name(axis), ylabel=metric)
        axes.set_title(", ".join(f"{name(key)} = {value}" for key, value in panel[0].panel.items()), parse_math=False)
        axes.grid(alpha=0.3)
    if len(handles) > 1:
        figure.legend(handles.values(), handles.keys(), loc="outside lower center", ncols=min(3, columns + 1))
    if "seed" in varied_keys(positions):
        title += "; mean and range over seeds"
    figure.suptitle(title, parse_math=False)
    figure.savefig(path, dpi=110)
