"""Read finished runs back, as plain objects for reports and notebooks. They show only what each run recorded."""

import io
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
import yaml
from mlflow.entities import Run

from odexp.datasets.sample import Dataset
from odexp.detectors.base import Detector
from odexp.evaluation.protocols import Split
from odexp.runs.config.cell_config import CellConfig
from odexp.runs.config.schema import Spec
from odexp.runs.models import load_model
from odexp.runs.planning.cell import CellBuilder
from odexp.runs.stores import format_1
from odexp.runs.stores.recording import DEPARTURE_TAG
from odexp.runs.stores.tracking import Tracker, check_format
from odexp.runs.stores.workspace import Workspace


class StoredRun:
    """A finished run, as `stored_runs` returns it.

    Attributes
    ----------
    id, name, url : str
        Its id, its name and its page in MLflow.
    started : int
        When it started, in milliseconds since 1970.
    metrics : dict of str to float
    params, tags : dict of str to str
        These hold text, as MLflow does. `config` has the parameters in their own types.
    """

    def __init__(self, tracker: Tracker, run: Run) -> None:
        self._tracker, self._run, self._format = tracker, run, check_format(run)
        self.id: str = run.info.run_id
        self.name: str = run.info.run_name
        self.started: int = run.info.start_time
        self.metrics: dict[str, float] = run.data.metrics
        self.params: dict[str, str] = run.data.params
        self.tags: dict[str, str] = run.data.tags

    @property
    def url(self) -> str:
        return self._tracker.link(self._run)

    @contextmanager
    def artifact(self, name: str) -> Iterator[Path]:
        """Yield a local copy of a logged file, such as figures/worst.jpg."""
        with tempfile.TemporaryDirectory(prefix="odexp-") as folder:
            path = Path(folder, Path(name).name)
            path.write_bytes(self._read(name))
            yield path

    @cached_property
    def config(self) -> dict[str, Any]:
        """The resolved config."""
        text = self._read("config.yaml").decode()
        return yaml.safe_load(format_1.upgraded_config(text) if self._format == 1 else text)

    @cached_property
    def per_image(self) -> pd.DataFrame:
        """The scores, with a row for each held-out photograph and repeat."""
        text_columns = dict.fromkeys(("image", "photograph", "source"), str)
        return pd.read_csv(io.BytesIO(self._read("per_image.csv")), converters=text_columns)

    @cached_property
    def changes(self) -> dict[str, str] | None:
        """The method's settings that were not at their shipped defaults when it ran, or None for another tool.

        The defaults are those of the run's own budget, dictionary and classifier, with the default locator.
        """
        if "external" in self.tags:
            return None
        if self._format == 1:
            return format_1.departures(self._run)
        return {k.removeprefix(DEPARTURE_TAG): v for k, v in self.tags.items() if k.startswith(DEPARTURE_TAG)}

    def model(self) -> Detector:
        """Load the run's model."""
        return load_model(self.id)

    def dataset(self) -> Dataset:
        """Load the run's dataset. This raises NotInstalled if the files are not where the run found them."""
        return Spec.of(self.config["dataset"], "dataset").build()

    def splits(self) -> list[Split]:
        """Make the run's splits again. Its model was trained on the first, unless `model_trained_on` says otherwise."""
        # The splits don't depend on the method, whose parameters may have changed since.
        config = CellConfig.of(self.config | {"detector": {"_target_": "odexp.Detector"}})
        return CellBuilder().partition(config).splits

    def _read(self, name: str) -> bytes:
        return self._tracker.read(self._run.info.artifact_uri, name)


def stored_runs(parent_id: str | None = None) -> list[StoredRun]:
    """Return the finished runs on held-out photographs that this working folder has made, the newest first.

    Parameters
    ----------
    parent_id : str, optional
        The id of a sweep's parent run. Only its cells are returned, whoever made them.

    Returns
    -------
    list of StoredRun
        A cell that didn't apply is among them, with the tag `skipped` and no metrics.

    Examples
    --------
    >>> best = max(stored_runs(), key=lambda run: run.metrics.get("aol", 0))  # doctest: +SKIP
    >>> best.per_image["aol"].describe()  # doctest: +SKIP
    """
    tracker = Tracker(Workspace(), create=False)
    condition = "tags.`odexp.kind` = 'held_out' AND attributes.status = 'FINISHED'"
    if parent_id:
        runs = tracker.search(f"{condition} AND tags.mlflow.parentRunId = '{parent_id}'")
    elif tracker.is_shared:
        runs = _own_runs(tracker, tracker.search(condition))
    else:
        runs = tracker.search(condition)
    return [StoredRun(tracker, run) for run in runs]


def _own_runs(tracker: Tracker, runs: list[Run]) -> list[Run]:
    """Leave out colleagues' runs. In format 1 only a sweep names its folder, so a single run of then is kept."""
    sweeps = tracker.search("tags.`odexp.kind` = 'sweep'")
    folders = {sweep.info.run_id: sweep.data.tags["odexp.folder"] for sweep in sweeps}

    def folder_of(run: Run) -> str | None:
        return run.data.tags.get("odexp.folder") or folders.get(run.data.tags.get("mlflow.parentRunId"))

    return [run for run in runs if folder_of(run) in (tracker.folder_id, None)]


def more_artifacts(run_id: str) -> AbstractContextManager[Path]:
    """Yield an empty folder, whose files are added to a run at the end of the block."""
    return Tracker(Workspace(), create=False).new_artifacts(run_id)
