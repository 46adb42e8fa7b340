"""Sum up what a command has done: a table of its runs, and the best settings of a sweep."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from mlflow.entities import Run

from odexp.evaluation.best_setting import BestSetting, best_setting
from odexp.evaluation.catalogue import METRICS
from odexp.evaluation.scoring import headline_metric
from odexp.runs.archive import StoredRun, patients_of
from odexp.runs.planning.grid import GridPosition, is_seed, varied_keys
from odexp.runs.stores.tracking import Tracker

SUMMARY = "summary.csv"
_TABLE_METRICS = (
    *("aol", "aol_std", "corrected_aol", "dice", "accuracy", "tpf", "fpf", "cup_dice", "vcdr_error"),
    *("classification_accuracy", "reconstruction_error", "candidate_recall", "detection_rate", "fit_seconds"),
    *("hd95", "assd", "nsd", "cup_hd95", "vcdr_bias", "glaucoma_auc"),
)


@dataclass(frozen=True, eq=False)
class Ranking:
    """The settings of one part of a sweep that were scored on the same photographs."""

    title: str
    metric: str
    table: pd.DataFrame
    """A row for each setting, the best first: its `name`, `score` averaged over seeds, `run_ids` and `seen` warning."""
    best: BestSetting

    def verdict(self) -> str:
        """Say what to expect of the winner on new photographs, and which settings may be as good."""
        if len(self.table) < 2:
            return ""
        tied = self.table["name"][self.best.is_tied].tolist()[1:]
        names = "; ".join(tied[:3]) + ("; and more" if len(tied) > 3 else "")
        rivals = f"{len(tied)} of the {len(self.table) - 1} others can't be told from it" + (
            f": {names}" if tied else ""
        )
        low, high = self.best.interval
        return f"Corrected for the choice, the best scores {self.best.corrected:.4f} [{low:.4f}, {high:.4f}]. {rivals}."


@dataclass(frozen=True, eq=False)
class JobSummary:
    """What a command has done.

    Attributes
    ----------
    run_id : str
        The id of the single run, or of the parent run of a sweep or search.
    table : DataFrame
        A row for each cell, as in the parent's summary.csv.
    caveats : str
        What must be said with the scores, such as "synthetic data, quick budget".
    n_run : int
        How many cells this command ran. The others were finished before.
    name, metrics : str, dict of str to float
        Those of the single run, or of a search's winner.
    rankings : list of Ranking
        The best settings of each part of a sweep.
    """

    run_id: str
    table: pd.DataFrame
    caveats: str
    n_run: int
    name: str = ""
    metrics: dict[str, float] = field(default_factory=dict)
    rankings: list[Ranking] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    wants_leaderboard: bool = False
    summary_file: str = ""
    """Where the summary.csv of a sweep or a search is."""
    diverted: dict[str, str] = field(default_factory=dict)
    """For the path of each of its files that the user had edited, the name of the new version."""

    @property
    def failed(self) -> pd.DataFrame:
        return self.table[self.table["status"] == "error"].drop_duplicates("run_id")


def run_row(run: Run, metric: str | None = None) -> dict[str, Any]:
    """Return a run's row of the summary table. Its `score` is the given metric, or else its headline metric."""
    tags, metrics = run.data.tags, run.data.metrics
    state = next((name for name in ("error", "skipped", "pruned") if name in tags), None)
    metric = metric or headline_metric(metrics)
    return (
        {"name": run.info.run_name, "status": state or run.info.status.lower(), "metric": metric}
        | {"score": metrics.get(metric), "message": tags.get(state or "model_error"), "run_id": run.info.run_id}
        | {name: tags.get(name) for name in ("dataset", "synthetic", "budget", "seen")}
        | {name: metrics[name] for name in _TABLE_METRICS if name in metrics}
    )


def sweep_table(positions: Sequence[GridPosition], runs: Mapping[str, Run]) -> pd.DataFrame:
    """Return a row for each place whose cell has a run. `runs` are by their cells' keys."""
    done = [position for position in positions if position.key in runs]
    return pd.DataFrame([{"part": p.part} | run_row(runs[p.key], p.metric) | p.settings for p in done])


def rankings(tracker: Tracker, positions: Sequence[GridPosition], runs: Mapping[str, Run]) -> Iterator[Ranking]:
    """Rank the settings that can be compared. Runs that differ only in their seed are one setting."""
    groups: dict[tuple[str, str], dict[str, list[StoredRun]]] = defaultdict(lambda: defaultdict(list))
    parts = {position.part for position in positions}
    named = {"dataset", "protocol.test"}  # The title has these already.
    varied = {part: set(varied_keys(p for p in positions if p.part == part)) - named for part in parts}
    seen = set()
    for position in positions:
        run = runs.get(position.key)
        if run is None or position.metric not in run.data.metrics or (position.part, position.key) in seen:
            continue
        seen.add((position.part, position.key))
        conditions = [f"{key}={value}" for key, value in position.conditions.items() if key in varied[position.part]]
        title = ", ".join([f"{position.part} on {position.dataset}", *conditions])
        setting = str({key: value for key, value in position.settings.items() if not is_seed(key)})
        groups[title, position.metric][setting].append(StoredRun(tracker, run))
    for (title, metric), settings in groups.items():
        yield _ranking(title, metric, list(settings.values()))


def _ranking(title: str, metric: str, settings: list[list[StoredRun]]) -> Ranking:
    sign = -1 if METRICS[metric].better == "lower" else 1

    def mean(runs: list[StoredRun], name: str) -> float:
        return float(np.mean([run.metrics[name] for run in runs]))

    settings.sort(key=lambda runs: (-sign * mean(runs, metric), mean(runs, "centre_error")))
    rows = [
        {
            "name": re.sub(r"\b([\w.]+\.)?(seed|random_state)=\d+ | on .*", "", runs[0].name),
            "score": mean(runs, metric),
            "run_ids": [run.id for run in runs],
            "seen": next((run.tags["seen"] for run in runs if "seen" in run.tags), ""),
        }
        for runs in settings
    ]
    scores = pd.concat({index: pd.concat(run.per_image for run in runs) for index, runs in enumerate(settings)})
    by_photograph = scores.groupby(["photograph", scores.index.get_level_values(0)])[metric].mean().unstack().dropna()
    patients = patients_of(by_photograph.index, settings[0])
    times_held_out = scores.loc[0, "photograph"].value_counts()[by_photograph.index]
    best = best_setting(by_photograph.to_numpy(), sign, patients, times_held_out)
    return Ranking(title, metric, pd.DataFrame(rows), best)
