"""A report replaces and deletes only what odexp wrote and nobody has edited."""

import pytest

from odexp.core import output_folder as folder_module
from odexp.core.errors import InputError
from odexp.core.output_folder import MANIFEST, OutputFolder
from odexp.reports.build import write_report


def contents(path):
    return {file.relative_to(path).as_posix(): file.read_bytes() for file in path.rglob("*") if file.is_file()}


def write(path, command="report", **files):
    folder = OutputFolder(path, command)
    names = [folder.add(f"{name}.tex", content) for name, content in files.items()]
    folder.save()
    return names


@pytest.mark.parametrize("name", ["fan/table4.tex", "leaderboard/table.csv", "index.html"])
def test_an_edited_file_survives_a_new_version_and_a_report_without_it(store, add, tmp_path, name):
    add(), add("walter")
    write_report(store, tmp_path)
    (tmp_path / name).write_text("mine")
    add(aol=[0.2, 0.3])
    report = write_report(store, tmp_path)
    new = name.replace(".", ".new.")
    assert report.diverted == {name: new}
    assert (tmp_path / new).exists()
    assert report.page == tmp_path / new or f'href="{new}"' in report.page.read_text("utf-8")

    add("lowell", tags={"dataset": "onhsd"})
    write_report(store, tmp_path, "onhsd")
    assert (tmp_path / name).read_text() == "mine"
    assert not (tmp_path / "fan/table4.csv").exists()


def test_a_users_file_under_a_name_that_no_report_wrote_is_kept(store, add, tmp_path):
    add("walter")
    (tmp_path / "fan").mkdir()
    (tmp_path / "fan/table4.tex").write_text("mine")
    write_report(store, tmp_path), write_report(store, tmp_path)
    assert (tmp_path / "fan/table4.tex").read_text() == "mine"


def test_nothing_in_a_folder_of_release_0_1_is_touched(store, add, tmp_path):
    add()
    (tmp_path / "fan").mkdir()
    (tmp_path / "index.html").write_text('<meta name="generator" content="odexp 0.1.0">')
    for name in ("table4.tex", "table10.tex"):
        (tmp_path / "fan" / name).write_text("perhaps edited")
    before = contents(tmp_path)
    assert write_report(store, tmp_path).page == tmp_path / "index.new.html"
    assert before.items() < contents(tmp_path).items()


def test_a_name_is_used_again_once_the_user_gives_it_up(tmp_path):
    (tmp_path / "a.tex").write_text("mine")
    assert write(tmp_path, a=b"1") == ["a.new.tex"]
    (tmp_path / "a.new.tex").write_text("also mine")
    assert write(tmp_path, a=b"2") == ["a.new.new.tex"]
    (tmp_path / "a.tex").unlink()
    write(tmp_path, a=b"3")
    assert {name: text for name, text in contents(tmp_path).items() if name != MANIFEST} == {
        "a.tex": b"3",
        "a.new.tex": b"also mine",
    }


def test_a_link_is_the_users_even_to_an_unedited_file(tmp_path):
    write(tmp_path / "out", a=b"1")
    (tmp_path / "out/a.tex").rename(tmp_path / "kept.tex")
    (tmp_path / "out/a.tex").symlink_to(tmp_path / "kept.tex")
    assert write(tmp_path / "out", a=b"2") == ["a.new.tex"]
    assert (tmp_path / "out/a.tex").read_bytes() == b"1"


def test_after_an_interruption_odexp_still_knows_its_files(tmp_path, monkeypatch):
    write(tmp_path, a=b"1", b=b"1")
    replace = folder_module._replace

    def until_b(file, content):
        if file.name == "b.tex":
            raise KeyboardInterrupt
        replace(file, content)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(folder_module, "_replace", until_b)
        write(tmp_path, a=b"2", b=b"2")
    assert write(tmp_path, a=b"3", b=b"3") == ["a.tex", "b.tex"]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("index.html", "my site", "not an earlier report"),
        (MANIFEST, "{", "damaged"),
        (MANIFEST, '{"format": 3, "command": "report"}', "newer odexp"),
        (MANIFEST, '{"format": 2, "command": "agreement"}', "odexp agreement"),
        ("fan", "a file", "where a folder is needed"),
    ],
)
def test_a_folder_that_is_used_for_something_else_is_refused(store, add, tmp_path, name, text, message):
    add()
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=message):
        write_report(store, tmp_path)
    assert contents(tmp_path) == {name: text.encode()}
