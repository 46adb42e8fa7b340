from pathlib import Path

import numpy as np
import pytest
from PIL import Image


@pytest.fixture
def theirs(tmp_path, correct):
    """Another tool's folder, from another machine, with a white background and a black cup."""
    correct(tmp_path / "theirs/m/a.png")
    Image.fromarray(
        np.choose(np.asarray(Image.open(tmp_path / "theirs/m/a.png")) // 127, np.uint8([255, 128, 0]))
    ).save(tmp_path / "theirs/m/a.png")
    lines = [
        "Image;Mask;fovea_x;fovea_y;Status;Site",
        r"D:\eyes\20.png;m\a.png;9,5;24,5;ok;007",
        r"D:\eyes\40.png;;;;no_disc;",
    ]
    (tmp_path / "theirs/results.csv").write_text("\n".join(lines))
    return tmp_path / "theirs"


def test_another_tools_masks_are_measured_without_their_photographs(theirs, command, rows_of, out):
    status, said = command("measure", theirs, "--out", out, "--mm-per-pixel", "0.01")
    assert status == 0
    assert "2 photograph(s) were not found" in said
    found, missed = rows_of(out)
    expected = {"vcdr": "0.4", "hcdr": "0.5", "rim_superior": "10.0", "disc_fovea_distance": "100.0", "Site": "007"}
    assert (expected | {"corrected": "False", "field_width": "", "mm_per_pixel": "0.01"}).items() <= found.items()
    assert missed["status"] == "no_disc"
    assert np.asarray(Image.open(out / found["mask"]))[25, [0, 102, 110]].tolist() == [0, 128, 255]
    assert "Keeping 2 finished" in command("measure", theirs, "--out", out)[1]


def test_photographs_that_moved_are_found_and_pictured(theirs, photos, command, rows_of, out):
    command("measure", theirs, "--out", out, "--photographs", photos)
    assert [row["image"] for row in rows_of(out)] == [str(photos / "20.png"), str(photos / "40.png")]
    assert (out / "thumbnails/20.png.jpg").exists()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["nowhere", "--out", "out"], "results.csv"),
        (["theirs", "--out", "theirs"], "another folder"),
        (["theirs", "--out", "out", "--corrections", "gone.json"], "gone.json: no such file"),
        (["theirs", "--out", "out", "--corrections", "theirs/m"], "no mask or annotation there is named for"),
    ],
)
def test_a_wrong_call_is_explained_and_writes_nothing(words, cause, theirs, command):
    status, said = command("measure", *words)
    assert (status, Path("out").exists()) == (2, False)
    assert cause in said


def test_rows_without_masks_are_not_emptied_in_silence(photos, command, out):
    command("predict", photos, "--out", out, "--no-masks")
    assert "4 row(s) have no mask" in command("measure", out, "--out", "again")[1]
