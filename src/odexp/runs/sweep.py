"""Run what is left of a grid sweep, and sum it up in its parent run."""

import re
from collections.abc import Mapping

from mlflow.entities import Run

from odexp.runs.config.settings import JobSettings, Part
from odexp.runs.curves import draw_curves
from odexp.runs.execution.dispatch import Dispatcher
from odexp.runs.planning.grid import Plan
from odexp.runs.planning.planner import caveats
from odexp.runs.stores.grid_studies import GridStudies
from odexp.runs.stores.resume import ParentRun, open_parent
from odexp.runs.stores.studies import StudyStore
from odexp.runs.stores.tracking import Tracker
from odexp.runs.summary import JobSummary, Ranking, rankings, sweep_table, write_table


def run_sweep(plan: Plan, job: JobSettings, experiment: str, tracker: Tracker, dispatcher: Dispatcher) -> JobSummary:
    store = StudyStore(tracker, job.storage)
    with open_parent(tracker, experiment, plan.positions, plan.cells) as parent:
        studies = GridStudies(store, parent, job.sweep, job.budget["name"])
        finished = parent.finished()
        for run in finished.values():
            studies.add(run)
        left = [cell for cell in plan.cells if cell.key not in finished]
        for outcome in dispatcher.outcomes(left, on_start=parent.start):
            studies.add(parent.finish(outcome))

        runs = {run.data.tags["odexp.cell"]: run for run in parent.children} | parent.finished()
        ranked = list(rankings(tracker, parent.positions, runs))
        summary = JobSummary(
            parent.id, sweep_table(plan.positions, runs), caveats(plan.cells), len(left), rankings=ranked
        )
        if not parent.is_summarised:
            _write_artifacts(parent, runs, job.sweep, summary)
            _describe(parent, ranked, summary.caveats, len(runs))
            tracker.client.set_terminated(parent.id, "FAILED" if len(summary.failed) else "FINISHED")
    return summary


def _write_artifacts(
    parent: ParentRun, runs: Mapping[str, Run], parts: Mapping[str, Part], summary: JobSummary
) -> None:
    table = sweep_table(parent.positions, runs)
    tied = {i for r in summary.rankings for ids in r.table["run_ids"][r.best.is_tied] for i in ids}
    table["tied_with_best"] = table["run_id"].isin(tied)
    scores = {p.key: runs[p.key].data.metrics.get(p.metric) for p in parent.positions if p.key in runs}
    scores = {key: score for key, score in scores.items() if score is not None}
    with parent.tracker.new_artifacts(parent.id) as folder:
        write_table(table, folder / "summary.csv")
        (folder / "figures").mkdir()
        for part in table["part"].unique():
            own = [position for position in parent.positions if position.part == part]
            title = f"{part} on {', '.join(dict.fromkeys(position.dataset for position in own))}"
            if summary.caveats:
                title += f" ({summary.caveats})"
            path = folder / "figures" / f"{part.replace('/', '_')}.png"
            draw_curves(own, scores, parts.get(part, Part()).symbols, title, path)


def _describe(parent: ParentRun, ranked: list[Ranking], notice: str, n_cells: int) -> None:
    """Give the parent its best scores as metrics, and a description of its winners."""
    metrics: dict[str, float] = {"n_cells": n_cells}
    paragraphs = [f"{n_cells} cells ({notice})." if notice else f"{n_cells} cells."]
    for ranking in ranked:
        name, score, _ = ranking.table.iloc[0]
        key = ranking.metric
        if sum(other.metric == ranking.metric for other in ranked) > 1:
            key += "/" + re.sub(r"\W+", "_", ranking.title, flags=re.ASCII).strip("_")[:200]
        metrics |= {f"best_{key}": score, f"expected_{key}": ranking.best.corrected}
        text = f"{ranking.title}: the best {ranking.metric} is {score:.4f}, by {name}. {ranking.verdict()}"
        paragraphs.append(re.sub(r"([\\`*_\[\]<>!#|~])", r"\\\1", text))  # The description is read as Markdown.
    parent.tracker.log(parent.id, metrics, tags={"mlflow.note.content": "\n\n".join(paragraphs)})
