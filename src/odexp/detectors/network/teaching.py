"""Let trained outliners fill in the labels that training photographs lack, for a smaller outliner to learn from."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from odexp.core.parallel import thread_map
from odexp.datasets.sample import Labels, Sample
from odexp.detectors.network.crop_examples import Lessons
from odexp.detectors.network.grading import ratio_of
from odexp.detectors.network.search import Search
from odexp.imaging import shapes

_MIN_CLARITY = 0.65
_RADIUS_TOLERANCE = 0.1


def completed(lessons: Lessons, finder: bytes, teachers: Sequence[bytes]) -> Lessons:
    """Return the lessons with the teachers' disc and cup wherever the experts drew none.

    Another school's cups keep their shapes, and all their ratios move by that school's mean difference from the
    teachers. They then follow one convention with the rest.
    """
    samples, other_schools = lessons.samples, lessons.other_schools

    def opinion_on(sample: Sample) -> Labels | None:
        if sample.truth.cup is not None and sample.source not in other_schools:
            return None
        return _teachers_labels(sample, finder, teachers)

    opinions = thread_map(opinion_on, samples)
    differences: dict[str, list[float]] = {school: [] for school in other_schools}
    for sample, opinion in zip(samples, opinions, strict=True):
        if opinion and sample.truth.cup is not None:
            differences[sample.source].append(_ratio(opinion) - _ratio(sample.truth))

    relabelled, teachers_cups = [], []
    for index, (sample, opinion) in enumerate(zip(samples, opinions, strict=True)):
        labels = sample.truth
        if labels.cup is not None and sample.source in other_schools:
            labels = _with_ratio_moved(labels, differences[sample.source])
        elif opinion:
            labels = opinion if labels.disc is None else replace(labels, cup=opinion.cup)
            teachers_cups.append(index)
        relabelled.append(replace(sample, labels=labels))
    return replace(lessons, samples=relabelled, other_schools=(), teachers_cups=teachers_cups)


def _teachers_labels(sample: Sample, finder: bytes, teachers: Sequence[bytes]) -> Labels | None:
    """Return the teachers' outlines, or None if the disc is unclear or is not the one that the experts marked."""
    found = Search(sample.photograph, finder, teachers).whole_field()
    outline, truth = found.outline, sample.truth
    if outline is None or outline.disc is None or outline.cup is None or outline.quality is None:
        return None
    labels = Labels.from_outline(outline.disc, outline.cup)
    has_other_size = truth.disc is not None and abs(labels.radius / truth.radius - 1) > _RADIUS_TOLERANCE
    if outline.quality.clarity < _MIN_CLARITY or has_other_size or not truth.in_disc(found.centre):
        return None
    return labels


def _ratio(labels: Labels) -> float:
    return ratio_of(labels.cup, labels.disc)


def _with_ratio_moved(labels: Labels, differences: Sequence[float]) -> Labels:
    """Shrink or grow the cup about its centroid. With no measured difference, the cup can't be used."""
    ratio = _ratio(labels)
    if labels.cup is None or not differences or ratio == 0:
        return replace(labels, cup=None)
    centroid, scale = np.array(shapes.centroid(labels.cup)), np.clip(ratio + np.mean(differences), 0.05, 1) / ratio
    return replace(labels, cup=centroid + scale * (labels.cup - centroid))
