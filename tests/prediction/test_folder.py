import csv
import io
import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from skimage import draw

from odexp.core.errors import InputError
from odexp.detectors.detection import Detection
from odexp.imaging import shapes
from odexp.imaging.photograph import ArrayPhotograph, FilePhotograph
from odexp.prediction.folder import OutputNames, read_predictions, write_predictions
from odexp.prediction.png import encode_mask

DISC, CUP = shapes.ellipse((40.2, 30.4), 15, 20.2), shapes.circle((42.1, 30.2), 8.3)
FULL = Detection((40.2, 30.4), DISC, CUP, fovea=(80.5, 33), eye="left", confidence=0.75)


def named(*names):
    return [ArrayPhotograph(np.zeros((70, 100), np.uint8), name) for name in names]


def rows_of(folder):
    with (folder / "results.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def read_text(folder, text, photographs):
    (folder / "results.csv").write_text(text, encoding="utf-8")
    return read_predictions(folder, photographs)


@given(st.integers(1, 1500), st.integers(1, 900), st.integers(0, 2**32 - 1))
def test_masks_decode_to_their_labels(width, height, seed):
    rng = np.random.default_rng(seed)
    window = tuple(slice(*np.sort(rng.integers(0, side + 1, 2))) for side in (height, width))
    expected = np.zeros((height, width), np.uint8)
    expected[window] = rng.choice([0, 128, 255], (len(expected[window]), 1))
    png = encode_mask(expected[window], window, (width, height))
    assert np.array_equal(Image.open(io.BytesIO(png)), expected)
    assert np.array_equal(cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_UNCHANGED), expected)


def test_a_row_has_the_promised_columns_and_measures_its_mask(tmp_path):
    write_predictions(tmp_path, zip(named("eyes/a.jpg"), [FULL], strict=True))
    disc, cup = (draw.polygon2mask((70, 100), contour[:, ::-1]) for contour in (DISC, CUP))
    expected = {"image": "eyes/a.jpg", "status": "ok", "message": "", "disc_x": 40.2, "disc_y": 30.4, "fovea_x": 80.5}
    expected |= {"fovea_y": 33.0, "disc_width": 30, "disc_height": 40, "disc_area": disc.sum(), "cup_area": cup.sum()}
    expected |= {"vcdr": 17 / 40, "eye": "left", "confidence": 0.75, "mask": "masks/a.jpg.png"}
    assert list(rows_of(tmp_path)[0].items())[:15] == [(column, str(value)) for column, value in expected.items()]
    assert np.array_equal(Image.open(tmp_path / "masks/a.jpg.png"), 128 * disc + 127 * cup)


def test_answers_survive_the_folder(tmp_path):
    photographs = named("train/a.jpg", "test/a.jpg", "test/b.jpg", "test/c.jpg", "test/d.jpg")
    outside = shapes.circle((500, 500), 9)
    answers = [FULL, Detection(disc=DISC), Detection(), Detection((3, 4)), Detection((500, 500), outside)]
    write_predictions(tmp_path, zip(photographs, answers, strict=True))
    full, plain, none, point, beyond = read_predictions(tmp_path, photographs)
    assert (full.centre, full.fovea, full.eye, full.confidence) == ((40.2, 30.4), (80.5, 33), "left", 0.75)
    for found, contour in ((full.disc, DISC), (full.cup, CUP), (plain.disc, DISC)):
        assert np.array_equal(shapes.rasterise(found, (100, 70)), shapes.rasterise(contour, (100, 70)))
    assert (plain.cup, none.centre, point.centre, point.disc, beyond.disc) == (None, None, (3, 4), None, None)


def test_no_two_outputs_share_a_name_on_any_disk():
    images = ["/p/a.jpg", "/p/A.JPG", "/p/a.jpg-2", "/p/\u00e9.png", "/p/e\u0301.png", "/p/x:y.png", "/p/x?y.png"]
    images += [f"/p/{'ü' * 120}{n}.png" for n in (1, 2)]
    names = OutputNames(images)
    taken = [names.take(image) for image in images]
    assert taken[:7] == ["a.jpg", "A.JPG-2", "a.jpg-2-2", "\u00e9.png", "e\u0301.png-2", "x_y.png", "x_y.png-2"]
    assert taken[7:] == ["ü" * 100, "ü" * 100 + "-2"]


def test_a_name_is_never_a_formula(tmp_path):
    photographs = named("=1+1.jpg", "@a.jpg", "b;=2+2.jpg")
    write_predictions(tmp_path, ((photograph, FULL) for photograph in photographs))
    for separator in ",;":
        lines = csv.reader((tmp_path / "results.csv").read_text().splitlines(), delimiter=separator)
        assert not [cell for line in lines for cell in line if cell.startswith(("=", "@"))]
    assert all(answer.centre for answer in read_predictions(tmp_path, photographs))


