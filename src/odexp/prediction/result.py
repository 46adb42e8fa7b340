"""A detection with its measurements: one row of results.csv, and what `odexp.predict` returns."""

from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal

import numpy as np

from odexp.core.errors import OdexpError
from odexp.datasets.files import absolute
from odexp.datasets.sample import Sample
from odexp.detectors.base import Detector
from odexp.detectors.detection import Detection, Window
from odexp.imaging.field import find_field
from odexp.imaging.photograph import FilePhotograph, Photograph
from odexp.imaging.shapes import Contour, Point
from odexp.prediction.decoding import any_view
from odexp.prediction.measurements import measure

ResultRow = dict[str, str | float | None]
"""The cells of one row of results.csv, by column."""


@dataclass(frozen=True, eq=False)
class Prediction:
    """What a model found in one photograph, and its measurements.

    Every column of results.csv is an attribute, and is None where the table's cell is empty. Positions are 0-based
    pixel centres in the photograph as displayed. Lengths and areas are in its pixels, and angles are in degrees.
    docs/measurements.md defines each measurement.

    Attributes
    ----------
    image : str
        The photograph's absolute path, or "array".
    status : {"ok", "ungradable", "no_disc", "error"}
        An ungradable disc has a centre and a mask, but no sizes or ratios.
    message : str
        The cause of any status but "ok".
    disc, cup : array of shape (n, 2), or None
        The outlines, x then y.
    mask : array of shape (height, width), or None
        0 in the background, 128 in the rim and 255 in the cup.
    size : (width, height)
        The photograph's size.

    Examples
    --------
    >>> from odexp.imaging.photograph import ArrayPhotograph
    >>> from odexp.imaging.shapes import circle
    >>> detection = Detection(disc=circle((50.5, 40.5), 20), cup=circle((50.5, 40.5), 10))
    >>> prediction = Prediction.of(ArrayPhotograph(np.zeros((80, 100))), detection)
    >>> prediction.status, prediction.disc_height, prediction.vcdr, prediction.mask.shape
    ('ok', 40, 0.5, (80, 100))
    """

    image: str
    status: Literal["ok", "ungradable", "no_disc", "error"]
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
    eye: Literal["left", "right"] | None = None
    confidence: float | None = None
    vcdr_low: float | None = None
    vcdr_high: float | None = None
    hcdr: float | None = None
    acdr: float | None = None
    cup_width: int | None = None
    cup_height: int | None = None
    rim_superior: float | None = None
    rim_inferior: float | None = None
    rim_nasal: float | None = None
    rim_temporal: float | None = None
    isnt: bool | None = None
    ovality: float | None = None
    torsion: float | None = None
    disc_fovea_distance: float | None = None
    disc_fovea_angle: float | None = None
    field_width: float | None = None
    mm_per_pixel: float | None = None
    corrected: bool = False

    # What is left out of the repr is no column either.
    detection: Detection = field(default_factory=Detection, repr=False)
    size: tuple[int, int] = field(default=(0, 0), repr=False)
    photograph: Photograph | None = field(default=None, repr=False)
    """It is kept only by `odexp.predict` of one photograph, so that an array's prediction can be drawn."""

    @classmethod
    def of(cls, photograph: Photograph, detection: Detection) -> "Prediction":
        """Measure a method's answer for a photograph, whose pixels are not read."""
        prediction = cls.measured(image_name(photograph), photograph.size, detection)
        if isinstance(photograph, FilePhotograph) and photograph.mm_per_pixel is not None:
            return replace(prediction, mm_per_pixel=photograph.mm_per_pixel)
        return prediction

    @classmethod
    def measured(cls, image: str, size: tuple[int, int], detection: Detection) -> "Prediction":
        """Measure a method's answer for a photograph of which only the name and the (width, height) are known."""
        values: dict[str, Any] = {
            "confidence": _rounded(detection.confidence, 4),
            "field_width": _rounded(detection.field_width, 1),
        }
        if detection.centre is None:
            values |= {"status": "no_disc", "message": detection.message or "no optic disc was found"}
        else:
            # Measuring from the rounded points lets `odexp measure` repeat a row exactly.
            centre = _rounded_point(detection.centre)
            fovea = None if detection.fovea is None else _rounded_point(detection.fovea)
            values["disc_x"], values["disc_y"] = centre
            values["fovea_x"], values["fovea_y"] = fovea or (None, None)
            values["eye"] = detection.eye
            if detection.ungradable:
                values |= {"status": "ungradable", "message": detection.message or "the disc can't be measured"}
            else:
                values |= {"status": "ok", "message": detection.message}
                values |= measure(detection.labels(size), centre, fovea, detection.eye)
                if detection.vcdr_interval is not None:
                    values["vcdr_low"], values["vcdr_high"] = (_rounded(end, 4) for end in detection.vcdr_interval)
        return cls(image, detection=detection, size=size, **values)

    @classmethod
    def failure(cls, image: str, error: Exception) -> "Prediction":
        """Return the row of a photograph that could not be read, or on which the method failed."""
        is_ours = isinstance(error, OdexpError)
        return cls(image, "error", str(error).removeprefix(f"{image}: ") if is_ours else repr(error))

    @property
    def disc(self) -> Contour | None:
        return self.detection.disc

    @property
    def cup(self) -> Contour | None:
        return self.detection.cup

    @property
    def mask(self) -> np.ndarray | None:
        """Draw the whole photograph's mask. It is not kept, so that a long list of predictions stays small."""
        if self.disc is None:
            return None
        labels, window = self.mask_window()
        mask = np.zeros(self.size[::-1], np.uint8)
        mask[window] = labels
        return mask

    def mask_window(self) -> tuple[np.ndarray, Window]:
        """Return the part of the mask around the disc, and its rows and columns."""
        labels = self.detection.labels(self.size)
        assert labels is not None
        left, top = int(labels.frame.left), int(labels.frame.top)
        return labels.pixels, (slice(top, top + labels.frame.height), slice(left, left + labels.frame.width))

    def row(self) -> ResultRow:
        """Return the columns of results.csv, all but `mask`, as `pandas.DataFrame` takes them."""
        return {column: getattr(self, column) for column in _ATTRIBUTES}

    def _repr_html_(self) -> str:
        """Draw the outlines over the photograph, as a notebook shows them."""
        from odexp.prediction.display import as_html

        return as_html(self)


