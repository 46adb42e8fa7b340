"""`odexp agreement`, from a predictions folder and a grader's table as people write it."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.metrics import roc_auc_score

from odexp.cli.main import main
from odexp.detectors.detection import Detection
from odexp.imaging.photograph import as_photograph
from odexp.imaging.shapes import circle
from odexp.prediction.folder import write_predictions
from odexp.reports.agreement import build

# Each disc is 40 px high, so odexp's ratios are 0.3, 0.4, 0.5, 0.6, 0.7 and 0.8. The seventh photograph has no disc.
GRADES = [0.3, 0.3, 0.5, 0.4, 0.65, 0.85]
DIFFERENCES = np.array([0, 0.1, 0, 0.2, 0.05, -0.05])


@pytest.fixture
def figures(tmp_path, monkeypatch):
    """Makes the predictions folder, and collects the figures in place of saving them, which is slow."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    answers = []
    for index in range(7):
        Image.new("RGB", (100, 80), (30 * index, 60, 20)).save(f"eye{index}.png")
        found = Detection(disc=circle((50.5, 40.5), 20), cup=circle((50.5, 40.5), 6 + 2 * index))
        answers.append((as_photograph(tmp_path / f"eye{index}.png"), found if index < 6 else Detection()))
    write_predictions(tmp_path / "results", answers)
    made = []

    def collect(figure, _provenance):
        made.append(figure)
        return b"png", b"pdf"

    monkeypatch.setattr(build, "as_png_and_pdf", collect)
    return made


def agree(tmp_path, text, *options, status=0):
    (tmp_path / "grades.csv").write_text(text, "utf-8")
    assert main(["agreement", "results", "grades.csv", "--out", "out", *options]) == status
    return pd.read_csv("out/agreement.csv", index_col="measure") if status == 0 else None


def table(heading="vcdr", values=GRADES):
    return f"image,{heading}\n" + "".join(f"eye{index}.png,{value}\n" for index, value in enumerate(values))


def test_the_statistics_the_worst_cases_and_what_was_left_out(tmp_path, figures, capsys):
    found = agree(tmp_path, table(values=[*GRADES, 0.5]) + "elsewhere.png,0.2\n").loc["vcdr"]
    assert found[["n", "n_unmeasured", "bias", "mae"]].tolist() == pytest.approx([6, 1, 0.05, 0.4 / 6])
    assert found["loa_upper"] == pytest.approx(0.05 + 1.96 * DIFFERENCES.std(ddof=1))
    assert pd.read_csv("out/pairs.csv")["vcdr_difference"][:6].tolist() == pytest.approx(DIFFERENCES)
    printed = capsys.readouterr().out
    assert "only the grader measured them: 1" in printed and "'elsewhere.png' on line 9" in printed

    plots, worst = figures
    assert np.asarray(plots.axes[0].collections[0].get_offsets())[:, 1] == pytest.approx(DIFFERENCES)
    assert worst.axes[0].get_title().endswith("eye3.png\nodexp 0.600, grader 0.400")
    assert worst.axes[0].images[0].get_array()[160, 160].tolist() == [90, 60, 20]
    assert len(worst.axes[0].lines) == 2


def test_the_page_and_its_figures_are_written(tmp_path, figures, monkeypatch):
    from odexp.reports.rendering.figures import as_png_and_pdf

    monkeypatch.setattr(build, "as_png_and_pdf", as_png_and_pdf)
    for gone in ("eye3.png", "results/masks/eye1.png.png"):
        (tmp_path / gone).unlink()
    agree(tmp_path, table("vcdr,<script>"))
    page = (tmp_path / "out/index.html").read_text("utf-8")
    assert "<script" not in page and "&lt;script&gt;" in page
    for name in ("vcdr", "vcdr_worst"):
        assert f'<img src="{name}.png"' in page
        assert Image.open(f"out/{name}.png").width == 1400
        assert (tmp_path / f"out/{name}.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (table("Vertical cup-to-disc ratio"), []),
        (table("CDR").replace(".png", "").replace(",", ";").replace(".", ","), []),
        (table() + "eye0.png,0.3\n", []),
        (table("vcdr,Second grader", [f"0.1,{value}" for value in GRADES]), ["--measure", "vcdr=Second grader"]),
    ],
)
def test_other_ways_to_write_the_table_give_the_same_bias(tmp_path, figures, text, options):
    assert agree(tmp_path, text, *options)["bias"].to_dict() == pytest.approx({"vcdr": 0.05})


