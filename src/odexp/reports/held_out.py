"""A run's model, with the photographs that it was not trained on."""

from collections.abc import Sequence
from functools import cached_property

import pandas as pd
from matplotlib.figure import Figure

from odexp.core.errors import InputError
from odexp.datasets.sample import Sample
from odexp.detectors.base import Detector
from odexp.detectors.detection import Detection
from odexp.reports.exhibits import Content
from odexp.reports.selection import ChosenRuns, Query, RunSet, of_detectors
from odexp.runs.archive import StoredRun


class DataChanged(InputError):
    """A run's photographs or labels are no longer those that it was scored on."""

    def __init__(self, run: StoredRun, dataset: str) -> None:
        super().__init__(f"The photographs or labels of {dataset} have changed since run {run.id}.")
        self.run = run


class HeldOut:
    """The first split of a run. Its model and photographs are loaded once, when a figure first needs them."""

    def __init__(self, run_set: RunSet) -> None:
        self._run_set, self._run = run_set, run_set.example

    @cached_property
    def model(self) -> Detector:
        return self._run.model()

    @cached_property
    def scores(self) -> pd.DataFrame:
        """The stored scores of each sample, indexed by its position in `samples`."""
        per_image = self._run.per_image
        return per_image[per_image["fold"] == 0].reset_index(drop=True)

    @cached_property
    def samples(self) -> list[Sample]:
        dataset = self._run.dataset()
        if dataset.fingerprint == self._run.tags.get("dataset_fingerprint"):
            by_digest = {sample.photograph.fingerprint: sample for sample in dataset.samples}
            return [by_digest[digest] for digest in self.scores["photograph"]]
        # A synthetic photograph's digest changes with any edit to the code, but the run's settings draw it again.
        by_name = {sample.name: sample for sample in dataset.samples}
        if dataset.synthetic and by_name.keys() >= set(self.scores["image"]):
            return [by_name[name] for name in self.scores["image"]]
        raise DataChanged(self._run, dataset.name)

    def answer(self, index: int) -> Detection:
        return self.model.detect(self.model.as_input(self.samples[index]))

    def content(self, figure: Figure, *remarks: str) -> Content:
        origin = f"The pictures are from the {len(self.samples)} photographs that the first split held out."
        return Content([self._run_set.subtable([], remarks=[origin, *remarks])], figure)


def select_held_out(runs: Sequence[StoredRun], *, detector: str, metric: str, prefer: str = "messidor") -> ChosenRuns:
    """Choose the best run that used the default settings and kept the model of its first split."""
    query = Query(about=of_detectors(detector), metric=metric, objection=_lacks_model, prefer=prefer, one_dataset=True)
    selection = query(runs)
    return ChosenRuns([HeldOut(run_set) for run_set in selection.chosen], selection.passed_over)


def _lacks_model(run: StoredRun) -> str:
    if run.tags.get("model_trained_on") == "first fold":
        return ""
    return "It kept no model of its first split, so there are no held-out photographs to draw."
