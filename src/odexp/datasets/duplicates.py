"""Find the photographs that must stay on one side of a split: one patient's, and copies of one another."""

from collections import defaultdict
from collections.abc import Sequence

import cv2
import numpy as np

from odexp.core.parallel import thread_map
from odexp.core.sharing import shared, shared_in_memory
from odexp.datasets.sample import Sample
from odexp.imaging.field import find_field
from odexp.imaging.frames import View
from odexp.imaging.photograph import Photograph

SAME_EYE = 0.7
"""Thumbnails that correlate this well show one eye: a copy, however degraded, or a retake with the same framing."""
SAME_PICTURE = 0.97
"""Thumbnails that correlate this well are copies. Below it, a much compressed copy can't be told from a retake."""
THUMBNAIL_SIDE = 48
_BLOCK = 1024


def related_groups(samples: Sequence[Sample]) -> np.ndarray:
    """Return a number for each sample, which is equal where a chain of patients and look-alikes joins two.

    The groups are numbered from 0, in the order of their first samples.
    """
    groups = look_alikes([sample.photograph for sample in samples])[SAME_EYE].copy()
    by_patient = defaultdict(list)
    for index, sample in enumerate(samples):
        if sample.patient:
            by_patient[sample.source, sample.patient].append(index)
    for indices in by_patient.values():
        _join(groups, np.array(indices))
    return np.unique(groups, return_inverse=True)[1]


@shared_in_memory
def look_alikes(photographs: Sequence[Photograph]) -> dict[float, np.ndarray]:
    """Group the photographs whose thumbnails correlate by `SAME_EYE`, and those that do by `SAME_PICTURE`.

    For each of the two levels, a photograph gets the index of the first one in its group. No list of pairs is made,
    since the frames of a video would have millions.
    """
    details = np.array(thread_map(thumbnail_details, photographs))
    groups = {level: np.arange(len(details)) for level in (SAME_EYE, SAME_PICTURE)}
    for start in range(0, len(details), _BLOCK):
        scores = np.maximum(*(details[start : start + _BLOCK, view] @ details[start:, view].T for view in (0, 1)))
        for level, grouped in groups.items():
            alike = np.triu(scores >= level, 1)
            for row in np.flatnonzero(alike.any(axis=1)):
                _join(grouped, start + np.append(np.flatnonzero(alike[row]), row))
    return groups


def _join(groups: np.ndarray, indices: np.ndarray) -> None:
    """Merge the groups of these indices in place, under the lowest of their numbers."""
    numbers = groups[indices]
    if numbers.min() < numbers.max():
        groups[np.isin(groups, numbers)] = numbers.min()


@shared
def thumbnail_details(photograph: Photograph) -> np.ndarray:
    """Return the fine detail of the field's box and of the whole picture.

    The first stays the same when a copy is padded, and the second when its field is hard to find.
    """
    whole = photograph.decode(max(photograph.size) / 256)
    field = find_field(whole)
    lit = View(field.inside.astype(np.uint8) * 255, field.frame)
    lit_in_whole = lit.resample(whole.frame, cv2.BORDER_CONSTANT)
    return np.stack([_detail(field.pixels, lit.pixels), _detail(whole.pixels, lit_in_whole.pixels)])


def _detail(rgb: np.ndarray, lit: np.ndarray) -> np.ndarray:
    """Return a thumbnail's fine detail inside the field, as a unit vector. All fundi share the coarse detail."""
    grey, lit = (
        cv2.resize(plane.astype(np.float32), (THUMBNAIL_SIDE, THUMBNAIL_SIDE), interpolation=cv2.INTER_AREA)
        for plane in (cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), lit)  # JPEG keeps lightness far better than colour
    )
    interior = cv2.erode(np.clip(lit / 128 - 1, 0, 1), np.ones((3, 3)), borderValue=0)
    fine, coarse = (
        cv2.GaussianBlur(grey * interior, None, sigma) / (cv2.GaussianBlur(interior, None, sigma) + 1e-6)
        for sigma in (0.6, 1.2)
    )
    detail = (fine - coarse) * interior
    # Unless this is evened out, the disc, which is in the same place in many photographs, outweighs the vessels.
    detail /= np.sqrt(cv2.GaussianBlur(detail**2, None, 2.0)) + 0.4
    return detail.ravel() / max(float(np.linalg.norm(detail)), 1.0)
