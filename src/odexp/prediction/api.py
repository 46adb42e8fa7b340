"""Predict for one photograph."""

from odexp.datasets.sample import Sample
from odexp.detectors.base import Detector
from odexp.imaging.photograph import Photograph
from odexp.prediction.result import Prediction


def answer(model: Detector, photograph: Photograph) -> Prediction:
    return Prediction.of(photograph, model.detect(Sample(photograph)))
