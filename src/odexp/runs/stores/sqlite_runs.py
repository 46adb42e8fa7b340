"""Read all the runs of the working folder's own store at once, several times as fast as MLflow's search does."""

import math
import sqlite3
from contextlib import closing
from pathlib import Path

from mlflow.entities import Run, RunData, RunInfo

_RUNS = """
    SELECT run_uuid, CAST(experiment_id AS TEXT), user_id, status, start_time, end_time, runs.lifecycle_stage,
        artifact_uri, runs.name
    FROM runs JOIN experiments USING (experiment_id)
    WHERE runs.lifecycle_stage = 'active' AND experiments.lifecycle_stage = 'active'
        AND run_uuid IN (SELECT run_uuid FROM tags WHERE key = 'odexp.kind')
    ORDER BY start_time DESC, run_uuid
"""


def read_runs(path: Path) -> list[Run]:
    """Return odexp's runs that are not in the bin, the newest first. They lack their inputs and outputs."""
    with closing(sqlite3.connect(path, timeout=60)) as db:
        db.execute("BEGIN")  # A run that finishes meanwhile is then seen either before or after.
        runs = {info[0]: Run(RunInfo(*info), RunData()) for info in db.execute(_RUNS)}
        for table in ("params", "tags"):
            for run_id, key, value in db.execute(f"SELECT run_uuid, key, value FROM {table}"):
                if run_id in runs:
                    getattr(runs[run_id].data, table)[key] = value
        for run_id, key, value, is_nan in db.execute("SELECT run_uuid, key, value, is_nan FROM latest_metrics"):
            if run_id in runs:
                runs[run_id].data.metrics[key] = math.nan if is_nan else value
    return list(runs.values())
