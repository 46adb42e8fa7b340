"""An exhibit is one table or figure of the report: which runs it takes, how it is made, and how to get those runs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from matplotlib.figure import Figure

from odexp.reports.remedies import Experiment
from odexp.reports.rendering.tables import Subtable
from odexp.reports.selection import ChosenRuns
from odexp.runs.archive import StoredRun


@dataclass(frozen=True, eq=False)
class Content:
    """The measured part of an exhibit. A figure's subtable says where it comes from, and holds any numbers it has."""

    subtables: list[Subtable]
    figure: Figure | None = None


@dataclass(frozen=True)
class Exhibit:
    name: str
    """The path of its files without their suffix, such as fan/table4."""
    title: str
    experiment: Experiment
    """The experiment that makes its runs."""
    select: Callable[[Sequence[StoredRun]], ChosenRuns]
    """Chooses among the stored runs. Exhibits with the same `select` share its result."""
    make: Callable[[list[Any]], Content]
    """Makes the exhibit from what was chosen, or raises an OdexpError that gives the cause."""
    legend: str = ""
    needs: str = "detection_rate"
    """A metric that a dataset's labels must allow, for this exhibit to be made on it."""


@dataclass(frozen=True, eq=False)
class Catalogue:
    """The exhibits of one paper, in order."""

    title: str
    introduction: str
    definitions: Mapping[str, str]
    exhibits: Sequence[Exhibit]