@pytest.mark.parametrize(
    ("images", "expected"),
    [
        ([r"D:\eyes\test\a.jpg", r"D:\eyes\train\a.jpg"], [1, 0, None]),
        (["test/a.jpg", "other/b.jpg"], [None, 0, None]),
        (["b"], [None, None, 0]),
        (["/flat/b.jpg", "/flat/z.jpg"], [None, None, 0]),
        (["b.jpg", "test/b.jpg"], [None, None, 1]),
    ],
)
def test_rows_are_matched_by_the_longest_shared_end(images, expected, tmp_path):
    text = "image,disc_x,disc_y\n" + "".join(f"{image},{row},5\n" for row, image in enumerate(images))
    answers = read_text(tmp_path, text, named("/data/train/a.jpg", "/data/test/a.jpg", "/data/test/b.jpg"))
    assert [answer.centre and answer.centre[0] for answer in answers] == expected


def test_a_copy_elsewhere_matches_and_a_namesake_does_not(tmp_path):
    for folder, grey in (("test", 1), ("train", 2)):
        (tmp_path / folder).mkdir()
        Image.new("L", (9, 9), grey).save(tmp_path / folder / "a.png")
    shutil.copytree(tmp_path / "test", tmp_path / "copy")
    photographs = [FilePhotograph(tmp_path / "test/a.png")]
    assert read_text(tmp_path, f"image,disc_x,disc_y\n{tmp_path}/copy/a.png,1,2", photographs)[0].centre == (1, 2)
    with pytest.raises(InputError, match="no row is of any"):
        read_text(tmp_path, f"image,disc_x,disc_y\n{tmp_path}/train/a.png,1,2", photographs)


def test_a_spreadsheets_table_and_a_plain_mask_are_read(tmp_path):
    (tmp_path / "m").mkdir()
    Image.fromarray(shapes.rasterise(DISC, (100, 70))).save(tmp_path / "m/a.png")
    text = "\ufeffImage;Mask;Confidence;Status\r\na.jpg;m\\a.png;0,5;OK\r\n;;\r\nb.jpg;m\\a.png;;error\r\n"
    answer, failed = read_text(tmp_path, text, named("a.jpg", "b.jpg"))
    assert answer.centre == pytest.approx((40.2, 30.4), abs=0.1)
    assert (answer.cup, answer.confidence, failed.centre) == (None, 0.5, None)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no line of headings"),
        ("image,x,y\ny/b.jpg,1,2", "disc_x"),
        ("image,disc_x,disc_y\na.jpg,1,2", "could be x/a.jpg or y/a.jpg"),
        ("image,disc_x,disc_y\nb.jpg,1,2\nb.jpg,3,4", "both 'b.jpg' and 'b.jpg'"),
        ("image,disc_x,disc_y\nq.jpg,1,2", "no row is of any"),
        ("image,disc_x,disc_y\nb.jpg,one,2", "not a number"),
        ("image,disc_x,disc_y\nb.jpg,1", "disc_y is missing"),
        ("image,disc_x,disc_y\nb.jpg,1,5,2,5", "more cells than headings"),
        ("image,status,mask\nb.jpg,fine,", "the status is 'fine'"),
        ("image,mask\nb.jpg,gone.png", "gone.png: can't be read"),
        ("image,mask\nb.jpg,small.png", "the mask is 9 x 8, its photograph 100 x 70"),
    ],
)
def test_what_could_be_misread_is_refused(text, cause, tmp_path):
    Image.new("L", (9, 8)).save(tmp_path / "small.png")
    with pytest.raises(InputError, match=cause):
        read_text(tmp_path, text, named("x/a.jpg", "y/a.jpg", "y/b.jpg"))


def test_an_ungradable_row_has_a_centre_and_a_mask_but_no_sizes_or_ratios(tmp_path):
    gradable = replace(FULL, vcdr_interval=(0.35, 0.5))
    declined = replace(gradable, ungradable=True, message="the disc is blurred")
    write_predictions(tmp_path, zip(named("a.jpg", "b.jpg"), [gradable, declined], strict=True))
    ok, ungradable = rows_of(tmp_path)
    assert (ok["status"], ok["vcdr_low"], ok["vcdr_high"]) == ("ok", "0.35", "0.5")
    assert (ungradable["status"], ungradable["message"]) == ("ungradable", "the disc is blurred")
    filled = [column for column, text in ungradable.items() if text][3:]
    assert filled == ["disc_x", "disc_y", "fovea_x", "fovea_y", "eye", "confidence", "mask", "corrected"]
    assert (tmp_path / ungradable["mask"]).read_bytes() == (tmp_path / ok["mask"]).read_bytes()
