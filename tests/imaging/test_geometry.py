import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage import draw, measure, transform

from odexp.imaging import drawing, shapes
from odexp.imaging.frames import Frame, View

SIZE = (90, 70)
places = st.floats(-500, 500)
frames = st.builds(Frame, places, places, st.floats(0.05, 20), st.integers(1, 300), st.integers(1, 300))
seeds = st.integers(0, 2**32 - 1)


def blob(seed, centre=None):
    """A ragged closed contour; by default it may hang over the image's edge."""
    rng = np.random.default_rng(seed)
    turn = np.linspace(0, 2 * np.pi, rng.integers(8, 40), endpoint=False)
    points = np.column_stack([np.cos(turn), np.sin(turn)]) * rng.uniform(17, 25, (len(turn), 1))
    return points + (rng.uniform(-20, 100, 2) if centre is None else centre)


@given(frames, places, places)
def test_points_survive_the_round_trip(frame, x, y):
    assert frame.from_photograph(frame.to_photograph((x, y))) == pytest.approx((x, y), abs=1e-6)


@given(frames, st.integers(-50, 50), st.integers(-50, 50))
def test_a_window_shares_its_frames_pixels(frame, left, top):
    expected = frame.to_photograph((left + 2, top + 3))
    assert frame.window(left, top, 9, 9).to_photograph((2, 3)) == pytest.approx(expected, abs=1e-6)


@given(places, places, st.floats(0.05, 20), st.integers(1, 300))
def test_a_frame_is_centred_on_its_point(x, y, step, side):
    assert Frame.around((x, y), step, side).to_photograph([(side - 1) / 2] * 2) == pytest.approx((x, y), abs=1e-6)


@given(st.floats(0.3, 17), st.floats(80, 120), st.floats(80, 120), st.sampled_from([1, 2, 4]))
def test_resampled_pixels_lie_where_their_frame_says(step, left, top, source_step):
    def coordinates(frame):
        return frame.to_photograph(np.indices(frame.size).T)

    source = Frame(-3, 5, source_step, 403 // source_step, 397 // source_step)
    target = Frame(left, top, step, 11, 8)
    resampled = View(coordinates(source).astype(np.float32), source).resample(target)
    assert np.abs(resampled.pixels - coordinates(target)).max() < 0.04 * max(step, source_step)


@pytest.mark.parametrize("factor", [2, 4, 8])
def test_reducing_averages_as_scikit_image_does(factor):
    noise = np.random.default_rng(0).random((64, 96), np.float32)
    reduced = View(noise, Frame(0, 0, 1, 96, 64)).resample(Frame(0, 0, factor, 96 // factor, 64 // factor))
    assert np.allclose(reduced.pixels, transform.downscale_local_mean(noise, factor), atol=1e-5)


@given(st.integers(-20, 110), st.integers(-20, 90), st.sampled_from([1, 5, 31]))
def test_a_crop_is_whole_pixels_padded_at_the_edge(x, y, side):
    pixels = np.random.default_rng(0).integers(0, 255, SIZE[::-1], np.uint8)
    crop = View(pixels, Frame(0, 0, 1, *SIZE)).crop((x + 0.2, y - 0.2), side, cv2.BORDER_CONSTANT)
    left, top = x + 50 - side // 2, y + 50 - side // 2
    assert np.array_equal(crop.pixels, np.pad(pixels, 50)[top : top + side, left : left + side])


@given(seeds)
def test_masks_and_their_sizes_agree_with_scikit_image(seed):
    contour = blob(seed)
    expected = draw.polygon2mask(SIZE[::-1], contour[:, ::-1])
    assert np.array_equal(shapes.rasterise(contour, SIZE), expected)
    assert shapes.contains(contour, (45, 35)) == expected[35, 45]


@given(seeds)
def test_area_and_centroid_agree_with_a_fine_mask(seed):
    contour = blob(seed, (30.3, 29.6))
    (region,) = measure.regionprops(draw.polygon2mask((240, 240), 4 * contour[:, ::-1]).astype(int))
    assert shapes.area(contour) == pytest.approx(region.area / 16, rel=0.003)
    assert shapes.centroid(contour) == pytest.approx(np.array(region.centroid[::-1]) / 4, abs=0.05)


@given(st.floats(0, 89), st.floats(0, 69), st.floats(3, 60), st.floats(3, 60), st.floats(0, 3))
def test_outline_inverts_rasterise(x, y, radius_x, radius_y, angle):
    mask = shapes.rasterise(shapes.ellipse((x, y), radius_x, radius_y, angle), SIZE)
    mask = measure.label(mask, connectivity=1)
    mask = mask == mask[round(y), round(x)]
    assert np.array_equal(shapes.rasterise(shapes.outline(mask), SIZE), mask)


def test_outline_takes_the_largest_region_and_fills_it():
    disc = shapes.rasterise(shapes.circle((50, 35), 20), SIZE)
    mask = disc.copy()
    mask[30:40, 45:55], mask[:5, :5] = False, True
    assert np.array_equal(shapes.rasterise(shapes.outline(mask), SIZE), disc)
    assert shapes.outline(np.zeros((5, 5))) is None


def test_marks_are_drawn_where_they_lie_on_the_photograph():
    view = View(np.zeros((50, 50, 3), np.uint8), Frame(100, 200, 4, 50, 50))
    for shape in (shapes.circle((181.5, 321.5), 40), (181.5, 321.5)):
        drawn = drawing.draw(view, [(shape, drawing.LABEL_COLOUR), (None, drawing.CUP_COLOUR)])
        assert measure.centroid(drawn[..., 0].astype(float)) == pytest.approx((30, 20), abs=0.3)
    assert not view.pixels.any()
