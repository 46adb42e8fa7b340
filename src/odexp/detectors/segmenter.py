"""Methods that outline the disc around a point that a locator gives them."""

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
    """Subclasses write `outline`, and `fit_outline` if they learn."""

    fitted_attributes: ClassVar[tuple[str, ...]] = ("locator_",)

    locator: Detector = field(default_factory=CorrelationLocator)

    def fit_outline(self, samples: Sequence[Sample]) -> None:
        pass

    def outline(self, photograph: Photograph, point: Point) -> Detection:
        """Outline the disc that lies around a point of the photograph."""
        raise NotImplementedError

    @property
    def reads_labels(self) -> bool:
        return self.locator.reads_labels

    def fit(self, samples: Sequence[Sample]) -> Self:
        self.fit_outline(samples)
        self.locator_ = clone(self.locator).fit(samples)
        return self

    def detect(self, sample: Sample) -> Detection:
        found = self.locator_.detect(sample)
        if found.centre is None:
            return found
        outlined = self.outline(sample.photograph, found.centre)
        return replace(
            outlined,
            located=found.centre,
            fovea=outlined.fovea or found.fovea,
            eye=outlined.eye or found.eye,
            candidates=found.candidates,
            candidate_scores=found.candidate_scores,
        )
