from pathlib import Path

import pydicom
import pytest

from odexp.prediction.result import COLUMNS


def test_a_tables_columns_are_carried_as_text(photos, command, rows_of, out):
    text = "File name;Patient ID;refraction;note;vcdr\n"
    text += "60.png;007;-1,25;=1+1;NA\nphotos/20;007;+0,5;a,b;0,3\ngone.png;8;;;\n"
    Path("cohort.csv").write_text(text)
    assert command("predict", "cohort.csv", "--out", out)[0] == 1
    rows = rows_of(out)
    assert list(rows[0]) == [*COLUMNS, "Patient ID", "refraction", "note", "given_vcdr"]
    assert [row["disc_x"] for row in rows] == ["60.0", "20.0", ""]
    carried = [list(row.values())[-4:] for row in rows]
    assert carried == [["007", "-1,25", "'=1+1", "NA"], ["007", "+0,5", "a,b", "0,3"], ["8", "", "", ""]]

    Path("cohort.csv").write_text(text.replace("007", "009"))
    assert "Keeping 2 finished" in command("predict", "cohort.csv", "--out", out)[1]
    assert rows_of(out)[0]["Patient ID"] == "009"
    command("measure", out, "--out", "again")
    assert rows_of(Path("again")) == rows_of(out)
    assert not (out / "earlier").exists()


def test_each_visit_of_a_patient_gets_the_asymmetry_between_the_eyes(photos, command, correct, rows_of, out):
    lines = ["image,patient,visit,eye", "20.png,P1,1,OD", "40.png,p1,1,o.s.", "60.png,P1,2,OD", "80.png,,1,OD"]
    (photos / "cohort.csv").write_text("\n".join(lines))
    command("predict", photos / "cohort.csv", "--out", out)
    correct(out / "masks/20.png.png")
    command("measure", out, "--out", "again")
    first, second = rows_of(Path("again"), "patients.csv")
    spot_area = float(rows_of(out)[1]["disc_area"])
    assert (first["visit"], first["photographs"], first["right_vcdr"], first["vcdr_asymmetry"]) == ("1", "2", "0.4", "")
    assert float(first["disc_area_asymmetry"]) == 600 - spot_area
    assert (second["right_photographs"], second["left_photographs"], second["disc_area_asymmetry"]) == ("1", "0", "")


def test_a_photograph_with_two_patients_is_refused(photos, command, out):
    Path("cohort.csv").write_text("image,patient\nphotos/20.png,1\nphotos/20.png,2\n")
    status, said = command("predict", "cohort.csv", "--out", out)
    assert status == 2
    assert "line 3: photos/20.png is already listed" in said


def test_wildcards_that_the_shell_left_are_expanded(photos, spot, command, rows_of, out):
    spot(photos / "[x]/21.png", 21)
    assert command("predict", "photos/?0.png", "photos/[x]/*.png", "--out", out, "--workers", "1")[0] == 0
    assert [float(row["disc_x"]) for row in rows_of(out)] == [20, 40, 60, 80, 21]


@pytest.mark.parametrize("words", [("--workers", "0"), ("--mm-per-pixel", "6.5"), ("--save", "labelme,cvat")])
def test_an_impossible_option_is_refused(words, photos, command, out):
    with pytest.raises(SystemExit, match="2"):
        command("predict", photos, "--out", out, *words)


def test_dicom_gives_the_scale_unless_the_user_does(spot, command, rows_of, out):
    dicom = pydicom.Dataset()
    dicom.SOPClassUID, dicom.PixelSpacing = pydicom.uid.OphthalmicPhotography8BitImageStorage, [0.0065, 0.0065]
    dicom.set_pixel_data(spot(), "RGB", 8)
    dicom.save_as("a.dcm", enforce_file_format=True)
    spot(Path("b.png"))
    for words, scales in (([], ["0.0065", ""]), (["--mm-per-pixel", "0,01"], ["0.01", "0.01"])):
        command("predict", "a.dcm", "b.png", "--out", out, *words)
        assert [row["mm_per_pixel"] for row in rows_of(out)] == scales


def test_a_heading_that_reads_as_one_of_ours_leaves_the_results_readable(photos, command, rows_of, out):
    Path("cohort.csv").write_text("image,Disc X (px),Cup area\nphotos/60.png,58,300\n")
    command("predict", "cohort.csv", "--out", out)
    assert command("measure", out, "--out", "again")[0] == 0
    (row,) = rows_of(Path("again"))
    assert (row["disc_x"], row["given_Disc X (px)"], row["given_Cup area"]) == ("60.0", "58", "300")


def test_a_mask_never_stands_in_for_a_listed_photograph(photos, command, rows_of, out):
    Path("cohort.csv").write_text("image\n20.PNG\n40.png\n")
    assert command("predict", "cohort.csv", "--out", out, "--no-thumbnails")[0] == 0
    (photos / "40.png").unlink()
    command("predict", "cohort.csv", "--out", "again")
    assert [row["status"] for row in rows_of(Path("again"))] == ["ok", "error"]
