"""Judge a paper's claims by paired tests, over seeds and over patients."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from odexp.evaluation import statistics
from odexp.reports.conditions import method_name
from odexp.reports.exhibits import Content
from odexp.reports.rendering.tables import Subtable, TableRow, Value
from odexp.reports.selection import Query, RunSet, mean_by_photograph
from odexp.runs.archive import StoredRun, patients_of

MIN_SEEDS = 3
_LEVEL = 0.05
LEGEND = (
    "Each claim says that one method scores higher than another, and names the paper's table or figure in brackets. "
    "The difference is the mean over photographs, with its 95% bootstrap interval. "
    "One paired t-test takes each seed as a unit, and another each patient. A claim "
    f"held if both give p < {_LEVEL} in its favour, did not hold if both give that against it, and is otherwise "
    f"undecided. A verdict needs {MIN_SEEDS} seeds or more. The p-values are not corrected for the number of claims."
)


@dataclass(frozen=True)
class Claim:
    """A statement that one method beats another. Each is named as by `method_name`, such as "lfsa classifier=knn"."""

    statement: str
    better: str
    worse: str


def claims_query(claims: Sequence[Claim], metric: str) -> Query:
    methods = {method for claim in claims for method in (claim.better, claim.worse)}
    settings = {word.partition("=")[0] for method in methods for word in method.split()[1:]}
    return Query(
        about=lambda run: method_name(run) in methods,
        metric=metric,
        varied=settings,
        place=method_name,
        enough=lambda run_set: any(not run_set.lacking([claim.better, claim.worse]) for claim in claims),
    )


def verdicts(run_sets: Sequence[RunSet], *, claims: Sequence[Claim], scores: Mapping[str, str]) -> Content:
    """Tabulate each claim for each of `scores`, which maps a metric's label to its name."""
    return Content([_subtable(run_set, claims, scores) for run_set in run_sets])


def _subtable(run_set: RunSet, claims: Sequence[Claim], scores: Mapping[str, str]) -> Subtable:
    rows: list[TableRow] = []
    shown, unjudged = [], 0
    for claim in claims:
        if claim.better in run_set.skipped or claim.worse in run_set.skipped:
            continue
        better, worse = run_set.over_seeds([claim.better, claim.worse]).values()
        shown += better + worse
        if len(better) < MIN_SEEDS:
            unjudged += 1
        for label, metric in scores.items():
            rows.append({"Claim": claim.statement, "Score": label} | _tests(better, worse, metric))
    lacking = []
    if unjudged:
        lacking.append(f"the {MIN_SEEDS} seeds that {unjudged} of the {len(claims)} claims need")
    return run_set.subtable(rows, runs=shown, lacking=lacking)


def _tests(better: Sequence[StoredRun], worse: Sequence[StoredRun], metric: str) -> TableRow:
    if not better or not all(metric in run.metrics for run in (*better, *worse)):
        return {"Verdict": "no run"}
    pairs = zip(better, worse, strict=True)
    differences = [mean_by_photograph([a], metric) - mean_by_photograph([b], metric) for a, b in pairs]
    table = pd.concat(differences, axis="columns").dropna(how="all")
    by_photograph, by_seed = table.mean(axis="columns"), table.mean()
    patients = patients_of(by_photograph.index, better)
    p_seeds, p_patients = _paired_p(by_seed), _paired_p(by_photograph.groupby(patients).mean())
    interval = statistics.bootstrap_interval(by_photograph, patients)
    if len(by_seed) < MIN_SEEDS:
        verdict = "too few seeds"
    elif p_seeds < _LEVEL and p_patients < _LEVEL and by_seed.mean() * by_photograph.mean() > 0:
        verdict = "held" if by_seed.mean() > 0 else "did not hold"
    else:
        verdict = "undecided"
    return {
        "Verdict": verdict,
        "Difference": Value(by_photograph.mean(), "+.3f", interval=interval),
        "Seeds": Value(len(by_seed), ".0f"),
        "p, seeds": Value(p_seeds, ".2g"),
        "p, patients": Value(p_patients, ".2g"),
    }


def _paired_p(differences: pd.Series) -> float:
    """Return the two-sided p of Student's paired t-test."""
    if len(differences) < 2:
        return np.nan
    if np.ptp(differences) < 1e-12:  # without any spread, the test divides by zero
        return float(abs(differences.mean()) < 1e-12)
    return float(stats.ttest_1samp(differences, 0).pvalue)
