"""The report's pictures, drawn from the pixels that the model has just decoded."""

import numpy as np

from odexp.imaging import shapes
from odexp.imaging.drawing import ANSWER_COLOUR, CUP_COLOUR, draw, encode
from odexp.imaging.frames import Frame, View
from odexp.imaging.photograph import FilePhotograph
from odexp.prediction.result import Prediction

WIDTH, HEIGHT = 400, 160
_CLOSE_UP = 3.6  # disc radii


class RememberingPhotograph(FilePhotograph):
    last_view: View | None = None

    def decode(self, max_step: float = 1) -> View:
        self.last_view = super().decode(max_step)
        return self.last_view


def thumbnail(photograph: RememberingPhotograph, result: Prediction) -> bytes:
    """A JPEG of the whole photograph beside a close-up of the disc."""
    width, height = photograph.size
    step = max(width / (WIDTH - HEIGHT), height / HEIGHT)
    view = photograph.last_view or photograph.decode(step / 4)
    centre, fovea = _point(result.disc_x, result.disc_y), _point(result.fovea_x, result.fovea_y)
    disc = (centre if result.disc is None else result.disc, ANSWER_COLOUR)

    whole = Frame(0, 0, step, max(1, round(width / step)), max(1, round(height / step)))
    canvas = np.zeros((HEIGHT, WIDTH, 3), np.uint8)
    left, top = (WIDTH - HEIGHT - whole.width) // 2, (HEIGHT - whole.height) // 2
    overview = draw(view.resample(whole), [disc, (fovea, ANSWER_COLOUR)])
    canvas[top : top + whole.height, left : left + whole.width] = overview
    if centre:
        radius = min(width, height) / 10 if result.disc is None else shapes.equivalent_radius(result.disc)
        close_up = view.resample(Frame.around(centre, _CLOSE_UP * max(radius, 1) / HEIGHT, HEIGHT))
        canvas[:, -HEIGHT:] = draw(close_up, [disc, (result.cup, CUP_COLOUR)])
    return encode(canvas)


def _point(x: float | None, y: float | None) -> shapes.Point | None:
    return None if x is None or y is None else (x, y)
