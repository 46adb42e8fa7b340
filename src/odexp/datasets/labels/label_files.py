"""Label photographs from the annotation files and the text files of contour points that lie beside them."""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from odexp.core.errors import InputError
from odexp.datasets.files import SplitName, note, split_named, split_of
from odexp.datasets.labels.annotation import Annotation, ShapeNames, UnknownFormat
from odexp.datasets.labels.assembly import ListedSample
from odexp.datasets.labels.formats import ANNOTATION_SUFFIXES, read_annotations
from odexp.datasets.labels.matching import expert_number, marks_cup, match_files
from odexp.datasets.labels.tables import NotPoints, read_points
from odexp.datasets.paths import PathIndex
from odexp.imaging import shapes
from odexp.imaging.shapes import Contour

CONTOUR_SUFFIXES = (".txt", ".csv", ".tsv")
_UNREAD_SUFFIXES = (".mat", ".npy", ".npz", ".nii", ".gz", ".nrrd", ".mha", ".roi", ".svg", ".qpdata", ".h5", ".psd")
LABEL_FILE_SUFFIXES = (*ANNOTATION_SUFFIXES, *CONTOUR_SUFFIXES, *_UNREAD_SUFFIXES)


@dataclass
class LabelFiles:
    """Reads the label files of one dataset, and keeps notes on those that it does not use."""

    photographs: Sequence[Path]
    root: Path
    label_root: Path
    """The folder that holds the label files, which may be `root`."""
    names: ShapeNames
    is_strict: bool = True
    """False if the dataset has masks or centres, so that a damaged file beside them is only noted."""
    notes: list[str] = field(default_factory=list)
    _unread: list[str] = field(default_factory=list)
    _splits: dict[Path, SplitName | None] = field(default_factory=dict)

    def label(self, listing: Mapping[Path, ListedSample], files: Sequence[Path]) -> dict[Path, ListedSample]:
        """Return the listing with these files' outlines, for the photographs that have no mask."""
        annotations = self._annotations([file for file in files if file.suffix.lower() in ANNOTATION_SUFFIXES])
        contours = self._contours([file for file in files if file.suffix.lower() in CONTOUR_SUFFIXES])
        labelled = dict(listing)
        for image, listed in listing.items():
            if listed.mask:
                continue
            if image in annotations:
                labelled[image] = self._with_annotation(listed, annotations[image])
            if image in contours:
                if labelled[image].outline is not None:
                    raise InputError(_two_labels(image, labelled[image].origin, contours[image].origin))
                labelled[image] = replace(
                    contours[image],
                    fovea=listed.fovea,
                    patient=listed.patient,
                    split=listed.split,
                    glaucoma=listed.glaucoma,
                )

        outranked = [image for image in listing if listing[image].mask and (image in annotations or image in contours)]
        self.notes += note("Outlines that are not used, since the photograph has a mask", outranked)
        unsupported = [file for file in files if file.suffix.lower() in _UNREAD_SUFFIXES]
        self.notes += note("Not read, in an unsupported format", unsupported)
        if self._unread:
            self.notes.append(f"Not read ({len(self._unread)}), such as {self._unread[0]}")
        if unknown := sorted({name for annotation in annotations.values() for name in annotation.other_names}):
            self.notes.append(
                f"Shapes that are not used: {', '.join(unknown[:20])}. If one is the disc or the cup, name it with "
                "dataset.disc_name= or dataset.cup_name="
            )
        return labelled

    def _annotations(self, files: Sequence[Path]) -> dict[Path, Annotation]:
        """Return each photograph's annotation."""
        by_own_name = match_files(self.photographs, files, self.root, self.label_root, must_be_clear=False)
        by_split: dict[SplitName | None, PathIndex] = {}
        found: dict[Path, Annotation] = {}
        orphans = []
        for file in files:
            annotations = self._read(file)
            split = split_named(file.stem) or split_of(file, self.label_root)
            for annotation in annotations:
                image = self._beside(file, annotation.image)
                has_own_file = annotation.where == str(file)
                if image is None and has_own_file:  # The file and its photograph may have been renamed together.
                    image = by_own_name.get(file)
                if image is None and annotation.image:
                    if split not in by_split:
                        by_split[split] = self._index_of(split)
                    image = by_split[split].closest(annotation.image, annotation.where)
                if image is None:
                    orphans.append(annotation.image or file)
                elif image not in found or not _marks_a_disc(found[image]):
                    found[image] = annotation
                    self._splits[image] = None if has_own_file else split
                elif _marks_a_disc(annotation):
                    raise InputError(_two_labels(image, found[image].where, annotation.where))
        if len(set(self._splits.values()) - {None}) < 2:  # One file that is called test.json makes no split.
            self._splits.clear()
        self.notes += note("Annotations with no photograph", orphans)
        return found

    def _beside(self, file: Path, name: str) -> Path | None:
        """Return the photograph that a name points to from the file's own folder, which is how LabelMe writes it."""
        path = file.parent / name.replace("\\", "/")
        return self._by_path.get(path) or self._by_path.get(Path(os.path.realpath(path)))

    @cached_property
    def _by_path(self) -> dict[Path, Path]:
        """Each photograph by its own path and by its target, if it is a link."""
        return {image.resolve(): image for image in self.photographs} | {image: image for image in self.photographs}

    def _index_of(self, split: SplitName | None) -> PathIndex:
        """Index the photographs that a file about one split can mean, since names may restart in each."""
        fitting = [image for image in self.photographs if split is None or split_of(image, self.root) in (split, None)]
        return PathIndex(fitting or self.photographs)

    def _read(self, file: Path) -> list[Annotation]:
        try:
            return read_annotations(file, self.names)
        except InputError as error:
            if self.is_strict and not isinstance(error, UnknownFormat):
                raise
            self._unread.append(str(error))
            return []

    def _with_annotation(self, listed: ListedSample, annotation: Annotation) -> ListedSample:
        if listed.centre is not None and annotation.disc is None:
            return listed
        return replace(
            listed,
            outline=annotation.disc,
            cup_outline=annotation.cup,
            centre=annotation.centre,
            radius=annotation.radius,
            fovea=annotation.fovea or listed.fovea,
            fovea_is_drawn=annotation.fovea is not None,
            drawn_size=annotation.size,
            split=listed.split or self._splits.get(listed.image),
            origin=annotation.where,
        )

    def _contours(self, files: Sequence[Path]) -> dict[Path, ListedSample]:
        """Read the text files that are named after a photograph. Of several experts, the first gives the truth."""
        drawn: dict[tuple[Path, bool], dict[int, tuple[Path, Contour]]] = defaultdict(dict)
        for file, image in match_files(self.photographs, files, self.root, self.label_root, self.is_strict).items():
            try:
                points = read_points(file)
                if shapes.area(points) == 0:
                    raise NotPoints(f"{file}: its {len(points)} points enclose nothing, so they are no outline")
            except InputError as error:
                if self.is_strict and not isinstance(error, NotPoints):
                    raise
                self._unread.append(str(error))
                continue
            by_expert = drawn[image, marks_cup(file, image, self.label_root)]
            other, _ = by_expert.setdefault(expert_number(file), (file, points))
            if other != file:
                raise InputError(_two_labels(image, str(other), str(file)))
        found = {}
        for (image, is_cup), by_expert in drawn.items():
            if not is_cup:
                files_of_discs, discs = zip(*(by_expert[expert] for expert in sorted(by_expert)), strict=True)
                drawn_cups = drawn.get((image, True), {})
                cups = tuple(drawn_cups[expert][1] if expert in drawn_cups else None for expert in sorted(by_expert))
                origin = str(files_of_discs[0])
                found[image] = ListedSample(
                    image, outline=discs[0], cup_outline=cups[0], experts=discs, expert_cups=cups, origin=origin
                )
        return found


def _marks_a_disc(annotation: Annotation) -> bool:
    return annotation.disc is not None or annotation.centre is not None


def _two_labels(image: Path, first: str, second: str) -> str:
    return f"{image} is labelled twice, in {first} and in {second}. Choose a file or a folder with dataset.masks="
