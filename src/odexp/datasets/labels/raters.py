"""Tell which rater drew a mask, and find what most raters marked."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from odexp.datasets.files import words
from odexp.imaging import shapes
from odexp.imaging.shapes import Contour

_NUMBERED = re.compile(r"\b(?:exp|expert|grader|rater|annotator|observer|reader) (\d+)\b")


@dataclass(frozen=True)
class Raters:
    """The raters of a dataset. Without `names`, they are numbered, as in expert1 or rater_2."""

    names: Sequence[str] = ()

    def rank(self, file: Path, root: Path) -> int | None:
        """Return the place of the rater whom a file, or else its nearest folder below `root`, is named after."""
        folders = file.relative_to(root).parent.parts if file.is_relative_to(root) else ()
        for name in (file.stem, *reversed(folders)):
            if (rank := self._split(name)[0]) is not None:
                return rank
        return None

    def anonymous(self, file: Path, root: Path) -> Path:
        """Return a file's path without its rater's name."""
        if not file.is_relative_to(root):
            return file
        *folders, _ = file.relative_to(root).parts
        stem = self._split(file.stem)[1] or "mask"
        return root.joinpath(*(self._split(folder)[1] for folder in folders), stem + file.suffix)

    def _split(self, name: str) -> tuple[int | None, str]:
        """Return the place of the rater in a name, and the rest of the name."""
        plain = " ".join(words(name))
        for rank, rater in sorted(enumerate(self.names), key=lambda item: -len(item[1])):
            before, found, after = f" {plain} ".rpartition(f" {' '.join(words(rater))} ")
            if found:
                return rank, f"{before} {after}".strip()
        if not self.names and (numbered := _NUMBERED.search(plain)):
            return int(numbered[1]), _NUMBERED.sub("", plain).strip()
        return None, name


def majority(outlines: Sequence[Contour], size: tuple[int, int]) -> Contour | None:
    """Return the outline of the pixels that at least half of the raters marked, on a (width, height) photograph."""
    if not outlines:
        return None
    rows, columns = shapes.bounds(np.concatenate(outlines), size)
    corner, window = (columns.start, rows.start), (columns.stop - columns.start, rows.stop - rows.start)
    votes = np.sum([shapes.rasterise(outline - corner, window) for outline in outlines], axis=0)
    agreed = shapes.outline(2 * votes >= len(outlines))
    return None if agreed is None else agreed + corner
