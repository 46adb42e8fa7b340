"""A model that is trained already, as a method that any protocol can score."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from odexp.core import storage
from odexp.core.errors import InputError, SettingError
from odexp.datasets.sample import Sample
from odexp.detectors.base import Detector, ModelSource
from odexp.detectors.detection import Detection
from odexp.detectors.network.shipped import shipped_model


@dataclass(kw_only=True, eq=False)
class Pretrained(Detector):
    """Answer with a trained model. `fit` only loads it, and ignores the samples.

    Parameters
    ----------
    model : str
        "shipped", or the path of a model file. On the command line it may also name a run.

    Attributes
    ----------
    model_ : Detector
        The model. It is stored with this detector, which then no longer needs the file.

    Examples
    --------
    >>> Pretrained().fit([]).finds
    ('disc', 'cup', 'fovea')
    """

    model: ModelSource = "shipped"

    fitted_attributes = ("model_",)

    @property
    def finds(self) -> tuple[str, ...]:  # type: ignore[override]
        return (self.model_ if self.__sklearn_is_fitted__() else self._load()).finds

    @property
    def learns_from_samples(self) -> bool:
        return False

    def fit(self, samples: Sequence[Sample]) -> Self:
        self.model_ = self._load()
        return self

    def detect(self, sample: Sample) -> Detection:
        return self.model_.detect(sample)

    def stages(self, sample: Sample) -> dict[str, np.ndarray]:
        return self.model_.stages(sample)

    def _load(self) -> Detector:
        if self.model == "shipped":
            return shipped_model()
        model = storage.load(Path(self.model).expanduser())
        if not isinstance(model, Detector) or (model.requires_fit and not model.__sklearn_is_fitted__()):
            raise InputError(f"{self.model} holds no trained model")
        if model.reads_labels:
            raise SettingError(f"{self.model} is an oracle, which reads its answers from the labels")
        return model
