"""Keep the results of shared stages: recent ones in memory, and all of them on disk, each up to a bound.

The disk holds one plain file for each result. diskcache and joblib.Memory would pickle them, and diskcache's SQLite
index is unsafe on a cluster's network disk.
"""

import contextlib
import os
import threading
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from cachetools import LRUCache

from odexp.core import storage
from odexp.core.errors import InputError

GB = 10**9


class StageCache:
    """A bounded cache. Its folder is safe to delete at any time, and several processes can share it."""

    def __init__(self, memory_bytes: int, folder: Path | None = None, disk_bytes: int = 0) -> None:
        self.folder, self.disk_bytes = folder, disk_bytes
        self._recent: LRUCache[str, Any] = LRUCache(memory_bytes, getsizeof=_size_of)
        self._written_since_trim = disk_bytes  # The first write thus trims what earlier runs have left.
        self._lock = threading.Lock()

    def fetch(self, key: str, compute: Callable[[], Any], *, on_disk: bool) -> Any:
        """Return the result that is kept under a key, or compute and keep it."""
        with self._lock:
            if key in self._recent:
                return self._recent[key]
        if on_disk and self.folder and self.disk_bytes:
            value = self._fetch_from_disk(self.folder / key, compute)
        else:
            value = compute()
        with self._lock, contextlib.suppress(ValueError):  # It is larger than the whole bound.
            self._recent[key] = value
        return value

    def _fetch_from_disk(self, path: Path, compute: Callable[[], Any]) -> Any:
        with contextlib.suppress(OSError, InputError):  # It is absent, just evicted, or damaged.
            os.utime(path)
            return storage.load(path)
        value = compute()
        partial = path.with_name(f"partial-{uuid.uuid4().hex}")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            storage.save(value, partial)
            self._written_since_trim += partial.stat().st_size
            partial.replace(path)
            if self._written_since_trim > self.disk_bytes / 20:
                self._trim(path.parent)
        except (OSError, TypeError):  # A full disk, or a result that can't be stored, only costs the reuse.
            with contextlib.suppress(OSError):
                partial.unlink()
        return value

    def _trim(self, folder: Path) -> None:
        """Drop the least recently used files, leaving room for what is written before the next trim."""
        self._written_since_trim = 0
        files = []
        for entry in os.scandir(folder):
            with contextlib.suppress(FileNotFoundError):
                files.append((entry.stat().st_mtime_ns, entry.stat().st_size, Path(entry)))
        kept = 0
        for _, size, path in sorted(files, reverse=True):
            kept += size
            if kept > 0.85 * self.disk_bytes:
                path.unlink(missing_ok=True)


def _size_of(value: Any) -> int:
    if isinstance(value, np.ndarray):
        return 200 + max(value.nbytes, getattr(value.base, "nbytes", 0))  # A view keeps all of its base alive.
    if isinstance(value, bytes | str):
        return 200 + len(value)
    if isinstance(value, dict):
        value = list(value.values())
    parts = value if isinstance(value, list | tuple) else getattr(value, "__dict__", {}).values()
    return 50 + sum(map(_size_of, parts))
