"""IDRiD, part C: 413 training and 103 test photographs with the centres of disc and fovea, and no outlines.

Source, terms and citation are those of the module `idrid`. Most of that part's photographs are here too, under
other names and not always in the same split.
"""

from dataclasses import replace
from pathlib import Path

from odexp.core.errors import InputError
from odexp.datasets.files import SplitName, files_in, folded, note, split_named, split_of
from odexp.datasets.labels.assembly import ListedSample, assemble
from odexp.datasets.labels.tables import TABLE_SUFFIXES, TableRow, X, Y, read_table
from odexp.datasets.published import idrid
from odexp.datasets.sample import Dataset
from odexp.imaging.photograph import FilePhotograph

PUBLICATION = replace(
    idrid.PUBLICATION,
    title="IDRiD's localisation part",
    folder_names=("IDRiD", "IDRiD*", "C.*Localization"),
    layout=(
        "C. Localization/1. Original Images/a. Training Set/IDRiD_001.jpg",
        "C. Localization/2. Groundtruths/1. Optic Disc Center Location/a. IDRiD_OD_Center_Training Set_Markups.csv",
        "C. Localization/2. Groundtruths/2. Fovea Center Location/IDRiD_Fovea_Center_Training Set_Markups.csv",
        "and the same for the testing set",
    ),
)
_DISC_RADIUS = 261 / 4288
"""The median of part A's masks, over the photograph's width, of which this camera's field is a fixed share."""


def load(path: Path) -> Dataset:
    root = PUBLICATION.find(path, "*Groundtruths/*Optic Disc Center*")
    discs, foveas = _rows(root, "*Optic Disc Center*"), _rows(root, "*Fovea Center*")
    listing = []
    for image in files_in(root, "*Original Images"):
        split = split_of(image, root)
        disc, fovea = (rows.pop((split, folded(image.stem)), None) for rows in (discs, foveas))
        listing.append(
            ListedSample(
                image,
                centre=disc.point() if disc else None,
                radius=_DISC_RADIUS * FilePhotograph(image).size[0],
                fovea=fovea.point() if fovea else None,
                split=split,
                origin=" and ".join(row.where for row in (disc, fovea) if row),
            )
        )
    if not listing:
        raise PUBLICATION.not_found(root)
    notes = note("Rows with no photograph", [f"{split}/{row.image}" for (split, _), row in discs.items()])
    return assemble("idrid_centres", listing, notes=[*notes, *PUBLICATION.missing_splits(listing)])


def _rows(root: Path, folder: str) -> dict[tuple[SplitName | None, str], TableRow]:
    """Return the rows by split and name, since names restart in the test split."""
    rows: dict[tuple[SplitName | None, str], TableRow] = {}
    for file in files_in(root, f"*Groundtruths/{folder}", TABLE_SUFFIXES):
        split = split_named(file.stem)
        table = read_table(file, (X, Y))
        if not {"x", "y"} <= set(table.columns):
            raise InputError(f"{file}: expected the columns Image No, X- Coordinate and Y - Coordinate")
        for row in table.rows:
            first = rows.setdefault((split, folded(Path(row.image).stem)), row)
            if first.point() != row.point():
                raise InputError(f"{row.where}: {row.image} is already listed, differently, at {first.where}")
    return rows
