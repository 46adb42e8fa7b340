"""Decide which rows of a predictions folder still hold, and which photographs have to be done."""

import os
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import NamedTuple

from odexp.core.errors import InputError
from odexp.core.fingerprint import file_stamp
from odexp.datasets.predictions_folder import RESULTS
from odexp.imaging.photograph import FilePhotograph
from odexp.prediction.corrections import Correction, Corrections
from odexp.prediction.folder import OutputNames, mask_file, mask_png, table_line
from odexp.prediction.journal import Journal, JournalEntry
from odexp.prediction.keeping import Keeper, Shelf
from odexp.prediction.outputs import Outputs
from odexp.prediction.predictors import Predictor
from odexp.prediction.result import COLUMNS, Prediction


@dataclass(frozen=True, slots=True)
class Task:
    """One photograph that has to be done."""

    image: str
    name: str
    correction: str | None = None


@dataclass
class BatchPlan:
    names: list[str]
    """The output name of each input, in the inputs' order."""
    tasks: list[Task]
    notes: list[str]


class _Known(NamedTuple):
    """The part of an entry by which its photograph is recognised."""

    name: str
    image: str
    stamp: list[int] | None
    content: str
    is_finished: bool


def stamp_of(image: str) -> list[int] | None:
    try:
        return list(file_stamp(os.stat(image)))  # noqa: PTH116  (A Path costs more than the call.)
    except (OSError, ValueError):
        return None


def content_of(photograph: FilePhotograph) -> str:
    try:
        return photograph.fingerprint
    except InputError:
        return ""


def plan_batch(keeper: Keeper, images: Sequence[str], predictor: Predictor, outputs: Outputs) -> BatchPlan:
    """Keep the rows that still hold, and clear the way for the others. No correction and no finished row is lost."""
    journal = keeper.journal
    known = [_Known(e.name, e.image, e.stamp, e.content, _is_finished(e)) for e in journal]
    image_of = _recognise(known, images)
    if predictor.needs_photographs:
        _refuse_unreadable_inputs(known, image_of, images)

    corrections, clearing = Corrections(journal), _Clearing(keeper)
    inputs, tasks, reserved = set(images), {}, set(image_of)
    finished, n_corrected = set(), 0
    with journal.transaction():
        for entry in journal.entries(item.name for item in known):
            image = image_of.get(entry.name)
            correction = corrections.of(entry, trust_row=predictor.needs_photographs)
            is_same_work = image is not None and entry.key == predictor.key(image)
            if image is not None and is_same_work and _is_complete(journal, entry, image, correction, outputs):
                finished.add(image)
                if (image, stamp := stamp_of(image)) != (entry.image, entry.stamp):
                    journal.put(replace(entry, image=image, stamp=stamp, row=entry.row | {"image": image}))
                continue
            was_replaced = image is None and entry.image in inputs
            kept = clearing.clear(entry, correction, shelve=not is_same_work, keep_correction=not was_replaced)
            if kept is not None:
                reserved.add(entry.name)
            if image is not None:
                tasks[image] = Task(image, entry.name, kept)
                n_corrected += kept is not None

    names = OutputNames(images, taken=reserved)
    name_of = {image: name for name, image in image_of.items()}
    for image in images:
        if image not in name_of:
            name_of[image] = names.take(image)
            tasks[image] = Task(image, name_of[image])
    notes = clearing.notes()
    if finished:
        notes.append(f"Keeping {len(finished)} finished row(s).")
    if n_corrected:
        notes.append(f"Measuring {n_corrected} outline(s) that you corrected.")
    if n_waiting := len(reserved) - len(image_of):
        notes.append(f"{n_waiting} correction(s) stay in place for photographs that are not among these inputs.")
    return BatchPlan([name_of[image] for image in images], [tasks[image] for image in images if image in tasks], notes)


def _is_finished(entry: JournalEntry) -> bool:
    return entry.listed and entry.row["status"] != "error"


def _recognise(known: list[_Known], images: Sequence[str]) -> dict[str, str]:
    """Return, by its name, the image that each entry is about. An entry follows its photograph through a move."""
    at_path = {item.image: item for item in known}
    image_of, others = {}, []
    for image in images:
        item = at_path.get(image)
        if item and (
            not item.content or item.stamp == stamp_of(image) or item.content == content_of(FilePhotograph(image))
        ):
            image_of[item.name] = image
        else:
            others.append(image)

    def pair(of_entry: Callable[[_Known], Hashable], of_image: Callable[[str], Hashable]) -> None:
        waiting: dict[Hashable, deque[str]] = defaultdict(deque)
        for item in known:
            if item.name not in image_of:
                waiting[of_entry(item)].append(item.name)
        waiting.pop(None, None)
        if waiting:
            paired = set(image_of.values())
            for image in others:
                if image not in paired and (names := waiting.get(of_image(image))):
                    image_of[names.popleft()] = image

    sizes = {item.stamp[0] for item in known if item.stamp and item.name not in image_of}
    contents = {}
    if sizes:  # Only a file of the right size is worth reading.
        contents = {i: content_of(FilePhotograph(i)) for i in others if (stamp := stamp_of(i)) and stamp[0] in sizes}
    # Copies of one photograph may have different corrections, so equal names are paired first.
    pair(lambda item: (item.content, _end(item.image)) if item.content else None, lambda i: (contents.get(i), _end(i)))
    pair(lambda item: item.content or None, contents.get)
    # Format 1 kept no digests, so its moved photographs can only be told by their names.
    pair(lambda item: None if item.content or os.path.lexists(item.image) else _end(item.image), _end)
    return image_of


