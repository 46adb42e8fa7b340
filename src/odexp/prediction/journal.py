"""The record of a predictions folder: which rows are finished, and what each file held when odexp wrote it."""

import hashlib
import json
import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from odexp.core.errors import InputError, OdexpError
from odexp.datasets.labels.tables import TableRow, read_table
from odexp.datasets.predictions_folder import GALLERY, JOURNAL, MASKS, OUTPUTS, RESULTS, THUMBNAILS
from odexp.prediction.folder import mask_file, table_lines
from odexp.prediction.png import is_as_encoded
from odexp.prediction.result import COLUMNS, ResultRow

FORMAT = 2
_FORMAT_1_COLUMNS = COLUMNS[: COLUMNS.index("mask") + 1]
_GALLERY_TITLE = b"<title>Optic discs</title>"


@dataclass(frozen=True)
class JournalEntry:
    """What is known of one photograph. Files are named relative to the predictions folder."""

    name: str
    """The name of its outputs."""
    image: str
    row: ResultRow
    key: str = ""
    """Changes with whatever made the row, apart from the photograph itself."""
    stamp: list[int] | None = None
    """The photograph's size and times. While they stay the same, it need not be read again."""
    content: str = ""
    """The photograph's digest, by which it is recognised after a move. It is empty if it is not known."""
    size: list[int] | None = None
    files: dict[str, str] = field(default_factory=dict)
    """The digest of each file when the row was made. An empty one matches nothing."""
    pixels: str = ""
    """The digest of the mask's labels, which tells a correction from a file that was only saved again."""
    outlines: dict[str, Any] | None = None
    """The disc, cup and fovea as they were exported, if they were."""
    correction: str | None = None
    """The user's own file, which holds the outline."""
    listed: bool = True
    """False for an entry that is not in the table, and that only keeps a correction for its photograph."""


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def file_digest(path: Path) -> str | None:
    """Return the digest of a file's content, or None if there is no such file."""
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:16]
    except (FileNotFoundError, NotADirectoryError):
        return None


