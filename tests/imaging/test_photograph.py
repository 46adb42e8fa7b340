import io
import os
import pickle
import struct
import subprocess
import sys
import time
import zlib

import cv2
import numpy as np
import pydicom
import pytest
import tifffile
from PIL import Image, ImageOps
from skimage import data

from odexp.core.errors import InputError
from odexp.imaging import photograph as reader
from odexp.imaging.frames import Frame
from odexp.imaging.photograph import ArrayPhotograph, FilePhotograph, as_photograph

RGB = cv2.resize(data.retina(), (203, 203), interpolation=cv2.INTER_AREA)[21:178].copy()  # 8 divides neither side
GREY = RGB[..., 1].copy()
GREY_RGB = np.dstack([GREY] * 3)


def pillow(pixels, kind, mode=None, **options):
    file, image = io.BytesIO(), Image.fromarray(pixels)
    (image.convert(mode) if mode else image).save(file, kind, **options)
    return file.getvalue()


def opencv(pixels, suffix):
    order = {3: [2, 1, 0], 4: [2, 1, 0, 3]}
    return cv2.imencode(suffix, pixels[..., order[pixels.shape[2]]] if pixels.ndim == 3 else pixels)[1].tobytes()


def tiff(pixels, **options):
    tifffile.imwrite(file := io.BytesIO(), pixels, **options)
    return file.getvalue()


def deep(pixels, bits):
    return np.round(pixels / 255 * (2**bits - 1)).astype(np.uint16)


def with_alpha(pixels, alpha):
    return np.dstack([pixels, np.broadcast_to(alpha, pixels.shape[:2]).astype(pixels.dtype)])


def dicom(pixels, colours, bits=8, syntax=None, frame=None, bare=False, **elements):
    dataset = pydicom.Dataset()
    dataset.PatientName, dataset.SOPClassUID = "Secret^Name", pydicom.uid.OphthalmicPhotography8BitImageStorage
    dataset.set_pixel_data(pixels, colours.removesuffix("_422"), bits)
    if frame:
        dataset.PixelData, dataset.PhotometricInterpretation = pydicom.encaps.encapsulate([frame]), colours
        dataset["PixelData"].is_undefined_length = True
        dataset.file_meta.TransferSyntaxUID = syntax
    elif syntax:
        dataset.compress(syntax)
    dataset.update(elements)
    if bare:
        del dataset.file_meta
    dataset.save_as(file := io.BytesIO(), enforce_file_format=not bare, implicit_vr=bare or None)
    return file.getvalue()


JPEG = pillow(RGB, "JPEG", quality=95)
YBR = np.asarray(Image.fromarray(RGB).convert("YCbCr"))
REVERSED_PALETTE = {
    f"{colour}PaletteColorLookupTable{part}": value
    for colour in ("Red", "Green", "Blue")
    for part, value in (("Descriptor", [256, 0, 16]), ("Data", deep(np.arange(256)[::-1], 16).tobytes()))
}
SCAN = JPEG.index(b"\xff\xda")
WITHOUT_JFIF = JPEG[:2] + JPEG[20:]
ADOBE_YCBCR = JPEG[:2] + b"\xff\xee\x00\x0eAdobe\x00\x64\x00\x00\x00\x00\x01" + JPEG[20:]
XMP_TURN = b'<x:xmpmeta><rdf:Description tiff:Orientation="6"/></x:xmpmeta>'


def jpeg_dicom(frame, colours="YBR_FULL_422"):
    return dicom(RGB, colours, syntax=pydicom.uid.JPEGBaseline8Bit, frame=frame)


def after_a_thumbnail(pixels, **options):
    with tifffile.TiffWriter(file := io.BytesIO()) as writer:
        writer.write(RGB[::8, ::8], subfiletype=1, **options)
        writer.write(pixels)
    return file.getvalue()


