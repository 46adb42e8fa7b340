"""Expand an experiment's grids and the command line's lists into cells, and check them all before any runs."""

import itertools
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from odexp.core.errors import NotInstalled, SettingError
from odexp.runs.config.cell_config import CellConfig, applicable
from odexp.runs.config.composition import Settings
from odexp.runs.config.overrides import Overrides
from odexp.runs.config.settings import JobSettings, Part
from odexp.runs.planning.cell import Cell
from odexp.runs.planning.planner import Planner, dataset_label


@dataclass(frozen=True)
class GridPosition:
    """A place in a grid. Several can share one cell, as the default of each axis of an ablation does."""

    part: str
    settings: dict[str, Any]
    axis: str | None
    """The key that varies along the curve through this place."""
    panel: dict[str, Any]
    """The settings that are fixed in that curve's panel."""
    key: str = ""
    """The key of its cell. Like the two fields below, it is set once the cell is built."""
    metric: str = ""
    dataset: str = ""

    @property
    def label(self) -> str:
        return json.dumps([self.part, self.settings], sort_keys=True)

    @property
    def conditions(self) -> dict[str, Any]:
        """The settings that change what is measured. Scores can be compared only where these are the same."""
        roots = ("dataset", "protocol", "data_root")
        return {key: value for key, value in self.settings.items() if key.partition(".")[0] in roots}


@dataclass(frozen=True)
class Plan:
    cells: list[Cell]
    positions: list[GridPosition]
    left_out: Counter[str]
    """The reasons for which optional places were left out, and how many each one cost."""


def is_seed(key: str) -> bool:
    """Tell whether a key only seeds a run or its method, so that scores are averaged over it and never ranked."""
    return key == "seed" or (key.startswith("detector.") and key.endswith((".seed", ".random_state")))


def varied_keys(positions: Iterable[GridPosition]) -> list[str]:
    """Return the keys that don't have the same value in all of these places."""
    settings = [position.settings for position in positions]
    keys = dict.fromkeys(key for one in settings for key in one)
    return [key for key in keys if any(one.get(key) != settings[0].get(key) for one in settings)]


def plan_sweep(planner: Planner, overrides: Overrides, job: JobSettings) -> Plan:
    parts = job.sweep or {"grid": Part()}
    left_out: Counter[str] = Counter()

    def leave_out(position: GridPosition, reason: NotInstalled) -> None:
        if not parts[position.part].optional:
            raise reason
        left_out[str(reason).splitlines()[0]] += 1

    checked: list[tuple[GridPosition, CellConfig]] = []
    unused = set(overrides.values)
    for position, extras in _positions(parts, overrides, job.budget["name"]):
        extras = applicable(planner.composer, position.settings, extras)
        unused -= {*extras, *position.settings}
        swept = {key: value for key, value in extras.items() if key in overrides.swept}
        position = replace(position, settings=position.settings | swept)
        try:
            checked.append((position, planner.config(extras | position.settings)))
        except NotInstalled as reason:
            leave_out(position, reason)
    if not checked and not left_out:
        raise SettingError(f"{overrides.experiment} has no cells for detector={overrides.values.get('detector')}")
    if checked and unused:
        # No cell has these keys. Forcing them on the first cell raises the error that lists the valid ones.
        planner.config(checked[0][0].settings | {key: overrides.values[key][0] for key in unused})

    varied = {name: varied_keys(position for position, _ in checked if position.part == name) for name in parts}
    cells: dict[str, Cell] = {}
    positions = {}
    for position, config in checked:
        shown = {key: value for key, value in position.settings.items() if key in varied[position.part]}
        try:
            cell = planner.cell(config, shown, parts[position.part].symbols)
        except NotInstalled as reason:
            leave_out(position, reason)
            continue
        cells.setdefault(cell.key, cell)
        metric = parts[position.part].metric or cell.headline_metric
        positions[position.label] = replace(position, key=cell.key, metric=metric, dataset=dataset_label(config))
    return Plan(list(cells.values()), list(positions.values()), left_out)


def _positions(parts: Mapping[str, Part], overrides: Overrides, budget: str) -> Iterator[tuple[GridPosition, Settings]]:
    """Yield each place, with the command line's values for the keys that its grid doesn't set."""
    for name, part in parts.items():
        grids = part.quick_grids if budget == "quick" and part.quick_grids is not None else part.grids
        picking = _picking_keys(grids, overrides)
        for grid in grids:
            written = part.common | grid
            axes = _with_overrides(written, overrides, picking)
            extras = {key: values for key, values in overrides.values.items() if key not in axes}
            lists = [key for key, value in written.items() if isinstance(value, list)]
            swept = [key for key, values in extras.items() if len(values) > 1]
            curves = [key for key in [*swept, *lists] if not is_seed(key)]  # Curves average over seeds.
            for values in itertools.product(*axes.values(), *extras.values()):
                chosen = dict(zip([*axes, *extras], values, strict=True))
                if "dataset" in overrides.values and chosen.get("protocol.test") == chosen["dataset"]:
                    continue  # The command line's dataset has made both sides of a pair the same.
                panel = {key: chosen[key] for key in grid if key not in lists}
                position = GridPosition(name, {key: chosen[key] for key in axes}, curves[-1] if curves else None, panel)
                yield position, {key: chosen[key] for key in extras}


def _picking_keys(grids: list[dict[str, Any]], overrides: Overrides) -> set[str]:
    """Return the overridden keys whose values each have a grid of their own, as each M has its list of Dsize.

    Naming such a value picks its grid, and doesn't replace the value in the others.
    """
    return {
        key
        for key, wanted in overrides.values.items()
        if "." in key and all(value in [grid.get(key, []) for grid in grids] for value in wanted)
    }


def _with_overrides(written: Settings, overrides: Overrides, picking: set[str]) -> dict[str, list[Any]]:
    """Return the values of each axis of a grid, once the command line has had its say."""
    if any(key.startswith("detector.") for key in written):
        picking = picking | {"detector"}  # Such a grid makes sense only for its own detector.
    axes = {key: value if isinstance(value, list) else [value] for key, value in written.items()}
    return {
        key: [value for value in overrides.values.get(key, own) if key not in picking or value in own]
        for key, own in axes.items()
    }
