"""Search with Optuna's TPE on inner folds, and then score the winner on photographs that no trial has seen."""

from dataclasses import dataclass
from typing import Any

import optuna
import pandas as pd
from mlflow.entities import Run
from optuna.trial import TrialState

from odexp.core.errors import SettingError
from odexp.core.fingerprint import fingerprint
from odexp.core.output_folder import frame_as_csv
from odexp.runs.config.composition import unknown
from odexp.runs.config.settings import JobSettings
from odexp.runs.execution.dispatch import Dispatcher, progress_bar
from odexp.runs.execution.outcome import Outcome
from odexp.runs.planning.cell import Cell
from odexp.runs.planning.grid import GridPosition
from odexp.runs.planning.planner import caveats
from odexp.runs.planning.space import SearchSpace
from odexp.runs.stores.resume import ParentRun, open_parent
from odexp.runs.stores.studies import StudyStore
from odexp.runs.stores.tracking import Tracker
from odexp.runs.summary import SUMMARY, JobSummary, run_row


def run_search(
    space: SearchSpace, job: JobSettings, experiment: str, tracker: Tracker, dispatcher: Dispatcher
) -> JobSummary:
    search, corners, store = space.search, space.corners, StudyStore(tracker, job.storage)
    metric = search.objective or corners[0].headline_metric
    key = fingerprint([cell.key for cell in corners], {k: vars(d) for k, d in search.space.items()}, metric)
    with open_parent(tracker, experiment, [GridPosition("search", {}, None, {}, key)], corners) as parent:
        study = store.open(f"{parent.run.info.run_name}, a search [{parent.id[:6]}]", metric, parent.run)
        searcher = _Searcher(space, metric, parent, store, study, dispatcher)
        n_earlier = len(parent.children)
        searcher.end_interrupted_trials()
        try:
            searcher.run_trials()
        finally:
            searcher.end_interrupted_trials()
        winner = searcher.score_winner()
        # The failures of an earlier command have been tried again.
        earlier = [run for run in parent.children[:n_earlier] if run.info.status == "FINISHED"]
        now = parent.children[n_earlier:]
        return _conclude(parent, earlier + now, winner, metric, caveats(corners), len(now))


