"""`odexp runs`: list the stored runs."""

import argparse
import math
import re
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from odexp.evaluation.catalogue import Metric
    from odexp.reports.rendering.tables import TableRow
    from odexp.runs.archive import StoredRun

_FILTER = re.compile(r"([\w.]+)=((?:(?! on ).)*)")  # A run's name may start with a setting, but it goes on " on ".


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "words",
        nargs="*",
        metavar="RUN|KEY=VALUE",
        help="runs or sweeps, as odexp compare takes them; or filters such as dataset=drions seed=0,1 status=failed",
    )
    parser.add_argument("--metrics", action="append", default=[], metavar="NAMES", help="such as dice,cup_dice,hd95")
    parser.add_argument("--sort", metavar="METRIC", help="put the best first, in place of the newest")
    parser.add_argument("--limit", type=_count, metavar="N", help="list only the first N")
    parser.add_argument("--csv", action="store_true", help="print every metric and each varied setting, as CSV")


def _count(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError("give a whole number above 0")
    return int(text)


def run(args: argparse.Namespace) -> int:
    from odexp.core.output_folder import frame_as_csv
    from odexp.reports.listing import matching, runs_frame
    from odexp.reports.metric_choice import default_metrics, metrics_named
    from odexp.reports.rendering.tables import aligned
    from odexp.runs.archive import listed_runs

    metrics, order = metrics_named(args.metrics), metrics_named([args.sort or ""])
    filters = {found[1]: found[2] for word in args.words if (found := _FILTER.fullmatch(word))}
    runs = matching(listed_runs([word for word in args.words if not _FILTER.fullmatch(word)]), filters)
    for metric in reversed(order):
        merits = {run: metric.merit(run.metrics[metric.name]) for run in runs if metric.name in run.metrics}
        runs = [*sorted(merits, key=merits.__getitem__, reverse=True), *(run for run in runs if run not in merits)]
    shown = runs[: args.limit]
    if args.csv:
        sys.stdout.write(frame_as_csv(runs_frame(shown)).decode())
        return 0
    if not shown:
        print("No run fits.")
        return 0
    metrics = list(dict.fromkeys([*order, *(metrics or default_metrics(shown))]))
    print(*aligned([_row(run, metrics) for run in shown]), sep="\n")
    if any(run.metrics.get("n_seen") for run in shown):
        print("† The model was trained on some of the photographs that score it.")
    if len(shown) < len(runs):
        print(f"These are {len(shown)} of {len(runs)} runs.")
    return 0


def _row(run: "StoredRun", metrics: Sequence["Metric"]) -> "TableRow":
    from datetime import datetime

    from odexp.reports.rendering.tables import Value

    mark = "†" if run.metrics.get("n_seen") else ""
    kind = {"sweep": "sweep, ", "inner_folds": "trial, "}.get(run.tags["odexp.kind"], "")
    budget = "" if "external" in run.tags else run.tags.get("budget", "")
    return {
        "Run": run.id,
        "Started": f"{datetime.fromtimestamp(run.started / 1000):%Y-%m-%d %H:%M}",
        "Status": kind + run.status,
        "Budget": budget,
        **{m.label: Value(run.metrics.get(m.name, math.nan), f".{m.digits}f", mark=mark) for m in metrics},
        "Name": run.name,
    }
