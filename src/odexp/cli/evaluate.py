"""`odexp evaluate` scores another tool's predictions."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, help="holds results.csv and masks, as `odexp predict` writes them")
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE", help="the dataset, as in dataset=drions")
    parser.add_argument("--name", help="what tables call the tool (default: the folder's name)")


def run(args: argparse.Namespace) -> int:
    from odexp.cli.printing import print_summary
    from odexp.runs.evaluate import evaluate_folder

    return print_summary(evaluate_folder(args.folder, args.overrides, args.name or args.folder.resolve().name))