def test_any_measurement_is_compared_on_the_rows_that_have_it(tmp_path, figures):
    found = agree(tmp_path, "image,disc height (px),vcdr\neye0,42,\neye1,44,0.3\neye2,NA,0.3\n")
    assert found["bias"].to_dict() == pytest.approx({"vcdr": 0.15, "disc_height": -3})


def test_patients_are_the_unit_whichever_table_names_them(tmp_path, figures):
    patients = ["P 1", "p\u00a01", "=2", "=2", "3", "3"]
    found = agree(tmp_path, table("vcdr,patient", map("{},{}".format, GRADES, patients))).loc["vcdr"]
    by_patient = pd.Series(DIFFERENCES.reshape(3, 2).mean(axis=1))
    assert found[["n_patients", "bias_high"]].tolist() == pytest.approx([3, 0.05 + 4.302653 * by_patient.sem()])
    assert pd.read_csv("out/pairs.csv")["patient"][2] == "'=2"

    results = pd.read_csv("results/results.csv").assign(patient=[*patients, "4"])
    results.to_csv("results/results.csv", index=False)
    pd.testing.assert_series_equal(agree(tmp_path, table()).loc["vcdr"], found)


def test_diagnoses_give_roc_curves_with_or_without_grades(tmp_path, figures):
    diagnoses = ["normal", "suspect", "Glaucoma", "normal", "normal", "glaucoma"]
    text = table("vcdr,diagnosis", map("{},{}".format, GRADES, diagnoses))
    found = agree(tmp_path, text, "--positive", "glaucoma").loc["vcdr"]
    is_positive = [0, 0, 1, 0, 0, 1]
    areas = [roc_auc_score(is_positive, range(6)), roc_auc_score(is_positive, GRADES)]
    assert found[["auc", "grader_auc"]].tolist() == pytest.approx(areas)
    assert agree(tmp_path, table("glaucoma", is_positive))["auc"].tolist() == pytest.approx(areas[:1])
    assert not (tmp_path / "out/vcdr.png").exists()


def test_a_narrow_rim_counts_as_a_sign_of_disease(tmp_path, figures):
    found = agree(tmp_path, table("inferior rim,glaucoma", ["14,no", "12,no", "10,no", "8,yes", "6,yes"]))
    assert found.loc["rim_inferior", ["auc", "grader_auc"]].tolist() == [1, 1]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (table(values=[0.3, 45]), [], "line 3, vcdr: 45 is not a ratio from 0 to 1"),
        (table("disc_width", [40, -999]), [], "line 3, disc_width: -999 is not a size"),
        (table(values=[0.3, "0.4-0.5"]), [], "line 3, vcdr: '0.4-0.5' is not a number"),
        (table() + "eye0.png,0.5\n", [], "line 8: 'eye0.png' was graded differently on line 2"),
        (table("grade"), [], "no column to compare"),
        (table(), ["--measure", "vcdr=other"], "no column 'other'"),
        (table(), ["--measure", "ratio=vcdr"], "'ratio' is not one of vcdr"),
        ("image,vcdr\nother.png,0.3\n", [], "no row is of a photograph in"),
        ("image,vcdr\neye6.png,0.3\n", [], "no photograph has both"),
        (table("diagnosis", [1, 2]), [], "line 3: does the diagnosis '2' count as disease?"),
        (table("diagnosis", ["POAG", "none seen"]), ["--positive", "PAOG"], "no paired row has the diagnosis 'paog'"),
    ],
)
def test_a_table_that_could_be_misread_is_refused(tmp_path, figures, capsys, text, options, message):
    agree(tmp_path, text, *options, status=2)
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_the_users_files_are_kept(tmp_path, figures, capsys):
    agree(tmp_path, table())
    (tmp_path / "out/pairs.csv").write_text("my notes")
    (tmp_path / "out/agreement.csv").write_text(table(values=[0.1] * 6))
    assert main(["agreement", "results", "out/agreement.csv", "--out", "out"]) == 0
    assert (tmp_path / "out/pairs.csv").read_text() == "my notes"
    assert (tmp_path / "out/agreement.csv").read_text() == table(values=[0.1] * 6)
    assert pd.read_csv("out/agreement.new.csv")["bias"][0] == pytest.approx(0.45)
    assert "the new version is agreement.new.csv" in capsys.readouterr().out
