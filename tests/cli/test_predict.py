import csv
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import cv2
import numpy as np
import pydicom
import pytest
from PIL import Image
from skimage import data

from odexp.core import storage
from odexp.detectors.correlation import CorrelationLocator

RETINA = cv2.resize(data.retina(), (600, 600), interpolation=cv2.INTER_AREA)[40:560]
DISC = (96, 232)
COMMAND = [sys.executable, "-m", "odexp", "predict"]


def odexp_predict(*words):
    return subprocess.run([*COMMAND, *words], capture_output=True, encoding="utf-8")


def rows_of(folder):
    with (folder / "results.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def photos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    storage.save(CorrelationLocator().fit([]), tmp_path / "locator.odexp")
    (tmp_path / "photos").mkdir()
    Image.fromarray(RETINA).save(tmp_path / "photos/a.png")
    return tmp_path / "photos"


def test_the_shipped_model_gives_every_encoding_the_plain_files_disc(photos, tmp_path):
    exif = Image.Exif()
    exif[274] = 6
    Image.fromarray(np.rot90(RETINA)).save(photos / "Müller (1), v2.JPG", quality=95, exif=exif)
    for name in ("a.tif", "a.bmp", "a.ppm"):
        Image.fromarray(RETINA).save(photos / name)
    Image.fromarray(RETINA).save(photos / "a.webp", quality=95)
    Image.fromarray(RETINA).convert("RGBA").save(photos / "alpha.png")
    Image.fromarray(RETINA[..., 1]).save(photos / "red-free.png")
    cv2.imwrite(str(photos / "deep.png"), RETINA[..., ::-1] * np.uint16(16))
    dicom = pydicom.Dataset()
    dicom.PatientName, dicom.SOPClassUID = "Secret^Name", pydicom.uid.OphthalmicPhotography8BitImageStorage
    dicom.set_pixel_data(np.asarray(Image.fromarray(RETINA).convert("YCbCr")), "YBR_FULL", 8)
    dicom.save_as(photos / "IM0001", enforce_file_format=True)

    done = odexp_predict("photos", "--out", "out")
    assert done.returncode == 0, done.stderr
    rows = rows_of(tmp_path / "out")
    discs = {Path(row["image"]).name: np.asarray(Image.open(tmp_path / "out" / row["mask"])) > 0 for row in rows}
    plain = discs["a.png"]
    assert len(discs) == 10
    assert plain[DISC[::-1]]
    for name, disc in discs.items():
        assert (disc & plain).sum() / (disc | plain).sum() > (0.85 if name == "red-free.png" else 0.96), name
    assert not [path for path in tmp_path.glob("out/**/*.*") if b"Secret" in path.read_bytes()]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["locator.odexp", "out", "photos"]


def test_bad_files_get_rows_and_status_1_and_nothing_heavy_is_loaded(photos, tmp_path):
    (photos / "cut.png").write_bytes((photos / "a.png").read_bytes()[:9000])
    (photos / "huge.ppm").write_bytes(b"P6 40000 40000 255\n")
    (photos / "notes.txt").write_text("left eye")
    words = ["predict", "photos", "--out", "out", "--model", "locator.odexp"]
    done = subprocess.run([sys.executable, "-X", "importtime", "-m", "odexp", *words], capture_output=True, text=True)
    assert done.returncode == 1
    assert "Passed over 1 file" in done.stdout
    assert "1 ok, 0 ungradable, 0 no_disc, 2 error" in done.stdout
    found, cut, huge = rows_of(tmp_path / "out")
    assert found["image"] == str(photos / "a.png")
    assert (float(found["disc_x"]), float(found["disc_y"])) == pytest.approx(DISC, abs=30)
    assert "cut short" in cut["message"]
    assert "150 megapixels" in huge["message"]
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "numpy" in loaded
    assert not loaded & {"sklearn", "scipy", "pandas", "hydra", "mlflow", "numba", "matplotlib", "torch", "pydicom"}


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["nowhere"], "no such file or folder"),
        (["empty"], "no photographs there"),
        (["photos", "--model", "photos/a.png"], "can't be loaded"),
    ],
)
def test_a_wrong_call_gets_status_2_and_writes_nothing(words, cause, photos, tmp_path):
    (tmp_path / "empty").mkdir()
    done = odexp_predict(*words, "--out", "out")
    assert done.returncode == 2
    assert cause in done.stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.skipif(os.name != "posix", reason="sends signals")
def test_after_ctrl_c_and_a_kill_the_same_command_completes_the_batch(photos, tmp_path):
    Image.fromarray(RETINA).save(tmp_path / "one.jpg")
    for index in range(80):
        (photos / f"b{index:03}.jpg").symlink_to(tmp_path / "one.jpg")
    words, table, finished = ["photos", "--out", "out", "--model", "locator.odexp"], tmp_path / "out/results.csv", 0
    for stop, status in ((signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL)):
        # A test run in the background would pass on that Ctrl-C is ignored.
        process = subprocess.Popen([*COMMAND, *words], preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
        while process.poll() is None and not (table.exists() and table.read_bytes().count(b"\n") > finished + 2):
            time.sleep(0.002)
        process.send_signal(stop)
        assert process.wait() == status
        before, finished = finished, len(rows_of(table.parent))
        assert before < finished < 81
    first = (tmp_path / "out/thumbnails/a.png.jpg").stat().st_mtime_ns

    assert odexp_predict(*words).returncode == 0
    rows = rows_of(table.parent)
    assert [row["image"] for row in rows] == sorted(map(str, photos.iterdir()))
    assert len({(row["status"], row["disc_x"]) for row in rows[1:]}) == 1
    assert (tmp_path / "out/thumbnails/a.png.jpg").stat().st_mtime_ns == first
    assert not (tmp_path / "out/earlier").exists()


def test_a_model_that_answers_with_pixels_needs_its_module_named_and_keeps_its_holes(photos, tmp_path):
    (tmp_path / "ring.py").write_text(
        "import numpy as np\n"
        "from odexp import Detection, Detector\n"
        "class Ring(Detector):\n"
        "    def detect(self, sample):\n"
        "        return Detection.from_mask(np.pad(np.zeros((2, 2), bool), 3, constant_values=True))\n"
    )
    save = "import ring, pathlib; from odexp.core import storage; storage.save(ring.Ring(), pathlib.Path('ring.odexp'))"
    subprocess.run([sys.executable, "-c", save], check=True)
    refused = odexp_predict("photos", "--out", "out", "--model", "ring.odexp")
    assert (refused.returncode, "--import ring" in refused.stderr) == (2, True)
    assert odexp_predict("photos", "--out", "out", "--model", "ring.odexp", "--import", "ring").returncode == 0
    assert rows_of(tmp_path / "out")[0]["disc_area"] == "60"
    assert np.count_nonzero(Image.open(tmp_path / "out/masks/a.png.png")) == 60
