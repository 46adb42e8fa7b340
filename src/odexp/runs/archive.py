"""Read finished runs back, as plain objects for reports and notebooks. They show only what each run recorded."""

import io
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
import yaml
from mlflow.entities import Run

from odexp.core.output_folder import OutputFolder
from odexp.datasets.sample import Dataset, Sample
from odexp.detectors.base import Detector
from odexp.detectors.detection import Detection
from odexp.evaluation.protocols import Split
from odexp.prediction.folder import read_predictions
from odexp.runs.config.cell_config import CellConfig
from odexp.runs.config.schema import Spec
from odexp.runs.models import load_model
from odexp.runs.planning.cell import CellBuilder
from odexp.runs.stores import format_1
from odexp.runs.stores.names import RunFinder, is_scored, is_sweep
from odexp.runs.stores.outlines import OUTLINES, decode_outlines
from odexp.runs.stores.recording import DEPARTURE_TAG
from odexp.runs.stores.tracking import Tracker, check_format
from odexp.runs.stores.workspace import Workspace

_TEXT_COLUMNS = dict.fromkeys(("image", "photograph", "source", "patient", "labels"), str)


class StoredRun:
    """A run, as `stored_runs` returns it.

    Attributes
    ----------
    id, name, url : str
        Its id, its name and its page in MLflow.
    status : str
        It is "finished", "failed", "skipped", "pruned", "killed" or "running".
    format : int
        The version of the format in which it is stored.
    started : int
        When it started, in milliseconds since 1970.
    metrics : dict of str to float
    params, tags : dict of str to str
        These hold text, as MLflow does. `config` has the parameters in their own types.
    """

    def __init__(self, tracker: Tracker, run: Run) -> None:
        self._tracker, self._run, self.format = tracker, run, check_format(run)
        self.id: str = run.info.run_id
        self.name: str = run.info.run_name
        self.started: int = run.info.start_time
        self.metrics: dict[str, float] = run.data.metrics
        self.params: dict[str, str] = run.data.params
        self.tags: dict[str, str] = run.data.tags
        self.status: str = next((tag for tag in ("skipped", "pruned") if tag in self.tags), run.info.status.lower())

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

    def renewed_artifacts(self, command: str, below: str) -> AbstractContextManager[OutputFolder]:
        """Yield a folder whose files are added to the run at the end of the block."""
        return self._tracker.renewed_artifacts(self._run, command, below)

    def where(self, name: str) -> str:
        """Return the path of one of the run's files, or else its page on the server."""
        return self._tracker.where(self._run, name)

    def history(self, metric: str) -> list[float]:
        """Return a metric's value at each of its steps, such as a learning curve."""
        steps = self._tracker.client.get_metric_history(self.id, metric)
        return [entry.value for entry in sorted(steps, key=lambda entry: entry.step)]

    @cached_property
    def config(self) -> dict[str, Any]:
        """The resolved config."""
        text = self._read("config.yaml").decode()
        return yaml.safe_load(format_1.upgraded_config(text) if self.format == 1 else text)

    @cached_property
    def per_image(self) -> pd.DataFrame:
        """The scores, with a row for each held-out photograph and repeat."""
        file = io.BytesIO(self._read("per_image.csv"))
        # Only an empty cell is missing, since a photograph or a dataset may be called NA.
        return pd.read_csv(file, dtype=_TEXT_COLUMNS, keep_default_na=False, na_values=[""])

    @cached_property
    def changes(self) -> dict[str, str] | None:
        """The method's settings that were not at their shipped defaults when it ran, or None for another tool.

        The defaults are those of the run's own budget, dictionary and classifier, with the default locator.
        """
        if "external" in self.tags:
            return None
        if self.format == 1:
            return format_1.departures(self._run)
        return {k.removeprefix(DEPARTURE_TAG): v for k, v in self.tags.items() if k.startswith(DEPARTURE_TAG)}

    def model(self) -> Detector:
        """Load the run's model."""
        return load_model(self.id)

    def dataset(self) -> Dataset:
        """Load the run's dataset. This raises NotInstalled if the files are not where the run found them."""
        return Spec.of(self.config["dataset"], "dataset").build()

    def held_out_dataset(self) -> Spec:
        """Return what loads the dataset from which the run's held-out photographs came."""
        return Spec.of(self.config["protocol"].get("test") or self.config["dataset"], "dataset")

    def answered(self) -> set[str]:
        """Return the digests of the held-out photographs for which `answers` works."""
        if self.format >= 3 or "external" in self.tags:
            return set(self.per_image["photograph"])
        if self.tags.get("model_trained_on") == "first fold":
            return set(self.per_image["photograph"][self.per_image["fold"] == 0])
        return set()

    def answers(self, samples: dict[str, Sample]) -> dict[str, Detection]:
        """Return the run's answers for some held-out samples. Both are by the digests in `per_image`."""
        if self.format >= 3:
            return decode_outlines(self._read(OUTLINES), samples)
        # Earlier formats kept no outlines, so the tool's folder or the first fold's model answers again.
        if "external" in self.tags:
            folder = Path(self.params["detector.predictions"])
            found = read_predictions(folder, [sample.photograph for sample in samples.values()])
        else:
            found = self.model().predict(samples.values())
        return dict(zip(samples, found, strict=True))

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
    finder = RunFinder(tracker)
    runs = finder.children(*finder.find(parent_id)) if parent_id else finder.own_runs
    return [StoredRun(tracker, run) for run in runs if is_scored(run)]


