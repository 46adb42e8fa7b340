"""`dataset=folder` with several raters' masks, headings of the user's own, and diagnoses."""

import cv2
import numpy as np
import pytest

from odexp.core.errors import InputError, SettingError
from odexp.datasets import folder
from odexp.evaluation.metrics import rater_agreement
from odexp.runs.config.datasets import dataset_from_overrides

WIDTHS = (40, 30, 20)


def write(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(path), pixels)


def photographs(root, pattern="images/{}.jpg"):
    for name in "ab":
        write(root / pattern.format(name), np.full((100, 120, 3), 90, np.uint8))


def box(width, height=40):
    mask = np.zeros((100, 120), np.uint8)
    mask[30 : 30 + height, 40 : 40 + width] = 255
    return mask


def widths(outlines):
    return [round(np.ptp(outline[:, 0])) for outline in outlines]


@pytest.mark.parametrize(
    ("image", "mask", "raters"),
    [
        ("images/{}.jpg", "masks/rater{n}/{}.png", None),
        ("images/{}.jpg", "masks/{}_Expert_{n}.png", None),
        ("images/{}.jpg", "grader {n}/{}.png", None),
        ("{}.jpg", "{}_mask_exp{n}.png", None),
        ("{}/fundus.jpg", "{}/rater{n}.png", None),
        ("test/images/{}.jpg", "test/masks/{who}/{}.png", ["Zoe", "ann", "ann marie"]),
        ("{}.jpg", "{}-{who}.png", ["Zoe", "ann", "ann marie"]),
    ],
)
def test_each_raters_mask_is_found_and_the_first_is_the_truth(tmp_path, image, mask, raters):
    photographs(tmp_path, image)
    for name in "ab":
        for n, (width, who) in enumerate(zip(WIDTHS, ("zoe", "ann", "ann_marie"), strict=True), 1):
            write(tmp_path / mask.format(name, n=n, who=who), box(width))
    dataset = folder.load(tmp_path, raters=raters)
    assert [widths([s.truth.disc, *s.truth.experts]) for s in dataset] == [[40, 40, 30, 20]] * 2 and not dataset.notes


def test_the_majority_and_the_agreement_worked_by_hand_from_a_table(tmp_path):
    photographs(tmp_path)
    for n, width in enumerate(WIDTHS, 1):
        write(tmp_path / f"masks/d{n}.png", box(width))
        write(tmp_path / f"masks/c{n}.png", box(10, 10 * n))
    (tmp_path / "t.csv").write_text(
        "image,mask 1,mask 2,Rater3 mask,cup_mask_1,cup_mask_2\na,d1,d2,d3,c1,c2\nb,,d2,,,\n"
    )
    both, single = (sample.truth for sample in folder.load(tmp_path, truth="majority"))
    assert widths([both.disc, single.disc]) == [30, 30] and rater_agreement(single, (120, 100)) == {}
    expected = {
        "raters_dice": np.mean([60 / 70, 40 / 60, 40 / 50]),
        "raters_cup_dice": 2 / 3,
        "raters_vcdr_error": 0.25,
    }
    assert rater_agreement(both, (120, 100)) == pytest.approx(expected)


def test_two_masks_are_not_taken_for_raters_unless_they_are_named(tmp_path):
    photographs(tmp_path)
    write(tmp_path / "masks/old/a.png", box(40))
    write(tmp_path / "masks/new/a.png", box(30))
    with pytest.raises(InputError, match=r"dataset\.raters="):
        folder.load(tmp_path)
    with pytest.raises(InputError, match="has neww in its name"):
        folder.load(tmp_path, raters=["old", "neww"])


def test_photographs_that_were_shared_out_among_graders_stay_photographs(tmp_path):
    for n, width in enumerate(WIDTHS[:2], 1):
        write(tmp_path / f"grader{n}/a.jpg", np.full((100, 120, 3), 90, np.uint8))
        write(tmp_path / f"grader{n}/a_mask.png", box(width))
    assert widths(sample.truth.disc for sample in folder.load(tmp_path)) == [40, 30]


def test_the_users_headings_outrank_the_usual_ones(tmp_path):
    photographs(tmp_path)
    (tmp_path / "t.csv").write_text("Bild (Größe),x,px,file,Grüner Star\na,20,50,7,yes\nb,30,60,7,no\n", "utf-8")
    named = {"image": "Bild (Größe)", "x": "px", "y": "x", "patient": "file", "glaucoma": "grüner star"}
    words = ["dataset=folder", f"dataset.path={tmp_path}", *(f"dataset.columns.{k}={v}" for k, v in named.items())]
    a, b = dataset_from_overrides(words)
    assert (a.truth.centre, a.glaucoma, b.glaucoma) == ((50, 20), True, False) and a.patient == b.patient is not None
    with pytest.raises(InputError, match=r"dataset\.columns\.image=HEADING"):
        folder.load(tmp_path, columns={"image": "Foto"})
    with pytest.raises(InputError, match=r"no heading is 'MRN'\. It has: Bild"):
        folder.load(tmp_path, columns=named | {"patient": "MRN"})
    with pytest.raises(SettingError, match="no column is called pateint"):
        folder.load(tmp_path, columns={"pateint": "file"})


@pytest.mark.parametrize(
    ("heading", "cells", "expected", "note"),
    [
        ("Glaucoma", ("1", "0"), [True, False], "Glaucoma in 1 of 2"),
        ("Diagnosis", ("Normal", "Glaucomatous"), [False, True], "Glaucoma in 1 of 2"),
        ("glaucoma", ("TRUE", "suspect"), [True, None], "left out of glaucoma_auc (1): suspect"),
        ("diagnosis", ("1", "4"), [None, None], "may be of another disease"),
    ],
)
def test_only_a_clear_diagnosis_counts(tmp_path, heading, cells, expected, note):
    photographs(tmp_path)
    (tmp_path / "t.csv").write_text(f"image,x,y,{heading}\na,50,50,{cells[0]}\nb,50,50,{cells[1]}\n")
    dataset = folder.load(tmp_path)
    assert [sample.glaucoma for sample in dataset] == expected and note in " ".join(dataset.notes)
