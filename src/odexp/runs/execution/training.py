"""Fit a cell's method. The cells of a sweep over `protocol.test` share one fit."""

import io
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import cached_property

from filelock import FileLock

from odexp.core import storage
from odexp.core.cache import StageCache
from odexp.core.errors import InputError
from odexp.detectors.base import Detector
from odexp.runs.planning.cell import Cell


@dataclass(frozen=True, eq=False)
class Fitted:
    detector: Detector

    @cached_property
    def stored(self) -> tuple[bytes | None, str | None]:
        """The model's file, or else the cause. A model that can't be stored must not cost the scores."""
        file = io.BytesIO()
        try:
            storage.save(self.detector, file, compress=True)
        except Exception as error:
            return None, str(error)
        return file.getvalue(), None


class Trainer:
    """Fit methods for one worker. Other workers get a shared model's file through the cache."""

    def __init__(self, cache: StageCache | None) -> None:
        self._cache = cache
        self._last: dict[str, Fitted] = {}
        """The last shared model. This serves where there is no cache, or the model can't be stored."""

    def fit(self, cell: Cell, fold: int | None) -> Fitted:
        key = cell.training_key(fold)
        if key is None:
            return _fit(cell, fold)
        if key not in self._last:
            self._last = {key: self._fit_once(cell, fold, key)}
        return self._last[key]

    def _fit_once(self, cell: Cell, fold: int | None, key: str) -> Fitted:
        if self._cache is None:
            return _fit(cell, fold)
        own: list[Fitted] = []

        def fit_and_store() -> bytes | None:
            own.append(_fit(cell, fold))
            return own[0].stored[0]

        with ExitStack() as held:
            if self._cache.folder and self._cache.disk_bytes:
                with suppress(OSError):  # A disk without locks only costs the sharing.
                    held.enter_context(FileLock(self._cache.folder.parent / "locks" / f"model-{key}.lock"))
            file = self._cache.fetch(f"model-{key}", fit_and_store, on_disk=True)
        if own:
            return own[0]
        if file is not None:
            with suppress(InputError):  # A user's class may be stored and yet fail to load.
                return Fitted(storage.load(io.BytesIO(file)))
        return _fit(cell, fold)


def _fit(cell: Cell, fold: int | None) -> Fitted:
    detector = cell.config.detector.build()
    detector.fit(cell.partition.training_samples(fold))
    return Fitted(detector)
