"""Print the short summary that a run, a sweep or a search ends with."""

import sys
from collections.abc import Mapping

from odexp.cli.report import print_diverted
from odexp.evaluation.catalogue import METRICS
from odexp.runs.summary import JobSummary, Ranking

_SHOWN_METRICS = (
    *("dice", "aol", "corrected_aol", "tpf", "hd95", "raters_dice", "cup_dice", "raters_cup_dice", "vcdr_error"),
    *("glaucoma_auc", "classification_accuracy", "reconstruction_error", "candidate_recall", "detection_rate"),
    *("centre_error", "fovea_error"),
)
_LABELS = {name: metric.label for name, metric in METRICS.items()} | {
    "corrected_aol": "IoU with failed crops corrected (Fan's protocol; not automatic)",
    "raters_dice": "Dice between the raters, a ceiling",
    "raters_cup_dice": "Cup Dice between the raters, a ceiling",
}
_MOST_ROWS = 3


def print_summary(summary: JobSummary) -> int:
    """Print a summary, and return the command's exit status."""
    table = summary.table.drop_duplicates("run_id")
    caveats = f" ({summary.caveats})" if summary.caveats else ""
    if not summary.n_run:
        print(f"This sweep is already finished: nothing to do for its {len(table)} cells.")
    if "part" in table:
        counts = ", ".join(f"{count} {status}" for status, count in table["status"].value_counts().items())
        print(f"\n{len(table)} cells: {counts}; {summary.n_run} run now{caveats}.")
    for ranking in summary.rankings:
        _print_ranking(ranking)
    if summary.metrics:
        print(f"\n{summary.name}: {summary.metrics['n_photographs']:.0f} held-out photographs{caveats}")
        _print_metrics(summary.metrics)
        for warning in table["seen"][table["name"] == summary.name].dropna().unique():
            print(f"  Warning: {warning}.")
    for status, label in (("skipped", "Skipped"), ("finished", "The scores are kept, but no model, for")):
        for message, count in table[table["status"] == status]["message"].value_counts().head(_MOST_ROWS).items():
            print(f"{label} {count}: {message}")
    for row in summary.failed.itertuples():
        print(f"Failed: {row.name}: {row.message}", file=sys.stderr)
    print(*summary.notes, "", sep="\n")
    if summary.summary_file:
        print(f"Every cell's scores: {summary.summary_file}")
        print_diverted(summary.diverted)
        print(f"For a table by any metrics, with tests: odexp compare {summary.run_id[:8]} --out DIR")
    print(f"Run {summary.run_id}. To see the results: odexp ui")
    if len(summary.failed):
        return 1
    return 2 if (table["status"] == "skipped").all() else 0


def _print_metrics(metrics: Mapping[str, float]) -> None:
    for name in filter(metrics.__contains__, _SHOWN_METRICS):
        spread = f"+- {metrics[f'{name}_std']:<8.4f}" if f"{name}_std" in metrics else ""
        print(f"  {metrics[name]:9.4f} {spread:<11} {_LABELS[name]}")
    by_source: dict[str, list[str]] = {}
    for key in sorted(metrics, key=lambda key: not key.startswith("dice/")):
        name, _, source = key.partition("/")
        if source and name in _LABELS:
            by_source.setdefault(source, []).append(f"{_LABELS[name]} {metrics[key]:.4f}")
    for source, scores in by_source.items():
        print(f"  On {source}: {', '.join(scores)}")


def _print_ranking(ranking: Ranking) -> None:
    seeds = ", averaged over seeds" if max(map(len, ranking.table["run_ids"])) > 1 else ""
    print(f"\n  The best of {ranking.title}, by {_LABELS[ranking.metric]}{seeds}:")
    for row in ranking.table.head(_MOST_ROWS).itertuples():
        warning = f"  (warning: {row.seen})" if row.seen else ""
        print(f"    {row.score:.4f}  {row.run_ids[0]}  {row.name}{warning}")
    if verdict := ranking.verdict():
        print(f"    {verdict}")
