"""A report reads only what runs recorded."""

import shutil

from odexp.cli.main import main
from tests.support import PROJECT, SMALL


def contents(path):
    return {file.relative_to(path): file.read_bytes() for file in path.rglob("*") if file.is_file()}


def test_the_report_is_the_same_whatever_the_config_folder_holds(working_folder, capsys):
    shipped = (PROJECT / "conf/detector/structured_forest.yaml").read_text("utf-8")
    (working_folder / "conf/detector").mkdir(parents=True)
    (working_folder / "conf/detector/structured_forest.yaml").write_text(shipped.replace("depth: 64", "depth: 3"))
    assert main(["detector=structured_forest,walter", *SMALL, "engine=serial"]) == 0
    assert main(["report", "--out", "with"]) == 0
    shutil.rmtree(working_folder / "conf")
    assert main(["report", "--out", "without"]) == 0

    assert contents(working_folder / "with") == contents(working_folder / "without")
    assert "was passed over. It departs from the shipped settings: max_depth=3." in capsys.readouterr().out
    assert not (working_folder / "with/fan/table4.csv").exists()
    assert "It departs from the shipped settings: max_depth=3." in (working_folder / "with/index.html").read_text(
        "utf-8"
    )
