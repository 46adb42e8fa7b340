"""Find and outline the optic disc in fundus photographs."""

import os
from importlib import import_module
from typing import Any

__version__ = "0.3.0"

# MLflow and ONNX Runtime report usage unless told otherwise before their import.
os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
os.environ.setdefault("MLFLOW_MODEL_CATALOG_URI", "")
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

# Each name is imported on first use, so that the command line starts at once.
_HOMES = {
    "predict": "odexp.api",
    "Prediction": "odexp.prediction.result",
    "load_model": "odexp.runs.models",
    "load_dataset": "odexp.runs.config.datasets",
    "run": "odexp.experimenting",
    "load_runs": "odexp.experimenting",
    "load_scores": "odexp.experimenting",
    "compare": "odexp.experimenting",
    "Comparison": "odexp.reports.comparison.comparison",
    "Detection": "odexp.detectors.detection",
    "Detector": "odexp.detectors.base",
    "Segmenter": "odexp.detectors.segmenter",
    "CropSegmenter": "odexp.detectors.custom.crop_segmenter",
    "DiscCrops": "odexp.detectors.custom.crops",
    "Sample": "odexp.datasets.sample",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'odexp' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
