"""Decode DICOM files. Only the elements that describe pixels are read, so no patient's details can reach an output."""

import math
from io import BytesIO
from typing import IO, Any

import cv2
import numpy as np
import pydicom
from pydicom import uid
from pydicom.encaps import generate_frames
from pydicom.pixels import apply_color_lut, get_decoder

from odexp.core.errors import InputError
from odexp.imaging.formats import jpeg
from odexp.imaging.formats.libraries import decode_with_opencv
from odexp.imaging.pixels import as_rgb

_PIXEL_ELEMENTS = [*range(0x00280002, 0x00280012), *range(0x00280100, 0x00280104), 0x7FE00001, 0x7FE00002, 0x7FE00010]
_PALETTE_ELEMENTS = [start + colour for start in (0x00281101, 0x00281201, 0x00281221) for colour in range(3)]
_PIXEL_SPACING = 0x00280030
_COARSEST_SPACING = 0.2  # mm. A disc would be 9 pixels wide, so a larger value is a placeholder such as 1.


def read_size_and_scale(file: IO[bytes]) -> tuple[tuple[int, int], float | None]:
    """Return the width and height, and the side of a pixel in millimetres if the file gives one."""
    dataset = _read(file, stop_before_pixels=True)
    if not dataset.get("Rows") or not dataset.get("Columns"):
        raise InputError("this DICOM file is cut short or holds no picture")
    if int(dataset.get("NumberOfFrames") or 1) > 1:
        raise InputError(f"this DICOM file holds {dataset.NumberOfFrames} frames, not one photograph")
    return (dataset.Columns, dataset.Rows), _mm_per_pixel(dataset)


def _mm_per_pixel(dataset: Any) -> float | None:
    try:
        down, across = map(float, dataset.PixelSpacing)
    except (AttributeError, TypeError, ValueError):
        return None
    return across if 0 < across < _COARSEST_SPACING and math.isclose(down, across, rel_tol=0.005) else None


def decode(content: bytes) -> np.ndarray:
    """Return the pixels in grey or RGB."""
    dataset = _read(BytesIO(content), stop_before_pixels=False)
    if "PixelData" not in dataset:
        raise InputError("this DICOM file is cut short or holds no picture")
    pixels = _stored_pixels(dataset)
    if dataset.PhotometricInterpretation == "PALETTE COLOR":
        return apply_color_lut(pixels, dataset)
    if dataset.PhotometricInterpretation == "MONOCHROME1":  # The lowest value is white.
        pixels = 2 ** (dataset.BitsStored - dataset.PixelRepresentation) - 1 - pixels.astype(np.int32)
    if pixels.ndim == 3 and pixels.dtype == np.uint8 and _is_still_ycbcr(pixels):
        return _from_ycbcr(pixels)
    return pixels.astype(np.int32) - pixels.min() if pixels.min() < 0 else pixels


def _stored_pixels(dataset: Any) -> np.ndarray:
    syntax = dataset.file_meta.setdefault("TransferSyntaxUID", uid.ImplicitVRLittleEndian).value
    is_jpeg = syntax in (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit)
    in_colour = dataset.SamplesPerPixel == 3
    if is_jpeg and dataset.BitsStored == 8:
        # pydicom would pass over damage, and convert the colours of some files twice.
        frame = next(generate_frames(dataset.PixelData, number_of_frames=1))
        if dataset.PhotometricInterpretation == "RGB":
            frame = jpeg.assuming_rgb(frame)
        rgb = jpeg.decode(frame, (dataset.Columns, dataset.Rows))
        return rgb if in_colour else rgb[..., 0]
    if syntax in uid.JPEG2000TransferSyntaxes and in_colour and dataset.BitsStored > 8:
        # pydicom would call Pillow, which can't decode deep colour.
        pixels = decode_with_opencv(next(generate_frames(dataset.PixelData, number_of_frames=1)))
        return _from_ycbcr(as_rgb(pixels)) if dataset.PhotometricInterpretation == "YBR_FULL" else pixels
    try:
        plug_ins = set(get_decoder(syntax).available_plugins)
    except NotImplementedError:
        raise InputError(f"unsupported compression, {syntax.name}. Export it uncompressed, or as a PNG") from None
    if is_jpeg:
        plug_ins &= {"pylibjpeg"}  # No other decodes 12 bits.
    if syntax.is_compressed and not plug_ins:
        package = "pylibjpeg pylibjpeg-libjpeg" if is_jpeg else "python-gdcm"
        if syntax in uid.JPEG2000TransferSyntaxes:
            package = "pylibjpeg pylibjpeg-openjpeg"
        raise InputError(f"unsupported compression, {syntax.name}. It needs a pydicom plug-in: pip install {package}")
    return dataset.pixel_array


def _is_still_ycbcr(pixels: np.ndarray) -> bool:
    """Notice YCbCr that is labelled as RGB. Read as RGB, a fundus would then be bluer than green, which none is."""
    _, blue_difference, red_difference = pixels[::8, ::8].mean(axis=(0, 1))
    return bool(blue_difference < 126 and red_difference > 130)


def _from_ycbcr(pixels: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(pixels[..., [0, 2, 1]], cv2.COLOR_YCrCb2RGB)


def _read(file: IO[bytes], *, stop_before_pixels: bool) -> Any:
    tags = [*_PIXEL_ELEMENTS, *_PALETTE_ELEMENTS, _PIXEL_SPACING]
    return pydicom.dcmread(file, stop_before_pixels=stop_before_pixels, specific_tags=tags, force=True)
