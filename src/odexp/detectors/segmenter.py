"""The base of the methods that outline the disc around a point that a locator gives them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

from odexp.core.estimator import clone
from odexp.datasets.sample import Sample
from odexp.detectors.base import Detector
from odexp.detectors.correlation import CorrelationLocator
from odexp.detectors.detection import Detection
from odexp.imaging.photograph import Photograph
from odexp.imaging.shapes import Point


@dataclass(kw_only=True, eq=False)
class Segmenter(Detector):
    """The base class of a method that outlines the disc around the point that another detector has located.

    A subclass writes `outline`, and also `fit_outline` if it learns.

    Parameters
    ----------
    locator : Detector
        Finds the point. It is a `CorrelationLocator` by default.

    Attributes
    ----------
    locator_ : Detector
        A copy of the locator, fitted on the same samples as the segmenter.

    Examples
    --------
    >>> import odexp
    >>> from odexp.imaging import shapes
    >>> class MeanCircle(Segmenter):
    ...     def fit_outline(self, samples):
    ...         self.radius_ = sum(sample.truth.radius for sample in samples) / len(samples)
    ...     def outline(self, photograph, point):
    ...         return Detection(disc=shapes.circle(point, self.radius_))
    >>> *training, unseen = odexp.load_dataset("synthetic", n_images=3, width=240, height=180).samples
    >>> (found,) = MeanCircle().fit(training).predict([unseen])
    >>> unseen.truth.in_disc(found.centre)
    True
    """

    fitted_attributes: ClassVar[tuple[str, ...]] = ("locator_",)

    locator: Detector = field(default_factory=CorrelationLocator)

    def fit_outline(self, samples: Sequence[Sample]) -> None:
        """Learn how to outline from labelled samples, and keep that in attributes that end in an underscore."""
        pass

    def outline(self, photograph: Photograph, point: Point) -> Detection:
        """Outline the disc around an (x, y) point. The point and the answer are in the photograph's own pixels."""
        raise NotImplementedError

    def outline_located(self, photograph: Photograph, point: Point, located: Detection) -> Detection:
        """Call `outline`. A subclass replaces this if it has a use for the rest of the locator's answer."""
        return self.outline(photograph, point)

    @property
    def reads_labels(self) -> bool:
        return self.locator.reads_labels

    @property
    def learns_from_samples(self) -> bool:
        return type(self).fit_outline is not Segmenter.fit_outline or type(self).fit is not Segmenter.fit

    def fit(self, samples: Sequence[Sample]) -> Self:
        self.fit_outline(samples)
        self.locator_ = clone(self.locator).fit(samples)
        return self

    def detect(self, sample: Sample) -> Detection:
        found = self.locator_.detect(sample)
        if found.centre is None:
            return found
        outlined = self.outline_located(sample.photograph, found.centre, found)
        return replace(
            outlined,
            located=found.centre,
            fovea=outlined.fovea or found.fovea,
            eye=outlined.eye or found.eye,
            candidates=found.candidates,
            candidate_scores=found.candidate_scores,
        )
