"""Where a patch's features lie in the channels. No patches-by-features matrix is ever made."""

from functools import lru_cache

import numpy as np

from odexp.core.sharing import read_only

GRID = 5
NO_PIXEL = -1


@lru_cache(maxsize=16)
def feature_offsets(patch_size: int, shape: tuple[int, ...], channels_last: bool = False) -> np.ndarray:
    """Return each feature's two offsets from a patch's corner into flattened channels, as (n_features, 2).

    The channels' `shape` is (2, n_channels, height, width), or with `channels_last` (2, height, width, n_channels).

    A feature is the byte at the first offset less the byte at the second, if there is one. First come all pixels of
    the patch in the lightly blurred channels, then all pairs of a 5 x 5 grid in the heavily blurred ones.

    >>> len(feature_offsets(32, (2, 13, 150, 150)))
    7228
    """
    places = np.arange(np.prod(shape)).reshape(shape)
    if channels_last:
        places = np.moveaxis(places, 3, 1)
    side = patch_size // 2
    planes, window = places[:, :, 0, :1], places[0, 0, :side, :side]
    middles = (2 * np.arange(GRID) + 1) * side // (2 * GRID)
    cells = window[np.ix_(middles, middles)].ravel()
    pixels = (planes[0] + window.ravel()).ravel()
    pairs = [(planes[1] + cells[end]).ravel() for end in np.triu_indices(GRID * GRID, 1)]
    return read_only(np.vstack([np.column_stack([pixels, np.full_like(pixels, NO_PIXEL)]), np.column_stack(pairs)]))
