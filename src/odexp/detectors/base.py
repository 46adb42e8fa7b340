"""The contract of every method: it is fitted on labelled samples, and then turns a photograph into a Detection."""

from collections.abc import Iterable, Sequence
from os import PathLike
from typing import Annotated, ClassVar, Self

import numpy as np

from odexp.core.errors import InputError
from odexp.core.estimator import Estimator
from odexp.core.parallel import thread_map
from odexp.datasets.sample import Sample
from odexp.detectors.detection import Detection
from odexp.imaging.photograph import PhotographLike, as_photograph

ModelSource = Annotated[str, "model"]
"""The annotation for a parameter that names a trained model: "shipped", a file's path or a run's id."""


class Detector(Estimator):
    """The base class of every method that finds the optic disc.

    A subclass writes `detect`, and also `fit` if it learns. It is usually a ``@dataclass(kw_only=True, eq=False)``
    whose fields are its parameters. Any detector can serve as the locator of a `Segmenter`.

    Attributes
    ----------
    finds : tuple of str
        What the method gives besides a centre, and is therefore scored on: any of "disc", "cup" and "fovea".

    Examples
    --------
    >>> class Brightest(Detector):
    ...     finds = ()
    ...     def detect(self, sample):
    ...         grey = sample.photograph.decode().pixels.mean(axis=2)
    ...         row, column = np.unravel_index(grey.argmax(), grey.shape)
    ...         return Detection(centre=(column, row))
    >>> photograph = np.zeros((60, 80, 3), np.uint8)
    >>> photograph[20, 50] = 255
    >>> Brightest().predict([photograph])[0].centre
    (50.0, 20.0)
    """

    finds: ClassVar[tuple[str, ...]] = ("disc",)

    @property
    def reads_labels(self) -> bool:
        """Whether this is an oracle. No other detector is shown the labels of what it is tested on."""
        return False

    @property
    def requires_fit(self) -> bool:
        """Whether `fit` must be called first, which is so for every detector that has a `fit` of its own."""
        return type(self).fit is not Detector.fit

    def fit(self, samples: Sequence[Sample]) -> Self:
        """Learn from labelled samples.

        Parameters
        ----------
        samples : sequence of Sample
            The training photographs, each with its labels in `truth`.

        Returns
        -------
        Detector
            This detector, now fitted.
        """
        return self

    def detect(self, sample: Sample) -> Detection:
        """Return the answer for one photograph, in its own pixels. Several threads call this at once."""
        raise NotImplementedError

    def predict(self, inputs: Iterable[Sample | PhotographLike]) -> list[Detection]:
        """Find the disc in each of several photographs.

        Parameters
        ----------
        inputs : iterable of Sample, path or ndarray
            The photographs. An array is RGB, of shape (height, width, 3).

        Returns
        -------
        list of Detection
            One answer for each photograph, in the same order and in that photograph's own pixels.

        Raises
        ------
        sklearn.exceptions.NotFittedError
            If the detector has a `fit` that has not been called.
        """
        self.check_ready()
        is_one_picture = isinstance(inputs, np.ndarray) and inputs.ndim < 4 and inputs.dtype.kind in "uif"
        if is_one_picture or isinstance(inputs, str | PathLike):
            raise InputError("predict takes a list of photographs; put a single one in a list")
        return thread_map(lambda item: self.detect(self.as_input(item)), inputs)

    def as_input(self, item: Sample | PhotographLike) -> Sample:
        """Return a photograph as the sample that `detect` may see, which has labels only for an oracle."""
        if isinstance(item, Sample):
            return item if self.reads_labels else Sample(item.photograph)
        return Sample(as_photograph(item))

    def training_log(self) -> dict[str, float | list[float]]:
        """Return facts about the last fit, which a run logs as `train_<name>`. A list is a learning curve."""
        return {}

    def stages(self, sample: Sample) -> dict[str, np.ndarray]:
        """Return named pictures of the method's steps on one photograph, in order, for figures and notebooks."""
        return {}
