"""Decode PNG files, and check their checksums."""

import zlib

import numpy as np

from odexp.imaging.formats.libraries import decode_with_opencv


def decode(png: bytes) -> np.ndarray:
    """Decode only the chunks that hold pixels, since libpng would print its complaints about profiles and text."""
    content, start, kind = memoryview(png), 8, b""
    kept = [content[:start]]
    while kind != b"IEND":
        kind, stop = png[start + 4 : start + 8], start + 12 + int.from_bytes(png[start : start + 4])
        if stop > len(png):
            raise ValueError("it ends before the picture does")
        if kind in (b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"IEND"):
            if zlib.crc32(content[start + 4 : stop - 4]) != int.from_bytes(png[stop - 4 : stop]):
                raise ValueError("a checksum is wrong")
            kept.append(content[start:stop])
        start = stop
    return decode_with_opencv(b"".join(kept))


def has_deep_channels(png: bytes) -> bool:
    """Say whether the picture has several channels of 16 bits, of which Pillow would drop the low bytes."""
    depth, colour_type = png[24:26]
    return depth == 16 and colour_type != 0
