"""A photograph that is decoded only when, and only as finely as, it is needed."""

import os
import re
import stat
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import IO

import numpy as np

from odexp.core.errors import InputError
from odexp.core.fingerprint import CLOCK_TICK, file_stamp, fingerprint, stream_digest
from odexp.core.sharing import read_only, shared
from odexp.imaging import formats
from odexp.imaging.frames import Frame, View
from odexp.imaging.pixels import as_rgb

SUFFIXES = frozenset(".jpg .jpeg .jpe .jfif .png .tif .tiff .bmp .webp .ppm .pgm .pnm .dcm .dicom".split())  # noqa: SIM905
"""The endings, in lower case, of the files in a folder that are taken for photographs."""

_QUICK_TO_HASH = 1_000_000  # Hashing this many bytes takes as long as asking the cache.
_UNSUPPORTED = re.compile("unsupported|not supported|cannot handle|not implemented", re.IGNORECASE)


class Photograph(ABC):
    """A picture from a file, an array or the generator, which is decoded on request.

    Attributes
    ----------
    name : str
        What tables call it. For a file, this is its path.
    size : (width, height)
        Its size in pixels as displayed, after any EXIF rotation.
    fingerprint : str
        A digest of its content, which does not depend on its name.
    mm_per_pixel : float or None
        The side of a pixel in millimetres, where a DICOM file gives it.

    Examples
    --------
    >>> photograph = as_photograph(np.zeros((40, 60), np.uint8))
    >>> photograph.size, photograph.decode().pixels.shape
    ((60, 40), (40, 60, 3))
    """

    name: str

    @property
    @abstractmethod
    def size(self) -> tuple[int, int]: ...

    @property
    @abstractmethod
    def fingerprint(self) -> str: ...

    @property
    def mm_per_pixel(self) -> float | None:
        return None

    @abstractmethod
    def decode(self, max_step: float = 1) -> View:
        """Return the whole photograph as 8-bit RGB.

        Parameters
        ----------
        max_step : float
            The picture may come back reduced by up to this factor, where that is quicker.

        Returns
        -------
        View
            Its `pixels` have the shape (height, width, 3), and its `frame` gives the reduction. Copy the pixels
            before you change them, as they may be read-only.
        """


class FilePhotograph(Photograph):
    """A photograph in a file, which is not opened until it is needed. Any fault of the file raises `InputError`.

    Parameters
    ----------
    path : str or path-like
        A JPEG, PNG, TIFF, BMP, WebP, PPM or DICOM file, with any ending.

    Examples
    --------
    >>> FilePhotograph("left.jpg").name
    'left.jpg'
    """

    def __init__(self, path: str | PathLike[str]) -> None:
        self.path = Path(path)
        self.name = os.fspath(path)
        # These are not cached properties, since before Python 3.12 all instances would share one lock.
        self._header: formats.Header | None = None
        self._digest: str | None = None

    @property
    def size(self) -> tuple[int, int]:
        return self._read_header().size

    @property
    def mm_per_pixel(self) -> float | None:
        return self._read_header().mm_per_pixel

    @property
    def fingerprint(self) -> str:
        if self._digest is None:
            with opened(self.name) as file:
                status = os.fstat(file.fileno())
                is_settled = time.time() - max(status.st_mtime, status.st_ctime) > CLOCK_TICK
                if is_settled and status.st_size > _QUICK_TO_HASH:
                    self._digest = _remembered_digest(self.path.resolve(), file_stamp(status))
                else:
                    self._digest = stream_digest(file)
        return self._digest

    def decode(self, max_step: float = 1) -> View:
        header = self._read_header()
        with opened(self.name) as file:
            return formats.decode(file.read(), header, max_step)

    def _read_header(self) -> formats.Header:
        if self._header is None:
            with opened(self.name) as file:
                self._header = formats.read_header(file)
        return self._header


@contextmanager
def opened(path: Path | str) -> Iterator[IO[bytes]]:
    """Open an image file. Whatever goes wrong within the block becomes an `InputError` that names the file."""
    try:
        if not stat.S_ISREG(Path(path).stat().st_mode):
            raise InputError("not a file")
        with Path(path).open("rb") as file:
            yield file
    except Exception as error:  # Decoders raise all kinds of errors on a damaged file.
        raise InputError(f"{path}: {_cause(error)}") from error


@shared
def _remembered_digest(path: Path, stamp: tuple[int, int, int]) -> str:
    with path.open("rb") as file:
        return stream_digest(file)


def _cause(error: Exception) -> str:
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, MemoryError):
        return "not enough memory to decode it"
    if isinstance(error, OSError) and error.strerror:
        return f"can't be read: {error.strerror}"
    detail = " ".join(str(error).split())
    if isinstance(error, NotImplementedError) or _UNSUPPORTED.search(detail):
        return f"unsupported variant of its format ({detail}). Save it as a PNG"
    return f"the file is cut short or damaged ({detail})"


class ArrayPhotograph(Photograph):
    """A photograph in memory. It keeps a read-only copy of the pixels, as 8-bit RGB.

    Parameters
    ----------
    pixels : array of shape (height, width) or (height, width, channels)
        Grey, RGB or RGBA. The values are integers of 8 to 16 bits, or floats from 0 to 1 or from 0 to 255.
    name : str
        What tables and messages call it.

    Examples
    --------
    >>> ArrayPhotograph(np.ones((2, 3))).pixels[0, 0].tolist()
    [255, 255, 255]
    """

    def __init__(self, pixels: np.ndarray, name: str = "array") -> None:
        self.name = name
        try:
            self.pixels = read_only(np.array(as_rgb(np.asarray(pixels))))
        except InputError as error:
            raise InputError(f"{name}: {error}") from None

    @property
    def size(self) -> tuple[int, int]:
        return self.pixels.shape[1], self.pixels.shape[0]

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(self.pixels)

    def decode(self, max_step: float = 1) -> View:
        # Arrays come out of a pickle writable, as they do on the way to a worker.
        return View(read_only(self.pixels), Frame(0, 0, 1, *self.size))


PhotographLike = Photograph | np.ndarray | str | PathLike[str]


def as_photograph(source: PhotographLike) -> Photograph:
    """Wrap a path or an array as a `Photograph`. One that is already a photograph is returned as it is."""
    if isinstance(source, Photograph):
        return source
    return FilePhotograph(source) if isinstance(source, str | PathLike) else ArrayPhotograph(source)
