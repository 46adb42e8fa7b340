"""Match each patch to its nearest atom, for a crop's spectrum (Zhou's Eq. 2) and reconstruction error (Eq. 5)."""

from dataclasses import dataclass
from functools import cache, lru_cache
from typing import TYPE_CHECKING

import numpy as np

from odexp.core.fingerprint import fingerprint
from odexp.core.parallel import thread_map
from odexp.core.sharing import read_only
from odexp.detectors.lfsa.candidates import Crops
from odexp.detectors.lfsa.patches import assemble, partition

if TYPE_CHECKING:
    from odexp.detectors.lfsa.kernels import PackedAtoms

_CROPS_PER_BATCH = 8
_N_ZONES = 3
_MIDDLE_RADIUS = 82.5  # This is 1.1 typical disc radii, in a crop's pixels.


@dataclass(frozen=True, eq=False)
class AtomBlock:
    atoms: np.ndarray
    fingerprint: str


@dataclass(frozen=True, eq=False)
class Codebook:
    """A dictionary's atoms, with a digest of them. It has one block, but stored models can have several."""

    blocks: tuple[AtomBlock, ...]
    centred: bool
    """Whether an atom is shifted to a patch's mean brightness before the two are compared."""

    @classmethod
    def of(cls, atoms: np.ndarray, centred: bool) -> "Codebook":
        return cls((AtomBlock(atoms.copy(), fingerprint(atoms)),), centred)

    @property
    def atoms(self) -> np.ndarray:
        """All of the atoms, as (Dsize, M, M) bytes."""
        return np.concatenate([block.atoms for block in self.blocks])

    @property
    def patch_size(self) -> int:
        return self.blocks[0].atoms.shape[1]

    def __len__(self) -> int:
        return sum(len(block.atoms) for block in self.blocks)


@dataclass(frozen=True, eq=False)
class Spectra:
    """The spectra and reconstruction errors of some crops, which `spectra` describes."""

    zone_counts: np.ndarray
    errors: np.ndarray

    @property
    def counts(self) -> np.ndarray:
        return self.zone_counts.sum(axis=1)


@cache
def _zones(side: int, patch_size: int) -> np.ndarray:
    """Number each of a crop's patches: 0 in its middle, 1 to the left and right of that, and 2 above and below."""
    offsets = np.abs(np.arange(0, side, patch_size) + (patch_size - side) / 2)
    x, y = np.meshgrid(offsets, offsets)
    return read_only(np.select([np.hypot(x, y) <= _MIDDLE_RADIUS, x > y], [0, 1], default=2).ravel())


@lru_cache(maxsize=2)
def _packed(codebook: Codebook) -> "PackedAtoms":
    from odexp.detectors.lfsa.kernels import PackedAtoms

    return PackedAtoms.of(codebook.atoms, codebook.centred)


def spectra(crops: Crops, codebook: Codebook) -> Spectra:
    """Compute the local feature spectrum and the reconstruction error of each crop.

    Parameters
    ----------
    crops : Crops
        The n crops, as `candidate_crops` gives them.
    codebook : Codebook
        The dictionary, which is a fitted model's `codebook_`.

    Returns
    -------
    Spectra
        Its `counts`, of shape (n, n_atoms), say how many of each crop's patches are nearest to each atom. Its
        `zone_counts`, of shape (n, 3, n_atoms), count apart those in the crop's middle, those to its left and right,
        and those above and below it. Its `errors`, of shape (n,), are each reconstruction's RMS error per pixel, on
        the photograph's scale of 0 to 1.

    Examples
    --------
    >>> crop = np.zeros((1, 300, 300), np.uint8)
    >>> crop[0, :100] = 200
    >>> dark_and_bright = np.array([np.full((10, 10), 0), np.full((10, 10), 200)], np.uint8)
    >>> spectra(Crops.of(crop, np.ones(1)), Codebook.of(dark_and_bright, centred=False)).counts.tolist()
    [[600.0, 300.0]]
    """
    from odexp.detectors.lfsa.kernels import nearest_atoms

    atoms = _packed(codebook)

    def measure(start: int) -> tuple[list[np.ndarray], np.ndarray]:
        nearest, squares = nearest_atoms(crops.pixels[start : start + _CROPS_PER_BATCH], atoms)
        bins = nearest + len(codebook) * _zones(crops.pixels.shape[1], codebook.patch_size)
        counts = [np.bincount(row, minlength=_N_ZONES * len(codebook)).reshape(_N_ZONES, -1) for row in bins]
        return counts, squares

    batches = thread_map(measure, range(0, len(crops.pixels), _CROPS_PER_BATCH))
    counts, squares = (np.concatenate(parts) for parts in zip(*batches, strict=True))
    return Spectra(counts.astype(np.float32), np.sqrt(squares.clip(min=0) / crops.pixels[0].size) * crops.scales)


def reconstruct(crop: np.ndarray, codebook: Codebook) -> np.ndarray:
    """Return a (300, 300) crop with each patch replaced by its nearest atom."""
    from odexp.detectors.lfsa.kernels import nearest_atoms

    (patches,) = partition(crop[None], codebook.patch_size)
    chosen = codebook.atoms[nearest_atoms(crop[None], _packed(codebook))[0]].reshape(patches.shape).astype(float)
    if codebook.centred:
        chosen += (patches - chosen).mean(axis=(2, 3), keepdims=True)
    return assemble(chosen.round().clip(0, 255).astype(np.uint8))
