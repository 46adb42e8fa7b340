"""The gallery's picture of a photograph, and the outlines that the page draws over it."""

import json

import cv2
import numpy as np

from odexp.detectors.detection import Region, outlines_of
from odexp.imaging import shapes
from odexp.imaging.frames import Frame, View
from odexp.prediction.result import Prediction

_CLOSE_UP = 3.6  # The close-up is this many disc radii wide.
_OVERVIEW = 1.5  # The whole photograph's place is this many times as wide as it is high, as gallery.js expects.
_LEAST_HEIGHT, _GREATEST_HEIGHT = 160, 400
_QUALITY = 85


def thumbnail(view: View, prediction: Prediction) -> bytes:
    """Return a JPEG of the whole photograph beside a close-up of the disc, about as fine as the view is."""
    width, height = prediction.size
    side = _LEAST_HEIGHT
    if prediction.detection.centre is not None:
        side = min(max(round(_close_up_width(prediction) / view.frame.step), _LEAST_HEIGHT), _GREATEST_HEIGHT)
    overview_width = round(_OVERVIEW * side)
    canvas = np.zeros((side, overview_width + side, 3), np.uint8)

    step = max(width / overview_width, height / side)
    whole = Frame(0, 0, step, max(1, round(width / step)), max(1, round(height / step)))
    left, top = (overview_width - whole.width) // 2, (side - whole.height) // 2
    canvas[top : top + whole.height, left : left + whole.width] = view.resample(whole).pixels
    if prediction.detection.centre is not None:
        frame = Frame.around(prediction.detection.centre, _close_up_width(prediction) / side, side)
        canvas[:, overview_width:] = view.resample(frame, cv2.BORDER_CONSTANT).pixels
    return cv2.imencode(".jpg", cv2.cvtColor(canvas, cv2.COLOR_RGB2BGR), (cv2.IMWRITE_JPEG_QUALITY, _QUALITY))[
        1
    ].tobytes()


def outline_script(prediction: Prediction) -> bytes:
    """Return a script that hands the outlines to the gallery. A page that is opened from disk can't fetch JSON."""
    detection = prediction.detection
    marks = {
        "size": prediction.size,
        "centre": detection.centre,
        "fovea": detection.fovea,
        "closeUp": _close_up_width(prediction),
        "disc": _edges(detection.region("disc")),
        "cup": _edges(detection.region("cup")),
    }
    return f"receiveOutlines({json.dumps(marks, separators=(',', ':'))})\n".encode()


def _close_up_width(prediction: Prediction) -> float:
    radius = min(prediction.size) / 10 if prediction.disc is None else shapes.equivalent_radius(prediction.disc)
    return round(_CLOSE_UP * max(radius, 1), 1)


def _edges(region: Region | None) -> list[list[int]]:
    """Return x, y, x, y and so on for each edge, in tenths of a pixel."""
    if region is None:
        return []
    return [np.rint(10 * outline).astype(int).ravel().tolist() for outline in outlines_of(region)]
