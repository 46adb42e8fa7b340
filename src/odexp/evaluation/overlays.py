"""Draw a held-out photograph with its label and a method's detection, whole and close up."""

import cv2
import numpy as np

from odexp.datasets.sample import Sample
from odexp.detectors.detection import Detection
from odexp.imaging.drawing import ANSWER_COLOUR, CUP_COLOUR, LABEL_COLOUR, draw
from odexp.imaging.field import working_field
from odexp.imaging.frames import Frame

_SIDE, _LINE_HEIGHT = 360, 20


def overlay(sample: Sample, detection: Detection, caption: str, caveats: str) -> np.ndarray:
    """Return an RGB picture of the field of view beside the labelled disc's surroundings, over a caption and a key."""
    truth, field = sample.truth, working_field(sample.photograph)
    marks = [
        *((shape, LABEL_COLOUR) for shape in (truth.centre if truth.disc is None else truth.disc, truth.fovea)),
        (None if detection.cup is None else truth.cup, LABEL_COLOUR),
        (detection.centre if detection.disc is None else detection.disc, ANSWER_COLOUR),
        (detection.cup, CUP_COLOUR),
        (detection.fovea, ANSWER_COLOUR),
    ]
    middle = field.frame.point_in_photograph((np.array(field.frame.size) - 1) / 2)
    frames = [
        Frame.around(middle, field.frame.step * max(field.frame.size) / _SIDE, _SIDE),
        Frame.around(truth.centre, 4.5 * truth.radius / _SIDE, _SIDE),
    ]
    panels = np.hstack([draw(field.resample(frame, cv2.BORDER_CONSTANT), marks) for frame in frames])
    plain = caption.encode("ascii", "replace").decode()  # OpenCV 4's font has no other letters.
    lines = [plain, " | ".join(filter(None, ["white: label", "blue: answer", caveats]))]
    footer = np.zeros((len(lines) * _LINE_HEIGHT + 6, 2 * _SIDE, 3), np.uint8)
    for row, line in enumerate(lines, 1):
        cv2.putText(
            footer, line, (6, row * _LINE_HEIGHT - 4), cv2.FONT_HERSHEY_SIMPLEX, 0.5, LABEL_COLOUR, 1, cv2.LINE_AA
        )
    return np.vstack([panels, footer])
