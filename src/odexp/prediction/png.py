"""Write masks as PNG files, in a time that depends on the disc's rows and not on the photograph's."""

import struct
import zlib
from functools import cache

import numpy as np

_ADLER_MODULUS = 65521
_LONGEST_RUN = 2**18
_STREAM_END = b"\x00\x00\xff\xff\x03\x00"


def encode_mask(labels: np.ndarray, window: tuple[slice, slice], size: tuple[int, int]) -> bytes:
    """Return an 8-bit grey PNG of (width, height) `size` that holds `labels` in the window, and zero elsewhere.

    Deflate blocks that end on a flush can be joined, so the empty rows are put together from ready-made ones.
    """
    (rows, columns), (width, height) = window, size
    band = np.zeros((len(labels), width + 1), np.uint8)  # each row starts with its filter, 0 for none
    band[:, 1:][:, columns] = labels
    above, below = int(rows.start) * (width + 1), int(height - rows.stop) * (width + 1)
    checksum = _adler_after_zeros(zlib.adler32(band.ravel().data, _adler_after_zeros(1, above)), below)
    zlib_header, last_block = b"\x78\x01", b"\x03\x00"
    stream = zlib_header + _zeros(above) + _deflate(band.ravel().data) + _zeros(below) + last_block
    header = struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0)
    chunks = (b"IHDR" + header, b"IDAT" + stream + checksum.to_bytes(4), b"IEND")
    return b"\x89PNG\r\n\x1a\n" + b"".join((len(c) - 4).to_bytes(4) + c + zlib.crc32(c).to_bytes(4) for c in chunks)


def is_as_encoded(png: bytes) -> bool:
    """Tell whether a file ends as those of `encode_mask` do, which no image editor's does.

    Each has one chunk of pixels, whose stream ends on a flush and an empty block.
    """
    return png[37:43] == b"IDAT\x78\x01" and int.from_bytes(png[33:37]) == len(png) - 57 and png[-26:-20] == _STREAM_END


def _deflate(content: bytes | memoryview) -> bytes:
    compressor = zlib.compressobj(1, wbits=-12, memLevel=4, strategy=zlib.Z_RLE)
    return compressor.compress(content) + compressor.flush(zlib.Z_SYNC_FLUSH)


@cache
def _zero_block(length: int) -> bytes:
    return _deflate(bytes(length))


def _zeros(length: int) -> bytes:
    longest, rest = divmod(length, _LONGEST_RUN)
    shorter = (_zero_block(1 << bit) for bit in range(rest.bit_length()) if rest >> bit & 1)
    return _zero_block(_LONGEST_RUN) * longest + b"".join(shorter)


def _adler_after_zeros(checksum: int, length: int) -> int:
    """Adler-32 (RFC 1950) keeps a sum of bytes, which zeros leave alone, and a sum of those sums."""
    sums, total = divmod(checksum, 2**16)
    return (sums + length * total) % _ADLER_MODULUS * 2**16 + total
