"""A tool's masks are read in its own convention, and are scored on their very pixels."""

import numpy as np
import pytest
from PIL import Image
from skimage import draw

from odexp.core.errors import InputError
from odexp.imaging.photograph import ArrayPhotograph
from odexp.prediction.matching import read_answers

SHAPE = (90, 120)


def circle(row, column, radius):
    region = np.zeros(SHAPE, bool)
    region[draw.disk((row, column), radius, shape=SHAPE)] = True
    return region


DISC, CUP, NOTHING = circle(40, 70, 22), circle(41, 68, 11), np.zeros(SHAPE, bool)
ANSWERS = {
    "good": (DISC, CUP),
    "no cup": (DISC, NOTHING),
    "blank": (NOTHING, NOTHING),
    "specks": (circle(5, 5, 1) | circle(70, 30, 1), NOTHING),
    "false region": (DISC | circle(60, 20, 18), CUP),
    "hole": (DISC & ~circle(30, 82, 4), CUP),
    "huge": (~circle(0, 0, 20), CUP),
    "everything": (~NOTHING, NOTHING),
    "cup beside the disc": (DISC | circle(60, 20, 12), circle(60, 20, 12)),
    "thin rim": (DISC, circle(40, 70, 21)),
    "cup of one pixel": (DISC, circle(40, 70, 1)),
}
CONVENTIONS = {
    "odexp": (0, 128, 255),
    "refuge": (255, 128, 0),
    "classes": (0, 1, 2),
    "swapped": (0, 255, 128),
    "colours": ((0, 0, 0), (255, 0, 0), (0, 255, 0)),
}


def read(folder, masks, ending="png", more="", **options):
    """Save (values, disc, cup) masks as a tool would, and return the answers."""
    lines = ["image,mask,status,cup_area"]
    for number, (values, disc, cup) in enumerate(masks):
        Image.fromarray(np.array(values, np.uint8)[disc + 2 * cup - (disc & cup)]).save(
            folder / f"{number}.{ending}", **options
        )
        lines.append(f"{number}.jpg,{number}.{ending},{more}")
    (folder / "results.csv").write_text("\n".join(lines))
    photographs = [ArrayPhotograph(np.zeros(SHAPE), f"{number}.jpg") for number in range(len(masks))]
    return read_answers(folder / "results.csv", photographs)


def wrong_pixels(answer, disc, cup):
    found = np.zeros(SHAPE, np.uint8)
    if answer.mask is not None:
        frame = answer.mask.frame
        found[frame.top : frame.top + frame.height, frame.left : frame.left + frame.width] = answer.mask.pixels
    return np.count_nonzero(found != 128 * disc + 127 * cup)


@pytest.mark.parametrize("convention", CONVENTIONS)
def test_poor_masks_among_good_ones_keep_every_pixel(tmp_path, convention):
    regions = [*ANSWERS.values(), *[ANSWERS["good"]] * 4]
    answers = read(tmp_path, [(CONVENTIONS[convention], *each) for each in regions])
    wrong = {name: wrong_pixels(answer, *ANSWERS[name]) for name, answer in zip(ANSWERS, answers, strict=False)}
    assert wrong == dict.fromkeys(ANSWERS, 0)


@pytest.mark.parametrize("name", ANSWERS)
def test_a_mask_in_odexps_values_needs_no_other_to_be_read(tmp_path, name):
    (answer,) = read(tmp_path, [(CONVENTIONS["odexp"], *ANSWERS[name])])
    assert wrong_pixels(answer, *ANSWERS[name]) == 0


def test_clear_masks_may_each_have_a_convention_of_their_own(tmp_path):
    answers = read(tmp_path, [(values, DISC, CUP) for values in CONVENTIONS.values()])
    assert [wrong_pixels(answer, DISC, CUP) for answer in answers] == [0] * len(CONVENTIONS)


@pytest.mark.parametrize("convention", ["odexp", "refuge"])
def test_jpeg_masks_lose_only_a_few_pixels_at_their_edges(tmp_path, convention):
    names = ["good", "good", "blank", "false region", "cup beside the disc", "specks"]
    answers = read(tmp_path, [(CONVENTIONS[convention], *ANSWERS[name]) for name in names], "jpg", quality=90)
    assert max(wrong_pixels(answer, *ANSWERS[name]) for answer, name in zip(answers, names, strict=True)) < 20


def test_only_its_row_tells_a_cup_that_fills_the_disc_from_a_plain_mask(tmp_path):
    mask = (CONVENTIONS["odexp"], DISC, DISC)
    assert wrong_pixels(*read(tmp_path, [mask]), DISC, NOTHING) == 0
    assert wrong_pixels(*read(tmp_path, [mask], more=f"ok,{DISC.sum()}"), DISC, DISC) == 0


def test_an_ungradable_answer_keeps_its_mask(tmp_path):
    (answer,) = read(tmp_path, [(CONVENTIONS["odexp"], DISC, CUP)], more="ungradable")
    assert (answer.ungradable, wrong_pixels(answer, DISC, CUP)) == (True, 0)


def test_a_map_of_probabilities_is_refused(tmp_path):
    rows, columns = np.indices(SHAPE)
    soft = 255 * np.exp(-((rows - 40) ** 2 + (columns - 70) ** 2) / 300)
    Image.fromarray(soft.astype(np.uint8)).save(tmp_path / "a.png")
    (tmp_path / "results.csv").write_text("image,mask\na.jpg,a.png")
    with pytest.raises(InputError, match=r"a\.png: .*128 for the rim"):
        read_answers(tmp_path / "results.csv", [ArrayPhotograph(np.zeros(SHAPE), "a.jpg")])
