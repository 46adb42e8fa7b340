"""IDRiD, part A: 54 training and 27 test photographs of 4288 x 2848 from a clinic in Nanded, India, with disc masks.

CC BY 4.0. Cite Porwal et al., "Indian Diabetic Retinopathy Image Dataset (IDRiD): a database for diabetic retinopathy
screening research", Data 3(3), 2018.
"""

from pathlib import Path

from odexp.datasets.files import files_in, split_of
from odexp.datasets.labels.assembly import ListedSample, assemble
from odexp.datasets.published.publication import Publication
from odexp.datasets.sample import Dataset

PUBLICATION = Publication(
    "IDRiD's segmentation part",
    "https://ieee-dataport.org/open-access/indian-diabetic-retinopathy-image-dataset-idrid",
    ("IDRiD", "IDRiD*", "A.*Segmentation"),
    (
        "A. Segmentation/1. Original Images/a. Training Set/IDRiD_01.jpg",
        "A. Segmentation/2. All Segmentation Groundtruths/a. Training Set/5. Optic Disc/IDRiD_01_OD.tif",
        "and the same under b. Testing Set",
    ),
    ("train", "test"),
)


def load(path: Path) -> Dataset:
    root = PUBLICATION.find(path, "*Segmentation Groundtruths")
    masks = {file.stem: file for file in files_in(root, "*Segmentation Groundtruths/*/*Optic Disc")}
    images = files_in(root, "*Original Images")
    if not (images and masks):
        raise PUBLICATION.not_found(root)
    listing = [ListedSample(file, masks.get(f"{file.stem}_OD"), split=split_of(file, root)) for file in images]
    return assemble("idrid", listing, notes=PUBLICATION.missing_splits(listing))
