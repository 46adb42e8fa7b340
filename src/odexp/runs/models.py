"""Load a model, from a run or from a file. Every command and function that takes a model comes here."""

import io
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from odexp.core import storage
from odexp.core.errors import InputError
from odexp.detectors.base import Detector

if TYPE_CHECKING:
    from odexp.runs.planning.planner import ModelFile


def load_model(source: str | PathLike[str]) -> Detector:
    """Load a fitted detector.

    Parameters
    ----------
    source : str or path
        A file that `odexp export` wrote, or a run of the working folder: its id, the start of that, or its name.

    Returns
    -------
    Detector
        The model. If its class is your own, import that module first; only this folder's own runs do so for you.

    Examples
    --------
    >>> model = load_model("mine.odexp")  # doctest: +SKIP
    >>> (detection,) = model.predict(["eye.jpg"])  # doctest: +SKIP
    """
    if Path(source).is_file():
        model = storage.load(Path(source))
    else:
        file = io.BytesIO(run_model_file(str(source), import_own_modules=True))
        file.name = f"The model of run {source}"
        model = storage.load(file)
    if not isinstance(model, Detector):
        raise InputError(f"{source} holds no model")
    return model


def run_model_file(name: str, *, import_own_modules: bool = False) -> bytes:
    """Return the content of a run's model file."""
    _, content, modules = _model_of_run(name)
    if import_own_modules:
        for module in modules:
            storage.import_user_module(module)
    return content


def as_model_file(source: str) -> "ModelFile":
    """Return the file of a model that a setting names. A run's model is copied out of the store."""
    from odexp.runs.planning.planner import ModelFile
    from odexp.runs.stores.workspace import Workspace

    if source == "shipped" or Path(source).expanduser().is_file():
        return ModelFile(source)
    workspace, (run_id, content, modules) = Workspace(), _model_of_run(source)
    path = workspace.folder("models") / f"{run_id}.odexp"
    workspace.create_once(path, lambda partial: partial.write_bytes(content))
    return ModelFile(str(path), modules)


def _model_of_run(name: str) -> tuple[str, bytes, list[str]]:
    """Return a run's id, its model's file, and the modules that may be imported for it."""
    if name.endswith(".odexp"):
        raise InputError(f"{name} does not exist")
    # MLflow takes a second to import, which a model file doesn't need.
    from odexp.runs.stores.models import model_bytes, user_modules
    from odexp.runs.stores.names import RunFinder
    from odexp.runs.stores.tracking import Tracker
    from odexp.runs.stores.workspace import Workspace

    try:
        tracker = Tracker(Workspace(), create=False)
        run, *others = RunFinder(tracker).find(name)
    except InputError as error:
        raise InputError(f"{name} is neither a model file nor one run. {error}") from error
    if others:
        raise InputError(f"{name} has {len(others) + 1} runs. Choose one by its id, which odexp runs shows")
    # The user named the modules of their own run when they started it.
    modules = user_modules(run.data.params) if tracker.is_own(run) else []
    return run.info.run_id, model_bytes(tracker, run), modules
