"""The gallery, report.html. It is one static page that holds the table, and that draws only the rows in view."""

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path, PurePath
from urllib.parse import quote

from odexp.datasets.predictions_folder import STATUSES
from odexp.prediction.folder import shared_folder
from odexp.prediction.journal import JournalEntry
from odexp.prediction.outputs import thumbnail_file
from odexp.prediction.result import ResultRow


def gallery_page(
    out: Path,
    rows: Iterable[tuple[JournalEntry, ResultRow]],
    columns: Sequence[str],
    images: Sequence[str],
    description: str,
) -> Iterator[bytes]:
    """Yield the page piece by piece, so that its rows are never all in memory."""
    folder = shared_folder(images)
    prefix = os.path.join(folder, "") if folder.parts else ""  # noqa: PTH118  (This adds the last separator.)
    facts = {
        "columns": columns,
        "statuses": STATUSES,
        "total": len(images),
        "description": description,
        "folder": prefix,
        "folderUrl": _url(folder, out) if folder.is_absolute() else None,
        "separator": os.sep,
    }
    page, script = (Path(__file__).with_suffix(suffix).read_bytes() for suffix in (".html", ".js"))
    yield page
    yield b'<script type="application/json" id="facts">%s</script>\n' % _json(facts)
    yield b'<script type="application/json" id="rows">['
    separator = b""
    for entry, row in rows:
        # To keep the page small, paths are cut short, and the output name is left out where it is the image's.
        image = entry.image.removeprefix(prefix)
        cells = row | {"image": image, "mask": 1 if row["mask"] else None}
        name = 0 if entry.name == image else entry.name
        yield separator + _json([*map(cells.get, columns), name, int(thumbnail_file(entry.name) in entry.files)])
        separator = b",\n"
    yield b"]</script>\n<script>\n%s</script>\n</html>\n" % script


def _json(value: object) -> bytes:
    """Return JSON in which no text can end the script element."""
    return json.dumps(value, separators=(",", ":")).replace("<", "\\u003c").encode()


def _url(folder: PurePath, out: Path) -> str:
    """Return a relative address where there is one, so that the page still finds the photographs after a move."""
    try:
        return quote(os.fsencode(PurePath(os.path.relpath(folder, out.absolute())).as_posix()))
    except ValueError:  # They lie on different drives.
        return Path(folder).as_uri()
