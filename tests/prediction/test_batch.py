import csv
import os
import shutil
import sqlite3
import sys
import time
import tracemalloc
from contextlib import closing

import numpy as np
import pytest
from PIL import Image

from odexp.core.errors import InputError, OdexpError
from odexp.prediction.inputs import find_inputs
from odexp.prediction.journal import Journal


def rows_of(folder):
    with (folder / "results.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def positions(folder):
    """Each row's disc_x, checked against its own mask."""
    rows = rows_of(folder)
    for row in rows:
        assert np.nonzero(np.asarray(Image.open(folder / row["mask"])))[1].mean() == float(row["disc_x"])
    return [float(row["disc_x"]) for row in rows]


def test_any_name_gets_outputs_of_its_own(tmp_path, run, spot, out):
    names = ["Müller (1), v2.JPG", "a.1.png", "a.2.png", "a.jpg", "a.png", "l/a.png", "r/a.png", "=SUM(1+1).png"]
    names += ["100% #1 &amp; $cards.png", "x" * 250 + ".png"]
    if sys.platform == "linux":
        names += ["A.PNG", '"><script>alert(1)<b>.png', "two\nlines.png"]
    paths = [tmp_path / "photos" / name for name in names]
    for index, path in enumerate(paths):
        spot(path, 20 + index)
    run(*paths, paths[0])
    assert [row["image"] for row in rows_of(out)] == list(map(str, paths))
    assert positions(out) == [20 + index for index in range(len(paths))]
    assert len({row["mask"].lower() for row in rows_of(out)}) == len(paths)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_name_that_is_not_utf8_is_answered_once(tmp_path, run, spot, out):
    spot(tmp_path / "photos" / os.fsdecode(b"M\xfcller.png"))
    run(tmp_path / "photos")
    assert run(tmp_path / "photos") == ([], "Keeping 1 finished row(s).")
    assert positions(out) == [40]


def test_faults_get_rows(photos, run, spot, out):
    spot(photos / "90.png", grey=120)
    spot(photos / "blank.png", grey=0)
    spot(photos / "dazzling.png", grey=255)
    (photos / "empty.jpg").touch()
    run(photos, photos / "gone.png")
    assert [(row["status"], row["message"]) for row in rows_of(out)[4:]] == [
        ("ok", ""),
        ("no_disc", "no optic disc was found"),
        ("error", "RuntimeError('dazzled')"),
        ("error", "the file is empty"),
        ("error", "can't be read: No such file or directory"),
    ]
    assert run(photos)[0] == ["dazzling.png", "empty.jpg"]
    assert not (out / "earlier").exists()


def test_folders_are_searched_and_other_files_counted(photos, spot):
    spot(photos / "deep/er/IM0001")
    (photos / "deep/loop").symlink_to(photos)
    for name in ("notes.txt", "deep/more.TXT", "._20.png", "README"):
        (photos / name).write_text("BMI: 23")
    inputs = find_inputs([photos / "deep/.."])
    assert inputs.images == [str(photos / n) for n in ("20.png", "40.png", "60.png", "80.png", "deep/er/IM0001")]
    assert inputs.passed_over == {".txt": 2, "hidden": 1, "without an ending": 1}


def test_an_interrupted_batch_keeps_its_rows_and_is_completed(photos, run, out):
    with pytest.raises(KeyboardInterrupt):
        run(photos, stop_after=2)
    assert positions(out) == [20, 40]
    assert run(photos)[0] == ["60.png", "80.png"]
    assert positions(out) == [20, 40, 60, 80]
    assert run(photos)[0] == []


def test_only_new_or_changed_files_and_lost_masks_are_done_again(photos, run, spot, out):
    run(photos)
    before = (photos / "40.png").stat()
    time.sleep(0.02)
    spot(photos / "40.png", 45)
    os.utime(photos / "40.png", ns=(before.st_atime_ns, before.st_mtime_ns))
    spot(photos / "10.png", 15)
    (out / "masks/80.png.png").unlink()
    assert run(photos)[0] == ["10.png", "40.png", "80.png"]
    assert positions(out) == [15, 20, 45, 60, 80]
    assert positions(out / "earlier/1") == [40]


def test_another_model_or_option_serves_no_old_row(photos, run, model, out):
    run(photos, masks=False)
    assert not (out / "masks").exists()
    assert [row["mask"] for row in rows_of(out)] == [""] * 4
    run(photos)
    assert positions(out) == [20, 40, 60, 80]
    run(photos, model=type(model)(level=220))
    assert [row["status"] for row in rows_of(out)] == ["no_disc"] * 4
    assert positions(out / "earlier/1") == [20, 40, 60, 80]


def test_a_different_batch_sets_the_last_aside_and_says_so(photos, run, spot, tmp_path, out):
    run(photos)
    spot(tmp_path / "others/20.png", 99)
    _, said = run(tmp_path / "others")
    assert positions(out) == [99]
    assert positions(out / "earlier/1") == [20, 40, 60, 80]
    assert "4 earlier" in said
    assert str(out / "earlier/1") in said


@pytest.mark.parametrize(
    "edit",
    [
        lambda lines: [line.replace(b",ok,,", b",ok,checked,") for line in lines],
        lambda lines: lines[:2] + lines[3:],
        lambda lines: lines[:-1],
        lambda lines: lines[:1] + lines[:0:-1],
    ],
    ids=["a cell", "a deleted row", "the last row deleted", "sorted"],
)
def test_an_edited_table_is_kept(edit, photos, run, out):
    run(photos)
    edited = b"".join(edit((out / "results.csv").read_bytes().splitlines(keepends=True)))
    (out / "results.csv").write_bytes(edited)
    assert "edited" in run(photos)[1]
    assert (out / "earlier/1/results.csv").read_bytes() == edited
    assert positions(out) == [20, 40, 60, 80]


@pytest.mark.parametrize("file", ["report.html", "thumbnails/20.png.jpg", "saved/crops/20.png.png", "masks/10.png.png"])
def test_no_file_that_the_user_wrote_is_overwritten(file, photos, run, spot, out):
    run(photos, save={"crops"})
    (out / file).write_bytes(b"mine")
    (out / "masks/20.png.png").unlink()
    spot(photos / "10.png", 15)
    assert "earlier" in run(photos)[1]
    assert (out / "earlier/1" / file).read_bytes() == b"mine"


def test_a_move_a_copy_or_new_permissions_keep_every_row(photos, run, tmp_path, out):
    run(photos)
    time.sleep(0.02)
    (photos / "20.png").chmod(0o444)
    os.utime(photos / "40.png")
    assert run(photos) == ([], "Keeping 4 finished row(s).")
    for folder in (photos, out):
        shutil.copytree(folder, tmp_path / "moved" / folder.name)
    photos, out = tmp_path / "moved/photos", tmp_path / "moved/out"
    (photos / "60.png").rename(photos / "61.png")
    assert run(photos, out=out) == ([], "Keeping 4 finished row(s).")
    assert [row["image"] for row in rows_of(out)] == [str(photos / f"{x}.png") for x in (20, 40, 61, 80)]
    assert positions(out) == [20, 40, 60, 80]
    assert not (out / "earlier").exists()


def test_a_mistyped_input_changes_nothing(photos, run, spot, tmp_path, out):
    spot(tmp_path / "more/a.png", 99)
    run(photos, tmp_path / "more")
    with pytest.raises(InputError, match=r"mroe: no such file or folder\. Nothing was changed"):
        run(photos, tmp_path / "mroe")
    assert positions(out) == [20, 40, 60, 80, 99]
    assert run(photos, tmp_path / "more")[0] == []


@pytest.mark.parametrize("damage", ["overwritten", "cut", "an entry"])
def test_a_damaged_journal_is_named_with_a_remedy_that_works(damage, photos, run, correct, out):
    run(photos)
    correction, journal = correct(out / "masks/40.png.png"), out / ".odexp-journal"
    if damage == "an entry":
        with closing(sqlite3.connect(journal)) as database, database:
            database.execute("UPDATE photographs SET entry = '{' WHERE name = '60.png'")
    else:
        journal.write_bytes(b"garbage" * 999 if damage == "overwritten" else journal.read_bytes()[:5000])
    with pytest.raises(InputError, match=r"\.odexp-journal is damaged .* Delete that file"):
        run(photos)
    journal.unlink()
    run(photos)
    assert positions(out) == [20, 109.5, 60, 80]
    assert (out / "masks/40.png.png").read_bytes() == correction


def test_thumbnails_can_be_left_out_and_added_later(photos, run, out):
    run(photos, thumbnails=False)
    assert sorted(path.name for path in out.glob("[!.]*")) == ["masks", "report.html", "results.csv"]
    run(photos)
    assert len(list(out.glob("thumbnails/*.jpg"))) == 4
    assert not (out / "earlier").exists()


@pytest.mark.parametrize("inside", [".", "results"])
def test_outputs_are_never_inputs(inside, photos, run, out):
    run(photos, out=photos / inside)
    assert run(photos, out=photos / inside)[0] == []
    assert find_inputs([photos]).note() == ""
    assert len(run(photos)[0]) == 4
    with pytest.raises(InputError, match="where the results are written"):
        run(photos / inside / "masks", out=photos / inside)


@pytest.mark.parametrize("theirs", ["results.csv", "report.html", "masks/20.png.png"])
def test_other_peoples_files_are_never_overwritten(theirs, photos, run, spot, out):
    spot(out / theirs)
    before = sorted(out.rglob("*"))
    with pytest.raises(InputError, match="didn't write it"):
        run(photos)
    assert sorted(out.rglob("*")) == before


def test_a_folder_in_use_or_a_file_is_refused_as_out(photos, run, out):
    run(photos)
    with Journal.writing(out), pytest.raises(InputError, match="another `odexp predict`"):
        run(photos)
    with pytest.raises(OdexpError, match="can't be written"):
        run(photos, out=photos / "20.png/x")


def test_memory_grows_by_little_more_than_the_names(tmp_path, run, spot):
    def peak(count):
        for index in range(count):
            spot(tmp_path / f"{count}/{index}.png")
        tracemalloc.start()
        run(tmp_path / str(count), out=tmp_path / f"out{count}")
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    assert peak(150) - peak(30) < 120 * 36_000 / 4  # a quarter of the extra pictures' pixels
