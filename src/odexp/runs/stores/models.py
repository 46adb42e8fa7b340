"""Log the model of a run, and get its file back by the run's id."""

import re
import warnings
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from importlib.metadata import distributions
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import mlflow
from mlflow.entities import LoggedModelOutput, Run

from odexp.core.errors import InputError, SettingError
from odexp.runs.config.schema import takes_blueprint
from odexp.runs.stores.tracking import Tracker

_FILE = "model.odexp"
# odexp itself is left out, because it is not on PyPI, where its name could belong to anyone.
_REQUIREMENTS = re.compile(r"mlflow|numpy|numba|opencv[-_].*|onnxruntime.*")


def log_model(tracker: Tracker, run: Run, stored: bytes, params: Mapping[str, Any], tags: Mapping[str, str]) -> str:
    """Log a model under its run's name, and return its id."""
    client, run_id = tracker.client, run.info.run_id
    name = re.sub(r"[/:%\"']", "_", run.info.run_name).replace(".", "\N{MIDDLE DOT}")  # MLflow refuses these.
    model_id = client.create_logged_model(run.info.experiment_id, name, run_id, dict(tags)).model_id
    # MLflow warns that a row's columns are typed Any, and it overrides any filter while it does.
    with TemporaryDirectory(prefix="odexp-") as folder, warnings.catch_warnings(record=True):
        Path(folder, _FILE).write_bytes(stored)
        mlflow.pyfunc.save_model(
            f"{folder}/model",
            mlflow_model=mlflow.models.Model(run_id=run_id, model_id=model_id),
            python_model=str(Path(__file__).with_name("pyfunc_model.py")),
            artifacts={"detector": str(Path(folder, _FILE))},
            model_config={"modules": user_modules(params)},
            pip_requirements=list(_requirements()),
        )
        client.log_model_artifacts(model_id, f"{folder}/model")
        client.log_artifacts(run_id, f"{folder}/model", "model")  # This makes runs:/RUN_ID/model load it.
    client.finalize_logged_model(model_id, "READY")
    client.log_outputs(run_id, [LoggedModelOutput(model_id, 0)])
    return model_id


def user_modules(params: Mapping[str, Any]) -> list[str]:
    """Return the modules outside odexp that a run's model needs."""
    modules = []
    for key, target in params.items():
        is_target = key.startswith("detector.") and key.endswith("._target_")
        if is_target and not target.startswith("odexp.") and not _is_only_for_training(key, params):
            modules.append(re.sub(r":.*|\.\w+$", "", target))
    return modules + re.findall(r"[\w.]+", str(params.get("imports", "")))


def _is_only_for_training(key: str, params: Mapping[str, Any]) -> bool:
    """Say whether a key lies within a blueprint of one of odexp's methods, such as the module of `detector=torch`."""
    parts = key.split(".")
    for depth in range(1, len(parts) - 1):
        owner = params.get(".".join([*parts[:depth], "_target_"]), "")
        with suppress(SettingError):  # A class of an earlier release may have moved, but it had no blueprints.
            if owner.startswith("odexp.") and takes_blueprint(owner, parts[depth]):
                return True
    return False


@cache
def _requirements() -> tuple[str, ...]:
    """Pin whichever builds of the libraries are installed, such as onnxruntime-gpu."""
    return tuple(sorted({f"{d.name}=={d.version}" for d in distributions() if _REQUIREMENTS.fullmatch(d.name or "")}))


def find_run(tracker: Tracker, run_id: str) -> Run:
    try:
        return tracker.client.get_run(run_id)
    except mlflow.MlflowException as error:
        raise InputError(f"Run {run_id} can't be read: {error.message}") from error


def model_bytes(tracker: Tracker, run: Run) -> bytes:
    """Return the file of a run's model."""
    if not run.outputs.model_outputs:
        cause = run.data.tags.get("model_error", "In a sweep, each finished child run has one")
        raise InputError(f"Run {run.info.run_id} ({run.info.run_name}) has no model. {cause}")
    location = tracker.client.get_logged_model(run.outputs.model_outputs[0].model_id).artifact_location
    return tracker.read(location, f"artifacts/{_FILE}")
