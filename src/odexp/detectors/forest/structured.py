"""Fan et al., "Optic Disk Detection in Fundus Image Based on Structured Learning", as published."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import cv2
import numpy as np
from annotated_types import Ge, Le, MultipleOf

from odexp.core.errors import InputError, SettingError
from odexp.core.estimator import Positive
from odexp.datasets.sample import Sample
from odexp.detectors.detection import Detection
from odexp.detectors.forest.base import ForestSegmenter
from odexp.imaging import drawing, shapes
from odexp.imaging.field import WORKING_WIDTH, working_field
from odexp.imaging.photograph import Photograph
from odexp.imaging.shapes import Point

if TYPE_CHECKING:
    from odexp.detectors.forest.crops import SquareCropper


@dataclass(kw_only=True, eq=False)
class StructuredForest(ForestSegmenter):
    """Fan et al.'s method: map the disc's edge with a structured forest, threshold the map, and fit a circle.

    Lengths are in pixels of the working scale.

    Parameters
    ----------
    locator : Detector
        Places the crop.
    max_depth : int
        The greatest depth of a tree.
    n_trees : int
        The number of trees.
    n_patches : int
        How many training patches each tree asks for. `training_log` has the number that the photographs could supply.
    n_features : int
        How many features are drawn for each tree. A node tries the square root of that number.
    n_pairs : int
        How many pairs of pixels make up the binary vector that a label is mapped to.
    patch_size : int
        The side of a patch, which is a multiple of 4.
    label_size : int
        The side of the piece of mask that a patch predicts, which is even and at most `patch_size`.
    n_components : int
        The number of principal components in which a node's labels are clustered.
    discretisation : {"kmeans", "sign"}
        Whether labels are put in two classes by k-means in those components, or by the sign of the first.
    random_state : int
        The seed of every random draw.
    threshold_factor : float
        The paper's f, which scales Otsu's threshold.
    crop_size : int
        The side of the crop, which is even.
    working_width : int or None
        The width that the field of view is scaled to. None keeps each photograph's own scale, as the paper does.

    Attributes
    ----------
    trees_ : list of Tree
        The fitted trees.

    Examples
    --------
    >>> import odexp
    >>> *training, unseen = odexp.load_dataset("synthetic", n_images=5, width=400, height=300).samples
    >>> forest = StructuredForest(n_trees=2, n_patches=3000).fit(training)
    >>> unseen.truth.in_disc(forest.predict([unseen])[0].centre)
    True
    >>> forest.edge_map(forest.stages(unseen)["crop"]).shape
    (300, 300)
    """

    threshold_factor: Positive = 0.618
    crop_size: Annotated[int, Ge(32), Le(2000), MultipleOf(2)] = 300
    working_width: Annotated[int, Ge(64)] | None = WORKING_WIDTH

    def check(self) -> None:
        super().check()
        if self.crop_size <= self.patch_size:
            raise SettingError(f"crop_size={self.crop_size} must be above patch_size={self.patch_size}")

    def cropper(self, n_samples: int = 1) -> "SquareCropper":
        from odexp.detectors.forest.crops import SquareCropper

        return SquareCropper(self.crop_size, self.working_width)

    def edge_map(self, rgb: np.ndarray) -> np.ndarray:
        """Map the disc's edge in a crop.

        Parameters
        ----------
        rgb : ndarray of uint8, shape (height, width, 3)
            A crop at the working scale, with even sides.

        Returns
        -------
        ndarray of float32, shape (height, width)
            The share of the votes, from 0 to 1, that put the disc's edge at each pixel.
        """
        from odexp.detectors.forest.crops import padded_channels
        from odexp.detectors.forest.trees import vote_edges

        if rgb.dtype != np.uint8 or rgb.shape[2:] != (3,) or not rgb.size or len(rgb) % 2 or rgb.shape[1] % 2:
            raise InputError(f"a crop must be 8-bit RGB with even sides, not {rgb.dtype} of shape {rgb.shape}")
        return vote_edges(self.trees_, padded_channels(rgb, self.patch_size), self.patch_size, self.label_size)

    def outline(self, photograph: Photograph, point: Point) -> Detection:
        from odexp.detectors.boundaries.hough import hough_circle

        crop = self.cropper().crop(photograph, point)
        edges = threshold_edges(self.edge_map(crop.pixels), self.threshold_factor)
        circle = hough_circle(edges, *radius_range(working_field(photograph, self.working_width).frame.size))
        if circle is None:
            return Detection(window=crop.frame)
        centre = crop.frame.point_in_photograph(circle.centre)
        disc = shapes.circle(centre, circle.radius * crop.frame.step)
        return Detection(centre=centre, disc=disc, confidence=circle.support, window=crop.frame)

    def stages(self, sample: Sample) -> dict[str, np.ndarray]:
        """Return the 8-bit pictures located, crop, channels (as 13 tiles), edge_map, thresholded and circle."""
        from odexp.detectors.forest.channels import compute_channels
        from odexp.detectors.forest.pictures import as_grey, located_picture, tiles

        found = self.detect(sample)
        pictures = {"located": located_picture(sample.photograph, found)}
        if found.located is None:
            return pictures
        crop = self.cropper().crop(sample.photograph, found.located)
        edges = self.edge_map(crop.pixels)
        return pictures | {
            "crop": crop.pixels,
            "channels": tiles(compute_channels(crop.pixels)[0]),
            "edge_map": as_grey(edges),
            "thresholded": as_grey(threshold_edges(edges, self.threshold_factor)),
            "circle": drawing.draw(crop, [(found.disc, drawing.ANSWER_COLOUR)], thickness=2),
        }


def threshold_edges(edge_map: np.ndarray, factor: float) -> np.ndarray:
    """Keep the strong edges of an edge map, by Fan's Eq. 1.

    Parameters
    ----------
    edge_map : ndarray of float, shape (height, width)
        The strength of the edge at each pixel, from 0 up, as `StructuredForest.edge_map` gives it.
    factor : float
        The paper's f. A pixel is kept if it is above this factor times Otsu's threshold.

    Returns
    -------
    ndarray of bool, shape (height, width)
        True at the pixels that are kept.

    Examples
    --------
    >>> edge_map = np.array([[0.0, 0.1, 0.2, 0.9, 1.0]])
    >>> threshold_edges(edge_map, factor=1).astype(int)
    array([[0, 0, 0, 1, 1]])
    >>> threshold_edges(edge_map, factor=0.618).astype(int)
    array([[0, 0, 1, 1, 1]])
    """
    levels = cv2.convertScaleAbs(edge_map, alpha=255 / max(float(edge_map.max()), 1e-9))
    otsu, _ = cv2.threshold(levels, 0, 1, cv2.THRESH_OTSU)
    return levels > factor * otsu


def radius_range(size: tuple[int, int]) -> tuple[int, int]:
    """Return the least and the greatest radius to search in a picture of this size, by Fan's Eq. 3 and 4.

    >>> radius_range((2240, 1488))
    (51, 91)
    """
    smallest = round(0.013 * max(size) - 0.01 * min(size) + 37)
    return smallest, smallest + 40
