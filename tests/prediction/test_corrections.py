import json
import os
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from odexp.datasets import folder
from odexp.datasets.labels.formats import read_annotations
from odexp.detectors.correlation import CorrelationLocator
from odexp.imaging import shapes

CORRECTED = {"status": "ok", "disc_x": "109.5", "disc_area": "600", "vcdr": "0.4", "corrected": "True"}
ALL_FORMATS = frozenset({"labelme", "coco", "geojson", "crops"})


def is_corrected(row):
    return CORRECTED.items() <= row.items() and row["confidence"] == ""


def move_points(file, image, by):
    """Shift one photograph's outline to the right, as a user of an annotation tool would."""
    content = json.loads(file.read_text())
    if "shapes" in content:
        for shape in content["shapes"]:
            shape["points"] = np.add(shape["points"], (by, 0)).tolist()
    elif "features" in content:
        for feature in content["features"]:
            feature["geometry"]["coordinates"] = np.add(feature["geometry"]["coordinates"], (by, 0)).tolist()
    else:
        (number,) = (entry["id"] for entry in content["images"] if entry["file_name"] == image)
        for shape in content["annotations"]:
            if shape["image_id"] == number:
                shape["segmentation"] = [(np.reshape(shape["segmentation"], (-1, 2)) + (by, 0)).ravel().tolist()]  # noqa: RUF005
    file.write_text(json.dumps(content, indent=3))


def test_a_corrected_mask_is_measured_and_survives_everything(photos, run, model, correct, rows_of, tmp_path, out):
    run(photos)
    correction = correct(out / "masks/40.png.png")

    def check():
        assert (out / "masks/40.png.png").read_bytes() == correction
        assert [is_corrected(row) for row in rows_of(out)] == [False, True, False, False]

    assert run(photos)[0] == ["40.png"]
    check()
    assert run(photos)[0] == []
    shutil.rmtree(out / "thumbnails")
    run(photos)
    check()
    with pytest.raises(KeyboardInterrupt):
        run(photos, model=type(model)(level=90), stop_after=1)
    run(photos, model=type(model)(level=220), masks=False)
    check()
    assert "1 correction(s) stay in place" in run(photos / "20.png")[1]
    shutil.rmtree(out / "earlier")
    run(photos.rename(tmp_path / "renamed"))
    check()


def test_deleting_the_correction_brings_back_the_models_outline(photos, run, correct, rows_of, out):
    run(photos)
    before = rows_of(out)
    correct(out / "masks/40.png.png")
    run(photos)
    (out / "masks/40.png.png").unlink()
    run(photos)
    assert rows_of(out) == before


def test_a_correction_is_never_put_on_another_photograph(photos, run, spot, correct, rows_of, out):
    run(photos)
    correction = correct(out / "masks/40.png.png")
    spot(photos / "40.png", 45)
    assert "1 of your correction(s)" in run(photos)[1]
    assert (rows_of(out)[1]["disc_x"], rows_of(out)[1]["corrected"]) == ("45.0", "False")
    assert (out / "earlier/1/masks/40.png.png").read_bytes() == correction


def test_a_missed_disc_can_be_drawn_and_a_false_one_erased(photos, run, spot, correct, rows_of, out):
    spot(photos / "blank.png", grey=0)
    run(photos)
    correct(out / "masks/blank.png.png")
    Image.new("L", (200, 60)).save(out / "masks/20.png.png")
    run(photos)
    erased, *_, drawn = rows_of(out)
    assert is_corrected(drawn)
    assert (erased["status"], erased["corrected"]) == ("no_disc", "True")
    assert run(photos)[0] == []


def test_a_mask_that_was_only_saved_again_is_no_correction(photos, run, out):
    run(photos)
    Image.open(out / "masks/40.png.png").convert("RGB").save(out / "masks/40.png.png")
    assert run(photos)[0] == []


def test_a_faulty_correction_gets_an_error_and_stays(photos, run, correct, rows_of, out):
    run(photos)
    correction = correct(out / "masks/40.png.png", size=(150, 60))
    for _ in range(2):
        run(photos)
        assert "40.png.png: the mask is 150 x 60" in rows_of(out)[1]["message"]
        assert (out / "masks/40.png.png").read_bytes() == correction
    correct(out / "masks/40.png.png")
    run(photos)
    assert is_corrected(rows_of(out)[1])


