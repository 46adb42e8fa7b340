"""Short digests of values, of the files that they name and of code. They are the keys of resumed and shared work."""

import dataclasses
import hashlib
import os
import time
import warnings
from collections.abc import Iterator, Mapping
from contextlib import suppress
from enum import Enum
from functools import lru_cache
from pathlib import Path
from typing import IO, Any

import numpy as np

from odexp.core import tensors
from odexp.core.estimator import Estimator, lasting_attributes
from odexp.core.source import code_fingerprint

__all__ = ["CLOCK_TICK", "code_fingerprint", "file_stamp", "fingerprint", "named_files", "stream_digest"]

CLOCK_TICK = 2  # This many seconds is the coarsest step in the times that file systems keep.
_MAX_FOLDER_ENTRIES = 5000
_MAX_FOLDER_BYTES_TO_READ = 10**9


def fingerprint(*values: Any) -> str:
    """Return a digest that is equal for equal values.

    An object that has a `fingerprint` attribute is represented by that. The digest of an estimator covers its
    parameters, the files that they name, what it has learnt and its code.

    >>> fingerprint({"a": 1, "b": [2.0]}) == fingerprint({"b": (2.0,), "a": 1})
    True
    """
    digest = hashlib.sha256()
    _feed(values, digest)
    return digest.hexdigest()[:32]


def _feed(value: Any, digest: Any) -> None:
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, bool | int | float | str | Path | Enum):
        digest.update(f"{value!r};".encode(errors="backslashreplace"))
    elif isinstance(value, bytes):
        digest.update(b"bytes %d:" % len(value))
        digest.update(value)
    elif isinstance(value, list | tuple):
        digest.update(b"list %d:" % len(value))
        for item in value:
            _feed(item, digest)
    elif isinstance(value, dict):
        try:
            items = sorted(value.items())
        except TypeError:  # The keys have no order.
            items = sorted(value.items(), key=lambda item: fingerprint(item[0]))
        _feed(items, digest)
    elif isinstance(value, np.ndarray):
        digest.update(f"{value.dtype}{value.shape}".encode())
        digest.update(np.ascontiguousarray(value).ravel().view(np.uint8).data)
    elif hasattr(value, "fingerprint"):
        _feed(value.fingerprint, digest)
    elif isinstance(value, Estimator):
        modules = {cls.__module__ for cls in type(value).__mro__ if issubclass(cls, Estimator)}
        code = sorted(map(code_fingerprint, modules))
        _feed((type(value).__qualname__, code, lasting_attributes(value), named_files(value)), digest)
    elif dataclasses.is_dataclass(value):
        _feed((type(value).__qualname__, code_fingerprint(type(value).__module__), vars(value)), digest)
    elif tensors.is_tensor(value):
        _feed(tensors.as_plain(value), digest)
    elif type(value).__module__.startswith("sklearn."):
        import joblib

        _feed(joblib.hash(value), digest)
    else:
        raise TypeError(f"a {type(value).__qualname__} has no fingerprint")


def named_files(params: Any, *, by_stamp: bool = False) -> list[str]:
    """Return a digest of each file or folder, such as one of weights, that some parameters name.

    Parameters
    ----------
    params : estimator, dict or list
        Every string and path in it is looked up, at any depth. A relative path starts at the working folder. The
        working folder itself, the home folder, those above them and folders of over 5,000 entries are passed over.
    by_stamp : bool
        Digest each file's size and times instead of its content. That reads nothing, but a copy counts as a change.

    Returns
    -------
    list of str
        The digests, in the order of the parameters. A file is read once in a process, unless it changes.
    """
    digests = []
    for name in _names(params):
        with suppress(OSError, ValueError):  # Most strings are no paths.
            path = Path(os.path.expanduser(name))  # noqa: PTH111 (Path's method raises for an unknown user.)
            if path.is_file():
                digests.append(_file_digest(path, by_stamp))
            elif path.is_dir() and (files := _files_in(path)):
                is_large = sum(file.stat().st_size for file in files) > _MAX_FOLDER_BYTES_TO_READ
                contents = {f.relative_to(path).as_posix(): _file_digest(f, by_stamp or is_large) for f in files}
                digests.append(fingerprint(contents))
    return digests


def _names(value: Any) -> Iterator[str | Path]:
    if isinstance(value, str | Path):
        yield value
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _names(item)
    elif isinstance(value, Mapping):
        for key in sorted(value, key=str):
            yield from _names(value[key])
    elif isinstance(value, Estimator):
        yield from _names({name: item for name, item in vars(value).items() if not name.endswith("_")})
    elif dataclasses.is_dataclass(value) and not hasattr(type(value), "fingerprint"):
        yield from _names(getattr(value, "__dict__", None))


def _files_in(folder: Path) -> list[Path]:
    """List the visible files in a folder and below it, or none if the folder is too wide to be meant as an input."""
    if any(place.is_relative_to(folder.resolve()) for place in (Path.cwd(), Path.home())):
        return []
    files, folders, n_entries = [], [folder], 0
    while folders:
        with os.scandir(folders.pop()) as entries:
            for entry in entries:
                n_entries += 1
                if n_entries > _MAX_FOLDER_ENTRIES:
                    message = f"{folder} has over {_MAX_FOLDER_ENTRIES} entries, so a change in it goes unnoticed"
                    warnings.warn(message, stacklevel=1)
                    return []
                if entry.name.startswith(".") or entry.name == "__pycache__":
                    continue
                if entry.is_dir():
                    folders.append(Path(entry))
                elif entry.is_file():
                    files.append(Path(entry))
    return files


def file_stamp(status: os.stat_result) -> tuple[int, int, int]:
    """Return numbers that change when the file does, even if its modification time is put back."""
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def stream_digest(file: IO[bytes]) -> str:
    """Return a digest of the content of an open file."""
    return hashlib.file_digest(file, "sha256").hexdigest()[:32]  # type: ignore[call-overload]


def _file_digest(path: Path, by_stamp: bool) -> str:
    status = path.stat()
    stamp = file_stamp(status)
    if by_stamp:
        return fingerprint(stamp)
    if time.time() - status.st_ctime < CLOCK_TICK:  # It could change again and keep this stamp.
        return _content_digest.__wrapped__(path, stamp)
    return _content_digest(path.absolute(), stamp)


@lru_cache(maxsize=2 * _MAX_FOLDER_ENTRIES)
def _content_digest(path: Path, stamp: tuple[int, int, int]) -> str:
    with path.open("rb") as file:
        return stream_digest(file)
