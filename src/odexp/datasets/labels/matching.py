"""Tell photographs from masks in a user's folder, and find the photograph that each label file is named after."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from pathlib import Path

from odexp.core.errors import InputError
from odexp.datasets.files import SPLIT_NAMES, folded, words
from odexp.datasets.labels.raters import Raters
from odexp.imaging.masks import MASK_SUFFIXES

_PHOTOGRAPH_WORDS = {"image", "images", "img", "imgs", "photo", "photos", "photographs", "fundus", "original"}
_MASK_WORDS = {"mask", "masks", "label", "labels", "gt", "gts", "seg", "segs", "segmentation", "segmentations"}
_MASK_WORDS |= {"annotation", "annotations", "ann", "ground", "truth", "truths", "groundtruth", "groundtruths"}
_DISC_WORDS = {"disc", "discs", "disk", "od", "optic"}
_CUP_WORDS = {"cup", "cups", "oc"}
_PART_WORDS = _DISC_WORDS | _CUP_WORDS
_ROLE_WORDS = _PHOTOGRAPH_WORDS | _MASK_WORDS | _PART_WORDS
_OUTLINE_WORDS = {"contour", "contours", "outline", "outlines", "boundary", "points", "json", "geojson", "labelme"}
_EXPERT = re.compile(r"[-_ ](?:exp|expert|grader|rater|annotator)[-_ ]?(\d+)", re.IGNORECASE)

Folder = tuple[str, ...]
"""The words of a folder's name that are not about its role."""


def _without(name: str, dropped: Collection[str]) -> tuple[str, ...]:
    return tuple(word for word in words(name) if word not in dropped)


def _folders(file: Path, root: Path) -> tuple[str, ...]:
    return file.relative_to(root).parent.parts if file.is_relative_to(root) else ()


def _places(files: Sequence[Path], root: Path) -> dict[Path, frozenset[Folder]]:
    """Return the folders that say which photograph a file is about: a split, or any that not all the files share."""
    idle_words = _ROLE_WORDS - {"od"} | _OUTLINE_WORDS | {"set"}

    @cache
    def plain(folder: str) -> Folder:
        return tuple(SPLIT_NAMES.get(word, word) for word in _without(folder, idle_words))

    places = {file: frozenset(map(plain, _folders(file, root))) - {()} for file in files}
    common = frozenset.intersection(*places.values()) if places else frozenset()
    idle = {folder for folder in common if not SPLIT_NAMES.keys() & folder}
    return {file: place - idle for file, place in places.items()}


def separate_masks(files: Sequence[Path], root: Path, raters: Raters) -> tuple[list[Path], list[Path]]:
    """Return the photographs and the masks, going by the names of the files and of the folders below `root`."""
    stems = {tuple(words(file.stem)) for file in files}
    rated = {file for file in files if raters.rank(file, root) is not None}
    unrated_stems = {_without(file.stem, _ROLE_WORDS) for file in files if file not in rated}

    def is_mask(file: Path) -> bool:
        if file in rated and _without(raters.anonymous(file, root).stem, _ROLE_WORDS) in unrated_stems:
            return True
        if _MASK_WORDS & set(words(file.stem)):
            return True
        for folder in reversed(_folders(file, root)):
            named = set(words(folder))
            # "OD" also means the right eye, and "disc" a kind of photograph, so neither makes a mask alone.
            if named & _MASK_WORDS or (named <= _PART_WORDS and named - {"od"}):
                return True
            if named & _PHOTOGRAPH_WORDS:
                break
        return bool(_PART_WORDS & set(words(file.stem))) and _without(file.stem, _PART_WORDS) in stems

    roles = {file: is_mask(file) for file in files}
    return [file for file in files if not roles[file]], [file for file in files if roles[file]]


