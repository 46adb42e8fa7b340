"""Write into a user's folder without replacing or deleting anything that the user made or edited."""

import hashlib
from pathlib import Path, PurePosixPath
from typing import Literal

import pandas as pd
import pydantic

from odexp.core.errors import InputError
from odexp.core.text import spreadsheet_text

PAGE = "index.html"
MANIFEST = ".odexp-files.json"
_SIGNATURE = b'<meta name="generator" content="odexp'


class _Manifest(pydantic.BaseModel):
    format: Literal[2] = 2
    command: str
    digests: dict[str, list[str]] = {}
    """The SHA-256 of what odexp wrote under each name. A file has two while it is being replaced."""


class OutputFolder:
    """The files of one command, held in memory until `save` writes them all.

    A manifest in the folder records a digest of each file. Only a file that still has its digest is ever replaced or
    deleted. Release 0.1.0 kept no manifest, so its files are treated as the user's.
    """

    def __init__(self, path: Path, command: str) -> None:
        if path.exists() and not path.is_dir():
            raise InputError(f"{path} is a file; --out takes a folder")
        self.path = path
        self.diverted: dict[str, str] = {}
        """For each name that a file of the user's holds, the name that odexp's file has instead."""
        self._contents: dict[str, bytes] = {}
        self._manifest = self._read_manifest(command)

    @property
    def names(self) -> list[str]:
        return list(self._contents)

    @property
    def diverted_paths(self) -> dict[str, str]:
        """The same as `diverted`, by the whole path of the user's file."""
        return {str(self.path / name): instead for name, instead in self.diverted.items()}

    def _read_manifest(self, command: str) -> _Manifest:
        file, page = self.path / MANIFEST, self.path / PAGE
        if not file.exists():
            if page.is_file() and _SIGNATURE not in page.read_bytes():
                raise InputError(f"{page} is not an earlier {command}'s page. Choose another folder for --out")
            return _Manifest(command=command)
        try:
            manifest = _Manifest.model_validate_json(file.read_bytes())
        except pydantic.ValidationError as error:
            raise InputError(f"{file} is damaged or from a newer odexp. Delete it, or choose another folder") from error
        if manifest.command != command:
            raise InputError(
                f"{self.path} holds the files of odexp {manifest.command}. Choose another folder for --out"
            )
        return manifest

    def add(self, name: str, content: bytes) -> str:
        """Add a file and return its name, which is `table4.new.tex` if the user has a `table4.tex`."""
        free = PurePosixPath(name)
        if (parent := self.path / free.parent).is_file():
            raise InputError(f"{parent} is a file, where a folder is needed. Move it, or choose another folder")
        while self._is_taken(str(free), content):
            free = free.with_suffix(f".new{free.suffix}")
            self.diverted[name] = str(free)
        self._contents[str(free)] = content
        return str(free)

    def save(self) -> None:
        """Write the files, and delete the unedited ones of an earlier time that would pass for current."""
        earlier = self._manifest.digests
        current = {name: [_digest(content)] for name, content in self._contents.items()}
        # Both digests are recorded first, so that odexp still knows its own files after an interruption.
        self._write_manifest({name: earlier.get(name, []) + current.get(name, []) for name in earlier | current})
        for name, content in self._contents.items():
            if not self._is_taken(name, content):  # the user may have saved a file since `add`
                _replace(self.path / name, content)
        for name in earlier.keys() - current.keys():
            if self._is_unedited(name):
                (self.path / name).unlink()
        self._write_manifest(current)

    def _is_taken(self, name: str, content: bytes) -> bool:
        file = self.path / name
        if file.is_symlink() or file.is_dir():
            return True
        return file.exists() and not self._is_unedited(name) and file.read_bytes() != content

    def _is_unedited(self, name: str) -> bool:
        file = self.path / name
        relative = PurePosixPath(name)
        if relative.is_absolute() or ".." in relative.parts or file.is_symlink() or not file.is_file():
            return False
        return _digest(file.read_bytes()) in self._manifest.digests.get(name, [])

    def _write_manifest(self, digests: dict[str, list[str]]) -> None:
        manifest = _Manifest(command=self._manifest.command, digests=digests)
        _replace(self.path / MANIFEST, manifest.model_dump_json(indent=1).encode())


def frame_as_csv(table: pd.DataFrame) -> bytes:
    """Return a CSV file in which no spreadsheet takes any text for a formula."""
    safe = table.copy()
    for name in table.select_dtypes(exclude="number"):
        safe[name] = [spreadsheet_text(value) if isinstance(value, str) else value for value in table[name]]
    return safe.rename(columns=spreadsheet_text).to_csv(index=False).encode()


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _replace(file: Path, content: bytes) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    unfinished = file.with_name(f".{file.name}.odexp-unfinished")
    unfinished.write_bytes(content)
    unfinished.replace(file)
