"""The contract of every method: it is fitted on labelled samples, and then turns a photograph into a Detection."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from os import PathLike
from typing import Annotated, Any, ClassVar, Self

import numpy as np

from odexp.core.errors import InputError
from odexp.core.estimator import Estimator
from odexp.core.parallel import thread_map
from odexp.datasets.sample import Dataset, Sample
from odexp.datasets.training_record import TrainingRecord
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
    trained_on_ : TrainingRecord
        Perceptual hashes of the photographs that `fit` was given. It is set for every subclass, after its `fit`.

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

    @property
    def learns_from_samples(self) -> bool:
        """Whether `fit` learns from its samples itself, and doesn't merely hand them to another detector."""
        return self.requires_fit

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

    def built_on(self) -> list["Detector"]:
        """Return the trained models whose weights `fit` starts from. What they were trained on then counts as seen."""
        return []

    def training_record(self) -> TrainingRecord:
        """Return what this model, those that it was built on and those that it holds were trained on.

        Returns
        -------
        TrainingRecord
            Its `has_seen` tells that of any photograph. It is incomplete if a model was saved by odexp 0.2 or earlier.
        """
        records = [part.training_record() for part in _detectors_among(vars(self).values())]
        if self.learns_from_samples and self.__sklearn_is_fitted__():
            records.append(vars(self).get("trained_on_", TrainingRecord(is_complete=False)))
        return TrainingRecord.merged(records)

    def _run_fit(self, fit: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        if not self.learns_from_samples:
            return fit(self, *args, **kwargs)
        # The photographs are read first, so that a damaged one can't cost a finished training.
        record = _record_of(next(iter([*args, *kwargs.values()]), ()))
        result = fit(self, *args, **kwargs)
        self.trained_on_ = TrainingRecord.merged([record, *(model.training_record() for model in self.built_on())])
        return result


def _record_of(samples: Any) -> TrainingRecord:
    """Return the record of what `fit` was given. An iterator can't be looked at without using it up."""
    if isinstance(samples, Dataset):
        samples = samples.samples
    if isinstance(samples, Collection) and all(isinstance(sample, Sample) for sample in samples):
        return TrainingRecord.of([sample.photograph for sample in samples])
    return TrainingRecord(is_complete=False)


def _detectors_among(values: Iterable[Any]) -> Iterator[Detector]:
    """Yield the values that are detectors, and the detectors in those that are lists, tuples or dicts."""
    for value in values:
        if isinstance(value, Detector):
            yield value
        elif isinstance(value, list | tuple):
            yield from _detectors_among(value)
        elif isinstance(value, dict):
            yield from _detectors_among(value.values())
