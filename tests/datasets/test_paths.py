from types import SimpleNamespace

import pytest

from odexp.core.errors import InputError
from odexp.datasets.files import files_in
from odexp.datasets.paths import PathIndex
from odexp.prediction.inputs import find_inputs


def matches(paths, names):
    found = PathIndex(paths).match([SimpleNamespace(image=name, where="here") for name in names])
    return {paths[index]: [item.image for item in items] for index, items in found.items()}


def test_a_name_from_another_split_is_another_photograph():
    assert matches(["/data/test/images/1.jpg"], ["/old/train/images/1.jpg"]) == {}
    with pytest.raises(InputError, match="there is no file"):
        PathIndex(["/data/test/images/1.jpg"]).find(r"C:\train\images\1.jpg", "here")


def test_case_counts_only_where_it_tells_two_files_apart():
    assert matches(["/a.png", "/A.png", "/b.png"], ["A.png", "B.PNG"]) == {"/A.png": ["A.png"], "/b.png": ["B.PNG"]}


def test_several_rows_may_name_one_photograph():
    assert matches(["/p/007.jpg"], ["7", "007.jpg", "8"]) == {"/p/007.jpg": ["7", "007.jpg"]}


def test_datasets_and_predictions_see_the_same_files(files):
    for name in ("a.jpg", ".ipynb_checkpoints/a-checkpoint.jpg", "__MACOSX/a.jpg", "@eaDir/a.jpg/thumb.jpg", "b/c.png"):
        files.photograph(name)
    expected = [files.root / "a.jpg", files.root / "b/c.png"]
    assert files_in(files.root) == expected
    assert find_inputs([files.root]).images == list(map(str, expected))