def match_masks(
    photographs: Sequence[Path], masks: Sequence[Path], root: Path, mask_root: Path, raters: Raters
) -> dict[Path, list[tuple[Path, Path | None]]]:
    """Return each photograph's mask, and its cup's own mask if it has one, for each of its raters in order."""
    owners = match_files(photographs, masks, root, mask_root)
    plain = {mask: raters.anonymous(mask, mask_root) for mask in masks if mask not in owners}
    plain_owners = match_files(photographs, [name for mask, name in plain.items() if name != mask], root, mask_root)
    found: dict[Path, dict[tuple[int, bool], Path]] = defaultdict(dict)
    for mask in masks:
        if photograph := owners.get(mask) or plain_owners.get(plain[mask]):
            rank = raters.rank(mask, mask_root)
            role = -1 if rank is None else rank, marks_cup(mask, photograph, mask_root)
            if (other := found[photograph].setdefault(role, mask)) != mask:
                raise InputError(
                    f"{photograph} has two masks, {other} and {mask}. Choose a folder with dataset.masks=, or if "
                    "several people drew them, name their folders or endings, as in 'dataset.raters=[anna,ben]'"
                )
    return {
        photograph: [(own[rank, False], own.get((rank, True))) for rank, is_cup in sorted(own) if not is_cup]
        for photograph, own in found.items()
    }


def match_files(
    photographs: Sequence[Path], files: Sequence[Path], root: Path, label_root: Path, must_be_clear: bool = True
) -> dict[Path, Path]:
    """Return the photograph that each label file is named after. Where stems repeat, the folders decide.

    A file that fits two photographs is refused if `must_be_clear`, and is otherwise left out.
    """
    places, label_places = _places(photographs, root), _places(files, label_root)
    by_key: dict[object, dict[frozenset[Folder], list[Path]]] = defaultdict(lambda: defaultdict(list))
    for photograph in photographs:
        stem = photograph.stem
        for key in {folded(stem), folded(photograph.name), _without(stem, _PHOTOGRAPH_WORDS | _MASK_WORDS)}:
            by_key[key][places[photograph]].append(photograph)

    matches = {}
    for file in files:
        own = label_places[file]
        namesakes = next((by_key[key] for key in _keys(file) if key in by_key), {})
        fitting = namesakes.get(own) or [
            photograph for place, some in namesakes.items() if place <= own or own <= place for photograph in some
        ]
        if len(fitting) > 1:
            fitting = [photograph for photograph in fitting if photograph.parent.name == file.parent.name] or fitting
        if len(fitting) > 1 and must_be_clear:
            raise InputError(
                f"{file} could belong to {fitting[0]} or to {fitting[1]}. Pair them in a table of image and mask"
            )
        if len(fitting) == 1:
            matches[file] = fitting[0]
    return matches


def marks_cup(file: Path, photograph: Path, label_root: Path) -> bool:
    """Say whether a label file's name, or else the nearest folder that names a part, says that it is a cup's."""
    added = set(words(file.stem)) - set(words(photograph.stem))
    for named in (added, *(set(words(folder)) for folder in reversed(_folders(file, label_root)))):
        if named & _PART_WORDS:
            parts = named & _PART_WORDS - {"optic"}
            return bool(parts) and parts <= _CUP_WORDS
    return False


def expert_number(file: Path) -> int:
    """Return the number in a name such as a_disc_exp2.txt, or 0."""
    found = _EXPERT.search(file.stem)
    return int(found[1]) if found else 0


def _keys(file: Path) -> Iterator[object]:
    """Yield the forms of a label file's name that may equal a photograph's, from the strictest on."""
    yield folded(file.stem)
    stem = file.stem if file.suffix.lower() in MASK_SUFFIXES else _EXPERT.sub("", file.stem)
    yield _without(stem, _PHOTOGRAPH_WORDS | _MASK_WORDS)
    yield _without(stem, _ROLE_WORDS - {"od"})
    yield _without(stem, _ROLE_WORDS)
    yield _without(stem, _ROLE_WORDS - {"od"} | _OUTLINE_WORDS)
    yield _without(stem, _ROLE_WORDS | _OUTLINE_WORDS)
