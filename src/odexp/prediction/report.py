"""report.html: a gallery with the answers that most need a look at the top."""

from collections import Counter
from collections.abc import Sequence
from html import escape
from pathlib import Path, PurePath
from string import Template
from urllib.parse import quote

from odexp.prediction import thumbnails
from odexp.prediction.folder import replacing
from odexp.prediction.journal import REPORT, Entry, Journal

_STATUSES = {"error": "error", "no_disc": "no disc", "ungradable": "ungradable", "ok": "disc found"}
_FACTS = {"confidence": "confidence {:.2f}", "vcdr": "vCDR {:.2f}", "eye": "{} eye", "disc_width": "{} px wide"}


def write_report(journal: Journal, images: Sequence[str], model_name: str) -> Counter[str]:
    """Errors, then photographs without a disc, then the rest from the least confident. Returns each status's count."""
    ranks = [(*_rank(entry), entry.image) for entry in journal.entries(images)]
    ranks.sort(key=lambda rank: rank[:2])
    counts = Counter(list(_STATUSES)[rank[0]] for rank in ranks)
    filters = "".join(
        f'<label class="{status}"><input type="checkbox" id="show-{status}" checked> {label}: {counts[status]}</label>'
        for status, label in _STATUSES.items()
    )
    done = f"{len(ranks)} of {len(images)} (interrupted)" if len(ranks) < len(images) else len(images)
    page = Path(__file__).with_suffix(".html").read_text(encoding="utf-8")
    head, _, tail = page.partition("$cards")
    with replacing(journal.out / REPORT) as file:
        file.write(Template(head).substitute(done=done, model=escape(model_name), filters=filters))
        file.writelines(_card(entry) for entry in journal.entries(rank[2] for rank in ranks))
        file.write(tail)
    return counts


def _rank(entry: Entry) -> tuple[int, float]:
    return list(_STATUSES).index(str(entry.row["status"])), float(entry.row["confidence"] or 0)


def _card(entry: Entry) -> str:
    row, status = entry.row, str(entry.row["status"])
    picture = ""
    if entry.thumbnail:
        size = f'width="{thumbnails.WIDTH}" height="{thumbnails.HEIGHT}"'
        picture = f'<img src="{quote(entry.thumbnail)}" {size} loading="lazy" alt="">'
    if status == "ok":
        facts = [escape(text.format(row[column])) for column, text in _FACTS.items() if row[column] is not None]
    else:
        facts = [f"<b>{status}</b>", escape(str(row["message"]))]
    if row["mask"]:
        facts.append(f'<a href="{quote(str(row["mask"]))}">mask</a>')
    name = "/".join(PurePath(entry.image).parts[-1 - entry.name.count("/") :])
    caption = f'<h2 title="{escape(entry.image)}">{escape(name)}</h2>{" · ".join(facts)}'
    return f'<figure class="{status}">{picture}<figcaption>{caption}</figcaption></figure>\n'
