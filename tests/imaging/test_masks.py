import cv2
import numpy as np
import pytest
import tifffile
from hypothesis import assume, given
from hypothesis import strategies as st
from PIL import Image
from skimage.draw import ellipse

from odexp.core.errors import InputError
from odexp.imaging import shapes
from odexp.imaging.masks import read_outlines

SIZE = (240, 180)


def oval(row, column, height, width):
    region = np.zeros(SIZE[::-1], bool)
    region[ellipse(row, column, height, width, shape=region.shape)] = True
    return region


DISC, CUP = oval(80, 150, 40, 35), oval(82, 146, 20, 17)
CLASSES = DISC.astype(np.uint8) + CUP


def painted(*values, dtype=np.uint8):
    """Background, rim and cup; with two values, the cup is part of the disc."""
    return np.array([*values, values[-1]][:3], dtype)[CLASSES]


def palette(*colours):
    image = Image.fromarray(np.minimum(CLASSES, len(colours) - 1))
    image.putpalette(np.ravel(colours).tolist())
    return image


def blurred(pixels, sigma=1.0):
    return cv2.GaussianBlur(pixels, None, sigma)


def saved(folder, picture, name="mask.png", **options):
    (picture if isinstance(picture, Image.Image) else Image.fromarray(picture)).save(folder / name, **options)
    return folder / name


def overlap(contour, truth):
    found = shapes.rasterise(contour, SIZE)
    return (found & truth).sum() / (found | truth).sum()


DISC_ONLY = {
    "zero-one.png": painted(0, 1),
    "zero-255.png": painted(0, 255),
    "one-bit.png": DISC,
    "inverted.bmp": painted(255, 0),
    "inverted-zero-one.png": painted(1, 0),
    "16-bit.png": painted(0, 65535, dtype=np.uint16),
    "float.tif": painted(0, 1, dtype=np.float32),
    "palette.tif": palette((0, 0, 0), (255, 0, 0)),
    "palette.gif": palette((255, 255, 255), (0, 0, 255)),
    "all-black-palette.png": palette((0, 0, 0), (0, 0, 0)),
    "one-in-red.png": painted((0, 0, 0), (1, 0, 0)),
    "opaque.png": painted((0, 0, 0, 255), (255, 0, 0, 255)),
    "black-on-transparent.png": painted((0, 0, 0, 0), (0, 0, 0, 255)),
    "rim-alone.png": painted(0, 255, 0),
}
WITH_CUP = {
    "light-cup.png": painted(0, 128, 255),
    "dark-cup.bmp": painted(255, 128, 0),
    "light-rim.png": painted(0, 255, 128),
    "classes.png": painted(0, 1, 2),
    "classes-reversed.png": painted(0, 2, 1),
    "palette.png": palette((0, 0, 0), (0, 128, 0), (128, 0, 0)),
    "colours.png": painted((0, 0, 0), (255, 0, 0), (255, 255, 0)),
    "equally-light.png": painted((0, 0, 0), (255, 0, 0), (0, 130, 0)),
}


@pytest.mark.parametrize("name", [*DISC_ONLY, *WITH_CUP])
def test_lossless_masks_are_read_to_the_pixel(tmp_path, name):
    mask = read_outlines(saved(tmp_path, (DISC_ONLY | WITH_CUP)[name], name))
    assert mask.size == SIZE
    assert overlap(mask.disc, DISC) == 1
    assert overlap(mask.cup, CUP) == 1 if name in WITH_CUP else mask.cup is None


@pytest.mark.parametrize("values", [(0, 255), (255, 0), (0, 76), (0, 128, 255), (255, 128, 0), (0, 255, 128)])
@pytest.mark.parametrize(("sigma", "quality"), [(0.6, None), (1.5, None), (0, 100), (0, 75), (0, 40), (1, 75)])
def test_soft_edges_and_jpeg(tmp_path, values, sigma, quality):
    pixels = blurred(painted(*values), sigma) if sigma else painted(*values)
    mask = read_outlines(saved(tmp_path, pixels, "mask.jpg" if quality else "mask.png", quality=quality))
    assert overlap(mask.disc, DISC) > 0.98
    assert overlap(mask.cup, CUP) > 0.96 if len(values) == 3 else mask.cup is None


@given(st.lists(st.integers(0, 255), min_size=3, max_size=3, unique=True))
def test_any_three_values_are_told_apart_by_their_places(tmp_path_factory, values):
    assume(values[1] != 255 or max(values[0], values[2]) > 2)  # There, 255 marks pixels to ignore.
    mask = read_outlines(saved(tmp_path_factory.mktemp("m"), painted(*values)))
    assert (overlap(mask.disc, DISC), overlap(mask.cup, CUP)) == (1, 1)


SOFT_MAP = (sum(oval(80, 150, 40 + grow, 35 + grow) for grow in (-4, 0, 4, 8)) * 63.75).round().astype(np.uint8)
OUTLINED = np.where(DISC, 50, 255 * oval(80, 150, 41, 36)).astype(np.uint8)
UNCLEAR = {
    "soft-map.png": (SOFT_MAP, "more levels"),
    "heat-map.png": (np.uint8(255 * np.exp(-np.sum((np.indices(DISC.shape) - 90) ** 2, axis=0) / 300)), "soft map"),
    "disc-and-fovea.png": ((DISC | oval(90, 40, 20, 20)), "separate regions"),
    "two-classes-apart.png": (painted(0, 128) + 255 * oval(90, 40, 20, 20).astype(np.uint8), "inside the other"),
    "field-of-view.png": (oval(90, 120, 92, 110), "would cover"),
    "zero-one.jpg": (painted(0, 3), "JPEG"),
    "photograph.png": (np.random.default_rng(0).integers(256, size=CLASSES.shape, dtype=np.uint8), "border"),
    "line.png": (DISC & ~oval(80, 150, 39, 34), "filled region"),
    "outlined.png": (OUTLINED, "another value"),
}


