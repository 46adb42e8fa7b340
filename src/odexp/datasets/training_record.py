"""Remember what a model was trained on, by perceptual hashes that hold no names and can't give a picture back."""

import io
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from weakref import WeakKeyDictionary

import cv2
import numpy as np

from odexp.core import storage
from odexp.core.errors import InputError
from odexp.core.parallel import thread_map
from odexp.datasets.duplicates import THUMBNAIL_SIDE, thumbnail_details
from odexp.datasets.predictions_folder import TRAINING
from odexp.imaging.photograph import Photograph

# Model files hold these hashes. A change here, or to `thumbnail_details`, makes their records worthless.
_BITS = 256
_LOWEST_FREQUENCY = 14  # Different eyes are alike at lower ones.
_MAX_DIFFERENT_BITS = 42  # Copies differ in up to about 30 bits. From there to 60 lie retakes of one eye.
_WORDS = _BITS // 64

_frequencies = np.hypot(*np.mgrid[:THUMBNAIL_SIDE, :THUMBNAIL_SIDE]).ravel()
_ascending = np.argsort(_frequencies.round(6), kind="stable")
_BAND = _ascending[_frequencies[_ascending] >= _LOWEST_FREQUENCY][:_BITS]

# Folds, and a segmenter and its locator, ask for the same photographs, with or without a cache.
_known_hashes: WeakKeyDictionary[Photograph, np.ndarray] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class TrainingRecord:
    """The photographs that a model was trained on.

    Attributes
    ----------
    hashes : array of shape (n, 4)
        Up to two hashes of 256 bits for each photograph, in sorted order.
    is_complete : bool
        False if the model, or one that it was built on, was also trained on photographs that were not recorded.

    Examples
    --------
    >>> from odexp.datasets import synthetic
    >>> first, second = (sample.photograph for sample in synthetic.load(n_images=2).samples)
    >>> TrainingRecord.of([first]).has_seen([first, second])
    [True, False]
    """

    hashes: np.ndarray = field(default_factory=lambda: np.zeros((0, _WORDS), "<u8"))
    is_complete: bool = True

    @classmethod
    def of(cls, photographs: Sequence[Photograph]) -> "TrainingRecord":
        return cls.merged(cls(hashes) for hashes in _hashes_of(photographs))

    @classmethod
    def merged(cls, records: Iterable["TrainingRecord"]) -> "TrainingRecord":
        parts = [cls(), *records]
        hashes = np.unique(np.concatenate([part.hashes for part in parts]), axis=0)
        return cls(hashes, all(part.is_complete for part in parts))

    @classmethod
    def of_predictions(cls, folder: Path) -> "TrainingRecord":
        """Return the record of the model that made a predictions folder. Of another tool nothing is known."""
        if not (folder / TRAINING).exists():
            return cls(is_complete=False)
        record = storage.load(folder / TRAINING)
        if not isinstance(record, cls):
            raise InputError(f"{folder / TRAINING} holds no record of training photographs")
        return record

    def as_file(self) -> bytes:
        """Return the content of the file that `of_predictions` reads."""
        file = io.BytesIO()
        storage.save(self, file)
        return file.getvalue()

    def has_seen(self, photographs: Sequence[Photograph]) -> list[bool | None]:
        """Say whether each photograph, or a copy of it, was trained on. None means that this is not known."""
        otherwise = False if self.is_complete else None
        if not len(self.hashes):
            return [otherwise] * len(photographs)
        return [True if self._holds(hashes) else otherwise for hashes in _hashes_of(photographs)]

    def _holds(self, hashes: np.ndarray) -> bool:
        different_bits = np.bitwise_count(self.hashes ^ hashes[:, None]).sum(axis=2)
        return bool((different_bits <= _MAX_DIFFERENT_BITS).any())


def _hashes_of(photographs: Sequence[Photograph]) -> list[np.ndarray]:
    new = [photograph for photograph in dict.fromkeys(photographs) if photograph not in _known_hashes]
    _known_hashes.update(zip(new, thread_map(_hashes, new), strict=True))
    return [_known_hashes[photograph] for photograph in photographs]


def _hashes(photograph: Photograph) -> np.ndarray:
    """Return the signs of a band of each thumbnail's cosine transform. A blank thumbnail gives no hash."""
    details = [detail for detail in thumbnail_details(photograph) if np.linalg.norm(detail) > 0.5]
    signs = [cv2.dct(detail.reshape(THUMBNAIL_SIDE, -1)).ravel()[_BAND] > 0 for detail in details]
    return np.packbits(np.array(signs, bool)).view("<u8").reshape(-1, _WORDS)
