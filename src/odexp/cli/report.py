"""`odexp report`, and the leaderboard that a sweep can end with."""

import argparse
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from odexp.reports.rendering.page import Gap, Section
    from odexp.runs.summary import JobSummary

_MOST_FILES_NAMED = 5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="for index.html, tables and figures")
    parser.add_argument("--dataset", metavar="NAME", help="use only the runs that trained or tested on this dataset")


def run(args: argparse.Namespace) -> int:
    from odexp.runs.archive import stored_runs

    runs = stored_runs()

    from odexp.reports.build import write_report

    report = write_report(runs, args.out, args.dataset)
    diverted = {str(args.out / name): instead for name, instead in report.diverted.items()}
    if report.instead:
        print(f"{report.instead}\n")
        print(
            "No stored run fits the two papers' tables, so the report compares your runs, and lists the papers' gaps."
        )
        print("To choose the runs and the metrics: odexp compare RUN... --metrics dice,hd95 --out DIR")
        print_diverted(diverted)
        print(f"The table is in {args.out / 'leaderboard'}. Open {report.page}")
        return 0
    _print_gaps(report.sections)
    shown = {run for section in report.sections for subtable in section.measured for run in subtable.runs}
    if len(shown) < len(runs):
        print(f"{len(shown)} of the {len(runs)} stored runs are shown. The page says why runs were passed over.")
        print("For a table of any runs: odexp compare RUN... --out DIR")
    print_diverted(diverted)
    made = sum(bool(section.measured) for section in report.sections)
    print(f"Wrote {made} of {len(report.sections)} tables and figures. Open {report.page}")
    return 0


def _print_gaps(sections: Sequence["Section"]) -> None:
    """Print each remedy once, under the names of the tables and figures that it fills."""
    by_remedy: dict[str, list[tuple[Section, Gap]]] = {}
    for section in sections:
        for gap in section.gaps:
            by_remedy.setdefault(gap.command or gap.cause, []).append((section, gap))
    for gaps in by_remedy.values():
        names = dict.fromkeys(f"{each.name} (in part)" if each.measured else each.name for each, _ in gaps)
        section, gap = gaps[0]
        print(f"Missing: {', '.join(names)}. {gap.cause.splitlines()[0]}")
        if gap.command:
            print(f"  {gap.command}\n  {gap.advice}")
        if section.passed_over and not section.measured:
            reason, (run, *_) = next(iter(section.passed_over.items()))
            print(f"  Run {run.id} was passed over. {reason}")


def print_diverted(diverted: Mapping[str, str]) -> None:
    """Say which files were left as they are, and where their new versions went."""
    if not diverted:
        return
    print("These files were edited, or odexp has no record of writing them, so they were left as they are:")
    for path, instead in list(diverted.items())[:_MOST_FILES_NAMED]:
        print(f"  {path}; the new version is {Path(instead).name}")
    if len(diverted) > _MOST_FILES_NAMED:
        print(f"  and {len(diverted) - _MOST_FILES_NAMED} more")
    print("Delete those that you don't need, and the next time odexp will use their names again.")


def finish_leaderboard(sweep: "JobSummary") -> None:
    """Print the rankings of a sweep's cells and of other tools' runs, and add the leaderboard to the parent run."""
    from odexp.reports.comparison.files import ComparisonWriter
    from odexp.reports.comparison.leaderboard import with_other_tools
    from odexp.runs.archive import listed_runs, stored_runs

    stored = stored_runs()
    by_id = {run.id: run for run in stored}
    comparison = with_other_tools([by_id[i] for i in sweep.table["run_id"].unique() if i in by_id], stored)
    if comparison is None:
        print("There is no leaderboard, since no cell has scores.")
        return
    parent, *_ = listed_runs([sweep.run_id])
    with parent.renewed_artifacts("compare", "leaderboard") as folder:
        writer = ComparisonWriter(comparison, folder, standalone=True)
        page = writer.page("odexp leaderboard")
    print("", comparison, *writer.gaps, sep="\n")
    print_diverted(folder.diverted_paths)
    print(f"\nThe leaderboard's tables, paired tests and examples: {parent.where(f'leaderboard/{page}')}")
