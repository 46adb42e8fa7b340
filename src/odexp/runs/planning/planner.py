"""Turn settings into named cells that know how they depart from the defaults."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import yaml

from odexp.core.errors import SettingError
from odexp.runs.config.cell_config import CellConfig, cell_config
from odexp.runs.config.composition import SHIPPED, Composer, Settings
from odexp.runs.config.schema import Spec, flatten
from odexp.runs.planning.cell import Cell, CellBuilder


class ModelFile(NamedTuple):
    path: str
    modules: Sequence[str] = ()
    """The user's modules that loading it needs, if they are trusted."""


class Planner:
    """Make the cells of one command. `model_file` finds the file of a model that a setting names."""

    def __init__(self, composer: Composer, model_file: Callable[[str], ModelFile] = ModelFile) -> None:
        self.composer, self.builder, self._model_file = composer, CellBuilder(), cache(model_file)
        self._shipped, self._own = Composer(shipped_only=True), Composer()
        self._defaults = cache(self._default_detector)

    def config(self, settings: Settings) -> CellConfig:
        """Check the settings of a cell. This reads no data, so a mistake is refused at once."""
        return cell_config(self.composer, settings)

    def cell(self, config: CellConfig, shown: Settings, symbols: Mapping[str, str] | None = None) -> Cell:
        """Load the data and build the cell. Its name starts with the settings in `shown`."""
        name, departures = self._name(config, shown, symbols or {}), self._departures(config)
        return self.builder.build(self._with_model_files(config), name, departures)

    def single_cell(self, settings: Settings) -> Cell:
        """Build the cell of a command that sweeps nothing. Its name shows its method's settings."""
        config = self.config(settings)
        own = {key: value for key, value in settings.items() if key.startswith("detector.") or key == "seed"}
        groups = {group: choice for group, choice in config.choices.items() if group not in ("protocol", "budget")}
        return self.cell(config, own | groups)

    def _with_model_files(self, config: CellConfig) -> CellConfig:
        """Put files in the place of runs, since workers can't read the stores."""
        imports = set(config.imports)

        def path_of(source: str) -> str:
            file = self._model_file(source)
            imports.update(file.modules)
            return file.path

        detector = config.detector.with_model_files(path_of)
        return replace(config, detector=detector, imports=sorted(imports))

    def _name(self, config: CellConfig, shown: Settings, symbols: Mapping[str, str]) -> str:
        """Name a cell, as in `M=10 Dsize=90 kmeans lfsa on drions`. What differs comes first, as tables cut names."""
        values, choices = [], []
        for key, value in shown.items():
            group = key.partition(".")[0]
            if key in ("detector", "dataset", "protocol.test"):
                continue
            if group in self.composer.groups and group not in config.choices:
                continue  # This detector doesn't use the group.
            if key == group and key in config.choices:
                choices.append(value)
            else:
                short = key.removeprefix("detector.").removesuffix("._target_")
                values.append(f"{symbols.get(key, short)}={value}")
        return " ".join([*values, *choices, config.choices["detector"], "on", dataset_label(config)])

    def _departures(self, config: CellConfig) -> dict[str, str]:
        choices = [(group, config.choices.get(group)) for group in ("detector", "budget", "dictionary", "classifier")]
        return differences(flatten(config.detector.node, "detector."), self._defaults(config.seed, *choices))

    def _default_detector(self, seed: int, *choices: tuple[str, str | None]) -> dict[str, Any]:
        """Return the shipped settings of a method whatever ./conf holds, or those of its file if it is the user's."""
        is_shipped = dict(choices)["detector"] in self._shipped.groups["detector"]
        composer = self._shipped if is_shipped else self._own
        settings = {group: choice for group, choice in choices if choice in composer.groups[group]}
        try:
            node = composer.resolve({"budget": "paper", "seed": seed} | settings, ["detector"], complete=False)
            return flatten(Spec.of(node["detector"], "detector").node, "detector.")
        except SettingError:  # The user's file leaves a value to the command line, so it has no complete defaults.
            return flatten(composer.unresolved(settings)["detector"], "detector.")


def differences(settings: Settings, defaults: Settings) -> dict[str, str]:
    """Return, as text, the settings that differ from their defaults."""
    texts = {key: str(settings.get(key, "unset")) for key in {**defaults, **settings}}
    return {key: text for key, text in texts.items() if text != str(defaults.get(key, "unset"))}


def dataset_label(config: CellConfig) -> str:
    """Name the data of a cell, as in `drions`, `folder my_study` or `idrid after drions`."""
    return f"{config.test_name} after {config.dataset_name}" if config.has_test_dataset else config.dataset_name


def caveats(cells: Sequence[Cell]) -> str:
    """Return what every figure and table of these cells must say: that the data is synthetic or the budget reduced."""
    found = {_budget_caveat(cell.config) for cell in cells} - {""}
    synthetic = ["synthetic data"] if any(cell.partition.is_synthetic for cell in cells) else []
    return ", ".join(synthetic + sorted(found))


def _budget_caveat(config: CellConfig) -> str:
    if config.budget["name"] != "paper":
        return f"{config.budget['name']} budget"
    protocol = config.protocol.arguments
    used = config.budget | {key: protocol[key] for key in ("folds", "repeats", "max_splits") if protocol.get(key)}
    changes = [f"{key}={value}" for key, value in used.items() if value != _paper_budget().get(key)]
    return f"paper budget but {' '.join(changes)}" if changes else ""


@cache
def _paper_budget() -> dict[str, Any]:
    return yaml.safe_load((SHIPPED / "conf/budget/paper.yaml").read_text("utf-8"))