class Journal:
    """The entries of one predictions folder.

    SQLite gives it a lock, lets it survive a kill at any moment, and keeps the rows out of memory.
    """

    def __init__(self, folder: Path, database: Path) -> None:
        self.folder = folder
        self._database = sqlite3.connect(database, timeout=0, isolation_level=None)

    @classmethod
    @contextmanager
    def writing(cls, folder: Path) -> Iterator["Journal"]:
        """Open or start the journal of a folder, unless another program's outputs are there."""
        if not (folder / JOURNAL).exists() and not _holds_our_results(folder):
            for name in OUTPUTS:
                if os.path.lexists(folder / name):
                    raise InputError(f"{folder / name} exists, and odexp didn't write it. Choose another --out.")
        folder.mkdir(parents=True, exist_ok=True)
        with cls._opened(folder, folder / JOURNAL) as journal:
            yield journal

    @classmethod
    @contextmanager
    def reading(cls, folder: Path) -> Iterator["Journal"]:
        """Open a copy of a folder's journal, so that nothing there changes. Another tool's folder has no entries."""
        with tempfile.TemporaryDirectory() as scratch:
            for name in (JOURNAL, f"{JOURNAL}-wal"):
                if (folder / name).exists():
                    shutil.copyfile(folder / name, Path(scratch, name))
            with cls._opened(folder, Path(scratch, JOURNAL)) as journal:
                yield journal

    @classmethod
    @contextmanager
    def _opened(cls, folder: Path, database: Path) -> Iterator["Journal"]:
        try:
            with closing(cls(folder, database)) as journal:
                journal._prepare()
                yield journal
        except sqlite3.Error as error:
            code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
            if code == sqlite3.SQLITE_BUSY:
                raise InputError(f"{folder}: another `odexp predict` or `odexp measure` is writing there.") from None
            if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR):
                raise InputError(
                    f"{folder / JOURNAL} is damaged ({error}). Delete that file and run the command again. "
                    "The photographs are then done afresh, and the table and corrected masks are kept."
                ) from error
            raise OdexpError(f"{folder / JOURNAL} can't be written: {error}") from error

    def _prepare(self) -> None:
        execute = self._database.execute
        for setting in ("locking_mode = EXCLUSIVE", "synchronous = OFF", "journal_mode = WAL"):
            execute(f"PRAGMA {setting}")
        with self.transaction():
            (version,) = execute("PRAGMA user_version").fetchone()
            if version > FORMAT:
                raise InputError(f"{self.folder} was written by a newer odexp. Upgrade, or choose another folder.")
            if version < FORMAT:
                execute("CREATE TABLE photographs (name TEXT PRIMARY KEY, entry TEXT)")
                execute("CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT)")
                execute(f"PRAGMA user_version = {FORMAT}")
                if execute("SELECT 1 FROM sqlite_master WHERE name = 'entries'").fetchone():
                    self._take_over_format_1()
                elif _holds_our_results(self.folder):
                    self._take_over_table()

    def close(self) -> None:
        self._database.close()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Make all the changes of a block, or none of them."""
        self._database.execute("BEGIN EXCLUSIVE")
        with self._database:
            yield

    def put(self, entry: JournalEntry) -> None:
        self._database.execute("REPLACE INTO photographs VALUES (?, ?)", (entry.name, json.dumps(vars(entry))))

    def remove(self, name: str) -> None:
        self._database.execute("DELETE FROM photographs WHERE name = ?", (name,))

    def __iter__(self) -> Iterator[JournalEntry]:
        for (text,) in self._database.execute("SELECT entry FROM photographs ORDER BY rowid"):
            yield _entry(text)

    def entries(self, names: Iterable[str]) -> Iterator[JournalEntry]:
        """Yield the entry of each of the names that has one."""
        for name in names:
            for (text,) in self._database.execute("SELECT entry FROM photographs WHERE name = ?", (name,)).fetchall():
                yield _entry(text)

    def remember(self, name: str, values: list[str]) -> None:
        """Record a fact about the whole folder, such as the digests that a table may have if nobody edits it."""
        self._database.execute("REPLACE INTO facts VALUES (?, ?)", (name, " ".join(values)))

    def recall(self, name: str) -> list[str]:
        found = self._database.execute("SELECT value FROM facts WHERE name = ?", (name,)).fetchone()
        return found[0].split() if found else []

    def _take_over_format_1(self) -> None:
        """Format 1 kept no digests, so its masks and its table are compared with what it would have written."""
        rows = []
        for (text,) in self._database.execute("SELECT entry FROM entries ORDER BY rowid").fetchall():
            old = _parsed(text)
            self._take_over(old["name"], old["row"], old["thumbnail"])
            rows.append(old["row"])
        self._database.execute("DROP TABLE entries")
        if (self.folder / RESULTS).is_file():
            table, written = (self.folder / RESULTS).read_bytes(), b"".join(table_lines(rows, _FORMAT_1_COLUMNS))
            if sorted(table.splitlines()) == sorted(written.splitlines()):
                self.remember(RESULTS, [digest(table)])
        self.remember(GALLERY, [file_digest(self.folder / GALLERY) or ""])

    def _take_over_table(self) -> None:
        """Find the masks of a folder whose journal is lost, so that the corrected ones stay corrections."""
        try:
            rows = read_table(self.folder / RESULTS).rows
        except InputError:
            return  # The table and the masks are then set aside, like any files that are not known.
        for cells in map(TableRow.as_typed, rows):
            row: ResultRow = {column: cells.get(column) or None for column in COLUMNS}
            row["corrected"] = str(row["corrected"]).lower() == "true"
            mask = str(row["mask"])
            name = mask.removeprefix(f"{MASKS}/").removesuffix(".png")
            if mask == mask_file(name) and _stays_inside(name):
                self._take_over(name, row, f"{THUMBNAILS}/{name}.jpg")

    def _take_over(self, name: str, row: ResultRow, thumbnail: str | None) -> None:
        files = {thumbnail: ""} if thumbnail else {}
        if row["mask"] and (self.folder / str(row["mask"])).is_file():
            mask = (self.folder / str(row["mask"])).read_bytes()
            files[str(row["mask"])] = digest(mask) if is_as_encoded(mask) else ""
        self.put(JournalEntry(name, str(row["image"]), row, files=files))


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (TypeError, ValueError) as error:
        raise sqlite3.DatabaseError("an entry can't be read") from error


def _entry(text: str) -> JournalEntry:
    try:
        entry = JournalEntry(**_parsed(text))
    except TypeError as error:
        raise sqlite3.DatabaseError("an entry has the wrong fields") from error
    if not all(map(_stays_inside, (entry.name, entry.correction or "", *entry.files))):
        raise sqlite3.DatabaseError("an entry names a file outside the folder")
    return entry


def _stays_inside(path: str) -> bool:
    return not (path.startswith("/") or "/../" in f"/{path}/" or "\\" in path or ":" in path)


def _holds_our_results(folder: Path) -> bool:
    """Tell by its gallery whether odexp wrote a folder that has no journal."""
    if not ((folder / RESULTS).is_file() and (folder / GALLERY).is_file()):
        return False
    with (folder / GALLERY).open("rb") as file:
        return _GALLERY_TITLE in file.read(1000)
