"""What the two networks are shown and what they answer; training and inference agree through this module."""

from enum import IntEnum

import cv2
import numpy as np

FIELD_SIDE = 160
FIELD_STRIDE = 4
CROP_SIDE = 128
CROP_STRIDE = 2
CROP_RADII = 3.6
"""A crop's width, in disc radii."""
CROP_PLANES = 5
"""The outliner is shown red, green and blue, and then two even planes that tell the crop's hue."""


class FieldMap(IntEnum):
    """The finder's output planes. DISC and FOVEA are logits over all cells, beside a logit of 0 for 'nowhere'."""

    DISC = 0
    FOVEA = 1
    LOG_RADIUS = 2
    FOVEA_IS_RIGHT = 3


class CropMap(IntEnum):
    """The outliner's output planes, which are logits. The cups of any other labelling schools follow them."""

    DISC = 0
    CUP = 1


class CropScore(IntEnum):
    """The outliner's numbers for a whole crop. A logit for each `Flaw` follows them."""

    PRESENT = 0
    """The logit that the crop shows a disc at all."""
    CLARITY = 1
    """The logit of the share of the disc's detail that the picture preserves."""
    LOG_ERROR = 2
    """The logarithm of the error that is expected in the cup-to-disc ratio, in units of `TYPICAL_ERROR`."""


TYPICAL_ERROR = 0.04


class Flaw(IntEnum):
    """What is wrong with a picture of a disc that is not clear."""

    BLURRED = 0
    COARSE = 1
    BRIGHT = 2
    DARK = 3
    HIDDEN = 4


def field_input(rgb: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """Return the finder's input. What lies outside the field is blanked, so the surround's colour never matters."""
    planes, _ = _standardise(rgb, inside)
    return planes * inside


def crop_input(rgb: np.ndarray) -> np.ndarray:
    """Return the outliner's input, scaled by the crop's middle, since its rim may lie outside the photograph.

    The scaling removes the hue, which is the clearest sign of a known camera, so that is given apart.
    """
    middle = np.zeros(rgb.shape[:2], bool)
    margin = len(rgb) // 6
    middle[margin:-margin, margin:-margin] = True
    planes, mean = _standardise(rgb, middle)
    hue = (2 * np.log((mean[1:] + 2) / (mean[:-1] + 2)) + 1.2).clip(-3, 3).astype(np.float32)
    return np.concatenate([planes, np.broadcast_to(hue[..., None], (2, *middle.shape))])


def _standardise(rgb: np.ndarray, region: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return (3, height, width) floats that are free of exposure and white balance, and the channels' means.

    A nearly flat channel stays so.
    """
    mean, deviation = cv2.meanStdDev(rgb, mask=region.astype(np.uint8))
    if mean[0] < 0.2 * mean[1]:  # a red-free photograph saved in green: the networks know those as grey
        rgb, mean, deviation = rgb[..., [1, 1, 1]], mean[[1, 1, 1]], deviation[[1, 1, 1]]
    scale = np.sqrt(deviation**2 + 0.25 * np.mean(deviation**2) + 1)
    planes = rgb.transpose(2, 0, 1).astype(np.float32, order="C")
    planes -= mean[..., None].astype(np.float32)
    planes /= scale[..., None].astype(np.float32)
    return planes.clip(-5, 8, out=planes), mean
