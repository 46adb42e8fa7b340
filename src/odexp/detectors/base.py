"""The contract of every method: fit on labelled samples, then turn a photograph into a Detection."""

from collections.abc import Iterable, Sequence
from typing import Annotated, ClassVar, Self

import numpy as np

from odexp.core.errors import InputError
from odexp.core.estimator import Estimator
from odexp.core.parallel import thread_map
from odexp.datasets.sample import Sample
from odexp.detectors.detection import Detection
from odexp.imaging.photograph import PhotographLike, as_photograph

ModelSource = Annotated[str, "model"]
"""A parameter that names a trained model: "shipped", a file's path, or a run's id, which a run turns into a path."""


class Detector(Estimator):
    """Subclasses write `detect`, and `fit` if they learn. Any detector can serve as a segmenter's locator."""

    finds: ClassVar[tuple[str, ...]] = ("disc",)
    """What it gives besides a centre, and is scored on: any of disc, cup and fovea."""

    @property
    def reads_labels(self) -> bool:
        """True for an oracle. No other detector is shown the labels of what it is tested on."""
        return False

    @property
    def requires_fit(self) -> bool:
        """Whether `fit` must be called first, which is so for every detector that has a `fit` of its own."""
        return type(self).fit is not Detector.fit

    def fit(self, samples: Sequence[Sample]) -> Self:
        return self

    def detect(self, sample: Sample) -> Detection:
        """Answer for one photograph. Called from several threads at once."""
        raise NotImplementedError

    def predict(self, inputs: Iterable[Sample | PhotographLike]) -> list[Detection]:
        """Answer for each sample, path or RGB array, in order."""
        self.check_ready()
        if isinstance(inputs, str) or (
            isinstance(inputs, np.ndarray) and inputs.ndim < 4 and inputs.dtype.kind in "uif"
        ):
            raise InputError("predict takes a list of photographs; put a single one in a list")
        return thread_map(lambda item: self.detect(self.as_input(item)), inputs)

    def as_input(self, item: Sample | PhotographLike) -> Sample:
        if isinstance(item, Sample):
            return item if self.reads_labels else Sample(item.photograph)
        return Sample(as_photograph(item))

    def training_log(self) -> dict[str, float | list[float]]:
        """Facts about the last fit, logged with the run as `train_<name>`; a list is a learning curve."""
        return {}

    def stages(self, sample: Sample) -> dict[str, np.ndarray]:
        """Pictures of the method's steps on one photograph, in order, for figures and notebooks."""
        return {}
