"""`odexp measure`: measure the outlines of any predictions folder, with the user's corrections in their place."""

import argparse
from pathlib import Path

from odexp.cli.predict import add_output_arguments, prepare_libraries, run_batch, with_wildcards_expanded
from odexp.core.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", metavar="RESULTS", type=Path, help="a predictions folder, odexp's or another tool's")
    add_output_arguments(parser)
    corrections_help = "corrected masks or annotation files, or folders of them, besides those edited in RESULTS"
    add("--corrections", metavar="PATH", nargs="+", type=Path, action="extend", default=[], help=corrections_help)
    add("--photographs", metavar="DIR", type=Path, help="where the photographs are, if the table's paths don't say")


def run(args: argparse.Namespace) -> int:
    prepare_libraries()
    from odexp.core.parallel import using_threads
    from odexp.datasets.predictions_folder import RESULTS
    from odexp.prediction.remeasuring import FolderPredictor

    folder = args.folder.parent if args.folder.name == RESULTS else args.folder
    if args.out.resolve() == folder.resolve():
        raise InputError(f"--out must be another folder than {folder}, which is left as it is.")
    with using_threads(args.workers):
        predictor = FolderPredictor(folder, with_wildcards_expanded(args.corrections), args.photographs, print)
    return run_batch(args, predictor.images, predictor, predictor.cohort)
