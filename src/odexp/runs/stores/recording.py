"""Record a cell as an MLflow run: its tags, parameters, metrics, tables, overlays, predictions and model."""

import json
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import yaml
from mlflow.entities import Dataset, DatasetInput, InputTag, Run

from odexp.core.text import spreadsheet_text
from odexp.datasets.predictions_folder import TRAINING
from odexp.datasets.training_record import TrainingRecord
from odexp.evaluation.metrics import LOWER_IS_BETTER
from odexp.evaluation.overlays import overlay
from odexp.evaluation.scoring import count_seen, metric_columns, seen_warning
from odexp.imaging.drawing import encode
from odexp.prediction.folder import write_predictions
from odexp.runs.config.schema import flatten
from odexp.runs.execution.outcome import Outcome
from odexp.runs.planning.cell import Cell
from odexp.runs.planning.planner import caveats, dataset_label
from odexp.runs.stores.models import log_model
from odexp.runs.stores.outlines import OUTLINES, encode_outlines
from odexp.runs.stores.secrets import redact
from odexp.runs.stores.tracking import Tracker

DEPARTURE_TAG = "departure."
"""This starts the name of a tag for each of the method's settings that isn't at its default."""


def cell_tags(cell: Cell) -> dict[str, Any]:
    """Return the tags that say what a cell is, and where its data and code came from."""
    config, partition = cell.config, cell.partition
    tags = config.choices | {
        "protocol": partition.protocol.name,
        "budget": config.budget["name"],
        "synthetic": str(partition.is_synthetic).lower(),
        "dataset_fingerprint": partition.dataset.fingerprint,
        "data_fingerprint": partition.fingerprint,
        "code_version": cell.code_version,
        "odexp.cell": cell.key,
        "odexp.kind": "inner_folds" if config.search_stage.get("inner_folds") else "held_out",
    }
    if cell.departures is None:
        return tags | {"external": "true"}
    return tags | {DEPARTURE_TAG + key: value for key, value in cell.departures.items()}


def start_cell(tracker: Tracker, experiment_id: str, cell: Cell, tags: dict[str, Any] | None = None) -> Run:
    """Start the run of a cell."""
    run = tracker.start_run(experiment_id, cell.name, cell_tags(cell) | (tags or {}))
    log_datasets(tracker, run, [cell])
    return run


def log_datasets(tracker: Tracker, run: Run, cells: list[Cell]) -> None:
    """Fill in MLflow's Dataset column."""
    inputs = []
    for name, cell in {dataset_label(cell.config): cell for cell in cells}.items():
        source = json.dumps({"uri": str(cell.config.dataset.arguments.get("path", name))})
        dataset = Dataset(name, cell.partition.dataset.fingerprint[:8], "local", source)
        inputs.append(DatasetInput(dataset, [InputTag("mlflow.data.context", "eval")]))
    tracker.client.log_inputs(run.info.run_id, inputs)


def finish_cell(tracker: Tracker, run: Run, outcome: Outcome, *, pruned: bool = False) -> Run:
    """Log all that a cell has given, close its run, and return that. A cell counts as done from then on."""
    run_id, config, stop = run.info.run_id, outcome.cell.config.as_plain(), outcome.stopped_by
    params = flatten({key: value for key, value in config.items() if key != "choices"}) | config["choices"]
    with tracker.new_artifacts(run_id) as folder:
        (folder / "config.yaml").write_text(yaml.safe_dump(config, sort_keys=False, allow_unicode=True), "utf-8")
        if not stop:
            _write_results(folder, outcome)
        elif stop.traceback:
            (folder / "traceback.txt").write_text(redact(stop.traceback), "utf-8")
    if stop:
        tags = {"error": redact(stop.failed)} if stop.failed else {"skipped": redact(str(stop.skipped))}
        tracker.log(run_id, params=params, tags=tags)
    else:
        tags, model_id = _log_model(tracker, run, outcome, params)
        if warning := _seen_tag(outcome):
            tags["seen"] = warning
        if pruned:
            tags["pruned"] = f"after {len(outcome.scored_folds)} folds"
        tracker.log(run_id, _metrics(outcome), params, tags, model_id)
    tracker.client.set_terminated(run_id, "FAILED" if "error" in tags else "FINISHED")
    return tracker.client.get_run(run_id)


def _seen_tag(outcome: Outcome) -> str:
    """Say that the model was trained on held-out photographs, or may have been. Of another tool nothing is known."""
    warnings = [seen_warning(outcome.per_image)]
    if outcome.cell.departures is not None and outcome.per_image["seen"].isna().any():
        warnings.append("the model has no full record of the photographs that it was trained on")
    return "; ".join(filter(None, warnings))


