"""List a dataset from its table of photographs, masks, centres, patients and splits."""

from collections.abc import Mapping, Sequence
from itertools import chain
from pathlib import Path

from odexp.core.errors import InputError, SettingError
from odexp.core.fingerprint import fingerprint
from odexp.datasets.files import SPLIT_NAMES, SplitName, folded, note, split_of, words
from odexp.datasets.labels.assembly import ListedSample
from odexp.datasets.labels.diagnoses import DIAGNOSIS, GLAUCOMA, diagnoses_of
from odexp.datasets.labels.patients import patient_names
from odexp.datasets.labels.tables import FOVEA, IMAGE, PATIENT, Column, Table, TableRow, X, Y, read_table
from odexp.datasets.paths import PathIndex
from odexp.imaging.photograph import FilePhotograph
from odexp.imaging.shapes import Point

SPLIT = Column("split", "set|subset|partition")
_BOX = (
    Column("left", "(b?box|disc|disk|od)?(left|xmin|minx|xtl|x1)", numeric=True),
    Column("top", "(b?box|disc|disk|od)?(top|ymin|miny|ytl|y1)", numeric=True),
    Column("right", "(b?box|disc|disk|od)?(right|xmax|maxx|xbr|x2)", numeric=True),
    Column("bottom", "(b?box|disc|disk|od)?(bottom|ymax|maxy|ybr|y2)", numeric=True),
    Column("width", "(b?box)?(width|w)", numeric=True),
    Column("height", "(b?box)?(height|h)", numeric=True),
)
_RATER = "(exp|expert|grader|rater|annotator|observer|reader)?"
_OF_RATERS = [
    (
        Column(f"mask_{n}", f"(disc|od)?(mask|segmentation|seg){_RATER}0?{n}|{_RATER}0?{n}(disc|od)?mask"),
        Column(f"cup_mask_{n}", f"cupmask{_RATER}0?{n}|{_RATER}0?{n}cupmask"),
    )
    for n in range(1, 10)
]
_COLUMNS = (
    Column("mask", "(disc|od)?(mask|segmentation|seg)(file)?(name|path)?"),
    Column("cup_mask", "cupmask(file)?(name|path)?"),
    X,
    Y,
    Column("radius", "(disc|disk|od)?(radius|r)", numeric=True),
    *FOVEA,
    PATIENT,
    SPLIT,
    GLAUCOMA,
)
_ALL_COLUMNS = (*_COLUMNS, *_BOX, DIAGNOSIS, *chain(*_OF_RATERS))


def list_table(
    path: Path,
    root: Path,
    photographs: Sequence[Path],
    mask_files: Sequence[Path],
    mask_root: Path,
    headings: Mapping[str, str],
) -> tuple[dict[Path, ListedSample], list[str]]:
    """Return what the table says of each photograph that it lists, and notes on what was not used."""
    table = _read(path, headings)
    rows = rows_by_photograph(table.rows, PathIndex(photographs, root, path.parent))
    masks = PathIndex(mask_files or photographs, mask_root, root, path.parent)
    patients, splits = patients_of(rows), splits_of(rows, root)
    diagnoses, notes = diagnoses_of(rows)

    def mask_in(row: TableRow, column: str) -> Path | None:
        return masks.find(row.text(column), row.where) if row.text(column) else None

    listing = {}
    for image, row in rows.items():
        names = [("mask", "cup_mask"), *((disc.name, cup.name) for disc, cup in _OF_RATERS)]
        raters = [(mask, mask_in(row, cup)) for disc, cup in names if (mask := mask_in(row, disc))]
        if any(mask == image for mask, _ in raters):
            raise InputError(f"{row.where}: the mask is the photograph itself. Give its folder, or set dataset.masks=")
        centre, radius = _centre_and_radius(row, image)
        listing[image] = ListedSample(
            image,
            cup_mask=mask_in(row, "cup_mask"),
            centre=centre,
            radius=radius,
            fovea=row.point("fovea_"),
            patient=patients.get(image),
            split=splits[image],
            glaucoma=diagnoses.get(image),
            origin=row.where,
        ).with_masks(raters)
    if table.other_headings:
        notes.append(f"Columns of {path.name} that are not used: {', '.join(table.other_headings)}")
    if "patient" in table.columns:
        notes += note("With no patient, so each counts as its own", [image for image in rows if image not in patients])
    return listing, notes


