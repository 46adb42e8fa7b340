"""`odexp predict`: find and measure the discs in files, folders and tables of photographs."""

import argparse
import atexit
import gc
import glob
import math
import os
import sys
import warnings
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from odexp.core.errors import InputError

if TYPE_CHECKING:
    from odexp.prediction.cohort import Cohort
    from odexp.prediction.journal import JournalEntry
    from odexp.prediction.predictors import Predictor

_SAVED_FORMATS = ("labelme", "coco", "geojson", "crops")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", metavar="PATH", nargs="+", type=Path, help="photographs, folders to search, or a table of paths")
    add_output_arguments(parser)
    add("--model", metavar="RUN_ID|FILE", help="your own model, in place of the shipped one")
    modules_help = "a module of yours that the model's file needs; a file runs no code unless it is named here"
    add("--import", metavar="MODULE", dest="modules", action="append", default=[], help=modules_help)
    add("--no-masks", action="store_true", help="write no masks")


def add_output_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments that `odexp predict` and `odexp measure` share."""
    add = parser.add_argument
    add("--out", metavar="DIR", type=Path, required=True, help="where the results are written")
    save_help = f"also write any of {','.join(_SAVED_FORMATS)} to DIR/saved"
    add("--save", metavar="FORMATS", type=_formats, action="extend", default=[], help=save_help)
    add("--mm-per-pixel", metavar="X", type=_scale, help="the photographs' scale, in place of any that DICOM gives")
    add("--workers", metavar="N", type=_count, help="use at most N cores (default: all)")
    add("--no-thumbnails", action="store_true", help="write no pictures for the gallery")


def run(args: argparse.Namespace) -> int:
    prepare_libraries()
    from odexp.api import as_model
    from odexp.core import storage
    from odexp.datasets.labels.tables import TABLE_SUFFIXES
    from odexp.prediction.cohort import Cohort
    from odexp.prediction.inputs import find_inputs
    from odexp.prediction.predictors import ModelPredictor

    cohort = Cohort()
    paths: list[Path] = []
    for path in with_wildcards_expanded(args.paths):
        if path.suffix.lower() in TABLE_SUFFIXES:
            paths += map(Path, cohort.read(path, print))
        else:
            paths.append(path)
    inputs = find_inputs(paths)
    for module in args.modules:
        storage.import_user_module(module)
    model = as_model(args.model)
    if model.requires_fit and not model.__sklearn_is_fitted__():
        raise InputError(f"{args.model} holds a model that was never fitted")
    if note := inputs.note():
        print(note)
    description = "the shipped model's" if args.model is None else f"those of the model {Path(args.model).name}"
    return run_batch(args, inputs.images, ModelPredictor(model, description), cohort, masks=not args.no_masks)


def prepare_libraries() -> None:
    """Give each library one thread, since photographs run side by side. Call this before NumPy is imported."""
    os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")
    import cv2

    cv2.setNumThreads(1)
    atexit.register(gc.freeze)  # Python's last collections would take as long as ten photographs.
    # These warnings are about metadata. A fault that matters gets a row.
    warnings.filterwarnings("ignore", module=r"PIL\.|pydicom\.")


def with_wildcards_expanded(paths: Iterable[Path]) -> list[Path]:
    """Expand wildcards, which Windows' shells pass on as they are. A name that exists is never taken for a pattern."""
    expanded: list[Path] = []
    for path in paths:
        matches = []
        if set("*?") & set(str(path)) and not os.path.lexists(path):
            pattern = os.path.expanduser(path).replace("[", "[[]")  # noqa: PTH111  (Windows has no [] wildcard.)
            matches = sorted(glob.glob(pattern, recursive=True))  # noqa: PTH207  (Path's takes no absolute pattern.)
        expanded += [Path(match) for match in matches] or [path]
    return expanded


def run_batch(
    args: argparse.Namespace, images: Sequence[str], predictor: "Predictor", cohort: "Cohort", *, masks: bool = True
) -> int:
    """Fill the folder that `--out` names, print a summary, and return the exit status."""
    from odexp.core import parallel
    from odexp.datasets.predictions_folder import GALLERY, PATIENTS, RESULTS
    from odexp.prediction.batch import Batch
    from odexp.prediction.outputs import Outputs

    outputs = Outputs(masks, not args.no_thumbnails, frozenset(args.save))
    threads = min(args.workers or sys.maxsize, parallel.thread_count())
    counts = Batch(images, args.out, predictor, outputs, cohort, args.mm_per_pixel, threads).run(print, _progress)
    statuses = ", ".join(f"{counts[status]} {status}" for status in ("ok", "ungradable", "no_disc", "error"))
    print(f"{counts.total()} photograph(s): {statuses}.")
    print(f"Table:    {args.out / RESULTS}\nGallery:  {args.out / GALLERY}")
    if cohort.subjects:
        print(f"Patients: {args.out / PATIENTS}")
    return 1 if counts["error"] else 0


def _progress(entries: Iterator["JournalEntry"], finished: int, total: int) -> Iterator["JournalEntry"]:
    from tqdm import tqdm

    interval = 0.1 if sys.stderr.isatty() else 30
    with tqdm(total=total, initial=finished, unit=" photographs", mininterval=interval, maxinterval=60) as bar:
        for entry in entries:
            yield entry
            if entry.row["status"] == "error":
                bar.write(f"{entry.image}: {entry.row['message']}", file=sys.stderr)
            bar.update()


def _formats(text: str) -> list[str]:
    names = [name.strip().lower() for name in text.split(",") if name.strip()]
    for name in names:
        if name not in _SAVED_FORMATS:
            raise argparse.ArgumentTypeError(f"{name!r} is not one of {', '.join(_SAVED_FORMATS)}")
    return names


def _scale(text: str) -> float:
    try:
        scale = float(text.replace(",", "."))
    except ValueError:
        scale = math.nan
    if not 0 < scale < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not between 0 and 1. Give millimetres, such as 0.0065")
    return scale


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of at least 1")
    return int(text)
