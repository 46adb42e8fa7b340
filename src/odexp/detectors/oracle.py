"""Detectors that read their answers from the labels: a perfect locator, and the second expert."""

from dataclasses import dataclass
from typing import ClassVar

from odexp.core.errors import NotApplicable
from odexp.datasets.sample import Sample
from odexp.detectors.base import Detector
from odexp.detectors.detection import Detection
from odexp.imaging.shapes import centroid


@dataclass(kw_only=True, eq=False)
class OracleLocator(Detector):
    """Answer with the labelled centre, to show how well a segmenter does when locating never fails.

    Examples
    --------
    >>> import odexp
    >>> sample = odexp.load_dataset("synthetic", n_images=2)[0]
    >>> OracleLocator().predict([sample])[0].centre == sample.truth.centre
    True
    """

    finds: ClassVar[tuple[str, ...]] = ()

    @property
    def reads_labels(self) -> bool:
        return True

    def detect(self, sample: Sample) -> Detection:
        return Detection(centre=sample.truth.centre)


@dataclass(kw_only=True, eq=False)
class SecondExpert(Detector):
    """Answer with the second expert's outline, to show how well people agree."""

    @property
    def reads_labels(self) -> bool:
        return True

    def detect(self, sample: Sample) -> Detection:
        if len(sample.truth.experts) < 2:
            raise NotApplicable("the dataset has no second expert")
        return Detection(centre=centroid(sample.truth.experts[1]), disc=sample.truth.experts[1])
