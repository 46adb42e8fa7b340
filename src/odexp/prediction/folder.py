"""The core of a predictions folder, results.csv and masks/, which is written for any method and read from any tool."""

import csv
import io
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path, PurePath

from odexp.core.text import spreadsheet_text
from odexp.datasets.files import folded
from odexp.datasets.predictions_folder import MASKS, RESULTS
from odexp.detectors.detection import Detection
from odexp.imaging.photograph import Photograph
from odexp.prediction.png import encode_mask
from odexp.prediction.result import COLUMNS, Prediction, ResultRow

# Some file system refuses each of these, or a spreadsheet takes it for the end of a cell.
_UNSAFE = re.compile(r'[\x00-\x1f<>:"/\\|?*;\ud800-\udfff]')
_LONGEST_NAME = 200  # This many bytes leave room for a number and an ending.


def write_predictions(out: Path, answers: Iterable[tuple[Photograph, Detection]]) -> None:
    """Write results.csv, and the mask of each detection that has an outline, to a new folder."""
    predictions = [Prediction.of(photograph, detection) for photograph, detection in answers]
    names = OutputNames([prediction.image for prediction in predictions])
    out.mkdir(parents=True, exist_ok=True)
    rows = []
    for prediction in predictions:
        mask = None
        if prediction.disc is not None:
            mask = mask_file(names.take(prediction.image))
            (out / mask).parent.mkdir(parents=True, exist_ok=True)
            (out / mask).write_bytes(mask_png(prediction))
        rows.append(prediction.row() | {"mask": mask})
    (out / RESULTS).write_bytes(b"".join(table_lines(rows)))


def read_predictions(folder: Path, photographs: Sequence[Photograph]) -> list[Detection]:
    """Return any tool's detection for each photograph, and `Detection()` where it has none."""
    from odexp.prediction.matching import read_answers  # It would slow the start of `odexp predict`.

    return read_answers(folder / RESULTS, photographs)


class OutputNames:
    """Give each photograph's outputs a name of their own, which is its path below the folder that all share."""

    def __init__(self, images: Iterable[str], taken: Iterable[str] = ()) -> None:
        self._depth = len(shared_folder(images).parts)
        self._taken = set(map(folded, taken))

    def take(self, image: str) -> str:
        name = plain = "/".join(map(_safe, PurePath(image).parts[self._depth :]))
        number = 1
        while folded(name) in self._taken:
            number += 1
            name = f"{plain}-{number}"
        self._taken.add(folded(name))
        return name


def shared_folder(images: Iterable[str]) -> PurePath:
    """Return the deepest folder that holds all the images."""
    folders = [PurePath(folder).parts for folder in set(map(os.path.dirname, images))]
    return PurePath(*os.path.commonprefix(folders))  # noqa: RUF071  (These are tuples, so whole names are compared.)


def mask_file(name: str) -> str:
    """Return where the mask with an output name lies, relative to the predictions folder."""
    return f"{MASKS}/{name}.png"


def mask_png(prediction: Prediction) -> bytes:
    return encode_mask(*prediction.mask_window(), prediction.size)


def table_lines(rows: Iterable[ResultRow], columns: Sequence[str] = COLUMNS) -> Iterator[bytes]:
    """Yield the lines of a CSV file in UTF-8, starting with the headings."""
    yield table_line(columns)
    for row in rows:
        yield table_line(map(row.get, columns))


def table_line(values: Iterable[str | float | None]) -> bytes:
    """Return one line of a CSV file, in which users' text stays text."""
    cells = [spreadsheet_text(value) if isinstance(value, str) else value for value in values]
    line = io.StringIO()
    csv.writer(line).writerow(cells)
    if ";" in line.getvalue() or "\t" in line.getvalue():  # Some spreadsheets split at these, unless they are quoted.
        line = io.StringIO()
        csv.writer(line, quoting=csv.QUOTE_ALL).writerow(cells)
    return line.getvalue().encode(errors="backslashreplace")


def _safe(part: str) -> str:
    return _UNSAFE.sub("_", part).encode()[:_LONGEST_NAME].decode(errors="ignore").rstrip(". ") or "_"
