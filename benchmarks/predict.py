"""Time the whole `odexp predict` command, with its start-up, masks and gallery, against PVBM's model as a command."""

import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import pvbm
from benchmarks.harness import BenchmarkError, Measurement, outlined_photographs, require, timed
from odexp.core.machine import core_count
from odexp.datasets.published import idrid_centres
from odexp.datasets.sample import Sample

REPEATS = 3
LEAST_AGREEMENT = 0.9


def command(module: Sequence[str], files: Sequence[str], out: Path) -> pd.DataFrame:
    """Each call writes a new folder, since odexp would keep an earlier call's rows."""
    folder = tempfile.mkdtemp(dir=out)
    words = [sys.executable, "-m", *module, "--out", folder, *files]
    done = subprocess.run(words, cwd=Path(__file__).parents[1], capture_output=True, text=True, check=False)
    if done.returncode:
        raise BenchmarkError(f"{module[0]} failed:\n{done.stderr[-2000:]}")
    return pd.read_csv(Path(folder, "results.csv"))[["disc_x", "disc_y"]]


def compare(samples: Sequence[Sample], name: str) -> Measurement:
    files, peer = [sample.name for sample in samples], ["benchmarks.pvbm", "--model", str(pvbm.model_file())]
    with tempfile.TemporaryDirectory() as folder:
        ours, found = timed(lambda: command(["odexp", "predict"], files, Path(folder)), REPEATS)
        theirs, peer_found = timed(lambda: command(peer, files, Path(folder)))
    apart = np.linalg.norm(found - peer_found, axis=1) / [sample.truth.radius for sample in samples]
    agreement = float(np.mean(apart < 0.5))
    note = f"The two centres are within half a disc radius in {agreement:.0%} of the photographs."
    require(agreement >= LEAST_AGREEMENT, note)
    work = f"{len(files)} photographs of {name}, the whole command, on {core_count()} cores"
    return Measurement(work, "PVBM", ours, theirs, note)


def run_drions(data_root: Path) -> Measurement:
    dataset = outlined_photographs(data_root)
    return compare(dataset.samples, dataset.name)


def run_idrid(data_root: Path) -> Measurement:
    dataset = idrid_centres.load(data_root / "IDRiD")
    return compare([sample for sample in dataset.samples if sample.split == "test"], dataset.name)
