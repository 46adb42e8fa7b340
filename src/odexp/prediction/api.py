"""`odexp.predict`: discs for paths and arrays."""

import warnings
from collections.abc import Iterable
from os import PathLike, fspath
from pathlib import Path
from typing import overload

import numpy as np

from odexp.core import storage
from odexp.core.errors import InputError, SettingError
from odexp.core.parallel import thread_map
from odexp.datasets.sample import Sample
from odexp.detectors.base import Detector
from odexp.imaging.photograph import Photograph, PhotographLike, as_photograph
from odexp.prediction.inputs import find_inputs
from odexp.prediction.result import Prediction, image_name

ModelLike = Detector | str | PathLike[str] | None


@overload
def predict(source: PhotographLike, model: ModelLike = None) -> Prediction: ...  # type: ignore[overload-overlap]
@overload
def predict(source: Iterable[PhotographLike], model: ModelLike = None) -> list[Prediction]: ...
def predict(
    source: PhotographLike | Iterable[PhotographLike], model: ModelLike = None
) -> Prediction | list[Prediction]:
    """Find the optic disc in one photograph, a path or an RGB array, or in each of a list or folder, on all cores.

    `model` is a fitted detector, such as `odexp.load_model(run_id)`, or a file from `odexp export`; by default, the
    shipped model. One photograph that can't be read raises InputError. In a list it gets the status `error`.
    """
    detector = as_model(model)
    if isinstance(source, str | PathLike) and Path(source).is_dir():
        inputs = find_inputs([Path(source)])
        if inputs.passed_over:
            warnings.warn(inputs.note(), stacklevel=2)
        source = inputs.images
    if isinstance(source, Photograph | np.ndarray | str | PathLike) or not isinstance(source, Iterable):
        return answer(detector, as_photograph(source))

    def answer_or_error(item: PhotographLike) -> Prediction:
        name = "array"
        try:
            photograph = as_photograph(item)
            name = image_name(photograph)
            return answer(detector, photograph)
        except InputError as error:
            return Prediction.failure(name, error)

    return thread_map(answer_or_error, source)


def as_model(model: ModelLike) -> Detector:
    if model is None:
        from odexp.detectors.network.shipped import shipped_model

        return shipped_model()
    detector = storage.load(Path(model)) if isinstance(model, str | PathLike) else model
    if not isinstance(detector, Detector):
        name = fspath(model) if isinstance(model, str | PathLike) else type(model).__name__
        raise InputError(f"{name} is not a model")
    if detector.reads_labels:
        raise SettingError("this model reads the experts' labels, so it can't answer for new photographs")
    return detector


def answer(model: Detector, photograph: Photograph) -> Prediction:
    return Prediction.of(photograph, model.detect(Sample(photograph)))
