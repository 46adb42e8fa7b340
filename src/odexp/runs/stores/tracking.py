"""Open the MLflow store, and start, find and close its runs."""

import getpass
import logging
import os
import sqlite3
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import mlflow
from filelock import Timeout
from mlflow.entities import Experiment, Metric, Param, Run, RunTag
from mlflow.utils.file_utils import local_file_uri_to_path

from odexp import __version__
from odexp.core.errors import InputError, OdexpError, SettingError
from odexp.core.output_folder import OutputFolder
from odexp.runs.stores.faults import Guard
from odexp.runs.stores.secrets import redact
from odexp.runs.stores.sqlite_runs import read_runs
from odexp.runs.stores.workspace import Workspace, sqlite_url

FORMAT_VERSION = 3
"""The version of the tags, parameters and artifacts of runs and studies, which docs/runs.md describes."""

_MLFLOW_DEFAULTS = {
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",  # The guard waits out an outage, but refuses a wrong address at once.
    "MLFLOW_UV_AUTO_DETECT": "false",  # It would copy the user's uv.lock and pyproject.toml into every model.
}
_ARTIFACT_COLUMNS = {"experiments": "artifact_location", "runs": "artifact_uri", "logged_models": "artifact_location"}
_REMEDY = "Put a backup in its place, or move it away to start a new store. The runs' files stay in mlruns/."


