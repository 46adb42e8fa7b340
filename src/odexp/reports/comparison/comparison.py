"""Compare any runs: what `odexp compare` writes, `odexp.compare` returns and the leaderboard shows."""

import difflib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from odexp.core.errors import InputError, SettingError
from odexp.evaluation.catalogue import METRICS, Metric
from odexp.evaluation.statistics import holm
from odexp.reports.comparison import tables
from odexp.reports.comparison.columns import Column, ranked_names
from odexp.reports.comparison.entries import Entry, EntryGroup, entries_of, group_entries
from odexp.reports.comparison.latex import comparison_as_latex
from odexp.reports.comparison.matching import Omissions, TestSet, match, some
from odexp.reports.comparison.methods import Method, find_methods, grouped
from odexp.reports.metric_choice import default_metrics, metrics_named
from odexp.reports.rendering.page import as_html_fragment
from odexp.runs.archive import StoredRun

_LEVEL = 0.05
_TEST_COLUMNS = (
    *("dataset", "metric", "first", "second", "difference", "low", "high", "wins", "losses", "photographs"),
    *("patients", "test", "p", "p_holm", "p_holm_all", "seen"),
)


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """Methods set against one another on the same photographs and labels. In a notebook it shows its tables.

    Attributes
    ----------
    table : DataFrame
        As table.csv: a row for each method, with columns such as `drions_dice` and `drions_dice_sd`.
    scores : DataFrame
        A row for each `method`, `dataset` and `metric`. It has the `mean`, the `sd` over `seeds`, the 95% interval from
        `low` to `high`, the number of `photographs`, and how many of those the model had `seen` in training. `best`
        marks a column's best, and `ahead` says that it also beats every rival in the tests.
    tests : DataFrame
        As tests.csv: a row for each paired test. `difference` is the `first` method's score less the `second`'s.
    notes : list of str
        Why any run is left out or lacks a score, and what else a reader must know.

    Examples
    --------
    >>> comparison = odexp.compare("mine", "pretrained", metrics=["dice", "hd95"])  # doctest: +SKIP
    >>> comparison.tests.query("p_holm_all < 0.05")  # doctest: +SKIP
    """

    scores: pd.DataFrame
    tests: pd.DataFrame
    notes: list[str]
    methods: list[Method]
    """The best first, by the first metric."""
    test_sets: list[TestSet]
    columns: list[Column]
    left_out: dict[StoredRun, str]
    against: str | None

    @property
    def metrics(self) -> list[Metric]:
        return [METRICS[name] for name in self.scores["metric"].unique()]

    @cached_property
    def table(self) -> pd.DataFrame:
        return tables.wide_table(self)

    def to_latex(self, label: str = "comparison") -> str:
        """Return the text of table.tex: a float that needs no package. Its label is `odexp:` and then `label`."""
        return comparison_as_latex(self, label)

    def __repr__(self) -> str:
        return tables.as_plain_text(self)

    def _repr_html_(self) -> str:
        return as_html_fragment(tables.score_subtables(self), [tables.legend(self), *self.notes])


def compare_runs(
    runs: Sequence[StoredRun],
    metrics: Sequence[str] = (),
    *,
    left_out: Mapping[StoredRun, str] | None = None,
    guests: Sequence[StoredRun] = (),
    names: Mapping[str, str] | None = None,
    against: str | None = None,
    unseen_only: bool = False,
) -> Comparison:
    """Compare finished runs. `left_out` has the reasons of those that were named and have no scores.

    `guests` join only where they have the others' photographs and labels. `odexp.compare` explains the rest.
    """
    chosen = metrics_named(metrics)
    omitted = Omissions(dict(left_out or {}), [])
    groups, omitted.notes = group_entries(_readable_entries(runs, omitted))
    _admit(_readable_entries(guests, omitted), groups, omitted)
    methods = _renamed(find_methods(groups), names or {})
    test_sets = [found for group in groups if (found := match(group, methods, set(guests), omitted, unseen_only))]
    compared = [run for test_set in test_sets for run in test_set.runs]
    columns = [Column(test_set, metric) for metric in chosen or default_metrics(compared) for test_set in test_sets]
    notes = [*_left_out_notes(omitted.left_out), *omitted.notes, *(gap for c in columns for gap in c.gaps())]
    columns = [column for column in columns if not column.is_empty]
    if not columns:
        raise InputError("\n  ".join(["There are no scores to compare.", *notes]))

    by_name = {method.name: method for method in methods if any(method in one.entries for one in test_sets)}
    order = [name for same in grouped(columns, lambda column: column.metric) for name in ranked_names(same)]
    methods = [by_name[name] for name in dict.fromkeys([*order, *by_name])]
    if against is not None:
        _check_is_method(against, by_name)
    tests = _tests(columns, against)
    scores = pd.concat([_with_lead(column, tests) for column in columns], ignore_index=True)
    notes += _cautions(methods, test_sets, columns)
    return Comparison(scores, tests, notes, methods, test_sets, columns, omitted.left_out, against)


