import shutil
import subprocess

import pandas as pd
import pytest

from odexp.reports.build import write_report

HOSTILE = r"=1+1 <script>&$\undefined{$ 100% #_^~[é ą 中]"


@pytest.fixture
def hostile_report(store, add, tmp_path):
    where = {"tags": {"dataset": "folder"}, "params": {"dataset.path": f"/data/{HOSTILE}"}}
    add(**where), add(changes={"n_trees": 2}, **where)
    add(HOSTILE, tags=where["tags"] | {"external": "true"}, params=where["params"])
    write_report(store, tmp_path)
    return tmp_path


def test_users_text_stays_text(hostile_report):
    page = (hostile_report / "index.html").read_text("utf-8")
    assert "<script" not in page
    assert "&lt;script&gt;" in page
    assert f"'{HOSTILE} (external)" in pd.read_csv(hostile_report / "leaderboard/table.csv")["method"].tolist()
    assert (hostile_report / "fan/fig10.pdf").exists()  # as a formula, the dataset's name would not parse


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_every_table_compiles(hostile_report):
    inputs = "".join(rf"\input{{{path.as_posix()}}}" for path in hostile_report.glob("*/*.tex"))
    (hostile_report / "all.tex").write_text(rf"\documentclass{{article}}\begin{{document}}{inputs}\end{{document}}")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "all.tex"]
    done = subprocess.run(command, cwd=hostile_report, capture_output=True, errors="replace")
    assert done.returncode == 0, done.stdout
    assert (hostile_report / "all.pdf").exists()


def test_every_csv_row_names_its_source_and_dataset(store, add, tmp_path):
    add()
    write_report(store, tmp_path)
    assert pd.read_csv(tmp_path / "fan/table4.csv")[["source", "dataset", "Crops", "AOL"]].values.tolist() == [
        ["measured", "drions", "automatic", pytest.approx(0.6)],
        ["measured", "drions", "corrected", pytest.approx(0.61)],
        ["published", "MESSIDOR", "corrected", 0.8636],
        ["published", "DRIONS", "corrected", 0.8473],
        ["published", "ONHSD", "corrected", 0.8346],
    ]


def test_a_partial_table_says_so_in_every_file(store, add, tmp_path):
    add()
    write_report(store, tmp_path)
    for name in ("index.html", "fan/table5.csv", "fan/table5.tex"):
        assert "PARTIAL: no run for morales, walter." in (tmp_path / name).read_text("utf-8")
    assert "PARTIAL" not in (tmp_path / "fan/table4.tex").read_text("utf-8")


def test_the_page_lists_the_runs_that_it_passed_over(store, add, tmp_path):
    add()
    shallow = add(changes={"max_depth": 3})
    table4 = write_report(store, tmp_path).sections[0]
    assert table4.passed_over == {"It departs from the shipped settings: max_depth=3.": [shallow]}
    assert "It departs from the shipped settings: max_depth=3." in (tmp_path / "index.html").read_text("utf-8")


def test_a_remedy_follows_the_runs_of_its_gap_and_their_times(store, add, tmp_path):
    run = add(params={"dataset.path": "/my data/DRIONS-DB", "protocol.folds": "5"}, splits=5)
    run.metrics |= {"fit_seconds": 5 * 120, "predict_seconds": 0}
    (gap,) = write_report(store, tmp_path).sections[1].gaps
    assert gap.command == (
        "odexp +experiment=fan_comparisons dataset=drions 'dataset.path=/my data/DRIONS-DB' protocol.folds=5 "
        "budget=paper"
    )
    assert gap.advice.startswith("9 runs, about 10 minutes with one worker, judging by the times of your stored runs")


def test_no_command_is_offered_for_a_table_that_the_dataset_cannot_give(store, add, tmp_path):
    add(tags={"dataset": "idrid"})
    (table8,) = (s for s in write_report(store, tmp_path, "idrid").sections if s.name == "fan/table8")
    assert [(gap.command, "two or more experts" in gap.cause) for gap in table8.gaps] == [("", True)]
