"""The commands that the report prints are run as printed, and each one's notice goes away."""

import re
import shlex

import pytest

from odexp.cli.main import main
from odexp.reports.rendering import figures
from tests.reports.photographs import write_study
from tests.support import PROJECT, SMALL

_NOTICE = re.compile(r"^Missing: (.*?)\. .*\n  (odexp .*)\n  (.*)", re.MULTILINE)


@pytest.fixture
def notices(working_folder, monkeypatch, capsys):
    """Runs the report, and returns the command and the advice that it prints for each exhibit."""
    monkeypatch.setattr(figures, "as_png_and_pdf", lambda *_: (b"", b""))  # saving figures takes most of its time

    def notices():
        capsys.readouterr()
        assert main(["report", "--out", "paper"]) == 0
        found = _NOTICE.findall(capsys.readouterr().out)
        return {name.split()[0]: (command, advice) for names, command, advice in found for name in names.split(", ")}

    return notices


def fill(notices, *exhibits):
    """Run each exhibit's command. Every notice that has this command must be gone afterwards."""
    before = notices()
    for exhibit in exhibits:
        command, advice = before[exhibit]
        assert re.search(r"about \d+ (seconds|minutes|hours) with one worker, judging by", advice)
        assert main([*shlex.split(command)[1:], "engine=serial"]) == 0, command
        after = notices()
        assert not after.keys() & {name for name in before if before[name][0] == command}, command
        before = after


def test_the_gaps_of_fans_paper_are_filled_on_the_users_own_folders(working_folder, notices):
    write_study(working_folder / "my eyes", 4)
    write_study(working_folder / "other", 2, random_state=1)
    assert main(["dataset=folder", "dataset.path=other", "detector=walter", "engine=serial"]) == 0
    assert main(["dataset=folder", "dataset.path=my eyes", "detector=lowell", "engine=serial"]) == 0
    fill(notices, "fan/table4", "fan/table7", "fan/table10")


def test_the_gaps_of_zhous_paper_are_filled(notices):
    assert main(["detector=walter", *SMALL, "dataset.n_images=12", "engine=serial"]) == 0
    fill(notices, "zhou/table7", "zhou/table8", "zhou/table2", "zhou/fig7", "zhou/claims")


def test_the_ablation_the_claims_and_a_second_synthetic_dataset(notices):
    assert main(["detector=walter", *SMALL, "dataset.n_images=2", "protocol.max_splits=1", "engine=serial"]) == 0
    fill(notices, "fan/fig10", "fan/claims", "fan/table10")


def test_the_leaderboard_is_filled(working_folder, notices):
    quick = (PROJECT / "conf/budget/quick.yaml").read_text("utf-8")
    (working_folder / "conf/budget").mkdir(parents=True)
    (working_folder / "conf/budget/quick.yaml").write_text(re.sub(r"network_steps: \d+", "network_steps: 1", quick))
    assert main(["detector=walter", *SMALL, "dataset.n_images=4", "protocol.max_splits=1", "engine=serial"]) == 0
    fill(notices, "leaderboard/table")


def test_pictures_come_back_after_the_photographs_have_changed(working_folder, notices):
    write_study(working_folder / "eyes", 4)
    assert main(["dataset=folder", "dataset.path=eyes", "detector=structured_forest", "engine=serial"]) == 0
    assert "fan/fig1" not in notices()
    write_study(working_folder / "eyes", 4, random_state=1)
    fill(notices, "fan/fig1")
