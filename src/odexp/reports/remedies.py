"""For each gap in the report, the command that fills it and about how long that takes."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from odexp.core.errors import OdexpError
from odexp.reports import conditions
from odexp.reports.conditions import is_external, is_skipped, is_synthetic, n_answers, whole_number
from odexp.reports.durations import Workload, describe_duration
from odexp.reports.published import PAPER_REPEATS, paper_folds
from odexp.reports.rendering.page import Gap
from odexp.runs.archive import StoredRun

_LABELS = {"aol": "outlines", "discrepancy": "outlines by two or more experts"}
_DEFAULTS = {("random_state", "0"), ("truth", "first")}
_DRIONS_SIZE = 110


@dataclass(frozen=True, eq=False)
class Experiment:
    """An experiment file, and what it runs on one dataset."""

    name: str
    n_runs: Mapping[str, int]
    """The number of runs of each detector."""
    n_quick_runs: Mapping[str, int] | None = None
    """The same at the quick budget, where it differs."""
    protocol: Literal["default", "kfold", "repeated_holdout", "cross_dataset"] = "default"
    settings: Sequence[str] = ()
    """Further words for the command line."""

    def runs_at(self, budget: str) -> Mapping[str, int]:
        if budget == "quick" and self.n_quick_runs:
            return self.n_quick_runs
        return self.n_runs


class Remedies:
    """Writes commands that follow the stored runs, so that new runs have the same photographs and budget as those."""

    def __init__(self, runs: Sequence[StoredRun], dataset: str | None) -> None:
        self._dataset = dataset
        finished = [run for run in runs if not is_skipped(run)]
        self._timed = [run for run in finished if not is_external(run)]
        # Another tool's run always says budget=paper, which tells nothing of what the user is willing to wait for.
        self._best_first = sorted(
            finished, key=lambda r: (is_synthetic(r), is_external(r), r.tags["budget"] != "paper")
        )
        self._allowed: dict[tuple[str, str], bool] = {}

    def like(self, run: StoredRun, cause: str, experiment: Experiment) -> Gap:
        """Return the remedy that runs an experiment on the photographs, splits and budget of a stored run."""
        words = _dataset_words(run) + _protocol_words(run, experiment)
        return self._gap(cause, experiment, words, run, int(run.metrics["n_splits"]), n_answers(run))

    def from_nothing(self, experiment: Experiment, metric: str) -> Gap:
        """Return the remedy for an exhibit that has no run, on the best stored dataset whose labels allow `metric`."""
        suitable = [run for run in self._best_first if self._labels_allow(run, metric)]
        within = [run for run in suitable if self._dataset in (None, run.tags["dataset"])]
        if not within and self._dataset:
            return Gap(
                f"This needs {_LABELS.get(metric, 'labels')}, and no run has trained on {self._dataset} with them."
            )
        if not within:
            return self._on_its_own_datasets(experiment, metric)
        run = within[0]
        if experiment.protocol == "cross_dataset":
            return self._across_datasets(experiment, run, suitable)
        cause = f"No run yet on {conditions.dataset_name(run)}."
        if experiment.protocol in (run.tags["protocol"], run.params.get("protocol")) and _has_usual_splits(run):
            return self.like(run, cause, experiment)
        size, words = _dataset_size(run), _dataset_words(run)
        if experiment.protocol == "repeated_holdout":
            repeats = whole_number(run, "budget.repeats") or PAPER_REPEATS
            return self._gap(
                cause, experiment, [*words, f"protocol.repeats={repeats}"], run, repeats, 0.3 * size * repeats
            )
        folds = min(whole_number(run, "budget.folds") or paper_folds(run.tags["dataset"]), size)
        return self._gap(cause, experiment, [*words, f"budget.folds={folds}"], run, folds, size)

    def _on_its_own_datasets(self, experiment: Experiment, metric: str) -> Gap:
        workload = Workload(experiment.runs_at("quick"), "quick", "drions", 2, _DRIONS_SIZE)
        advice = (
            "It runs on each of the experiment's datasets that is installed. "
            f"For one of {_DRIONS_SIZE} photographs: {describe_duration(workload, self._timed)}"
        )
        command = shlex.join(["odexp", f"+experiment={experiment.name}", *experiment.settings])
        return Gap(f"No run yet on a dataset with {_LABELS.get(metric, 'labels')}.", command, advice)

    def _across_datasets(self, experiment: Experiment, run: StoredRun, suitable: Sequence[StoredRun]) -> Gap:
        cause, words = "No run yet that trains on one dataset and tests on another.", _dataset_words(run)
        single = ["odexp", *(f"detector={name}" for name in experiment.n_runs), "protocol=cross_dataset", *words]
        name = conditions.dataset_name(run)
        other = next((r for r in suitable if not is_synthetic(r) and conditions.dataset_name(r) != name), None)
        if other:
            words, size = [*single, *_dataset_words(other, "protocol.test")], _dataset_size(other)
        elif is_synthetic(run):
            seed = int(run.params["dataset.random_state"]) + 1
            test = [word for word in _dataset_words(run, "protocol.test") if "random_state" not in word]
            words, size = [*single, *test, f"protocol.test.random_state={seed}"], _dataset_size(run)
        else:
            cause += " It needs another of DRIONS, ONHSD, MESSIDOR, IDRiD and Drishti to be installed."
            gap = self._gap(cause, experiment, [*words, f"data_root={run.params['data_root']}"], run, 1, _DRIONS_SIZE)
            return replace(gap, advice=f"For each one that is: {gap.advice}")
        workload = Workload(experiment.n_runs, run.tags["budget"], run.tags["dataset"], 1, size)
        return Gap(cause, shlex.join([*words, _budget_word(run)]), describe_duration(workload, self._timed))

    def _gap(
        self, cause: str, experiment: Experiment, words: list[str], run: StoredRun, n_splits: int, n_held_out: float
    ) -> Gap:
        budget = run.tags["budget"]
        workload = Workload(experiment.runs_at(budget), budget, run.tags["dataset"], n_splits, n_held_out)
        command = ["odexp", f"+experiment={experiment.name}", *experiment.settings, *words, _budget_word(run)]
        return Gap(cause, shlex.join(command), describe_duration(workload, self._timed))

    def _labels_allow(self, run: StoredRun, metric: str) -> bool:
        """Return whether the dataset that a run trained on has the labels that a metric needs."""
        if metric not in _LABELS:
            return True
        key = (conditions.labels_digest(run), metric)
        if key not in self._allowed:
            alike = [
                r for r in self._best_first if conditions.labels_digest(r) == key[0] and "protocol.test" not in r.tags
            ]
            if outlined := [r for r in alike if "aol" in r.metrics]:
                self._allowed[key] = any(metric in r.metrics for r in outlined)
            else:
                self._allowed[key] = _has_labels(run, metric)
        return self._allowed[key]


def _has_labels(run: StoredRun, metric: str) -> bool:
    """Look at the dataset itself, since a method that only finds centres records nothing about outlines."""
    try:
        labels = [sample.truth for sample in run.dataset().samples]
    except OdexpError:
        return False
    if metric == "discrepancy":
        return any(len(label.experts) > 1 for label in labels)
    return any(label.disc is not None for label in labels)


def _has_usual_splits(run: StoredRun) -> bool:
    if is_external(run) or "search_stage.inner_folds" in run.params:
        return False
    return run.params.get("protocol.test_fraction", "0.3") == "0.3"


def _dataset_size(run: StoredRun) -> int:
    if run.tags["protocol"] == "cross_dataset":
        return int(run.metrics["n_training"])
    return round(run.metrics["n_training"] + n_answers(run) / run.metrics["n_splits"])


def _budget_word(run: StoredRun) -> str:
    return f"budget={run.params['budget']}"


def _dataset_words(run: StoredRun, key: str = "dataset") -> list[str]:
    """Return the overrides that choose a run's dataset, under `key`. Settings that are switched off are left out."""
    words = [f"{key}={run.tags['dataset']}"]
    for name, value in sorted(run.params.items()):
        group, _, setting = name.partition(".")
        if group != "dataset" or not setting or setting.endswith("_target_"):
            continue
        if (run.tags["dataset"], setting, value) == ("folder", "table", "None"):
            words.append(f"{key}.table=null")  # here the default is auto
        elif value not in ("None", "False", "auto") and (setting, value) not in _DEFAULTS:
            words.append(f"{key}.{setting}={value}")
    return words


def _protocol_words(run: StoredRun, experiment: Experiment) -> list[str]:
    words = []
    choice = run.params.get("protocol", "default")
    if experiment.protocol not in (choice, run.tags["protocol"]):
        words.append(f"protocol={choice}")
    for name in ("protocol.folds", "protocol.repeats", "protocol.max_splits"):
        if run.tags["protocol"] != "official_split" and (count := whole_number(run, name)):
            words.append(f"{name}={count}")
    if run.tags["protocol"] == "kfold" and run.tags["budget"] != "paper" and not whole_number(run, "protocol.folds"):
        words.append("protocol.folds=null")
    if (share := run.params.get("protocol.test_fraction", "0.3")) != "0.3":
        words.append(f"protocol.test_fraction={share}")
    return words
