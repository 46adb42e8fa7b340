"""The bounds of a command's cache."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from odexp.core import sharing
from odexp.core.cache import GB as GB
from odexp.core.cache import StageCache

_cache_for = lru_cache(maxsize=1)(StageCache)


@dataclass(frozen=True)
class CacheSettings:
    folder: Path | None
    disk_bytes: int
    memory_bytes: int

    def install(self) -> None:
        sharing._cache.set(_cache_for(self.memory_bytes, self.folder, self.disk_bytes))
