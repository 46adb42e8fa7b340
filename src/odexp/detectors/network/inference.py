"""Run the two networks from ONNX, and turn their maps into places and outlines in the photograph."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from threading import Lock
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike

from odexp.detectors.network import inputs
from odexp.detectors.network.inputs import CropMap, CropScore, FieldMap, Flaw
from odexp.imaging import shapes
from odexp.imaging.field import Field
from odexp.imaging.frames import Frame, View
from odexp.imaging.shapes import Contour, Point

_CUP_MARGIN = 0.25
"""Added to the cup's logits. Without it the cups of held-out photographs come out slightly too small."""
_LOADING = Lock()  # or each thread would load the model for itself


@dataclass(frozen=True)
class Spot:
    """A place that the finder points at, and the share of its belief that lies there."""

    point: Point
    belief: float
    radius: float
    fovea_is_right: float


@dataclass(frozen=True)
class Quality:
    """What the outliner makes of a crop as a whole."""

    clarity: float
    """The share of the disc's detail that the picture seems to preserve, from 0 to 1."""
    error: float
    """The error that it expects in the cup-to-disc ratio, before calibration."""
    flaw: Flaw
    """The likeliest cause, should the clarity be low."""


@dataclass(frozen=True, eq=False)
class Outline:
    """The outliner's answer for one crop, with its contours in the photograph's pixels."""

    disc: Contour | None
    cup: Contour | None
    present: float
    """The probability that the crop shows a disc."""
    expected_dice: float
    crop: View
    beliefs: np.ndarray
    quality: Quality | None = None


@lru_cache(maxsize=4)
def _session(model: bytes) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # photographs run side by side instead
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def run(model: bytes, planes: np.ndarray, mirrored: Sequence[bool]) -> list[np.ndarray]:
    """Return the outputs for each view of the picture. The maps of a mirrored view are mirrored back."""
    with _LOADING:
        session = _session(model)
    planes = planes[: session.get_inputs()[0].shape[1]]  # an outliner from before odexp 0.3 is not told the hue
    views = np.stack([planes[..., ::-1] if flip else planes for flip in mirrored])
    outputs: list[np.ndarray] = session.run(None, {"image": views})
    outputs[0][list(mirrored)] = outputs[0][list(mirrored)][..., ::-1]
    return outputs


def _sigmoid(logits: Any) -> Any:
    return 0.5 + 0.5 * np.tanh(logits / 2)


