"""Labelled crops, and the patches that one tree draws from them."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import cv2
import numpy as np

from odexp.core.errors import NotApplicable
from odexp.core.fingerprint import fingerprint
from odexp.core.parallel import thread_map
from odexp.core.sharing import shared_in_memory
from odexp.datasets.sample import Sample
from odexp.detectors.forest.features import feature_offsets
from odexp.detectors.forest.kernels import N_PLAIN_LABELS, TAG_SHIFT, read_labels

POSITIVE_DISTANCE = 8


class Cropper(Protocol):
    """A dataclass that says how a sample becomes training pictures, all of one size."""

    def examples(self, sample: Sample) -> list[tuple[np.ndarray, np.ndarray]]:
        """Return each picture's channels, and its boolean mask of the disc at twice their resolution."""


@dataclass(frozen=True, eq=False)
class LabelledCrops:
    """The training pictures of a forest.

    Attributes
    ----------
    channels : ndarray of uint8, shape (n, 2, height, width, n_channels)
        The feature channels. A pixel's lie together, so that a patch's features take few lines of a processor's cache.
    masks : ndarray of uint8
        The (n, 2 * height, 2 * width) masks of the disc, with each row packed into bits as `read_labels` needs.
    distances : ndarray of uint8, shape (n, height, width)
        The distance from every second pixel of a mask to the disc's boundary, in whole pixels.
    """

    channels: np.ndarray
    masks: np.ndarray
    distances: np.ndarray

    def feature_offsets(self, patch_size: int) -> np.ndarray:
        return feature_offsets(patch_size, self.channels.shape[1:], channels_last=True)

    def mask(self, index: int) -> np.ndarray:
        return np.unpackbits(self.masks[index], axis=1, count=2 * self.distances.shape[2], bitorder="little")


@shared_in_memory
def labelled_crops(cropper: Cropper, sample: Sample) -> LabelledCrops:
    channels, masks = (np.stack(part) for part in zip(*cropper.examples(sample), strict=True))
    distances = [cv2.distanceTransform((~rim).view(np.uint8), cv2.DIST_L2, 5)[::2, ::2] for rim in edge_pixels(masks)]
    channels = np.ascontiguousarray(np.moveaxis(channels, 2, -1))
    bits = np.pad(np.packbits(masks, axis=2, bitorder="little"), ((0, 0), (0, 0), (0, 2)))
    return LabelledCrops(channels, bits, np.minimum(distances, 255).astype(np.uint8))


def edge_pixels(masks: np.ndarray) -> np.ndarray:
    """Mark the pixels of (..., height, width) masks that have a side neighbour in the other region."""
    height, width = masks.shape[-2:]
    pixels = masks.reshape(-1, height * width)  # NumPy is slow on rows as short as a label's.
    across = (pixels[:, 1:] != pixels[:, :-1]) & (np.arange(1, height * width) % width > 0)
    down = pixels[:, width:] != pixels[:, :-width]
    edges = np.zeros(pixels.shape, bool)
    for differ, step in ((across, 1), (down, width)):
        edges[:, step:] |= differ
        edges[:, :-step] |= differ
    return edges.reshape(masks.shape)


class TrainingSet:
    """The outlined samples of one fit. Their crops are made only if some tree is not in the cache."""

    def __init__(self, cropper: Cropper, samples: Sequence[Sample]) -> None:
        self.cropper = cropper
        self.samples = [sample for sample in samples if sample.labels and sample.labels.disc is not None]
        if not self.samples:
            raise NotApplicable("a structured forest learns from outlines of the disc, and these samples have none")
        self.fingerprint = fingerprint(cropper, self.samples)
        self._crops: LabelledCrops | None = None
        self._lock = threading.Lock()

    @property
    def crops(self) -> LabelledCrops:
        with self._lock:
            if self._crops is None:
                self._crops = self._gather()
        return self._crops

    def _gather(self) -> LabelledCrops:
        # The arrays are filled in place, because stacking a list would hold every crop twice.
        first = vars(labelled_crops(self.cropper, self.samples[0])).values()
        blocks = [np.empty((len(self.samples), *part.shape), part.dtype) for part in first]

        def fill(index: int) -> None:
            parts = vars(labelled_crops(self.cropper, self.samples[index])).values() if index else first
            for block, part in zip(blocks, parts, strict=True):
                block[index] = part

        thread_map(fill, range(len(self.samples)))
        return LabelledCrops(*(block.reshape(-1, *block.shape[2:]) for block in blocks))


@dataclass(frozen=True, eq=False)
class Patches:
    words: np.ndarray
    """Each word holds a patch's position and its label's row. Those whose labels hold a boundary come first."""
    labels: np.ndarray
    """The (n_labels, n_words) array of uint32 holds each region mask as bits, row by row."""
    n_positive: int


def draw_patches(
    crops: LabelledCrops, n_patches: int, patch_size: int, label_size: int, rng: np.random.Generator
) -> Patches:
    """Draw half of the patches near the boundary and half away from it.

    Every crop has an equal quota, and gives fewer if it has no more.
    """
    n_crops, _, height, width, n_channels = crops.channels.shape
    reach, inset = patch_size // 4, (patch_size - label_size) // 2
    totals = (n_patches - n_patches // 2, n_patches // 2)
    quotas = np.column_stack([np.diff(np.arange(n_crops + 1) * total // n_crops) for total in totals])
    mixed_words, plain_words = [], []
    labels = [pack_labels(np.indices((N_PLAIN_LABELS, label_size, label_size))[0])]
    n_positive, n_labels = 0, N_PLAIN_LABELS
    for index in np.flatnonzero(quotas.any(axis=1)).tolist():
        distance = crops.distances[index, reach : height - reach + 1, reach : width - reach + 1]
        near = distance < POSITIVE_DISTANCE
        positive, negative = (
            rng.choice(supply, min(quota, len(supply)), replace=False, shuffle=False)
            for supply, quota in zip((np.flatnonzero(near), np.flatnonzero(~near)), quotas[index], strict=True)
        )
        drawn = np.sort(np.concatenate([positive, negative]).astype(np.int32))
        rows = drawn // distance.shape[1]
        columns = drawn - rows * distance.shape[1]
        is_close = distance.take(drawn) <= 3 * label_size // 4 + 1  # This is above half of the label's diagonal.
        tags, mixed = read_labels(
            crops.masks[index], 2 * rows + inset, 2 * columns + inset, is_close, label_size, n_labels
        )
        labels.append(mixed)
        positions = index * crops.channels[0].size + ((rows * width + columns) * n_channels).astype(np.uint64)
        words = tags << TAG_SHIFT | positions
        mixed_words.append(words[tags >= N_PLAIN_LABELS])
        plain_words.append(words[tags < N_PLAIN_LABELS])
        n_positive, n_labels = n_positive + len(positive), n_labels + len(labels[-1])
    return Patches(np.concatenate(mixed_words + plain_words), np.concatenate(labels), n_positive)


def pack_labels(masks: np.ndarray) -> np.ndarray:
    count, height, width = masks.shape
    packed = np.packbits(masks.reshape(count, height * width), axis=1, bitorder="little")
    return np.pad(packed, ((0, 0), (0, -packed.shape[1] % 4))).view("<u4")


def unpack_labels(labels: np.ndarray, label_size: int) -> np.ndarray:
    bits = np.unpackbits(labels.view(np.uint8), axis=1, count=label_size**2, bitorder="little")
    return bits.reshape(-1, label_size, label_size).view(bool)
