"""A run's model, with the photographs that it was not trained on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import pandas as pd
from matplotlib.figure import Figure

from odexp.core.errors import InputError
from odexp.datasets.sample import Sample
from odexp.detectors.base import Detector
from odexp.detectors.detection import Detection
from odexp.reports.exhibits import Content
from odexp.reports.selection import Group, at_defaults, best_groups, detector_of, within_dataset
from odexp.runs.archive import StoredRun


@dataclass(frozen=True, eq=False)
class HeldOut:
    group: Group
    model: Detector
    samples: list[Sample]
    scores: pd.DataFrame
    """The stored row of each sample, indexed by its place in `samples`."""

    def answer(self, index: int) -> Detection:
        return self.model.detect(self.model.as_input(self.samples[index]))

    def content(self, figure: Figure, *notes: str) -> Content:
        block = self.group.block([])
        conditions = f"{block.conditions}; pictures from the {len(self.samples)} of the first split"
        return Content([replace(block, conditions=conditions)], figure, list(notes))


def held_out(runs: Sequence[StoredRun], detector: str, metric: str, prefer: str = "messidor") -> HeldOut:
    """Of the best run at the defaults. A model that was refitted on everything has no held-out photographs."""
    usable = [run for run in runs if run.tags.get("model_trained_on") == "first fold" and metric in run.metrics]
    matching = (run for run in within_dataset(usable) if at_defaults(run, [detector]))
    return _load(best_groups(matching, detector_of, prefer=prefer)[0].example)


@lru_cache(maxsize=1)  # neighbouring figures show the same run
def _load(run: StoredRun) -> HeldOut:
    dataset = run.dataset()
    if dataset.fingerprint != run.tags.get("dataset_fingerprint"):
        raise InputError(f"The photographs or labels of {dataset.name} have changed since run {run.id}.")
    scores = run.per_image[run.per_image["fold"] == 0].reset_index(drop=True)
    by_digest = {sample.photograph.fingerprint: sample for sample in dataset.samples}
    return HeldOut(Group({0: run}), run.model(), [by_digest[digest] for digest in scores["photograph"]], scores)
