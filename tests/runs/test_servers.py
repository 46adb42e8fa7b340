"""Against real servers, each started here on loopback."""

import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest
import requests

from tests.support import SMALL, Folder, is_gone, listens, serving, unused_port, wait_until

GRID = ["detector=toy", *SMALL, "detector.scale=0.8,1.0,1.2"]
PASSWORD = "hunter2-secret"


def test_dask_gives_the_local_metrics_even_when_a_worker_is_killed(folder, tmp_path):
    pytest.importorskip("distributed")
    local, own_cluster = Folder(tmp_path / "local"), Folder(tmp_path / "own")
    local.run(*GRID)
    own_cluster.run(*GRID, "engine=dask")
    assert own_cluster.scores() == local.scores()

    port, elsewhere = unused_port(), Folder(tmp_path / "workers")
    address = f"tcp://127.0.0.1:{port}"
    loopback = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]
    with ExitStack() as stack:
        stack.enter_context(serving([sys.executable, "-m", "dask", "scheduler", "--port", port, *loopback], port))
        command = [sys.executable, "-m", "dask", "worker", address, "--nthreads", "1", "--no-nanny", *loopback]
        options = {"cwd": elsewhere.path, "env": os.environ | {"TOY_SECONDS": "1"}}
        workers = [stack.enter_context(serving(command, **options)) for _ in range(2)]
        sweep = folder.start(*GRID, "engine=dask", f"engine.address={address}")
        wait_until(lambda: len(elsewhere.fits) >= 3)
        workers[0].kill()
        output = sweep.communicate(timeout=600)[0]
    assert sweep.returncode == 0, output
    assert folder.scores() == local.scores()
    assert not (elsewhere.path / "mlruns").exists() and not folder.fits


@pytest.fixture
def postgres():
    """The URL of a new PostgreSQL server that asks for a password."""
    initdb = shutil.which("initdb") or next(iter(sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))), None)
    if not initdb:
        pytest.skip("PostgreSQL is not installed")
    user = {"user": "nobody"} if hasattr(os, "geteuid") and os.geteuid() == 0 else {}  # it refuses to run as root
    with tempfile.TemporaryDirectory() as home:
        Path(home, "password").write_text(PASSWORD)
        if user:
            shutil.chown(home, **user)
        setup = [initdb, "-D", "db", "-U", "team", "--pwfile", "password", "-A", "scram-sha-256", "--no-sync"]
        subprocess.run(setup, cwd=home, check=True, capture_output=True, **user)
        port = unused_port()
        command = [Path(initdb).with_name("postgres"), "-D", "db", "-h", "127.0.0.1", "-p", port, "-k", home]
        with serving(command, port, cwd=home, **user):
            yield f"postgresql://team:{PASSWORD}@127.0.0.1:{port}/postgres"


def test_a_sweep_logs_to_a_teams_servers_and_shows_no_password(folder, tmp_path, postgres):
    port, home = unused_port(), Folder(tmp_path / "server").path
    command = [sys.executable, "-m", "mlflow", "server", "--host", "127.0.0.1", "--port", port, "--workers", 1]
    with serving(command, port, cwd=home, env=os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}):
        uri = f"http://team:{PASSWORD}@127.0.0.1:{port}"
        output = folder.run(*GRID, f"storage={postgres}", MLFLOW_TRACKING_URI=uri)
        output += folder.run(*GRID, MLFLOW_TRACKING_URI=uri, ODEXP_OPTUNA_STORAGE=postgres)
        assert "already finished" in output
        cells = folder.cells(uri=f"http://127.0.0.1:{port}")
        (study,) = folder.studies(postgres)
        assert sorted(trial.value for trial in study.trials) == sorted(run.data.metrics["aol"] for run in cells)
        assert len(cells) == 3
        output += folder.run("export", cells[0].info.run_id, "--out", "toy.odexp", MLFLOW_TRACKING_URI=uri)
        wrong = postgres.replace(PASSWORD, PASSWORD + "x")
        output += folder.run(*GRID, f"storage={wrong}", status=2, MLFLOW_TRACKING_URI=uri)
    output += folder.run(
        *GRID, f"storage={wrong}", status=1, MLFLOW_TRACKING_URI=uri, MLFLOW_HTTP_REQUEST_MAX_RETRIES="0"
    )
    assert PASSWORD not in output + str(study.user_attrs)
    assert not (folder.path / "mlflow.db").exists() and not (folder.path / "mlruns/optuna.db").exists()
    files = [path for root in (home, folder.path) for path in root.rglob("*") if path.is_file()]
    assert any(path.name == "config.yaml" for path in files)
    assert not [path for path in files if PASSWORD.encode() in path.read_bytes()]


