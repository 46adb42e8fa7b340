"""`odexp compare`: a paper's table, paired tests and example pictures from any stored runs."""

import argparse
from pathlib import Path

from odexp.cli.report import print_diverted


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "runs",
        nargs="+",
        metavar="RUN",
        help="a run's or sweep's id, the start of that, or its name; or an experiment's, detector's or tool's name",
    )
    parser.add_argument(
        "--metrics",
        action="append",
        default=[],
        metavar="NAMES",
        help="such as dice,cup_dice,hd95; the first orders the rows (default: dice,iou,hd95,cup_dice)",
    )
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="for the tables, the figures and index.html; without it, only print"
    )
    parser.add_argument(
        "--examples",
        nargs="+",
        default=["spread"],
        metavar="RULE|PHOTOGRAPH",
        help="what examples.pdf shows: spread (the default), worst, disagreement, or photographs by name",
    )
    parser.add_argument(
        "--rename", nargs=2, action="append", default=[], metavar=("OLD", "NEW"), help="a method; may be repeated"
    )
    parser.add_argument("--against", metavar="METHOD", help="test only the pairs that include this method")
    parser.add_argument(
        "--unseen-only", action="store_true", help="leave out the photographs that any of the models was trained on"
    )


def run(args: argparse.Namespace) -> int:
    from odexp.core.output_folder import OutputFolder
    from odexp.reports.comparison.comparison import compare_runs
    from odexp.runs.archive import named_runs

    folder = OutputFolder(args.out, "compare") if args.out else None
    named = named_runs(args.runs)
    comparison = compare_runs(
        named.runs,
        args.metrics,
        left_out=named.left_out,
        names=dict(args.rename),
        against=args.against,
        unseen_only=args.unseen_only,
    )
    print(comparison)
    if folder is None:
        print("\nAdd --out DIR for table.tex, the paired tests and the figures.")
        return 0

    from odexp.reports.comparison.files import ComparisonWriter

    writer = ComparisonWriter(comparison, folder)
    page = writer.page("odexp compare", args.examples)
    folder.save()
    print(*writer.gaps, "", sep="\n")
    print_diverted(folder.diverted_paths)
    print(f"Wrote {', '.join(name for name in folder.names if not name.endswith('.png'))}. Open {folder.path / page}")
    return 0
