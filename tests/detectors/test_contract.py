"""One contract for every detector and locator that a config names."""

import io
import re
import zipfile

import numpy as np
import pytest
import sklearn.base
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from odexp.core import storage
from odexp.core.cache import StageCache
from odexp.core.errors import NotInstalled
from odexp.core.fingerprint import fingerprint
from odexp.core.parallel import using_threads
from odexp.datasets import synthetic
from odexp.detectors.correlation import CorrelationLocator
from odexp.detectors.oracle import OracleLocator, SecondExpert
from odexp.runs.config.composition import Composer, config_groups
from odexp.runs.config.schema import Spec

CHEAP = {"budget.n_patches": 3000, "budget.n_trees": 2, "budget.pool_size": 600, "budget.network_steps": 3}
MODULE = {"detector.module._target_": "tests.detectors.custom.networks.Tiny"}
CHOICES = [(group, name) for group in ("detector", "locator") for name in config_groups()[group]]


@pytest.fixture(scope="module")
def samples():
    return synthetic.load(n_images=11, width=400, height=300).samples


@pytest.fixture(scope="module", params=CHOICES, ids="=".join)
def fitted(request, samples):
    group, name = request.param
    node = Composer().resolve({group: name} | CHEAP | (MODULE if name == "torch" else {}), [group])[group]
    try:
        detector = Spec.of(node, group).build()
    except NotInstalled as reason:
        pytest.skip(str(reason))
    assert detector.fit(samples[:8]) is detector
    return detector


def answers(detector, samples):
    return [fingerprint(detection) for detection in detector.predict(samples)]


def test_a_clone_is_unfitted_and_learns_the_same_with_any_cache(fitted, samples, tmp_path, use_cache):
    twin = sklearn.base.clone(fitted)
    assert not [name for name in vars(twin) if name.endswith("_")]
    assert repr(twin.get_params()) == repr(fitted.get_params())
    check_is_fitted(fitted)
    if not isinstance(fitted, CorrelationLocator | OracleLocator | SecondExpert):
        with pytest.raises(NotFittedError):
            check_is_fitted(twin)
        with pytest.raises(NotFittedError):
            twin.predict(samples[:1])
    expected = answers(fitted, samples[8:])
    use_cache(StageCache(0, tmp_path, 10**9))
    twin.fit(samples[3:])  # an earlier fit must leave no trace
    for _ in ("empty", "full"):
        assert answers(twin.fit(samples[:8]), samples[8:]) == expected


def test_it_gives_the_same_answers_after_saving_and_in_any_order(fitted, samples):
    file = io.BytesIO()
    storage.save(fitted, file)
    index = zipfile.ZipFile(file).read("content.json").decode()
    assert not re.findall(r'"odexp\.[\w.]+:\w+"', index), "give these classes a name in odexp.core.kinds.KINDS"
    with using_threads(1):
        backwards = answers(storage.load(file), samples[8:][::-1])
    assert backwards[::-1] == answers(fitted, samples[8:])


def test_answers_are_well_formed_and_ignore_the_labels(fitted, samples):
    if fitted.reads_labels:
        pytest.skip("an oracle")
    assert answers(fitted, [s.photograph.decode().pixels for s in samples[8:]]) == answers(fitted, samples[8:])
    blanks = [np.zeros((120, 160, 3), np.uint8), np.full((90, 300, 3), 200, np.uint8)]
    for detection in fitted.predict([*samples[8:], *blanks]):
        assert detection.confidence is None or 0 <= detection.confidence <= 1
        assert detection.centre is None or np.isfinite(detection.centre).all()
        if detection.disc is not None:
            assert "disc" in fitted.finds and detection.centre is not None
            assert detection.disc.shape[1] == 2 and np.isfinite(detection.disc).all()
