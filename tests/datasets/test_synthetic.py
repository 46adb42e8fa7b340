import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from odexp.datasets import synthetic
from odexp.imaging import shapes


def test_a_seed_fixes_each_photograph_whatever_the_count():
    few, many, other = synthetic.load(2), synthetic.load(4), synthetic.load(2, random_state=1)
    assert few[1].fingerprint == many[1].fingerprint != other[1].fingerprint
    assert np.array_equal(few[1].photograph.decode().pixels, many[1].photograph.decode().pixels)
    assert few.synthetic


def test_loading_paints_nothing(monkeypatch):
    monkeypatch.delattr(synthetic, "paint")
    assert len({sample.fingerprint for sample in synthetic.load(100, 2304, 1536).samples}) == 100


def test_a_reduced_decode_shows_the_same_scene():
    photograph = synthetic.load(2, 1200, 900)[0].photograph
    reduced = photograph.decode(2.5)
    expected = photograph.decode().resample(reduced.frame).pixels
    assert reduced.frame.step == 2
    assert np.abs(reduced.pixels.astype(int) - expected).mean() < 2


def test_labels_lie_on_what_is_painted(drawn):
    for index, (sample, pixels) in enumerate(zip(*drawn, strict=True)):
        truth = sample.truth
        cup, disc, near, macula = (
            shapes.rasterise(line, sample.photograph.size)
            for line in (
                truth.cup,
                truth.disc,
                shapes.circle(truth.centre, 2 * truth.radius),
                shapes.circle(truth.fovea, 5),
            )
        )
        greens = [np.percentile(pixels[region, 1], 75) for region in (cup, disc & ~cup, near & ~disc)]
        assert greens[0] > greens[1] > greens[2]
        assert np.median(pixels[macula, 1]) < greens[1]
        assert (truth.centre[0] > truth.fovea[0]) == (index % 2 == 0)


@given(st.integers(0, 2**32 - 1), st.integers(128, 400), st.integers(128, 400))
def test_any_seed_and_size_gives_a_sound_eye(seed, width, height):
    sample = synthetic.load(2, width, height, seed)[1]
    truth = sample.truth
    assert sample.photograph.decode().pixels.shape == (height, width, 3)
    assert (truth.disc > 0).all() and (truth.disc < (width, height)).all()
    assert all(truth.in_disc(point) for point in truth.cup[::15])
