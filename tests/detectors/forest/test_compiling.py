import io

import pytest

from odexp.core import storage
from odexp.datasets import synthetic
from odexp.detectors.boundaries.hough import perimeter
from odexp.detectors.forest import kernels
from odexp.detectors.forest.contour import ForestContour
from odexp.detectors.forest.features import feature_offsets
from odexp.detectors.forest.structured import StructuredForest


def test_fitted_and_loaded_forests_share_one_compiled_kernel():
    samples = synthetic.load(n_images=2, width=240, height=180).samples
    for forest in (StructuredForest(n_trees=1, n_patches=500), ForestContour(n_trees=1, n_patches=500, n_views=1)):
        file = io.BytesIO()
        storage.save(forest.fit(samples), file)
        forest.predict(samples[:1])
        storage.load(file).predict(samples[:1])
    assert len(kernels.vote.signatures) == 1


def test_remembered_tables_cannot_be_changed():
    for table in (perimeter(5), feature_offsets(32, (2, 13, 150, 150))):
        with pytest.raises(ValueError, match="read-only"):
            table[0] = 0
