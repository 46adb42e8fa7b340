"""Write agreement.csv, the figures, and the page that shows them."""

from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from odexp.core.errors import InputError
from odexp.core.output_folder import PAGE, OutputFolder, frame_as_csv
from odexp.evaluation.agreement import LIMITS_SD, Agreement, Estimate, agreement, area_under_roc, roc_curve
from odexp.reports.agreement import figures
from odexp.reports.agreement.pairing import Measure, Pairs
from odexp.reports.rendering.figures import as_png_and_pdf, style
from odexp.reports.rendering.page import Chapter, Section, as_html
from odexp.reports.rendering.tables import Subtable, TableRow, Value

_N_WORST = 8
_STATISTICS = {
    "bias": "Bias",
    "loa_lower": "Lower limit of agreement",
    "loa_upper": "Upper limit of agreement",
    "mae": "Mean absolute error",
    "icc": "ICC",
}
_DEFINITIONS = {
    "Bias": "The mean of odexp's value less the grader's.",
    "Limits of agreement": (
        f"Bland and Altman's: the bias ± {LIMITS_SD} standard deviations of the differences. "
        "About 95% of differences lie between them, if the differences are normal and don't grow with the value."
    ),
    "ICC": "The intraclass correlation for absolute agreement between single ratings, ICC(A,1). 1 is perfect.",
    "AUC": "The area under the ROC curve. A larger ratio or cup, or a narrower rim, counts as a sign of disease.",
    "95% interval": "It takes the patient as the unit.",
}


@dataclass(frozen=True, eq=False)
class _Rating:
    """How well one rater's values of a measure separate the diagnoses."""

    n: int
    area: Estimate
    curve: pd.DataFrame


@dataclass(frozen=True, eq=False)
class _Comparison:
    measure: Measure
    paired: np.ndarray
    """The positions, among all the photographs, of those that both measured."""
    n_patients: int
    n_unmeasured: int
    agreement: Agreement
    ratings: dict[str, _Rating]

    @property
    def sample(self) -> str:
        if self.n_patients == len(self.paired):
            return f"{len(self.paired):,} photographs"
        return f"{len(self.paired):,} photographs of {self.n_patients:,} patients"


def write_agreement(pairs: Pairs, folder: OutputFolder, grades: Path) -> tuple[list[Subtable], Path]:
    """Write everything into the folder, and return the tables of statistics and the page's path."""
    clusters = pairs.clusters()
    comparisons = [_compare(pairs, measure, clusters) for measure in pairs.measured]
    paired = [comparison for comparison in comparisons if len(comparison.paired)]
    rated = [comparison for comparison in comparisons if comparison.ratings]
    if not paired and not rated:
        names = ", ".join(measure.name for measure in pairs.measured)
        raise InputError(f"{grades}: no photograph has both a value from odexp and a grade to set it against ({names})")

    conditions = f"odexp against {grades.name}"
    summaries = [_summary(comparison, conditions) for comparison in comparisons]
    files = [
        folder.add("agreement.csv", frame_as_csv(pd.DataFrame(map(_record, comparisons)))),
        folder.add("pairs.csv", frame_as_csv(_pairs_table(pairs))),
    ]
    sections = [Section("agreement", "Statistics", subtables=summaries, files=files)]
    with style():
        for comparison in paired:
            origin = Subtable("measured", comparison.sample, conditions, [])
            sections += _measure_sections(comparison, pairs, folder, origin)
        if rated:
            origin = Subtable("measured", "the photographs with a diagnosis", conditions, [])
            sections.append(_roc_section(rated, folder, origin))
    chapter = Chapter(grades.name, " ".join(pairs.notes), _DEFINITIONS, sections)
    page = folder.add(PAGE, as_html("odexp agreement", "odexp's measurements are set against a grader's.", [chapter]))
    folder.save()
    return summaries, folder.path / page


def _compare(pairs: Pairs, measure: Measure, clusters: np.ndarray) -> _Comparison:
    measured, graded = pairs.measured[measure], pairs.graded[measure]
    paired = np.flatnonzero(~np.isnan(measured - graded))
    n_unmeasured = int((np.isnan(measured) & ~np.isnan(graded)).sum())
    found = agreement(measured[paired], graded[paired], clusters[paired])
    ratings = {}
    if pairs.diagnoses is not None and measure.sign_in_disease:
        for rater, values in {"odexp": measured, "grader": graded}.items():
            known = ~np.isnan(values + pairs.diagnoses)
            scores, is_positive = measure.sign_in_disease * values[known], pairs.diagnoses[known] == 1
            if is_positive.any() and not is_positive.all():
                curve = roc_curve(scores, is_positive)
                curve["threshold"] *= measure.sign_in_disease
                ratings[rater] = _Rating(len(scores), area_under_roc(scores, is_positive, clusters[known]), curve)
    return _Comparison(measure, paired, len(np.unique(clusters[paired])), n_unmeasured, found, ratings)


