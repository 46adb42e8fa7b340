"""The shipped model on a real photograph that it never saw, however that is framed or exposed."""

import hashlib

import cv2
import numpy as np
import pytest
import skimage.data

import odexp
from odexp.datasets import synthetic
from odexp.datasets.published import idrid
from odexp.detectors.network.shipped import MODEL_FILE, MODEL_SHA256, shipped_model
from odexp.evaluation.scoring import detect_and_score


@pytest.fixture(scope="module")
def retina():
    return skimage.data.retina()


@pytest.fixture(scope="module")
def plain(retina):
    return odexp.predict(retina)


def dice(first, second):
    return 2 * np.sum((first > 0) & (second > 0)) / (np.sum(first > 0) + np.sum(second > 0))


def test_it_finds_what_the_photograph_shows(plain):
    # scikit-image describes it as a left eye; the disc is the bright oval at the left, the fovea the dark middle.
    assert plain.status == "ok" and plain.eye == "left"
    assert (plain.disc_x, plain.disc_y) == pytest.approx((225, 640), abs=30)
    assert (plain.fovea_x, plain.fovea_y) == pytest.approx((700, 700), abs=50)
    assert 150 < plain.disc_height < 260 and 0.1 < plain.vcdr < 0.7 and plain.confidence > 0.8
    assert MODEL_FILE.stat().st_size <= 15_000_000


@pytest.mark.parametrize("colour", [0, 255])
def test_padding_shifts_the_answer_by_just_the_padding(retina, plain, colour):
    padded = odexp.predict(np.pad(retina, ((37, 300), (411, 5), (0, 0)), constant_values=colour))
    assert (padded.disc_x - 411, padded.disc_y - 37) == pytest.approx((plain.disc_x, plain.disc_y), abs=1)
    assert dice(padded.mask[37:-300, 411:-5], plain.mask) > 0.99


def test_mirroring_flips_the_side_and_keeps_the_ratio(retina, plain):
    mirrored = odexp.predict(retina[:, ::-1])
    assert mirrored.eye == "right" and mirrored.vcdr == pytest.approx(plain.vcdr, abs=0.011)
    assert dice(mirrored.mask[:, ::-1], plain.mask) > 0.995


@pytest.mark.parametrize("half_width", [140, 200, 400])
def test_a_crop_around_the_disc_gives_the_same_disc_and_no_fovea(retina, plain, half_width):
    x, y = round(plain.disc_x), round(plain.disc_y)
    window = np.s_[y - half_width : y + half_width, max(x - half_width, 0) : x + min(half_width, 250)]
    cropped = odexp.predict(retina[window])
    assert dice(cropped.mask, plain.mask[window]) > 0.95
    assert cropped.fovea_x is None


def with_glare(image):
    y, x = np.indices(image.shape[:2])
    return np.clip(image + 255 * np.exp(-((x - 950) ** 2 + (y - 450) ** 2) / 120**2)[..., None], 0, 255).astype(
        np.uint8
    )


CHANGES = {
    "dark": lambda image: image // 4,
    "bright": lambda image: cv2.convertScaleAbs(image, alpha=1.25),
    "grey": lambda image: cv2.cvtColor(image, cv2.COLOR_RGB2GRAY),
    "red-free": lambda image: image * np.uint8([0, 1, 0]),
    "small": lambda image: cv2.resize(image, (256, 256), interpolation=cv2.INTER_AREA),
    "large": lambda image: cv2.resize(image, (4000, 4000)),
    "lesion": lambda image: cv2.circle(image.copy(), (900, 950), 100, (255, 240, 170), -1),
    "glare": with_glare,
}


@pytest.mark.parametrize("change", CHANGES)
def test_exposure_size_lesions_and_glare_leave_the_disc(retina, plain, change):
    mask = odexp.predict(CHANGES[change](retina)).mask
    assert dice(cv2.resize(mask, plain.size, interpolation=cv2.INTER_NEAREST_EXACT), plain.mask) > 0.92


@pytest.mark.parametrize(
    "name", ["astronaut", "coffee", "chelsea", "camera", "moon", "rocket", "coins", "cell", "page", "colorwheel"]
)
def test_a_picture_of_something_else_has_no_disc(name):
    assert odexp.predict(getattr(skimage.data, name)()).status == "no_disc"


def test_a_macula_a_blank_frame_and_noise_have_no_disc(retina):
    noise = np.random.default_rng(0).integers(0, 256, (400, 400, 3), np.uint8)
    pictures = [retina[450:950, 450:950], retina[:, 450:], np.zeros((300, 400, 3)), np.ones((300, 400, 3)), noise]
    assert [result.status for result in odexp.predict(pictures)] == ["no_disc"] * 5


def test_fitting_the_shipped_model_changes_no_later_answer(retina, plain):
    pytest.importorskip("torch")
    samples = synthetic.load(n_images=4, width=320, height=240).samples
    shipped_model().set_params(finder_steps=1, outliner_steps=0, batch_size=2, bfloat16=False).fit(samples)
    assert odexp.predict(retina).row() == plain.row()


def test_it_outlines_idrids_test_photographs(data_root):
    samples = [sample for sample in idrid.load(data_root / "IDRiD").samples if sample.split == "test"]
    assert np.mean([answer.scores["aol"] for answer in detect_and_score(shipped_model(), samples)]) > 0.9


def test_the_digest_in_the_code_is_that_of_the_file():
    assert hashlib.sha256(MODEL_FILE.read_bytes()).hexdigest() == MODEL_SHA256
