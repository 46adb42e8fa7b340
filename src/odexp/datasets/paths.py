"""Find the file that a table or an annotation names, even if the name was written on another computer."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Protocol, TypeVar

from odexp.core.errors import InputError
from odexp.datasets.files import absolute, folded, split_named


class NamesImage(Protocol):
    """A row of a table, or an annotation."""

    @property
    def image(self) -> str: ...

    @property
    def where(self) -> str: ...


Item = TypeVar("Item", bound=NamesImage)


class PathIndex:
    """A list of paths that can be searched by their ends, since datasets reuse file names in different folders.

    A name may leave out the file's ending, differ in case, or use backslashes. A number may have lost its leading
    zeros, as happens in a spreadsheet.

    >>> PathIndex(["/data/train/007.jpg", "/data/test/007.jpg"]).find("Test/7", "line 2").as_posix()
    '/data/test/007.jpg'
    """

    def __init__(self, paths: Iterable[Path | str], *folders: Path) -> None:
        """A name is first looked for in `folders`. There, `find` may also find a file that is not among `paths`."""
        self.paths = [str(path) for path in paths]
        self.folders = folders
        self._ends = [_from_the_end(folded(path)) for path in self.paths]
        self._by_name: dict[str, list[int]] = defaultdict(list)
        self._by_number: dict[str, list[int]] = defaultdict(list)
        self._by_folder: dict[tuple[str, ...], dict[str, list[int]]] = {}
        for index, (name, *_) in enumerate(self._ends):
            stem = name.rpartition(".")[0] or name
            for key in {name, stem}:
                self._by_name[key].append(index)
            if stem.isdigit():
                self._by_number[stem.lstrip("0")].append(index)

    def find(self, name: str, where: str) -> Path:
        """Return the one file that a name stands for. Anything else is an error, whose message starts with `where`."""
        given = name.replace("\\", "/")
        for folder in self.folders:
            if (folder / given).is_file():
                return absolute(folder / given)
        found, shared = self._sharing_most(name)
        unmatched = _from_the_end(name)[shared:]
        # The start of another computer's path means nothing here, but every folder of a relative path counts.
        is_foreign = given.startswith("/") or ":" in given.partition("/")[0] or unmatched[:1] == ("..",)
        if not found or (unmatched and not is_foreign):
            place = f" in {self.folders[0]}" if self.folders else ""
            raise InputError(f"{where}: there is no file {name!r}{place}")
        return Path(self.paths[self._only(found, name, where)])

    def closest(self, name: str, where: str) -> Path | None:
        """Return the path that shares the longest end with a name, whatever comes before that, or None."""
        found, _ = self._sharing_most(name)
        return Path(self.paths[self._only(found, name, where)]) if found else None

    def match(
        self, items: Sequence[Item], differs: Callable[[Item, int], bool] = lambda item, index: False
    ) -> dict[int, list[Item]]:
        """Return, by the index of each path that is named, the items whose `image` shares the longest end with it.

        Items that name other files are left out. Where only the file's name agrees and its folder does not,
        `differs` is asked whether the item is known to be about another file than the path at an index.
        """
        closest = [self._sharing_most(item.image) for item in items]
        folders_agree = any(shared > 1 for _, shared in closest)
        longest: dict[int, int] = {}
        matches: dict[int, list[Item]] = {}
        for item, (found, shared) in zip(items, closest, strict=True):
            is_namesake = shared == 1 and len(_from_the_end(item.image)) > 1
            if not found or (is_namesake and (folders_agree or all(differs(item, index) for index in found))):
                continue
            index = self._only(found, item.image, item.where)
            if shared > longest.get(index, 0):
                longest[index], matches[index] = shared, [item]
            elif shared == longest[index]:
                matches[index].append(item)
        return matches

    def _sharing_most(self, name: str) -> tuple[list[int], int]:
        """Return the indices of the paths that share the longest end with a name, and how many parts they share."""
        parts = _from_the_end(folded(name))
        found = self._by_name.get(parts[0]) or self._by_number.get(parts[0].lstrip("0"), [])
        for shared in range(1, len(parts)):
            by_folder = self._grouped(parts[:shared], found)
            if parts[shared] not in by_folder:
                split = split_named(parts[shared])
                if split is not None:  # train/images/1.jpg is never test/images/1.jpg
                    found = [i for key, some in by_folder.items() if split_named(key) in (split, None) for i in some]
                return found, shared
            found = by_folder[parts[shared]]
        return found, len(parts)

    def _grouped(self, end: tuple[str, ...], found: list[int]) -> dict[str, list[int]]:
        """Group the paths with this end by their next folder. Large groups are kept, so that searches stay linear."""
        if end in self._by_folder:
            return self._by_folder[end]
        by_folder = defaultdict(list)
        for index in found:
            parts = self._ends[index]
            by_folder[parts[len(end)] if len(parts) > len(end) else ""].append(index)
        if len(found) > 1:
            self._by_folder[end] = by_folder
        return by_folder

    def _only(self, found: list[int], name: str, where: str) -> int:
        if len(found) > 1:
            places = {str(folder / name.replace("\\", "/")) for folder in self.folders}
            found = [index for index in found if self.paths[index] in places] or found
            typed = _from_the_end(name)
            found = [index for index in found if _from_the_end(self.paths[index])[: len(typed)] == typed] or found
        if len(found) > 1:
            first, second = (self.paths[index] for index in found[:2])
            raise InputError(f"{where}: {name!r} could be {first} or {second}. Give its folder and its ending")
        return found[0]


def _from_the_end(path: str) -> tuple[str, ...]:
    """Return the file's name, followed by its folders from the innermost outwards."""
    parts = unicodedata.normalize("NFC", path).replace("\u200b", "").replace("\\", "/").split("/")
    return tuple(part for part in reversed(parts) if part not in ("", ".")) or ("",)
