"""Write to a predictions folder without losing anything. Every overwrite, move and deletion there is in this file.

A file is replaced or deleted only if it is just as odexp wrote it. Any other file is first moved to `earlier/N/`.
"""

import hashlib
import os
import shutil
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from odexp.datasets.predictions_folder import EARLIER
from odexp.prediction.journal import Journal, digest, file_digest


class Shelf:
    """A new folder `earlier/N/`, which is made when the first file is put there."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.kept: list[Path] = []
        self._path: Path | None = None
        self._lock = threading.Lock()

    @property
    def path(self) -> Path:
        with self._lock:
            if self._path is None:
                candidates = (self.folder / EARLIER / str(number) for number in count(1))
                self._path = next(path for path in candidates if not os.path.lexists(path))
                self._path.mkdir(parents=True)
            return self._path

    def keep(self, relative: str, *, copy: bool = False) -> None:
        """Move or copy a file of the predictions folder to the same place on the shelf."""
        target = self.path / relative
        for number in count(2):
            if not os.path.lexists(target):
                break
            target = self.path / f"{relative}.{number}"
        target.parent.mkdir(parents=True, exist_ok=True)
        if copy:
            shutil.copy2(self.folder / relative, target)
        else:
            shutil.move(self.folder / relative, target)
        self.kept.append(target)


class Keeper:
    """Write and remove the files of a predictions folder. Those that odexp doesn't know go to `edited`."""

    def __init__(self, journal: Journal) -> None:
        self.journal = journal
        self.folder = journal.folder
        self.edited = Shelf(journal.folder)

    def create(self, relative: str, content: bytes) -> str:
        """Write one photograph's file, and return its digest. Several threads may call this at once."""
        path = self.folder / relative
        if not os.path.lexists(path):
            path.parent.mkdir(parents=True, exist_ok=True)
        elif path.is_symlink() or not path.is_file() or not content.startswith(path.read_bytes()):
            self.edited.keep(relative)  # A killed batch leaves all or the start of the same content.
        path.write_bytes(content)
        return digest(content)

    def remove(self, relative: str, digests: list[str]) -> None:
        """Delete a file if it has one of the digests, and otherwise set it aside."""
        found = file_digest(self.folder / relative)
        if found in digests:
            (self.folder / relative).unlink()
        elif found is not None:
            self.edited.keep(relative)

    def withdraw(self, relative: str) -> None:
        """Remove a file that `replace` wrote, because it is about to be out of date."""
        if digests := self.journal.recall(relative):
            self.remove(relative, digests)
            self.journal.remember(relative, [])

    def replace(self, relative: str, chunks: Iterable[bytes]) -> None:
        """Write a file that covers all the photographs. It is never seen half written."""
        path = self.folder / relative
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f".{path.name}.partial")
        with partial.open("wb") as file:
            file.writelines(chunks)
        new, old = file_digest(partial) or "", file_digest(path)
        if old is not None and old not in self.journal.recall(relative):
            self.edited.keep(relative)
        self.journal.remember(relative, [new, old or ""])  # A kill may leave either.
        partial.replace(path)
        self.journal.remember(relative, [new])

    @contextmanager
    def appending(self, relative: str) -> Iterator[Callable[[bytes], None]]:
        """Give a function that adds a line to a file that `replace` has just written."""
        with (self.folder / relative).open("a+b", buffering=0) as file:
            file.seek(0)
            running = hashlib.file_digest(file, "sha256")

            def append(line: bytes) -> None:
                before = running.hexdigest()[:16]
                running.update(line)
                self.journal.remember(relative, [running.hexdigest()[:16], before])
                file.write(line)

            yield append
        self.journal.remember(relative, [running.hexdigest()[:16]])

    def note(self) -> str:
        """Return a sentence on the files that were set aside, or nothing if there are none."""
        if not self.edited.kept:
            return ""
        first, *others = self.edited.kept
        more = f", beside {len(others)} more such file(s)" if others else ""
        return f"{first.name} was edited, or odexp has no record of it. That version is now {first}{more}."
