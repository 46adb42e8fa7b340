"""List stored runs, and their scores for each photograph, as tables."""

from collections.abc import Mapping, Sequence
from datetime import datetime

import pandas as pd

from odexp.core.errors import SettingError
from odexp.core.text import without_spreadsheet_mark
from odexp.evaluation.catalogue import METRICS
from odexp.reports.conditions import dataset_name, method_name, scored_dataset
from odexp.runs.archive import StoredRun

_FACTS = (
    *("run_id", "name", "kind", "status", "started", "method", "dataset", "trained_on", "protocol", "budget", "seed"),
    *("synthetic", "seen", "message", "sweep_id"),
)
_KINDS = {"held_out": "run", "inner_folds": "trial", "sweep": "sweep"}
_COUNTS = ("n_photographs", "n_seen", "fit_seconds", "seconds_per_photograph")


def runs_frame(runs: Sequence[StoredRun]) -> pd.DataFrame:
    """Return a row for each run: what it is, then its metrics, then the settings that differ between these runs."""
    facts = pd.DataFrame(map(_facts, runs), columns=_FACTS)
    logged = set().union(*(run.metrics for run in runs))
    metrics = {name: [run.metrics.get(name) for run in runs] for name in (*METRICS, *_COUNTS) if name in logged}
    params = pd.DataFrame([run.params for run in runs])
    varied = [key for key in params if "." in key and not key.endswith("_target_") and params[key].nunique() > 1]
    settings = {key: _as_numbers(params[key]) for key in sorted(varied)}
    return pd.concat([facts, pd.DataFrame(metrics, dtype=float), pd.DataFrame(settings)], axis="columns")


def _facts(run: StoredRun) -> dict[str, object]:
    tags = run.tags
    facts: dict[str, object] = {name: tags.get(name) for name in ("protocol", "budget", "seen")}
    facts |= {
        "run_id": run.id,
        "name": run.name,
        "kind": _KINDS[tags["odexp.kind"]],
        "status": run.status,
        "started": datetime.fromtimestamp(run.started // 1000),
        "synthetic": tags.get("synthetic") == "true",
        "message": tags.get("error") or tags.get("skipped") or tags.get("model_error"),
        "sweep_id": tags.get("mlflow.parentRunId"),
    }
    if run.params:  # A sweep has none, and neither has a run that is still going.
        facts |= {"method": method_name(run), "dataset": scored_dataset(run), "seed": int(run.params["seed"])}
        facts["trained_on"] = dataset_name(run) if "protocol.test" in tags else None
    return facts


def _as_numbers(texts: pd.Series) -> pd.Series:
    try:
        return pd.to_numeric(texts)
    except ValueError:
        return texts


def matching(runs: Sequence[StoredRun], filters: Mapping[str, str]) -> list[StoredRun]:
    """Keep the runs in which each key has one of the values that its text lists, with commas between them."""
    described = {run: run.params | run.tags | _facts(run) for run in runs} if filters else {}
    for key in filters:
        if runs and not any(key in facts for facts in described.values()):
            raise SettingError(f"No run has a setting or a tag {key!r}. Try detector, dataset, seed, status or kind")
    wanted = {key: {_plain(value) for value in [text, *text.split(",")]} for key, text in filters.items()}

    def fits(run: StoredRun, key: str) -> bool:
        # A cross-dataset run is found under both its datasets, and a user's folder under "folder" too.
        values = [described[run].get(key), run.tags.get(key)]
        return any(_plain(str(value)) in wanted[key] for value in values if value is not None)

    return [run for run in runs if all(fits(run, key) for key in filters)]


def _plain(text: str) -> str:
    """Give 1 and 1.0, and true and True, one spelling."""
    return text.lower().removesuffix(".0").replace("null", "none")


def scores_frame(runs: Sequence[StoredRun]) -> pd.DataFrame:
    """Return the runs' rows of per_image.csv, each with its run's id, method and seed."""
    frames = []
    for run in runs:
        about = pd.DataFrame({"run_id": run.id, "method": method_name(run), "seed": int(run.params["seed"])}, [0])
        rows = about.merge(run.per_image, how="cross")
        rows["source"] = rows["source"].fillna(scored_dataset(run)).map(without_spreadsheet_mark)
        frames.append(rows.assign(image=rows["image"].map(without_spreadsheet_mark)))
    return pd.concat(frames, ignore_index=True)