def _record(comparison: _Comparison) -> dict[str, object]:
    """Return a measure's row of agreement.csv."""
    record: dict[str, object] = {
        "measure": comparison.measure.name,
        "unit": comparison.measure.unit,
        "n": len(comparison.paired),
        "n_patients": comparison.n_patients,
        "n_unmeasured": comparison.n_unmeasured,
    }
    estimates = {field.name: getattr(comparison.agreement, field.name) for field in fields(Agreement)}
    for rater, name in {"odexp": "auc", "grader": "grader_auc"}.items():
        if rater in comparison.ratings:
            estimates[name] = comparison.ratings[rater].area
    for name, estimate in estimates.items():
        record |= {name: estimate.value, f"{name}_low": estimate.low, f"{name}_high": estimate.high}
    return record


def _pairs_table(pairs: Pairs) -> pd.DataFrame:
    table = pd.DataFrame({"image": [row.image for row in pairs.results], "patient": pairs.patients})
    table["status"] = [row.text("status") for row in pairs.results]
    if pairs.diagnoses is not None:
        table["diagnosis"] = pd.array(pairs.diagnoses, "Int64")
    for measure, measured in pairs.measured.items():
        table[measure.name], table[f"{measure.name}_grader"] = measured, pairs.graded[measure]
        table[f"{measure.name}_difference"] = (measured - pairs.graded[measure]).round(10)
    return table


def _value(estimate: Estimate, digits: str) -> Value:
    return Value(estimate.value, digits, interval=(estimate.low, estimate.high))


def _summary(comparison: _Comparison, conditions: str) -> Subtable:
    values, measure = {}, comparison.measure
    if len(comparison.paired):
        for name, label in _STATISTICS.items():
            values[label] = _value(getattr(comparison.agreement, name), ".3f" if name == "icc" else measure.format)
    for rater, rating in comparison.ratings.items():
        values[f"AUC ({rater}, {rating.n:,} photographs)"] = _value(rating.area, ".3f")
    rows: list[TableRow] = [{"Statistic": label, "Value [95% interval]": value} for label, value in values.items()]
    remarks = []
    if comparison.n_unmeasured:
        remarks.append(f"Left out, since only the grader measured them: {comparison.n_unmeasured:,} photographs.")
    sample = comparison.sample
    if comparison.ratings and not len(comparison.paired):
        sample = "the photographs with a diagnosis"
    return Subtable("measured", sample, f"{measure.label}, {conditions}", rows, remarks=remarks)


def _roc_section(comparisons: list[_Comparison], folder: OutputFolder, origin: Subtable) -> Section:
    curves, tables = [], []
    for each in comparisons:
        labelled = {}
        for rater, rating in each.ratings.items():
            label = f"{rater}, {each.measure.name}: AUC {_value(rating.area, '.3f')}"
            labelled[label] = (1 - rating.curve["specificity"].to_numpy(), rating.curve["sensitivity"].to_numpy())
            tables.append(pd.DataFrame({"measure": each.measure.name, "rater": rater, **rating.curve}))
        curves.append(labelled)
    section = _figure_section("roc", "ROC curves", "", figures.roc_curves(curves), folder, origin)
    section.files = [*section.files, folder.add("roc.csv", frame_as_csv(pd.concat(tables)))]
    return section


def _measure_sections(comparison: _Comparison, pairs: Pairs, folder: OutputFolder, origin: Subtable) -> list[Section]:
    measure, paired = comparison.measure, comparison.paired
    measured, graded = pairs.measured[measure][paired], pairs.graded[measure][paired]
    plots = figures.agreement_plots(measure, measured, graded, comparison.agreement)
    worst = np.argsort(-np.abs(measured - graded), kind="stable")[:_N_WORST]
    rows = [pairs.results[index] for index in paired[worst]]
    pictures = figures.disagreements(measure, rows, measured[worst], graded[worst])
    plots_legend = "Left: Bland and Altman's plot, with 95% intervals as bands. Right: the line is where the two agree."
    pictures_legend = "The largest differences first. Light blue: odexp's disc. Dark blue: its cup. Cross: its fovea."
    name = measure.name
    return [
        _figure_section(name, f"{name}: plots", plots_legend, plots, folder, origin),
        _figure_section(f"{name}_worst", f"{name}: worst disagreements", pictures_legend, pictures, folder, origin),
    ]


def _figure_section(
    name: str, title: str, legend: str, figure: Figure, folder: OutputFolder, origin: Subtable
) -> Section:
    png, pdf = as_png_and_pdf(figure, [origin.heading])
    files = [folder.add(f"{name}.png", png), folder.add(f"{name}.pdf", pdf)]
    return Section(name, title, legend, [origin], picture=files[0], files=files)
