"""Write the report: the files of each table and figure, and the page that shows them all."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from tqdm import tqdm

from odexp.core.errors import InputError, OdexpError
from odexp.core.output_folder import PAGE, OutputFolder
from odexp.reports.comparison import leaderboard
from odexp.reports.comparison.comparison import Comparison
from odexp.reports.comparison.files import ComparisonWriter
from odexp.reports.exhibits import Catalogue, Content, Exhibit
from odexp.reports.fan.catalogue import FAN
from odexp.reports.held_out import DataChanged
from odexp.reports.published import published_claim, published_subtables
from odexp.reports.remedies import Remedies
from odexp.reports.rendering import figures, tables
from odexp.reports.rendering.page import Chapter, Gap, Section, as_html
from odexp.reports.selection import ChosenRuns
from odexp.reports.zhou.catalogue import ZHOU
from odexp.runs.archive import StoredRun

_INTRODUCTION = (
    "Measured values come from the stored runs and have a blue edge. Published values are the papers' own and have a "
    "grey ground. The two can be compared only on the same dataset. Synthetic data says nothing about real eyes. The "
    "commands under what is missing are for the folder that holds the runs, and assume the shipped settings. Links to "
    "runs open while odexp ui runs."
)


@dataclass(frozen=True, eq=False)
class Report:
    """What `odexp report` wrote."""

    sections: list[Section]
    page: Path
    diverted: dict[str, str]
    """For each file of the user's that was left as it is, the name of the new version."""
    instead: Comparison | None
    """The comparison of all the runs, which the page starts with if none of them fits the papers' exhibits."""


def write_report(runs: Sequence[StoredRun], out: Path, dataset: str | None = None) -> Report:
    """Write both papers' exhibits and the leaderboard. `dataset` keeps only the runs that trained or tested on it."""
    if not runs:
        raise InputError("This folder's store has no finished run, so there is nothing to report")
    chosen = [run for run in runs if dataset in (None, run.tags["dataset"], run.tags.get("protocol.test"))]
    if not chosen:
        names = {run.tags[key] for run in runs for key in ("dataset", "protocol.test") if key in run.tags}
        raise InputError(f"No stored run is on the dataset {dataset!r}. There are runs on: {', '.join(sorted(names))}")
    title = f"odexp report: {dataset}" if dataset else "odexp report"
    folder, remedies = OutputFolder(out, "report"), Remedies(runs, dataset)
    writer = _ExhibitWriter(chosen, folder, remedies)
    papers = [writer.chapter(FAN), writer.chapter(ZHOU)]
    has_papers = any(section.measured for chapter in papers for section in chapter.sections)
    board, comparison = _leaderboard(chosen, folder, remedies, of_everything=not has_papers)
    chapters = [*papers, board] if has_papers else [board, *papers]
    page = folder.add(PAGE, as_html(title, _INTRODUCTION, chapters))
    folder.save()
    sections = [section for chapter in chapters for section in chapter.sections]
    return Report(sections, folder.path / page, folder.diverted, None if has_papers else comparison)


def _leaderboard(
    runs: Sequence[StoredRun], folder: OutputFolder, remedies: Remedies, *, of_everything: bool
) -> tuple[Chapter, Comparison | None]:
    try:
        comparison = leaderboard.of_everything(runs) if of_everything else leaderboard.at_their_defaults(runs)
    except OdexpError as error:
        comparison, gap = None, Gap(str(error))
    else:
        gap = remedies.from_nothing(leaderboard.EXPERIMENT, "detection_rate")
    if comparison:
        return ComparisonWriter(comparison, folder, "leaderboard/").chapter("Leaderboard"), comparison
    return Chapter("Leaderboard", "", {}, [Section("leaderboard/table", "Scores", gaps=[gap])]), None


class _ExhibitWriter:
    def __init__(self, runs: Sequence[StoredRun], folder: OutputFolder, remedies: Remedies) -> None:
        self._folder, self._remedies = folder, remedies
        # Exhibits that choose alike share the result, and with it a loaded model and its photographs.
        self._selected: Callable[[Callable[..., ChosenRuns]], ChosenRuns] = cache(lambda select: select(runs))

    def chapter(self, catalogue: Catalogue) -> Chapter:
        exhibits = tqdm(catalogue.exhibits, catalogue.title, unit="item", leave=False, disable=None)
        with figures.style():
            sections = [self._section(exhibit, catalogue) for exhibit in exhibits]
        return Chapter(catalogue.title, catalogue.introduction, catalogue.definitions, sections)

    def _section(self, exhibit: Exhibit, catalogue: Catalogue) -> Section:
        section = Section(exhibit.name, exhibit.title, exhibit.legend, published_subtables(exhibit.name))
        section.claim = published_claim(exhibit.name)
        selection, content = ChosenRuns(), None
        try:
            selection = self._selected(exhibit.select)
            if selection.chosen:
                content = exhibit.make(selection.chosen)
            else:
                section.gaps = [self._remedies.from_nothing(exhibit.experiment, exhibit.needs)]
        except DataChanged as change:
            section.gaps = [self._remedies.like(change.run, str(change), exhibit.experiment)]
        except OdexpError as error:
            section.gaps = [Gap(str(error))]
        if content:
            self._fill(section, exhibit, content, catalogue)
        shown = {run for subtable in section.measured for run in subtable.runs}
        by_reason: dict[str, list[StoredRun]] = {}
        for run, reason in selection.passed_over.items():
            if run not in shown:  # an exhibit may draw on the other seeds of what it chose
                by_reason.setdefault(reason, []).append(run)
        section.passed_over = by_reason
        return section

    def _fill(self, section: Section, exhibit: Exhibit, content: Content, catalogue: Catalogue) -> None:
        section.subtables = [*content.subtables, *section.subtables]
        files = {}
        if content.figure:
            provenance = [subtable.description for subtable in content.subtables]
            files[".png"], files[".pdf"] = figures.as_png_and_pdf(content.figure, provenance)
        else:
            caption = _caption(exhibit, catalogue, tables.columns_of(section.subtables))
            files[".tex"] = tables.as_latex(section.subtables, caption, exhibit.name.replace("/", "-"))
        if any(subtable.rows for subtable in content.subtables):
            files[".csv"] = tables.as_csv(section.subtables)
        section.files = [self._folder.add(exhibit.name + suffix, file) for suffix, file in files.items()]
        if content.figure:
            section.picture = section.files[0]
        gaps = []
        for subtable in content.subtables:
            if subtable.lacking:
                cause = f"No run yet for {', '.join(subtable.lacking)} on {subtable.dataset}."
                gaps.append(self._remedies.like(subtable.runs[0], cause, exhibit.experiment))
        section.gaps = gaps


def _caption(exhibit: Exhibit, catalogue: Catalogue, columns: Sequence[str]) -> str:
    # The paper's numbering would clash with that of the document which takes the table in.
    title = exhibit.title.split(". ", 1)[-1].rstrip(".")
    definitions = [f"{term}: {meaning}" for term, meaning in catalogue.definitions.items() if term in columns]
    return " ".join([f"{title}.", exhibit.legend, *definitions])
