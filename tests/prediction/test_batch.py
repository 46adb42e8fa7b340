import csv
import os
import sys
import time
import tracemalloc
from contextlib import closing
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pytest
from PIL import Image

from odexp.core.errors import InputError, OdexpError
from odexp.prediction.batch import Batch
from odexp.prediction.inputs import find_inputs
from odexp.prediction.journal import Journal


@pytest.fixture
def photos(tmp_path, spot):
    for x in (20, 40, 60, 80):
        spot(tmp_path / f"photos/{x}.png", x)
    return tmp_path / "photos"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def run(model, out):
    """Runs a batch, and returns the names of the files that it worked on and what it said."""

    def run(*paths, out=out, model=model, masks=True, stop_after=None):
        done, said = [], []

        def progress(entries, finished, total):
            for entry in entries:
                if len(done) == stop_after:
                    raise KeyboardInterrupt
                done.append(Path(entry.image).name)
                yield entry

        Batch(find_inputs(paths).images, out, model, "spot", masks, threads=2).run(said.append, progress)
        return done, " ".join(said)

    return run


def rows_of(folder):
    with (folder / "results.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def positions(folder):
    """Each row's disc_x, checked against its own mask."""
    rows = rows_of(folder)
    for row in rows:
        assert np.nonzero(np.asarray(Image.open(folder / row["mask"])))[1].mean() == float(row["disc_x"])
    return [float(row["disc_x"]) for row in rows]


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.titles, self.links, self.tags = [], [], set()
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.titles += [value for name, value in attrs if name == "title"]
        self.links += [unquote(value) for name, value in attrs if name in ("src", "href")]


def test_any_name_gets_outputs_of_its_own_and_stays_text(tmp_path, run, spot, out):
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
    page = Page(out / "report.html")
    assert page.titles == list(map(str, paths))
    assert not page.tags & {"script", "b"}
    assert len(page.links) == 1 + 2 * len(paths)
    assert all((out / link).is_file() for link in page.links)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_name_that_is_not_utf8_is_answered_once(tmp_path, run, spot, out):
    spot(tmp_path / "photos" / os.fsdecode(b"M\xfcller.png"))
    run(tmp_path / "photos")
    assert run(tmp_path / "photos") == ([], "Keeping 1 finished row(s).")
    assert positions(out) == [40]


def test_faults_get_rows_and_lead_the_report(photos, run, spot, out):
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
    order = [Path(title).stem for title in Page(out / "report.html").titles]
    assert order == ["dazzling", "empty", "gone", "blank", "90", "20", "40", "60", "80"]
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
    assert "2 of 4 (interrupted)" in (out / "report.html").read_text(encoding="utf-8")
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
    assert positions(out / "earlier/2") == [20, 40, 60, 80]


def test_a_different_batch_sets_the_last_aside_and_says_so(photos, run, spot, tmp_path, out):
    run(photos)
    spot(tmp_path / "others/20.png", 99)
    _, said = run(tmp_path / "others")
    assert positions(out) == [99]
    assert positions(out / "earlier/1") == [20, 40, 60, 80]
    assert "4 earlier" in said
    assert str(out / "earlier/1") in said


def test_an_edited_table_is_kept(photos, run, out):
    run(photos)
    edited = (out / "results.csv").read_bytes().replace(b",ok,,", b",ok,checked,")
    (out / "results.csv").write_bytes(edited)
    assert "edited" in run(photos)[1]
    assert (out / "earlier/1/results.csv").read_bytes() == edited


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
    with closing(Journal(out)), pytest.raises(InputError, match="another `odexp predict`"):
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
