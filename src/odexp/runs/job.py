"""Run a whole command. It checks the config, then loads the data, and only then opens the stores."""

import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

from odexp.core.cache import GB, StageCache
from odexp.core.errors import NotInstalled, SettingError
from odexp.core.sharing import using_cache
from odexp.evaluation.metrics import HIGHER_IS_BETTER, LOWER_IS_BETTER
from odexp.evaluation.protocols import OfficialSplit
from odexp.runs.config.composition import Composer, unknown
from odexp.runs.config.overrides import Overrides, parse_overrides
from odexp.runs.config.settings import JobSettings, job_settings
from odexp.runs.execution.dispatch import Dispatcher
from odexp.runs.execution.worker import WorkerSettings
from odexp.runs.models import as_model_file
from odexp.runs.planning.cell import Cell
from odexp.runs.planning.grid import Plan, plan_sweep
from odexp.runs.planning.planner import Planner
from odexp.runs.planning.space import SearchSpace
from odexp.runs.stores.workspace import Workspace

if TYPE_CHECKING:  # MLflow and Optuna are imported only once the config has passed, so that a refusal is quick.
    from odexp.runs.stores.tracking import Tracker
    from odexp.runs.summary import JobSummary

Say = Callable[[str], object]


def run_job(words: Sequence[str], say: Say = print) -> "JobSummary":
    """Run what `odexp WORDS...` runs, in the working folder: a single run, a sweep or a search.

    Parameters
    ----------
    words : list of str
        The overrides, as on the command line.
    say : callable, optional
        It is called with each remark about the data or the settings.

    Returns
    -------
    JobSummary
        The id of the run, a table of its cells, and the best settings.

    Examples
    --------
    >>> sweep = run_job(["detector=structured_forest", "detector.max_depth=2,16"])  # doctest: +SKIP
    >>> sweep.table[["name", "aol"]]  # doctest: +SKIP
    """
    overrides = parse_overrides(words)
    composer = Composer(overrides.experiment)
    job, planner = _with_checked_metrics(job_settings(composer, overrides), say), Planner(composer, as_model_file)
    engine, experiment = job.engine.build(), overrides.experiment or "odexp"

    @contextmanager
    def opened(cells: Sequence[Cell]) -> Iterator[tuple[str, "Tracker", Dispatcher]]:
        _check_overrides_apply(cells, overrides, composer, say)
        for dataset in dict.fromkeys(cell.partition.dataset for cell in cells):
            say(" ".join([f"{dataset.name}: {len(dataset)} photographs.", *dataset.notes]))
        from odexp.runs.stores.tracking import Tracker

        tracker = Tracker(Workspace())
        sizes = int(job.memory_cache_gb * GB), Workspace().cache, int(job.cache_gb * GB)
        with tracker.writing(), Dispatcher(engine, WorkerSettings(uuid.uuid4().hex, *sizes)) as dispatcher:
            yield experiment, tracker, dispatcher

    with using_cache(coordinator_cache(job)):
        if job.search:
            if job.sweep or overrides.swept:
                raise SettingError("A search can't also be a grid sweep")
            space = SearchSpace(planner, job.search, overrides.pinned)
            with opened(space.corners) as stores:
                from odexp.runs.search import run_search

                return run_search(space, job, *stores)
        if job.sweep or overrides.swept:
            plan = _plan(planner, overrides, job, say)
            with opened(plan.cells) as stores:
                from odexp.runs.sweep import run_sweep

                return replace(run_sweep(plan, job, *stores), wants_leaderboard=job.leaderboard)
        cell = planner.single_cell(overrides.pinned)
        with opened([cell]) as stores:
            from odexp.runs.run import run_single

            return run_single(cell, *stores)


def coordinator_cache(job: JobSettings) -> StageCache:
    """Return the cache of the command's own process. It gets little memory, as it only loads labels and draws."""
    return StageCache(int(job.memory_cache_gb * GB / 6), Workspace().cache, int(job.cache_gb * GB))


def _with_checked_metrics(job: JobSettings, say: Say) -> JobSettings:
    """Check the metrics that are to choose a winner, so that none is rewarded for losing hard discs."""

    def checked(key: str, metric: str | None) -> str | None:
        if metric not in (None, *HIGHER_IS_BETTER, *LOWER_IS_BETTER):
            raise unknown(key, metric, HIGHER_IS_BETTER + LOWER_IS_BETTER)
        if metric == "classification_accuracy":
            say(f"{metric} leaves out the discs that no candidate hits, so {key} is accuracy_with_misses.")
            return "accuracy_with_misses"
        return metric

    parts = {name: replace(p, metric=checked(f"sweep.{name}.metric", p.metric)) for name, p in job.sweep.items()}
    if job.search:
        job = replace(job, search=replace(job.search, objective=checked("search.objective", job.search.objective)))
    return replace(job, sweep=parts)


def _plan(planner: Planner, overrides: Overrides, job: JobSettings, say: Say) -> Plan:
    """Plan a sweep. If none of its optional datasets is installed, it runs on synthetic photographs."""
    plan = plan_sweep(planner, overrides, job)
    if not plan.cells and "dataset" in overrides.values:
        raise NotInstalled("\n".join(plan.left_out))
    for reason, count in plan.left_out.items():
        say(f"Skipping {count} cells: {reason}")
    if plan.cells:
        return plan
    say("None of this experiment's datasets is at hand, so it runs on synthetic photographs.")
    return _plan(planner, replace(overrides, values=overrides.values | {"dataset": ["synthetic"]}), job, lambda _: None)


def _check_overrides_apply(cells: Sequence[Cell], overrides: Overrides, composer: Composer, say: Say) -> None:
    """Speak up about any setting that would go unused."""
    used = {"engine"}.union(*(cell.config.choices for cell in cells))
    for key in overrides.values:
        group = key.partition(".")[0]
        if group in composer.groups and group not in used:
            say(f"{key} has no effect: no detector of this run uses a {group}.")
    for cell in cells:
        if "protocol.folds" in overrides.values and isinstance(cell.partition.protocol, OfficialSplit):
            dataset = cell.config.choices["dataset"]
            raise SettingError(f"{dataset} has an official split; protocol.folds needs protocol=kfold")
