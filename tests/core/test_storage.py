import io
import json
import sys
import zipfile
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from odexp.core import kinds, storage
from odexp.core.errors import InputError
from odexp.core.estimator import Estimator
from odexp.core.fingerprint import fingerprint
from odexp.detectors.baselines.walter import Walter
from odexp.detectors.correlation import CorrelationLocator

leaves = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.binary()
leaves |= arrays(st.sampled_from([np.uint8, np.int64, np.float32, np.bool_]), st.sampled_from([(), (0, 2), (2, 3)]))
values = st.recursive(
    leaves, lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(st.text(), inner), max_leaves=8
)


def round_trip(value):
    file = io.BytesIO()
    storage.save(value, file)
    return storage.load(file)


def crafted(content, version=1):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("content.json", json.dumps({"format_version": version, "content": content}))
    return file


@given(values)
def test_values_come_back_as_they_were(value):
    assert repr(round_trip(value)) == repr(value)
    assert fingerprint(round_trip(value)) == fingerprint(value)


def test_an_array_keeps_its_memory_order_and_can_be_changed():
    array = round_trip(np.arange(6).reshape(2, 3).T)
    assert np.isfortran(array) and array.flags.writeable and array.tolist() == [[0, 3], [1, 4], [2, 5]]


def test_a_scikit_learn_model_is_stored_without_pickle():
    from sklearn.ensemble import RandomForestRegressor

    x = np.random.default_rng(0).random((20, 3))
    forest = RandomForestRegressor(2).fit(x, x[:, 0])
    assert np.array_equal(round_trip(forest).predict(x), forest.predict(x))


@pytest.mark.parametrize(
    ("file", "cause"),
    [
        (io.BytesIO(b"not a zip"), "not a zip"),
        (crafted(None, version=99), "newer odexp"),
        (crafted({"object": "this:Anything", "state": {}}), "--import this"),
        (crafted({"object": "subprocess:Popen", "state": {}}), "not an estimator"),
        (crafted({"object": "odexp.__main__:Anything", "state": {}}), "may not run code"),
        (crafted({"kind": "Oak", "fields": {}, "attributes": {}, "upgrades": []}, 2), "holds a Oak"),
        (crafted({"kind": "Tree"}, 2), "no known type"),
    ],
)
def test_a_foreign_file_is_refused_with_the_cause(file, cause):
    with pytest.raises(InputError, match=cause):
        storage.load(file)


def test_what_cannot_be_stored_is_named():
    with pytest.raises(TypeError, match="a set can't be stored"):
        round_trip({1, 2})


def edited(model, old, new):
    file = io.BytesIO()
    storage.save(model, file)
    text = zipfile.ZipFile(file).read("content.json").decode()
    assert old in text
    return crafted(json.loads(text.replace(old, new))["content"], version=2)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"blur"', '"smoothing"', "Walter lacks 'blur' and has the unknown parameter 'smoothing'"),
        ('"sigma": 0.75, ', "", "CorrelationLocator lacks 'sigma'"),
        ('"blur"', '"extra": 1, "blur"', "unknown parameter 'extra'"),
        ('"locator_"', '"finder_"', "lacks 'locator_'"),
        ('"upgrades": []', '"upgrades": ["later"]', "newer version"),
    ],
)
def test_a_field_that_does_not_match_the_class_is_an_error(old, new, cause):
    with pytest.raises(InputError, match=cause):
        storage.load(edited(Walter().fit([]), old, new))


def test_format_1_is_checked_too():
    state = vars(CorrelationLocator())
    state["width"] = state.pop("sigma")
    with pytest.raises(InputError, match="lacks 'sigma' and has the unknown parameter 'width'"):
        storage.load(crafted({"object": "odexp.detectors.correlation:CorrelationLocator", "state": state}))


def test_a_class_of_ours_is_found_after_its_module_has_moved():
    state = vars(CorrelationLocator(sigma=0.5))
    assert storage.load(crafted({"object": "odexp.gone:CorrelationLocator", "state": state})).sigma == 0.5
    for kind in kinds.KINDS:
        assert kinds.kind_of(kinds.class_of(kind)) == kind


@dataclass(kw_only=True, eq=False)
class Renamed(Estimator):
    radius: float = 1.0
    upgrades: ClassVar = {"radius for diameter": lambda state: state.update(radius=state.pop("diameter") / 2)}

    def fit(self):
        self.note = "kept"
        return self


def test_an_older_file_is_upgraded_once():
    old = storage.load(crafted({"object": f"{__name__}:Renamed", "state": {"diameter": 6, "note": "kept"}}))
    assert vars(round_trip(old)) == {"radius": 3, "note": "kept", "fitted_": True}


def test_a_file_runs_no_module_until_the_user_names_it(folder, monkeypatch):
    folder.write("marked.py", "import odexp\nopen('ran', 'w').close()\nclass Mine(odexp.Detector): pass")
    monkeypatch.chdir(folder.path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    file = crafted({"object": "marked:Mine", "state": {}})
    with pytest.raises(InputError, match="--import marked"):
        storage.load(file)
    assert not (folder.path / "ran").exists()
    storage.import_user_module("marked.py")
    assert isinstance(storage.load(file), sys.modules.pop("marked").Mine)
    with pytest.raises(InputError, match=r"--import absent failed.*No module named 'absent'"):
        storage.import_user_module("absent")


def test_a_scikit_learn_model_may_not_hold_just_any_of_its_functions():
    import skops.io
    from sklearn.datasets import clear_data_home
    from sklearn.preprocessing import FunctionTransformer

    model, file = FunctionTransformer(clear_data_home), crafted({"sklearn": "0"})
    with zipfile.ZipFile(file, "a") as archive:
        archive.writestr("0", skops.io.dumps(model))
    with pytest.raises(InputError, match="clear_data_home"):
        storage.load(file)
    with pytest.raises(TypeError, match="clear_data_home"):
        storage.save(model, io.BytesIO())


def test_common_scikit_learn_models_are_trusted():
    from sklearn import calibration, ensemble, gaussian_process, impute, model_selection, neighbors, pipeline, svm

    x, y = np.random.default_rng(0).random((30, 3)), np.arange(30) % 2
    for model in (
        ensemble.HistGradientBoostingClassifier(max_iter=1),
        pipeline.make_pipeline(impute.SimpleImputer(), neighbors.KNeighborsClassifier()),
        calibration.CalibratedClassifierCV(svm.SVC(), cv=2),
        gaussian_process.GaussianProcessRegressor(optimizer=None),
        model_selection.GridSearchCV(svm.SVC(), {"C": [1]}, cv=2, scoring="f1"),
    ):
        assert np.array_equal(round_trip(model.fit(x, y)).predict(x), model.predict(x))