def test_a_folder_of_format_1_keeps_its_rows_and_its_corrections(run, correct, rows_of, tmp_path):
    with tarfile.open(Path(__file__).parents[1] / "released/format-1.tar.xz") as archive:
        wanted = [member for member in archive if member.name.startswith(("./predictions", "./study"))]
        archive.extractall(tmp_path, wanted, filter="data")
    out = tmp_path / "predictions"
    before = rows_of(out)
    correction = correct(out / "masks/1.jpg.png", size=(240, 180))
    shutil.rmtree(out / "thumbnails")
    assert "edited" not in run(tmp_path / "study/images", out=out, model=CorrelationLocator().fit([]))[1]
    assert [is_corrected(row) for row in rows_of(out)] == [False, True, False, False]
    assert (out / "masks/1.jpg.png").read_bytes() == correction
    before[1]["mask"] = ""
    assert all(old.items() <= new.items() for old, new in zip(before, rows_of(out / "earlier/1"), strict=True))


def test_exports_keep_the_outline_and_crops_are_centred_on_it(photos, run, out):
    run(photos, save=ALL_FORMATS)
    mask = np.asarray(Image.open(out / "masks/40.png.png")) > 0
    for file, index in (("labelme/40.png.json", 0), ("geojson/40.png.geojson", 0), ("coco/annotations.json", 1)):
        found = shapes.rasterise(read_annotations(out / "saved" / file)[index].disc, (200, 60))
        assert 2 * (found & mask).sum() / (found.sum() + mask.sum()) > 0.99
    named = json.loads((out / "saved/labelme/40.png.json").read_text())["imagePath"]
    assert (out / "saved/labelme" / named).samefile(photos / "40.png")
    bright = np.asarray(Image.open(out / "saved/crops/40.png.png"))[..., 0] > 100
    assert np.argwhere(bright).mean(axis=0) == pytest.approx((255.5, 255.5), abs=1)
    assert bright.mean() == pytest.approx(np.pi / 16, rel=0.03)


@pytest.mark.parametrize("file", ["labelme/40.png.json", "geojson/40.png.geojson", "coco/annotations.json"])
def test_a_corrected_annotation_becomes_the_outline_in_every_file(file, photos, run, model, rows_of, out):
    run(photos, save=ALL_FORMATS)
    move_points(out / "saved" / file, "40.png", by=0)
    assert run(photos)[0] == []
    move_points(out / "saved" / file, "40.png", by=7)
    edited = (out / "saved" / file).read_bytes()
    assert run(photos)[0] == ["40.png"]
    assert edited in [path.read_bytes() for path in out.glob(f"**/saved/{file}")]
    run(photos, model=type(model)(level=90))
    assert [(float(row["disc_x"]), row["corrected"]) for row in rows_of(out)[:2]] == [(20, "False"), (47, "True")]
    assert np.nonzero(np.asarray(Image.open(out / "masks/40.png.png")))[1].mean() == 47
    exports = [(out / "saved/labelme/40.png.json", 0), (out / "saved/coco/annotations.json", 1)]
    for export, index in exports:
        assert shapes.centroid(read_annotations(export)[index].disc) == pytest.approx((47, 30), abs=0.05)
    shutil.rmtree(out / "saved")
    run(photos, model=type(model)(level=80))
    assert float(rows_of(out)[1]["disc_x"]) == 47


def test_the_later_of_two_corrections_counts_and_the_other_is_kept(photos, run, correct, rows_of, out):
    run(photos, save={"labelme"})
    annotation = out / "saved/labelme/40.png.json"
    move_points(annotation, "40.png", by=7)
    os.utime(annotation, (0, 0))
    edited = annotation.read_bytes()
    correct(out / "masks/40.png.png")
    run(photos)
    assert is_corrected(rows_of(out)[1])
    assert (out / "earlier/1/saved/labelme/40.png.json").read_bytes() == edited


