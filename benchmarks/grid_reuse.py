"""Zhou's Dsize by M grid from an empty cache, against the same cells sharing nothing. One thread, no stores."""

import tempfile
from pathlib import Path

from benchmarks.harness import Measurement, outlined_photographs, require, threads, timed
from odexp.core.cache import GB
from odexp.imaging.field import _working_field
from odexp.runs.config.composition import Composer
from odexp.runs.config.overrides import parse_overrides
from odexp.runs.config.settings import job_settings
from odexp.runs.execution.worker import Worker, WorkerSettings
from odexp.runs.planning.cell import Cell
from odexp.runs.planning.grid import plan_sweep
from odexp.runs.planning.planner import Planner

GRID = ["+experiment=lfsa_grid", "budget=paper", "budget.repeats=1", "dictionary=sparse", "classifier=svm"]


def scores(cells: list[Cell], settings: WorkerSettings) -> list[object]:
    """Return each cell's scores, or why it didn't apply."""
    found: list[object] = []
    worker = Worker(settings)
    for cell in cells:
        _working_field.cache_clear()
        result = worker.run(cell, 0, threads=1)
        require(not result.failed, f"{cell.name} failed: {result.failed}")
        found.append(result.skipped or [scored.scores for scored in result.scored])
    return found


def run(data_root: Path) -> Measurement:
    name = outlined_photographs(data_root).name
    overrides = parse_overrides([*GRID, f"dataset={name}", f"data_root={data_root}"])
    composer = Composer(overrides.experiment)
    job = job_settings(composer, overrides)
    cells = plan_sweep(Planner(composer), overrides, job).cells
    nothing = WorkerSettings("unshared", 0, None, 0)
    with tempfile.TemporaryDirectory() as folder, threads(1):
        scores(cells[:1], nothing)
        default = WorkerSettings("shared", int(job.memory_cache_gb * GB), Path(folder), int(job.cache_gb * GB))
        ours, shared = timed(lambda: scores(cells, default))
        theirs, unshared = timed(lambda: scores(cells, nothing))
    require(shared == unshared, "sharing changed a score")
    count = len(cells[0].partition.dataset)
    work = f"{len(cells)} cells (sparse dictionary, SVM) on one 70/30 split of {count} photographs of {name}"
    return Measurement(work, "sharing nothing", ours, theirs, "Every score is exactly equal.")
