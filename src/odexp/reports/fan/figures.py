"""Fan et al.'s pictures: Figures 1, 2, 4, 6 to 8, 11 and 12."""

from collections.abc import Sequence
from typing import cast

import cv2
import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle
from skimage.filters import prewitt

from odexp.core.errors import NotApplicable
from odexp.detectors.forest.features import GRID
from odexp.detectors.forest.pictures import example_patches
from odexp.detectors.forest.structured import StructuredForest, threshold_edges
from odexp.imaging import drawing
from odexp.imaging.field import working_field
from odexp.imaging.frames import Frame
from odexp.reports.exhibits import Content
from odexp.reports.fan.tables import GRADES, SYMBOLS, grades
from odexp.reports.held_out import HeldOut
from odexp.reports.rendering.figures import colour, draw_outline, gallery, lettered, panels, show

_N_EXAMPLES = 20


class _Typical:
    """The held-out photograph of median AOL, and the forest's steps on it."""

    def __init__(self, source: HeldOut) -> None:
        ranked = source.scores["aol"].dropna().sort_values(kind="stable").index
        index = ranked[len(ranked) // 2]
        self.sample, self.answer = source.samples[index], source.answer(index)
        if self.answer.located is None:
            raise NotApplicable(f"The locator found nothing in {self.sample.name}, the photograph of median AOL.")
        self.forest = cast(StructuredForest, source.model)
        self.crop = self.forest.cropper().crop(self.sample.photograph, self.answer.located)

    @property
    def edges(self) -> np.ndarray:
        return self.forest.edge_map(self.crop.pixels)


def edge_detectors(source: HeldOut) -> Content:
    typical = _Typical(source)
    red, green, _ = np.moveaxis(typical.crop.pixels, 2, 0)

    def prewitt_edges(plane: np.ndarray) -> np.ndarray:
        magnitude = prewitt(plane)
        return magnitude > 2 * np.sqrt(np.mean(magnitude**2))

    pictures = {"Crop": typical.crop.pixels, "Green": green, "Red": red, "Structured forest": typical.edges}
    pictures |= {"Prewitt on green": prewitt_edges(green), "Prewitt on red": prewitt_edges(red)}
    return source.content(gallery(pictures, 3, 1.08))


def cropping(source: HeldOut) -> Content:
    typical = _Typical(source)
    located = typical.forest.stages(typical.sample)["located"]
    return source.content(gallery({"Located point and window": located, "Crop": typical.crop.pixels}, 2, 1.03))


def local_structures(source: HeldOut) -> Content:
    typical = _Typical(source)
    crop, patches = example_patches(typical.sample, side=typical.forest.patch_size)
    figure, (whole,) = panels(1, 1, 0.36)
    grid = figure.add_gridspec(2, len(patches) + 2)
    whole.set_subplotspec(grid[:, :2])
    show(whole, crop, "Crop")
    for column, (corner, pixels, mask) in enumerate(patches, 1):
        _box(whole, corner, len(mask))
        whole.annotate(f"P{column}", corner, xytext=(0, 2), textcoords="offset points", color="white")
        for row, (letter, picture) in enumerate({"P": pixels, "L": mask * np.uint8(255)}.items()):
            axes = figure.add_subplot(grid[row, column + 1], xticks=[], yticks=[])
            axes.spines[:].set_visible(True)
            show(axes, picture, f"{letter}{column}", interpolation="nearest")
    return source.content(figure)


def _box(axes: Axes, corner: Sequence[float], side: float) -> None:
    edge = colour(drawing.ANSWER_COLOUR)
    axes.add_patch(Rectangle(np.subtract(corner, 0.5), side, side, fill=False, edgecolor=edge, linewidth=0.8))


def features(source: HeldOut) -> Content:
    from odexp.detectors.forest.channels import CHANNEL_NAMES, compute_channels

    typical = _Typical(source)
    size = typical.forest.patch_size
    crop, (((x, y), patch, _), *_) = example_patches(typical.sample, side=size)
    sharp, blurred = compute_channels(crop).astype(float)
    side, corner = size // 2, (x // 2, y // 2)
    window = np.s_[corner[1] : corner[1] + side, corner[0] : corner[0] + side]
    figure, (first, *others) = panels(len(sharp) + 5, 6, 1.25)
    show(first, crop, "Crop")
    _box(first, (x, y), size)
    for axes, plane, name in zip(others, sharp, CHANNEL_NAMES, strict=False):
        show(axes, plane, name)
        _box(axes, corner, side)
    middles = (2 * np.arange(GRID) + 1) * side // (2 * GRID)
    cells = blurred[0][window][np.ix_(middles, middles)]
    n_pairs = len(sharp) * cells.size * (cells.size - 1) // 2
    details = {
        f"Patch, {size} x {size}": patch,
        f"Of L, {side} x {side}\n({len(sharp) * side**2:,} in all)": sharp[0][window],
        f"Of L, {GRID} x {GRID}": cells,
        f"Their differences\n({n_pairs:,} in all)": np.ma.masked_where(
            np.tri(cells.size, dtype=bool), np.subtract.outer(cells.ravel(), cells.ravel())
        ),
    }
    for axes, (title, picture) in zip(others[len(sharp) :], details.items(), strict=True):
        show(axes, picture, title, interpolation="nearest")
    return source.content(figure)


def thresholds(source: HeldOut) -> Content:
    typical = _Typical(source)
    edges = typical.edges
    return source.content(gallery({f"f = {f}": threshold_edges(edges, f) for f in (1, 0.618, 0.4)}, 3, 1.05))


def circle_fit(source: HeldOut) -> Content:
    typical = _Typical(source)
    # Grey rather than white, so that the circle shows on it.
    binary = threshold_edges(typical.edges, typical.forest.threshold_factor) * np.uint8(110)
    figure = gallery({"On the thresholded edges": binary, "On the photograph": typical.crop.pixels}, 2, 1.05, 5)
    for axes in figure.axes:
        draw_outline(axes, typical.crop, typical.answer.disc, drawing.ANSWER_COLOUR)
    return source.content(figure)


def _show_answer(axes: Axes, source: HeldOut, index: int, title: str) -> None:
    """Show a square that holds both the label and the answer, however far apart they are."""
    sample, found = source.samples[index], source.answer(index).disc
    points = np.vstack([contour for contour in (sample.truth.disc, found) if contour is not None])
    middle = (points.min(axis=0) + points.max(axis=0)) / 2
    frame = Frame.around(middle, (np.ptp(points, axis=0).max() + 1.2 * sample.truth.radius) / 300, 300)
    view = working_field(sample.photograph).resample(frame, cv2.BORDER_CONSTANT)
    show(axes, view.pixels, title)
    draw_outline(axes, view, sample.truth.disc, drawing.LABEL_COLOUR, "--")
    draw_outline(axes, view, found, drawing.ANSWER_COLOUR)


def examples(source: HeldOut) -> Content:
    ranked = source.scores["aol"].dropna().sort_values(ascending=False, kind="stable").index
    chosen = ranked[np.linspace(0, len(ranked) - 1, min(_N_EXAMPLES, len(ranked))).round().astype(int)]
    scores = [[f"{s} {source.scores[metric][index]:.3f}" for s, metric in SYMBOLS.items()] for index in chosen]
    figure, axes = panels(len(chosen), 5, 1.38)
    for panel, index, title, (_, *rest) in zip(axes, chosen, lettered(s[0] for s in scores), scores, strict=True):
        _show_answer(panel, source, index, title)
        caption = ", ".join(rest[:2]) + "\n" + ", ".join(rest[2:])
        panel.text(0.5, -0.03, caption, transform=panel.transAxes, ha="center", va="top", fontsize=6.5)
    return source.content(figure)


def grade_examples(source: HeldOut) -> Content:
    graded, discrepancy = grades(source.scores), source.scores["discrepancy"]
    figure, axes = panels(len(GRADES), len(GRADES), 1.1)
    for panel, grade, title in zip(axes, GRADES, lettered(GRADES), strict=True):
        members = discrepancy[graded.index[graded == grade]].sort_values(kind="stable").index
        if len(members):
            index = members[len(members) // 2]
            _show_answer(panel, source, index, f"{title}, δ = {discrepancy[index]:.2f}")
        else:
            show(panel, np.full((1, 1), 240, np.uint8), title)
            panel.text(0, 0, "none in this split", ha="center", va="center")
    return source.content(figure)
