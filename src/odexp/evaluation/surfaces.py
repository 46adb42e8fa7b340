"""HD95, ASSD and NSD, which compare the edges of two masks as MONAI does."""

import cv2
import numpy as np

NSD_TOLERANCE = 0.05
"""How far from the other edge a pixel may lie and still count for NSD, in disc radii. It is at least one pixel."""

_NEIGHBOURS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))


def surface_scores(found: np.ndarray, truth: np.ndarray, disc_radius: float, size: tuple[int, int]) -> dict[str, float]:
    """Compare the edges of two boolean masks of one window of a (width, height) photograph.

    If either is empty, the distances are the photograph's diagonal, so that no wrong answer is worse than a miss.

    >>> found, truth = np.zeros((2, 40, 40), bool)
    >>> found[10:30, 10:30] = truth[10:30, 14:34] = True
    >>> surface_scores(found, truth, 10, (40, 40))["hd95"]
    4.0
    """
    if found.any() and truth.any():
        found_edge, true_edge = _edge(found), _edge(truth)
        directed = _distances(found_edge, true_edge), _distances(true_edge, found_edge)
        pooled = np.concatenate(directed)
        hd95 = max(float(np.percentile(distances, 95)) for distances in directed)
        assd, nsd = float(pooled.mean()), float(np.mean(pooled <= max(NSD_TOLERANCE * disc_radius, 1)))
    else:
        hd95 = assd = float(np.hypot(*size))
        nsd = 0.0
    return {"hd95": hd95, "hd95_radii": hd95 / disc_radius, "assd": assd, "assd_radii": assd / disc_radius, "nsd": nsd}


def _edge(inside: np.ndarray) -> np.ndarray:
    """List the pixels of a region that have one of their four neighbours outside it, or outside the array."""
    region = inside.view(np.uint8)
    interior = cv2.erode(region, _NEIGHBOURS, borderType=cv2.BORDER_CONSTANT, borderValue=0)
    return cv2.findNonZero(region ^ interior).reshape(-1, 2)


def _distances(edge: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Return the distance from each pixel of an edge to the nearest pixel of the other."""
    from scipy.spatial import KDTree

    # OpenCV's distance transform is not exact, and its last digits change from one process to the next.
    return KDTree(other).query(edge)[0]
