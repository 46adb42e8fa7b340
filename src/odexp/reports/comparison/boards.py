"""Gather the methods that can be compared: those with the same photographs, labels, protocol and budget."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import pandas as pd

from odexp.reports.conditions import (
    dataset_name,
    is_external,
    is_skipped,
    labels_digest,
    method_name,
    variation,
)
from odexp.reports.rendering.tables import Subtable, TableRow
from odexp.reports.selection import ChosenRuns, Query, RunSet, departure_from_defaults, mean_by_photograph
from odexp.runs.archive import StoredRun


@dataclass(frozen=True, eq=False)
class Board:
    """The methods that are compared on one dataset."""

    run_set: RunSet
    methods: dict[str, list[StoredRun]]
    """Each method's runs, one for each seed."""
    left_out: list[StoredRun] = field(default_factory=list)
    """Other tools' runs on this dataset that have other photographs or labels."""

    def scores(self, metric: str) -> pd.DataFrame:
        """Return a row for each photograph that all methods held out and a column for each method, the best first."""
        columns = {
            name: mean_by_photograph(runs, metric)
            for name, runs in self.methods.items()
            if all(metric in run.metrics for run in runs)
        }
        table = pd.DataFrame(columns).dropna()
        return table[sorted(table, key=lambda name: (-table[name].mean(), name))]

    def subtable(self, rows: list[TableRow], scores: pd.DataFrame) -> Subtable:
        remarks = []
        if len(scores) != self.run_set.example.metrics["n_photographs"]:
            remarks.append(f"The methods are compared on {len(scores)} photographs.")
        for name in sorted(set(map(method_name, self.left_out))):
            remarks.append(f"{name} is left out: it was scored on other photographs or labels.")
        return self.run_set.subtable(rows, runs=[run for name in scores for run in self.methods[name]], remarks=remarks)


def select_boards(
    runs: Sequence[StoredRun], *, metric: str, any_settings: bool, one_dataset: bool = False
) -> ChosenRuns:
    """Choose a board for each dataset that has two methods or more with this metric."""
    measured = [run for run in runs if not is_skipped(run) and metric in run.metrics]
    external = [run for run in measured if is_external(run)]
    own_labels = {labels_digest(run) for run in measured if not is_external(run)}
    # Other tools' runs join a board of odexp's own, and make a board themselves only where there is none.
    founders = {run for run in measured if not is_external(run) or labels_digest(run) not in own_labels}
    query = Query(
        about=lambda run: run in founders,
        metric=metric,
        varied={key for run in founders for key in variation(run)},
        any_settings=True,
        protocol="any" if any_settings else "within_dataset",
        objection=lambda run: "" if any_settings else departure_from_defaults(run),
        place=method_name,
        enough=lambda run_set: len(_board(run_set, external).methods) > 1,
        prefer="",
        one_dataset=one_dataset,
    )
    selection = query(runs)
    boards = [_board(run_set, external) for run_set in selection.chosen]
    unmatched = "No board has just its photographs and labels, or a newer run has its name."
    return ChosenRuns(boards, dict.fromkeys(external, unmatched) | selection.passed_over)


def _board(run_set: RunSet, external: Sequence[StoredRun]) -> Board:
    by_seed: dict[str, dict[str, StoredRun]] = {}
    for other in run_set.seeds:
        for name, run in other.runs.items():
            by_seed.setdefault(name, {})[run.params["seed"]] = run
    # A seed also shuffles the folds, so methods that have several are compared on those that they share.
    several = [set(seeds) for seeds in by_seed.values() if len(seeds) > 1]
    shared = set.intersection(*several) if several else set()
    methods = {name: [own[seed] for seed in sorted(shared & own.keys() or own)] for name, own in by_seed.items()}

    held_out = set.intersection(*(_photographs(runs) for runs in methods.values()))
    on_dataset = [run for run in external if dataset_name(run) == run_set.dataset]
    for run in on_dataset:
        if labels_digest(run) == labels_digest(run_set.example) and held_out <= _photographs([run]):
            methods.setdefault(method_name(run), [run])
    return Board(run_set, methods, [run for run in on_dataset if method_name(run) not in methods])


def _photographs(runs: Sequence[StoredRun]) -> set[str]:
    return {digest for run in runs for digest in run.per_image["photograph"]}
