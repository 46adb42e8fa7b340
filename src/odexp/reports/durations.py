"""Estimate how long runs will take, from the times that stored runs recorded or else from times measured once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from odexp.reports.conditions import detector_of, n_answers
from odexp.runs.archive import StoredRun

# The seconds to fit one split and to answer for one photograph, as one worker on an AMD EPYC recorded them in:
# odexp dataset=drions detector=structured_forest,forest_contour,... budget=BUDGET protocol.max_splits=1 engine=serial
_UNTRAINED = {
    "morales": (0.0, 0.027),
    "walter": (0.0, 0.021),
    "aquino_circle": (0.0, 0.009),
    "aquino_ellipse": (0.0, 0.015),
    "lowell": (0.0, 0.014),
    "pretrained": (0.0, 0.017),
    "second_expert": (0.0, 0.001),
}
_MEASURED = {
    "quick": _UNTRAINED
    | {
        "structured_forest": (1.4, 0.016),
        "forest_contour": (1.9, 0.013),
        "lfsa": (1.1, 0.007),
        "raw_pixels": (0.02, 0.001),
    },
    "paper": _UNTRAINED
    | {
        "structured_forest": (5.7, 0.025),
        "forest_contour": (16.3, 0.021),
        "lfsa": (1.7, 0.009),
        "raw_pixels": (0.03, 0.001),
    },
}
_START_SECONDS = 5
_RECORDING_SECONDS = 0.2


@dataclass(frozen=True, eq=False)
class Workload:
    n_runs: Mapping[str, int]
    """The number of runs of each detector."""
    budget: str
    dataset: str
    n_splits: int
    n_held_out: float
    """The number of answers in one run, over all its splits."""


def describe_duration(workload: Workload, stored: Sequence[StoredRun]) -> str:
    """Return a sentence that says about how long a workload takes, and where that figure comes from."""
    seconds: float = _START_SECONDS
    sources, unknown = set(), []
    measured = _MEASURED.get(workload.budget, _MEASURED["paper"])
    for detector, count in workload.n_runs.items():
        if rates := _recorded_rates(detector, workload, stored):
            sources.add("the times of your stored runs")
        elif rates := measured.get(detector):
            sources.add("times measured on DRIONS on an AMD EPYC")
        else:
            unknown.append(detector)
            continue
        fitting, answering = rates
        seconds += count * (fitting * workload.n_splits + answering * workload.n_held_out + _RECORDING_SECONDS)
    total = sum(workload.n_runs.values())
    runs = "1 run" if total == 1 else f"{total} runs"
    sentence = f"{runs}, about {in_words(seconds)} with one worker, judging by {' and '.join(sorted(sources))}."
    if unknown:
        sentence += f" That leaves out {', '.join(unknown)}, for which no time is known."
    return sentence


def _recorded_rates(detector: str, workload: Workload, stored: Sequence[StoredRun]) -> tuple[float, float] | None:
    """Return the mean seconds to fit a split and to answer for a photograph, on the same dataset if possible."""
    alike = [
        run
        for run in stored
        if (detector_of(run), run.tags["budget"]) == (detector, workload.budget) and "fit_seconds" in run.metrics
    ]
    runs = [run for run in alike if run.tags["dataset"] == workload.dataset] or alike
    if not runs:
        return None
    fitting = sum(run.metrics["fit_seconds"] / run.metrics["n_splits"] for run in runs)
    answering = sum(run.metrics["predict_seconds"] / n_answers(run) for run in runs)
    return fitting / len(runs), answering / len(runs)


def in_words(seconds: float) -> str:
    """Round a time to the precision that such an estimate has.

    >>> in_words(7), in_words(200), in_words(2000), in_words(9000)
    ('10 seconds', '3 minutes', '35 minutes', '2 hours')
    """
    if seconds < 95:
        return f"{max(10, round(seconds, -1)):.0f} seconds"
    if seconds < 12 * 60:
        return f"{seconds / 60:.0f} minutes"
    if seconds < 95 * 60:
        return f"{5 * round(seconds / 300)} minutes"
    return f"{seconds / 3600:.0f} hours"