def unmarked_rgb_jpeg():
    """RGB planes, with nothing in the JPEG itself to say so."""
    file = io.BytesIO()
    Image.frombytes("YCbCr", RGB.shape[1::-1], RGB.tobytes()).save(file, "JPEG", quality=98, subsampling=0)
    return file.getvalue()[:2] + file.getvalue()[20:]


def deep_jpeg_2000():
    options = [cv2.IMWRITE_JPEG2000_COMPRESSION_X1000, 1000]
    content = cv2.imencode(".jp2", deep(RGB, 16)[..., ::-1], options)[1].tobytes()
    return content[content.index(b"\xff\x4f\xff\x51") :]


EXACT, ROUNDED, LOSSY = 0, 1, 2.5  # mean error, in grey levels
ENCODINGS = {
    "jpeg": (JPEG, RGB, LOSSY),
    "progressive jpeg": (pillow(RGB, "JPEG", quality=95, progressive=True), RGB, LOSSY),
    "cmyk jpeg": (pillow(RGB, "JPEG", "CMYK", quality=95), RGB, LOSSY),
    "grey jpeg": (pillow(GREY, "JPEG", quality=95), GREY_RGB, LOSSY),
    "jpeg with a trailer": (JPEG + b"maker's notes", RGB, LOSSY),
    "jpeg with stray bytes": (JPEG[:-2] + bytes(30) + JPEG[-2:], RGB, LOSSY),
    "jpeg with stray bytes in its header": (JPEG[:SCAN] + b"junk" + JPEG[SCAN:], RGB, LOSSY),
    "jpeg of a later jfif": (JPEG[:11] + b"\x02" + JPEG[12:], RGB, LOSSY),
    "jpeg with blank scan parameters": (JPEG[: SCAN + 11] + bytes(3) + JPEG[SCAN + 14 :], RGB, LOSSY),
    "jpeg turned in xmp alone": (pillow(RGB, "JPEG", quality=95, xmp=XMP_TURN), RGB, LOSSY),
    "tiff turned in xmp alone": (tiff(RGB, extratags=[(700, "B", len(XMP_TURN), XMP_TURN)]), RGB, EXACT),
    "float colour tiff": (tiff(RGB / np.float32(255), photometric="rgb"), RGB, EXACT),
    "double tiff": (tiff(RGB / 255, photometric="rgb", compression="zlib"), RGB, EXACT),
    "big-endian bigtiff": (tiff(RGB, bigtiff=True, byteorder=">"), RGB, EXACT),
    "16-bit lzw tiff": (opencv(deep(RGB, 16), ".tif"), RGB, EXACT),
    "tiff after a thumbnail": (after_a_thumbnail(RGB), RGB, EXACT),
    "16-bit tiff under a thumbnail": (after_a_thumbnail(deep(RGB, 16), subifds=1), RGB, EXACT),
    "jpeg dicom with an adobe marker": (jpeg_dicom(ADOBE_YCBCR), RGB, LOSSY),
    "unmarked ycbcr jpeg dicom": (jpeg_dicom(WITHOUT_JFIF), RGB, LOSSY),
    "unmarked ycbcr jpeg dicom labelled rgb": (jpeg_dicom(WITHOUT_JFIF, "RGB"), RGB, LOSSY),
    "unmarked rgb jpeg dicom": (jpeg_dicom(unmarked_rgb_jpeg(), "RGB"), RGB, LOSSY),
    "ybr dicom labelled rgb": (dicom(YBR, "RGB"), RGB, ROUNDED),
    "16-bit jpeg 2000 dicom": (
        dicom(deep(RGB, 16), "RGB", 16, syntax=pydicom.uid.JPEG2000Lossless, frame=deep_jpeg_2000()),
        RGB,
        EXACT,
    ),
    "png": (pillow(RGB, "PNG"), RGB, EXACT),
    "png with a bad profile": (pillow(RGB, "PNG", icc_profile=b"x" * 200), RGB, EXACT),
    "grey png": (pillow(GREY, "PNG"), GREY_RGB, EXACT),
    "grey png with alpha": (pillow(GREY, "PNG", "LA"), GREY_RGB, EXACT),
    "palette png": (pillow(GREY, "PNG", "P"), GREY_RGB, EXACT),
    "png with alpha": (pillow(with_alpha(RGB, 128), "PNG"), RGB, EXACT),
    "png with unused alpha": (pillow(with_alpha(RGB, 0), "PNG"), RGB, EXACT),
    "16-bit png": (opencv(deep(RGB, 16), ".png"), RGB, EXACT),
    "12-bit png": (opencv(deep(RGB, 12), ".png"), RGB, EXACT),
    "12-bit png with alpha": (opencv(with_alpha(deep(RGB, 12), 65535), ".png"), RGB, EXACT),
    "16-bit grey png": (opencv(deep(GREY, 16), ".png"), GREY_RGB, EXACT),
    "tiff": (pillow(RGB, "TIFF"), RGB, EXACT),
    "lzw tiff": (pillow(RGB, "TIFF", compression="tiff_lzw"), RGB, EXACT),
    "jpeg tiff": (pillow(RGB, "TIFF", compression="jpeg", quality=95), RGB, LOSSY),
    "tiff with alpha": (pillow(with_alpha(RGB, 128), "TIFF"), RGB, EXACT),
    "white-is-zero tiff": (tiff(255 - GREY, photometric="miniswhite"), GREY_RGB, EXACT),
    "16-bit tiff": (tiff(deep(RGB, 16), byteorder=">", compression="zlib"), RGB, EXACT),
    "12-bit tiff": (tiff(deep(RGB, 12), bigtiff=True, tile=(64, 64)), RGB, EXACT),
    "16-bit planar tiff": (tiff(np.moveaxis(deep(RGB, 16), 2, 0), photometric="rgb", planarconfig=2), RGB, EXACT),
    "16-bit white-is-zero tiff": (tiff(65535 - deep(GREY, 16), photometric="miniswhite"), GREY_RGB, EXACT),
    "float tiff": (tiff(GREY / np.float32(255)), GREY_RGB, EXACT),
    "bmp": (pillow(RGB, "BMP"), RGB, EXACT),
    "32-bit bmp": (pillow(with_alpha(RGB, 0), "BMP"), RGB, EXACT),
    "webp": (pillow(RGB, "WEBP", quality=95), RGB, LOSSY),
    "lossless webp": (pillow(with_alpha(RGB, 200), "WEBP", lossless=True), RGB, EXACT),
    "ppm": (pillow(RGB, "PPM"), RGB, EXACT),
    "12-bit ppm": (b"P6 203 157 4095\n" + deep(RGB, 12).astype(">u2").tobytes(), RGB, EXACT),
    "pgm": (pillow(GREY, "PPM"), GREY_RGB, EXACT),
    "dicom": (dicom(RGB, "RGB"), RGB, EXACT),
    "dicom without a preamble": (dicom(RGB, "RGB", bare=True), RGB, EXACT),
    "ybr dicom": (dicom(YBR, "YBR_FULL"), RGB, ROUNDED),
    "jpeg dicom": (dicom(YBR, "YBR_FULL_422", syntax=pydicom.uid.JPEGBaseline8Bit, frame=JPEG), RGB, LOSSY),
    "jpeg 2000 dicom": (
        dicom(RGB, "RGB", syntax=pydicom.uid.JPEG2000Lossless, frame=pillow(RGB, "JPEG2000", no_jp2=True)),
        RGB,
        EXACT,
    ),
    "jpeg dicom labelled rgb": (dicom(RGB, "RGB", syntax=pydicom.uid.JPEGBaseline8Bit, frame=JPEG), RGB, LOSSY),
    "planar dicom": (dicom(RGB, "RGB", PlanarConfiguration=1, PixelData=RGB.transpose(2, 0, 1).tobytes()), RGB, EXACT),
    "signed dicom": (dicom(deep(GREY, 12).astype(np.int16) - 2048, "MONOCHROME2", 12), GREY_RGB, EXACT),
    "palette dicom": (dicom(255 - GREY, "PALETTE COLOR", **REVERSED_PALETTE), GREY_RGB, EXACT),
    "rle dicom": (dicom(RGB, "RGB", syntax=pydicom.uid.RLELossless), RGB, EXACT),
    "12-bit dicom": (dicom(deep(GREY, 12), "MONOCHROME2", 12), GREY_RGB, EXACT),
    "inverted dicom": (dicom(4095 - deep(GREY, 12), "MONOCHROME1", 12), GREY_RGB, EXACT),
}