def test_two_users_of_a_server_that_asks_for_logins_outlast_its_outage(folder, tmp_path):
    pytest.importorskip("flask_wtf")
    port, home, second = unused_port(), Folder(tmp_path / "server").path, Folder(tmp_path / "second")
    command = [sys.executable, "-m", "mlflow", "server", "--app-name", "basic-auth", "--host", "127.0.0.1"]
    secrets = {"MLFLOW_FLASK_SERVER_SECRET_KEY": "a key", "MLFLOW_AUTH_ADMIN_PASSWORD": PASSWORD}
    options = {"cwd": home, "env": os.environ | secrets | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}}
    command += ["--port", port, "--workers", 1]
    uris = {name: f"http://{name}:{PASSWORD}@127.0.0.1:{port}" for name in ("admin", "first", "second")}
    words = ["detector=toy", *SMALL, "engine=serial"]
    with serving(command, port, **options):
        for name in ("first", "second"):
            account = {"username": name, "password": PASSWORD}
            requests.post(f"{uris['admin']}/api/2.0/mlflow/users/create", json=account, timeout=60).raise_for_status()
        printed = folder.run(*words, "detector.scale=1,1.5", "leaderboard=true", MLFLOW_TRACKING_URI=uris["first"])
        assert "/artifacts/leaderboard/index.html" in printed and PASSWORD not in printed
        assert list(home.rglob("summary.csv")) and list(home.rglob("leaderboard/examples.pdf"))
        job = second.start(*words, "detector.scale=2", MLFLOW_TRACKING_URI=uris["second"], TOY_SECONDS="1")
        wait_until(lambda: second.fits or job.poll() is not None)
    assert any("doesn't answer" in line for line in job.stdout)
    with serving(command, port, **options):
        assert "held-out photographs" in job.stdout.read() and job.wait() == 0
        second.environment["MLFLOW_TRACKING_URI"] = uris["second"]
        code = "from odexp.runs.archive import stored_runs; print(*(run.model().scale for run in stored_runs()))"
        assert second.python(code) == "2.0\n"


@pytest.fixture
def page():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not chromium:
        pytest.skip("Chromium is not installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-background-networking"])
        page = browser.new_page(viewport={"width": 1500, "height": 950})
        page.route(re.compile(r"^https?://(?!127\.0\.0\.1)"), lambda route: route.abort())
        page.set_default_timeout(120_000)
        yield page
        browser.close()


def shows_picture(page, source):
    page.wait_for_function(
        "source => [...document.images].some(image => image.src.includes(source) && image.naturalWidth == 720)",
        arg=source,
    )


def test_the_ui_shows_runs_figures_and_trials_then_stops(folder, page):
    folder.run(*GRID)
    run = folder.cells()[0]
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        ui = folder.start("ui", "--mlflow-port", port, "--optuna-port", port)
        try:
            runs, trials = (ui.stdout.readline().split()[-1] for _ in range(2))
            family = psutil.Process(ui.pid).children(recursive=True)
            sockets = [c for member in (psutil.Process(ui.pid), *family) for c in member.net_connections()]
            assert {c.laddr.ip for c in sockets if c.status == psutil.CONN_LISTEN} == {"127.0.0.1"}

            page.goto(runs)
            page.get_by_text("synthetic, quick budget: sweep").first.wait_for()
            page.get_by_text(f"synthetic ({run.data.tags['dataset_fingerprint'][:8]})").first.wait_for()
            runs = runs.partition("/#")[0]
            page.screenshot(path=folder.path / "runs.png")
            page.goto(
                f"{runs}/#/experiments/{run.info.experiment_id}/runs/{run.info.run_id}/artifacts/figures/best.jpg"
            )
            page.get_by_text(run.info.run_name).first.wait_for()
            shows_picture(page, "")
            page.screenshot(path=folder.path / "figure.png")
            page.goto(f"{trials}/dashboard/studies/1/trials")
            page.get_by_text("Trial 2").first.wait_for()
            shows_picture(page, "/artifacts/")
            page.screenshot(path=folder.path / "trials.png")
            assert page.locator("img[alt*=median]").first.bounding_box()["width"] >= 600
            page.goto(page.get_by_text("Open this run in MLflow").first.get_attribute("href"))
            page.get_by_text("toy on synthetic").first.wait_for()
            assert page.url.startswith(runs)
        finally:
            ui.send_signal(signal.SIGINT)
        assert ui.wait(60) == 0
    wait_until(lambda: all(map(is_gone, family)), 30)
    assert not any(listens(int(address.rpartition(":")[2])) for address in (runs, trials))
