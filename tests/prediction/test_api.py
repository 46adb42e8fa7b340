import base64
import io
import re

import numpy as np
import pytest
from PIL import Image
from sklearn.exceptions import NotFittedError

import odexp
from odexp.core import storage
from odexp.core.errors import InputError, SettingError
from odexp.detectors.correlation import CorrelationLocator
from odexp.detectors.forest.structured import StructuredForest
from odexp.detectors.oracle import OracleLocator


def test_a_path_and_its_array_give_one_result(tmp_path, model, spot):
    pixels = spot(tmp_path / "a.png")
    for source in (tmp_path / "a.png", str(tmp_path / "a.png"), pixels, pixels / 255):
        result = odexp.predict(source, model)
        assert (result.status, result.disc_x, result.disc_y, result.disc_width) == ("ok", 40, 30, 21)
        assert np.array_equal(result.mask, 128 * (pixels[..., 0] > 0))
        assert result.row()["disc_area"] == np.count_nonzero(result.mask)


def test_a_list_gives_a_list_in_which_faults_are_rows(tmp_path, model, spot):
    results = odexp.predict([spot(x=70), tmp_path / "gone.jpg", spot(grey=0), spot() * np.nan], model)
    assert [result.status for result in results] == ["ok", "error", "no_disc", "error"]
    assert (results[1].image, results[2].mask) == (str(tmp_path / "gone.jpg"), None)
    assert results[3].message == "it holds NaN or infinite values"


def test_one_bad_photograph_raises(tmp_path, model):
    with pytest.raises(InputError, match=r"gone\.jpg"):
        odexp.predict(tmp_path / "gone.jpg", model)


def test_a_folder_gives_its_photographs_and_counts_the_rest(tmp_path, model, spot):
    spot(tmp_path / "b.png", x=50)
    spot(tmp_path / "a/c.png", x=60)
    storage.save(model, tmp_path / "spot.odexp")
    with pytest.warns(UserWarning, match=r"Passed over 1 file.*1 \.odexp"):
        assert [result.disc_x for result in odexp.predict(tmp_path, tmp_path / "spot.odexp")] == [60, 50]


def test_what_cannot_answer_is_refused_as_a_model(tmp_path, spot):
    storage.save([1], tmp_path / "list.odexp")
    with pytest.raises(InputError, match=r"list\.odexp holds no model"):
        odexp.predict(spot(), tmp_path / "list.odexp")
    with pytest.raises(SettingError, match="labels"):
        odexp.predict(spot(), OracleLocator())


def test_an_unfitted_model_or_an_impossible_parameter_is_refused(spot):
    with pytest.raises(NotFittedError):
        odexp.predict(spot(), StructuredForest())
    with pytest.raises(SettingError, match="sigma=-5"):
        odexp.predict(spot(), CorrelationLocator(sigma=-5))


def test_a_prediction_draws_itself_in_a_notebook(tmp_path, model, spot):
    def picture(prediction):
        found = re.search(r'base64,(.*?)"', prediction._repr_html_())
        return found and np.asarray(Image.open(io.BytesIO(base64.b64decode(found[1]))), int)

    path = tmp_path / "a&b.png"
    from_array, (from_file,) = odexp.predict(spot(path), model), odexp.predict([path], model)
    for prediction in (from_array, from_file):
        assert (np.diff(picture(prediction)[..., ::2]) > 40).sum() > 300  # Only the outline is blue.
    path.unlink()
    assert picture(from_file) is None and "a&amp;b.png" in from_file._repr_html_()