_ATTRIBUTES = tuple(column.name for column in fields(Prediction) if column.repr)
_MASK_PLACE = _ATTRIBUTES.index("confidence") + 1
COLUMNS = (*_ATTRIBUTES[:_MASK_PLACE], "mask", *_ATTRIBUTES[_MASK_PLACE:])
"""The columns of results.csv. New ones go at the end, so that programs which count columns keep working."""


def predict_photograph(model: Detector, photograph: Photograph) -> Prediction:
    """Find the disc in a photograph with a fitted model, and measure it."""
    return Prediction.of(photograph, with_field_width(model.detect(Sample(photograph)), photograph))


def with_field_width(detection: Detection, photograph: Photograph) -> Detection:
    """Return the detection with the width of the field of view, which is measured here if the method gave none."""
    if detection.field_width is not None:
        return detection
    frame = find_field(any_view(photograph)).frame
    return replace(detection, field_width=frame.step * max(frame.size))


def image_name(photograph: Photograph) -> str:
    """Return what the `image` column calls a photograph."""
    return str(absolute(photograph.path)) if isinstance(photograph, FilePhotograph) else photograph.name


def _rounded(value: float | None, digits: int) -> float | None:
    return None if value is None else round(float(value), digits)


def _rounded_point(point: Point) -> Point:
    return round(point[0], 2), round(point[1], 2)