def _end(image: str) -> tuple[str, ...]:
    return PurePath(image).parts[-2:]


def _refuse_unreadable_inputs(known: list[_Known], image_of: dict[str, str], images: Sequence[str]) -> None:
    """A mistyped name or an unplugged disk must not pass for the wish to drop finished rows."""
    n_unmatched = sum(item.is_finished and item.name not in image_of for item in known)
    if not n_unmatched:
        return
    matched = set(image_of.values())
    for image in images:
        if image not in matched and not (os.path.isfile(image) and os.access(image, os.R_OK)):  # noqa: PTH113
            cause = "it can't be read" if os.path.lexists(image) else "no such file or folder"
            raise InputError(
                f"{image}: {cause}. Nothing was changed, since {n_unmatched} finished row(s) would have been set "
                "aside. Correct that input or leave it out."
            )


def _is_complete(
    journal: Journal, entry: JournalEntry, image: str, correction: Correction | None, outputs: Outputs
) -> bool:
    """Tell whether a row is finished, is measured on its latest correction, and has all the files that are wanted."""
    if not _is_finished(entry) or (correction.is_new if correction else entry.correction):
        return False
    if outputs.has_annotations and (entry.outlines is None or image != entry.image):  # Annotations name their image.
        return False
    wanted = outputs.files(
        entry.name, entry.row, has_outline=entry.pixels != "blank", has_photograph=bool(entry.content)
    )
    files = {*wanted.values(), str(entry.row["mask"] or "")} - {""}
    return all(file in entry.files and os.path.exists(f"{journal.folder}/{file}") for file in files)  # noqa: PTH110


class _Clearing:
    """Take entries out of a predictions folder, and keep what can't be made again."""

    def __init__(self, keeper: Keeper) -> None:
        self.keeper = keeper
        self.shelf = Shelf(keeper.folder)
        self.n_rows = self.n_corrections = 0

    def clear(
        self, entry: JournalEntry, correction: Correction | None, *, shelve: bool, keep_correction: bool
    ) -> str | None:
        """Remove an entry's row and files, or with `shelve` move them. Return the correction that stays in place."""
        folder, journal = self.keeper.folder, self.keeper.journal
        files = {file: digest for file, digest in entry.files.items() if (folder / file).exists()}
        own_file = None
        if correction is not None and correction.annotation is None:
            own_file = correction.file.relative_to(folder).as_posix()
            files.pop(own_file, None)
        if entry.correction in files:  # A later correction has taken its place.
            files[entry.correction] = ""
        # A correction in a file that covers every photograph becomes a mask, because that file is written anew.
        new_mask = None
        if correction is not None and correction.annotation is not None:
            detection, size = correction.read(entry.size)
            new_mask = mask_png(Prediction.measured(entry.image, size, detection))

        if shelve and _is_finished(entry):
            self._shelve(entry, list(files), own_file if correction and not correction.is_new else None)
        else:
            for file, digest in files.items():
                self.keeper.remove(file, [digest])
        if new_mask is not None:
            own_file = mask_file(entry.name)
            self.keeper.create(own_file, new_mask)

        if own_file is not None and keep_correction:
            journal.put(replace(entry, key="", files={}, correction=own_file, listed=False))
            return own_file
        if own_file is not None:
            self.shelf.keep(own_file)
            self.n_corrections += 1
        journal.remove(entry.name)
        return None

    def _shelve(self, entry: JournalEntry, files: list[str], measured_correction: str | None) -> None:
        """Add the row and its files to the shelf, which is a predictions folder of its own."""
        row = entry.row
        with (self.shelf.path / RESULTS).open("ab") as table:
            if not self.n_rows:
                table.write(table_line(COLUMNS))
            if row["mask"] not in (*files, measured_correction):
                row = row | {"mask": None}
            table.write(table_line(map(row.get, COLUMNS)))
        self.n_rows += 1
        for file in files:
            self.shelf.keep(file)
        if measured_correction is not None:
            self.shelf.keep(measured_correction, copy=True)

    def notes(self) -> list[str]:
        notes = []
        if self.n_rows:
            notes.append(f"Moved {self.n_rows} earlier result(s), of other files or models, to {self.shelf.path}.")
        if self.n_corrections:
            cause = "their photographs have changed"
            notes.append(f"Moved {self.n_corrections} of your correction(s) to {self.shelf.path}, since {cause}.")
        return notes
