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
    _print_gaps(report.sections)
    shown = {run for section in report.sections for subtable in section.measured for run in subtable.runs}
    if len(shown) < len(runs):
        print(f"{len(shown)} of the {len(runs)} stored runs are shown. The page says why runs were passed over.")
    print_diverted(args.out, report.diverted)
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


def print_diverted(folder: Path, diverted: Mapping[str, str]) -> None:
    """Say which files were left as they are, and where their new versions went."""
    if not diverted:
        return
    print("These files were edited, or odexp has no record of writing them, so they were left as they are:")
    for name, instead in list(diverted.items())[:_MOST_FILES_NAMED]:
        print(f"  {folder / name}; the new version is {Path(instead).name}")
    if len(diverted) > _MOST_FILES_NAMED:
        print(f"  and {len(diverted) - _MOST_FILES_NAMED} more")
    print("Delete those that you don't need, and the next time odexp will use their names again.")


def finish_leaderboard(sweep: "JobSummary") -> None:
    """Print the rankings of a sweep's cells and of other tools' runs, and add the leaderboard to the parent run."""
    from odexp.reports.build import write_leaderboard
    from odexp.reports.conditions import is_external
    from odexp.reports.rendering.tables import as_text
    from odexp.runs.archive import more_artifacts, stored_runs

    stored, ids = stored_runs(), set(sweep.table["run_id"])
    labels = {run.tags["dataset_fingerprint"] for run in stored if run.id in ids}
    runs = [r for r in stored if r.id in ids or (is_external(r) and r.tags.get("dataset_fingerprint") in labels)]
    with more_artifacts(sweep.run_id) as folder:
        outlines, centres, *_ = write_leaderboard(runs, folder)
    for section in (outlines, centres):
        if section.measured:
            print(f"\n{section.title}.", *map(as_text, section.measured), sep="\n")
    if centres.measured:
        print("\nThe paired tests and the worst cases are in index.html, among the run's artifacts.")
    else:
        print("There is no leaderboard, since no two methods finished on the same photographs.")
