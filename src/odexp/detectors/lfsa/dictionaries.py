"""The three ways of making a dictionary from a pool of training patches."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from annotated_types import Gt, Lt

from odexp.core.estimator import Count, Estimator, Positive
from odexp.core.sharing import shared
from odexp.detectors.lfsa.patches import PatchPool, coordinates
from odexp.detectors.lfsa.selection import row_norms, select


class Dictionary(Estimator):
    """The base of the ways to make a dictionary. `Lfsa` takes one, as in ``Lfsa(dictionary=KMeansDictionary())``."""

    def atoms(self, pool: PatchPool, n_atoms: int) -> np.ndarray:
        """Return the atoms as (n_atoms, M, M) bytes. The pool holds at least that many patches."""
        raise NotImplementedError


@dataclass(kw_only=True, eq=False)
class RandomDictionary(Dictionary):
    """Take patches at random. A smaller dictionary is the start of a larger one."""

    def atoms(self, pool: PatchPool, n_atoms: int) -> np.ndarray:
        return pool.patches[:n_atoms]


@dataclass(kw_only=True, eq=False)
class SparseDictionary(Dictionary):
    """Take the patches with the largest weights in Zhou's Eq. 1. A smaller dictionary is the start of a larger one.

    Parameters
    ----------
    penalty : float
        The equation's lambda, as a fraction of the value at which nothing is selected.
    tolerance : float
        The relative duality gap at which the solver stops.
    max_steps : int
        The most steps that the solver takes.
    """

    penalty: Annotated[float, Gt(0), Lt(1)] = 0.3
    tolerance: Positive = 1e-3
    max_steps: Count = 2000

    def atoms(self, pool: PatchPool, n_atoms: int) -> np.ndarray:
        return pool.patches[rank_patches(pool, self.penalty, self.tolerance, self.max_steps)[:n_atoms]]


@dataclass(kw_only=True, eq=False)
class KMeansDictionary(Dictionary):
    """Take the mean patches of k-means clusters.

    Parameters
    ----------
    max_iterations : int
        The most rounds of Lloyd's algorithm.
    """

    max_iterations: Count = 20

    def atoms(self, pool: PatchPool, n_atoms: int) -> np.ndarray:
        return cluster_patches(pool, n_atoms, self.max_iterations)


def unit_length(vectors: np.ndarray) -> np.ndarray:
    """Scale vectors to unit length, or the penalty would select only the patches that have the most contrast."""
    return vectors / np.maximum(row_norms(vectors), 1)[:, None]


@shared
def rank_patches(pool: PatchPool, penalty: float, tolerance: float, max_steps: int) -> np.ndarray:
    return select(unit_length(coordinates(pool)), penalty, tolerance, max_steps).ranking


@shared
def cluster_patches(pool: PatchPool, n_clusters: int, max_iterations: int) -> np.ndarray:
    """Run Lloyd's algorithm from the pool's first patches. Scikit-learn's sums depend on the number of threads."""
    points = coordinates(pool)
    centres, members = points[:n_clusters], np.full(len(points), -1)
    for _ in range(max_iterations):
        previous, members = members, _nearest_rows(points, centres)
        if np.array_equal(members, previous):
            break
        centres = _cluster_means(points, members, centres)
    pixels = pool.patches.reshape(len(points), -1)
    means = _cluster_means(pixels, members, pixels[:n_clusters])
    return means.round().astype(np.uint8).reshape(n_clusters, *pool.patches.shape[1:])


def _cluster_means(points: np.ndarray, members: np.ndarray, if_empty: np.ndarray) -> np.ndarray:
    from odexp.detectors.lfsa.kernels import add_rows

    counts = np.bincount(members, minlength=len(if_empty)).astype(np.float32)
    means = np.zeros(if_empty.shape, np.float32)
    add_rows(points, members, means)
    means /= np.maximum(counts, 1)[:, None]
    means[counts == 0] = if_empty[counts == 0]
    return means


def _nearest_rows(points: np.ndarray, references: np.ndarray) -> np.ndarray:
    weights, lengths = -2 * references.T, np.einsum("ij,ij->i", references, references)
    indices = np.empty(len(points), np.int32)
    chunk = max(256, 2**16 // len(references))  # This keeps the table of distances in the processor's cache.
    for start in range(0, len(points), chunk):
        part = slice(start, start + chunk)
        table = points[part] @ weights
        table += lengths
        indices[part] = table.argmin(axis=1)
    return indices
