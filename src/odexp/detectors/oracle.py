"""Answers read from the labels: a perfect locator, and the second expert as a method."""

from dataclasses import dataclass
from typing import ClassVar

from odexp.core.errors import NotApplicable
from odexp.datasets.sample import Sample
from odexp.detectors.base import Detector
from odexp.detectors.detection import Detection
from odexp.imaging.shapes import centroid


@dataclass(kw_only=True, eq=False)
class OracleLocator(Detector):
    """The labelled centre: shows how well a segmenter does when locating never fails."""

    finds: ClassVar[tuple[str, ...]] = ()

    @property
    def reads_labels(self) -> bool:
        return True

    def detect(self, sample: Sample) -> Detection:
        return Detection(centre=sample.truth.centre)


@dataclass(kw_only=True, eq=False)
class SecondExpert(Detector):
    """The second expert's outline: shows how well people agree."""

    @property
    def reads_labels(self) -> bool:
        return True

    def detect(self, sample: Sample) -> Detection:
        if len(sample.truth.experts) < 2:
            raise NotApplicable("the dataset has no second expert")
        return Detection(centre=centroid(sample.truth.experts[1]), disc=sample.truth.experts[1])
