"""ONHSD: 99 photographs of 50 patients from a diabetic screening programme; four clinicians marked each disc's edge.

For research; not to be passed on. Cite Lowell et al., "Optic nerve head segmentation", IEEE Transactions on Medical
Imaging 23(2), 2004.
"""

from pathlib import Path

import numpy as np

from odexp.core.errors import InputError
from odexp.datasets.files import files_in
from odexp.datasets.labels.assembly import ListedSample, assemble
from odexp.datasets.published.publication import Publication
from odexp.datasets.sample import Dataset
from odexp.imaging.shapes import Contour

PUBLICATION = Publication(
    "ONHSD",
    "https://aldiri.info/Image%20Datasets/ONHSD.aspx",
    ("ONHSD", "ONHSD*"),
    ("Images/STEM.bmp", "Clinicians/STEM_C.mat", "Clinicians/STEM_AnsuONH.mat, _Bob.mat, _David.mat and _Lee.mat"),
)
_CLINICIANS = ("ansuonh", "bob", "david", "lee")
_ANGLES = np.radians(15 * np.arange(24))
_SPOKES = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])


def load(path: Path) -> Dataset:
    """The truth is, on each of 24 spokes, the mean of the clinicians who marked it."""
    root = PUBLICATION.find(path, "Clinicians")
    files = {file.stem.lower(): file for file in files_in(root, "Clinicians", [".mat"])}
    images = files_in(root, "Images")
    if not (images and files):
        raise PUBLICATION.not_found(root)
    return assemble("onhsd", [_listed(image, files) for image in images], n_folds=9)


def _listed(image: Path, files: dict[str, Path]) -> ListedSample:
    centre_file, *edge_files = (files.get(f"{image.stem.lower()}_{ending}") for ending in ("c", *_CLINICIANS))
    edges = [_variable(file, "ONHEdge", len(_SPOKES)) for file in edge_files if file]
    edges = [radii for radii in edges if np.count_nonzero(radii) >= 3]
    if not (centre_file and edges):
        return ListedSample(image)
    centre = _variable(centre_file, "ONHCentre", 2) - 1  # MATLAB counts from 1

    def contour(radii: np.ndarray) -> Contour:
        return (centre + radii[:, None] * _SPOKES)[radii > 0]  # 0 is a spoke left unmarked

    return ListedSample(
        image,
        outline=contour(np.sum(edges, axis=0) / np.maximum(np.count_nonzero(edges, axis=0), 1)),
        experts=tuple(map(contour, edges)) if len(edges) > 1 else (),
        patient=f"onhsd/{image.stem.partition('-')[0]}",
        origin=str(centre_file),
    )


def _variable(file: Path, name: str, count: int) -> np.ndarray:
    from scipy.io import loadmat

    try:
        return np.nan_to_num(np.asarray(loadmat(file)[name], float).reshape(count))
    except Exception as error:  # a damaged file raises many kinds
        raise InputError(f"{file}: expected a MATLAB file with {count} numbers in {name} ({error!r})") from error
