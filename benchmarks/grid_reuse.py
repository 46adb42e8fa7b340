"""Zhou's Dsize by M grid from an empty cache, against the same cells sharing nothing. One thread, no stores."""

import tempfile
from pathlib import Path

from benchmarks.harness import Measurement, outlined_photographs, require, threads, timed
from odexp.imaging.field import _working_field
from odexp.runs import schema
from odexp.runs.cache import GB, CacheSettings
from odexp.runs.composition import Composer
from odexp.runs.config import job_settings
from odexp.runs.job import compose_job
from odexp.runs.overrides import parse_overrides
from odexp.runs.plan import Cell, plan_sweep
from odexp.runs.work import Task, run_task

# The paper's own dictionary, with both classifiers as in its tables. The other two would triple the time.
GRID = ["+experiment=lfsa_grid", "budget=paper", "budget.repeats=1", "dictionary=sparse"]


def scores(cells: list[Cell], cache: CacheSettings) -> list[object]:
    """Each cell's scores, or why it didn't apply."""
    found: list[object] = []
    for cell in cells:
        _working_field.cache_clear()
        result = run_task(Task(cell.config, cell.key, 0, cache, threads=1))
        require(not result.failed, f"{cell.name} failed: {result.failed}")
        found.append(result.skipped or [answer.scores for answer in result.answers])
    return found


def run(data_root: Path) -> Measurement:
    name = outlined_photographs(data_root).name
    overrides = parse_overrides([*GRID, f"dataset={name}", f"data_root={data_root}"])
    composer = Composer(overrides.experiment)
    job = job_settings(compose_job(composer, overrides))
    cells = plan_sweep(composer, overrides, job, "paper").cells
    nothing = CacheSettings(None, 0, 0)
    with tempfile.TemporaryDirectory() as folder, threads(1):
        scores(cells[:1], nothing)
        default = CacheSettings(Path(folder), int(job.cache_gb * GB), int(job.memory_cache_gb * GB))
        ours, shared = timed(lambda: scores(cells, default))
        theirs, unshared = timed(lambda: scores(cells, nothing))
    require(shared == unshared, "sharing changed a score")
    count = len(schema.build(cells[0].config["dataset"]))
    work = f"{len(cells)} cells (sparse dictionary, SVM and kNN) on one 70/30 split of {count} photographs of {name}"
    return Measurement(work, "sharing nothing", ours, theirs, "Every score is exactly equal.")
