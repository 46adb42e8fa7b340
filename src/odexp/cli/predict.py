"""`odexp predict`: discs for files and folders of photographs."""

import argparse
import io
import os
import sys
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", metavar="PATH", nargs="+", type=Path, help="photographs, or folders to search")
    parser.add_argument("--out", metavar="DIR", type=Path, required=True, help="where the results are written")
    parser.add_argument("--model", metavar="RUN_ID|FILE", help="your own model, in place of the shipped one")
    parser.add_argument("--no-masks", action="store_true", help="write no masks")


def run(args: argparse.Namespace) -> int:
    # Photographs run side by side, so each library gets one thread. BLAS reads this as it loads.
    os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")
    import cv2

    from odexp.api import as_model
    from odexp.core import parallel
    from odexp.prediction.batch import Batch
    from odexp.prediction.folder import TABLE
    from odexp.prediction.inputs import find_inputs
    from odexp.prediction.journal import REPORT
    from odexp.prediction.result import STATUSES

    cv2.setNumThreads(1)
    threads = parallel.thread_count()
    warnings.filterwarnings("ignore", module=r"PIL\.|pydicom\.")  # of metadata; a fault that matters gets a row

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for names that the terminal can't show

    inputs = find_inputs(args.paths)
    model = as_model(args.model)
    if note := inputs.note():
        print(note)
    name = "the shipped one" if args.model is None else Path(args.model).name
    counts = Batch(inputs.images, args.out, model, name, not args.no_masks, threads).run(print, _progress)
    print(f"{counts.total()} photograph(s): {', '.join(f'{counts[s]} {s}' for s in STATUSES[::-1])}.")
    print(f"Table:  {args.out / TABLE}\nReport: {args.out / REPORT}")
    return 1 if counts["error"] else 0


def _progress(entries: Iterator[Any], finished: int, total: int) -> Iterable[Any]:
    from tqdm import tqdm

    interval = 0.1 if sys.stderr.isatty() else 30
    with tqdm(total=total, initial=finished, unit=" photographs", mininterval=interval, maxinterval=60) as bar:
        for entry in entries:
            yield entry
            if entry.row["status"] == "error":
                bar.write(f"{entry.image}: {entry.row['message']}", file=sys.stderr)
            bar.update()
