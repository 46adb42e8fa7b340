"""Show a prediction in a notebook: the photograph and a close-up with the outlines, over the main measurements."""

import base64
import html
from typing import TYPE_CHECKING

import cv2
import numpy as np

from odexp.core.errors import InputError
from odexp.imaging import shapes
from odexp.imaging.drawing import ANSWER_COLOUR, CUP_COLOUR, draw, encode
from odexp.imaging.frames import Frame
from odexp.imaging.photograph import FilePhotograph, Photograph

if TYPE_CHECKING:
    from odexp.prediction.result import Prediction

_SIDE = 320
_CLOSE_UP = 3.6  # The close-up is this many disc radii wide.
_SHOWN = ("status", "message", "eye", "disc_height", "vcdr", "vcdr_low", "vcdr_high", "confidence")


def as_html(prediction: "Prediction") -> str:
    row = prediction.row()
    facts = ", ".join(f"{name} = {row[name]}" for name in _SHOWN if row[name] not in (None, ""))
    caption = f"<p>{html.escape(prediction.image)}<br>{html.escape(facts)}</p>"
    try:
        picture = _picture(prediction.photograph or FilePhotograph(prediction.image), prediction)
    except InputError:  # The file has gone or can't be read.
        return caption
    return (
        f'<img alt="The outlines" src="data:image/jpeg;base64,{base64.b64encode(encode(picture)).decode()}">{caption}'
    )


def _picture(photograph: Photograph, prediction: "Prediction") -> np.ndarray:
    (width, height), found = photograph.size, prediction.detection
    if photograph.size != prediction.size:
        raise InputError(f"{prediction.image} has changed")
    step = height / _SIDE
    frames = [Frame(0, 0, step, max(round(width / step), 1), _SIDE)]
    if found.centre is not None:
        radius = min(width, height) / 10 if found.disc is None else max(shapes.equivalent_radius(found.disc), 1)
        frames.append(Frame.around(found.centre, _CLOSE_UP * radius / _SIDE, _SIDE))
    view = photograph.decode(max(min(frame.step for frame in frames), 1))
    disc = found.centre if found.disc is None else found.disc
    marks = [(disc, ANSWER_COLOUR), (found.cup, CUP_COLOUR), (found.fovea, ANSWER_COLOUR)]
    return np.hstack([draw(view.resample(frame, cv2.BORDER_CONSTANT), marks) for frame in frames])
