"""What a method answers for one photograph."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from contourpy import contour_generator
from numpy.typing import ArrayLike

from odexp.core.errors import InputError
from odexp.imaging import shapes
from odexp.imaging.frames import Frame, View
from odexp.imaging.masks import CUP, RIM
from odexp.imaging.shapes import Contour, Point

Region = Contour | View
"""A disc or a cup as the method gave it: an outline, or a window of the photograph's pixels that are True inside."""

Window = tuple[slice, slice]
"""Rows and columns of a photograph."""


@dataclass(frozen=True, eq=False)
class Detection:
    """A method's answer for one photograph. `Detection()` says that there is no disc.

    Positions are 0-based pixel centres of the photograph as displayed, with x to the right and y down. Every
    parameter is optional. A method that marks pixels makes its answer with `Detection.from_mask`.

    Parameters
    ----------
    centre : (x, y)
        The disc's centre. By default it is the centroid of `mask` or `disc`.
    disc, cup : array of shape (n, 2)
        Closed outlines, x then y.
    fovea : (x, y)
        The fovea's centre.
    eye : {"left", "right"}
        The side of the eye.
    confidence : float
        How sure the method is, from 0 to 1.
    located : (x, y)
        The point that a segmenter was given.
    window : Frame
        The crop that was searched for the outline.
    candidates : array of shape (n, 2)
        The centres that were considered.
    candidate_scores : array of shape (n,)
        Above zero where the classifier takes the candidate for a disc.
    reconstruction_error : float
        How badly a dictionary represents the candidates' patches.
    ungradable : bool
        True if the disc was found but can't be measured. It is scored all the same.
    message : str
        Why the disc is ungradable, or why there is none.
    vcdr_interval : (low, high)
        A 90% interval for an expert's vertical cup-to-disc ratio.
    mask : View
        The labels 0 (background), 128 (rim) and 255 (cup) in a frame of the photograph. Every score and measurement
        then counts these pixels, stray regions and holes included. `disc` and `cup` become the outlines of the
        largest regions, for drawing.
    field_width : float
        The width of the field of view in pixels, if the method has measured it.

    Examples
    --------
    >>> Detection(disc=[(10, 10), (30, 10), (30, 20), (10, 20)]).centre
    (20.0, 15.0)
    """

    centre: Point | None = None
    disc: Contour | None = None
    cup: Contour | None = None
    fovea: Point | None = None
    eye: Literal["left", "right"] | None = None
    confidence: float | None = None
    located: Point | None = None
    window: Frame | None = None
    candidates: np.ndarray | None = None
    candidate_scores: np.ndarray | None = None
    reconstruction_error: float | None = None
    ungradable: bool = False
    message: str = ""
    vcdr_interval: tuple[float, float] | None = None
    mask: View | None = None
    field_width: float | None = None

    @classmethod
    def from_mask(
        cls, disc: ArrayLike, cup: ArrayLike | None = None, frame: Frame | None = None, **others: Any
    ) -> "Detection":
        """Answer with pixels, which are scored and measured just as they are.

        Parameters
        ----------
        disc : boolean array of shape (height, width)
            True in the disc.
        cup : boolean array of shape (height, width), optional
            True in the cup. The cup counts as a part of the disc.
        frame : Frame, optional
            Where the arrays lie on the photograph, if they are of a crop or at another scale. Each pixel of the
            photograph takes the nearest value. By default the arrays have the photograph's own pixels.
        **others
            Any other parameters of `Detection`, such as `confidence`.

        Returns
        -------
        Detection
            It says that there is no disc if no pixel is marked.

        Examples
        --------
        >>> disc = np.zeros((40, 60), bool)
        >>> disc[10:21, 30:41] = True
        >>> Detection.from_mask(disc, confidence=0.9).centre
        (35.0, 15.0)
        """
        in_disc = np.asarray(disc)
        in_cup = np.zeros_like(in_disc) if cup is None else np.asarray(cup)
        if in_disc.dtype != bool or in_cup.dtype != bool or in_disc.ndim != 2 or in_cup.shape != in_disc.shape:
            raise InputError("The disc and the cup must be boolean (height, width) arrays, such as probability > 0.5")
        labels = np.maximum(in_disc * np.uint8(RIM), in_cup * np.uint8(CUP))
        return cls(mask=View(labels, frame or Frame(0, 0, 1, *labels.shape[::-1])), **others)

    def __post_init__(self) -> None:
        """Accept any sequences of numbers, and fill in what a mask or an outline implies."""
        fields = vars(self)  # the way to set the fields of a frozen dataclass
        if self.mask is not None:
            fields["mask"] = _marked_window(self.mask)
        if self.mask is not None:
            labels, frame = self.mask.pixels, self.mask.frame
            for name, inside in (("disc", labels > 0), ("cup", labels == CUP)):
                if fields[name] is None and (outline := shapes.outline(inside)) is not None:
                    fields[name] = frame.to_photograph(outline)
            if self.centre is None:
                fields["centre"] = frame.point_in_photograph(np.argwhere(labels).mean(axis=0)[::-1])
        for name in ("disc", "cup"):
            if fields[name] is not None:
                fields[name] = np.asarray(fields[name], float).reshape(-1, 2)
        if self.centre is None and self.disc is not None:
            fields["centre"] = shapes.centroid(self.disc)
        for name in ("centre", "fovea", "located"):
            if fields[name] is not None:
                x, y = fields[name]
                fields[name] = float(x), float(y)

    def region(self, part: Literal["disc", "cup"]) -> Region | None:
        """Return what is scored and measured as the disc or the cup: the mask's pixels, or else the outline."""
        if self.mask is None:
            return self.disc if part == "disc" else self.cup
        inside = self.mask.pixels > 0 if part == "disc" else self.mask.pixels == CUP
        return View(inside, self.mask.frame) if inside.any() else None

    def labels(self, size: tuple[int, int]) -> View | None:
        """Return the labels around the disc on a photograph of (width, height) `size`, or None without an outline."""
        disc, cup = self.region("disc"), self.region("cup")
        if disc is None:
            return None
        rows, columns = window = window_around([disc], size)
        in_disc = pixels_in(disc, window)
        labels = in_disc * np.uint8(RIM)
        if cup is not None:
            labels[in_disc & pixels_in(cup, window)] = CUP
        return View(labels, Frame(columns.start, rows.start, 1, *labels.shape[::-1]))


