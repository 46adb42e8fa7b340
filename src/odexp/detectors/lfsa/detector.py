"""Zhou et al.'s locator, and their baseline on raw grey values."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated, ClassVar, Self

import cv2
import numpy as np
from annotated_types import Ge, Le

from odexp.core.errors import NotApplicable, SettingError
from odexp.core.estimator import Count, Positive, Seed, clone
from odexp.datasets.sample import Sample
from odexp.detectors.base import Detector
from odexp.detectors.detection import Detection
from odexp.detectors.lfsa.candidates import CROP_SIDE, Crops, Search, candidate_crops, find_candidates, saliency
from odexp.detectors.lfsa.classifiers import Classifier, Svm
from odexp.detectors.lfsa.dictionaries import Dictionary, SparseDictionary
from odexp.detectors.lfsa.patches import assemble, draw_pool, mosaic, partition
from odexp.detectors.lfsa.spectra import Codebook, reconstruct, spectra
from odexp.detectors.lfsa.training import training_set
from odexp.imaging import drawing
from odexp.imaging.field import working_field


@dataclass(kw_only=True, eq=False)
class CandidateClassifier(Detector):
    """Answers with the candidate that a classifier scores highest. Subclasses say what it is shown."""

    finds: ClassVar[tuple[str, ...]] = ()
    fitted_attributes: ClassVar[tuple[str, ...]] = ("classifier_", "n_discs_")

    classifier: Classifier = field(default_factory=Svm)
    n_candidates: Annotated[int, Ge(2)] = 10
    spacing: Positive = 2.5
    """In disc radii. A spectrum ignores position, so a nearer crop that also holds the disc can pass for it."""
    green_share: Annotated[float, Ge(0), Le(1)] = 0.5
    """0 is the paper's red channel, in which a well-exposed disc is often clipped flat."""
    n_training_discs: Count | None = None
    """At most so many discs, and as many other candidates, are trained on. None is all."""
    random_state: Seed = 0

    @property
    def search(self) -> Search:
        return Search(self.n_candidates, self.spacing, self.green_share)

    def fit_features(self, crops: Crops) -> None:
        pass

    def describe(self, crops: Crops) -> tuple[np.ndarray, float | None]:
        """A row of features for each crop, and the mean reconstruction error if there is one."""
        raise NotImplementedError

    def fit(self, samples: Sequence[Sample]) -> Self:
        training = training_set(tuple(samples), self.search, self.random_state).first(self.n_training_discs)
        self.fit_features(training.crops)
        features, _ = self.describe(training.crops)
        self.classifier_ = clone(self.classifier).fit(features, training.is_disc, training.groups)
        self.n_discs_ = int(training.is_disc.sum())
        return self

    def detect(self, sample: Sample) -> Detection:
        centres = find_candidates(sample.photograph, self.search)
        if not len(centres):
            return Detection(candidates=centres)
        features, error = self.describe(candidate_crops(sample.photograph, self.search))
        scores = self.classifier_.decision_function(features)
        x, y = centres[scores.argmax()].tolist()
        return Detection(centre=(x, y), candidates=centres, candidate_scores=scores, reconstruction_error=error)

    def training_log(self) -> dict[str, float | list[float]]:
        facts = {"n_discs": self.n_discs_, "inner_accuracy": self.classifier_.inner_accuracy_}
        return {name: value for name, value in (facts | self.classifier_.setting_).items() if value is not None}

    def stages(self, sample: Sample) -> dict[str, np.ndarray]:
        view, found = working_field(sample.photograph), self.detect(sample)
        centres = find_candidates(sample.photograph, self.search)
        marks = [(centre, drawing.LABEL_COLOUR) for centre in centres] + [(found.centre, drawing.ANSWER_COLOUR)]
        salient = cv2.normalize(saliency(view, self.green_share).pixels, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
        pictures = {
            "saliency": salient,
            "candidates": drawing.draw(view, marks, thickness=3),
        }
        if found.candidate_scores is not None:
            crops = candidate_crops(sample.photograph, self.search)
            pictures["crop"] = crops.pixels[found.candidate_scores.argmax()]
        return pictures


@dataclass(kw_only=True, eq=False)
class Lfsa(CandidateClassifier):
    """Classifies a candidate by how often each atom of a dictionary is the nearest to one of its patches."""

    fitted_attributes = ("classifier_", "n_discs_", "codebook_")

    patch_size: Count = 10
    """Zhou's M."""
    n_atoms: Count = 90
    """Zhou's Dsize."""
    centre_patches: bool = True
    """Compare patches by their texture, with their means taken away. The paper compares them as they are."""
    dictionary: Dictionary = field(default_factory=SparseDictionary)
    pool_size: Count = 20_000
    """The dictionary is made from at most so many of the training patches."""

    def check(self) -> None:
        if CROP_SIDE % self.patch_size:
            choices = ", ".join(str(size) for size in range(1, CROP_SIDE + 1) if CROP_SIDE % size == 0)
            raise SettingError(f"patch_size={self.patch_size} must divide the crop's {CROP_SIDE} pixels: {choices}")

    def fit_features(self, crops: Crops) -> None:
        pool = draw_pool(crops, self.patch_size, self.centre_patches, self.pool_size, self.random_state)
        if self.n_atoms > len(pool.patches):
            raise NotApplicable(
                f"n_atoms={self.n_atoms} is above the {len(pool.patches)} patches at hand"
                f" (patch_size={self.patch_size}, {len(crops.pixels)} training crops, pool_size={self.pool_size})"
            )
        self.codebook_ = Codebook.of(self.dictionary.atoms(pool, self.n_atoms), self.centre_patches)

    def describe(self, crops: Crops) -> tuple[np.ndarray, float | None]:
        found = spectra(crops, self.codebook_)
        return found.counts, float(found.errors.mean())

    def stages(self, sample: Sample) -> dict[str, np.ndarray]:
        pictures = super().stages(sample)
        return pictures | self.crop_stages(pictures["crop"]) if "crop" in pictures else pictures

    def crop_stages(self, crop: np.ndarray) -> dict[str, np.ndarray]:
        """The partition, dictionary, reconstruction and error of one of `candidate_crops`, as grey pictures."""
        rebuilt = reconstruct(crop, self.codebook_)
        return {
            "partition": assemble(partition(crop[None], self.patch_size)[0], gap=1),
            "dictionary": mosaic(self.codebook_.atoms),
            "reconstruction": rebuilt,
            "error": cv2.absdiff(crop, rebuilt),
        }


@dataclass(kw_only=True, eq=False)
class RawPixels(CandidateClassifier):
    """The baseline of Zhou's Table 7: a candidate's grey values are its features."""

    side: Annotated[int, Ge(1), Le(CROP_SIDE)] = 60
    """Crops are averaged down to this side, since the model holds its training crops."""

    def describe(self, crops: Crops) -> tuple[np.ndarray, float | None]:
        size = (self.side, self.side)
        return np.array([cv2.resize(crop, size, interpolation=cv2.INTER_AREA).ravel() for crop in crops.pixels]), None
