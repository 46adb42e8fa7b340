"""Find a published dataset on disk, or tell the user how to get it."""

from dataclasses import dataclass
from pathlib import Path

from odexp.core.errors import NotInstalled
from odexp.datasets.files import absolute, children, descendants

_MAX_NESTING = 4


@dataclass(frozen=True)
class Publication:
    """Where a dataset is published, and how its folders are laid out."""

    title: str
    address: str
    folder_names: tuple[str, ...]
    """The folder's default name, then patterns of the others that it goes by."""
    layout: tuple[str, ...]

    def find(self, path: Path, *landmarks: str) -> Path:
        """Return the folder that holds one of `landmarks`.

        It is `path`, a neighbour that has another of the dataset's usual names, or a folder inside one of these.
        """
        path = absolute(path)
        level = [path]
        if path.name == self.folder_names[0]:  # a folder that the user chose is never swapped for another
            level += [other for pattern in self.folder_names[1:] for other in children(path.parent, pattern)]
        for _ in range(_MAX_NESTING):
            for folder in level:
                if any(descendants(folder, landmark) for landmark in landmarks):
                    return folder
            level = [child for folder in level for child in children(folder) if child.is_dir()]
        raise self.not_found(path)

    def not_found(self, path: Path) -> NotInstalled:
        layout = "".join(f"\n    {line}" for line in self.layout)
        return NotInstalled(
            f"{self.title} was not found in {path}\n"
            f"Its publisher offers it at {self.address}\n"
            f"Unpack it there, or point ODEXP_DATA, data_root= or dataset.path= at it. Expected layout:{layout}"
        )
