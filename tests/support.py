"""Drives the real command line in a folder of its own, and reads both stores back."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import psutil

from odexp.runs.config.composition import Composer
from odexp.runs.config.overrides import parse_overrides
from odexp.runs.config.settings import job_settings
from odexp.runs.planning.grid import plan_sweep
from odexp.runs.planning.planner import Planner

PROJECT = Path(__file__).parents[1]
SMALL = ["dataset.n_images=6", "dataset.width=240", "dataset.height=180"]

TOY_DETECTOR = """
import os, time
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
import numpy as np
from odexp import Detection, Segmenter
from odexp.core.errors import NotApplicable
from odexp.core.estimator import Positive
from odexp.imaging.shapes import circle

@dataclass(kw_only=True, eq=False)
class Toy(Segmenter):
    scale: Positive = 1.0
    mode: Literal["mean", "median"] = "mean"
    shift: float = 0.0

    def fit_outline(self, samples):
        with open("fits.log", "a") as log:
            log.write(" ".join([str(self.scale), *(s.photograph.fingerprint for s in samples)]) + "\\n")
        time.sleep(float(os.environ.get("TOY_SECONDS", 0)))
        if Path(f"raise-{self.scale}").exists():
            raise RuntimeError("asked to fail")
        if Path(f"die-{self.scale}").exists():
            os._exit(9)
        if self.scale > 50:
            raise NotApplicable("far too large")
        self.radius_ = getattr(np, self.mode)([s.truth.radius for s in samples]) * self.scale + self.shift

    def outline(self, photograph, point):
        return Detection(centre=point, disc=circle(point, self.radius_))
"""


class Folder:
    def __init__(self, path):
        self.path = path
        self.write("toy.py", TOY_DETECTOR)
        self.write("conf/detector/toy.yaml", "_target_: toy.Toy\nlocator: ${locator}\nscale: 1.0\nmode: mean\n")
        self.environment = {k: v for k, v in os.environ.items() if not k.startswith(("MLFLOW_TRACKING", "ODEXP_OPT"))}

    def write(self, name, text):
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).write_text(text, "utf-8")

    def start(self, *words, **environment):
        return subprocess.Popen(
            [sys.executable, "-m", "odexp", *map(str, words)],
            cwd=self.path,
            env=self.environment | environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def run(self, *words, status=0, **environment):
        process = self.start(*words, **environment)
        output = process.communicate(timeout=1500)[0]
        assert process.returncode == status, output
        return output

    def python(self, code, *arguments):
        command = [sys.executable, "-c", code, *map(str, arguments)]
        done = subprocess.run(command, cwd=self.path, env=self.environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    @property
    def fits(self):
        log = self.path / "fits.log"
        return [line.split() for line in log.read_text().splitlines()] if log.exists() else []

    def client(self, uri=None):
        import mlflow

        from odexp.runs.stores.workspace import sqlite_url

        return mlflow.MlflowClient(uri or sqlite_url(self.path / "mlflow.db"))

    def runs(self, status=None, uri=None):
        client = self.client(uri)
        runs = client.search_runs([experiment.experiment_id for experiment in client.search_experiments()])
        return [run for run in runs if status in (None, run.info.status)]

    def cells(self, status="FINISHED", uri=None):
        return [run for run in self.runs(status, uri) if "odexp.cell" in run.data.tags]

    def scores(self, uri=None):
        """Each finished cell's name and metrics, less the timings."""
        return sorted(
            (run.info.run_name, sorted((k, v) for k, v in run.data.metrics.items() if "seconds" not in k))
            for run in self.cells(uri=uri)
        )

    def studies(self, url=None):
        import optuna

        from odexp.runs.stores.workspace import sqlite_url

        storage = url or sqlite_url(self.path / "mlruns/optuna.db")
        return [optuna.load_study(study_name=name, storage=storage) for name in optuna.get_all_study_names(storage)]

    def artifact(self, run, name):
        from urllib.parse import urlsplit
        from urllib.request import url2pathname

        return Path(url2pathname(urlsplit(run.info.artifact_uri).path), name)

    def moved_to(self, path):
        shutil.move(self.path, path)
        return Folder(path)


def planned(*words):
    """The plan of the sweep that `odexp WORDS...` would run."""
    overrides = parse_overrides(words)
    composer = Composer(overrides.experiment)
    return plan_sweep(Planner(composer), overrides, job_settings(composer, overrides))


def wait_until(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def unused_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def serving(command, port=None, **options):
    """A process of the test's own, ended with its children afterwards."""
    process = psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options)
    try:
        if port:
            wait_until(lambda: listens(port) or process.poll() is not None)
            assert process.poll() is None, command
        yield process
    finally:
        for member in [] if is_gone(process) else [*process.children(recursive=True), process]:
            if not is_gone(member):
                member.kill()
        process.wait()
