"""Score the methods of one test set by one metric, and test them in pairs."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from odexp.evaluation import estimates
from odexp.evaluation.catalogue import Metric
from odexp.evaluation.statistics import bootstrap_intervals, rate_interval
from odexp.reports.comparison.matching import TestSet, some
from odexp.reports.comparison.methods import Method, grouped

MOST_FOR_ALL_PAIRS = 20
"""With more methods than this, each is tested against the best alone."""
_SINCE_FORMAT_3 = re.compile(r"hd95|assd|nsd|radii|cup_aol|vcdr_bias|glaucoma")
_NEEDS = {
    "glaucoma": "cups, and eyes both with and without glaucoma",
    "cup|vcdr": "cups",
    "fovea": "foveas",
    "discrepancy": "outlines, and labels by two or more experts",
    "corrected|crop": "a locator's crops, and outlines",
    "candidate|classification|misses|reconstruction": "candidates, as in Zhou's method",
    "": "outlines of the disc",
}


class Column:
    """One metric on one test set. Every method in it is scored on the same photographs."""

    def __init__(self, test_set: TestSet, metric: Metric) -> None:
        self.test_set, self.metric = test_set, metric
        # The AUC is no mean over photographs, but it is made of their ratios.
        self._is_mean = metric.name != estimates.AUC
        self.by_photograph = test_set.by_photograph(metric.name if self._is_mean else "vcdr")
        if not self._is_mean:
            self.by_photograph = self.by_photograph[self.by_photograph.index.isin(_diagnosed(test_set.rows))]
        self._rows = test_set.rows[test_set.rows["photograph"].isin(self.by_photograph.index)]
        self.is_empty = self.by_photograph.empty or not estimates.has_metric(self._rows, metric.name)
        self.methods: list[str] = [] if self.is_empty else list(self.by_photograph)
        self._patients = test_set.patients[self.by_photograph.index].factorize(sort=True)[0]

    @cached_property
    def seed_scores(self) -> pd.Series:
        """Each run's score, by its method and its id."""
        name, keys = self.metric.name, ["method", "run_id"]
        if not self._is_mean:
            return self._rows.groupby(keys, observed=True).apply(estimates.value, name, include_groups=False).dropna()
        by_photograph = self._rows.groupby([*keys, "photograph"], observed=True)[name].mean()
        return by_photograph.groupby(keys, observed=True).mean().dropna()

    @cached_property
    def scores(self) -> pd.DataFrame:
        """A row for each method, the best first."""
        name, matrix = self.metric.name, self.by_photograph
        if not self._is_mean:
            means = [estimates.value(self._rows_of(method), name) for method in self.methods]
            low, high = np.transpose([estimates.interval(self._rows_of(method), name) for method in self.methods])
        elif self.metric.is_rate:
            means = matrix.mean().tolist()
            low, high = np.transpose([rate_interval(matrix[m], self._patients) for m in self.methods])
        else:
            means = matrix.mean().tolist()
            low, high = bootstrap_intervals(matrix, self._patients)
        seeds = self.seed_scores.groupby("method", observed=True)
        seen = self._rows[self._rows["seen"] == 1].groupby("method", observed=True)["photograph"].nunique().to_dict()
        scores = pd.DataFrame({"method": self.methods, "dataset": self.test_set.name, "metric": name}).assign(
            mean=means,
            sd=seeds.std()[self.methods].to_numpy(),
            low=low,
            high=high,
            seeds=seeds.size()[self.methods].to_numpy(),
            photographs=len(matrix),
            seen=[seen.get(method, 0) for method in self.methods],
        )
        scores = scores.sort_values("mean", key=lambda values: -values.map(self.metric.merit), kind="stable")
        return scores.assign(best=self._is_best(scores))

    def _is_best(self, scores: pd.DataFrame) -> pd.Series:
        """A score on training photographs is never the best, and a method without any rival isn't either."""
        shown = scores["mean"].map(lambda mean: self.metric.merit(round(mean, self.metric.digits)))
        is_fair = scores["seen"] == 0
        rivals = shown[is_fair] if is_fair.sum() > 1 else shown
        return is_fair & (shown == rivals.max()) & (len(scores) > 1)

    def tests(self, against: str | None) -> tuple[list[dict[str, Any]], int]:
        """Return the paired tests, and the number of pairs that their correction must allow for."""
        ranked = self.scores["method"].tolist()
        pairs = (
            list(combinations(ranked, 2)) if len(ranked) <= MOST_FOR_ALL_PAIRS else [(ranked[0], m) for m in ranked[1:]]
        )
        n_pairs = len(ranked) * (len(ranked) - 1) // 2  # The data chose the best, so every pair counts.
        if against:
            pairs = [(against, other) for other in ranked if other != against and against in ranked]
            n_pairs = len(pairs)
        seen = set(self.scores["method"][self.scores["seen"] > 0])
        return [self._test(*pair) | {"seen": not seen.isdisjoint(pair)} for pair in pairs], n_pairs

    def _test(self, first: str, second: str) -> dict[str, Any]:
        wins = losses = np.nan
        if self._is_mean:
            a, b = self.by_photograph[first].to_numpy(), self.by_photograph[second].to_numpy()
            test = estimates.paired_means(a - b, self._patients, self.metric.name)
            lead = np.round(self.metric.merit(a) - self.metric.merit(b), 12)
            wins, losses = int((lead > 0).sum()), int((lead < 0).sum())
        else:
            test = estimates.paired_test(self._rows_of(first), self._rows_of(second), self.metric.name)
        return {
            "dataset": self.test_set.name,
            "metric": self.metric.name,
            "first": first,
            "second": second,
            "difference": test.difference,
            "low": test.low,
            "high": test.high,
            "wins": wins,
            "losses": losses,
            "photographs": test.n_photographs,
            "patients": test.n_patients,
            "test": test.test,
            "p": test.p,
        }

    def _rows_of(self, method: str) -> pd.DataFrame:
        return self._rows[self._rows["method"] == method]

    def gaps(self) -> Iterator[str]:
        """Say which methods lack the metric and why, and where it has fewer photographs than the test set."""
        where = f"{self.metric.label} on {self.test_set.name}"
        lacking = [method for method in self.test_set.entries if method.name not in self.methods]
        for methods in grouped(lacking, self._why_lacking):
            whose = "" if len(methods) == len(self.test_set.entries) else f" for {some(m.name for m in methods)}"
            yield f"No {where}{whose}: {self._why_lacking(methods[0])}."
        if 0 < len(self.by_photograph) < len(self.test_set.patients) and self.methods:
            yield f"{where} is over the {len(self.by_photograph)} photographs that have it under every method."

    def _why_lacking(self, method: Method) -> str:
        run = self.test_set.entries[method][0].run
        if run.format < 3 and _SINCE_FORMAT_3.search(self.metric.name):
            return f"release {run.tags['odexp.version']} had no such metric, so run or evaluate it again"
        needs = next(needs for pattern, needs in _NEEDS.items() if re.search(pattern, self.metric.name))
        if self.methods:
            return f"it needs {needs}, which the method doesn't give"
        return f"it needs {needs}, which the labels or the methods lack"


def _diagnosed(rows: pd.DataFrame) -> pd.Index:
    """Return the photographs to which all the runs with ratios give one diagnosis. The labels' digest leaves it out."""
    rows = rows.reindex(columns=["photograph", "vcdr", "glaucoma"]).dropna(subset="vcdr")
    diagnoses = rows.groupby("photograph")["glaucoma"]
    agree = (diagnoses.nunique() == 1) & (diagnoses.count() == diagnoses.size())
    return agree.index[agree]


def ranked_names(columns: Sequence[Column]) -> list[str]:
    """Order the methods by their mean place in these columns."""
    places = [pd.Series(np.linspace(0, 1, len(c.methods) + 2)[1:-1], c.scores["method"]) for c in columns]
    return pd.concat(places).groupby(level=0, sort=False).mean().sort_values(kind="stable").index.tolist()
