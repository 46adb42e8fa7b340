"""Serve MLflow's UI and Optuna's dashboard on loopback."""

import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from socketserver import ThreadingMixIn
from typing import Any
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer, make_server

import optuna_dashboard
from optuna.artifacts import FileSystemArtifactStore

from odexp.core.errors import OdexpError
from odexp.runs.stores.secrets import redact
from odexp.runs.stores.studies import open_storage
from odexp.runs.stores.tracking import Tracker
from odexp.runs.stores.workspace import Workspace

HOST = "127.0.0.1"
_LINK_TO_RUN = re.compile(rb"http://127\.0\.0\.1:\d+(?=/#/experiments/)")


def free_port(wanted: int) -> int:
    """Return the wanted port, or any free one if that is taken."""
    try:
        with socket.create_server((HOST, wanted)) as probe:
            return probe.getsockname()[1]
    except OSError:
        return free_port(0) if wanted else 0


@contextmanager
def mlflow_ui(workspace: Workspace, port: int) -> Iterator[tuple[str, Callable[[], bool]]]:
    """Yield the address of the newest runs, and a test of whether the server still runs. A team's is not started."""
    tracker = Tracker(workspace, create=False)
    newest = tracker.client.search_runs(
        [experiment.experiment_id for experiment in tracker.experiments()],
        f"tags.`odexp.folder` = '{tracker.folder_id}'",
        max_results=1,
    )
    # Without the query, MLflow opens on its pages for language models.
    page = f"/#/experiments/{newest[0].info.experiment_id}/runs" if newest else "/#/experiments"
    page += "?workflowType=machine_learning"
    if tracker.is_web:
        yield tracker.uri.rstrip("/") + page, lambda: True
        return
    workspace.remember_mlflow_port(port)
    # The address goes by the environment, where other users can't read its password. One worker and no job
    # runner start five times sooner, in a seventh of the memory.
    settings = {"MLFLOW_BACKEND_STORE_URI": tracker.uri, "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    command = [sys.executable, "-m", "mlflow", "server", "--host", HOST, "--port", str(port), "--workers", "1"]
    with tempfile.TemporaryFile("w+") as log:
        server = subprocess.Popen(
            [*command, "--no-serve-artifacts", "--default-artifact-root", workspace.mlruns.as_uri()],
            env=os.environ | settings,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        try:
            while not _answers(port):
                if server.poll() is not None:
                    log.seek(0)
                    raise OdexpError(f"The MLflow UI didn't start:\n{redact(log.read()[-2000:])}")
                time.sleep(0.2)
            yield f"http://{HOST}:{port}{page}", lambda: server.poll() is None
        finally:
            _stop_with_children(server)


def _answers(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def _stop_with_children(process: subprocess.Popen[bytes]) -> None:
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/T", "/F", "/PID", str(process.pid)], check=False, capture_output=True)
    else:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    process.wait()


class _Threaded(ThreadingMixIn, WSGIServer):
    daemon_threads = True


class _Quiet(WSGIRequestHandler):
    def log_message(self, format: str, *args: Any) -> None:
        pass


@contextmanager
def optuna_ui(workspace: Workspace, storage_url: str | None, port: int, mlflow_page: str) -> Iterator[str]:
    """Yield the dashboard's address. The links in its notes lead to wherever MLflow is served now."""
    figures = FileSystemArtifactStore(workspace.trial_figures)
    dashboard = optuna_dashboard.wsgi(open_storage(workspace, storage_url)[0], artifact_store=figures)
    site = mlflow_page.partition("/#")[0].encode()

    def app(environ: dict[str, Any], start_response: Callable[..., Any]) -> Iterable[bytes]:
        if not environ["PATH_INFO"].startswith("/api/"):
            return dashboard(environ, start_response)

        def start_without_length(status: str, headers: list[tuple[str, str]], *error: Any) -> Any:
            return start_response(status, [pair for pair in headers if pair[0] != "Content-Length"], *error)

        return [_LINK_TO_RUN.sub(site, b"".join(dashboard(environ, start_without_length)))]

    with make_server(HOST, port, app, _Threaded, _Quiet) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://{HOST}:{server.server_port}"
        finally:
            server.shutdown()
