"""Open the Optuna store, and give each trial the score, the picture and the link of its MLflow run."""

import tempfile
import warnings
from pathlib import Path
from typing import Literal

import optuna
from mlflow.entities import Run
from optuna.artifacts import FileSystemArtifactStore, upload_artifact
from optuna.storages import RDBStorage
from optuna.trial import TrialState

from odexp.core.errors import InputError, SettingError
from odexp.evaluation.metrics import LOWER_IS_BETTER
from odexp.runs.stores.faults import Guard
from odexp.runs.stores.tracking import FORMAT_VERSION, Tracker
from odexp.runs.stores.workspace import Workspace, sqlite_url

_REMEDY = "Put a backup in its place, or move it away. A sweep's command then writes its studies again from its runs."


def open_storage(workspace: Workspace, url: str | None) -> tuple[RDBStorage, Guard]:
    """Open the working folder's Optuna store, or the one at `url`."""
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    if url is None:
        workspace.create_once(workspace.optuna_db, lambda path: RDBStorage(sqlite_url(path)).engine.dispose())
        guard = Guard(workspace.optuna_db, _REMEDY)
        return guard.call(RDBStorage, sqlite_url(workspace.optuna_db), {"connect_args": {"timeout": 60}}), guard
    guard = Guard(None, _REMEDY)
    try:
        with workspace.lock("create"):
            return guard.call(RDBStorage, url, {"pool_pre_ping": True}), guard
    except Exception as error:  # Each database driver has errors of its own.
        raise SettingError(f"storage={url} can't be opened: {error.__cause__ or error}") from error


class StudyStore:
    def __init__(self, tracker: Tracker, url: str | None) -> None:
        storage, guard = open_storage(tracker.workspace, url)
        self.tracker, self.storage = tracker, guard.around(optuna.storages.get_storage(storage))

    def open(self, name: str, metric: str, parent: Run) -> optuna.Study:
        """Load or create a study of one named metric."""
        direction: Literal["minimize", "maximize"] = "minimize" if metric in LOWER_IS_BETTER else "maximize"
        sampler = optuna.samplers.RandomSampler()
        study = optuna.create_study(
            storage=self.storage, study_name=name, direction=direction, sampler=sampler, load_if_exists=True
        )
        if "format" not in study.user_attrs:
            with warnings.catch_warnings(action="ignore", category=optuna.exceptions.ExperimentalWarning):
                study.set_metric_names([metric])
            study_id = self.storage.get_study_id_from_name(name)
            self._write_note(study_id, "dashboard:", f"[Open the whole sweep in MLflow]({self._link(parent)})")
            study.set_user_attr("mlflow_run_id", parent.info.run_id)
            study.set_user_attr("format", FORMAT_VERSION)
        return study

    def end_trial(self, study: optuna.Study, number: int, run: Run | None) -> None:
        """End a running trial as its run has ended. A trial with no finished run has failed."""
        study_id = self.storage.get_study_id_from_name(study.study_name)
        trial_id = self.storage.get_trial_id_from_study_id_trial_number(study_id, number)
        tags, metrics = (run.data.tags, run.data.metrics) if run else ({}, {})
        (metric,) = study.metric_names or [""]
        if run is None or run.info.status != "FINISHED":
            state, cause = TrialState.FAIL, tags.get("error", "interrupted")
        elif "skipped" in tags or "pruned" in tags or metric not in metrics:
            state, cause = TrialState.PRUNED, tags.get("skipped") or tags.get("pruned") or f"its run has no {metric}"
        else:
            state, cause = TrialState.COMPLETE, None
        if cause:
            self.storage.set_trial_user_attr(trial_id, "error" if state == TrialState.FAIL else "stopped", cause)
        if run:
            note = f"[Open this run in MLflow]({self._link(run)})"
            if seen := tags.get("seen"):
                self.storage.set_trial_user_attr(trial_id, "seen", seen)
                note = f"**Warning: {seen}.**\n\n{note}"
            if picture := self._attach_picture(trial_id, run):
                note += f"\n\n![The median held-out photograph](/artifacts/{study_id}/{trial_id}/{picture})"
            self._write_note(study_id, f"dashboard:{trial_id}:", note)
            self.tracker.log(run.info.run_id, tags={"optuna_study": study.study_name, "optuna_trial": number})
        self.storage.set_trial_state_values(trial_id, state, None if cause else [metrics[metric]])

    def _link(self, run: Run) -> str:
        """Without the query, MLflow shows a run among its pages for language models."""
        return f"{self.tracker.link(run)}?workflowType=machine_learning"

    def _attach_picture(self, trial_id: int, run: Run) -> str | None:
        """Attach the run's median overlay, and return its id among Optuna's artifacts."""
        try:
            picture = self.tracker.read(run.info.artifact_uri, "figures/median.jpg")
        except InputError:  # A cell that failed or didn't apply has none.
            return None
        self.tracker.workspace.trial_figures.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(prefix="odexp-") as folder:
            Path(folder, "median.jpg").write_bytes(picture)
            return upload_artifact(
                artifact_store=FileSystemArtifactStore(self.tracker.workspace.trial_figures),
                file_path=f"{folder}/median.jpg",
                study_or_trial=self.storage.get_trial(trial_id),
                storage=self.storage,
            )

    def _write_note(self, study_id: int, prefix: str, markdown: str) -> None:
        """Store a note as the dashboard does. Its own `save_note` is slow to import, and reads every other note."""
        self.storage.set_study_system_attr(study_id, f"{prefix}note_str:0", markdown)
        self.storage.set_study_system_attr(study_id, f"{prefix}note_ver", 1)
