"""Cut crops into M x M patches that don't overlap, and draw the pool of them that a dictionary is made from."""

from dataclasses import dataclass

import numpy as np

from odexp.core.fingerprint import fingerprint
from odexp.core.sharing import shared, shared_in_memory
from odexp.detectors.lfsa.candidates import Crops

_MAX_POOL_BYTES = 40_000_000
_MAX_COMPONENTS = 100


def partition(crops: np.ndarray, patch_size: int) -> np.ndarray:
    """View (n, side, side) crops as (n, rows, columns, M, M) patches. M must divide the side.

    >>> partition(np.arange(16).reshape(1, 4, 4), 2)[0, 0, 1].tolist()
    [[2, 3], [6, 7]]
    """
    across = crops.shape[1] // patch_size
    return crops.reshape(len(crops), across, patch_size, across, patch_size).swapaxes(2, 3)


def assemble(patches: np.ndarray, gap: int = 0) -> np.ndarray:
    """Join (rows, columns, M, M) patches into one picture, with `gap` white pixels between them."""
    rows, columns, size, _ = patches.shape
    spaced = np.pad(patches, ((0, 0), (0, 0), (0, gap), (0, gap)), constant_values=255)
    picture = spaced.swapaxes(1, 2).reshape(rows * (size + gap), columns * (size + gap))
    return picture[: picture.shape[0] - gap, : picture.shape[1] - gap]


def mosaic(patches: np.ndarray) -> np.ndarray:
    """Lay (n, M, M) patches out in reading order, in one picture that is about square."""
    columns = int(np.ceil(np.sqrt(len(patches))))
    filled = np.pad(patches, ((0, -len(patches) % columns), (0, 0), (0, 0)), constant_values=255)
    return assemble(filled.reshape(-1, columns, *patches.shape[1:]), gap=1)


def as_vectors(patches: np.ndarray, centred: bool = False) -> np.ndarray:
    """Turn (..., M, M) bytes into (n, M * M) floats around zero, where single precision loses the least.

    With `centred`, each patch has its own mean taken away.
    """
    vectors = np.subtract(patches.reshape(-1, patches.shape[-1] ** 2), 128, dtype=np.float32)
    if centred:
        vectors -= vectors.mean(axis=1, keepdims=True)
    return vectors


@dataclass(frozen=True, eq=False)
class PatchPool:
    """The patches that a dictionary is made from, as (n, M, M) bytes in random order.

    If it is `centred`, patches are compared with their own means taken away.
    """

    patches: np.ndarray
    centred: bool
    fingerprint: str


@shared_in_memory
def draw_pool(crops: Crops, patch_size: int, centred: bool, max_patches: int, seed: int) -> PatchPool:
    """Draw a random sample of the crops' patches, which holds at most `max_patches` of them and at most 40 MB."""
    grid = partition(crops.pixels, patch_size)
    supply = int(np.prod(grid.shape[:3]))
    count = min(supply, max_patches, _MAX_POOL_BYTES // patch_size**2)
    patches = grid[np.unravel_index(np.random.default_rng(seed).choice(supply, count, replace=False), grid.shape[:3])]
    return PatchPool(np.ascontiguousarray(patches), centred, fingerprint(patches, centred))


@shared
def coordinates(pool: PatchPool) -> np.ndarray:
    """Describe each patch by at most 100 numbers: its pixels, or else its place on the leading singular vectors."""
    vectors = as_vectors(pool.patches, pool.centred)
    if vectors.shape[1] <= _MAX_COMPONENTS:
        return vectors
    basis = vectors[:_MAX_COMPONENTS].T  # From this random start, subspace iteration needs few rounds.
    for _ in range(2):
        basis = np.linalg.qr(vectors.T @ np.linalg.qr(vectors @ basis)[0])[0]
    return vectors @ basis
