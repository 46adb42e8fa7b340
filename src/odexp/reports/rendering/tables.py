"""Tables, and their forms as CSV, LaTeX and plain text. Every row stays under its source and dataset."""

import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import pandas as pd

from odexp.core.output_folder import frame_as_csv

_LATEX = {character: rf"\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # At a row's start, these two would be taken for arguments of the line break before it.
    "[": "{[}",
    "*": "{*}",
    "±": r"$\pm$",
    "≥": r"$\geq$",
    "†": r"$\dagger$",
}
# Without a package, pdfLaTeX stops at any letter but those of Latin-1 and Latin Extended-A, and at some of those.
_BEYOND_PDFLATEX = re.compile(r"[^ -~\xa1-\u017f\u2013\u2014\u2018\u2019\u201c\u201d]|[«»ÐÞðþĄąĐđĘęĦħĮįĸĿŀŉŊŋŦŧŲųſ]")


@dataclass(frozen=True)
class Value:
    """A number in a table, with its standard deviation or its interval.

    >>> str(Value(0.84731, std=0.0964)), str(Value(97.5, ".1f", interval=(95, 99)))
    ('0.8473 ± 0.0964', '97.5 [95.0, 99.0]')
    """

    number: float
    format: str = ".4f"
    std: float | None = None
    interval: tuple[float, float] | None = None
    is_bold: bool = False
    mark: str = ""
    """A sign after the number, which the legend explains."""

    def __str__(self) -> str:
        if math.isnan(self.number):
            return ""
        text = format(self.number, self.format) + self.mark
        if self.std is not None and not math.isnan(self.std):
            text += f" ± {self.std:{self.format}}"
        if self.interval and not math.isnan(self.interval[0]):
            text += f" [{self.interval[0]:{self.format}}, {self.interval[1]:{self.format}}]"
        return text


TableRow = dict[str, str | Value]


@dataclass(frozen=True, eq=False)
class Subtable:
    """The rows of a table that share a dataset, and either a protocol and budget or a paper."""

    source: Literal["measured", "published"]
    dataset: str
    conditions: str
    rows: list[TableRow]
    runs: Sequence[Any] = ()
    """The stored runs that the rows come from. The page links to each one's `url`."""
    remarks: Sequence[str] = ()
    """Sentences that go wherever the rows go, such as how the method departs from the paper."""
    lacking: Sequence[str] = ()
    """The rows, columns or panels that have no run yet."""

    @property
    def heading(self) -> str:
        return f"{self.source.capitalize()} on {self.dataset}: {self.conditions}."

    @property
    def caveats(self) -> list[str]:
        if self.lacking:
            return [f"PARTIAL: no run for {', '.join(self.lacking)}.", *self.remarks]
        return list(self.remarks)

    @property
    def description(self) -> str:
        return " ".join([self.heading, *self.caveats])


def columns_of(subtables: Sequence[Subtable]) -> list[str]:
    """Return the columns in their order of appearance, but with those headed by a number last and in rising order."""
    names = dict.fromkeys(name for subtable in subtables for row in subtable.rows for name in row)
    return sorted(names, key=lambda name: int(name) if name.isdigit() else -1)


def is_numeric(subtables: Sequence[Subtable], column: str) -> bool:
    return any(isinstance(row.get(column), Value) for subtable in subtables for row in subtable.rows)


def as_csv(subtables: Sequence[Subtable]) -> bytes:
    records = []
    for subtable in subtables:
        conditions = ". ".join([subtable.conditions, " ".join(subtable.caveats)]).removesuffix(". ")
        origin = {"source": subtable.source, "dataset": subtable.dataset, "conditions": conditions}
        records += [origin | _numbers(row) for row in subtable.rows]
    table = pd.DataFrame(records)
    ordered = [name + suffix for name in columns_of(subtables) for suffix in ("", "_std", "_low", "_high")]
    return frame_as_csv(table[["source", "dataset", "conditions", *(name for name in ordered if name in table)]])


def _numbers(row: TableRow) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in row.items():
        if isinstance(value, str):
            flat[name] = value
            continue
        flat[name] = value.number
        if value.std is not None:
            flat[f"{name}_std"] = value.std
        if value.interval:
            flat[f"{name}_low"], flat[f"{name}_high"] = value.interval
    return flat


def as_latex(subtables: Sequence[Subtable], caption: str, label: str) -> bytes:
    """Return a float for \\input that needs no package."""
    columns = columns_of(subtables)
    alignment = "".join("r" if is_numeric(subtables, name) else "l" for name in columns)
    lines = [
        r"\begin{table*}",
        rf"\caption{{{latex_text(caption)}}}",
        rf"\label{{odexp:{label}}}",
        r"\smallskip\scriptsize\setlength{\tabcolsep}{2pt}\renewcommand{\arraystretch}{1.2}",
        rf"\begin{{tabular*}}{{\linewidth}}{{@{{\extracolsep{{\fill}}}}{alignment}@{{}}}}",
        r"\hline",
        " & ".join(map(latex_text, columns)) + r" \\",
    ]
    for subtable in subtables:
        heading = rf"\parbox[t]{{\linewidth}}{{\raggedright\itshape {latex_text(subtable.description)}\strut}}"
        lines += [r"\hline", rf"\multicolumn{{{len(columns)}}}{{@{{}}l}}{{\rlap{{{heading}}}}} \\"]
        lines += [" & ".join(_latex_value(row.get(name, "")) for name in columns) + r" \\" for row in subtable.rows]
    return "\n".join([*lines, r"\hline", r"\end{tabular*}", r"\end{table*}", ""]).encode()


def latex_text(text: str) -> str:
    r"""Escape text for LaTeX.

    >>> print(latex_text("50% of a_b"))
    50\% of a\_b
    """
    plain = unicodedata.normalize("NFC", " ".join(text.split()))
    escaped = re.sub(r"-(?=-)", "-{}", plain.translate(str.maketrans(_LATEX)))
    return _BEYOND_PDFLATEX.sub(_letter_or_its_number, escaped)


def _letter_or_its_number(letter: re.Match[str]) -> str:
    """XeLaTeX and LuaLaTeX set the letter, and pdfLaTeX its number in Unicode."""
    number = f"[U+{ord(letter[0]):04X}]"
    if not letter[0].isprintable():
        return f"{{{number}}}"
    return rf"{{\ifdefined\Umathcode {letter[0]}\else{number}\fi}}"


def _latex_value(value: str | Value) -> str:
    return latex_text(value if isinstance(value, str) else str(value).replace(" ± ", "±"))


def as_text(subtable: Subtable) -> str:
    if not subtable.rows:
        return subtable.description
    return "\n  ".join([subtable.heading, *aligned(subtable.rows), *subtable.caveats])


def aligned(rows: list[TableRow]) -> list[str]:
    """Return the lines of a table in plain text, starting with its headings."""
    table = [Subtable("measured", "", "", rows)]
    columns = columns_of(table)
    texts = [columns, *([" ".join(str(row.get(name, "")).split()) for name in columns] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*texts, strict=True)]
    justify = [str.rjust if is_numeric(table, name) else str.ljust for name in columns]
    return [
        "  ".join(fit(text, n) for fit, text, n in zip(justify, line, widths, strict=True)).rstrip() for line in texts
    ]
