"""Find each patch's nearest atom by exact products of bytes, and sum up clusters. This loads Numba."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from odexp.core.lanes import N_LANES, add_byte_products, as_floats, first_least, load

_compiled = njit(cache=True, nogil=True, error_model="numpy", no_cfunc_wrapper=True)
_SPARE_BYTES = 3  # Pixels are read in fours, so the last read may pass the end of a crop.


@dataclass(frozen=True, eq=False)
class PackedAtoms:
    """Atoms less 128, in groups of 64 that lie side by side.

    Attributes
    ----------
    size : int
        An atom's side.
    centred : bool
        Whether an atom is shifted to a patch's mean brightness before the two are compared.
    weights : ndarray of int32, shape (n_groups, n_fours, 64)
        Each number holds four signed bytes from one row of an atom. A row ends in zeros if it needs them.
    biases : ndarray of int32, shape (n_groups, 64)
        What takes 128 from a patch's pixels too, if it is added to their product with an atom.
    means, lengths : ndarray of float32, shape (n_groups, 64)
        The mean that each atom has taken away, which is 0 unless it is centred, and its squared length after that.
        Lanes that hold no atom are infinitely long.
    """

    size: int
    centred: bool
    weights: np.ndarray
    biases: np.ndarray
    means: np.ndarray
    lengths: np.ndarray

    @classmethod
    def of(cls, atoms: np.ndarray, centred: bool) -> "PackedAtoms":
        count, size, _ = atoms.shape
        signed = np.zeros((count + -count % N_LANES, size, size + -size % 4), np.int8)
        signed[:count, :, :size] = (atoms ^ 128).view(np.int8)
        rows = signed.reshape(len(signed), -1)
        sums, squares = rows.sum(axis=1, dtype=np.int32), np.einsum("ij,ij->i", rows, rows, dtype=np.int32)
        means = sums / size**2 if centred else np.zeros(len(sums))
        lengths = np.where(np.arange(len(sums)) < count, squares - means * sums, np.inf)
        weights = rows.view(np.int32).reshape(len(rows) // N_LANES, N_LANES, -1).swapaxes(1, 2).copy()
        columns = (-128 * sums, means.astype(np.float32), lengths.astype(np.float32))
        return cls(size, centred, weights, *(column.reshape(-1, N_LANES) for column in columns))


def nearest_atoms(crops: np.ndarray, atoms: PackedAtoms) -> tuple[np.ndarray, np.ndarray]:
    """Match the patches of (n, side, side) crops.

    Return each patch's nearest atom, as (n, n_patches) numbers, and each crop's sum of squared distances to those.
    """
    side, size = crops.shape[1], atoms.size
    if crops.dtype != np.uint8 or crops.shape[2] != side or side % size:
        raise ValueError(f"crops must be square bytes whose side is a multiple of {size}, not {crops.shape}")
    nearest, squares = np.zeros((len(crops), (side // size) ** 2), np.int32), np.zeros(len(crops))
    pixels = np.append(crops, np.zeros(_SPARE_BYTES, np.uint8))
    arrays = (atoms.weights, atoms.biases, atoms.means, atoms.lengths)
    _match(pixels, side, size, arrays, atoms.centred, nearest, squares)
    return nearest, squares


@_compiled
def _survey(
    pixels: np.ndarray, side: int, size: int, corners: np.ndarray, sums: np.ndarray, squares: np.ndarray
) -> None:
    """Fill in each patch's corner and its sum, and each crop's sum of squares, with 128 taken from every pixel."""
    patch, columns = 0, np.empty(side, np.int32)
    for top in range(0, len(squares) * side, size):
        strip, square = pixels[top * side : (top + size) * side], 0
        for i in range(len(strip)):
            square += (strip[i] - 128) ** 2
        squares[top // side] += square
        columns[:] = 0
        for row in range(size):
            line = strip[row * side :]
            for i in range(side):
                columns[i] += line[i]
        for left in range(0, side, size):
            whole = -128 * size * size
            for i in range(left, left + size):
                whole += columns[np.uint64(i)]
            corners[patch], sums[patch] = top * side + left, whole
            patch += 1


@_compiled
def _match(
    pixels: np.ndarray,
    side: int,
    size: int,
    atoms: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    centred: bool,
    nearest: np.ndarray,
    squares: np.ndarray,
) -> None:
    weights, biases, means, lengths = atoms
    count, chosen = nearest.size, nearest.reshape(-1)
    # Four patches are matched at once, so that each load of weights serves four products. Spare ones lie at 0.
    corners, sums = np.zeros(count + 3, np.int64), np.zeros(count + 3, np.float32)
    _survey(pixels, side, size, corners, sums, squares)
    fours = np.array([row * side + column for row in range(size) for column in range(0, size, 4)])
    excesses = np.full(count, np.inf, np.float32)  # An excess is a squared distance less the patch's squared length.
    for group in range(len(weights)):
        own = weights[group]
        for start in range(0, count, 4):
            first = second = third = fourth = load(biases, group)
            for k in range(len(fours)):
                first = add_byte_products(first, pixels, corners[start] + fours[k], load(own, k))
                second = add_byte_products(second, pixels, corners[start + 1] + fours[k], load(own, k))
                third = add_byte_products(third, pixels, corners[start + 2] + fours[k], load(own, k))
                fourth = add_byte_products(fourth, pixels, corners[start + 3] + fours[k], load(own, k))
            for patch in range(start, min(start + 4, count)):
                products = as_floats(first) - load(means, group) * sums[patch]
                excess, lane = first_least(load(lengths, group) - products * 2)
                is_nearer = excess < excesses[patch]
                excesses[patch] = excess if is_nearer else excesses[patch]
                chosen[patch] = group * N_LANES + lane if is_nearer else chosen[patch]
                first, second, third = second, third, fourth
    share = 1 / size**2 if centred else 0.0
    for crop in range(len(nearest)):
        added = 0.0
        for patch in range(crop * nearest.shape[1], (crop + 1) * nearest.shape[1]):
            added += excesses[patch] - share * sums[patch] * sums[patch]
        squares[crop] += added


@_compiled
def add_rows(points: np.ndarray, members: np.ndarray, sums: np.ndarray) -> None:
    """Add each point to the row of `sums` that its number in `members` names."""
    for i in range(len(points)):
        row = sums[members[i]]
        for k in range(points.shape[1]):
            row[k] += points[i, k]
