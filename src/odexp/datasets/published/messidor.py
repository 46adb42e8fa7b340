"""MESSIDOR: 1,200 photographs from three French hospitals, in twelve groups of 100. It comes with no disc labels.

For research and education; not to be passed on. Cite Decencière et al., "Feedback on a publicly distributed image
database: the Messidor database", Image Analysis & Stereology 33(3), 2014.
"""

from dataclasses import replace
from pathlib import Path

from odexp.core.errors import InputError
from odexp.datasets.files import RelativePath, children, files_in
from odexp.datasets.folder import list_entries
from odexp.datasets.labels.assembly import MaskSettings, assemble
from odexp.datasets.published.publication import Publication
from odexp.datasets.sample import Dataset
from odexp.imaging.masks import Range

PUBLICATION = Publication(
    "MESSIDOR",
    "https://www.adcis.net/en/third-party/messidor/",
    ("MESSIDOR", "MESSIDOR*"),
    ("Base11/*.tif, and so on to Base34", "masks/, with a disc mask of the same stem for each (or set dataset.table=)"),
)
_GROUP = "Base[1-3][1-4]"


def load(
    path: Path,
    table: RelativePath | None = None,
    masks: RelativePath | None = None,
    disc_range: Range | None = None,
    cup_range: Range | None = None,
    resize_masks: bool = False,
) -> Dataset:
    """Labels are masks matched by stem, or a table, as for `folder`. The twelve groups are Fan et al.'s folds."""
    root = PUBLICATION.find(path, _GROUP)
    folds = {file: file.relative_to(root).parts[0] for file in files_in(root, _GROUP)}
    if not folds:
        raise PUBLICATION.not_found(root)
    masks = masks or next((folder.name for folder in children(root, "masks")), None)
    if not (masks or table):
        raise InputError(
            f"{root} has MESSIDOR's photographs, which come with no disc labels. Put masks of the same stems in "
            f"{root / 'masks'}, or set dataset.masks= to their folder, or dataset.table= to a table of image, x and y"
        )
    entries, notes = list_entries(root, list(folds), [], masks, table)
    entries = [replace(entry, fold=folds.get(entry.image)) for entry in entries]
    return assemble("messidor", entries, MaskSettings(disc_range, cup_range, resize_masks), n_folds=12, notes=notes)