def rows_by_photograph(rows: Sequence[TableRow], photographs: PathIndex) -> dict[Path, TableRow]:
    """Find each row's photograph. A row may be repeated, but not contradicted."""
    found: dict[Path, TableRow] = {}
    for row in rows:
        image = photographs.find(row.image, row.where)
        first = found.setdefault(image, row)
        if first is not row and any(first.text(column) != row.text(column) for column in row.table.columns):
            raise InputError(f"{row.where}: {image.name} is already listed, differently, at {first.where}")
    return found


def patients_of(rows: Mapping[Path, TableRow]) -> dict[Path, str]:
    """Return the known patients, under names that no other dataset's patients have."""
    typed = {image: folded(row.text("patient")) for image, row in rows.items()}
    names = patient_names(typed.values())
    # This is the same wherever the folder is and however the table was saved.
    owner = fingerprint(sorted((image.name, names[patient]) for image, patient in typed.items()))[:8]
    return {image: f"{owner}/{names[patient]}" for image, patient in typed.items() if patient}


def splits_of(rows: Mapping[Path, TableRow], root: Path) -> dict[Path, SplitName | None]:
    """Return the splits that the table gives, or else those that the folders name."""
    if not any(row.text("split") for row in rows.values()):
        return {image: split_of(image, root) for image in rows}
    for row in rows.values():
        if folded(row.text("split")) not in SPLIT_NAMES:
            raise InputError(f"{row.where}: the split is {row.text('split')!r}, but must be train, validation or test")
    return {image: SPLIT_NAMES[folded(row.text("split"))] for image, row in rows.items()}


def _read(path: Path, headings: Mapping[str, str]) -> Table:
    names = [column.name for column in (IMAGE, *_ALL_COLUMNS)]
    if unknown := sorted(headings.keys() - names):
        raise SettingError(f"dataset.columns: no column is called {unknown[0]}. They are: {', '.join(names)}")
    try:
        table = read_table(path, _ALL_COLUMNS, headings)
        if len(table.columns) < 2:
            raise InputError(f"{path}: no heading names one of {', '.join(column.name for column in _COLUMNS)}")
    except InputError as error:
        raise InputError(
            f"{error}\nName other headings as in dataset.columns.image=HEADING. If this is not the dataset's table, "
            "set dataset.table=NAME or null"
        ) from error
    if not table.rows:
        raise InputError(f"{path}: there are no rows under the headings")
    return table


def _centre_and_radius(row: TableRow, image: Path) -> tuple[Point | None, float | None]:
    """Return the disc's place from its centre, or else from a box around it."""
    centre, radius = row.point(), row.number("radius")
    if centre is not None:
        if radius is None and _may_be_a_corner(row, image):
            raise InputError(
                f"{row.where}: beside a width and a height, x and y could be a box's corner or its centre. "
                "Rename them to left and top, or to centre_x and centre_y"
            )
        return centre, radius
    if not {"left", "top"} <= row.table.columns.keys():
        return None, radius
    left, top, right, bottom, width, height = (row.number(column.name) for column in _BOX)
    if left is None and top is None:
        return None, radius
    if left is not None and top is not None and right is not None and bottom is not None:
        width, height = right - left, bottom - top  # A width and a height beside these are the photograph's.
    if left is None or top is None or width is None or height is None:
        raise InputError(f"{row.where}: a box needs left and top, with right and bottom or with width and height")
    # A box is measured from the photograph's corner, which lies half a pixel before the first pixel's centre.
    return (left + width / 2 - 0.5, top + height / 2 - 0.5), radius or (width + height) / 4


def _may_be_a_corner(row: TableRow, image: Path) -> bool:
    table = row.table
    if not (row.text("width") and row.text("height")) or row.text("mask"):
        return False
    heading = next(heading for heading, position in table.headings.items() if position == table.columns["x"])
    if any(word.startswith(("cent", "cx", "xc")) or word == "c" for word in words(heading)):
        return False
    return (row.number("width"), row.number("height")) != FilePhotograph(image).size