@dataclass(eq=False)
class NamedRuns:
    runs: list[StoredRun] = field(default_factory=list)
    """The finished runs on held-out photographs, in the order in which they were named."""
    left_out: dict[StoredRun, str] = field(default_factory=dict)
    """The others that were named, with the reason that they have no such scores."""


def named_runs(words: Iterable[str]) -> NamedRuns:
    """Return the runs that these ids or names stand for. A sweep stands for its cells, and a search for its winner."""
    tracker = Tracker(Workspace(), create=False)
    finder, named = RunFinder(tracker), NamedRuns()
    found: dict[str, Run] = {}
    for word in words:
        for run in finder.find(word):
            found.setdefault(run.info.run_id, run)
            if is_sweep(run):
                found |= {cell.info.run_id: cell for cell in _cells(run, finder.children(run))}
    for run in found.values():
        if reason := _why_unscored(run):
            named.left_out[StoredRun(tracker, run)] = reason
        elif not is_sweep(run):
            named.runs.append(StoredRun(tracker, run))
    return named


def _cells(sweep: Run, children: list[Run]) -> list[Run]:
    """Return a run of each cell in the order of the grid: its finished one, or else its last attempt."""
    if winner := sweep.data.tags.get("winner_run_id"):
        return [run for run in children if run.info.run_id == winner]
    attempts = [run for run in reversed(children) if run.data.tags["odexp.kind"] == "held_out"]
    by_key = {run.data.tags["odexp.cell"]: run for run in [*attempts, *filter(is_scored, attempts)]}
    return list(by_key.values())


def _why_unscored(run: Run) -> str:
    tags = run.data.tags
    if is_sweep(run):
        is_cut_short = run.info.status in ("RUNNING", "KILLED")
        return "This sweep has not finished, so only its finished cells count." if is_cut_short else ""
    if "error" in tags:
        return f"It failed: {tags['error']}"
    if run.info.status != "FINISHED":
        return "It has not finished."
    if "skipped" in tags:
        return f"It was skipped: {tags['skipped']}"
    if tags["odexp.kind"] != "held_out":
        return "It is a search's trial, which was scored on training photographs. Name the search itself."
    return ""


def listed_runs(words: Sequence[str] = ()) -> list[StoredRun]:
    """Return the named runs, with the cells of the named sweeps, or else all of this folder's, whatever their state."""
    tracker = Tracker(Workspace(), create=False)
    finder = RunFinder(tracker)
    runs = [run for word in words for run in finder.find(word)] if words else finder.own_runs
    if words:
        runs += [child for run in filter(is_sweep, runs) for child in finder.children(run)]
    return [StoredRun(tracker, run) for run in {run.info.run_id: run for run in runs}.values()]


def patients_of(photographs: pd.Index, runs: Iterable[StoredRun]) -> pd.Series:
    """Return the patient of each of these photographs. In a run of odexp 0.2 or earlier, each stands for itself."""
    rows = pd.concat(run.per_image for run in runs).reindex(columns=["photograph", "patient"])
    known = rows.dropna().groupby("photograph")["patient"].first()
    return photographs.to_series().map(lambda photograph: known.get(photograph, photograph))
