"""The structured forest with a free closed contour in place of the circle."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated

import numpy as np
from annotated_types import Ge, Le

from odexp.core.estimator import Count
from odexp.datasets.sample import Sample
from odexp.detectors.detection import Detection
from odexp.detectors.forest.base import ForestSegmenter, PatchSize
from odexp.imaging import drawing, shapes
from odexp.imaging.field import Field, working_field
from odexp.imaging.frames import Frame
from odexp.imaging.photograph import Photograph
from odexp.imaging.shapes import Contour, Point

if TYPE_CHECKING:
    from odexp.detectors.forest.unwrapping import PolarCropper, Unwrapping

MAX_VIEWS = 1200
"""The most views, at 0.35 MB each, that all training photographs have together. Each still gets at least one."""
WINDOW = 300
"""The side of the reported window. It is Fan's, so that accuracy and FPF compare with those of `StructuredForest`."""
_VOTE_FLOOR = 0.01  # This keeps a stretch with no votes passable.
_FULL_VOTE = 0.75  # A unanimous edge has this value after the blur.
_RETRY_SHIFTS = 0.8 * np.array([[1, 0], [-1, 0], [0, 1], [0, -1]])  # These are in typical disc radii.


@dataclass(frozen=True, eq=False)
class _Trace:
    """One pass's contour, in the field's pixels, with the unwrapping and the votes that it came from.

    Its confidence is the geometric mean of the votes along it, as a share of a full vote, less the cost of its bends.
    """

    polar: "Unwrapping"
    votes: np.ndarray
    contour: Contour
    confidence: float


@dataclass(kw_only=True, eq=False)
class ForestContour(ForestSegmenter):
    """Outline the disc with a structured forest and a free closed contour.

    Each pass unwraps the picture around a point, maps the rim with the forest, and follows it. The contour's centre is
    the point of the next pass.

    Parameters
    ----------
    n_views : int
        How many randomly shifted, scaled, exposed and mirrored unwrappings of each photograph the forest learns from.
    n_passes : int
        The number of passes.
    retry_below : float
        Under this confidence, four more starting points are tried, and the most confident contour is kept.
    stiffness : float
        The cost of a change of radius between neighbouring angles, against the logarithm of the votes.
    n_harmonics : int
        How finely the radius may vary around the contour.
    locator, max_depth, n_trees, n_patches, n_features, n_pairs, patch_size, label_size
        These are as in `StructuredForest`, and so are `n_components`, `discretisation` and `random_state`.

    Examples
    --------
    >>> import odexp
    >>> *training, unseen = odexp.load_dataset("synthetic", n_images=5, width=400, height=300).samples
    >>> forest = ForestContour(n_trees=2, n_patches=3000, n_views=2).fit(training)
    >>> forest.predict([unseen])[0].disc.shape
    (256, 2)
    """

    patch_size: PatchSize = 48
    n_views: Count = 8
    n_passes: Count = 3
    retry_below: Annotated[float, Ge(0), Le(1)] = 0.27
    stiffness: Annotated[float, Ge(0)] = 0.3
    n_harmonics: Annotated[int, Ge(1), Le(128)] = 6

    def cropper(self, n_samples: int = 1) -> "PolarCropper":
        from odexp.detectors.forest.unwrapping import PolarCropper

        n_views = min(self.n_views, max(1, MAX_VIEWS // max(n_samples, 1)))
        return PolarCropper(self.patch_size // 2, n_views, self.random_state)

    def outline(self, photograph: Photograph, point: Point) -> Detection:
        trace = self._last_trace(photograph, point)
        frame = trace.polar.field.frame
        window = Frame.around(point, frame.step, WINDOW)
        if not trace.votes.any():
            return Detection(window=window)
        disc = frame.to_photograph(trace.contour)
        return Detection(shapes.centroid(disc), disc, confidence=trace.confidence, window=window)

    def stages(self, sample: Sample) -> dict[str, np.ndarray]:
        """Return the 8-bit picture located, and the last pass's unwrapped, channels, edge_map and contour."""
        from odexp.detectors.forest.pictures import as_grey, located_picture, tiles

        found = self.detect(sample)
        pictures = {"located": located_picture(sample.photograph, found)}
        if found.located is None:
            return pictures
        trace = self._last_trace(sample.photograph, found.located)
        crop = trace.polar.field.crop(found.located, WINDOW)
        return pictures | {
            "unwrapped": trace.polar.unwrap(trace.polar.field.pixels),
            "channels": tiles(trace.polar.channels(self.patch_size // 2)[0], n_columns=10),
            "edge_map": as_grey(trace.votes),
            "contour": drawing.draw(crop, [(found.disc, drawing.ANSWER_COLOUR)], thickness=2),
        }

    def _last_trace(self, photograph: Photograph, point: Point) -> _Trace:
        field = working_field(photograph)
        start = field.frame.from_photograph(point)
        traces = [self._settle(field, start)]
        if traces[0].confidence < self.retry_below:
            traces += [self._settle(field, start + field.disc_radius * shift) for shift in _RETRY_SHIFTS]
        return max(traces, key=lambda trace: trace.confidence)

    def _settle(self, field: Field, centre: np.ndarray) -> _Trace:
        """Re-centre on each pass's contour. The last pass averages both directions around the disc."""
        from odexp.detectors.forest.unwrapping import Unwrapping

        for _ in range(self.n_passes - 1):
            polar = Unwrapping.about(field, centre)
            centre = np.array(shapes.centroid(self._trace(polar, self._votes(polar)).contour))
        polar = Unwrapping.about(field, centre)
        backwards = self._votes(replace(polar, mirror=(polar.mirror[0], -1)))
        return self._trace(polar, (self._votes(polar) + np.roll(backwards[::-1], 1, axis=0)) / 2)

    def _votes(self, polar: "Unwrapping") -> np.ndarray:
        from odexp.detectors.forest.trees import vote_edges

        return vote_edges(self.trees_, polar.channels(self.patch_size // 2), self.patch_size, self.label_size)

    def _trace(self, polar: "Unwrapping", votes: np.ndarray) -> _Trace:
        from odexp.detectors.boundaries.polar import best_closed_path, keep_harmonics

        path, total = best_closed_path(np.log(votes + _VOTE_FLOOR), self.stiffness)
        contour = np.column_stack(polar.to_field(np.arange(len(path)), keep_harmonics(path, self.n_harmonics)))
        return _Trace(polar, votes, contour, min(float(np.exp(total / len(path))) / _FULL_VOTE, 1))