def _log_model(
    tracker: Tracker, run: Run, outcome: Outcome, params: dict[str, Any]
) -> tuple[dict[str, str], str | None]:
    """Return the run's tags about its model, and the model's id if it has one."""
    for result in outcome.results.values():
        if result.model_error:
            return {"model_error": result.model_error}, None
        if result.model:
            tags = {"model_trained_on": "everything" if outcome.cell.config.refit else "first fold"}
            if outcome.cell.is_pretrained:
                tags = {"model_trained_on": "nothing in this run"}
            return tags, log_model(tracker, run, result.model, params, tags)
    return {}, None


def _metrics(outcome: Outcome) -> dict[str, float | list[float]]:
    """Return every metric of a run. A list holds a value for each fold, or a learning curve."""
    metrics: dict[str, float | list[float]] = dict(outcome.means)
    by_fold = metric_columns(outcome.per_image).groupby(outcome.per_image["fold"]).mean()
    for name, values in by_fold.items():
        if not (name.startswith(("corrected_", "raters_")) or name.endswith("_radii")):
            metrics[f"fold_{name}"] = values.tolist()
    first = outcome.results[0]
    for name, curve in first.training_log.items():
        metrics[f"train_{name}"] = curve
    for name in first.timings:
        metrics[name] = sum(result.timings.get(name, 0) for result in outcome.results.values())
    metrics["n_photographs"] = outcome.per_image["photograph"].nunique()
    if (n_seen := count_seen(outcome.per_image)) is not None:
        metrics["n_seen"] = n_seen
    metrics["n_splits"] = len(outcome.scored_folds)
    metrics["n_training"] = 0 if outcome.cell.is_pretrained else len(outcome.cell.partition.splits[0].train)
    return metrics | _metrics_by_source(outcome.per_image)


def _metrics_by_source(per_image: pd.DataFrame) -> dict[str, float]:
    """Return the main scores of each member of a mixture, under names such as `dice/drions`."""
    if per_image["source"].nunique() < 2:
        return {}
    metrics = {}
    for source, rows in per_image.groupby("source"):
        plain = re.sub(r"[^\w-]+", "_", str(source))  # MLflow refuses most punctuation.
        for name in ("dice", "cup_dice", "hd95_radii", "vcdr_error", "detection_rate"):
            if name in rows and rows[name].notna().any():
                metrics[f"{name}/{plain}"] = rows[name].mean()
    return metrics


def _write_results(folder: Path, outcome: Outcome) -> None:
    table = outcome.per_image.astype({"seen": "Int64", "glaucoma": "Int64"})
    table["source"] = table["source"].map(spreadsheet_text)
    table.assign(image=table["image"].map(spreadsheet_text)).to_csv(folder / "per_image.csv", index=False)
    answers = (scored.detection for _, scored, *_ in outcome.held_out())
    (folder / OUTLINES).write_bytes(encode_outlines(zip(table["photograph"], answers, strict=True)))
    _write_overlays(folder / "figures", outcome)
    if outcome.cell.config.save_predictions:
        first = [
            (sample.photograph, scored.detection) for sample, scored, repeat, _ in outcome.held_out() if not repeat
        ]
        write_predictions(folder / "predictions", sorted(first, key=lambda pair: pair[0].name))
        seen = TrainingRecord.of([sample.photograph for sample, scored, *_ in outcome.held_out() if scored.seen])
        record = replace(seen, is_complete=bool(table["seen"].notna().all()))
        (folder / "predictions" / TRAINING).write_bytes(record.as_file())


def _write_overlays(folder: Path, outcome: Outcome) -> None:
    """Draw the label and the detection on the best, the median and the worst held-out photograph."""
    folder.mkdir()
    table, held_out = outcome.per_image, list(outcome.held_out())
    metric = "aol" if "aol" in table else "centre_error"
    ranked = table[metric].dropna().sort_values(ascending=metric in LOWER_IS_BETTER, kind="stable").index
    for rank, row in {"best": ranked[0], "median": ranked[len(ranked) // 2], "worst": ranked[-1]}.items():
        sample, scored, *_ = held_out[row]
        caption = f"{rank}: {table['image'][row]}, {metric} {table[metric][row]:.3f}"
        picture = overlay(sample, scored.detection, caption, caveats([outcome.cell]))
        (folder / f"{rank}.jpg").write_bytes(encode(picture))