@pytest.fixture
def saved(tmp_path):
    def save(content, name="Müller (1), v2.JPG"):
        (tmp_path / name).write_bytes(content)
        return FilePhotograph(tmp_path / name)

    return save


@pytest.mark.filterwarnings("ignore:.*Photometric Interpretation")
@pytest.mark.parametrize("encoding", ENCODINGS)
def test_each_encoding_gives_the_plain_pixels_quietly_whatever_its_name(encoding, saved, capfd):
    content, expected, tolerance = ENCODINGS[encoding]
    photograph = saved(content)
    view = photograph.decode()
    assert photograph.size == (203, 157)
    assert view.frame == Frame(0, 0, 1, 203, 157)
    assert view.pixels.dtype == np.uint8
    assert np.abs(view.pixels - expected.astype(int)).mean() <= tolerance
    assert capfd.readouterr().err == ""


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kept", [0.01, 0.5, 0.9])
@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_cut_file_never_passes_as_whole(encoding, kept, saved, capfd):
    content = ENCODINGS[encoding][0]
    with pytest.raises(InputError, match=r"v2\.JPG: .*(cut short|not a JPEG)"):
        saved(content[: int(len(content) * kept)]).decode(4)
    assert capfd.readouterr().err == ""


def holed(content):
    return content[: len(content) // 2] + bytes(1500) + content[len(content) // 2 + 1500 :]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"<html>not found</html>", "not a JPEG"),
        (JPEG[: len(JPEG) // 2] + JPEG[-2:], "cut short"),
        (holed(JPEG), "damaged"),
        (holed(JPEG[:SCAN] + b"junk" + JPEG[SCAN:]), "damaged"),
        (JPEG[:-1502] + bytes(1500) + JPEG[-2:], "damaged"),
        (JPEG[:-2] + b"what a shifted scan leaves over" + JPEG[-2:], "damaged"),
        (jpeg_dicom(holed(JPEG)), "damaged"),
        (JPEG.replace(b"\xff\xc0\x00\x11\x08", b"\xff\xc1\x00\x11\x0c"), "unsupported.*Save it as a PNG"),
        (pillow(RGB, "JPEG2000"), "unsupported.*Save it as a PNG"),
        (tiff(deep(with_alpha(RGB, 0), 16), photometric="separated"), "unsupported.*SEPARATED.*Save it as a PNG"),
        (holed(ENCODINGS["png"][0]), "checksum"),
        (dicom(YBR, "YBR_FULL_422", syntax=pydicom.uid.JPEGBaseline8Bit, frame=JPEG[:3000]), "cut short"),
        (dicom(np.stack([GREY] * 5), "MONOCHROME2"), "5 frames"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_the_cause(content, cause, saved, capfd):
    with pytest.raises(InputError, match=cause) as refusal:
        saved(content).decode()
    assert "Secret" not in str(refusal.value)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("ask", [lambda p: p.size, lambda p: p.fingerprint, lambda p: p.decode()])
def test_what_is_no_file_is_refused(ask, tmp_path):
    with pytest.raises(InputError, match=r"gone\.jpg: can't be read"):
        ask(FilePhotograph(tmp_path / "gone.jpg"))
    with pytest.raises(InputError, match="not a file"):
        ask(FilePhotograph(tmp_path))


def turned(kind, orientation, pixels=RGB):
    exif = Image.Exif()
    exif[274] = orientation
    displayed = Image.fromarray(pixels)
    displayed.info["exif"] = exif.tobytes()
    if kind == "16-bit TIFF":
        content = tiff(deep(pixels, 16), extratags=[(274, "H", 1, orientation)])
    else:
        content = pillow(pixels, kind, exif=exif, **{"JPEG": {"quality": 98}, "WEBP": {"lossless": True}}.get(kind, {}))
    return content, np.asarray(ImageOps.exif_transpose(displayed))


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "16-bit TIFF", "WEBP"])
def test_exif_rotation_gives_the_picture_as_displayed(kind, orientation, saved):
    content, displayed = turned(kind, orientation)
    photograph = saved(content)
    assert photograph.size == displayed.shape[1::-1]
    assert np.abs(photograph.decode().pixels - displayed.astype(int)).mean() <= (LOSSY if kind == "JPEG" else EXACT)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("step", [2, 4, 8])
@pytest.mark.parametrize("stray", [b"", bytes(30)], ids=["clean", "stray bytes"])
def test_a_reduced_jpeg_keeps_its_place(orientation, step, stray, saved):
    def centre(pixels):
        moments = cv2.moments(np.maximum(pixels[..., 0].astype(float) - 4, 0))
        return moments["m10"] / moments["m00"], moments["m01"] / moments["m00"]

    y, x = np.mgrid[:157, :203]
    spot = (250 * np.exp(-((x - 61.3) ** 2 + (y - 100.6) ** 2) / 300)).astype(np.uint8)
    content, displayed = turned("JPEG", orientation, np.dstack([spot] * 3))
    view = saved(content[:-2] + stray + content[-2:]).decode(step + 0.5)
    assert view.frame.step == step
    assert view.frame.to_photograph(centre(view.pixels)) == pytest.approx(centre(displayed), abs=0.15)


@pytest.mark.skipif(pydicom.pixels.get_decoder(pydicom.uid.JPEGLSLossless).is_available, reason="has a plug-in")
def test_a_dicom_compression_without_a_decoder_names_the_remedy(saved):
    with pytest.raises(InputError, match=r"JPEG-LS.*pip install"):
        saved(dicom(RGB, "RGB", syntax=pydicom.uid.JPEGLSLossless, frame=JPEG)).decode()


def test_a_transparent_surround_is_black(saved):
    is_lit = RGB.max(axis=2) > 20
    cut_out = with_alpha(np.where(is_lit[..., None], RGB, np.uint8(255)), is_lit * 255)
    assert np.array_equal(saved(pillow(cut_out, "PNG")).decode().pixels, RGB * is_lit[..., None])


@pytest.mark.parametrize(
    "pixels",
    [
        RGB.astype(np.int64),
        RGB / 255,
        RGB.astype(np.float32),
        (RGB / 255).astype(np.float16),
        np.where(RGB == 0, -0.01, RGB / 255),
        deep(RGB, 12),
        deep(RGB, 16).astype(">u2"),
        with_alpha(RGB / 255, 1),
        np.asfortranarray(RGB),
        Image.fromarray(RGB),
    ],
)
def test_arrays_of_any_type_give_the_same_pixels(pixels):
    assert np.array_equal(as_photograph(pixels).decode().pixels, RGB)


@pytest.mark.parametrize(
    ("pixels", "cause"),
    [
        (np.where(RGB > 200, np.nan, 0.5), "NaN"),
        (np.moveaxis(RGB, 2, 0), "shape"),
        (RGB[None], "shape"),
        (RGB[:0], "no pixels"),
        (RGB / 127.5 - 1, "from -1 to 1"),
        (RGB * 1e6, "values run"),
        (RGB > 9, "bool"),
        (np.broadcast_to(np.uint8(0), (20_000, 20_000, 3)), "too large"),
    ],
)
def test_a_bad_array_is_refused(pixels, cause):
    with pytest.raises(InputError, match=f"array: .*{cause}"):
        ArrayPhotograph(pixels)


@pytest.mark.parametrize(
    ("spacing", "expected"), [([0.004, 0.004], 0.004), ([0.004, 0.005], None), ([1, 1], None), (None, None)]
)
def test_a_dicom_gives_its_scale_if_that_is_believable(spacing, expected, saved):
    assert saved(dicom(RGB, "RGB", PixelSpacing=spacing)).mm_per_pixel == expected


def test_an_array_is_copied_and_locked():
    pixels = RGB.copy()
    photograph = ArrayPhotograph(pixels)
    pixels[:] = 0
    for copy in (photograph, pickle.loads(pickle.dumps(photograph))):
        with pytest.raises(ValueError, match="read-only"):
            copy.decode().pixels[:] = 0
    assert np.array_equal(photograph.decode().pixels, RGB)


def test_the_fingerprint_follows_content_and_is_remembered_until_the_file_changes(saved, monkeypatch, use_cache):
    class Store(dict):
        def fetch(self, key, compute, **_):
            return self[key] if key in self else self.setdefault(key, compute())

    content, digest, hashed = os.urandom(2_000_000), reader.stream_digest, []
    use_cache(Store())
    monkeypatch.setattr(reader, "CLOCK_TICK", -1)
    monkeypatch.setattr(reader, "stream_digest", lambda file: hashed.append(file) or digest(file))
    first = saved(content)
    assert first.fingerprint == FilePhotograph(first.path).fingerprint
    assert len(hashed) == 1
    assert saved(content, "other.png").fingerprint == first.fingerprint

    before = first.path.stat()
    time.sleep(0.02)
    changed = saved(content[::-1])
    os.utime(changed.path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert changed.fingerprint != first.fingerprint


def test_a_photograph_can_be_sent_to_a_worker(saved):
    photograph = saved(JPEG)
    pixels = photograph.decode().pixels
    assert np.array_equal(pickle.loads(pickle.dumps(photograph)).decode().pixels, pixels)


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does")
def test_the_size_limit_holds_under_a_cap_on_memory_and_time(saved):
    """Each small file claims 40,000 x 40,000 pixels, which would take 4.8 GB. A real 100 megapixels is read."""
    side, png, start = 40_000, ENCODINGS["png"][0], JPEG.index(b"\xff\xc0") + 5
    header = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
    bmp, tif, dcm = (ENCODINGS[name][0] for name in ("bmp", "tiff", "dicom"))
    for old in (203, 157):
        tif = tif.replace(struct.pack("<II", 1, old), struct.pack("<II", 1, side))
        dcm = dcm.replace(b"US" + struct.pack("<HH", 2, old), b"US" + struct.pack("<HH", 2, side))
    claims = [
        JPEG[:start] + struct.pack(">HH", side, side) + JPEG[start + 4 :],
        png[:12] + header + zlib.crc32(header).to_bytes(4) + png[33:],
        bmp[:18] + struct.pack("<II", side, side) + bmp[26:],
        b"P6 40000 40000 255\n",
        tif,
        dcm,
    ]
    files = [saved(c, f"{i}.jpg").path for i, c in enumerate([*claims, opencv(np.zeros((10**4,) * 2, "u1"), ".jpg")])]
    script = """
import resource, sys
from odexp.imaging.photograph import FilePhotograph, InputError
resource.setrlimit(resource.RLIMIT_DATA, (2**29, 2**29))
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
for path in sys.argv[1:]:
    try:
        print(FilePhotograph(path).decode(8).frame.size)
    except InputError as error:
        print(error)
"""
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run([sys.executable, "-c", script, *files], capture_output=True, text=True, env=environment)
    refusals = [f"{path}: too large: 40000 x 40000 pixels, and the limit is 150 megapixels" for path in files[:-1]]
    assert (done.stdout.splitlines(), done.stderr) == ([*refusals, "(1250, 1250)"], "")
