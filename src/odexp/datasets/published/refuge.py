"""REFUGE: 400 training, 400 validation and 400 test photographs from two cameras, with disc and cup masks.

For research and education. Cite Orlando et al., "REFUGE Challenge: a unified framework for evaluating automated
methods for glaucoma assessment from fundus photographs", Medical Image Analysis 59, 2020.
"""

from pathlib import Path

from odexp.datasets.files import files_in, split_of, words
from odexp.datasets.labels.assembly import ListedSample, MaskSettings, assemble
from odexp.datasets.published.publication import Publication
from odexp.datasets.sample import Dataset

PUBLICATION = Publication(
    "REFUGE",
    "https://refuge.grand-challenge.org/",
    ("REFUGE", "REFUGE*"),
    (
        "Training400/Glaucoma/g0001.jpg and Annotation-Training400/Disc_Cup_Masks/Glaucoma/g0001.bmp",
        "REFUGE-Validation400/V0001.jpg and REFUGE-Validation400-GT/Disc_Cup_Masks/V0001.bmp",
        "Test400/T0001.jpg and REFUGE-Test-GT/Disc_Cup_Masks/G/T0001.bmp",
    ),
    ("train", "validation", "test"),
)
_LANDMARKS = ("Annotation-Training400", "REFUGE-Val*-GT", "REFUGE-Test*-GT", "masks/[gn][0-9][0-9][0-9][0-9].*")
_GLAUCOMA = {"g": True, "n": False}
_BLACK_CUP_IN_GREY_RIM = MaskSettings(disc_range=(0, 191), cup_range=(0, 63))


def load(path: Path) -> Dataset:
    """Load the published layout, or training photographs that are cropped around the disc, in images/ and masks/."""
    root = PUBLICATION.find(path, *_LANDMARKS)
    folders = {file: set(words(str(file.relative_to(root).parent))) for file in files_in(root)}
    masks = {file.stem: file for file, named in folders.items() if "masks" in named}
    # The label folders also hold illustrations, named as the photographs are.
    images = [file for file, named in folders.items() if not named & {"masks", "annotation", "gt"}]
    if not (images and masks):
        raise PUBLICATION.not_found(root)
    listing = []
    for file in images:
        mask, split = masks.get(file.stem), split_of(file, root) or "train"
        listing.append(ListedSample(file, mask, split=split, glaucoma=_diagnosis(mask)))
    return assemble("refuge", listing, _BLACK_CUP_IN_GREY_RIM, notes=PUBLICATION.missing_splits(listing))


def _diagnosis(mask: Path | None) -> bool | None:
    """A training mask's name starts with g or n, and the test masks lie in the folders G and N."""
    if mask is None:
        return None
    return _GLAUCOMA.get(mask.stem[:1].lower(), _GLAUCOMA.get(mask.parent.name.lower()))
