"""Where the rows of a batch come from."""

from typing import Protocol

from odexp.core.fingerprint import code_fingerprint, fingerprint
from odexp.datasets.training_record import TrainingRecord
from odexp.detectors.base import Detector
from odexp.imaging.photograph import FilePhotograph
from odexp.prediction.result import Prediction, predict_photograph


class Predictor(Protocol):
    """A model, or the rows of another predictions folder."""

    description: str
    """Says in the gallery where the outlines come from."""
    needs_photographs: bool
    """False if the outlines exist already, together with their corrections."""
    training: TrainingRecord
    """What the model was trained on, so that a score of these predictions can be marked."""

    def key(self, image: str) -> str:
        """Return a digest of all that decides an image's row, apart from the photograph itself."""

    def predict(self, photograph: FilePhotograph) -> Prediction:
        """Return a photograph's prediction. Several threads call this at once."""


class ModelPredictor:
    """Run a fitted model on each photograph."""

    needs_photographs = True

    def __init__(self, model: Detector, description: str) -> None:
        self.model = model
        self.description = description
        self.training = model.training_record()
        self._key = fingerprint(model, code_fingerprint(Prediction.__module__))

    def key(self, image: str) -> str:
        return self._key

    def predict(self, photograph: FilePhotograph) -> Prediction:
        return predict_photograph(self.model, photograph)
