"""Run what is left of a grid sweep, and sum it up in its parent run."""

import io
import re
from collections.abc import Mapping, Sequence

from mlflow.entities import Run

from odexp.core.output_folder import OutputFolder, frame_as_csv
from odexp.evaluation.catalogue import METRICS
from odexp.runs.config.settings import JobSettings, Part
from odexp.runs.curves import curve_figure, sweep_panels
from odexp.runs.execution.dispatch import Dispatcher
from odexp.runs.planning.grid import GridPosition, Plan, is_seed, varied_keys
from odexp.runs.planning.planner import caveats
from odexp.runs.stores.grid_studies import GridStudies
from odexp.runs.stores.resume import ParentRun, open_parent
from odexp.runs.stores.studies import StudyStore
from odexp.runs.stores.tracking import Tracker
from odexp.runs.summary import SUMMARY, JobSummary, Ranking, rankings, sweep_table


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
        table, ranked = sweep_table(plan.positions, runs), list(rankings(tracker, plan.positions, runs))
        file = tracker.where(parent.run, SUMMARY)
        summary = JobSummary(parent.id, table, caveats(plan.cells), len(left), rankings=ranked, summary_file=file)
        n_cells = len({position.key for position in parent.positions})
        if n_cells > len(plan.cells):
            summary.notes.append(f"This continues a sweep of {n_cells} cells. Its run and its files cover them all.")
        if not parent.is_summarised:
            if len(parent.positions) > len(plan.positions):
                ranked = list(rankings(tracker, parent.positions, runs))
            with tracker.renewed_artifacts(parent.run, "sweep") as folder:
                folder.add(SUMMARY, _summary_csv(parent.positions, runs, ranked))
                _add_curves(folder, parent.positions, runs, job.sweep, summary.caveats)
            summary.diverted.update(folder.diverted_paths)
            _describe(parent, ranked, summary.caveats, len(runs))
            tracker.client.set_terminated(parent.id, "FAILED" if len(summary.failed) else "FINISHED")
    return summary


def _summary_csv(positions: Sequence[GridPosition], runs: Mapping[str, Run], ranked: Sequence[Ranking]) -> bytes:
    table = sweep_table(positions, runs)
    tied = {i for ranking in ranked for ids in ranking.table["run_ids"][ranking.best.is_tied] for i in ids}
    return frame_as_csv(table.assign(tied_with_best=table["run_id"].isin(tied)))


def _add_curves(
    folder: OutputFolder,
    positions: Sequence[GridPosition],
    runs: Mapping[str, Run],
    parts: Mapping[str, Part],
    notice: str,
) -> None:
    for part in dict.fromkeys(position.part for position in positions):
        own = [p for p in positions if p.part == part and p.key in runs and p.metric in runs[p.key].data.metrics]
        scores = {position.key: runs[position.key].data.metrics[position.metric] for position in own}
        panels = sweep_panels(own, scores, parts.get(part, Part()).symbols)
        if not panels:
            continue
        caption = f"{part} on {', '.join(dict.fromkeys(position.dataset for position in own))}"
        if notice:
            caption += f" ({notice})"
        if any(map(is_seed, varied_keys(own))):
            caption += "; mean and range over seeds"
        if any(runs[key].data.metrics.get("n_seen") for key in scores):
            caption += "\nSome models were trained on photographs that score them: see `seen` in summary.csv"
        figure, file = curve_figure(panels), io.BytesIO()
        figure.supxlabel(caption, parse_math=False, wrap=True, fontsize="medium")
        figure.savefig(file, format="png", dpi=110)
        folder.add(f"figures/{part.replace('/', '_')}.png", file.getvalue())


def _describe(parent: ParentRun, ranked: list[Ranking], notice: str, n_cells: int) -> None:
    """Give the parent its best scores as metrics, and a description of its winners."""
    metrics: dict[str, float] = {"n_cells": n_cells}
    paragraphs = [f"{n_cells} cells ({notice})." if notice else f"{n_cells} cells."]
    for ranking in ranked:
        name, score, _, seen = ranking.table.iloc[0]
        key = ranking.metric
        if sum(other.metric == ranking.metric for other in ranked) > 1:
            key += "/" + re.sub(r"\W+", "_", ranking.title, flags=re.ASCII).strip("_")[:200]
        metrics |= {f"best_{key}": score, f"expected_{key}": ranking.best.corrected}
        winner = f"{name} (seen: {seen})" if seen else name
        label = METRICS[ranking.metric].label
        text = f"{ranking.title}: the best {label} is {score:.4f}, by {winner}. {ranking.verdict()}"
        paragraphs.append(re.sub(r"([\\`*_\[\]<>!#|~])", r"\\\1", text))  # The description is read as Markdown.
    parent.tracker.log(parent.id, metrics, tags={"mlflow.note.content": "\n\n".join(paragraphs)})
