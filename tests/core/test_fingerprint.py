import ast
import hashlib
import importlib
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

import odexp
from odexp.core import fingerprint as fingerprints
from odexp.core import source, storage
from odexp.core.fingerprint import code_fingerprint, fingerprint, named_files


def test_values_that_differ_have_different_fingerprints():
    zeros = np.zeros(4, np.uint8)
    values = [1, 1.0, "1", True, None, [1], [[1]], [1, 1], b"1", zeros, zeros.reshape(2, 2), zeros.view(np.int8)]
    assert len({fingerprint(value) for value in values}) == len(values)


def test_plain_values_keep_the_digest_that_stored_runs_hold():
    table = {"b": [True], "a": np.arange(6, dtype="i4").reshape(2, 3).T}
    assert (
        fingerprint(1, 2.5, "a", None, b"x", table, np.array(1.5), np.zeros((0, 2)))
        == "7374c02ef47c402453935f363548875d"
    )


@pytest.fixture
def lab(folder, monkeypatch):
    """A working folder whose modules can be imported, and are forgotten afterwards."""
    monkeypatch.chdir(folder.path)
    monkeypatch.syspath_prepend(folder.path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield folder
    for name in [name for name in sys.modules if name.startswith("lab")]:
        del sys.modules[name]


@pytest.mark.parametrize(
    "line", ["from lab.constants import SIZE", "import os, lab.constants as c", "from . import (\n  a,\n  constants)"]
)
def test_code_fingerprint_follows_imports_and_nothing_else(lab, line):
    lab.write("lab/method.py", f'"""\nimport lab.unrelated\n"""\ndef stage():\n    {line}\n')
    lab.write("lab/constants.py", "SIZE = 1")
    first = code_fingerprint("lab.method")
    lab.write("lab/unrelated.py", "SIZE = 2")
    lab.write("lab/constants.py", '"""Sizes."""\r\n\r\n# It\'s one.\r\nSIZE = 1  # "pixels"\r\n"""The side."""\r\n')
    assert code_fingerprint("lab.method") == first
    lab.write("lab/constants.py", "SIZE = 2")
    assert code_fingerprint("lab.method") != first


def test_old_code_that_is_still_loaded_is_not_taken_for_the_new_code(lab, monkeypatch):
    lab.write("lab_method.py", "import lab_helper")
    lab.write("elsewhere/lab_helper.py", "SIZE = 1")
    monkeypatch.syspath_prepend(lab.path / "elsewhere")
    before = code_fingerprint("lab_method")
    lab.write("elsewhere/lab_helper.py", "SIZE = 2")
    edited = code_fingerprint("lab_method")
    importlib.reload(sys.modules["lab_helper"])
    reloaded = code_fingerprint("lab_method")
    assert len({before, edited, reloaded}) == 3
    program = "import sys; sys.path.append('elsewhere'); from odexp.core.source import code_fingerprint as f"
    assert lab.python(f"{program}; print(f('lab_method'))").strip() == reloaded


def test_a_class_that_is_typed_again_in_a_notebook_has_a_new_fingerprint(lab):
    cell = sys.modules["lab_notebook"] = type(sys)("lab_notebook")
    digests = []
    for body in ("return 1", "return 1  # the same", "return 2"):
        exec(f"class Method:\n    def detect(self):\n        {body}", vars(cell))
        digests.append(code_fingerprint("lab_notebook"))
    assert digests[0] == digests[1] != digests[2]


@pytest.mark.parametrize(
    "template", ['x = "# N"', 'f(\n"""N"""\n)', 'x = \\\n"N"', '"N".join(x)', 'x = """\n\n#N"""', 'f"{d["#"] + N}"']
)
def test_what_only_looks_like_a_comment_or_docstring_counts(template):
    assert source.split_code(template.replace("N", "1")) != source.split_code(template.replace("N", "2"))


def test_the_strings_that_count_are_those_that_pythons_parser_finds():
    for path in Path(odexp.__file__).parent.glob("detectors/**/*.py"):
        text = path.read_text("utf-8")
        lines = text.splitlines()
        for node in ast.walk(ast.parse(text)):
            if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
                lines[node.lineno - 1 : node.end_lineno] = [""] * (node.end_lineno - node.lineno + 1)
        code, strings = source.split_code(text)
        assert (code, strings) == source.split_code("\n".join(lines))
        assert code.count("$") == len(strings) and "#" not in code


@pytest.mark.parametrize("name", ["opencv_python", "opencv_contrib_python_headless", "onnxruntime_gpu"])
def test_a_librarys_version_counts_under_any_of_its_names(tmp_path, monkeypatch, name):
    (tmp_path / f"{name}-99.1.dist-info").mkdir()
    monkeypatch.setattr(sys, "path", [str(tmp_path)])
    assert source._library_versions.__wrapped__() == [f"{name.partition('_')[0]} 99.1"]


@dataclass(kw_only=True, eq=False)
class Weighted(odexp.Detector):
    weights: object = None


@pytest.mark.parametrize(
    "weights", ["nets/a.bin", Path("nets/a.bin"), ["x", "nets/a.bin"], "nets", {"k": Weighted(weights="./nets/")}]
)
def test_an_estimators_fingerprint_follows_the_files_that_it_names(lab, weights):
    digests = []
    for content in "112":
        lab.write("nets/a.bin", content)
        digests.append(fingerprint(Weighted(weights=weights)))
    assert digests[0] == digests[1] != digests[2]


def test_words_and_wide_folders_name_no_files(lab, monkeypatch):
    assert named_files([".", "", "..", "/", "~", "mean", "a\0b", "x" * 5000, "~nobody-has-this-name"]) == []
    monkeypatch.setattr(fingerprints, "_MAX_FOLDER_ENTRIES", 1)
    with pytest.warns(UserWarning, match="conf has over 1 entries"):
        assert named_files(["conf"]) == []


def test_a_settled_file_is_read_once(lab, monkeypatch):
    monkeypatch.setattr(fingerprints, "CLOCK_TICK", -1)
    lab.write("weights.bin", "1")
    assert named_files(["weights.bin"]) == [hashlib.sha256(b"1").hexdigest()[:32]]
    monkeypatch.setattr(hashlib, "file_digest", None)
    assert named_files([lab.path / "weights.bin"]) == [hashlib.sha256(b"1").hexdigest()[:32]]


def test_a_models_fingerprint_follows_what_it_learnt_and_survives_loading(tmp_path):
    from sklearn.tree import DecisionTreeRegressor

    digests = []
    for target in (1, 1, 2):
        model = Weighted()
        model.tree_ = DecisionTreeRegressor(random_state=0).fit([[0], [1]], [0, target])
        model.table_ = {None: 1, "a": np.ones(2, bool)}
        storage.save(model, tmp_path / "model")
        digests.append(fingerprint(storage.load(tmp_path / "model")))
    assert digests[0] == digests[1] != digests[2]
