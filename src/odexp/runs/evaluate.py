"""Score another tool's predictions, as a run that can stand beside odexp's own."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from odexp.core.errors import SettingError
from odexp.core.parallel import thread_map
from odexp.core.sharing import using_cache
from odexp.datasets.training_record import TrainingRecord
from odexp.detectors.base import Detector
from odexp.evaluation.protocols import NoTraining
from odexp.evaluation.scoring import score_detection
from odexp.prediction.folder import read_predictions
from odexp.runs.config.cell_config import cell_config
from odexp.runs.config.composition import Composer, Settings
from odexp.runs.config.overrides import parse_overrides
from odexp.runs.config.schema import Spec
from odexp.runs.config.settings import job_settings
from odexp.runs.execution.outcome import Outcome
from odexp.runs.execution.worker import FoldResult
from odexp.runs.job import coordinator_cache
from odexp.runs.planning.cell import Cell, CellBuilder
from odexp.runs.planning.planner import dataset_label
from odexp.runs.run import summary_of_run
from odexp.runs.stores.recording import finish_cell, start_cell
from odexp.runs.stores.tracking import Tracker
from odexp.runs.stores.workspace import Workspace
from odexp.runs.summary import JobSummary


@dataclass(kw_only=True, eq=False)
class ExternalTool(Detector):
    """This stands in the run's config for the tool whose predictions were read from a folder."""

    predictions: Path


def evaluate_folder(folder: Path, words: Sequence[str], name: str) -> JobSummary:
    """Score a dataset's official test split, or else all of it. A protocol in `words` chooses the photographs."""
    overrides = parse_overrides(words)
    if "dataset" not in overrides.pinned or overrides.swept:
        raise SettingError("Name the one dataset that the predictions are for, as in dataset=drions")
    composer = Composer(overrides.experiment)
    with using_cache(coordinator_cache(job_settings(composer, overrides))):
        cell = _external_cell(composer, overrides.pinned, folder, name)
        splits = cell.partition.splits
        samples = cell.partition.held_out
        photographs = [sample.photograph for sample in samples]
        detections = dict(zip(samples, read_predictions(folder, photographs), strict=True))
        seen = dict(zip(samples, TrainingRecord.of_predictions(folder).has_seen(photographs), strict=True))
        finds = [p for p in ("disc", "cup", "fovea") if any(getattr(d, p) is not None for d in detections.values())]
        scored = dict(
            zip(samples, thread_map(lambda s: score_detection(detections[s], s, finds, seen[s]), samples), strict=True)
        )
        outcome = Outcome(
            cell, {fold: FoldResult([scored[s] for s in split.test]) for fold, split in enumerate(splits)}
        )

        tracker = Tracker(Workspace())
        with tracker.writing():
            run = finish_cell(tracker, start_cell(tracker, tracker.experiment_id("odexp"), cell), outcome)
    summary = summary_of_run(run, cell)
    if missing := sum(detection.centre is None for detection in detections.values()):
        summary.notes.append(f"{missing} of {len(samples)} photographs have no answer, and count as misses.")
    return summary


def _external_cell(composer: Composer, settings: Settings, folder: Path, name: str) -> Cell:
    config = cell_config(composer, {"budget.folds": None, **settings})
    if not any(key.startswith(("protocol", "budget.folds")) for key in settings):
        config = replace(config, protocol=Spec(f"{NoTraining.__module__}.{NoTraining.__name__}", {}))
    # Nothing is trained, so no budget is reduced.
    choices = {key: choice for key, choice in config.choices.items() if key.startswith(("dataset", "protocol"))}
    tool = Spec(f"{__name__}.{ExternalTool.__name__}", {})
    choices |= {"budget": "paper", "detector": name}
    config = replace(config, detector=tool, choices=choices, budget={"name": "paper"}, refit=False)
    cell = CellBuilder().build(config, f"{name} on {dataset_label(config)}")
    # The folder is named only now, as the key would have read all its masks, and such a run is never resumed.
    return replace(cell, config=replace(config, detector=replace(tool, arguments={"predictions": folder.absolute()})))