class Tracker:
    """The working folder's own MLflow store, or the team's that MLFLOW_TRACKING_URI names.

    With `create=False`, a missing store is an error, and reading needs no write access.
    """

    def __init__(self, workspace: Workspace, *, create: bool = True) -> None:
        for variable, value in _MLFLOW_DEFAULTS.items():
            os.environ.setdefault(variable, value)
        logging.getLogger("mlflow").setLevel(logging.WARNING)
        logging.getLogger("mlflow.utils.environment").setLevel(logging.ERROR)  # Without pip, it warns at every model.
        logging.getLogger("mlflow.store.db.utils").addFilter(_without_traceback)
        self.workspace, server = workspace, _server_address()
        self.uri = server or sqlite_url(workspace.mlflow_db)
        self.is_shared, self.is_web = bool(server), self.uri.startswith(("http://", "https://"))
        self._guard = Guard(None if server else workspace.mlflow_db, _REMEDY)
        self._moves: dict[str, str] = {}
        if not server:
            if not (create or workspace.mlflow_db.exists()):
                raise InputError(f"No runs in {workspace.root}: it has no mlflow.db, and MLFLOW_TRACKING_URI is unset")
            workspace.create_once(workspace.mlflow_db, _create_store)
            self._guard.call(self._follow_move)
        self.client: mlflow.MlflowClient = self._guard.around(mlflow.MlflowClient(self.uri))
        self.folder_id = workspace.identity(create=create)
        self._writer = ""

    def _follow_move(self) -> None:
        """Point our experiments' artifacts at this folder, as MLflow stores their locations as absolute paths."""
        path = self.workspace.mlflow_db
        with closing(sqlite3.connect(path, timeout=60)) as db, db:
            ours = "SELECT experiment_id FROM experiment_tags WHERE key = 'odexp.format'"
            query = f"SELECT artifact_location FROM experiments WHERE experiment_id IN ({ours})"
            for (old,) in db.execute(query).fetchall():
                new = (self.workspace.mlruns / old.rpartition("/")[2]).as_uri()
                if new == old:
                    continue
                if not (os.access(path, os.W_OK) and os.access(path.parent, os.W_OK)):
                    self._moves[f"{old}/"] = f"{new}/"
                    continue
                for table, column in _ARTIFACT_COLUMNS.items():
                    db.execute(
                        f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                        f"WHERE substr({column} || '/', 1, length(:old) + 1) = :old || '/'",
                        {"old": old, "new": new},
                    )

    def experiment_id(self, name: str) -> str:
        """Return the experiment to log to. If a colleague has taken its name, ours gets the user's name added."""
        chosen = os.environ.get("MLFLOW_EXPERIMENT_NAME")
        with self.workspace.lock("create"):
            for candidate in [chosen] if chosen else [name, f"{name} ({_user()}, {self.folder_id[:6]})"]:
                try:
                    found = self.client.get_experiment_by_name(candidate)
                except mlflow.MlflowException as error:
                    if chosen or error.error_code != "PERMISSION_DENIED":
                        raise
                    continue
                if found is None:
                    return self._create_experiment(candidate)
                if self._is_ours(found) or (chosen and not self._is_in_another_folder(found)):
                    return found.experiment_id if found.lifecycle_stage == "active" else self._replace_deleted(found)
        raise SettingError(
            f"The experiment {candidate!r} belongs to another working folder, which would get this one's artifacts. "
            "Set MLFLOW_EXPERIMENT_NAME to a new name, or to an experiment whose artifact location the team shares"
        )

    def _is_ours(self, experiment: Experiment) -> bool:
        if not self.is_shared:
            return True
        if self.is_web:
            return experiment.tags.get("odexp.folder") == self.folder_id
        return experiment.artifact_location.startswith(f"{self.workspace.mlruns.as_uri()}/")

    def _is_in_another_folder(self, experiment: Experiment) -> bool:
        return "odexp.format" in experiment.tags and experiment.artifact_location.startswith("file:")

    def _create_experiment(self, name: str) -> str:
        location = None if self.is_web else (self.workspace.mlruns / f"runs-{uuid.uuid4().hex[:8]}").as_uri()
        # The kind makes MLflow's UI show the runs, and not its pages for language models.
        tags = {"mlflow.experimentKind": "custom_model_development", "odexp.folder": self.folder_id}
        return self.client.create_experiment(name, location, tags | {"odexp.format": str(FORMAT_VERSION)})

    def _replace_deleted(self, deleted: Experiment) -> str:
        """A name can't be used again while its experiment lies in the bin, so that goes back there under another."""
        self.client.restore_experiment(deleted.experiment_id)
        self.client.rename_experiment(deleted.experiment_id, f"{deleted.name} (deleted, {deleted.experiment_id})")
        self.client.delete_experiment(deleted.experiment_id)
        return self._create_experiment(deleted.name)

    def experiments(self) -> list[Experiment]:
        """Return every experiment, the newest first."""
        return _all_pages(self.client.search_experiments)

    def search(self, condition: str, experiment_ids: Sequence[str] | None = None) -> list[Run]:
        """Return every run that matches, the newest first."""
        ids = list(experiment_ids or (experiment.experiment_id for experiment in self.experiments()))
        runs = _all_pages(partial(self.client.search_runs, ids, condition)) if ids else []
        return list({run.info.run_id: run for run in runs}.values())  # A run that starts meanwhile shifts the pages.

    def all_runs(self) -> list[Run]:
        """Return every run that odexp made, the newest first. `client.get_run` adds a run's datasets and model."""
        if self.is_shared:
            return self.search("tags.`odexp.kind` != ''")
        return self._guard.call(read_runs, self.workspace.mlflow_db)

    def is_own(self, run: Run) -> bool:
        """Tell whether this working folder made a run."""
        return not self.is_shared or run.data.tags.get("odexp.folder") == self.folder_id

    def link(self, run: Run) -> str:
        site = self.uri.rstrip("/") if self.is_web else f"http://127.0.0.1:{self.workspace.mlflow_port()}"
        return f"{site}/#/experiments/{run.info.experiment_id}/runs/{run.info.run_id}"

    def read(self, location: str, name: str) -> bytes:
        """Return a file below the artifact location of a run or a model, or raise InputError."""
        uri = self._moved(f"{location}/{name}")
        try:
            if uri.startswith("file:"):
                return Path(local_file_uri_to_path(uri)).read_bytes()
            with tempfile.TemporaryDirectory(prefix="odexp-") as folder:
                download = partial(mlflow.artifacts.download_artifacts, uri, dst_path=folder, tracking_uri=self.uri)
                return Path(self._guard.call(download)).read_bytes()
        except (mlflow.MlflowException, OSError) as error:
            raise InputError(f"{redact(uri)} can't be read: {redact(str(error))}") from error

    def where(self, run: Run, name: str) -> str:
        """Return where a user finds one of a run's files: its path, or else its page on the server."""
        uri = self._moved(f"{run.info.artifact_uri}/{name}")
        if uri.startswith("file:"):
            return local_file_uri_to_path(uri)
        return f"{self.link(run)}/artifacts/{name}"

    def _moved(self, uri: str) -> str:
        return next((new + uri.removeprefix(old) for old, new in self._moves.items() if uri.startswith(old)), uri)

    @contextmanager
    def renewed_artifacts(self, run: Run, command: str, below: str = "") -> Iterator[OutputFolder]:
        """Yield a folder for those files of a run that are written again and again. One that the user edited stays."""
        with ExitStack() as stack:
            if run.info.artifact_uri.startswith("file:"):
                root = Path(self.where(run, ""))
            else:
                root = stack.enter_context(self.new_artifacts(run.info.run_id))
            folder = OutputFolder(root / below, command)
            yield folder
            folder.save()

    @contextmanager
    def new_artifacts(self, run_id: str) -> Iterator[Path]:
        """Yield an empty folder, whose files are added to the run at the end of the block."""
        with tempfile.TemporaryDirectory(prefix="odexp-") as folder:
            yield Path(folder)
            self.client.log_artifacts(run_id, folder)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Close the runs that dead commands left open. At the end of the block, close this command's too."""
        self._writer = f"writer-{uuid.uuid4().hex}"
        own = self.workspace.lock(self._writer)
        with self.workspace.lock("create"):
            for path in self.workspace.folder("locks").glob("writer-*.lock"):
                self._close_runs_of(path.stem)
            own.acquire()
        try:
            yield
        finally:
            own.release()
            with self.workspace.lock("create"):
                self._close_runs_of(self._writer)

    def _close_runs_of(self, writer: str) -> None:
        lock = self.workspace.lock(writer)
        try:
            with lock.acquire(blocking=False):
                for run in self.search(f"tags.`odexp.writer` = '{writer}' AND attributes.status = 'RUNNING'"):
                    self.client.set_terminated(run.info.run_id, "KILLED")
        except Timeout:
            return  # That command is still alive.
        Path(lock.lock_file).unlink(missing_ok=True)

    def start_run(self, experiment_id: str, name: str, tags: Mapping[str, Any]) -> Run:
        own = {"odexp.format": FORMAT_VERSION, "odexp.version": __version__, "mlflow.user": _user()}
        own |= {"odexp.folder": self.folder_id, "odexp.writer": self._writer}
        texts = {key: str(value)[:5000] for key, value in {**own, **tags}.items()}
        return self.client.create_run(experiment_id, tags=texts, run_name=name[:250])

    def reopen(self, run_id: str) -> None:
        self.client.set_tag(run_id, "odexp.writer", self._writer)
        self.client.update_run(run_id, "RUNNING")

    def log(
        self,
        run_id: str,
        metrics: Mapping[str, float | list[float]] | None = None,
        params: Mapping[str, Any] | None = None,
        tags: Mapping[str, Any] | None = None,
        model_id: str | None = None,
    ) -> None:
        """Log all of these in one round trip. A list is logged as steps, and a model shows the metrics too."""
        now = int(time.time() * 1000)
        entries = []
        for name, value in (metrics or {}).items():
            if isinstance(value, list):
                entries += [Metric(name, float(item), now, step) for step, item in enumerate(value)]
            else:
                entries.append(Metric(name, float(value), now, 0, model_id=model_id))
        self.client.log_batch(
            run_id,
            entries,
            [Param(name, str(value)[:6000]) for name, value in (params or {}).items()],
            [RunTag(name, str(value)[:5000]) for name, value in (tags or {}).items()],
        )


