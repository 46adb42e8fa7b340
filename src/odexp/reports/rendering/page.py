"""The page that shows a folder's tables and figures. It needs no script and no network."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jinja2

from odexp import __version__
from odexp.reports.rendering import tables
from odexp.reports.rendering.tables import Subtable


@dataclass(frozen=True)
class Gap:
    """Something that a table or figure lacks, and the command that makes it if there is one."""

    cause: str
    command: str = ""
    advice: str = ""
    """How long the command takes, and anything that it needs."""


@dataclass(eq=False)
class Section:
    """One table or figure on the page."""

    name: str
    title: str
    legend: str = ""
    subtables: Sequence[Subtable] = ()
    picture: str = ""
    """The address of a figure's PNG. The subtables then only say where the figure comes from."""
    files: Sequence[str] = ()
    claim: str = ""
    notes: Sequence[str] = ()
    gaps: Sequence[Gap] = ()
    passed_over: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    """The stored runs that are not shown, by the reason."""

    @property
    def measured(self) -> list[Subtable]:
        return [subtable for subtable in self.subtables if subtable.source == "measured"]

    @property
    def state(self) -> str:
        """Return "missing" or "partial", or nothing if the section is whole."""
        if not self.gaps:
            return ""
        return "partial" if self.measured else "missing"


@dataclass(frozen=True, eq=False)
class Chapter:
    title: str
    introduction: str
    definitions: Mapping[str, str]
    sections: Sequence[Section]


def embedded(png: bytes) -> str:
    """Return an address that holds the picture itself, for a page that is shown without its folder."""
    return "data:image/png;base64," + base64.b64encode(png).decode()


def as_html(title: str, introduction: str, chapters: Sequence[Chapter], *, standalone: bool = False) -> bytes:
    """Return the page. A `standalone` one has no links, as none can be followed inside MLflow's artifact viewer."""
    page = _template("page.html").render(
        title=title, introduction=introduction, chapters=chapters, standalone=standalone
    )
    return page.encode(errors="replace")


def as_html_fragment(subtables: Sequence[Subtable], notes: Sequence[str]) -> str:
    """Return a table and its notes for a notebook, which has its own style."""
    return str(_template("tables.html").module.fragment(subtables, notes))  # type: ignore[attr-defined]


def _template(name: str) -> jinja2.Template:
    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined)
    environment.globals |= {"version": __version__, "columns_of": tables.columns_of, "is_numeric": tables.is_numeric}
    return environment.get_template(name)
