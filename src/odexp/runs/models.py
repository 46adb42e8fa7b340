"""Load a model, from a run's id or from a file. Every command and function that takes a model comes here."""

import io
import re
from os import PathLike
from pathlib import Path

from odexp.core import storage
from odexp.core.errors import InputError
from odexp.detectors.base import Detector


def load_model(source: str | PathLike[str]) -> Detector:
    """Load a fitted detector.

    Parameters
    ----------
    source : str or path
        The id of a run in the working folder's store, or a file that `odexp export` wrote.

    Returns
    -------
    Detector
        The model. If its class is your own, import that module first; only this folder's own runs do so for you.

    Examples
    --------
    >>> model = load_model("mine.odexp")  # doctest: +SKIP
    >>> (detection,) = model.predict(["eye.jpg"])  # doctest: +SKIP
    """
    if Path(source).exists():
        model = storage.load(Path(source))
    else:
        file = io.BytesIO(run_model_file(str(source), import_own_modules=True))
        file.name = f"The model of run {source}"
        model = storage.load(file)
    if not isinstance(model, Detector):
        raise InputError(f"{source} holds no model")
    return model


def run_model_file(run_id: str, *, import_own_modules: bool = False) -> bytes:
    """Return the content of a run's model file."""
    if not _is_run_id(run_id):
        raise InputError(f"{run_id} is neither a model file nor a run's id (32 hexadecimal digits)")
    # MLflow takes a second to import, which a model file doesn't need.
    from odexp.runs.stores.models import find_run, model_bytes, user_modules
    from odexp.runs.stores.tracking import Tracker
    from odexp.runs.stores.workspace import Workspace

    tracker = Tracker(Workspace(), create=False)
    run = find_run(tracker, run_id)
    if import_own_modules and tracker.is_own(run):  # The user named these modules when they started the run.
        for module in user_modules(run.data.params):
            storage.import_user_module(module)
    return model_bytes(tracker, run)


def as_model_file(source: str) -> str:
    """Turn a run's id into the path of a copy of its model, since workers can't read the stores."""
    if not _is_run_id(source):
        return source
    from odexp.runs.stores.workspace import Workspace

    workspace, content = Workspace(), run_model_file(source)
    path = workspace.folder("models") / f"{source}.odexp"
    workspace.create_once(path, lambda partial: partial.write_bytes(content))
    return str(path)


def _is_run_id(text: str) -> bool:
    return re.fullmatch(r"[0-9a-f]{32}", text) is not None
