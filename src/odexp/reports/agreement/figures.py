"""Bland-Altman and scatter plots, the worst disagreements, and ROC curves."""

from collections.abc import Mapping, Sequence
from pathlib import PureWindowsPath

import cv2
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, LogNorm
from matplotlib.figure import Figure

from odexp.core.errors import InputError
from odexp.datasets.labels.predictions import convention_of
from odexp.datasets.labels.tables import TableRow
from odexp.evaluation.agreement import Agreement
from odexp.imaging import drawing, shapes
from odexp.imaging.drawing import COLOURS
from odexp.imaging.frames import Frame
from odexp.imaging.masks import Convention
from odexp.imaging.photograph import FilePhotograph
from odexp.prediction.matching import read_answer
from odexp.reports.agreement.pairing import Measure
from odexp.reports.rendering.figures import BLUE, VERMILION, WIDTH, colour, draw_outline, panels, show
from odexp.reports.rendering.tables import Value

_MOST_DOTS = 5000
_CLOSE_UP_RADII, _CLOSE_UP_PIXELS = 3.6, 320
_LONGEST_NAME = 28


def agreement_plots(measure: Measure, measured: np.ndarray, graded: np.ndarray, found: Agreement) -> Figure:
    """Return Bland and Altman's plot beside a scatter plot with the line of equality."""
    figure = Figure(figsize=(WIDTH, 3.7))
    bland_altman, scatter = figure.subplots(1, 2, width_ratios=(1.3, 1))
    _cloud(bland_altman, (measured + graded) / 2, measured - graded)
    bland_altman.axhline(0, color="0.6", linewidth=0.6)
    lines = {"upper limit": found.loa_upper, "bias": found.bias, "lower limit": found.loa_lower}
    for name, estimate in lines.items():
        if not np.isnan(estimate.value):
            label = f"{name} {Value(estimate.value, measure.format)}"
            bland_altman.axhline(
                estimate.value, color=VERMILION, linestyle="-" if name == "bias" else "--", label=label
            )
        if not np.isnan(estimate.low):
            bland_altman.axhspan(estimate.low, estimate.high, color=VERMILION, alpha=0.15, linewidth=0)
    bland_altman.use_sticky_edges = False
    bland_altman.set(xlabel=f"Mean of odexp's and the grader's {measure.label}", ylabel="odexp less the grader")
    figure.legend(loc="outside upper left", ncols=3)

    _cloud(scatter, graded, measured)
    ends = [*scatter.get_xlim(), *scatter.get_ylim()]
    limits = (min(ends), max(ends))
    scatter.plot(limits, limits, color="0.4", linewidth=0.8)
    scatter.set(xlabel=f"The grader's {measure.label}", ylabel=f"odexp's {measure.label}", xlim=limits, ylim=limits)
    scatter.set_box_aspect(1)
    return figure


def _cloud(axes: Axes, x: np.ndarray, y: np.ndarray) -> None:
    """Draw a dot for each pair, or their density where dots would hide one another and swell the PDF."""
    if len(x) <= _MOST_DOTS:
        axes.scatter(x, y, s=10, color=BLUE, alpha=0.9 if len(x) < 100 else 0.4, linewidths=0)
        return
    shades = LinearSegmentedColormap.from_list("density", ["#b8d8ea", BLUE, "#002438"])
    hexagons = axes.hexbin(x, y, gridsize=50, mincnt=1, norm=LogNorm(), cmap=shades, linewidths=0.1)
    axes.figure.colorbar(hexagons, ax=axes, label="Photographs", format="%g", location="top", shrink=0.6)


def disagreements(measure: Measure, rows: Sequence[TableRow], measured: np.ndarray, graded: np.ndarray) -> Figure:
    """Return a picture of each row's photograph with odexp's outlines, under the two values."""
    figure, axes = panels(len(rows), 4, 1.22)
    convention = convention_of(rows)
    for panel, row, own, graders in zip(axes, rows, measured, graded, strict=True):
        name = "/".join(PureWindowsPath(row.image).parts[-2:])
        if len(name) > _LONGEST_NAME:
            name = "…" + name[1 - _LONGEST_NAME :]
        try:
            _show_answer(panel, row, convention, whole="fovea" in measure.name or measure.name == "field_width")
        except InputError:
            show(panel, np.full((1, 1), 240, np.uint8))
            panel.text(0, 0, "The photograph or its\nmask can't be read.", ha="center", va="center")
        panel.set_title(f"{name}\nodexp {own:{measure.format}}, grader {graders:{measure.format}}", fontsize=7)
    return figure


def _show_answer(axes: Axes, row: TableRow, convention: Convention | None, *, whole: bool) -> None:
    photograph = FilePhotograph(row.table.path.parent / row.image)
    answer = read_answer(row, photograph.size, convention)
    if whole or answer.centre is None or answer.disc is None:
        centre, width = ((photograph.size[0] - 1) / 2, (photograph.size[1] - 1) / 2), float(max(photograph.size))
    else:
        centre, width = answer.centre, _CLOSE_UP_RADII * shapes.equivalent_radius(answer.disc)
    frame = Frame.around(centre, width / _CLOSE_UP_PIXELS, _CLOSE_UP_PIXELS)
    view = photograph.decode(frame.step).resample(frame, cv2.BORDER_CONSTANT)
    show(axes, view.pixels)
    draw_outline(axes, view, answer.disc, drawing.ANSWER_COLOUR)
    draw_outline(axes, view, answer.cup, drawing.CUP_COLOUR)
    if answer.fovea is not None:
        axes.plot(*frame.from_photograph(answer.fovea), "+", color=colour(drawing.ANSWER_COLOUR), markersize=7)


def roc_curves(curves: Sequence[Mapping[str, tuple[np.ndarray, np.ndarray]]]) -> Figure:
    """Return ROC curves. Each item holds one measure's false and true positive rates by label, with odexp's first."""
    figure = Figure(figsize=(WIDTH, max(4, 0.4 * len(curves))))
    axes = figure.add_subplot(xlabel="1 - specificity", ylabel="Sensitivity", aspect="equal")
    axes.plot([0, 1], [0, 1], color="0.6", linewidth=0.6)
    for index, raters in enumerate(curves):
        for label, rates in raters.items():
            dashes = "-" if label.startswith("odexp") else "--"
            axes.plot(*rates, dashes, color=COLOURS[index % len(COLOURS)], label=label)
    axes.legend(loc="upper left", bbox_to_anchor=(1.02, 1))
    return figure
