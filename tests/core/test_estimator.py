from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
import pydantic
import pytest
from annotated_types import Interval, Len, MultipleOf
from hypothesis import given
from hypothesis import strategies as st
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from odexp import Detection, Detector
from odexp.core.bounds import unmet_requirement
from odexp.core.errors import SettingError
from odexp.core.estimator import Count, Fraction, Positive, Seed
from odexp.detectors.baselines.walter import Walter
from odexp.detectors.correlation import CorrelationLocator
from odexp.detectors.forest.structured import StructuredForest
from odexp.detectors.lfsa.detector import Lfsa
from odexp.detectors.lfsa.dictionaries import SparseDictionary

BLANK = np.zeros((40, 40, 3), np.uint8)
ANNOTATIONS = [
    *(Count, Seed, Positive, Fraction, Count | None, Literal["a", "b"], pydantic.PositiveInt),
    *(Annotated[int, Interval(gt=0, lt=4), MultipleOf(2)], Annotated[float, pydantic.Field(le=1)]),
    Annotated[Sequence[Count], Len(1, 2)],
]
scalars = st.integers(-2, 5) | st.sampled_from([None, "a", "c", -0.5, 0.5, 1.5, 2**32])


@given(st.sampled_from(ANNOTATIONS), scalars | st.lists(scalars, max_size=3))
def test_bounds_agree_with_pydantic(annotation, value):
    try:
        pydantic.TypeAdapter(annotation).validate_python(value, strict=True)
    except pydantic.ValidationError:
        assert unmet_requirement(value, annotation)
    else:
        assert unmet_requirement(value, annotation) is None


@dataclass(kw_only=True, eq=False)
class Mine(Detector):
    size: "Count" = 3
    other: "OnlyForTypeCheckers" = None  # noqa: F821

    def fit(self, samples):
        return self

    def detect(self, sample):
        return Detection(centre=(self.size, 0))


@pytest.mark.parametrize(
    ("detector", "message"),
    [
        (CorrelationLocator(sigma=-5), "sigma=-5 must be at least 0.1"),
        (CorrelationLocator(sigma=float("nan")), "sigma=nan"),
        (CorrelationLocator(variance_floor=float("inf")), "must be finite"),
        (StructuredForest(locator=CorrelationLocator(sigma=9)), "sigma=9 must be at most 2"),
        (StructuredForest(locator="oracle"), "must be a Detector"),
        (StructuredForest(n_trees=2.5), "whole number"),
        (Lfsa(dictionary=SparseDictionary(penalty=1)), "penalty=1 must be below 1"),
        (Walter(inner_radius=120), "below outer_radius"),
        (Mine().set_params(size=0), "Mine: size=0 must be at least 1"),
    ],
)
def test_bounds_hold_from_python(detector, message):
    with pytest.raises(SettingError, match=message):
        detector.fit([])


def test_a_method_that_learns_nothing_needs_no_fit_and_is_still_checked():
    check_is_fitted(CorrelationLocator())
    assert CorrelationLocator(sigma=np.float32(1)).predict([BLANK])[0].centre is None
    with pytest.raises(SettingError, match="sigma=-5"):
        CorrelationLocator(sigma=-5).predict([BLANK])


def test_a_users_fit_counts_even_if_it_sets_nothing():
    with pytest.raises(NotFittedError, match="Mine is not fitted"):
        Mine().predict([BLANK])
    assert Mine(size=np.int64(2), other=1).fit([]).predict([BLANK])[0].centre == (2, 0)


def test_checking_imports_neither_scikit_learn_nor_pydantic(folder):
    folder.python(
        "import sys; sys.modules['sklearn'] = sys.modules['pydantic'] = None; import numpy as np;"
        "from odexp.detectors.baselines.walter import Walter; from odexp.core.fingerprint import fingerprint;"
        "model = Walter(blur=1).fit([]); model.predict([np.zeros((40, 40, 3), 'u1')]); fingerprint(model)"
    )
