"""What the detectors built on a structured forest have in common."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np
from annotated_types import Ge, Le, MultipleOf

from odexp.core.errors import SettingError
from odexp.core.estimator import Count, Seed
from odexp.core.parallel import thread_map
from odexp.datasets.sample import Sample
from odexp.detectors.segmenter import Segmenter

if TYPE_CHECKING:
    from odexp.detectors.forest.training import Cropper
    from odexp.detectors.forest.trees import TreeSettings

PatchSize = Annotated[int, Ge(12), Le(128), MultipleOf(4)]


@dataclass(kw_only=True, eq=False)
class ForestSegmenter(Segmenter):
    """The base of the detectors that use a structured forest. `StructuredForest` describes its parameters.

    The defaults of the first eight are those of Fan's Table III.
    """

    fitted_attributes = ("locator_", "trees_")

    max_depth: Count = 64
    n_trees: Count = 8
    n_patches: Count = 1_000_000
    n_features: Count = 1932
    n_pairs: Count = 256
    patch_size: PatchSize = 32
    label_size: Annotated[int, Ge(2), Le(64), MultipleOf(2)] = 16
    n_components: Count = 5
    discretisation: Literal["kmeans", "sign"] = "kmeans"
    random_state: Seed = 0

    def cropper(self, n_samples: int = 1) -> "Cropper":
        """Return what turns a sample into training pictures, given how many samples there are."""
        raise NotImplementedError

    def tree_settings(self) -> "TreeSettings":
        from odexp.detectors.forest.trees import TreeSettings

        return TreeSettings(**{field.name: getattr(self, field.name) for field in fields(TreeSettings)})

    def check(self) -> None:
        if self.label_size > self.patch_size:
            raise SettingError(f"label_size={self.label_size} must be at most patch_size={self.patch_size}")

    def fit_outline(self, samples: Sequence[Sample]) -> None:
        from odexp.detectors.forest.training import TrainingSet
        from odexp.detectors.forest.trees import train_tree

        training, settings = TrainingSet(self.cropper(len(samples)), samples), self.tree_settings()
        self.trees_ = thread_map(lambda k: train_tree(training, settings, k, self.max_depth), range(self.n_trees))

    def training_log(self) -> dict[str, float | list[float]]:
        facts = [(t.n_positive + t.n_negative, t.n_positive, t.n_negative, len(t.child), t.depth) for t in self.trees_]
        names = ("patches", "positive_patches", "negative_patches", "nodes", "depth")
        return dict(zip(names, np.mean(facts, axis=0).tolist(), strict=True))
