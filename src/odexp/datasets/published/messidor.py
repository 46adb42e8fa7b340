"""MESSIDOR: 1,200 photographs from three French hospitals, in twelve groups of 100. It comes with no disc labels.

For research and education; not to be passed on. Cite Decencière et al., "Feedback on a publicly distributed image
database: the Messidor database", Image Analysis & Stereology 33(3), 2014.
"""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from odexp.core.errors import InputError
from odexp.datasets.files import RelativePath, children, files_in, note
from odexp.datasets.folder import list_samples
from odexp.datasets.labels.annotation import ShapeNames
from odexp.datasets.labels.assembly import MaskSettings, assemble
from odexp.datasets.labels.raters import Raters
from odexp.datasets.published.publication import Publication
from odexp.datasets.sample import Dataset
from odexp.imaging.masks import Range

PUBLICATION = Publication(
    "MESSIDOR",
    "https://www.adcis.net/en/third-party/messidor/",
    ("MESSIDOR", "MESSIDOR*"),
    ("Base11/*.tif, and so on to Base34", "masks/, with a disc mask of the same stem for each (or set dataset.table=)"),
)
_GROUPS = [f"Base{hospital}{part}" for hospital in "123" for part in "1234"]


def load(
    path: Path,
    table: RelativePath | None = None,
    masks: RelativePath | None = None,
    disc_range: Range | None = None,
    cup_range: Range | None = None,
    resize_masks: bool = False,
    columns: Mapping[str, str | None] | None = None,
) -> Dataset:
    """Labels are masks matched by stem, or a table, as for `folder`. The twelve groups are Fan et al.'s folds."""
    root, holders = PUBLICATION.find(path, *_GROUPS), PUBLICATION.find_each(path, *_GROUPS)
    folds = {file: file.relative_to(at).parts[0] for group, at in holders.items() for file in files_in(at, group)}
    if not folds:
        raise PUBLICATION.not_found(root)
    masks = masks or next((folder.name for folder in children(root, "masks")), None)
    if not (masks or table):
        raise InputError(
            f"{root} has MESSIDOR's photographs, which come with no disc labels. Put masks of the same stems in "
            f"{root / 'masks'}, or set dataset.masks= to their folder, or dataset.table= to a table of image, x and y"
        )
    headings = {name: heading for name, heading in (columns or {}).items() if heading is not None}
    listing, notes = list_samples(root, list(folds), [], masks, table, ShapeNames(), Raters(), headings)
    notes += note("Groups that were not found", [group for group in _GROUPS if group not in holders], limit=12)
    listing = [replace(listed, fold=folds.get(listed.image)) for listed in listing]
    return assemble("messidor", listing, MaskSettings(disc_range, cup_range, resize_masks), n_folds=12, notes=notes)
