"""Zhou et al.'s locator, and their baseline on raw grey values."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated, ClassVar, Self

import cv2
import numpy as np
from annotated_types import Ge, Le

from odexp.core.errors import NotApplicable, SettingError
from odexp.core.estimator import Count, Positive, Seed, Upgrades, clone
from odexp.core.sharing import shared
from odexp.datasets.sample import Sample
from odexp.detectors.base import Detector
from odexp.detectors.detection import Detection
from odexp.detectors.lfsa.candidates import CROP_SIDE, CandidateSearch, Crops, cropped_peaks, saliency
from odexp.detectors.lfsa.classifiers import Classifier, Svm
from odexp.detectors.lfsa.dictionaries import Dictionary, SparseDictionary
from odexp.detectors.lfsa.patches import assemble, draw_pool, mosaic, partition
from odexp.detectors.lfsa.spectra import Codebook, reconstruct, spectra
from odexp.detectors.lfsa.training import training_pairs
from odexp.imaging import drawing
from odexp.imaging.field import working_field

_shared_spectra = shared(spectra)


@dataclass(kw_only=True, eq=False)
class CandidateClassifier(Detector):
    """The base of the detectors that choose among bright candidates with a classifier.

    A subclass says in `describe` what the classifier is shown. `Lfsa` describes the parameters.
    """

    finds: ClassVar[tuple[str, ...]] = ()
    fitted_attributes: ClassVar[tuple[str, ...]] = ("classifier_", "n_discs_")
    upgrades: ClassVar[Upgrades] = {
        "add vessels": lambda state: state.update(close_vessels=False, vessel_weight=0.0),
        "add saliency_share": lambda state: state.update(saliency_share=0.0),
        "add hard_negatives": lambda state: state.update(hard_negatives=False),
    }

    classifier: Classifier = field(default_factory=Svm)
    n_candidates: Annotated[int, Ge(2)] = 4
    spacing: Positive = 1.5
    green_share: Annotated[float, Ge(0), Le(1)] = 0.5
    close_vessels: bool = True
    vessel_weight: Annotated[float, Ge(0)] = 0.6
    saliency_share: Annotated[float, Ge(0), Le(1)] = 0.5
    hard_negatives: bool = True
    n_training_discs: Count | None = None
    random_state: Seed = 0

    @property
    def search(self) -> CandidateSearch:
        """The settings with which this model finds candidates, as `candidate_crops` takes them."""
        return CandidateSearch(
            self.n_candidates, self.spacing, self.green_share, self.close_vessels, self.vessel_weight
        )

    def fit_features(self, crops: Crops) -> None:
        """Learn from the training crops whatever `describe` needs."""
        pass

    def describe(self, crops: Crops) -> tuple[np.ndarray, float | None]:
        """Return a row of features for each crop, and the mean reconstruction error if there is one."""
        raise NotImplementedError

    def fit(self, samples: Sequence[Sample]) -> Self:
        pairs = training_pairs(tuple(samples), self.search, self.random_state, self.hard_negatives)
        training = pairs.first(self.n_training_discs)
        self.fit_features(training.crops)
        features, _ = self.describe(training.crops)
        self.classifier_ = clone(self.classifier).fit(features, training.is_disc, training.groups)
        self.n_discs_ = int(training.is_disc.sum())
        return self

    def detect(self, sample: Sample) -> Detection:
        centres, saliencies, crops = cropped_peaks(sample.photograph, self.search)
        if not len(centres):
            return Detection(candidates=centres)
        features, error = self.describe(crops)
        scores = self.classifier_.decision_function(features)
        x, y = centres[self._choose(scores, saliencies)].tolist()
        return Detection(centre=(x, y), candidates=centres, candidate_scores=scores, reconstruction_error=error)

    def _choose(self, scores: np.ndarray, saliencies: np.ndarray) -> int:
        """Return the index of the answer. Each classifier has its own unit, so the scores are scaled by their range."""
        scaled = scores / (np.ptp(scores) or 1)
        return int(np.argmax((1 - self.saliency_share) * scaled + self.saliency_share * saliencies / saliencies.max()))

    def training_log(self) -> dict[str, float | list[float]]:
        facts = {"n_discs": self.n_discs_, "inner_accuracy": self.classifier_.inner_accuracy_}
        return {name: value for name, value in (facts | self.classifier_.setting_).items() if value is not None}

    def stages(self, sample: Sample) -> dict[str, np.ndarray]:
        view, found = working_field(sample.photograph), self.detect(sample)
        centres, saliencies, crops = cropped_peaks(sample.photograph, self.search)
        marks = [(centre, drawing.LABEL_COLOUR) for centre in centres] + [(found.centre, drawing.ANSWER_COLOUR)]
        salient = cv2.normalize(saliency(view, self.search).pixels, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
        pictures = {
            "saliency": salient,
            "candidates": drawing.draw(view, marks, thickness=3),
        }
        if found.candidate_scores is not None:
            pictures["crop"] = crops.pixels[self._choose(found.candidate_scores, saliencies)]
        return pictures


@dataclass(kw_only=True, eq=False)
class Lfsa(CandidateClassifier):
    """Locate the disc by local feature spectrum analysis, after Zhou et al. (2018).

    A candidate is classified by its spectrum, which counts how often each atom of a dictionary is the nearest to one
    of the candidate's patches. The method gives a centre but no outline.

    Parameters
    ----------
    classifier : Svm, Svdd or Knn
        Scores the spectra. It is an `Svm` by default.
    n_candidates : int
        The most candidates that are taken from a photograph.
    spacing : float
        The least distance between candidates, in typical disc radii. Without `zones` a spectrum ignores position, so
        a near crop that also holds the disc can pass for it.
    green_share : float
        How much green is mixed with the red channel, from 0 to 1. The paper uses red alone, in which a well-exposed
        disc is often clipped flat.
    close_vessels : bool
        Whether a morphological closing fills the vessels in before bright places are sought.
    vessel_weight : float
        How much the density of vertical vessels adds to the saliency, as a share of the brightest place's.
    saliency_share : float
        How much a candidate's saliency counts in the choice of the answer, from 0 to 1. The rest is the classifier's
        score. The paper's classifier chooses alone, which is 0.
    hard_negatives : bool
        Whether the classifier is trained against each photograph's most salient candidate off the disc, or against a
        random one.
    n_training_discs : int or None
        At most this many discs, and as many other candidates, are trained on. With None, all are.
    random_state : int
        The seed of every random draw.
    patch_size : int
        The side of a patch in pixels, which is Zhou's M. It must divide the crop's side of 300.
    n_atoms : int
        The size of the dictionary, which is Zhou's Dsize.
    centre_patches : bool
        Whether patches are compared by their texture, with their means taken away. The paper leaves the means in.
    zones : bool
        Whether a crop's middle, its sides, and its top and bottom each have a spectrum. The paper has one for all.
    dictionary : SparseDictionary, KMeansDictionary or RandomDictionary
        Makes the atoms. It is a `SparseDictionary` by default.
    pool_size : int
        The dictionary is made from at most this many of the training patches.

    Attributes
    ----------
    codebook_ : Codebook
        The fitted dictionary. Its `atoms` are bytes of shape (n_atoms, patch_size, patch_size).
    classifier_ : Classifier
        The fitted copy of the classifier.

    Examples
    --------
    >>> import odexp
    >>> *training, unseen = odexp.load_dataset("synthetic", n_images=7, width=240, height=180).samples
    >>> model = Lfsa(n_atoms=30, pool_size=300).fit(training)
    >>> model.codebook_.atoms.shape
    (30, 10, 10)
    >>> unseen.truth.in_disc(model.predict([unseen])[0].centre)
    True
    """

    fitted_attributes = ("classifier_", "n_discs_", "codebook_")
    upgrades: ClassVar[Upgrades] = {"add zones": lambda state: state.update(zones=False)}

    patch_size: Count = 10
    n_atoms: Count = 90
    centre_patches: bool = True
    zones: bool = True
    dictionary: Dictionary = field(default_factory=SparseDictionary)
    pool_size: Count = 20_000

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
        # One photograph's spectra are as quick to compute as to look up.
        measure = spectra if len(crops.pixels) <= self.n_candidates else _shared_spectra
        found = measure(crops, self.codebook_)
        features = found.zone_counts.reshape(len(crops.pixels), -1) if self.zones else found.counts
        return features, float(found.errors.mean())

    def stages(self, sample: Sample) -> dict[str, np.ndarray]:
        pictures = super().stages(sample)
        if "crop" in pictures:
            pictures |= self.crop_stages(pictures["crop"])
        return pictures

    def crop_stages(self, crop: np.ndarray) -> dict[str, np.ndarray]:
        """Draw the method's steps on one crop.

        Parameters
        ----------
        crop : ndarray of uint8, shape (300, 300)
            One of the `pixels` that `candidate_crops` gives.

        Returns
        -------
        dict of str to ndarray of uint8
            The grey pictures partition, dictionary, reconstruction and error.
        """
        rebuilt = reconstruct(crop, self.codebook_)
        return {
            "partition": assemble(partition(crop[None], self.patch_size)[0], gap=1),
            "dictionary": mosaic(self.codebook_.atoms),
            "reconstruction": rebuilt,
            "error": cv2.absdiff(crop, rebuilt),
        }


@dataclass(kw_only=True, eq=False)
class RawPixels(CandidateClassifier):
    """Locate the disc with a candidate's grey values as its features, which is the baseline of Zhou's Table 7.

    Parameters
    ----------
    side : int
        Crops are averaged down to this side in pixels, since the model has to hold its training crops.
    classifier, n_candidates, spacing, green_share, close_vessels, vessel_weight, saliency_share
        These are as in `Lfsa`, which also has an example.
    hard_negatives, n_training_discs, random_state
        So are these.
    """

    side: Annotated[int, Ge(1), Le(CROP_SIDE)] = 60

    def describe(self, crops: Crops) -> tuple[np.ndarray, float | None]:
        size = (self.side, self.side)
        return np.array([cv2.resize(crop, size, interpolation=cv2.INTER_AREA).ravel() for crop in crops.pixels]), None
