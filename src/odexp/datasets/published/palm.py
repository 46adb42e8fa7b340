"""PALM: 1,200 photographs from Zhongshan Ophthalmic Center, about half of pathologically myopic eyes, with disc masks.

Treat as for research only. Cite Fang et al., "Open fundus photograph dataset with pathologic myopia recognition and
anatomical structure annotation", Scientific Data 11, 99, 2024.
"""

from pathlib import Path

from odexp.datasets.files import SPLIT_NAMES, children, descendants, files_in, split_of
from odexp.datasets.labels.assembly import Entry, assemble
from odexp.datasets.labels.tables import FOVEA, read_table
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
        "and the same in Validation and Testing",
    ),
)


def load(path: Path) -> Dataset:
    """Also reads the reduced form that segmentation toolkits use: JPEGImages, Annotations and a list per split."""
    root = PUBLICATION.find(path, "Train*/Disc?Masks", "Disc?Masks", "JPEGImages")
    entries = _listed(root) if children(root, "JPEGImages") else _published(root)
    if not entries:
        raise PUBLICATION.not_found(root)
    return assemble("palm", entries)


def _published(root: Path) -> list[Entry]:
    entries = []
    for part in (folder.parent for folder in children(root, "Images") + descendants(root, "*/Images")):
        masks = {file.stem: file for file in files_in(part, "Disc?Masks")}
        tables = children(part, "Fovea*.xlsx")
        rows = {Path(row.image).stem: row for table in tables for row in read_table(table, FOVEA).rows}
        for image in files_in(part, "Images"):
            row = rows.get(image.stem)
            fovea = row.point("fovea_") if row else None
            entries.append(
                Entry(
                    image,
                    masks.get(image.stem),
                    fovea=None if fovea == (0, 0) else fovea,  # which stands for a fovea that can't be seen
                    split=split_of(image, root),
                    origin=row.where if row else "",
                )
            )
    return entries


def _listed(root: Path) -> list[Entry]:
    masks = {file.stem: file for file in files_in(root, "Annotations")}
    splits = {
        Path(name).stem: SPLIT_NAMES.get(file.name.lower().removesuffix("_list.txt"))
        for file in children(root, "*_list.txt")
        for name in file.read_text(encoding="utf-8-sig").replace("\\", "/").split()
    }
    return [Entry(file, masks.get(file.stem), split=splits.get(file.stem)) for file in files_in(root, "JPEGImages")]
