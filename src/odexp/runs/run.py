"""Run one cell by itself."""

import pandas as pd
from mlflow.entities import Run

from odexp.runs.execution.dispatch import Dispatcher
from odexp.runs.planning.cell import Cell
from odexp.runs.planning.planner import caveats
from odexp.runs.stores.recording import finish_cell, start_cell
from odexp.runs.stores.tracking import Tracker
from odexp.runs.summary import JobSummary, run_row


def run_single(cell: Cell, experiment: str, tracker: Tracker, dispatcher: Dispatcher) -> JobSummary:
    run = start_cell(tracker, tracker.experiment_id(experiment), cell)
    (outcome,) = dispatcher.outcomes([cell], on_start=lambda _: None)
    return summary_of_run(finish_cell(tracker, run, outcome), cell)


def summary_of_run(run: Run, cell: Cell) -> JobSummary:
    table = pd.DataFrame([run_row(run)])
    return JobSummary(run.info.run_id, table, caveats([cell]), 1, run.info.run_name, run.data.metrics)
