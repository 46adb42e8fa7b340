"""Decode JPEG strictly. Damage in a scan shifts all that follows it, and libjpeg only warns of that."""

import re
from io import BytesIO

import numpy as np
import simplejpeg

from odexp.imaging.formats.libraries import open_with_pillow, pillow_pixels

_START, _END = b"\xff\xd8", b"\xff\xd9"
_JFIF, _ICC, _ADOBE, _SCAN = 0xE0, 0xE2, 0xEE, 0xDA
_SEQUENTIAL_FRAMES = (0xC0, 0xC1)
_MARKER = re.compile(rb"\xff[\xc0-\xcf\xda-\xfe]")
_PLAIN_JFIF = b"\xff\xe0\x00\x10JFIF\x00\x01\x01\x00\x00\x01\x00\x01\x00\x00"
_ADOBE_RGB = b"\xff\xee\x00\x0eAdobe\x00\x64\x00\x00\x00\x00\x00"
_READ_AHEAD = 16  # libjpeg doesn't count the few stray bytes that it has already buffered.


def reduced_size(size: tuple[int, int], step: int) -> tuple[int, int]:
    return -(-size[0] // step), -(-size[1] // step)


def decode(content: bytes, size: tuple[int, int], step: int = 1) -> np.ndarray:
    """Return the RGB pixels of a picture of (width, height) `size`, reduced by a `step` of 1, 2, 4 or 8."""
    width, height = reduced_size(size, step) if step > 1 else (0, 0)
    try:
        return simplejpeg.decode_jpeg(content, min_width=width, min_height=height)
    except ValueError:
        # Decoding stops at the first warning, so a harmless one must not hide the damage that follows it.
        content = _with_plain_header(content)
    try:
        return simplejpeg.decode_jpeg(content, min_width=width, min_height=height)
    except ValueError as error:
        if _is_only_padded(content, str(error)):
            return simplejpeg.decode_jpeg(content, min_width=width, min_height=height, strict=False)
        if "subsampling" not in str(error):
            raise
    image = open_with_pillow("Jpeg", BytesIO(content))  # It takes any subsampling, but objects only to missing data.
    image.draft("RGB", (size[0] // step, size[1] // step))
    return pillow_pixels(image)


def assuming_rgb(content: bytes) -> bytes:
    """Mark a JPEG as holding RGB, unless it says itself what it holds. libjpeg would otherwise assume YCbCr."""
    segments, _ = _header_segments(content)
    if any(_is_jfif(segment) or _is_adobe(segment) for segment in segments):
        return content
    return _START + _ADOBE_RGB + content[len(_START) :]


def _header_segments(content: bytes) -> tuple[list[bytes], int]:
    """Return the segments up to the first scan's own, without stray bytes, and where the scan's data begins."""
    segments: list[bytes] = []
    position = len(_START)
    while not segments or segments[-1][1] != _SCAN:
        marker = _MARKER.search(content, position)
        if marker is None:
            raise ValueError("it ends before the picture begins")
        position = marker.end() + int.from_bytes(content[marker.end() : marker.end() + 2])
        segments.append(content[marker.start() : position])
    return segments, position


def _is_jfif(segment: bytes) -> bool:
    return segment[1] == _JFIF and segment[4:9] == b"JFIF\x00"


def _is_adobe(segment: bytes) -> bool:
    return segment[1] == _ADOBE and segment[4:9] == b"Adobe"


def _with_plain_header(content: bytes) -> bytes:
    """Remove the oddities of a header that libjpeg warns of, although they lose no pixel."""
    (*segments, scan), data_start = _header_segments(content)
    kept = [_START]
    for segment in segments:
        has_unknown_transform = _is_adobe(segment) and segment[15:16] > b"\x02"
        if _is_jfif(segment):
            kept.append(_PLAIN_JFIF)
        elif segment[1] != _ICC and not has_unknown_transform:
            kept.append(segment)
    if any(segment[1] in _SEQUENTIAL_FRAMES for segment in segments):
        scan = scan[:-3] + b"\x00\x3f\x00"  # Some cameras leave these parameters of progressive scans at zero.
    return b"".join([*kept, scan, content[data_start:]])


def _is_only_padded(content: bytes, warning: str) -> bool:
    """Say whether the bytes that were left over are all of a run of zeros before the end, as some cameras write."""
    left_over = re.search(r"(\d+) extraneous bytes before marker 0xd9", warning)
    if left_over is None:
        return False
    data = content[: content.index(_END, _header_segments(content)[1])].rstrip(b"\xff")
    zeros = len(data) - len(data.rstrip(b"\x00"))
    return 0 <= zeros - int(left_over[1]) <= _READ_AHEAD
