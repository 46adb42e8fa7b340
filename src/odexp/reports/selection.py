"""Choose the stored runs that a table or figure shows, and record why each of the others was passed over."""

from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import pandas as pd

from odexp.reports import conditions
from odexp.reports.conditions import detector_of, is_skipped, is_synthetic, splitting, variation
from odexp.reports.rendering.tables import Subtable, TableRow
from odexp.runs.archive import StoredRun

_NO_METRIC = {
    "aol": "Its dataset has no outlines.",
    "discrepancy": "Its dataset has no outlines by two or more experts.",
}


@dataclass(eq=False)
class RunSet:
    """Runs that share their photographs, labels, splits, budget and seed. Each has a place in a table or figure."""

    varied: Collection[str]
    runs: dict[Any, StoredRun] = field(default_factory=dict)
    skipped: dict[Any, str] = field(default_factory=dict)
    """The places whose settings don't apply to this data, with the reason."""
    seeds: list["RunSet"] = field(default_factory=list)
    """For each seed, the set with these conditions and that seed. This set is the first."""

    @property
    def example(self) -> StoredRun:
        return next(iter(self.runs.values()))

    @property
    def dataset(self) -> str:
        return conditions.scored_dataset(self.example)

    def lacking(self, places: Iterable[Any]) -> list[Any]:
        return [place for place in places if place not in self.runs and place not in self.skipped]

    def over_seeds(self, places: Collection[Any]) -> dict[Any, list[StoredRun]]:
        """Return each place's runs, one for each seed at which all of these places have a run."""
        whole = [other for other in self.seeds if all(place in other.runs for place in places)]
        return {place: [other.runs[place] for other in whole] for place in places}

    def subtable(
        self,
        rows: list[TableRow],
        *,
        runs: Iterable[StoredRun] | None = None,
        remarks: Iterable[str] = (),
        lacking: Sequence[str] = (),
    ) -> Subtable:
        """Put rows under a heading that gives these runs' conditions and their departures from the papers."""
        shown = list(dict.fromkeys(self.runs.values() if runs is None else runs)) or [self.example]
        inapplicable = [f"Not applicable: {reason}." for reason in sorted(set(self.skipped.values()))]
        remarks = [*self._departures(shown), *inapplicable, *remarks]
        return Subtable("measured", self.dataset, self._conditions(shown), rows, shown, remarks, lacking)

    def _conditions(self, shown: Sequence[StoredRun]) -> str:
        run, facts = self.example, []
        if is_synthetic(run):
            facts.append("SYNTHETIC data")
        facts += [splitting(run).words, f"{run.metrics['n_photographs']:.0f} held-out photographs"]
        facts.append("paper budget" if run.tags["budget"] == "paper" else f"{run.tags['budget']} budget (reduced)")
        seeds = sorted({int(other.params["seed"]) for other in shown})
        facts.append(f"seed {seeds[0]}" if len(seeds) == 1 else f"seeds {' '.join(map(str, seeds))}")
        versions = {(detector_of(other), other.tags["code_version"]) for other in shown}
        if len(versions) > len(dict(versions)):
            facts.append("runs from different versions of the code")
        return ", ".join(facts)

    def _departures(self, shown: Sequence[StoredRun]) -> list[str]:
        by_detector: dict[str, set[str]] = {}
        for run in shown:
            by_detector.setdefault(detector_of(run), set()).update(conditions.departures(run, self.varied))
        return [
            f"Unlike the paper, {detector} has {', '.join(sorted(settings))}."
            for detector, settings in sorted(by_detector.items())
            if settings
        ]


def mean_by_photograph(runs: Iterable[StoredRun], metric: str) -> pd.Series:
    """Return each photograph's score, averaged over these runs and their repeats."""
    return pd.concat(run.per_image for run in runs).groupby("photograph")[metric].mean().dropna()


@dataclass(eq=False)
class ChosenRuns:
    chosen: list[Any] = field(default_factory=list)
    """What an exhibit is made from, with one item for each dataset and the best first."""
    passed_over: dict[StoredRun, str] = field(default_factory=dict)


