"""Find a published dataset on disk, or tell the user how to get it."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from odexp.core.errors import NotInstalled
from odexp.datasets.files import SplitName, absolute, children, descendants
from odexp.datasets.labels.assembly import ListedSample

_MAX_NESTING = 4


@dataclass(frozen=True)
class Publication:
    """Where a dataset is published, and how its folders are laid out."""

    title: str
    address: str
    folder_names: tuple[str, ...]
    """The folder's default name, followed by patterns of the other names that it goes by."""
    layout: tuple[str, ...]
    splits: tuple[SplitName, ...] = ()

    def find(self, path: Path, *landmarks: str) -> Path:
        """Return the innermost folder that contains all the landmarks that are found."""
        return Path(os.path.commonpath(list(self.find_each(path, *landmarks).values())))

    def find_each(self, path: Path, *landmarks: str) -> dict[str, Path]:
        """Return the folder that holds each landmark that is found. Downloads wrap each part in folders of its own.

        The search begins at `path`, or at a neighbour that has another of the dataset's usual names.
        """
        path = absolute(path)
        starts = [path]
        if path.name == self.folder_names[0]:  # A folder that the user chose is never swapped for another.
            starts += [other for pattern in self.folder_names[1:] for other in children(path.parent, pattern)]
        found: dict[str, Path] = {}
        level = [(start, start) for start in starts]
        chosen = None
        for _ in range(_MAX_NESTING):
            for start, folder in level:
                for landmark in landmarks:
                    if landmark not in found and chosen in (None, start) and descendants(folder, landmark):
                        found[landmark], chosen = folder, start
            # A folder that holds a landmark is the dataset, or one part of it, so only its neighbours are searched.
            level = [(start, folder) for start, folder in level if folder not in found.values()]
            level = [(start, child) for start, folder in level for child in children(folder) if child.is_dir()]
        if not found:
            raise self.not_found(path)
        return found

    def missing_splits(self, listing: Sequence[ListedSample]) -> list[str]:
        """Return a note if a published split has no photograph, since that changes how the dataset is scored."""
        present = {listed.split for listed in listing}
        missing = [split for split in self.splits if split not in present]
        if not missing:
            return []
        return [f"{self.title} is incomplete here: no photograph of its {' or '.join(missing)} split was found."]

    def not_found(self, path: Path) -> NotInstalled:
        layout = "".join(f"\n    {line}" for line in self.layout)
        return NotInstalled(
            f"{self.title} was not found in {path}\n"
            f"Its publisher offers it at {self.address}\n"
            f"Unpack it there, or point ODEXP_DATA, data_root= or dataset.path= at it. Expected layout:{layout}"
        )
