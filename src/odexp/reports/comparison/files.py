"""Write a comparison's files, and make the chapter of the page that shows them."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, field

from odexp.core.output_folder import PAGE, OutputFolder, frame_as_csv
from odexp.imaging.drawing import COLOURS
from odexp.reports.comparison import figures as drawings
from odexp.reports.comparison import tables
from odexp.reports.comparison.columns import MOST_FOR_ALL_PAIRS
from odexp.reports.comparison.comparison import Comparison
from odexp.reports.comparison.examples import example_pages
from odexp.reports.comparison.methods import grouped
from odexp.reports.conditions import is_synthetic
from odexp.reports.rendering import figures
from odexp.reports.rendering.page import Chapter, Gap, Section, as_html, embedded
from odexp.reports.rendering.tables import Subtable

_DEFINITIONS = {
    "Dice": "Twice the area that the answer shares with the label, over the sum of their areas. A miss scores 0.",
    "IoU": "The area that the answer shares with the label, over the area of their union. A miss scores 0.",
    "HD95": "The larger of the two directed 95th percentiles of the distance between the outlines.",
    "Detection rate": "The share of photographs whose answer lies within the disc. No answer is a miss.",
    "Centre error": "The distance to the labelled centre. No answer is scored as the photograph's middle.",
}
_BAND = "A line is the mean over seeds, and its band runs from the lowest seed to the highest."
_FIGURES = (
    ("means", "Means and intervals", "A line is a 95% interval, and a tick is one seed.", drawings.means_figure),
    ("curves", "Scores against settings", _BAND, drawings.settings_figure),
    ("learning", "Learning curves", _BAND, drawings.learning_figure),
)


@dataclass(eq=False)
class ComparisonWriter:
    """Adds a comparison's files to a folder, under names that start with `prefix`."""

    comparison: Comparison
    folder: OutputFolder
    prefix: str = ""
    standalone: bool = False
    """Whether the page must hold its pictures and have no links, as in MLflow's viewer."""
    gaps: list[str] = field(default_factory=list)
    """The causes of any examples that could not be drawn."""

    def page(self, title: str, examples: Sequence[str] = ("spread",)) -> str:
        """Add all the files with a page of their own, and return the page's name."""
        chapters = [self.chapter("Methods on the same photographs", examples)]
        return self.folder.add(PAGE, as_html(title, "", chapters, standalone=self.standalone))

    def chapter(self, title: str, examples: Sequence[str] = ("spread",)) -> Chapter:
        with figures.style():
            sections = [self._table(), *self._examples(examples), *self._figures(), *self._tests()]
        labels = " ".join(metric.label for metric in self.comparison.metrics)
        definitions = {term: meaning for term, meaning in _DEFINITIONS.items() if term in labels}
        return Chapter(title, "Each photograph counts once, with its mean over the seeds.", definitions, sections)

    def _add(self, name: str, content: bytes) -> str:
        return self.folder.add(self.prefix + name, content)

    def _table(self) -> Section:
        comparison = self.comparison
        section = Section(
            f"{self.prefix}table", "Scores", tables.legend(comparison), tables.score_subtables(comparison)
        )
        section.notes = comparison.notes
        section.files = [
            self._add("table.csv", frame_as_csv(comparison.table)),
            self._add(
                "table.tex",
                comparison.to_latex(self.prefix.strip("/") or self.folder.path.name).encode(errors="replace"),
            ),
        ]
        by_reason = grouped(comparison.left_out, comparison.left_out.__getitem__)
        section.passed_over = {comparison.left_out[runs[0]]: runs for runs in by_reason}
        return section

    def _tests(self) -> list[Section]:
        file = self._add("tests.csv", frame_as_csv(self.comparison.tests))
        legend = (
            "The difference is the first method's score less the second's, with a 95% interval that is not corrected. "
            "Wins and losses count photographs. Holm p is corrected for the pairs under one heading, and the last "
            "column for those under all headings."
        )
        if not self.comparison.against and any(len(c.methods) > MOST_FOR_ALL_PAIRS for c in self.comparison.columns):
            legend += (
                f" Of more than {MOST_FOR_ALL_PAIRS} methods, each is tested against the best, and all pairs count."
            )
        subtables = tables.paired_subtables(self.comparison)
        return [Section(f"{self.prefix}tests", "Paired tests", legend, subtables, files=[file])] if subtables else []

    def _figures(self) -> list[Section]:
        comparison, sections = self.comparison, []
        runs = [run for test_set in comparison.test_sets for run in test_set.runs]
        cautions = ["The runs include SYNTHETIC data."] if any(map(is_synthetic, runs)) else []
        if len(comparison.methods) > len(COLOURS):
            cautions.append("Where the methods are too many, the best are shown.")
        origin = [Subtable("measured", one.name, tables.facts(one), []) for one in comparison.test_sets]
        for name, title, legend, draw in _FIGURES:
            if figure := draw(comparison):
                caption = [legend, *cautions]
                if name != "learning" and comparison.scores["seen"].any():
                    caption.append(f"{tables.SEEN} The model was trained on some of these photographs.")
                png, pdf = figures.as_png_and_pdf(figure, [" ".join(caption)])
                files = [self._add(f"{name}.png", png), self._add(f"{name}.pdf", pdf)]
                picture = embedded(png) if self.standalone else files[0]
                sections.append(Section(self.prefix + name, title, "", origin, picture, files))
        return sections

    def _examples(self, choice: Sequence[str]) -> list[Section]:
        sections, file = [], io.BytesIO()
        with figures.new_pdf(file) as pdf:
            for number, page in enumerate(example_pages(self.comparison, choice, self.gaps), 1):
                origin = Subtable("measured", page.test_set.name, tables.facts(page.test_set), [])
                png = figures.as_png_and_page(page.figure, [origin.heading, page.caption], pdf)
                picture = embedded(png) if self.standalone else self._add(f"examples/{number}.png", png)
                title = f"Examples of {page.test_set.name}"
                sections.append(Section(f"{self.prefix}examples{number}", title, "", [origin], picture))
        if sections:
            sections[0].files = [self._add("examples.pdf", file.getvalue())]
        if self.gaps:
            sections = sections or [Section(f"{self.prefix}examples", "Examples")]
            sections[0].gaps = [Gap(cause) for cause in self.gaps]
        return sections
