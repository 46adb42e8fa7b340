"""Gather the results of a cell's folds."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from odexp.datasets.sample import Sample
from odexp.evaluation.scoring import ScoredDetection, per_image_table, summarise
from odexp.runs.execution.worker import FoldResult
from odexp.runs.planning.cell import Cell


@dataclass(frozen=True, eq=False)
class Outcome:
    """A cell, and the result of each of its folds so far."""

    cell: Cell
    results: dict[int | None, FoldResult] = field(default_factory=dict)

    def with_result(self, fold: int | None, result: FoldResult) -> "Outcome":
        return Outcome(self.cell, self.results | {fold: result})

    @property
    def stopped_by(self) -> FoldResult | None:
        """The fold that failed or didn't apply, if there is one."""
        return next((result for result in self.results.values() if result.failed or result.skipped), None)

    @property
    def scored_folds(self) -> list[int]:
        return sorted(fold for fold in self.results if fold is not None)

    def held_out(self) -> Iterator[tuple[Sample, ScoredDetection, int, int]]:
        """Yield each held-out sample with its scored detection, its repeat and its fold."""
        for fold in self.scored_folds:
            split = self.cell.partition.splits[fold]
            for sample, scored in zip(split.test, self.results[fold].scored, strict=True):
                yield sample, scored, split.repeat, fold

    @cached_property
    def per_image(self) -> pd.DataFrame:
        about = self.cell.partition.descriptions
        return per_image_table(
            (about[sample], scored, repeat, fold) for sample, scored, repeat, fold in self.held_out()
        )

    @cached_property
    def means(self) -> dict[str, float]:
        return summarise(self.per_image)
