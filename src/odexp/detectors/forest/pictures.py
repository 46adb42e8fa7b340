"""Pictures of the forest's steps, for figures."""

from collections.abc import Sequence

import cv2
import numpy as np

from odexp.datasets.sample import Sample
from odexp.detectors.detection import Detection
from odexp.detectors.forest.crops import SquareCropper
from odexp.imaging import drawing, shapes
from odexp.imaging.field import WORKING_WIDTH, working_field
from odexp.imaging.photograph import Photograph


def as_grey(values: np.ndarray) -> np.ndarray:
    """Stretch values to bytes, from 0 for the smallest to 255 for the largest."""
    return cv2.normalize(values.astype(np.float32), None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)


def tiles(planes: np.ndarray, n_columns: int = 5) -> np.ndarray:
    """Lay planes side by side on white, each stretched to its own range."""
    framed = [np.pad(as_grey(plane), 2, constant_values=255) for plane in planes]
    framed += [np.full_like(framed[0], 255)] * (-len(framed) % n_columns)
    return np.block([framed[start : start + n_columns] for start in range(0, len(framed), n_columns)])


def located_picture(photograph: Photograph, found: Detection) -> np.ndarray:
    """Draw Fan's Figure 2, which is the field of view with the located point and the window around it."""
    box = None
    if found.window is not None:
        box = found.window.to_photograph(np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * found.window.size - 0.5)
    marks = [(found.located, drawing.CUP_COLOUR), (box, drawing.ANSWER_COLOUR)]
    return drawing.draw(working_field(photograph, WORKING_WIDTH), marks, thickness=2)


def example_patches(
    sample: Sample, spokes: Sequence[tuple[float, float]] = ((200, 1), (320, 1), (80, 1), (20, 1.8)), side: int = 32
) -> tuple[np.ndarray, list[tuple[tuple[int, int], np.ndarray, np.ndarray]]]:
    """Return a training crop and, for Fan's Figure 4, the (x, y) corner, RGB pixels and mask of some patches.

    A spoke places a patch by an angle in degrees and a distance from the centre in disc radii.
    """
    rgb, mask = SquareCropper(300, WORKING_WIDTH).labelled_crop(sample)
    radius = shapes.equivalent_radius(np.asarray(shapes.outline(mask)))
    patches = []
    for degrees, distance in spokes:
        step = distance * radius * np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])
        x, y = np.clip((len(mask) - side) / 2 + step, 0, len(mask) - side).astype(int).tolist()
        patches.append(((x, y), rgb[y : y + side, x : x + side], mask[y : y + side, x : x + side]))
    return rgb, patches
