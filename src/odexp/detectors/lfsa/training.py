"""The balanced training set, which takes from each photograph the candidate on the disc and one that is not."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from odexp.core.errors import NotApplicable
from odexp.core.parallel import thread_map
from odexp.core.sharing import shared
from odexp.datasets.duplicates import related_groups
from odexp.datasets.sample import Sample
from odexp.detectors.lfsa.candidates import CandidateSearch, Crops, cut_crops, find_candidates


@dataclass(frozen=True, eq=False)
class TrainingPairs:
    crops: Crops
    is_disc: np.ndarray
    groups: np.ndarray
    """Crops of related photographs have the same group, and inner cross-validation keeps them together."""

    def first(self, n_pairs: int | None) -> "TrainingPairs":
        """Return the first pairs, which are a random subset because their order is random. With None, return all."""
        if n_pairs is None:
            return self
        rows = slice(2 * n_pairs)
        crops = Crops.of(self.crops.pixels[rows], self.crops.scales[rows])
        return TrainingPairs(crops, self.is_disc[rows], self.groups[rows])


@shared
def training_pairs(
    samples: Sequence[Sample], search: CandidateSearch, seed: int, hard_negatives: bool
) -> TrainingPairs:
    """Cut a pair of crops from each photograph. One whose candidates all miss the disc, or all hit it, gives none."""
    rng = np.random.default_rng(seed)
    order, draws = rng.permutation(len(samples)), rng.random(len(samples))
    if hard_negatives:
        draws[:] = 0  # The first of the other candidates is the most salient.
    found = thread_map(lambda i: _pair(samples[i], search, draws[i]), order)
    pairs = [(samples[i], pair) for i, pair in zip(order, found, strict=True) if pair is not None]
    if not pairs:
        raise NotApplicable(f"none of the {len(samples)} training photographs has candidates both on and off its disc")
    crops = Crops.of(np.concatenate([p.pixels for _, p in pairs]), np.concatenate([p.scales for _, p in pairs]))
    return TrainingPairs(crops, np.tile([True, False], len(pairs)), related_groups([s for s, _ in pairs]).repeat(2))


def _pair(sample: Sample, search: CandidateSearch, draw: float) -> Crops | None:
    centres = find_candidates(sample.photograph, search)
    is_disc = np.array([sample.truth.in_disc(centre) for centre in centres], bool)
    discs, others = centres[is_disc], centres[~is_disc]
    if not (len(discs) and len(others)):
        return None
    return cut_crops(sample.photograph, np.array([discs[0], others[int(draw * len(others))]]), search.green_share)