def _cells(frame: Frame, stride: int) -> Frame:
    return Frame(frame.left, frame.top, frame.step * stride, frame.width // stride, frame.height // stride)


def survey(finder: bytes, decoded: View, field: Field, centre: Point, width: float) -> View:
    """Return the finder's maps of a square, as (rows, columns, FieldMap), averaged with those of its mirror image."""
    frame = Frame.around(centre, width / inputs.FIELD_SIDE, inputs.FIELD_SIDE)
    inside = View(field.inside * np.uint8(255), field.frame).resample(frame, cv2.BORDER_CONSTANT).pixels > 127
    (maps,) = run(finder, inputs.field_input(decoded.resample(frame).pixels, inside), (False, True))
    maps[1, FieldMap.FOVEA_IS_RIGHT] *= -1
    return View(maps.mean(axis=0).transpose(1, 2, 0), _cells(frame, inputs.FIELD_STRIDE))


def belief_map(maps: View, plane: FieldMap) -> np.ndarray:
    """Return each cell's probability. What their sum lacks of 1 is the probability of 'nowhere'."""
    logits = maps.pixels[..., plane].astype(np.float64)
    top = max(logits.max(), 0)
    weights = np.exp(logits - top)
    return weights / (weights.sum() + np.exp(-top))


def distances_from(cell: ArrayLike, frame: Frame) -> np.ndarray:
    """Return the distance of each of a frame's cells from an (x, y) place among them."""
    x, y = np.asarray(cell)
    return np.sqrt((np.arange(frame.width) - x) ** 2 + (np.arange(frame.height)[:, None] - y) ** 2)


def spots(maps: View, plane: FieldMap, count: int) -> list[Spot]:
    """Return the likeliest separate places, best first."""
    belief = belief_map(maps, plane)
    columns, rows = map(np.arange, maps.frame.size)
    found = []
    for _ in range(count):
        y, x = divmod(int(cv2.blur(belief, (3, 3)).argmax()), len(columns))
        size = np.exp(maps.pixels[y, x, FieldMap.LOG_RADIUS]) * maps.frame.width / 10
        reach = max(3.0, 0.7 * size) if plane == FieldMap.DISC else 3.0
        for _ in range(2):  # a soft window, centred again on its own mean, leaves no trace of the cell grid
            window = _sigmoid(4 * (reach - distances_from((x, y), maps.frame)))
            weights = belief * window + 1e-300
            total = float(weights.sum())
            x, y = weights.sum(axis=0) @ columns / total, weights.sum(axis=1) @ rows / total
        values = weights.ravel() @ maps.pixels.reshape(weights.size, -1) / total
        radius = float(np.exp(values[FieldMap.LOG_RADIUS]) * maps.frame.step * maps.frame.width / 10)
        side = float(_sigmoid(values[FieldMap.FOVEA_IS_RIGHT]))
        found.append(Spot(maps.frame.point_in_photograph((x, y)), total, radius, side))
        belief = belief * (1 - window)
    return found


def crop_step(radius: float) -> float:
    """Return the side of a pixel of the outliner's crop, in the photograph's pixels."""
    return inputs.CROP_RADII * radius / inputs.CROP_SIDE


def outline(outliners: Sequence[bytes], decoded: View, centre: Point, radius: float, is_right_eye: bool) -> Outline:
    """Outline the disc in a crop, by the mean of the answers for the crop and for its mirror image.

    With two outliners each sees one of these. The first always sees a left eye, so that mirroring changes no answer.
    """
    crop = decoded.resample(Frame.around(centre, crop_step(radius), inputs.CROP_SIDE), cv2.BORDER_CONSTANT)
    planes = inputs.crop_input(crop.pixels)
    if len(outliners) == 1:
        maps, *judgement = run(outliners[0], planes, (False, True))
    else:
        answers = run(outliners[0], planes, (is_right_eye,)), run(outliners[1], planes, (not is_right_eye,))
        maps, *judgement = map(np.concatenate, zip(*answers, strict=True))
    logits, beliefs = maps.mean(axis=0), _sigmoid(maps[:, : len(CropMap)]).mean(axis=0)
    if judgement:
        scores = judgement[0].mean(axis=0)
        logits[CropMap.CUP] += _CUP_MARGIN
        present, quality = scores[CropScore.PRESENT], _quality(scores, logits)
    else:  # an outliner in a model file of format 1 has no scores, and tells of a disc in its last map
        present, quality = logits[-1].mean(), None
    disc_logits = cv2.GaussianBlur(logits[CropMap.DISC], (0, 0), 0.8)
    cup_logits = np.minimum(cv2.GaussianBlur(logits[CropMap.CUP], (0, 0), 0.8), disc_logits)
    cells = _cells(crop.frame, inputs.CROP_STRIDE)
    disc, cup = (shapes.outline(plane, 0) for plane in (disc_logits, cup_logits))
    if disc is None:
        return Outline(None, None, 0.0, 0.0, crop, beliefs)
    mask, belief = shapes.rasterise(disc, cells.size), beliefs[CropMap.DISC]
    return Outline(
        disc=cells.to_photograph(disc),
        cup=cells.to_photograph(cup) if cup is not None and shapes.contains(disc, shapes.centroid(cup)) else None,
        present=float(_sigmoid(present)),
        expected_dice=float(2 * belief[mask].sum() / (belief.sum() + mask.sum())),
        crop=crop,
        beliefs=beliefs,
        quality=quality,
    )


def _quality(scores: np.ndarray, logits: np.ndarray) -> Quality:
    """Combine two signs of error: the outliner's estimate, which notices damage, and the softness of the cup's edge."""
    disc_rows, cup_rows = logits[: len(CropMap)].max(axis=2)
    doubtful_rows = np.sum(_sigmoid(4 * (1.5 - np.abs(cup_rows))))
    softness = max(doubtful_rows, 0.5) / max(np.sum(_sigmoid(disc_rows)), 1)
    estimate = inputs.TYPICAL_ERROR * np.exp(scores[CropScore.LOG_ERROR])
    return Quality(
        clarity=float(_sigmoid(scores[CropScore.CLARITY])),
        error=float(np.sqrt(estimate * softness / 2)),
        flaw=Flaw(int(scores[len(CropScore) :].argmax())),
    )
