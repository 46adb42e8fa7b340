"""A comparison as a table for a paper: a row for each method, and the test sets as columns."""

import math
import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, TypeVar

from odexp.reports.comparison import tables
from odexp.reports.comparison.columns import Column
from odexp.reports.comparison.methods import Method, grouped
from odexp.reports.rendering.tables import Value, latex_text

if TYPE_CHECKING:
    from odexp.reports.comparison.comparison import Comparison

Item = TypeVar("Item")
_MOST_COLUMNS = 4  # of scores side by side, which fit a text width of 12 cm
_COLUMN_WIDTH = 0.18  # of that width
_LONG_WORD = 15
_PART = re.compile(r"[^=/_]{1,11}[=/_]?|[=/_]")
_MOST_LINES = 52  # in one float, which fit a text height of 19 cm
_LETTERS_IN_LINE = 70
_ARROWS = {"higher": r" $\uparrow$", "lower": r" $\downarrow$", "zero": r" $\to 0$"}


def comparison_as_latex(comparison: "Comparison", label: str) -> str:
    """Return a float for \\input that needs no package, or several if one page can't hold the table."""
    floats = _floats(comparison)
    floats[0].append(rf"\parbox{{\linewidth}}{{\scriptsize\raggedright {latex_text(_footnote(comparison))}}}")
    label = "odexp:" + re.sub(r"[^A-Za-z0-9]+", "-", label)
    texts = [_float(floats[0], rf"\caption{{{latex_text(tables.legend(comparison))}}}\label{{{label}}}")]
    texts += [_float(more, rf"\caption{{Table~\ref{{{label}}}, continued.}}") for more in floats[1:]]
    comments = "".join(f"% {' '.join(note.split())}\n" for note in comparison.notes)
    # LaTeX can keep only so many floats waiting.
    return comments + "\\clearpage\n".join("".join(some) for some in _chunks(texts, 10))


def _footnote(comparison: "Comparison") -> str:
    facts = [f"{test_set.name}: {tables.facts(test_set)}." for test_set in comparison.test_sets]
    return " ".join([*facts, *tables.unknown_training(comparison.methods)])


def _floats(comparison: "Comparison") -> list[list[str]]:
    """Return the tabulars of each float. One that doesn't fit goes on in the next float, under its headings."""
    cells = tables.values(comparison)
    floats: list[list[str]] = [[]]
    room = _MOST_LINES - 8.0 - _lines(_footnote(comparison), 1)  # The first float also has the legend.
    for columns in _side_by_side(comparison.columns):
        heading = 3 + max(_lines(column.test_set.name, _COLUMN_WIDTH) for column in columns)
        methods: list[Method] = []
        room -= heading
        for method in comparison.methods:
            if not any(method in column.test_set.entries for column in columns):
                continue
            height = max(_lines(method.name, _name_width(columns)), 2) + 0.4
            if height > room and (methods or floats[-1]):
                floats[-1] += _tabular(columns, methods, cells) if methods else []
                floats.append([])
                methods, room = [], _MOST_LINES - heading
            methods.append(method)
            room -= height
        floats[-1] += _tabular(columns, methods, cells)
    return floats


def _lines(text: str, share: float) -> int:
    """Estimate how many lines a text takes in a share of the width."""
    return len(textwrap.wrap(text, round(share * _LETTERS_IN_LINE)))


def _name_width(columns: Sequence[Column]) -> float:
    return 0.91 - len(columns) * _COLUMN_WIDTH


def _chunks(items: Sequence[Item], most: int) -> list[Sequence[Item]]:
    """Divide items into as few runs of about equal length as `most` allows."""
    size = math.ceil(len(items) / math.ceil(len(items) / most))
    return [items[start : start + size] for start in range(0, len(items), size)]


def _side_by_side(columns: Sequence[Column]) -> Iterator[Sequence[Column]]:
    """Yield the columns of each tabular. Where all are too many for one, each metric has its own."""
    if len(columns) <= _MOST_COLUMNS or len({column.test_set for column in columns}) == 1:
        yield from _chunks(columns, _MOST_COLUMNS)
    else:
        for of_metric in grouped(columns, lambda column: column.metric):
            yield from _chunks(of_metric, _MOST_COLUMNS)


def _float(body: Sequence[str], caption: str) -> str:
    style = r"\smallskip\centering\footnotesize\setlength{\tabcolsep}{2pt}"
    return "\n".join([r"\begin{table*}", caption, style, *body, r"\end{table*}", ""])


def _tabular(
    columns: Sequence[Column], methods: Sequence[Method], cells: Mapping[tuple[str, str, str], Value]
) -> list[str]:
    metrics = [
        rf"\multicolumn{{{len(same)}}}{{c}}{{{latex_text(same[0].metric.label)}{_ARROWS[same[0].metric.better]}}}"
        for same in grouped(columns, lambda column: column.metric)
    ]
    datasets = [_wrapped(column.test_set.name, _COLUMN_WIDTH - 0.02, r"\centering") for column in columns]
    lines = [
        rf"\begin{{tabular*}}{{\linewidth}}{{@{{\extracolsep{{\fill}}}}l{'c' * (len(columns) + 1)}@{{}}}}",
        r"\hline\noalign{\smallskip}",
        " & ".join(["", "", *metrics]) + r" \\",
        " & ".join(["Method", "Seeds", *datasets]) + r" \\",
        r"\noalign{\smallskip}\hline\noalign{\smallskip}",
    ]
    for method in methods:
        seeds = sorted({len(c.test_set.entries[method]) for c in columns if method in c.test_set.entries})
        scores = [_cell(cells.get((method.name, column.test_set.name, column.metric.name))) for column in columns]
        name = _wrapped(method.name, _name_width(columns), r"\raggedright")
        lines.append(" & ".join([name, ", ".join(map(str, seeds)), *scores]) + r" \\\noalign{\smallskip}")
    return [*lines, r"\hline", r"\end{tabular*}\par\medskip"]


def _wrapped(text: str, share: float, alignment: str) -> str:
    """Set text in a share of the line's width. A long word may break, by choice after a sign that joins its parts."""
    words = [_PART.findall(word) if len(word) > _LONG_WORD else [word] for word in text.split()]
    breakable = " ".join(r"\penalty900{}".join(map(latex_text, parts)) for parts in words)
    return rf"\parbox[t]{{{share:.2f}\linewidth}}{{{alignment} {breakable}\strut}}"


def _cell(value: Value | None) -> str:
    """Set a mean with its spread over its interval."""
    if value is None:
        return "--"

    def number(figure: float) -> str:
        return format(figure, value.format).replace("-", "$-$")

    text = rf"\textbf{{{number(value.number)}}}" if value.is_bold else number(value.number)
    text += {tables.SEEN: r"$^\dagger$", tables.AHEAD: "$^*$", "": ""}[value.mark]
    if value.std is not None and not math.isnan(value.std):
        text += rf"{{\scriptsize$\pm${number(value.std)}}}"
    if value.interval is None or math.isnan(value.interval[0]):
        return text
    low, high = map(number, value.interval)
    return rf"\begin{{tabular}}[t]{{@{{}}c@{{}}}}{text}\\{{\scriptsize[{low}, {high}]}}\end{{tabular}}"
