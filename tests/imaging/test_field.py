import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage import data

from odexp.imaging.field import find_field, working_field
from odexp.imaging.photograph import ArrayPhotograph, FilePhotograph

RETINA = cv2.resize(data.retina(), (470, 470), interpolation=cv2.INTER_AREA)
LIT = np.hypot(*(np.indices((340, 520)) - np.array([170, 275])[:, None, None])) < 195  # cut at the top and bottom
EYE = np.pad(RETINA[65:405], ((0, 0), (40, 10), (0, 0))) * LIT[..., None]
BOX = (81, 0, 470, 340)


def field_of(pixels):
    return find_field(ArrayPhotograph(pixels).decode())


def box(field):
    frame = field.frame
    return np.array([0, 0, frame.width, frame.height]) * frame.step + [frame.left, frame.top] * 2


def test_the_box_and_the_mask_are_those_of_the_lit_circle():
    field = working_field(ArrayPhotograph(EYE), None)
    assert box(field) == pytest.approx(BOX)
    assert np.array_equal(field.pixels, EYE[:, 81:470])
    assert np.mean(field.inside == LIT[:, 81:470]) > 0.985


@given(st.lists(st.integers(0, 400), min_size=4, max_size=4), st.sampled_from([0, 30, 128, 255]))
def test_padding_shifts_the_field_by_just_the_padding(sides, grey):
    left, top, right, bottom = sides
    plain, padded = field_of(EYE), field_of(np.pad(EYE, ((top, bottom), (left, right), (0, 0)), constant_values=grey))
    assert box(padded) - [left, top] * 2 == pytest.approx(box(plain))
    assert np.array_equal(padded.inside, plain.inside)


def test_mirroring_mirrors_it():
    plain, mirrored = field_of(EYE), field_of(EYE[:, ::-1])
    assert 520 - box(mirrored)[[2, 0]] == pytest.approx(box(plain)[[0, 2]])
    assert np.mean(mirrored.inside[:, ::-1] == plain.inside) > 0.999
    assert np.abs(mirrored.pixels[:, ::-1] - plain.pixels.astype(int)).max() <= 1


def lettered(pixels, colour):
    return cv2.putText(pixels.copy(), "OD 1234567 45", (4, 26), cv2.FONT_HERSHEY_SIMPLEX, 0.7, (colour,) * 3, 2)


def on_surround(surround):
    return np.where(LIT[..., None], EYE, surround).astype(np.uint8)


@pytest.mark.parametrize(
    "pixels",
    [
        cv2.convertScaleAbs(EYE, alpha=0.1),
        cv2.convertScaleAbs(EYE, alpha=1.8),
        EYE[..., 1],
        on_surround(255),
        on_surround(np.random.default_rng(0).normal(40, 4, EYE.shape)),
        lettered(EYE, 255),
    ],
    ids=["dim", "bright", "red-free", "white surround", "scanned surround", "text"],
)
def test_exposure_surround_and_text_leave_it_in_place(pixels):
    assert box(field_of(pixels)) == pytest.approx(BOX, abs=1.5)


def test_a_photograph_is_found_on_a_captioned_jpeg_page(tmp_path):
    page = lettered(np.pad(EYE, ((61, 40), (35, 90), (0, 0)), constant_values=255), 0)
    cv2.imwrite(str(tmp_path / "page.jpg"), page[..., ::-1])
    assert box(working_field(FilePhotograph(tmp_path / "page.jpg"))) - [35, 61] * 2 == pytest.approx(BOX, abs=3)


@pytest.mark.parametrize("page", [(0, 0, 0), (240, 240, 240), (225, 232, 245)])
def test_a_photograph_is_found_in_a_screenshot(page):
    screen = np.full((900, 1500, 3), page, np.uint8)
    screen[:, :200], screen[:36], screen[300:640, 600:1120] = (200, 210, 230), (0, 110, 215), EYE
    assert box(field_of(lettered(screen, 255))) - [600, 300] * 2 == pytest.approx(BOX, abs=2)


def test_a_close_up_with_dim_corners_is_all_field():
    fade = np.exp(-(np.hypot(*(np.indices((120, 120)) - 60)) ** 2) / 5000)
    field = field_of((RETINA[155:275, 30:150] * fade[..., None]).astype(np.uint8))
    assert box(field) == pytest.approx((0, 0, 120, 120))
    assert field.inside.all()


@pytest.mark.parametrize("shape", [(1, 1), (1, 500), (500, 2), (25, 3000), (200, 300)])
@pytest.mark.parametrize("levels", [(0, 1), (255, 256), (0, 256)], ids=["black", "white", "noise"])
def test_blank_tiny_and_thin_pictures_are_all_field(shape, levels):
    field = working_field(ArrayPhotograph(np.random.default_rng(0).integers(*levels, (*shape, 3))))
    assert max(field.frame.size) == 720
    assert field.frame.step == pytest.approx(max(shape) / 720)
    assert field.inside.all()


def test_a_heavily_padded_jpeg_loses_no_detail(tmp_path):
    cv2.imwrite(str(tmp_path / "a.jpg"), np.pad(EYE, ((1000, 1000), (1200, 1200), (0, 0)))[..., ::-1])
    photograph = FilePhotograph(tmp_path / "a.jpg")
    finest = working_field(ArrayPhotograph(photograph.decode().pixels), 360)
    assert np.array_equal(working_field(photograph, 360).pixels, finest.pixels)


def test_real_fields_span_their_lit_columns(data_root):
    paths = sorted(data_root.glob("IDRiD/A*/1*/*/*.jpg"))[::4]
    assert len(paths) > 10
    for path in paths:
        view = FilePhotograph(path).decode(8)
        lit = np.flatnonzero((view.pixels[..., 0] > 40).sum(axis=0) > 3) * view.frame.step
        assert box(find_field(view))[::2] == pytest.approx(lit[[0, -1]], abs=0.02 * np.ptp(lit))
