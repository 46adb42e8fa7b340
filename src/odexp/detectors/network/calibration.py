"""Measure how the outliner's errors compare with those that it expects, on photographs that it was not trained on."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from odexp.datasets.duplicates import related_groups
from odexp.datasets.sample import Sample
from odexp.detectors.network.grading import ratio_of
from odexp.detectors.network.search import Search

_FEWEST = 20


def set_aside(
    samples: Sequence[Sample], fraction: float, other_schools: Sequence[str], seed: int
) -> tuple[list[Sample], list[Sample]]:
    """Return the samples to train on, and those with cups to calibrate on, if there are enough of them.

    A patient's photographs, and copies of one photograph, stay on one side.
    """
    eligible = np.array([sample.truth.cup is not None and sample.source not in other_schools for sample in samples])
    wanted = fraction * eligible.sum()
    if wanted < _FEWEST:
        return list(samples), []
    groups, is_aside = related_groups(samples), np.zeros(len(samples), bool)
    for group in np.random.default_rng(seed).permutation(np.unique(groups[eligible])):
        if np.sum(eligible & (is_aside | (groups == group))) <= wanted:
            is_aside |= groups == group
    return list(compress(samples, ~is_aside)), list(compress(samples, is_aside & eligible))


def error_scale(samples: Sequence[Sample], finder: bytes, outliners: Sequence[bytes]) -> float | None:
    """Return the mean of the ratio's real error over its expected error, or None if most discs were not found.

    One standard error is added, since an interval that is too narrow does more harm than one that is too wide.
    """
    factors = []
    for sample in samples:
        found = Search(sample.photograph, finder, outliners).whole_field()
        outline, truth = found.outline, sample.truth
        if outline and outline.quality and truth.in_disc(found.centre):
            error = ratio_of(outline.cup, outline.disc) - ratio_of(truth.cup, truth.disc)
            factors.append(abs(error) / outline.quality.error)
    if len(factors) <= len(samples) / 2:
        return None
    return float(np.mean(factors) + np.std(factors) / np.sqrt(len(factors)))
