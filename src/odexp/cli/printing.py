"""Print the short summary that a run, a sweep or a search ends with."""

import sys

from odexp.runs.summary import JobSummary, Ranking

_SHOWN_METRICS = {
    "aol": "AOL",
    "corrected_aol": "AOL with failed crops corrected (Fan's protocol; not automatic)",
    "dice": "S (Dice)",
    "accuracy": "Ac",
    "tpf": "TPF",
    "fpf": "FPF",
    "cup_dice": "cup Dice",
    "vcdr_error": "vCDR error",
    "classification_accuracy": "classification accuracy",
    "reconstruction_error": "reconstruction error",
    "candidate_recall": "candidate recall",
    "detection_rate": "detection rate",
    "centre_error": "centre error, px",
    "fovea_error": "fovea error, px",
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
        for name, label in _SHOWN_METRICS.items():
            if name in summary.metrics:
                print(f"  {summary.metrics[name]:9.4f} +- {summary.metrics[f'{name}_std']:<8.4f} {label}")
    for status, label in (("skipped", "Skipped"), ("finished", "The scores are kept, but no model, for")):
        for message, count in table[table["status"] == status]["message"].value_counts().head(_MOST_ROWS).items():
            print(f"{label} {count}: {message}")
    for row in summary.failed.itertuples():
        print(f"Failed: {row.name}: {row.message}", file=sys.stderr)
    print(*summary.notes, f"\nRun {summary.run_id}. To see the results: odexp ui", sep="\n")
    if len(summary.failed):
        return 1
    return 2 if (table["status"] == "skipped").all() else 0


def _print_ranking(ranking: Ranking) -> None:
    seeds = ", averaged over seeds" if max(map(len, ranking.table["run_ids"])) > 1 else ""
    print(f"\n  The best of {ranking.title}, by {ranking.metric}{seeds}:")
    for row in ranking.table.head(_MOST_ROWS).itertuples():
        print(f"    {row.score:.4f}  {row.run_ids[0]}  {row.name}")
    if verdict := ranking.verdict():
        print(f"    {verdict}")