def window_around(regions: list[Region], size: tuple[int, int]) -> Window:
    """Return the rows and columns of a (width, height) photograph that the regions can cover."""
    points = [_corners(region.frame) if isinstance(region, View) else region for region in regions]
    return shapes.bounds(np.concatenate(points), size)


def pixels_in(region: Region | None, window: Window) -> np.ndarray:
    """Return a boolean array of the window's shape that is True in the region."""
    rows, columns = window
    frame = Frame(columns.start, rows.start, 1, columns.stop - columns.start, rows.stop - rows.start)
    if region is None:
        return np.zeros((frame.height, frame.width), bool)
    if isinstance(region, View):
        return _nearest_pixels(region, frame)
    return shapes.rasterise(region - (frame.left, frame.top), frame.size)


def outlines_of(region: Region) -> list[Contour]:
    """Return every edge of a region, those of its holes and stray parts included."""
    if not isinstance(region, View):
        return [region]
    lines = contour_generator(z=np.pad(region.pixels, 1).astype(float), line_type="Separate").lines(0.5)
    return [region.frame.to_photograph(np.asarray(line)[:-1] - 1) for line in lines]


def _corners(frame: Frame) -> np.ndarray:
    return frame.to_photograph([(0, 0), (frame.width - 1, frame.height - 1)])


def _marked_window(mask: View) -> View | None:
    """Return the smallest window of the photograph's own pixels that holds all the marks, or None for a blank mask."""
    if mask.pixels.shape != mask.frame.size[::-1]:
        raise InputError(f"A mask has the shape {mask.pixels.shape}, but its frame has {mask.frame.size[::-1]}")
    rows, columns = np.flatnonzero(mask.pixels.any(axis=1)), np.flatnonzero(mask.pixels.any(axis=0))
    if not len(rows):
        return None
    edges = mask.frame.to_photograph([(columns[0] - 0.5, rows[0] - 0.5), (columns[-1] + 0.5, rows[-1] + 0.5)])
    (left, top), (right, bottom) = np.ceil(edges).astype(int).tolist()
    frame = Frame(left, top, 1, right - left, bottom - top)
    labels = _nearest_pixels(mask, frame)
    if not ((labels == 0) | (labels == RIM) | (labels == CUP)).all():
        raise InputError(f"A mask may hold only 0, {RIM} and {CUP}. Detection.from_mask takes boolean arrays")
    return View(labels.astype(np.uint8, copy=False), frame) if labels.any() else None


def _nearest_pixels(view: View, frame: Frame) -> np.ndarray:
    """Return a copy of the view's values at the pixel centres of another frame, with zeros beyond the view."""
    source = view.frame
    columns = np.floor((frame.left - source.left + np.arange(frame.width) + 0.5) / source.step).astype(int)
    rows = np.floor((frame.top - source.top + np.arange(frame.height) + 0.5) / source.step).astype(int)
    pixels = view.pixels.take(rows, axis=0, mode="clip").take(columns, axis=1, mode="clip")
    pixels[(rows < 0) | (rows >= source.height)] = 0
    pixels[:, (columns < 0) | (columns >= source.width)] = 0
    return pixels
