"""Find discs from Python, with a model from any source."""

import warnings
from collections.abc import Iterable
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import overload

import numpy as np

from odexp.core.errors import InputError, SettingError
from odexp.core.parallel import thread_map
from odexp.detectors.base import Detector
from odexp.imaging.photograph import Photograph, PhotographLike, as_photograph
from odexp.prediction.inputs import find_inputs
from odexp.prediction.result import Prediction, image_name, predict_photograph
from odexp.runs.models import load_model

ModelLike = Detector | str | PathLike[str] | None


@overload
def predict(source: PhotographLike, model: ModelLike = None) -> Prediction: ...  # type: ignore[overload-overlap]
@overload
def predict(source: Iterable[PhotographLike], model: ModelLike = None) -> list[Prediction]: ...
def predict(
    source: PhotographLike | Iterable[PhotographLike], model: ModelLike = None
) -> Prediction | list[Prediction]:
    """Find the optic disc in one photograph, or in many on all cores. Nothing is written to disk.

    Parameters
    ----------
    source : path, array, or a list of them
        A photograph, a folder of them, or a list. An array is (height, width) or (height, width, channels), in RGB
        order. It holds integers, or floats from 0 to 1 or from 0 to 255.
    model : Detector, str or path, optional
        A fitted detector, a run's id, or a file from `odexp export`. The default is the shipped model.

    Returns
    -------
    Prediction, or a list of them for a folder or a list
        Positions and sizes are in the photograph's pixels. In a list, a photograph that can't be read gets the status
        `error`. A notebook shows a prediction as its photograph with the outlines.

    Raises
    ------
    InputError
        If a single photograph can't be read.
    sklearn.exceptions.NotFittedError
        If the model has a `fit` that has not been called.

    Examples
    --------
    >>> import skimage.data
    >>> found = predict(skimage.data.retina())
    >>> found.status, found.eye
    ('ok', 'left')
    """
    detector = as_model(model)
    detector.check_ready()
    if isinstance(source, str | PathLike) and Path(source).is_dir():
        inputs = find_inputs([Path(source)])
        if inputs.passed_over:
            warnings.warn(inputs.note(), stacklevel=2)
        source = inputs.images
    if isinstance(source, Photograph | np.ndarray | str | PathLike) or not isinstance(source, Iterable):
        single = as_photograph(source)
        return replace(predict_photograph(detector, single), photograph=single)

    def prediction_or_error(item: PhotographLike) -> Prediction:
        name = "array"
        try:
            photograph = as_photograph(item)
            name = image_name(photograph)
            return predict_photograph(detector, photograph)
        except InputError as error:
            return Prediction.failure(name, error)

    return thread_map(prediction_or_error, source)


def as_model(model: ModelLike) -> Detector:
    """Return the detector that a `model` argument stands for, if it can answer for new photographs."""
    if model is None:
        from odexp.detectors.network.shipped import shipped_model

        return shipped_model()
    detector = load_model(model) if isinstance(model, str | PathLike) else model
    if not isinstance(detector, Detector):
        raise InputError(f"a {type(model).__name__} is not a model")
    if detector.reads_labels:
        raise SettingError("this model reads the experts' labels, so it can't answer for new photographs")
    return detector