@dataclass(frozen=True, eq=False, kw_only=True)
class Query:
    """A description of the runs that an exhibit wants. Call it with the stored runs, newest first, to choose them."""

    about: Callable[[StoredRun], bool]
    """Whether a run is of the exhibit's subject. Other runs are not even listed as passed over."""
    metric: str
    varied: Collection[str] = ()
    """The settings that may differ from the shipped defaults."""
    any_settings: bool = False
    protocol: Literal["within_dataset", "cross_dataset", "repeated_holdout", "any"] = "within_dataset"
    objection: Callable[[StoredRun], str] = lambda _: ""
    """Gives any further reason not to show a run."""
    place: Callable[[StoredRun], Hashable] = detector_of
    enough: Callable[[RunSet], bool] = lambda _: True
    prefer: str = "messidor"
    """The paper's own dataset."""
    one_dataset: bool = False

    def __call__(self, runs: Sequence[StoredRun]) -> ChosenRuns:
        selection = ChosenRuns()
        best: dict[Hashable, RunSet] = {}
        for run_set in sorted(self._run_sets(runs, selection.passed_over), key=self._rank):
            first = next(iter(best.values()), run_set)
            key = (conditions.dataset_name(run_set.example), run_set.dataset)
            if not self.enough(run_set):
                reason = "Too few other runs share its photographs, splits and budget."
            elif self.one_dataset or is_synthetic(run_set.example) != is_synthetic(first.example):
                reason = self._loses_to(run_set, first)
            else:
                reason = self._loses_to(run_set, best.get(key, run_set))
            if reason:
                selection.passed_over |= dict.fromkeys(run_set.runs.values(), reason)
            else:
                best[key] = run_set
        selection.chosen = list(best.values())
        return selection

    def _run_sets(self, runs: Sequence[StoredRun], passed_over: dict[StoredRun, str]) -> list[RunSet]:
        found: dict[Hashable, RunSet] = {}
        for run in filter(self.about, runs):
            if reason := self._mismatch(run):
                passed_over[run] = reason
                continue
            data = (conditions.dataset_name(run), conditions.scored_dataset(run), conditions.labels_digest(run))
            key = (*data, run.params["seed"], *(run.tags[tag] for tag in ("protocol", "budget", "data_fingerprint")))
            run_set, place = found.setdefault(key, RunSet(self.varied)), self.place(run)
            if not run_set.lacking([place]):
                passed_over[run] = "A newer run has the same settings and splits."
            elif is_skipped(run):
                run_set.skipped[place] = run.tags["skipped"]
                passed_over[run] = f"It was skipped: {run.tags['skipped']}."
            else:
                run_set.runs[place] = run
        run_sets = [run_set for run_set in found.values() if run_set.runs]
        alike: dict[Hashable, dict[str, RunSet]] = {}
        for run_set in run_sets:
            by_seed = alike.setdefault(conditions.conditions_but_seed(run_set.example), {})
            by_seed.setdefault(run_set.example.params["seed"], run_set)
        for run_set in run_sets:
            by_seed = alike[conditions.conditions_but_seed(run_set.example)]
            others = sorted(by_seed.keys() - {run_set.example.params["seed"]}, key=int)
            run_set.seeds = [run_set, *(by_seed[seed] for seed in others)]
        return run_sets

    def _mismatch(self, run: StoredRun) -> str:
        """Return why a run is not of the kind that the exhibit shows, or nothing if it is."""
        if not self.any_settings:
            if conditions.is_external(run):
                return "It scores another tool's predictions."
            if reason := departure_from_defaults(run, self.varied):
                return reason
        protocol = run.tags["protocol"]
        if self.protocol == "within_dataset" and protocol == "cross_dataset":
            return "It was trained on another dataset."
        if self.protocol == "cross_dataset" and protocol != "cross_dataset":
            return "It was trained and tested on the same dataset."
        at_70_30 = protocol == "repeated_holdout" and run.params["protocol.test_fraction"] == "0.3"
        if self.protocol == "repeated_holdout" and not at_70_30:
            return "It does not use the paper's repeated 70/30 splits."
        if self.metric not in run.metrics and not is_skipped(run):
            return _NO_METRIC.get(self.metric, f"It has no {self.metric}.")
        return self.objection(run)

    def _shortcomings(self, run_set: RunSet) -> dict[str, float]:
        """Return what counts against a set, weightiest first, under the reason that it gives for losing."""
        run, splits = run_set.example, splitting(run_set.example)
        return {
            "It is on synthetic data, and there are runs on real data.": is_synthetic(run),
            "It has a reduced budget, and there are runs at the paper's.": run.tags["budget"] != "paper",
            "It ran only some of its splits, and there are complete runs.": splits.is_cut_short,
            "Runs under other conditions fill more of the table or figure.": -len(run_set.runs) - len(run_set.skipped),
            "There are runs on the paper's own dataset.": run_set.dataset != self.prefer,
            "There are runs with more of the published folds or repeats.": -min(splits.run / splits.published, 1),
            "There are runs with the default seed.": run.params["seed"] != "0",
            "There are newer runs, under conditions that are as good.": -run.started,
        }

    def _rank(self, run_set: RunSet) -> list[float]:
        return list(self._shortcomings(run_set).values())

    def _loses_to(self, run_set: RunSet, winner: RunSet) -> str:
        if run_set is winner:
            return ""
        own, best = self._shortcomings(run_set), self._shortcomings(winner)
        return next((reason for reason in own if own[reason] != best[reason]), list(own)[-1])


def of_detectors(*names: str) -> Callable[[StoredRun], bool]:
    return lambda run: detector_of(run) in names


def departure_from_defaults(run: StoredRun, varied: Collection[str] = ()) -> str:
    """Return why a run does not stand for its method as shipped, or nothing if only `varied` settings differ."""
    if "search_stage.inner_folds" in run.params:
        return "It is a search's winner, which was picked for its score and tested on one split."
    if changed := [f"{key}={value}" for key, value in variation(run).items() if key not in varied]:
        return f"It departs from the shipped settings: {', '.join(changed)}."
    return ""
