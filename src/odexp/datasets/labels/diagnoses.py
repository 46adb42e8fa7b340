"""Read a table's diagnoses of glaucoma."""

from collections.abc import Mapping
from pathlib import Path

from odexp.datasets.files import folded
from odexp.datasets.labels.tables import Column, TableRow

GLAUCOMA = Column("glaucoma", "(has|is)?glaucoma(label|diagnosis|status)?")
DIAGNOSIS = Column("diagnosis", "diagnoses|dx")
POSITIVE = {"1", "1.0", "yes", "y", "true", "positive", "glaucoma", "glaucomatous"}
NEGATIVE = {"0", "0.0", "no", "n", "false", "negative", "normal", "healthy", "control", "non-glaucoma", "no glaucoma"}


def diagnoses_of(rows: Mapping[Path, TableRow]) -> tuple[dict[Path, bool], list[str]]:
    """Return whether each eye with a clear diagnosis has glaucoma, and a note on how the column was read."""
    table = next(iter(rows.values())).table
    column = GLAUCOMA.name if GLAUCOMA.name in table.columns else DIAGNOSIS.name
    texts = {image: " ".join(folded(row.text(column)).split()) for image, row in rows.items() if row.text(column)}
    unknown = sorted(set(texts.values()) - POSITIVE - NEGATIVE)
    shown = ", ".join(unknown[:10])
    if unknown and column == DIAGNOSIS.name and not any("glaucoma" in text for text in texts.values()):
        return {}, [f"The diagnoses in {table.path.name} are not used, as they may be of another disease: {shown}."]
    found = {image: text in POSITIVE for image, text in texts.items() if text in POSITIVE or text in NEGATIVE}
    notes = []
    if found:
        notes.append(f"Glaucoma in {sum(found.values())} of {len(found)} diagnosed eyes.")
    if unknown:
        notes.append(f"Neither yes nor no, so left out of glaucoma_auc ({len(texts) - len(found)}): {shown}.")
    return found, notes
