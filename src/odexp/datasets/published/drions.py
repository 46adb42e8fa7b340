"""DRIONS-DB: 110 scanned slides of 600 x 400 from Miguel Servet Hospital, Zaragoza, each outlined by two experts.

For research use. Cite Carmona, Rincón, García-Feijoó and Martínez-de-la-Casa, "Identification of the optic nerve head
with genetic algorithms", Artificial Intelligence in Medicine 43(3), 2008.
"""

from dataclasses import replace
from pathlib import Path

from odexp.core.errors import InputError
from odexp.datasets.files import files_in
from odexp.datasets.labels.assembly import ListedSample, assemble
from odexp.datasets.labels.tables import read_points
from odexp.datasets.published.publication import Publication
from odexp.datasets.sample import Dataset
from odexp.imaging.shapes import Contour

PUBLICATION = Publication(
    "DRIONS-DB",
    "http://www.ia.uned.es/~ejcarmona/DRIONS-DB.html",
    ("DRIONS-DB", "DRIONS*"),
    ("images/image_001.jpg", "experts_anotation/anotExpert1_001.txt", "experts_anotation/anotExpert2_001.txt"),
)
_N_POINTS = 36
_SAME_EYE = ("002 003", "010 011", "013 031", "014 032", "020 021", "022 023", "104 105", "106 107", "108 109")
"""Model-labelled, from the vessels around the disc, since patients are not published. There may be more."""


def load(path: Path) -> Dataset:
    """The truth is the first expert's outline, as in Fan et al."""
    root = PUBLICATION.find(path, "experts_an*")
    files = {file.stem.lower(): file for file in files_in(root, "experts_an*", [".txt"])}
    listing = []
    for image in files_in(root, "images"):
        number = image.stem.rpartition("_")[2]
        names = [f"anotExpert{expert}_{number}" for expert in (1, 2)]
        found = [files[name.lower()] for name in names if name.lower() in files]
        if len(found) == 1:
            raise InputError(f"{found[0]} is the only outline of {image.name}; expected {' and '.join(names)}")
        experts = tuple(map(_contour, found))
        patient = next((f"drions/{pair}" for pair in _SAME_EYE if number in pair.split()), None)
        listed = ListedSample(image, experts=experts, patient=patient)
        listing.append(replace(listed, outline=experts[0], origin=str(found[0])) if found else listed)
    if not listing:
        raise PUBLICATION.not_found(root)
    return assemble("drions", listing, n_folds=10)


def _contour(file: Path) -> Contour:
    points = read_points(file)
    if len(points) != _N_POINTS:
        raise InputError(f"{file}: {len(points)} points, but a DRIONS outline has {_N_POINTS}")
    return points - 1  # the files count from 1
