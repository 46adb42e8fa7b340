import argparse
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from odexp.cli import check
from odexp.core.errors import SettingError
from odexp.datasets import synthetic
from odexp.datasets.checks import second_opinion
from odexp.datasets.checks.audit import audit
from odexp.datasets.sample import Dataset, Labels
from odexp.imaging import shapes


@pytest.fixture
def run(capsys, monkeypatch, tmp_path):
    def run(*words):
        parser = argparse.ArgumentParser()
        check.add_arguments(parser)
        return check.run(parser.parse_intermixed_args(words)), capsys.readouterr().out

    monkeypatch.chdir(tmp_path)
    return run


FAULTS = {
    "no brighter": lambda t: Labels(t.fovea, t.radius),
    "outside the field": lambda t: Labels((5, 5), t.radius),
    "times as wide": lambda t: Labels(t.centre, t.radius * 2.2),
    "of the field's width": lambda t: Labels(t.centre, 3),
    "far from an oval": lambda t: Labels.from_outline(shapes.ellipse(t.centre, 30, 10)),
    "cup reaches outside": lambda t: Labels.from_outline(t.disc, t.cup + t.radius),
    "experts disagree": lambda t: Labels.from_outline(t.disc, experts=(t.disc, t.disc + t.radius)),
    "the fovea is": lambda t: Labels.from_outline(t.disc, fovea=t.centre),
}


@pytest.mark.parametrize("doubt", FAULTS)
def test_only_the_implausible_label_is_doubted(drawn, doubt):
    first, *rest = drawn[0]
    spoilt = replace(first, labels=FAULTS[doubt](first.truth))
    doubts = audit(Dataset("test", (spoilt, *rest))).doubts
    assert list(doubts) == [spoilt]
    assert doubt in " ".join(doubts[spoilt])


def test_the_command_reports_every_kind_of_fault(files, run, tmp_path):
    for name, index in {"a": 0, "copy": 0, "b": 1, "c": 2, "cut": 3}.items():
        files.photograph(f"{name}.jpg", index)
        files.mask(f"masks/{name}.png", index)
    files.mask("masks/orphan.png")
    (files.root / "cut.jpg").write_bytes((files.root / "cut.jpg").read_bytes()[:2000])
    files.text("t.csv", "image,patient,split\na,1,train\ncopy,2,test\nb,3,train\nc,3,test\ncut,4,train\n")
    status, text = run("dataset=folder", f"dataset.path={files.root}", "--out", "sheet.png")
    assert status == 1
    for line in (
        "5 photographs",
        "masks/orphan.png",
        "Unreadable photographs: 1",
        "Duplicates: 1\n  a.jpg = copy.jpg",
        "Leaks between splits: 2\n  a.jpg (train) and copy.jpg (test)\n  b.jpg (train) and c.jpg (test)",
    ):
        assert line in text
    sheet = np.asarray(Image.open(tmp_path / "sheet.png"))
    assert (sheet[20:].min(axis=2) > 210).sum() > 4 * 100  # four white outlines


def test_against_another_folder(files, run):
    for name, index in {"one/a": 0, "one/b": 1, "two/c": 1}.items():
        files.photograph(f"{name}.jpg", index)
        files.mask(f"{name}_mask.png", index)
    status, text = run("dataset=folder", f"dataset.path={files.root / 'one'}", "--against", str(files.root / "two"))
    assert status == 0
    assert "Duplicates: none" in text
    assert "Duplicates shared with folder: 1\n  one/b.jpg = two/c.jpg" in text


def test_idrid_is_compared_with_its_other_part_unasked(files, run):
    files.photograph("A. Segmentation/1. Original Images/b. Testing Set/IDRiD_55.jpg")
    files.mask("A. Segmentation/2. All Segmentation Groundtruths/b. Testing Set/5. Optic Disc/IDRiD_55_OD.tif")
    words = "dataset=idrid", f"dataset.path={files.root}"
    assert "Not compared with idrid_centres" in run(*words)[1]
    files.photograph("C. Localization/1. Original Images/a. Training Set/IDRiD_001.jpg")
    files.text("C. Localization/2. Groundtruths/1. Optic Disc Center/Training.csv", "Image No,X,Y\nIDRiD_001,90,90")
    assert "Leaks between splits shared with idrid_centres: 1" in run(*words)[1]


def test_the_sheet_never_replaces_another_picture(files, run):
    files.photograph("a.jpg")
    with pytest.raises(SettingError, match="not a contact sheet"):
        run("dataset.n_images=2", "--out", str(files.root / "a.jpg"))


@pytest.mark.parametrize(
    ("mistake", "move"),
    [
        (None, lambda x, y: (x, y)),
        ("x and y are swapped", lambda x, y: (y, x)),
        ("turned by 180 degrees", lambda x, y: (399 - x, 399 - y)),
    ],
)
def test_the_shipped_model_notices_labels_in_the_wrong_place(files, run, mistake, move):
    lines = ["image,x,y"]
    for index, sample in enumerate(synthetic.load(n_images=4, width=400, height=400)):
        Image.fromarray(sample.photograph.decode().pixels).save(files.path(f"{index}.png"))
        lines.append("{},{:.1f},{:.1f}".format(index, *move(*sample.truth.centre)))
    files.text("t.csv", "\n".join(lines))
    status, text = run("dataset=folder", f"dataset.path={files.root}")
    assert status == (1 if mistake else 0)
    assert (f"{mistake} in " if mistake else "elsewhere in 0 of 4") in text


def test_the_frames_of_a_video_take_a_line_and_not_one_for_each_pair(files, run, monkeypatch):
    monkeypatch.setattr(second_opinion, "MAX_COMPARED", 1)
    for number in range(30):
        files.photograph(f"{'train' if number else 'test'}/{number}.jpg")
        files.mask(f"{'train' if number else 'test'}/{number}_mask.png")
    _, text = run("dataset=folder", f"dataset.path={files.root}")
    assert "Duplicates: 1\n" in text
    assert "test/0.jpg (test), and 24 more" in text
    assert len(text.splitlines()) < 30