def test_measure_takes_corrections_from_anywhere_and_leaves_its_input_alone(photos, command, correct, rows_of, out):
    command("predict", photos, "--out", out, "--save", "labelme,coco")
    correct(out / "masks/20.png.png")
    move_points(out / "saved/labelme/40.png.json", "40.png", by=7)
    correct(Path("fixed/60.png"))
    shutil.copy(out / "saved/coco/annotations.json", "cvat.json")
    move_points(Path("cvat.json"), "80.png", by=3)
    before = {path: path.read_bytes() for path in out.rglob("*") if path.is_file()}

    assert command("measure", out, "--out", "a", "--corrections", "fixed")[0] == 0
    assert [row["disc_x"] for row in rows_of(Path("a"))] == ["109.5", "47.0", "109.5", "80.0"]
    assert [row["corrected"] for row in rows_of(Path("a"))] == ["True", "True", "True", "False"]
    assert rows_of(Path("a"))[3] == rows_of(out)[3]
    command("measure", out, "--out", "a", "--corrections", "cvat.json")
    assert [row["disc_x"] for row in rows_of(Path("a"))] == ["109.5", "47.0", "60.0", "83.0"]
    assert [row["corrected"] for row in rows_of(Path("a"))] == ["True", "True", "False", "True"]
    assert before == {path: path.read_bytes() for path in out.rglob("*") if path.is_file()}

    command("measure", "a", "--out", "b")
    assert rows_of(Path("b")) == rows_of(Path("a"))
    command("predict", photos, "--out", "b")
    assert [row["disc_x"] for row in rows_of(Path("b"))] == ["109.5", "47.0", "60.0", "83.0"]


def test_measure_sees_a_correction_in_a_bare_copy_of_the_table_and_masks(photos, command, correct, rows_of, out):
    command("predict", photos, "--out", out)
    correct(out / "masks/20.png.png")
    for name in (".odexp-journal", "report.html"):
        (out / name).unlink()
    command("measure", out, "--out", "again")
    assert [is_corrected(row) for row in rows_of(Path("again"))] == [True, False, False, False]


def test_a_mask_that_an_interrupted_batch_left_is_not_taken_for_a_correction(photos, run, model, rows_of, out):
    with pytest.raises(KeyboardInterrupt):
        run(photos, stop_after=0)
    assert (out / "masks/20.png.png").exists()
    for _ in range(2):
        run(photos, model=type(model)(level=220))
    assert {row["status"] for row in rows_of(out)} == {"no_disc"}


def test_coco_names_stay_distinct_and_start_from_one_folder(photos, run, spot, command, rows_of, out):
    run(photos, save={"coco"})
    spot(photos / "later/40.png", x=140)
    spot(photos.parent / "40.png", x=160)
    inputs, coco = (photos, photos.parent / "40.png"), out / "saved/coco/annotations.json"
    run(*inputs)
    names = [annotation.image for annotation in read_annotations(coco)]
    assert [str(photos.parent / name) for name in names] == [row["image"] for row in rows_of(out)]
    assert [round(sample.truth.centre[0]) for sample in folder.load(out)] == [160, 20, 40, 60, 80, 140]

    move_points(coco, "40.png", by=7)
    command("measure", out, "--out", "measured", "--corrections", coco)
    run(*inputs)
    for results in (out, Path("measured")):
        assert [float(row["disc_x"]) for row in rows_of(results)] == [20, 40, 60, 80, 140, 167]


@pytest.mark.parametrize("saved", ["labelme", "coco", "geojson"])
def test_exports_of_photographs_with_one_name_find_their_rows(saved, tmp_path, run, spot, command, rows_of, out):
    for patient, x, grey in (("p1", 20, 200), ("p2", 40, 50), ("p3", 60, 200)):
        spot(tmp_path / "study" / patient / "right.png", x, grey)
    run(tmp_path / "study", save={saved})
    assert [round(sample.truth.centre[0]) for sample in folder.load(out)] == [20, 60]

    move_points(sorted((out / "saved").rglob("*json"))[-1], "p3/right.png", by=7)
    shutil.move(out / "saved", "graded")
    command("measure", out, "--out", "measured", "--corrections", f"graded/{saved}")
    assert [row["disc_x"] for row in rows_of(Path("measured"))] == ["20.0", "", "67.0"]

    shutil.move("graded", out / "saved")
    shutil.rmtree(out / "masks/p3")
    lines = (out / "results.csv").read_text().replace("masks/p3/right.png.png", "").splitlines()
    (out / "results.csv").write_text("\n".join(line for line in lines if "p1/right" not in line))
    assert [round(sample.truth.centre[0]) for sample in folder.load(out)] == [67]