def check_format(run: Run) -> int:
    """Return the format version of a run, or refuse one from a newer release."""
    version = int(run.data.tags["odexp.format"])
    if version > FORMAT_VERSION:
        raise OdexpError(f"Run {run.info.run_id} has format {version}, from a newer odexp. Upgrade to read it")
    return version


def _server_address() -> str | None:
    """Return MLFLOW_TRACKING_URI. The login of a web address moves to MLflow's own variables, out of messages."""
    uri = os.environ.get("MLFLOW_TRACKING_URI")
    if uri and (parts := urlsplit(uri)).scheme in ("http", "https") and parts.username:
        os.environ["MLFLOW_TRACKING_USERNAME"] = unquote(parts.username)
        os.environ["MLFLOW_TRACKING_PASSWORD"] = unquote(parts.password or "")
        return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
    return uri or None


def _user() -> str:
    try:
        return os.environ.get("MLFLOW_TRACKING_USERNAME") or getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        return "unknown"


def _all_pages(search: Callable[..., Any]) -> list[Any]:
    page = search(max_results=1000)
    found = list(page)
    while page.token:
        page = search(max_results=1000, page_token=page.token)
        found += page
    return found


def _without_traceback(record: logging.LogRecord) -> bool:
    """MLflow logs whole queries with the errors that it then raises."""
    return not record.exc_info


def _create_store(path: Path) -> None:
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    SqlAlchemyStore(sqlite_url(path), path.parents[1].as_uri()).engine.dispose()
