"""`odexp export` writes a run's model to a file."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run_id", metavar="RUN_ID")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="for `odexp predict --model FILE`")
    parser.add_argument("--overwrite", action="store_true", help="replace a different file of that name")


def run(args: argparse.Namespace) -> int:
    from odexp.core.errors import InputError
    from odexp.runs.models import run_model_file

    model = run_model_file(args.run_id)
    if args.out.is_dir():
        raise InputError(f"{args.out} is a folder; --out takes a file's name")
    if args.out.exists() and not args.overwrite and args.out.read_bytes() != model:
        raise InputError(f"{args.out} exists. Choose another name, or add --overwrite")
    args.out.parent.mkdir(parents=True, exist_ok=True)
    args.out.write_bytes(model)
    print(f"Wrote {args.out} ({len(model) / 1e6:.1f} MB).")
    return 0
