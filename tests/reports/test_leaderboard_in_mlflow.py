"""The leaderboard's page, as MLflow's artifact viewer shows it in a real browser."""

import re
import shutil
import sys

import pytest

from odexp.cli.main import main
from odexp.runs.archive import stored_runs
from tests.support import SMALL, serving, unused_port


def test_the_pictures_load_inside_the_viewer(working_folder):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not chromium:
        pytest.skip("Chromium is not installed")
    from playwright.sync_api import sync_playwright

    assert main(["detector=walter,lowell", "leaderboard=true", *SMALL, "engine=serial"]) == 0
    cell, port = stored_runs()[0], unused_port()
    experiment = re.search(r"/experiments/(\d+)/", cell.url)[1]
    address = f"http://127.0.0.1:{port}/#/experiments/{experiment}/runs/{cell.tags['mlflow.parentRunId']}"
    ui = [sys.executable, "-m", "odexp", "ui", "--mlflow-port", port, "--optuna-port", unused_port()]
    with serving(ui, port, cwd=working_folder), sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-background-networking"])
        page = browser.new_page(viewport={"width": 1500, "height": 1500})
        page.route(re.compile(r"^https?://(?!127\.0\.0\.1)"), lambda route: route.abort())
        page.set_default_timeout(120_000)
        page.goto(f"{address}/artifacts/leaderboard/index.html")
        pictures = page.frame_locator("iframe").locator("img")
        pictures.last.scroll_into_view_if_needed()
        widths = pictures.evaluate_all("all => Promise.all(all.map(one => one.decode().then(() => one.naturalWidth)))")
        page.screenshot(path=working_folder / "leaderboard.png")
        browser.close()
    assert widths == [1400, 1400]
