"""Find the runs that a user means by an id, the start of an id, or a name."""

import difflib
import re
from collections.abc import Sequence
from datetime import datetime
from functools import cached_property

from mlflow.entities import Run

from odexp.core.errors import InputError
from odexp.runs.stores.models import find_run
from odexp.runs.stores.tracking import Tracker

_MOST_CANDIDATES = 10


class RunFinder:
    """Look up several words with one reading of the store."""

    def __init__(self, tracker: Tracker) -> None:
        self._tracker = tracker

    @cached_property
    def own_runs(self) -> list[Run]:
        """Every run of this working folder, the newest first."""
        if not self._tracker.is_shared:
            return self._all_runs
        # In format 1 only a sweep names its folder, so a single run of then is kept.
        folders = {run.info.run_id: run.data.tags.get("odexp.folder") for run in self._all_runs}

        def folder_of(run: Run) -> str | None:
            return folders[run.info.run_id] or folders.get(run.data.tags.get("mlflow.parentRunId"))

        return [run for run in self._all_runs if folder_of(run) in (self._tracker.folder_id, None)]

    @cached_property
    def _all_runs(self) -> list[Run]:
        return self._tracker.all_runs()

    def find(self, word: str) -> list[Run]:
        """Return the one run or sweep that a word names or, for the name of a method, all its finished runs.

        The word is tried as an id, a run's name, an experiment file's name, a method's name and the start of an id.
        """
        if not re.fullmatch(r"[0-9a-f]{32}", word):
            runs = self._look_up(word)
            if len(runs) > 1:
                return runs
            word = runs[0].info.run_id
        run = find_run(self._tracker, word)  # Unlike the list of all runs, this says where its model is.
        if "odexp.kind" not in run.data.tags:
            raise InputError(f"Run {word} was not made by odexp")
        return [run]

    def _look_up(self, word: str) -> list[Run]:
        named = [run for run in self.own_runs if run.info.run_name == word]
        named = named or [run for run in self.own_runs if experiment_of(run) == word]
        if named:
            return _only([run for run in named if run.info.status == "FINISHED" or is_sweep(run)] or named, word)
        of_method = [run for run in self.own_runs if is_scored(run) and run.data.tags["detector"] == word]
        if of_method:
            by_name: dict[str, list[Run]] = {}
            for run in of_method:
                by_name.setdefault(run.info.run_name, []).append(run)
            return [run for alike in by_name.values() for run in _only(alike, word)]
        if word and (started := [run for run in self._all_runs if run.info.run_id.startswith(word)]):
            return _only(started, word)
        raise InputError(f"No run has the id or the name {word!r}. {self._hint(word)}odexp runs lists them all")

    def children(self, sweep: Run) -> list[Run]:
        """Return the runs of a sweep or a search, the newest first."""
        sweep_id = sweep.info.run_id
        if not self._tracker.is_shared:
            return [run for run in self._all_runs if run.data.tags.get("mlflow.parentRunId") == sweep_id]
        return self._tracker.search(f"tags.mlflow.parentRunId = '{sweep_id}'", [sweep.info.experiment_id])

    def _hint(self, word: str) -> str:
        names = {experiment_of(run) or run.data.tags["detector"] for run in self.own_runs}
        close = difflib.get_close_matches(word, names | {run.info.run_name for run in self.own_runs})
        return f"Did you mean {' or '.join(map(repr, close))}? " if close else ""


def is_sweep(run: Run) -> bool:
    return run.data.tags["odexp.kind"] == "sweep"


def is_scored(run: Run) -> bool:
    """Tell whether a run has finished on held-out photographs. A search's trials never see those."""
    return run.data.tags["odexp.kind"] == "held_out" and run.info.status == "FINISHED"


def experiment_of(run: Run) -> str:
    """Return the name of a sweep's experiment file, or "sweep" if it had none. Any other run gives nothing."""
    return run.info.run_name.rpartition(" budget: ")[2] if is_sweep(run) else ""


def _only(runs: Sequence[Run], word: str) -> list[Run]:
    if len(runs) == 1:
        return list(runs)
    lines = [f"{word!r} fits {len(runs)} runs. Name those that you mean by their ids, or by the start of each:"]
    for run in runs[:_MOST_CANDIDATES]:
        started = datetime.fromtimestamp(run.info.start_time / 1000)
        lines.append(f"  {run.info.run_id}  {started:%Y-%m-%d %H:%M:%S}  {run.info.run_name}")
    if len(runs) > _MOST_CANDIDATES:
        lines.append(f"  and {len(runs) - _MOST_CANDIDATES} older ones")
    raise InputError("\n".join(lines))
