"""Telling photographs from masks in a user's folder, and finding which belong together."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path

from odexp.core.errors import InputError
from odexp.datasets.files import SPLIT_NAMES, folded, words

_PHOTOGRAPH_WORDS = {"image", "images", "img", "imgs", "photo", "photos", "photographs", "fundus", "original"}
_MASK_WORDS = {"mask", "masks", "label", "labels", "gt", "gts", "seg", "segs", "segmentation", "segmentations"}
_MASK_WORDS |= {"annotation", "annotations", "ann", "ground", "truth", "truths", "groundtruth", "groundtruths"}
_DISC_WORDS = {"disc", "discs", "disk", "od", "optic"}
_CUP_WORDS = {"cup", "cups", "oc"}
_PART_WORDS = _DISC_WORDS | _CUP_WORDS
_ROLE_WORDS = _PHOTOGRAPH_WORDS | _MASK_WORDS | _PART_WORDS


def _without(name: str, dropped: Collection[str]) -> tuple[str, ...]:
    return tuple(word for word in words(name) if word not in dropped)


def _folders(file: Path, root: Path) -> tuple[str, ...]:
    return file.relative_to(root).parent.parts if file.is_relative_to(root) else ()


def _places(files: Sequence[Path], root: Path) -> dict[Path, set[tuple[str, ...]]]:
    """The folders that say which photograph a file is about: a split, or any that not all the files share."""

    def plain(folder: str) -> tuple[str, ...]:
        return tuple(SPLIT_NAMES.get(word, word) for word in _without(folder, _ROLE_WORDS - {"od"} | {"set"}))

    places = {file: {plain(folder) for folder in _folders(file, root)} - {()} for file in files}
    common = set.intersection(*places.values()) if places else set()
    idle = {folder for folder in common if not SPLIT_NAMES.keys() & folder}
    return {file: place - idle for file, place in places.items()}


def separate_masks(files: Sequence[Path], root: Path) -> tuple[list[Path], list[Path]]:
    """The photographs and the masks, going by the names of the files and of the folders below `root`."""
    stems = {tuple(words(file.stem)) for file in files}

    def is_mask(file: Path) -> bool:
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
    photographs: Sequence[Path], masks: Sequence[Path], root: Path, mask_root: Path
) -> tuple[dict[Path, Path], dict[Path, Path]]:
    """Each photograph's disc mask and its cup mask. Where stems repeat, the folders decide."""
    keys = (
        lambda stem: folded(stem),
        lambda stem: _without(stem, _PHOTOGRAPH_WORDS | _MASK_WORDS),
    )
    by_key = defaultdict(list)
    for photograph in photographs:
        for key in keys:
            by_key[key(photograph.stem)].append(photograph)

    places, mask_places = _places(photographs, root), _places(masks, mask_root)
    discs: dict[Path, Path] = {}
    cups: dict[Path, Path] = {}
    for mask in masks:
        tries = [key(mask.stem) for key in keys]
        tries += [_without(mask.stem, _ROLE_WORDS - {"od"}), _without(mask.stem, _ROLE_WORDS)]
        own, namesakes = mask_places[mask], next((by_key[key] for key in tries if key in by_key), [])
        fitting = [file for file in namesakes if places[file] == own]
        fitting = fitting or [file for file in namesakes if places[file] <= own or own <= places[file]]
        if len(fitting) > 1:
            raise InputError(
                f"{mask} could belong to {fitting[0]} or to {fitting[1]}. Pair them in a table of image and mask"
            )
        if fitting:
            added = set(words(mask.stem)) - set(words(fitting[0].stem))
            names = (added, *(set(words(folder)) for folder in reversed(_folders(mask, mask_root))))
            parts = next((named & _PART_WORDS - {"optic"} for named in names if named & _PART_WORDS), set())
            other = (cups if parts and parts <= _CUP_WORDS else discs).setdefault(fitting[0], mask)
            if other != mask:
                raise InputError(f"{fitting[0]} has two masks, {other} and {mask}. Choose a folder with dataset.masks=")
    return discs, cups
