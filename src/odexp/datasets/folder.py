"""A user's own dataset: photographs with masks matched by stem, or listed in a CSV or Excel table."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from odexp.core.errors import InputError
from odexp.core.fingerprint import fingerprint
from odexp.datasets.files import (
    SPLIT_NAMES,
    RelativePath,
    SplitName,
    absolute,
    children,
    files_in,
    folded,
    note,
    split_of,
)
from odexp.datasets.labels.assembly import Entry, MaskSettings, assemble
from odexp.datasets.labels.matching import match_masks, separate_masks
from odexp.datasets.labels.tables import FOVEA, PATIENT, TABLE_SUFFIXES, Column, TableRow, X, Y, read_table
from odexp.datasets.paths import PathIndex
from odexp.datasets.sample import Dataset
from odexp.imaging.masks import Range
from odexp.imaging.photograph import SUFFIXES

_MASK_SUFFIXES = SUFFIXES | {".gif"}
_COLUMNS = (
    Column("mask", "(disc|od)?(mask|segmentation|seg)(file)?(name|path)?"),
    Column("cup_mask", "cupmask(file)?(name|path)?"),
    X,
    Y,
    Column("radius", "(disc|disk|od)?(radius|r)", numeric=True),
    *FOVEA,
    PATIENT,
    Column("split", "set|subset|partition"),
)


def load(
    path: Path,
    table: RelativePath | None = "auto",
    masks: RelativePath | None = None,
    disc_range: Range | None = None,
    cup_range: Range | None = None,
    resize_masks: bool = False,
) -> Dataset:
    """`path` is the folder, or the table itself. `table` and `masks` may be relative to the folder."""
    root = absolute(path)
    if not root.exists():
        raise InputError(f"{root} does not exist. Set dataset.path= to a folder of photographs, or to their table")
    if root.is_file():
        root, table = root.parent, str(root)
    elif table == "auto":
        tables = [file.name for file in children(root) if file.suffix.lower() in TABLE_SUFFIXES]
        if len(tables) > 1:
            raise InputError(f"{root} has several tables: {', '.join(tables)}. Choose with dataset.table=NAME or null")
        table = tables[0] if tables else None
    files = files_in(root, suffixes=_MASK_SUFFIXES)
    photographs, mask_files = separate_masks(files, root)
    photographs = [file for file in photographs if file.suffix.lower() in SUFFIXES]
    entries, notes = list_entries(root, photographs, mask_files, masks, table)
    if not any(entry.mask or entry.centre for entry in entries):
        found = f"{root} has {len(photographs)} photographs, and no mask or centre for any of them."
        remedy = (
            "Put masks of the same stem in a folder called masks (or name theirs with dataset.masks=), "
            "or add a CSV or Excel table with an image column and mask, or x and y, columns."
        )
        raise InputError("\n".join([f"{found} {remedy}", *notes]))
    return assemble("folder", entries, MaskSettings(disc_range, cup_range, resize_masks), notes=notes)


def list_entries(
    root: Path,
    photographs: Sequence[Path],
    mask_files: Sequence[Path],
    masks: Path | str | None,
    table: str | Path | None,
) -> tuple[list[Entry], list[str]]:
    """An entry for each photograph, labelled or not, and notes on what was not used. `masks` replaces `mask_files`."""
    mask_root = _beside(root, masks, "masks") if masks else root
    if masks:
        mask_files = files_in(mask_root, suffixes=_MASK_SUFFIXES)
        photographs = [file for file in photographs if not file.is_relative_to(mask_root)]
    listed: dict[Path, Entry] = {}
    notes: list[str] = []
    if table:
        listed, notes = _table_entries(_beside(root, table, "table"), root, photographs, mask_files, mask_root)
    named = {file for entry in listed.values() for file in (entry.mask, entry.cup_mask) if file}
    photographs = sorted({*photographs, *listed} - named)
    entries = listed or {file: Entry(file, split=split_of(file, root)) for file in photographs}
    if not named:
        discs, cups = match_masks(photographs, [file for file in mask_files if file not in listed], root, mask_root)
        entries = {file: replace(e, mask=discs.get(file), cup_mask=cups.get(file)) for file, e in entries.items()}
        named = {*discs.values(), *cups.values()}
    notes += note("Left out, not in the table", [file for file in photographs if file not in entries])
    notes += note("Masks with no photograph", [file for file in mask_files if file not in named and file not in listed])
    return [entries[file] for file in sorted(entries)], notes


def _beside(root: Path, given: Path | str, setting: str) -> Path:
    for path in (absolute(root / Path(given).expanduser()), absolute(given)):
        if path.exists():
            return path
    raise InputError(f"dataset.{setting}={given} is neither in {root} nor in the working folder")


def _table_entries(
    path: Path, root: Path, photographs: Sequence[Path], mask_files: Sequence[Path], mask_root: Path
) -> tuple[dict[Path, Entry], list[str]]:
    try:
        table = read_table(path, _COLUMNS)
        if len(table.columns) < 2:
            raise InputError(f"{path}: no heading names one of {', '.join(column.name for column in _COLUMNS)}")
    except InputError as error:
        raise InputError(f"{error}\nIf this is not the dataset's table, set dataset.table=NAME or null") from error
    if not table.rows:
        raise InputError(f"{path}: there are no rows under the headings")
    images = PathIndex(photographs, root, path.parent)
    masks = PathIndex(mask_files or photographs, mask_root, root, path.parent)
    rows: dict[Path, TableRow] = {}
    for row in table.rows:
        image = images.find(row.image, row.where)
        first = rows.setdefault(image, row)
        if any(first.text(column) != row.text(column) for column in table.columns):
            raise InputError(f"{row.where}: {image.name} is already listed, differently, at {first.where}")
    # The same wherever the folder is and however the table was saved, but different for another dataset.
    owner = fingerprint(sorted((image.name, folded(row.text("patient"))) for image, row in rows.items()))[:8]
    has_splits = any(row.text("split") for row in table.rows)

    entries = {}
    for image, row in rows.items():
        mask, cup_mask = (masks.find(row.text(c), row.where) if row.text(c) else None for c in ("mask", "cup_mask"))
        if mask == image:
            raise InputError(f"{row.where}: the mask is the photograph itself. Give its folder, or set dataset.masks=")
        entries[image] = Entry(
            image,
            mask,
            cup_mask,
            centre=row.point(),
            radius=row.number("radius"),
            fovea=row.point("fovea_"),
            patient=f"{owner}/{folded(row.text('patient'))}" if row.text("patient") else None,
            split=_split(row) if has_splits else split_of(image, root),
            origin=row.where,
        )
    notes = (
        [f"Columns of {path.name} that are not used: {', '.join(table.other_headings)}"] if table.other_headings else []
    )
    if "patient" in table.columns:
        notes += note("With no patient, so each counts as its own", [i for i, e in entries.items() if not e.patient])
    return entries, notes


def _split(row: TableRow) -> SplitName:
    given = row.text("split")
    if folded(given) not in SPLIT_NAMES:
        raise InputError(f"{row.where}: the split is {given!r}, but must be train, validation or test")
    return SPLIT_NAMES[folded(given)]
