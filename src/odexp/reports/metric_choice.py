"""Choose the metrics that a table of any runs shows."""

from collections.abc import Sequence

from odexp.core.errors import SettingError
from odexp.evaluation.catalogue import METRICS, Metric
from odexp.runs.archive import StoredRun

_USUAL_NAMES = {"iou": "aol", "cup_iou": "cup_aol", "sensitivity": "tpf"}


def metrics_named(names: Sequence[str]) -> list[Metric]:
    """Look up metrics by their names, each of which may be a list with commas.

    >>> [metric.name for metric in metrics_named(["Dice, iou", "hd95"])]
    ['dice', 'aol', 'hd95']
    """
    words = [word.strip().lower() for name in names for word in name.split(",") if word.strip()]
    for word in words:
        if word not in METRICS and word not in _USUAL_NAMES:
            raise SettingError(f"There is no metric {word!r}. Choose from: {', '.join([*METRICS, *_USUAL_NAMES])}")
    return list(dict.fromkeys(METRICS[_USUAL_NAMES.get(word, word)] for word in words))


def default_metrics(runs: Sequence[StoredRun]) -> list[Metric]:
    """Return the usual metrics that some run has. They include those of centres if a run has no outlines."""
    scored = [run for run in runs if "detection_rate" in run.metrics]
    names = [name for name in ("dice", "aol", "hd95", "cup_dice") if any(name in run.metrics for run in scored)]
    if not all("dice" in run.metrics for run in scored):
        names += ["detection_rate", "centre_error"]
    return [METRICS[name] for name in names]
