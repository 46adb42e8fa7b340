"""Measure the outlines of an existing predictions folder, odexp's or another tool's, with the user's corrections."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from odexp.core.errors import InputError
from odexp.core.fingerprint import code_fingerprint, fingerprint
from odexp.datasets.files import folded
from odexp.datasets.labels.predictions import convention_of, mask_of, read_results, status_of
from odexp.datasets.labels.tables import PATIENT, Column, TableRow
from odexp.datasets.predictions_folder import RESULTS
from odexp.datasets.training_record import TrainingRecord
from odexp.detectors.detection import Detection
from odexp.imaging.photograph import FilePhotograph
from odexp.prediction.cohort import VISIT, Cohort, PhotographFinder
from odexp.prediction.corrections import Correction, Corrections, changes, match_corrections
from odexp.prediction.journal import Journal, JournalEntry, file_digest
from odexp.prediction.matching import read_answer
from odexp.prediction.result import COLUMNS, Prediction, with_field_width

_NUMBERS = ("vcdr_low", "vcdr_high", "field_width", "mm_per_pixel")
_MORE_COLUMNS = (*(Column(name, numeric=True) for name in _NUMBERS), PATIENT, VISIT)


class FolderPredictor:
    """Give each photograph the outline that a predictions folder has for it, or the user's correction of that."""

    needs_photographs = False

    def __init__(
        self, folder: Path, corrections: Sequence[Path], photographs: Path | None, tell: Callable[[str], None]
    ) -> None:
        """`corrections` are masks, annotation files or folders of them. `photographs` is where those have moved to."""
        self.folder = folder
        self.description = f"those in the folder {folder.resolve().name}"
        self.training = TrainingRecord.of_predictions(folder)
        table = read_results(folder / RESULTS, _MORE_COLUMNS)
        if not table.rows:
            raise InputError(f"{table.path}: there are no rows under the headings")

        if photographs is not None and not photographs.is_dir():
            raise InputError(f"{photographs}: no such folder")
        finder = PhotographFinder(photographs, [photographs] if photographs else [folder, Path.cwd()])
        self.images = [finder.find(row) or row.image for row in table.rows]
        if finder.faults:
            tell(
                f"{len(finder.faults)} photograph(s) were not found, so their masks are measured alone and the gallery "
                f"has no picture of them. Name their folder with --photographs. The first: {finder.faults[0]}."
            )
        if bare := sum(status_of(row) == "ok" and mask_of(row) is None for row in table.rows):
            tell(f"{bare} row(s) have no mask, so they get no sizes or ratios unless you have corrected them.")
        self._rows: dict[str, TableRow] = {}
        for image, row in zip(self.images, table.rows, strict=True):
            if self._rows.setdefault(image, row) is not row:
                raise InputError(f"{row.where}: {row.image} already has a row, at {self._rows[image].where}")

        self.cohort = Cohort()
        read = {at for column, at in table.columns.items() if column in COLUMNS}
        carried = [name for name, at in table.headings.items() if at not in read and folded(name) not in COLUMNS]
        self.cohort.add(table, self.images, carried)

        self._convention = convention_of(table.rows)
        self._code = code_fingerprint(__name__)
        self._sizes: dict[str, tuple[int, int]] = {}
        self._recorded: set[str] = set()
        self._corrections: dict[str, Correction] = {}
        self._find_corrections(match_corrections(corrections, self.images, tell))

    def _find_corrections(self, given: dict[str, Correction]) -> None:
        """Take the given files, unless they only repeat an outline, and else what was corrected in the folder."""
        self._corrections = dict(given)
        image_of = {row.image: image for image, row in self._rows.items()}
        with Journal.reading(self.folder) as journal:
            in_folder = Corrections(journal)
            for entry in journal:
                image = image_of.get(entry.image)
                if image is not None and entry.listed:
                    self._take_from(entry, image, in_folder.of(entry))

    def _take_from(self, entry: JournalEntry, image: str, in_folder: Correction | None) -> None:
        self._recorded.add(image)
        if entry.size is not None:
            self._sizes[image] = entry.size[0], entry.size[1]
        if image in self._corrections and not changes(self._corrections[image], entry):
            del self._corrections[image]
        if in_folder is not None:
            self._corrections.setdefault(image, in_folder)

    def key(self, image: str) -> str:
        row, correction = self._rows[image], self._corrections.get(image)
        outline = None
        if correction is not None and correction.annotation is not None:
            outline = [getattr(correction.annotation, part) for part in ("disc", "cup", "fovea")]
        elif file := correction.file if correction else mask_of(row):
            with suppress(OSError):  # The row will give the cause.
                outline = [file_digest(file)]
        cells = [row.text(column) for column in row.table.columns if column in COLUMNS]
        return fingerprint(self._code, "\0".join(cells), outline, correction is not None)

    def predict(self, photograph: FilePhotograph) -> Prediction:
        image = photograph.name
        row, correction = self._rows[image], self._corrections.get(image)
        if status_of(row) == "error" and correction is None:
            return Prediction(image, "error", row.text("message"))
        is_here = photograph.path.is_file()
        size = photograph.size if is_here else self._sizes.get(image) or _mask_size(row)

        if correction is None:
            detection = read_answer(row, size, self._convention)
        else:  # The row's own mask is not needed, and may be gone.
            eye = row.text("eye").lower()
            detection = Detection(fovea=row.point("fovea_"), eye=eye if eye in ("left", "right") else None)  # type: ignore[arg-type]
        low, high = row.number("vcdr_low"), row.number("vcdr_high")
        detection = replace(
            detection,
            vcdr_interval=None if low is None or high is None else (low, high),
            field_width=row.number("field_width"),
        )
        if is_here:
            detection = with_field_width(detection, photograph)
        scale = row.number("mm_per_pixel") or (photograph.mm_per_pixel if is_here else None)
        was_corrected = row.text("corrected").lower() in ("true", "1", "yes")
        prediction = replace(Prediction.measured(image, size, detection), mm_per_pixel=scale, corrected=was_corrected)
        mask = mask_of(row)
        if mask and correction is None and image not in self._recorded and _areas_differ(row, prediction):
            correction = Correction(mask)
        return prediction if correction is None else correction.applied_to(prediction)


def _mask_size(row: TableRow) -> tuple[int, int]:
    file = mask_of(row)
    return FilePhotograph(file).size if file and file.exists() else (0, 0)


def _areas_differ(row: TableRow, prediction: Prediction) -> bool:
    """Without a journal, a correction shows in a mask that no longer has the areas that odexp counted on it."""
    if "corrected" not in row.table.columns or row.number("disc_area") is None:
        return False
    return (row.number("disc_area"), row.number("cup_area") or 0) != (prediction.disc_area, prediction.cup_area or 0)
