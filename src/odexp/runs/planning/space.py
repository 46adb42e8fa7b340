"""Check the space of a search before any work, and make the cells of its trials."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from odexp.core.errors import OdexpError, SettingError
from odexp.runs.config.cell_config import CellConfig, applicable
from odexp.runs.config.composition import Settings
from odexp.runs.config.settings import Dimension, SearchSettings
from odexp.runs.planning.cell import Cell
from odexp.runs.planning.planner import Planner


@dataclass(frozen=True, eq=False)
class SearchSpace:
    planner: Planner
    search: SearchSettings
    pinned: Settings
    """What the command line has set. These keys are not searched."""

    @property
    def symbols(self) -> dict[str, str]:
        return {key: dimension.symbol for key, dimension in self.search.space.items() if dimension.symbol}

    def is_searched(self, key: str, drawn: Settings) -> bool:
        """Tell whether a trial draws a value for this key, given what it has drawn for the earlier ones."""
        chosen, conditions = {**self.pinned, **drawn}, self.search.space[key].when
        return key not in self.pinned and all(chosen.get(name) in _listed(c) for name, c in conditions.items())

    @cached_property
    def corners(self) -> list[Cell]:
        """A cell for each choice and each end of a range, so that a mistake in any of them is refused at once."""
        corners, unused = list(self._corner_settings()), set(self.pinned)
        configs = [self._config(settings) for settings in corners]
        for settings in corners:
            unused -= applicable(self.planner.composer, settings, self.pinned).keys()
        if unused:  # No trial has these keys. Forcing them on a cell raises the error that lists the valid ones.
            self.planner.config(self.pinned)
        return [self.planner.cell(self._as_trial(config), {}) for config in configs]

    def trial(self, settings: Settings) -> Cell:
        """Return the cell that scores these settings on the inner folds."""
        cell = self._named_cell(self._as_trial(self._config(settings)), settings)
        if cell.partition is not self.corners[0].partition:
            raise OdexpError("A search can't vary the dataset, protocol or seed: they fix what is held out from it")
        return cell

    def winner(self, settings: Settings) -> Cell:
        """Return the cell that scores these settings on the photographs that no trial has seen."""
        cell = self._named_cell(replace(self._config(settings), search_stage={"inner_folds": None}), settings)
        return replace(cell, name=f"winner: {cell.name}")

    def _config(self, settings: Settings) -> CellConfig:
        return self.planner.config({**applicable(self.planner.composer, settings, self.pinned), **settings})

    def _as_trial(self, config: CellConfig) -> CellConfig:
        stage: dict[str, int | None] = {"inner_folds": self.search.inner_folds}
        return replace(config, refit=False, save_predictions=False, search_stage=stage)

    def _named_cell(self, config: CellConfig, settings: Settings) -> Cell:
        rounded = {key: float(f"{value:.3g}") if isinstance(value, float) else value for key, value in settings.items()}
        return self.planner.cell(config, rounded, self.symbols)

    def _corner_settings(self) -> Iterator[Settings]:
        keys = list(self.search.space)
        for index, (key, dimension) in enumerate(self.search.space.items()):
            _check(key, dimension, keys[:index])
            required = {name: _listed(condition)[0] for name, condition in dimension.when.items()}
            for value in dimension.choices or (dimension.low, dimension.high):
                yield {name: self.pinned.get(name, choice) for name, choice in {**required, key: value}.items()}


def _check(key: str, dimension: Dimension, earlier_keys: list[str]) -> None:
    low, high = dimension.low, dimension.high
    if [low, high].count(None) != (2 if dimension.choices else 0):
        raise SettingError(f"search.space.{key} needs either choices, or low and high")
    if low is not None and high is not None and (low > high or (dimension.log and low <= 0)):
        raise SettingError(f"search.space.{key} needs low <= high, and low > 0 with log: true")
    if later := dimension.when.keys() - earlier_keys:
        raise SettingError(f"search.space.{key} depends on {', '.join(later)}, which must come earlier in the space")


def _listed(condition: Any) -> list[Any]:
    return condition if isinstance(condition, list) else [condition]
