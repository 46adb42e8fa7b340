"""List the files in folders, and compare names in the way that people read them."""

import os
import re
import unicodedata
from collections.abc import Callable, Collection, Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Literal

from odexp.core.errors import InputError
from odexp.imaging.photograph import SUFFIXES

RelativePath = Annotated[str, "relative path"]
"""A path as the user typed it. The loader looks for it in the dataset's folder, then in the working folder."""

SplitName = Literal["train", "validation", "test"]
SPLIT_NAMES: dict[str, SplitName] = {
    "train": "train",
    "training": "train",
    "val": "validation",
    "valid": "validation",
    "validation": "validation",
    "dev": "validation",
    "test": "test",
    "testing": "test",
}

# File managers, archivers, notebooks and network drives keep copies and thumbnails under these names.
_HIDDEN = (".", "~$", "__MACOSX", "@eaDir", "#recycle", "$RECYCLE.BIN", "System Volume Information")


def absolute(path: Path | str) -> Path:
    """Return a path that works from any folder. Links keep their names, unless a `..` leads out of them."""
    path = Path(os.path.expanduser(path))  # noqa: PTH111  (Path's own raises for a file called ~a.jpg)
    if path.name == "..":
        return path.resolve()
    if ".." in path.parts:
        return path.parent.resolve() / path.name
    return path.absolute()


def folded(text: str) -> str:
    """Return a form that is equal for names that differ only in case, or in how the system composes accents."""
    return unicodedata.normalize("NFC", text).casefold()


def words(text: str) -> list[str]:
    """Split a name into its words and numbers, in lower case.

    >>> words("REFUGE-Validation400/JPEGImages")
    ['refuge', 'validation', '400', 'jpeg', 'images']
    """
    return re.findall(r"\d+|[^\W\d_]+", folded(re.sub(r"(?<=[A-Za-z])(?=[A-Z][a-z]{2})", " ", text)))


def split_named(name: str) -> SplitName | None:
    """Return the last split that a name mentions, if it mentions any."""
    return next((SPLIT_NAMES[word] for word in reversed(words(name)) if word in SPLIT_NAMES), None)


def split_of(file: Path, root: Path) -> SplitName | None:
    """Return the split that the folders between `root` and the file name, if they name one."""
    if not file.is_relative_to(root):
        return None
    return split_named(str(file.relative_to(root).parent))


def is_hidden(path: Path) -> bool:
    return path.name.startswith(_HIDDEN)


def walk(folder: Path, skip: Callable[[Path], bool] = is_hidden, _above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Yield the files at any depth in a folder, ordered by name, except the files and folders that `skip` accepts.

    Links are followed, unless they lead back up the tree. A folder that can't be listed is yielded like a file.
    """
    real = Path(os.path.realpath(folder))
    if real in _above:
        return
    try:
        names = sorted(child.name for child in folder.iterdir())
    except OSError:
        yield folder
        return
    for name in names:
        path = folder / name
        if skip(path):
            continue
        if is_folder(path):
            yield from walk(path, skip, (*_above, real))
        else:
            yield path


def is_folder(path: Path) -> bool:
    return os.path.isdir(path)  # noqa: PTH112  (Path's own raises where access is denied)


def children(folder: Path, pattern: str = "*") -> list[Path]:
    """Return the visible files and folders directly in a folder whose names match a pattern, in any case."""
    try:
        paths = sorted(folder.iterdir(), key=lambda path: path.name) if folder.is_dir() else []
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}") from error
    return [path for path in paths if fnmatchcase(path.name.lower(), pattern.lower()) and not is_hidden(path)]


def descendants(root: Path, pattern: str) -> list[Path]:
    """Return what matches a pattern of several levels, such as "Test*/Images"."""
    level = [root]
    for part in pattern.split("/"):
        level = [child for folder in level for child in children(folder, part)]
    return level


def files_in(root: Path, pattern: str = "*", suffixes: Collection[str] | None = SUFFIXES) -> list[Path]:
    """Return the files that match a pattern or lie in a folder that does, with one of these endings (None for any)."""
    files = []
    for match in descendants(root, pattern):
        for path in walk(match, _above=(root.resolve(),)) if is_folder(match) else [match]:
            if is_folder(path):
                raise InputError(f"{path}: the folder can't be read. Check its permissions")
            if suffixes is None or path.suffix.lower() in suffixes:
                files.append(path)
    return files


def note(what: str, files: Sequence[Path | str], limit: int = 10) -> list[str]:
    """Return a line for `Dataset.notes` that counts and names the files, or no line if there are no files."""
    if not files:
        return []
    names = ["/".join(Path(file).parts[-2:]) for file in files[:limit]]
    if len(files) > limit:
        names.append("...")
    return [f"{what} ({len(files)}): {', '.join(names)}"]
