"""`odexp agreement`: set the measurements in a predictions folder against a grader's table."""

import argparse
from pathlib import Path

from odexp.cli.report import print_diverted


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("results", type=Path, metavar="RESULTS", help="a predictions folder, or its results.csv")
    parser.add_argument("grades", type=Path, metavar="GRADES", help="a CSV or Excel table, such as image,vcdr")
    parser.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="for agreement.csv, plots and index.html"
    )
    parser.add_argument(
        "--measure",
        type=_name_and_heading,
        action="append",
        default=[],
        metavar="NAME=HEADING",
        help="the grader's column for a measurement, if its heading doesn't say so; may be repeated",
    )
    parser.add_argument(
        "--positive",
        action="append",
        default=[],
        metavar="DIAGNOSIS",
        help="a diagnosis that counts as disease, where all others don't; may be repeated",
    )


def _name_and_heading(text: str) -> tuple[str, str]:
    name, _, heading = text.partition("=")
    if not heading:
        raise argparse.ArgumentTypeError("give a measurement and a heading, as in vcdr=grader_1")
    return name, heading


def run(args: argparse.Namespace) -> int:
    from odexp.core.output_folder import OutputFolder
    from odexp.reports.agreement.build import write_agreement
    from odexp.reports.agreement.pairing import read_pairs
    from odexp.reports.rendering.tables import as_text

    folder = OutputFolder(args.out, "agreement")
    pairs = read_pairs(args.results, args.grades, dict(args.measure), args.positive)
    summaries, page = write_agreement(pairs, folder, args.grades)
    print(*map(as_text, summaries), *pairs.notes, sep="\n")
    print_diverted(folder.diverted_paths)
    print(f"Open {page}")
    return 0