def _readable_entries(runs: Sequence[StoredRun], omitted: Omissions) -> list[Entry]:
    entries: list[Entry] = []
    for run in runs:
        try:
            entries += entries_of(run)
        except InputError as error:
            omitted.left_out[run] = str(error)
    return entries


def _admit(guests: Sequence[Entry], groups: Sequence[EntryGroup], omitted: Omissions) -> None:
    for entry in guests:
        if group := next((group for group in groups if not group.objection(entry)), None):
            group.add(entry)
        elif namesake := next((group for group in groups if group.name == entry.dataset), None):
            omitted.left_out[entry.run] = f"On {entry.dataset} it has {namesake.objection(entry)}."


def _renamed(methods: Sequence[Method], names: Mapping[str, str]) -> list[Method]:
    for old in names:
        _check_is_method(old, [method.name for method in methods])
    renamed = [replace(method, name=names.get(method.name, method.name)) for method in methods]
    for first, *others in grouped(renamed, lambda method: method.name):
        if others:
            raise SettingError(f"Two methods would both be called {first.name!r}")
    return renamed


def _check_is_method(name: str, methods: Collection[str]) -> None:
    if name not in methods:
        nearest = difflib.get_close_matches(name, methods, 10, 0)
        raise SettingError("\n  ".join([f"No method is called {name!r}. The table has:", *nearest]))


def _tests(columns: Sequence[Column], against: str | None) -> pd.DataFrame:
    rows, n_all = [], 0
    for column in columns:
        tests, n_pairs = column.tests(against)
        rows += [test | {"p_holm": p} for test, p in zip(tests, _corrected(tests, n_pairs), strict=True)]
        n_all += n_pairs
    return pd.DataFrame(rows, columns=_TEST_COLUMNS).assign(p_holm_all=_corrected(rows, n_all))


def _corrected(tests: Sequence[Mapping[str, float]], n_pairs: int) -> np.ndarray:
    """Apply Holm's correction for `n_pairs` tests, of which those that were not made count as p = 1."""
    p_values = np.ones(n_pairs)
    p_values[: len(tests)] = np.nan_to_num([test["p"] for test in tests], nan=1)
    return holm(p_values)[: len(tests)]


def _with_lead(column: Column, tests: pd.DataFrame) -> pd.DataFrame:
    """Mark the best as ahead if it was tested against every rival, and wins each test on most photographs."""
    scores = column.scores
    own = tests[(tests["dataset"] == column.test_set.name) & (tests["metric"] == column.metric.name)]
    won = own[(own["first"] == scores["method"].iloc[0]) & (own["p_holm_all"] < _LEVEL)]
    is_ahead = (~(won["wins"] <= won["losses"])).sum() == len(scores) - 1 and scores["best"].sum() == 1
    # A test of signed errors says that they differ, and not which is nearer to zero.
    return scores.assign(ahead=scores["best"] & is_ahead & (column.metric.better != "zero"))


def _left_out_notes(left_out: Mapping[StoredRun, str]) -> list[str]:
    return [
        f"Left out: {some(f'{run.name} [{run.id[:8]}]' for run in runs)}. {left_out[runs[0]]}"
        for runs in grouped(left_out, left_out.__getitem__)
    ]


def _cautions(methods: Sequence[Method], test_sets: Sequence[TestSet], columns: Sequence[Column]) -> list[str]:
    notes = []
    for test_set in test_sets:
        if absent := [method.name for method in methods if method not in test_set.entries]:
            notes.append(f"Not compared on {test_set.name}, for want of a run on those photographs: {some(absent)}.")
    if any(column.scores["seen"].any() for column in columns):
        notes.append(f"For scores without {tables.SEEN}, --unseen-only leaves those photographs out for every method.")
    notes += tables.unknown_training(methods)
    for column in columns:
        agreement = column.test_set.by_photograph(f"raters_{column.metric.name}")
        if not agreement.empty:
            ceiling = f"{column.metric.label} of {agreement.iloc[:, 0].mean():.3f}"
            notes.append(f"On {column.test_set.name}, the raters agree with one another at a {ceiling}.")
    if any(len(alike) > 1 for alike in grouped(methods, lambda method: (method.detector, *method.remarks))):
        notes.append("If you choose among a detector's settings by this table, the winner's score is too good.")
    if lenient := [column.metric.label for column in columns if not column.metric.counts_misses]:
        notes.append(f"A missed disc does not count against a method in: {some(lenient)}.")
    return notes