@pytest.mark.parametrize("name", UNCLEAR)
def test_unclear_masks_are_refused_with_the_cause_and_the_setting(tmp_path, name):
    picture, cause = UNCLEAR[name]
    with pytest.raises(InputError, match=f"{name}.*{cause}.*dataset.disc_range"):
        read_outlines(saved(tmp_path, picture, name))


def test_a_one_pixel_edge_is_no_rim(tmp_path):
    mask = read_outlines(saved(tmp_path, np.where(DISC, 255, 128 * oval(80, 150, 41, 36)).astype(np.uint8)))
    assert mask.cup is None
    assert overlap(mask.disc, DISC) > 0.94


def test_ranges_settle_what_is_unclear(tmp_path):
    assert overlap(read_outlines(saved(tmp_path, SOFT_MAP), (191, 255)).disc, DISC) == 1
    assert overlap(read_outlines(saved(tmp_path, OUTLINED), (50, 50)).disc, DISC) == 1
    mask = read_outlines(saved(tmp_path, painted(255, 128, 0)), (128, 128), (0, 0))
    assert (overlap(mask.disc, DISC), overlap(mask.cup, CUP)) == (1, 1)


@pytest.mark.parametrize(("limits", "cause"), [((128, 255), "no pixel"), ((0, 0), "would cover")])
def test_a_range_that_does_not_fit_is_refused(tmp_path, limits, cause):
    with pytest.raises(InputError, match=f"{cause}.*values are 0, 1"):
        read_outlines(saved(tmp_path, painted(0, 1)), limits)


def test_a_disc_cut_by_the_edge_and_a_speck(tmp_path):
    cut = oval(20, 230, 40, 35)
    assert overlap(read_outlines(saved(tmp_path, cut | oval(150, 20, 2, 2))).disc, cut) == 1


def test_exif_rotation_is_applied(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    assert overlap(read_outlines(saved(tmp_path, np.rot90(painted(0, 255)), exif=exif)).disc, DISC) == 1


@pytest.mark.parametrize("value", [0, 255])
def test_a_blank_mask_has_no_disc(tmp_path, value):
    assert read_outlines(saved(tmp_path, painted(value, value))).disc is None


def test_a_cut_file_is_refused(tmp_path):
    path = saved(tmp_path, painted(0, 255))
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(InputError, match=r"mask\.png: the file is cut short"):
        read_outlines(path)


@pytest.mark.parametrize(
    ("pixels", "options"),
    [
        (painted(0, 1, 2, dtype=np.int64), {}),
        (painted(0, 0.5, 1, dtype=np.float64), {"compression": "zlib"}),
        (painted(0, 128, 255), {"bigtiff": True, "byteorder": ">"}),
        (np.dstack([painted(0, 1, 2, dtype=np.uint16)] * 3), {"photometric": "rgb"}),
        (np.stack([DISC, CUP]).astype(np.uint8), {}),
        (np.stack([CUP, DISC & ~CUP]), {}),
        (np.stack([number == CLASSES for number in range(3)]) * np.uint8(255), {"photometric": "minisblack"}),
    ],
    ids=["int64", "float64", "big-endian bigtiff", "16-bit rgb", "disc and cup pages", "cup and rim pages", "one-hot"],
)
def test_tiffs_as_numpy_programs_write_them(tmp_path, pixels, options):
    tifffile.imwrite(tmp_path / "mask.tif", pixels, **options)
    mask = read_outlines(tmp_path / "mask.tif")
    assert (overlap(mask.disc, DISC), overlap(mask.cup, CUP)) == (1, 1)


@pytest.mark.parametrize("values", [(0, 1, 2), (0, 128, 255), (65535, 32768, 0)])
def test_a_16_bit_colour_png(tmp_path, values):
    cv2.imwrite(str(tmp_path / "mask.png"), np.dstack([painted(*values, dtype=np.uint16)] * 3))
    mask = read_outlines(tmp_path / "mask.png")
    assert (overlap(mask.disc, DISC), overlap(mask.cup, CUP)) == (1, 1)


def test_a_page_for_each_of_several_experts_is_refused(tmp_path):
    tifffile.imwrite(tmp_path / "mask.tif", np.stack([CLASSES, np.roll(CLASSES, 3)]))
    with pytest.raises(InputError, match="several pages"):
        read_outlines(tmp_path / "mask.tif")


@pytest.mark.parametrize("as_palette", [False, True])
@pytest.mark.parametrize("has_cup", [False, True])
@pytest.mark.parametrize(
    "ignored", [oval(80, 150, 41, 36) & ~DISC, oval(80, 150, 46, 41) & ~DISC, ~oval(90, 120, 88, 88)]
)
def test_a_border_of_ignored_pixels_is_no_rim(tmp_path, ignored, has_cup, as_palette):
    image = Image.fromarray(np.where(ignored, 255, CLASSES if has_cup else DISC).astype(np.uint8))
    if as_palette:
        image.putpalette([0, 0, 0, 128, 0, 0, 0, 128, 0] + [224, 224, 192] * 253)
    mask = read_outlines(saved(tmp_path, image))
    assert overlap(mask.disc, DISC) == 1
    assert overlap(mask.cup, CUP) == 1 if has_cup else mask.cup is None


def test_a_rotation_in_xmp_alone_is_ignored_as_it_is_in_photographs(tmp_path):
    path = saved(tmp_path, painted(0, 255), "mask.jpg", quality=100, xmp=b'<x tiff:Orientation="3"/>')
    assert overlap(read_outlines(path).disc, DISC) > 0.99
