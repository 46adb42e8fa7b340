"""Find the outlines that a user has corrected, in masks or in annotation files, and put them in the model's place."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from odexp.core.errors import InputError
from odexp.datasets.files import absolute, files_in
from odexp.datasets.labels.annotation import Annotation
from odexp.datasets.labels.formats import ANNOTATION_SUFFIXES, read_annotations, read_annotations_below
from odexp.datasets.paths import PathIndex
from odexp.detectors.detection import Detection
from odexp.imaging import shapes
from odexp.imaging.masks import CUP, RIM, Convention, read_answer_mask
from odexp.imaging.photograph import SUFFIXES
from odexp.prediction.folder import mask_file, shared_folder
from odexp.prediction.journal import Journal, JournalEntry, digest, file_digest
from odexp.prediction.outputs import ANNOTATION_FOLDERS, COCO
from odexp.prediction.result import Prediction

_ROUNDING = 0.06
"""An editor that only saves an outline again moves its points by no more than this many pixels."""


@dataclass(frozen=True)
class Correction:
    """A mask or an annotation file that holds the user's outline for one photograph."""

    file: Path
    annotation: Annotation | None = None
    """This photograph's part of a file that covers several."""
    is_new: bool = True
    """False if the photograph's row was already measured on it."""

    @property
    def is_mask(self) -> bool:
        return self.file.suffix.lower() not in ANNOTATION_SUFFIXES

    def read(self, size: Sequence[int] | None) -> tuple[Detection, tuple[int, int]]:
        """Return the outline and the (width, height) of its picture, which must be `size` if that is known."""
        if self.is_mask:
            mask = read_answer_mask(self.file, Convention(0, RIM, CUP))
            if size is not None and mask.size != tuple(size):
                sizes = f"{mask.size[0]} x {mask.size[1]}, but its photograph is {size[0]} x {size[1]}"
                raise InputError(f"{self.file}: the mask is {sizes}")
            return Detection(mask=mask.view), mask.size
        annotations = [self.annotation] if self.annotation else read_annotations(self.file)
        if len(annotations) != 1:
            raise InputError(f"{self.file}: it must describe one photograph, and describes {len(annotations)}")
        (annotation,) = annotations
        if annotation.disc is None and annotation.centre is not None:
            raise InputError(f"{annotation.where}: the disc is a point or a box. Draw it as a polygon")
        if annotation.disc is None and annotation.other_names:
            raise InputError(f"{annotation.where}: no shape is called disc. It has {sorted(annotation.other_names)}")
        size = size or annotation.size
        if size is None:
            raise InputError(f"{self.file}: it doesn't give the size of the photograph, which can't be read either")
        annotation.require_size((size[0], size[1]))
        return Detection(disc=annotation.disc, cup=annotation.cup, fovea=annotation.fovea), (size[0], size[1])

    def applied_to(self, prediction: Prediction) -> Prediction:
        """Measure the user's outline. The model's doubts and interval are dropped, since they were about its own."""
        outline, size = self.read(prediction.size if any(prediction.size) else None)
        model = prediction.detection
        detection = replace(outline, fovea=outline.fovea or model.fovea, eye=model.eye, field_width=model.field_width)
        if detection.centre is None:
            detection = replace(detection, message="the correction marks no disc")
        measured = Prediction.measured(prediction.image, size, detection)
        return replace(measured, mm_per_pixel=prediction.mm_per_pixel, corrected=True)


