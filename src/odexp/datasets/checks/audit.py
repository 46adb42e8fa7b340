"""Count a dataset's labels, and find its unreadable files, implausible labels and duplicates."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from odexp.core.errors import InputError
from odexp.core.parallel import thread_map
from odexp.core.sharing import shared
from odexp.datasets.duplicates import SAME_EYE, SAME_PICTURE, look_alikes, related_groups
from odexp.datasets.sample import Dataset, Labels, Sample
from odexp.imaging import shapes
from odexp.imaging.field import find_field
from odexp.imaging.photograph import Photograph
from odexp.imaging.shapes import Contour

Group = tuple[Sample, ...]


@dataclass(frozen=True)
class Overlap:
    """The groups of photographs that two datasets have in common, or that one dataset has twice."""

    duplicates: tuple[Group, ...]
    retakes: tuple[Group, ...]
    """Each shows one eye with the same framing, or has a much degraded copy."""
    leaks: tuple[Group, ...]
    """Each is related by picture or by patient, and lies partly in a test split and partly outside."""


@dataclass(frozen=True)
class Audit:
    counts: dict[str, int]
    readable: tuple[Sample, ...]
    unreadable: tuple[str, ...]
    """The errors, each naming its file."""
    doubts: dict[Sample, tuple[str, ...]]
    """What is implausible about a sample's labels."""
    overlap: Overlap


def audit(dataset: Dataset) -> Audit:
    def attempt(sample: Sample) -> tuple[float, list[str]] | InputError:
        try:
            return _against_photograph(sample.photograph, sample.truth)
        except InputError as error:
            return error

    results = dict(zip(dataset.samples, thread_map(attempt, dataset.samples), strict=True))
    measured = {sample: result for sample, result in results.items() if not isinstance(result, InputError)}
    usual = float(np.median([size for size, _ in measured.values()])) if measured else 0.0
    doubts = {}
    for sample, (size, seen) in measured.items():
        found = [*seen, *_shape_doubts(sample.truth)]
        if not 0.5 < size / usual < 1.8:
            found.append(f"the disc is {size / usual:.1f} times as wide as is usual here")
        if found:
            doubts[sample] = tuple(found)
    unreadable = tuple(str(result) for result in results.values() if isinstance(result, InputError))
    return Audit(_counts(dataset.samples), tuple(measured), unreadable, doubts, overlap(tuple(measured)))


def overlap(samples: Sequence[Sample], others: Sequence[Sample] | None = None) -> Overlap:
    """Find the related photographs within `samples`, or only those that join them with `others`."""
    everything = [*samples, *(others or ())]
    alike = look_alikes([sample.photograph for sample in everything])
    pictures = alike[SAME_PICTURE]
    is_test = np.array([sample.split == "test" for sample in everything])

    def groups_of(numbers: np.ndarray, kinds: np.ndarray) -> tuple[Group, ...]:
        """Return the groups that have two members of different kinds, one from each dataset if there are two."""
        members = defaultdict(list)
        for index, number in enumerate(numbers):
            members[number].append(index)
        found = []
        for indices in members.values():
            in_both = indices[0] < len(samples) <= indices[-1]
            if len(set(kinds[indices])) > 1 and (others is None or in_both):
                found.append(tuple(everything[index] for index in indices))
        return tuple(found)

    return Overlap(
        duplicates=groups_of(pictures, np.arange(len(everything))),
        retakes=groups_of(alike[SAME_EYE], pictures),
        leaks=groups_of(related_groups(everything), is_test),
    )


def _counts(samples: Sequence[Sample]) -> dict[str, int]:
    labels = [sample.truth for sample in samples]
    counts = {
        "photographs": len(samples),
        **{
            f"in the {split} split": sum(s.split == split for s in samples) for split in ("train", "validation", "test")
        },
        "known patients": len({sample.patient for sample in samples} - {None}),
        "with a disc outline": sum(label.disc is not None for label in labels),
        "with only a disc centre": sum(label.disc is None for label in labels),
        "with a cup": sum(label.cup is not None for label in labels),
        "with a diagnosis": sum(sample.glaucoma is not None for sample in samples),
        "with a fovea": sum(label.fovea is not None for label in labels),
        "with several experts": sum(bool(label.experts) for label in labels),
    }
    return {what: count for what, count in counts.items() if count}


@shared
def _against_photograph(photograph: Photograph, labels: Labels) -> tuple[float, list[str]]:
    """Return the disc's width over the field's, and the doubts that the picture raises."""
    field = find_field(photograph.decode(max(photograph.size) / 256))
    radius = labels.radius / field.frame.step
    size = 2 * radius / max(field.frame.size)
    x, y = field.frame.from_photograph(labels.centre)
    rows, columns = np.indices(field.inside.shape)
    distance = np.hypot(columns - x, rows - y) / max(radius, 1)
    disc, around = field.inside & (distance <= 1), field.inside & (distance > 1.3) & (distance < 2.5)
    doubts = []
    whole_field = not field.inside[np.ix_((0, -1), (0, -1))].any()  # In a crop, the disc may be of any size.
    if size < 0.04 or (whole_field and size > 0.35):
        doubts.append(f"the disc is {size:.0%} of the field's width, where about 16% is usual")
    grey = cv2.cvtColor(field.pixels, cv2.COLOR_RGB2GRAY)
    if disc.sum() < 0.25 * np.pi * radius**2 or not disc.any():
        doubts.append("the disc lies outside the field of view")
    elif around.any() and np.percentile(grey[disc], 80) < 1.1 * np.median(grey[around]):
        doubts.append("the disc is no brighter than its surroundings")
    return size, doubts


def _shape_doubts(labels: Labels) -> Iterator[str]:
    if labels.disc is not None:
        points = labels.disc.astype(np.float32)
        sides = cv2.minAreaRect(points)[1]
        if max(sides) > 2.2 * min(sides) or shapes.area(labels.disc) < 0.85 * cv2.contourArea(cv2.convexHull(points)):
            yield "the disc is far from an oval"
        if labels.cup is not None and _share_inside(labels.cup, labels.disc) < 0.95:
            yield "the cup reaches outside the disc"
    if any(_share_inside(a, b) < 0.5 for a in labels.experts for b in labels.experts):
        yield "the experts disagree on half of the disc"
    if labels.fovea is not None:
        distance = np.hypot(*np.subtract(labels.fovea, labels.centre)) / labels.radius
        if not 2 < distance < 10:
            yield f"the fovea is {distance:.1f} disc radii from the disc, where about 5 is usual"


def _share_inside(inner: Contour, outer: Contour) -> float:
    corner, scale = inner.min(axis=0), 63 / max(np.ptp(inner, axis=0).max(), 1)
    inner_mask, outer_mask = (shapes.rasterise((line - corner) * scale, (64, 64)) for line in (inner, outer))
    return int((inner_mask & outer_mask).sum()) / max(int(inner_mask.sum()), 1)
