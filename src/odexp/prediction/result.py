"""One photograph's answer, as a row of results.csv and as Python gets it."""

from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Literal

import numpy as np

from odexp.core.errors import OdexpError
from odexp.detectors.detection import Detection
from odexp.imaging import shapes
from odexp.imaging.photograph import FilePhotograph, Photograph
from odexp.imaging.shapes import Contour

RIM, CUP = 128, 255

Row = dict[str, str | float | None]


@dataclass(frozen=True, eq=False)
class Result:
    """Positions are 0-based pixel centres in the photograph as displayed, and sizes are in its pixels."""

    image: str
    status: Literal["ok", "no_disc", "error"]
    message: str = ""
    disc_x: float | None = None
    disc_y: float | None = None
    fovea_x: float | None = None
    fovea_y: float | None = None
    disc_width: int | None = None
    disc_height: int | None = None
    disc_area: int | None = None
    cup_area: int | None = None
    vcdr: float | None = None
    """The cup's height over the disc's."""
    eye: Literal["left", "right"] | None = None
    confidence: float | None = None

    # What is left out of the repr is no column either.
    disc: Contour | None = field(default=None, repr=False)
    cup: Contour | None = field(default=None, repr=False)
    size: tuple[int, int] = field(default=(0, 0), repr=False)
    """The photograph's width and height."""

    @classmethod
    def of(cls, photograph: Photograph, detection: Detection) -> "Result":
        image, disc = image_name(photograph), detection.disc
        confidence = _rounded(detection.confidence, 4)
        centre = detection.centre
        if centre is None:
            return cls(image, "no_disc", "no optic disc was found", confidence=confidence, size=photograph.size)
        fovea = (None, None) if detection.fovea is None else detection.fovea
        x, y, fovea_x, fovea_y = (_rounded(value, 2) for value in (*centre, *fovea))
        found = cls(image, "ok", "", x, y, fovea_x, fovea_y, eye=detection.eye, confidence=confidence)
        return replace(found, disc=disc, cup=detection.cup, size=photograph.size)._measured()

    @classmethod
    def failure(cls, image: str, error: Exception) -> "Result":
        is_ours = isinstance(error, OdexpError)
        return cls(image, "error", str(error).removeprefix(f"{image}: ") if is_ours else repr(error))

    @property
    def mask(self) -> np.ndarray | None:
        """(height, width) bytes: 0 background, 128 rim, 255 cup. Drawn on request; None without an outline."""
        if self.disc is None:
            return None
        labels, window = self.mask_window()
        mask = np.zeros(self.size[::-1], np.uint8)
        mask[window] = labels
        return mask

    def mask_window(self) -> tuple[np.ndarray, tuple[slice, slice]]:
        """The part of the mask around the disc, and its rows and columns."""
        assert self.disc is not None
        rows, columns = window = shapes.bounds(self.disc, self.size)
        corner, size = (columns.start, rows.start), (columns.stop - columns.start, rows.stop - rows.start)
        disc = shapes.rasterise(self.disc - corner, size)
        labels = disc * np.uint8(RIM)
        if self.cup is not None:
            labels[disc & shapes.rasterise(self.cup - corner, size)] = CUP
        return labels, window

    def row(self) -> Row:
        """The columns of results.csv but `mask`, as `pandas.DataFrame` takes them."""
        return {column: getattr(self, column) for column in COLUMNS[:-1]}

    def _measured(self) -> "Result":
        """Sizes are counted on the mask, so that the two always agree."""
        if self.disc is None:
            return self
        labels, _ = self.mask_window()
        row_peaks, has_cup = labels.max(axis=1, initial=0), self.cup is not None
        height = int(np.count_nonzero(row_peaks))
        return replace(
            self,
            disc_width=int(np.count_nonzero(labels.any(axis=0))),
            disc_height=height,
            disc_area=int(np.count_nonzero(labels)),
            cup_area=int(np.count_nonzero(labels == CUP)) if has_cup else None,
            vcdr=_rounded(np.count_nonzero(row_peaks == CUP) / max(height, 1), 4) if has_cup else None,
        )


COLUMNS = (*(column.name for column in fields(Result) if column.repr), "mask")


def image_name(photograph: Photograph) -> str:
    return absolute(photograph.path) if isinstance(photograph, FilePhotograph) else photograph.name


def absolute(path: Path) -> str:
    """A path that works from any folder, and that no spreadsheet takes for a formula. Links keep their names."""
    if ".." in path.parts:
        path = path.resolve() if path.name == ".." else path.parent.resolve() / path.name
    return str(path.absolute())


def _rounded(value: float | None, digits: int) -> float | None:
    return None if value is None else round(float(value), digits)
