"""PALM: 1,200 photographs from Zhongshan Ophthalmic Center, about half of pathologically myopic eyes, with disc masks.

Treat as for research only. Cite Fang et al., "Open fundus photograph dataset with pathologic myopia recognition and
anatomical structure annotation", Scientific Data 11, 99, 2024.
"""

from pathlib import Path

from odexp.datasets.files import SPLIT_NAMES, children, files_in, split_of, words
from odexp.datasets.labels.assembly import ListedSample, assemble
from odexp.datasets.labels.tables import FOVEA, read_table, read_text
from odexp.datasets.published.publication import Publication
from odexp.datasets.sample import Dataset

PUBLICATION = Publication(
    "PALM",
    "https://palm.grand-challenge.org/ (see also https://doi.org/10.1038/s41597-024-02911-2)",
    ("PALM", "PALM*"),
    (
        "Training/Images/P0001.jpg",
        "Training/Disc Masks/P0001.bmp",
        "Training/Fovea Localization.xlsx (optional)",
        "and the same in Validation and Testing;",
        "or the challenge's PALM-Training400, PALM-Training400-Annotation-D&F, PALM-Validation400 and so on",
    ),
    ("train", "validation", "test"),
)
_LANDMARKS = (
    *(f"{part}*/Disc?Masks" for part in ("Train", "Valid", "Test")),
    *(f"PALM-{part}*" for part in ("Train", "Valid*400", "Valid*GT", "Test")),
    "Disc?Masks",
    "JPEGImages",
)
_LABEL_WORDS = {"masks", "annotation", "gt", "illustration"}


def load(path: Path) -> Dataset:
    """Load the paper's layout or the challenge's, or the reduced form with JPEGImages that toolkits use."""
    root = PUBLICATION.find(path, *_LANDMARKS)
    listing = _listed(root) if children(root, "JPEGImages") else _published(root)
    if not listing:
        raise PUBLICATION.not_found(root)
    return assemble("palm", listing, notes=PUBLICATION.missing_splits(listing))


def _published(root: Path) -> list[ListedSample]:
    def key(file: Path, name: str) -> tuple[str | None, str]:
        return split_of(file, root), Path(name).stem

    folders = {file: [words(folder) for folder in file.relative_to(root).parts[:-1]] for file in files_in(root)}
    masks = {key(file, file.name): file for file, named in folders.items() if ["disc", "masks"] in named}
    # The challenge has no folder called Images. Its label folders hold illustrations, named as the photographs are.
    images = [file for file, named in folders.items() if ["images"] in named]
    images = images or [file for file, named in folders.items() if not any(map(_LABEL_WORDS.intersection, named))]
    tables = [file for file in files_in(root, suffixes=[".xlsx"]) if "fovea" in words(file.stem)]
    rows = {key(table, row.image): row for table in tables for row in read_table(table, FOVEA).rows}
    listing = []
    for image in images:
        row = rows.get(key(image, image.name))
        fovea = row.point("fovea_") if row else None
        listing.append(
            ListedSample(
                image,
                masks.get(key(image, image.name)),
                fovea=None if fovea == (0, 0) else fovea,  # This stands for a fovea that can't be seen.
                split=split_of(image, root),
                origin=row.where if row else "",
            )
        )
    return listing


def _listed(root: Path) -> list[ListedSample]:
    masks = {file.stem: file for file in files_in(root, "Annotations")}
    splits = {
        Path(name).stem: SPLIT_NAMES.get(file.name.lower().removesuffix("_list.txt"))
        for file in children(root, "*_list.txt")
        for name in read_text(file).replace("\\", "/").split()
    }
    return [
        ListedSample(file, masks.get(file.stem), split=splits.get(file.stem)) for file in files_in(root, "JPEGImages")
    ]
