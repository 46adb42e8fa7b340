"""The predictions folder: results.csv and masks/, written for any answers and read from any tool."""

import csv
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import IO

from odexp.detectors.detection import Detection
from odexp.imaging.photograph import Photograph
from odexp.prediction.matching import read_answers
from odexp.prediction.png import encode_mask
from odexp.prediction.result import COLUMNS, Prediction, Row

TABLE, MASKS = "results.csv", "masks"

# Refused by some file system, or a cell's end to a spreadsheet that splits at semicolons or tabs.
_UNSAFE = re.compile(r'[\x00-\x1f<>:"/\\|?*;\ud800-\udfff]')
_LONGEST_NAME = 200  # bytes, which leaves room for a number and an ending


def write_predictions(out: Path, answers: Iterable[tuple[Photograph, Detection]]) -> None:
    """Write results.csv and the masks of the answers that have an outline."""
    results = [Prediction.of(photograph, detection) for photograph, detection in answers]
    names = OutputNames([result.image for result in results])
    out.mkdir(parents=True, exist_ok=True)
    write_table(out / TABLE, (r.row() | {"mask": write_mask(out, names.take(r.image), r)} for r in results))


def read_predictions(folder: Path, photographs: Sequence[Photograph]) -> list[Detection]:
    """Any tool's answer for each photograph; `Detection()` where it has none."""
    return read_answers(folder / TABLE, photographs)


class OutputNames:
    """A name of its own for each photograph's outputs: its path below the folder that they all share."""

    def __init__(self, images: Iterable[str], taken: Iterable[str] = ()) -> None:
        folders = [PurePath(folder).parts for folder in set(map(os.path.dirname, images))]
        self._depth = len(os.path.commonprefix(folders))  # noqa: RUF071  (of tuples, so of whole names)
        self._taken = set(map(_as_disks_compare, taken))

    def take(self, image: str) -> str:
        name = plain = "/".join(map(_safe, PurePath(image).parts[self._depth :]))
        number = 1
        while _as_disks_compare(name) in self._taken:
            number += 1
            name = f"{plain}-{number}"
        self._taken.add(_as_disks_compare(name))
        return name


def _safe(part: str) -> str:
    return _UNSAFE.sub("_", part).encode()[:_LONGEST_NAME].decode(errors="ignore").rstrip(". ") or "_"


def _as_disks_compare(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def write_mask(out: Path, name: str, result: Prediction) -> str | None:
    """Returns the `mask` column."""
    if result.disc is None:
        return None
    relative = f"{MASKS}/{name}.png"
    write_file(out / relative, encode_mask(*result.mask_window(), result.size))
    return relative


def write_file(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def write_table(path: Path, rows: Iterable[Row]) -> None:
    with replacing(path) as file:
        csv.writer(file).writerow(COLUMNS)
        for row in rows:
            write_row(file, row)


def write_row(file: IO[str], row: Row) -> None:
    texts = cells(row)
    # Quotes keep the name in one cell where a spreadsheet splits at semicolons or tabs.
    csv.writer(file, quoting=csv.QUOTE_ALL if re.search("[;\t]", texts[0]) else csv.QUOTE_MINIMAL).writerow(texts)


def cells(row: Row) -> list[str]:
    """A row as text. A name that a spreadsheet would run as a formula becomes the same path, from `./`."""
    image, *others = ("" if row.get(column) is None else str(row[column]) for column in COLUMNS)
    image = f"./{image}" if image.lstrip().startswith(("=", "+", "-", "@")) else image
    return [text.encode(errors="backslashreplace").decode() for text in (image, *others)]


@contextmanager
def replacing(path: Path) -> Iterator[IO[str]]:
    """Write a text file that is never seen half written."""
    partial = path.with_name(f".{path.name}.partial")
    with partial.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        yield file
    partial.replace(path)
