"""Let MLflow load and serve a model without pickle. This file is logged beside it, and needs odexp installed."""

from pathlib import Path
from typing import Any

import mlflow

import odexp
from odexp.core.storage import import_user_module


class DiscModel(mlflow.pyfunc.PythonModel):
    def load_context(self, context: Any) -> None:
        for module in context.model_config["modules"]:  # Whoever loads an MLflow model has chosen to run its code.
            import_user_module(module)
        self.detector = odexp.load_model(Path(context.artifacts["detector"]))

    def predict(self, context: Any, model_input: list[str], params: Any = None) -> list[dict[str, Any]]:
        """Take the paths of photographs, and return rows with the columns of results.csv."""
        return [result.row() for result in odexp.predict(model_input, model=self.detector)]


mlflow.models.set_model(DiscModel())