def pixel_digest(detection: Detection, size: tuple[int, int]) -> str:
    """Return a digest of a mask's labels and their place, which doesn't depend on how a file stores them."""
    labels = detection.labels(size)
    if labels is None or not labels.pixels.any():
        return "blank"
    rows, columns = np.flatnonzero(labels.pixels.any(axis=1)), np.flatnonzero(labels.pixels.any(axis=0))
    marked = labels.pixels[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    place = int(labels.frame.left + columns[0]), int(labels.frame.top + rows[0]), marked.shape
    return digest(repr(place).encode() + marked.tobytes())


def changes(correction: Correction, entry: JournalEntry) -> bool:
    """Tell whether a file holds another outline than the entry's row was measured on."""
    try:
        found, size = correction.read(entry.size)
    except InputError:
        return True  # The row will give the cause.
    if correction.is_mask or entry.outlines is None:
        return pixel_digest(found, size) != entry.pixels
    parts = ("disc", "cup") if found.fovea is None else ("disc", "cup", "fovea")  # Some tools drop the fovea.
    return not all(_same_points(getattr(found, part), entry.outlines[part]) for part in parts)


def _same_points(found: shapes.Contour | shapes.Point | None, exported: list | None) -> bool:
    """Compare two sets of points. An editor may start an outline elsewhere, or turn its direction."""
    if found is None or exported is None:
        return found is None and exported is None
    apart = np.abs(np.reshape(found, (-1, 1, 2)) - np.reshape(exported, (1, -1, 2))).max(axis=2)
    return bool(max(apart.min(axis=0).max(), apart.min(axis=1).max()) <= _ROUNDING)


class Corrections:
    """The corrections that were made to the files of one predictions folder."""

    def __init__(self, journal: Journal) -> None:
        self.folder = journal.folder
        self._in_coco: dict[str, Annotation] = {}
        written = journal.recall(COCO)
        if written and file_digest(self.folder / COCO) not in (*written, None):
            images = [entry.image for entry in journal if entry.listed]
            matches = PathIndex(images, Path(shared_folder(images))).match(read_annotations(self.folder / COCO))
            self._in_coco = {images[index]: annotations[0] for index, annotations in matches.items()}

    def of(self, entry: JournalEntry, *, trust_row: bool = True) -> Correction | None:
        """Return the entry's correction, which is the latest one if several of its files were corrected.

        With `trust_row`, the mask of a row that is marked as corrected is a correction, even if odexp wrote it.
        """
        mask = mask_file(entry.name)
        edited = []
        for relative in (mask, *(file for file in entry.files if file.startswith(ANNOTATION_FOLDERS))):
            if file_digest(self.folder / relative) not in (entry.files.get(relative), None):
                edited.append(Correction(self.folder / relative))
        if entry.image in self._in_coco:
            edited.append(Correction(self.folder / COCO, self._in_coco[entry.image]))
        edited = [correction for correction in edited if changes(correction, entry)]
        if edited:
            return max(edited, key=lambda correction: correction.file.stat().st_mtime_ns)

        known = [entry.correction] if entry.correction else []
        if entry.row.get("corrected") and (trust_row or entry.correction):
            known.append(mask)
        return next((Correction(self.folder / f, is_new=False) for f in known if (self.folder / f).exists()), None)


class _NamedCorrection(NamedTuple):
    image: str
    where: str
    correction: Correction


def match_corrections(
    paths: Sequence[Path], images: Sequence[str], tell: Callable[[str], None]
) -> dict[str, Correction]:
    """Match masks, annotation files and folders of them to the images that they correct."""
    if not paths:
        return {}
    named = [item for path in paths for item in _named_corrections(absolute(path))]
    matches = PathIndex(images, Path(shared_folder(images))).match(named)
    if not matches:
        raise InputError(f"{paths[0]}: no mask or annotation there is named for a photograph of the results")
    for index, (first, *others) in matches.items():
        if others:
            raise InputError(f"{first.where} and {others[0].where} both correct {images[index]}. Keep one of them")
    used = {id(first) for first, *_ in matches.values()}
    if unused := [item for item in named if id(item) not in used]:
        tell(f"{len(unused)} correction(s) fit no row, and are left out. The first is {unused[0].where}.")
    return {images[index]: first.correction for index, (first, *_) in matches.items()}


def _named_corrections(path: Path) -> Iterator[_NamedCorrection]:
    """An annotation names its photograph, and a mask is named for it, as in a.png, a.jpg.png or a_mask.png."""
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    root = path if path.is_dir() else path.parent
    files = files_in(path, suffixes={*SUFFIXES, *ANNOTATION_SUFFIXES}) if path.is_dir() else [path]
    annotations = [file for file in files if file.suffix.lower() in ANNOTATION_SUFFIXES]
    for file in annotations:
        for annotation in read_annotations_below(root, file):
            # An export lists all the photographs of its task, also those on which nobody has drawn.
            if annotation.disc is not None or annotation.centre is not None or annotation.other_names:
                yield _NamedCorrection(annotation.image, annotation.where, Correction(file, annotation))
    if not annotations:  # Beside annotation files, the pictures are the photographs that were annotated.
        for file in files:
            name = file.relative_to(root).with_suffix("").as_posix().removesuffix("_mask")
            yield _NamedCorrection(name, str(file), Correction(file))
