"""Drishti-GS1: 50 training and 51 test photographs from Aravind Eye Hospital, with four experts' discs and cups.

Free to use. Cite Sivaswamy et al., "Drishti-GS: retinal image dataset for optic nerve head (ONH) segmentation",
IEEE International Symposium on Biomedical Imaging, 2014.
"""

from pathlib import Path

from odexp.datasets.files import files_in, split_named
from odexp.datasets.labels.assembly import ListedSample, MaskSettings, assemble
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
    ("train", "test"),
)
_THREE_EXPERTS_OF_FOUR = MaskSettings(disc_range=(191, 255))


def load(path: Path) -> Dataset:
    """The truth is where at least three of the four experts agree."""
    listing = []
    for landmark, root in sorted(PUBLICATION.find_each(path, "Training/Images", "Test/Images").items(), reverse=True):
        part = landmark.partition("/")[0]
        maps = {file.stem.lower(): file for file in files_in(root, f"{part}/*GT")}
        for image in files_in(root, landmark):
            disc, cup = (maps.get(f"{image.stem.lower()}_{region}segsoftmap") for region in ("od", "cup"))
            listing.append(ListedSample(image, disc, cup, split=split_named(part)))
    if not any(listed.mask for listed in listing):
        raise PUBLICATION.not_found(path)
    return assemble("drishti", listing, _THREE_EXPERTS_OF_FOUR, notes=PUBLICATION.missing_splits(listing))
