"""Zhou et al.'s pictures: Figures 3 to 6, 8 and 9."""

from collections.abc import Sequence
from itertools import islice
from typing import cast

import numpy as np
from matplotlib.axes import Axes

from odexp.core.errors import NotApplicable
from odexp.detectors.lfsa.candidates import CROP_SIDE, Crops, candidate_crops, find_candidates
from odexp.detectors.lfsa.detector import Lfsa
from odexp.detectors.lfsa.patches import mosaic, partition
from odexp.detectors.lfsa.spectra import spectra as crop_spectra
from odexp.imaging import drawing
from odexp.imaging.field import working_field
from odexp.reports.exhibits import Content
from odexp.reports.held_out import HeldOut
from odexp.reports.rendering.figures import BLUE, colour, gallery, lettered, panels, show
from odexp.reports.zhou.tables import GRID_TABLES

_N_CASES = 4


def _candidates(source: HeldOut, model: Lfsa, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the most salient crops on and off the disc, from the first `count` photographs that have both."""
    pairs = []
    for index in islice(source.scores["classification_accuracy"].dropna().index, count):
        sample = source.samples[index]
        on_disc = [sample.truth.in_disc(centre) for centre in find_candidates(sample.photograph, model.search)]
        pairs.append(candidate_crops(sample.photograph, model.search).pixels[[np.argmax(on_disc), np.argmin(on_disc)]])
    if not pairs:
        raise NotApplicable("No photograph of the first split has candidates both on and off its disc.")
    discs, others = np.stack(pairs, axis=1)
    return discs, others


def candidates(source: HeldOut) -> Content:
    model = cast(Lfsa, source.model)
    discs, others = _candidates(source, model, 5)
    figure, axes = panels(2 * len(discs), len(discs), 1.12, 1.4 * len(discs))
    for index, (panel, crop) in enumerate(zip(axes, [*discs, *others], strict=True)):
        show(panel, crop, "Disc" if index < len(discs) else "Not a disc")
    return source.content(figure)


def _show_partition(axes: Axes, crop: np.ndarray, size: int, title: str) -> None:
    show(axes, crop, title)
    lines, ends = np.arange(size, CROP_SIDE, size) - 0.5, (-0.5, CROP_SIDE - 0.5)
    for draw in (axes.hlines, axes.vlines):
        draw(lines, *ends, color="white", linewidth=min(0.025 * size, 0.7))


def partitions(source: HeldOut) -> Content:
    model = cast(Lfsa, source.model)
    (crop,), _ = _candidates(source, model, 1)
    figure, axes = panels(len(GRID_TABLES) + 1, 3, 1.08)
    titles = lettered(["Candidate", *(f"M = {size}" for size in GRID_TABLES)])
    for panel, size, title in zip(axes, [CROP_SIDE, *GRID_TABLES], titles, strict=True):
        _show_partition(panel, crop, size, title)
    return source.content(figure)


def dictionary(source: HeldOut) -> Content:
    model = cast(Lfsa, source.model)
    size = model.patch_size
    patches = partition(np.concatenate(_candidates(source, model, 5)), size).reshape(-1, size, size)
    some = np.random.default_rng(0).permutation(patches)[:400]
    pictures = {
        "Patches of held-out candidates": mosaic(some),
        f"Dictionary, M = {size}, Dsize = {model.n_atoms}": mosaic(model.codebook_.atoms),
    }
    figure = gallery(pictures, 2, 1.03)
    for axes in figure.axes:
        axes.images[0].set_interpolation("nearest")
    return source.content(figure)


def spectra(source: HeldOut) -> Content:
    model = cast(Lfsa, source.model)
    discs, others = _candidates(source, model, 2)
    crops = np.concatenate([discs, others])
    counts = crop_spectra(Crops.of(crops, np.ones(len(crops))), model.codebook_).counts
    steps = [model.crop_stages(crop) for crop in crops]
    white = max(1, np.percentile([step["error"] for step in steps], 99))
    figure, axes = panels(5 * len(crops), 5, 1.08)
    for row, (crop, step, spectrum) in enumerate(zip(crops, steps, counts, strict=True)):
        a, b, c, d, e = axes[5 * row : 5 * row + 5]
        show(a, crop, f"(a{row + 1}) " + ("Disc" if row < len(discs) else "Not a disc"))
        _show_partition(b, crop, model.patch_size, f"(b{row + 1}) M = {model.patch_size}")
        show(c, step["reconstruction"], f"(c{row + 1}) Reconstruction")
        show(d, step["error"], f"(d{row + 1}) Error", vmax=white)
        e.set_axis_on()
        e.stairs(spectrum, np.arange(len(spectrum) + 1) + 0.5, fill=True, color=BLUE)
        e.set(title=f"(e{row + 1}) Spectrum", ylim=(0, 1.05 * counts.max()), ylabel="LFSA(w)")
    axes[-1].set_xlabel("Atom w")
    return source.content(figure)


def _cases(source: HeldOut, indices: Sequence[int], *remarks: str) -> Content:
    scores = source.scores.loc[indices]
    outcomes = scores["detection_rate"].map({1: "Found", 0: "Missed"})
    titles = lettered(f"{o}, {error:.0f} px off" for o, error in zip(outcomes, scores["centre_error"], strict=True))
    figure, axes = panels(len(indices), _N_CASES, 1.0)
    for panel, index, title in zip(axes, indices, titles, strict=True):
        sample = source.samples[index]
        field = working_field(sample.photograph)
        show(panel, field.pixels, title)
        marks = {"o": (sample.truth.centre, (0, 0, 0)), "+": (source.answer(index).centre, drawing.ANSWER_COLOUR)}
        for marker, (point, rgb) in marks.items():
            if point is not None:
                x, y = field.frame.from_photograph(point)
                panel.plot(x, y, marker, color=colour(rgb), markersize=9, markeredgewidth=1.2, fillstyle="none")
    return source.content(figure, *remarks)


def successes(source: HeldOut) -> Content:
    found = source.scores[source.scores["detection_rate"] == 1].sort_values("centre_error", kind="stable").index
    if not len(found):
        raise NotApplicable("No disc of the first split was found.")
    return _cases(source, found[np.linspace(0, len(found) - 1, min(_N_CASES, len(found))).round().astype(int)])


def failures(source: HeldOut) -> Content:
    worst = source.scores.sort_values(["detection_rate", "centre_error"], ascending=[True, False]).index[:_N_CASES]
    missed = int((source.scores["detection_rate"] == 0).sum())
    return _cases(source, worst, f"{missed} of the first split's {len(source.samples)} discs were missed.")