@dataclass(frozen=True)
class _Searcher:
    space: SearchSpace
    metric: str
    parent: ParentRun
    store: StudyStore
    study: optuna.Study
    dispatcher: Dispatcher

    def end_interrupted_trials(self) -> None:
        runs = {run.info.run_id: run for run in self.parent.children}
        for trial in self._trials(TrialState.RUNNING):
            self.store.end_trial(self.study, trial.number, runs.get(trial.user_attrs.get("mlflow_run_id")))

    def run_trials(self) -> None:
        search, done = self.space.search, len(self._trials(TrialState.COMPLETE, TrialState.PRUNED))
        if done >= search.n_trials:
            return
        retried = {trial.user_attrs.get("retry_of") for trial in self.study.get_trials(deepcopy=False)}
        for trial in self._trials(TrialState.FAIL):
            if trial.number not in retried:
                self.study.enqueue_trial(trial.params, {"retry_of": trial.number})
        with progress_bar(search.n_trials - done, "trial") as bar:
            for start in range(done, search.n_trials, search.batch):
                size = min(search.batch, search.n_trials - start)
                self._run_batch(self._propose(size, start))
                bar.update(size)

    def score_winner(self) -> Run | None:
        """Return the run of the best trial's settings on the held-out photographs, and make it if there is none."""
        if not self._trials(TrialState.COMPLETE):
            return None
        cell = self.space.winner(self.study.best_trial.user_attrs["settings"])
        if finished := self.parent.finished().get(cell.key):
            return finished
        (outcome,) = self.dispatcher.outcomes([cell], on_start=self.parent.start)
        return self.parent.finish(outcome)

    def _trials(self, *states: TrialState) -> list[optuna.trial.FrozenTrial]:
        return self.study.get_trials(deepcopy=False, states=states)

    def _propose(self, size: int, n_done: int) -> dict[Cell, optuna.Trial]:
        """Start some trials. The sampler is seeded by their place, so an interruption changes no proposal."""
        seed = (self.space.corners[0].config.seed + n_done) % 2**32
        self.study.sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=6)
        self.study.pruner = optuna.pruners.MedianPruner(n_startup_trials=4)
        trials = {}
        for _ in range(size):
            trial = self.study.ask()
            settings = self._draw(trial)
            try:
                cell = self.space.trial(settings)
            except SettingError as contradiction:  # The values are each valid, but not together.
                trial.set_user_attr("stopped", str(contradiction))
                self.study.tell(trial, state=TrialState.PRUNED)
                continue
            run_id = self.parent.start(cell).info.run_id
            for name, value in {"mlflow_run_id": run_id, "name": cell.name, "settings": settings}.items():
                trial.set_user_attr(name, value)
            trials[cell] = trial
        return trials

    def _draw(self, trial: optuna.Trial) -> dict[str, Any]:
        settings: dict[str, Any] = {}
        for key, dimension in self.space.search.space.items():
            if not self.space.is_searched(key, settings):
                continue
            name, low, high = dimension.symbol or key, dimension.low, dimension.high
            if low is None or high is None:
                settings[key] = trial.suggest_categorical(name, dimension.choices or [])
            elif isinstance(low, int) and isinstance(high, int):
                settings[key] = trial.suggest_int(name, low, high, log=dimension.log)
            else:
                settings[key] = trial.suggest_float(name, low, high, log=dimension.log)
        return settings

    def _run_batch(self, trials: dict[Cell, optuna.Trial]) -> None:
        """Advance the trials a fold at a time, so that pruning doesn't depend on which worker is quicker."""
        running, n_folds = [Outcome(cell) for cell in trials], self.space.search.inner_folds
        for fold in range(n_folds):
            results = dict(self.dispatcher.results([(outcome.cell, fold) for outcome in running], len(running)))
            advanced = [outcome.with_result(fold, results[outcome.cell, fold]) for outcome in running]
            running = []
            for outcome in advanced:
                trial, is_last, pruned = trials[outcome.cell], fold == n_folds - 1, False
                if not outcome.stopped_by:
                    if self.metric not in outcome.means:
                        raise unknown("search.objective for this detector and dataset", self.metric, outcome.means)
                    trial.report(outcome.means[self.metric], fold)
                    pruned = not is_last and trial.should_prune()
                if outcome.stopped_by or pruned or is_last:
                    self.store.end_trial(self.study, trial.number, self.parent.finish(outcome, pruned=pruned))
                else:
                    running.append(outcome)


def _conclude(
    parent: ParentRun, runs: list[Run], winner: Run | None, metric: str, notice: str, n_run: int
) -> JobSummary:
    if not runs:
        raise SettingError("Every trial's settings contradicted one another; narrow search.space")
    parts = {"inner_folds": "inner folds", "held_out": "held out"}
    table = pd.DataFrame([{"part": parts[run.data.tags["odexp.kind"]]} | run_row(run, metric) for run in runs])
    n_winners = sum((table["part"] == "held out") & (table["status"] == "finished"))
    notes = [f"Raising n_trials has scored the held-out photographs {n_winners} times."] if n_winners > 1 else []
    name, metrics = (winner.info.run_name, winner.data.metrics) if winner else ("", {})
    file = parent.tracker.where(parent.run, SUMMARY)
    summary = JobSummary(parent.id, table, notice, n_run, name, metrics, notes=notes, summary_file=file)
    if not parent.is_summarised:
        with parent.tracker.renewed_artifacts(parent.run, "sweep") as folder:
            folder.add(SUMMARY, frame_as_csv(table))
        summary.diverted.update(folder.diverted_paths)
        if winner and metric in metrics:
            text = f"The winner has {metric} {metrics[metric]:.4f} on photographs that no trial saw. {notice}"
            tags = {"winner_run_id": winner.info.run_id, "mlflow.note.content": text}
            parent.tracker.log(parent.id, {f"best_{metric}": metrics[metric]}, tags=tags)
        parent.tracker.client.set_terminated(parent.id, "FAILED" if len(summary.failed) else "FINISHED")
    return summary
