"""Drishti-GS1: 50 training and 51 test photographs from Aravind Eye Hospital, with four experts' discs and cups.

Free to use. Cite Sivaswamy et al., "Drishti-GS: retinal image dataset for optic nerve head (ONH) segmentation",
IEEE International Symposium on Biomedical Imaging, 2014.
"""

from pathlib import Path

from odexp.datasets.files import files_in, split_of
from odexp.datasets.labels.assembly import Entry, MaskSettings, assemble
from odexp.datasets.published.publication import Publication
from odexp.datasets.sample import Dataset

PUBLICATION = Publication(
    "Drishti-GS1",
    "https://cvit.iiit.ac.in/projects/mip/drishti-gs/mip-dataset2/Home.php",
    ("Drishti-GS1_files", "Drishti*"),
    (
        "Training/Images/drishtiGS_002.png",
        "Training/GT/drishtiGS_002/SoftMap/drishtiGS_002_ODsegSoftmap.png and _cupsegSoftmap.png",
        "and the same in Test/Images and Test/Test_GT",
    ),
)
_THREE_EXPERTS_OF_FOUR = MaskSettings(disc_range=(191, 255))


def load(path: Path) -> Dataset:
    root = PUBLICATION.find(path, "Training/Images", "Test/Images")
    maps = {file.stem.lower(): file for file in files_in(root, "*/*GT")}
    entries = []
    for image in files_in(root, "Training/Images") + files_in(root, "Test/Images"):
        disc, cup = (maps.get(f"{image.stem.lower()}_{part}segsoftmap") for part in ("od", "cup"))
        entries.append(Entry(image, disc, cup, split=split_of(image, root)))
    if not (entries and maps):
        raise PUBLICATION.not_found(root)
    return assemble("drishti", entries, _THREE_EXPERTS_OF_FOUR)
