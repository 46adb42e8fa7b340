"""Keep a sweep or a search under one parent run, so that a later command can resume it.

The parent's artifact plan.json lists the places of the grid with their cells' keys. A cell is done when it has a
FINISHED child run.
"""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

from filelock import Timeout
from mlflow.entities import Run

from odexp.core.errors import InputError, OdexpError
from odexp.runs.execution.outcome import Outcome
from odexp.runs.planning.cell import Cell
from odexp.runs.planning.grid import GridPosition
from odexp.runs.planning.planner import dataset_label
from odexp.runs.stores.recording import cell_tags, finish_cell, log_datasets, start_cell
from odexp.runs.stores.tracking import Tracker, check_format

_PLAN = "plan.json"


class ParentRun:
    def __init__(self, tracker: Tracker, run: Run, positions: list[GridPosition], *, has_grown: bool) -> None:
        self.tracker, self.run, self.id = tracker, run, run.info.run_id
        self.positions = positions
        """The places of every command that has added to this sweep."""
        self.is_summarised = run.info.status == "FINISHED" and not has_grown
        self.children = tracker.search(f"tags.mlflow.parentRunId = '{self.id}'", [run.info.experiment_id])[::-1]
        """The child runs that have ended, the oldest first."""
        self._started: dict[Cell, Run] = {}

    def finished(self) -> dict[str, Run]:
        """Return the newest finished run of each cell, by the cell's key."""
        return {run.data.tags["odexp.cell"]: run for run in self.children if run.info.status == "FINISHED"}

    def start(self, cell: Cell, tags: dict[str, Any] | None = None) -> Run:
        if not self._started:
            self.tracker.reopen(self.id)
            self.is_summarised = False
        own = {"mlflow.parentRunId": self.id} | (tags or {})
        self._started[cell] = start_cell(self.tracker, self.run.info.experiment_id, cell, own)
        return self._started[cell]

    def finish(self, outcome: Outcome, *, pruned: bool = False) -> Run:
        self.children.append(finish_cell(self.tracker, self._started[outcome.cell], outcome, pruned=pruned))
        return self.children[-1]


@contextmanager
def open_parent(
    tracker: Tracker, experiment: str, positions: Sequence[GridPosition], cells: list[Cell]
) -> Iterator[ParentRun]:
    """Continue the sweep that these places belong to, or start another. It is locked until the block ends."""
    experiment_id = tracker.experiment_id(experiment)
    with tracker.workspace.lock("sweeps"):
        run, stored = _sweep_to_continue(tracker, experiment_id, positions)
        if run is None:
            run = _start_parent(tracker, experiment_id, experiment, cells)
        try:
            lock = tracker.workspace.lock(run.info.run_id).acquire(blocking=False)
        except Timeout:
            raise OdexpError(f"This sweep (run {run.info.run_id}) is already running in another process") from None
        merged = list({position.label: position for position in [*stored, *positions]}.values())
        has_grown = len(merged) > len(stored)
        if has_grown:
            with tracker.new_artifacts(run.info.run_id) as folder:
                (folder / _PLAN).write_text(json.dumps([asdict(position) for position in merged]))
    with lock:
        yield ParentRun(tracker, run, merged, has_grown=has_grown)


def _sweep_to_continue(
    tracker: Tracker, experiment_id: str, positions: Sequence[GridPosition]
) -> tuple[Run | None, list[GridPosition]]:
    """Find a sweep that shares some of these places, and has the same cell in each of them.

    A longer or a shorter grid thus continues a sweep, while changed data, settings or code never mix with it.
    """
    keys = {position.label: position.key for position in positions}
    ours = f"tags.`odexp.kind` = 'sweep' AND tags.`odexp.folder` = '{tracker.folder_id}'"
    for run in tracker.search(ours, [experiment_id]):
        try:
            stored = [GridPosition(**fields) for fields in json.loads(tracker.read(run.info.artifact_uri, _PLAN))]
        except (InputError, ValueError, TypeError):  # It has another format, or was killed as it began.
            continue
        agreements = [position.key == keys[position.label] for position in stored if position.label in keys]
        if agreements and all(agreements):
            check_format(run)
            return run, stored
    return None, []


def _start_parent(tracker: Tracker, experiment_id: str, experiment: str, cells: list[Cell]) -> Run:
    first, *others = map(cell_tags, cells)
    shared = {k: v for k, v in first.items() if not k.startswith("odexp.") and all(o.get(k) == v for o in others)}
    datasets = ", ".join(dict.fromkeys(dataset_label(cell.config) for cell in cells))
    name = f"{datasets[:150]}, {first['budget']} budget: {'sweep' if experiment == 'odexp' else experiment}"
    run = tracker.start_run(experiment_id, name, shared | {"odexp.kind": "sweep"})
    log_datasets(tracker, run, cells)
    return run
