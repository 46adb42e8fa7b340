"""Load a user's own dataset: photographs with masks, annotation files or a table, or a predictions folder."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

from odexp.core.errors import InputError, SettingError
from odexp.datasets.files import RelativePath, absolute, children, files_in, note, split_of
from odexp.datasets.labels.annotation import ShapeNames
from odexp.datasets.labels.assembly import ListedSample, MaskSettings, assemble
from odexp.datasets.labels.formats import ANNOTATION_SUFFIXES
from odexp.datasets.labels.label_files import CONTOUR_SUFFIXES, LABEL_FILE_SUFFIXES, LabelFiles
from odexp.datasets.labels.label_table import list_table
from odexp.datasets.labels.matching import match_masks, separate_masks
from odexp.datasets.labels.predictions import holds_results, list_predictions, without_predictions
from odexp.datasets.labels.raters import Raters
from odexp.datasets.labels.tables import TABLE_SUFFIXES, read_points, read_table
from odexp.datasets.predictions_folder import PATIENTS, RESULTS
from odexp.datasets.sample import Dataset
from odexp.imaging.masks import MASK_SUFFIXES, Range
from odexp.imaging.photograph import SUFFIXES

_SUFFIXES = {*MASK_SUFFIXES, *LABEL_FILE_SUFFIXES}


def load(
    path: Path,
    table: RelativePath | None = "auto",
    masks: RelativePath | None = None,
    disc_range: Range | None = None,
    cup_range: Range | None = None,
    resize_masks: bool = False,
    disc_name: str | int | None = None,
    cup_name: str | int | None = None,
    columns: Mapping[str, str | None] | None = None,
    raters: Sequence[str] | None = None,
    truth: Literal["first", "majority"] = "first",
) -> Dataset:
    """Load a folder of labelled photographs. docs/own-dataset.md describes the layouts.

    Parameters
    ----------
    path : Path
        The folder, or its table, or its COCO or CVAT file.
    table : str, optional
        A CSV or Excel file. "auto" takes the one at the top of the folder, if there is one.
    masks : str, optional
        The folder of the masks or annotation files, or one annotation file. Like `table`, it may be relative to the
        dataset's folder.
    disc_range, cup_range : (low, high), optional
        The grey values of the disc and the cup. By default they are worked out from each mask.
    resize_masks : bool
        Whether to stretch labels that were drawn at another size over their photograph.
    disc_name, cup_name : str, optional
        What the annotation files call the disc and the cup. By default the usual spellings are recognised.
    columns : dict of str to str, optional
        The table's own heading for any column, as in ``{"image": "Bild", "patient": "MRN"}``.
    raters : list of str, optional
        The folder, or the ending of the files, of each rater's masks. Names such as expert1 need no setting.
    truth : {"first", "majority"}
        With several raters, whether the truth is the first one's outline, or what at least half of them marked.
    """
    root = absolute(path)
    settings = MaskSettings(disc_range, cup_range, resize_masks, truth == "majority")
    headings = {name: heading for name, heading in (columns or {}).items() if heading is not None}
    people = Raters(raters or ())
    if not root.exists():
        raise InputError(f"{root} does not exist. Set dataset.path= to a folder of photographs, or to their table")
    if root.is_file() and root.suffix.lower() in ANNOTATION_SUFFIXES:
        root, masks = root.parent, str(root)
    elif root.is_file():
        root, table = root.parent, str(root)
    if table == "auto":
        table = _only_table(root)
    if headings and not table:
        raise SettingError(f"dataset.columns is set, but {root} has no table. Name one with dataset.table=")

    files = without_predictions(files_in(root, suffixes=_SUFFIXES))
    pictures, mask_files = separate_masks(
        [file for file in files if file.suffix.lower() in MASK_SUFFIXES], root, people
    )
    photographs = [file for file in pictures if file.suffix.lower() in SUFFIXES]
    if table and not (masks or disc_range or headings) and holds_results(_beside(root, table, "table")):
        listing, notes = list_predictions(_beside(root, table, "table"), photographs)
        return assemble("folder", listing, settings, notes=notes)

    label_files = [*mask_files, *(file for file in files if file.suffix.lower() in LABEL_FILE_SUFFIXES)]
    names = ShapeNames(*(None if name is None else str(name) for name in (disc_name, cup_name)))
    listing, notes = list_samples(root, photographs, label_files, masks, table, names, people, headings)
    if not any(listed.mask or listed.centre or listed.outline is not None for listed in listing):
        found = f"{root} has {len(photographs)} photographs, and no mask or centre or outline for any of them."
        remedy = (
            "Put masks of the same stem in a folder called masks (or name theirs with dataset.masks=), add LabelMe, "
            "COCO, CVAT, GeoJSON or contour files, or add a CSV or Excel table with an image column and mask, or x "
            "and y, columns."
        )
        raise InputError("\n".join([f"{found} {remedy}", *notes]))
    return assemble("folder", listing, settings, notes=notes)


def list_samples(
    root: Path,
    photographs: Sequence[Path],
    label_files: Sequence[Path],
    masks: str | None,
    table: str | None,
    names: ShapeNames,
    raters: Raters,
    headings: Mapping[str, str],
) -> tuple[list[ListedSample], list[str]]:
    """List every photograph, labelled or not, with notes on what was not used. `masks` replaces `label_files`."""
    label_root = root
    if masks:
        chosen = _beside(root, masks, "masks")
        label_root = chosen.parent if chosen.is_file() else chosen
        label_files = [chosen] if chosen.is_file() else files_in(chosen, suffixes=_SUFFIXES)
        if any(not file.is_relative_to(chosen) for file in photographs):
            photographs = [file for file in photographs if not file.is_relative_to(chosen)]
        else:  # The folder holds the photographs too, so what it adds are annotation files.
            label_files = sorted(set(label_files) - set(photographs))
    mask_files = [file for file in label_files if file.suffix.lower() in MASK_SUFFIXES]

    in_table: dict[Path, ListedSample] = {}
    notes: list[str] = []
    table_path = _beside(root, table, "table") if table else None
    if table_path:
        in_table, notes = list_table(table_path, root, photographs, mask_files, label_root, headings)
    used_masks = {file for listed in in_table.values() for file in listed.mask_files}
    photographs = sorted({*photographs, *in_table} - used_masks)
    listing = in_table or {file: ListedSample(file, split=split_of(file, root)) for file in photographs}
    mask_files = [file for file in mask_files if file not in in_table]
    if not used_masks:
        matched = match_masks(photographs, mask_files, root, label_root, raters)
        listing = {file: listing[file].with_masks(matched.get(file, ())) for file in listing}
        used_masks = {file for pairs in matched.values() for pair in pairs for file in pair if file}
        ranks = {raters.rank(file, label_root) for file in used_masks}
        if absent := [name for rank, name in enumerate(raters.names) if rank not in ranks]:
            raise InputError(f"dataset.raters: no mask in {label_root} has {absent[0]} in its name or its folder's")
    notes += note("Left out, not in the table", [file for file in photographs if file not in listing])
    notes += note("Masks with no photograph", [file for file in mask_files if file not in used_masks])

    others = [file for file in label_files if file.suffix.lower() in LABEL_FILE_SUFFIXES and file != table_path]
    if others:
        has_labels = any(listed.mask or listed.centre for listed in listing.values())
        reader = LabelFiles(photographs, root, label_root, names, is_strict=not has_labels)
        listing = reader.label(listing, others)
        notes += reader.notes
    return [listing[file] for file in sorted(listing)], notes


def _only_table(root: Path) -> str | None:
    tables = [file for file in children(root) if file.suffix.lower() in TABLE_SUFFIXES]
    tables = [file for file in tables if not (file.suffix.lower() in CONTOUR_SUFFIXES and _is_contour(file))]
    if root / PATIENTS in tables and holds_results(root / RESULTS):
        tables.remove(root / PATIENTS)
    if len(tables) > 1:
        listed = ", ".join(file.name for file in tables[:10])
        raise InputError(f"{root} has several tables: {listed}. Choose with dataset.table=NAME or null")
    return tables[0].name if tables else None


def _is_contour(file: Path) -> bool:
    try:
        read_table(file)
    except InputError:
        try:
            return len(read_points(file)) > 2
        except InputError:
            return False
    return False


def _beside(root: Path, given: Path | str, setting: str) -> Path:
    """Find a path that the user typed, in the dataset's folder or else in the working folder."""
    for path in (absolute(root / given), absolute(given)):
        if path.exists():
            return path
    raise InputError(f"dataset.{setting}={given} is neither in {root} nor in the working folder")
