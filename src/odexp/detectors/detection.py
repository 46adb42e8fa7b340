"""What a method answers for one photograph."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from odexp.imaging.frames import Frame, View
from odexp.imaging.shapes import Contour, Point, centroid


@dataclass(frozen=True, eq=False)
class Detection:
    """One answer, in the photograph's own pixels. `Detection()` says that there is no disc."""

    centre: Point | None = None
    disc: Contour | None = None
    cup: Contour | None = None
    fovea: Point | None = None
    eye: Literal["left", "right"] | None = None
    confidence: float | None = None
    """From 0 to 1."""
    located: Point | None = None
    """The point that a segmenter was given."""
    window: Frame | None = None
    """The crop that was searched for the outline."""
    candidates: np.ndarray | None = None
    """(n, 2) centres that were considered."""
    candidate_scores: np.ndarray | None = None
    """(n,), above zero where the classifier takes the candidate for a disc."""
    reconstruction_error: float | None = None
    ungradable: bool = False
    """True if the disc was found but can't be measured. `message` then gives the cause."""
    message: str = ""
    vcdr_interval: tuple[float, float] | None = None
    """A 90% interval for an expert's vertical cup-to-disc ratio."""
    mask: View | None = None
    """For a method that answers with pixels: 0 background, 128 rim and 255 cup, in a window of the photograph."""

    def __post_init__(self) -> None:
        """Points and contours may come as any sequence of numbers, and an outline implies its centre."""
        for name in ("disc", "cup"):
            if (contour := getattr(self, name)) is not None:
                vars(self)[name] = np.asarray(contour, float).reshape(-1, 2)
        if self.centre is None and self.disc is not None:
            vars(self)["centre"] = centroid(self.disc)
        for name in ("centre", "fovea", "located"):
            if (point := getattr(self, name)) is not None:
                x, y = point
                vars(self)[name] = float(x), float(y)
