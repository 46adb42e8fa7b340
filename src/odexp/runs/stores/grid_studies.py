"""Show a grid sweep in Optuna, as studies in which every plot of the dashboard is true.

The dashboard draws one score for each pair of parameter values, and takes every trial of a study to be comparable. So a
study has one metric, one dataset and at most two axes, and each of its trials has a value on all of them. The studies
only mirror the runs: whatever they lack is added from MLflow.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import optuna
from mlflow.entities import Run
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import FrozenTrial, TrialState

from odexp.core.fingerprint import fingerprint
from odexp.runs.config.settings import Part
from odexp.runs.planning.grid import GridPosition, varied_keys
from odexp.runs.stores.resume import ParentRun
from odexp.runs.stores.studies import StudyStore

_MOST_AXES = 2
_WIDE_RANGE = 30  # An axis whose values span this factor is logarithmic.


@dataclass(frozen=True, eq=False)
class StudyLayout:
    title: str
    metric: str
    distributions: dict[str, BaseDistribution]
    params: dict[str, dict[str, Any]]
    """The parameters of each cell's trial, by the cell's key."""


def lay_out(positions: Sequence[GridPosition], parts: Mapping[str, Part], budget: str) -> Iterator[StudyLayout]:
    """Divide a sweep into studies: one for each axis of an ablation, and one for each plane of a larger grid."""
    grids = defaultdict(list)
    for position in positions:
        grids[position.part, position.metric, position.dataset, *position.settings].append(position)
    for grid in grids.values():
        first, varied = grid[0], varied_keys(grid)
        symbols = parts.get(first.part, Part()).symbols
        settings = [key for key in varied if key not in first.conditions]
        axes = ([key for key in settings if key != "seed"] or settings)[-_MOST_AXES:]
        planes = defaultdict(list)
        for position in grid:
            fixed = (f"{symbols.get(key, key)}={position.settings[key]}" for key in varied if key not in axes)
            planes[", ".join(fixed)].append(position)
        for fixed_text, plane in planes.items():
            names = {key: symbols.get(key, key) for key in varied_keys(plane)}
            subject = " with ".join(filter(None, [" by ".join(names.values()), fixed_text])) or first.metric
            yield _layout(f"{first.part} on {first.dataset}, {budget} budget: {subject}", plane, names)


def _layout(title: str, plane: list[GridPosition], names: Mapping[str, str]) -> StudyLayout:
    distributions = {name: _distribution([place.settings[key] for place in plane]) for key, name in names.items()}
    params: dict[str, dict[str, Any]] = {place.key: {} for place in plane}
    for place in plane:
        for key, name in names.items():
            is_choice = isinstance(distributions[name], CategoricalDistribution)
            params[place.key][name] = str(place.settings[key]) if is_choice else place.settings[key]
    return StudyLayout(title, plane[0].metric, distributions, params)


def _distribution(values: Sequence[Any]) -> BaseDistribution:
    if not all(type(value) in (int, float) for value in values):
        return CategoricalDistribution(list(dict.fromkeys(map(str, values))))
    low, high = min(values), max(values)
    kind = IntDistribution if all(type(value) is int for value in values) else FloatDistribution
    return kind(low, high, log=0 < low * _WIDE_RANGE <= high)


class GridStudies:
    """The studies of one sweep. Optuna can't widen an axis, so a grid that outgrows a study gets a new one."""

    def __init__(self, store: StudyStore, parent: ParentRun, parts: Mapping[str, Part], budget: str) -> None:
        self._store, self._parent = store, parent
        self._layouts_of_cell = defaultdict(list)
        for layout in lay_out(parent.positions, parts, budget):
            for key in layout.params:
                self._layouts_of_cell[key].append(layout)
        self._opened: dict[StudyLayout, tuple[optuna.Study, dict[str, FrozenTrial]]] = {}

    def add(self, run: Run) -> None:
        """Give a run that has finished or failed a trial in each study that shows its cell, unless it has one."""
        key = run.data.tags["odexp.cell"]
        for layout in self._layouts_of_cell[key]:
            study, trials = self._open(layout)
            trial = trials.get(run.info.run_id) or self._start_trial(study, layout.params[key], layout, run)
            if trial.state == TrialState.RUNNING:
                self._store.end_trial(study, trial.number, run)

    def _open(self, layout: StudyLayout) -> tuple[optuna.Study, dict[str, FrozenTrial]]:
        if layout not in self._opened:
            digest = fingerprint(self._parent.id, layout.title, layout.metric, repr(layout.distributions))
            study = self._store.open(f"{layout.title[:400]} [{digest[:6]}]", layout.metric, self._parent.run)
            trials = study.get_trials(deepcopy=False)
            self._opened[layout] = study, {trial.user_attrs.get("mlflow_run_id", ""): trial for trial in trials}
        return self._opened[layout]

    def _start_trial(self, study: optuna.Study, params: dict[str, Any], layout: StudyLayout, run: Run) -> FrozenTrial:
        storage, attributes = self._store.storage, {"mlflow_run_id": run.info.run_id, "name": run.info.run_name}
        template = optuna.trial.create_trial(
            state=TrialState.RUNNING, params=params, distributions=layout.distributions, user_attrs=attributes
        )
        template.datetime_start = datetime.fromtimestamp(run.info.start_time / 1000)
        return storage.get_trial(storage.create_new_trial(storage.get_study_id_from_name(study.study_name), template))
