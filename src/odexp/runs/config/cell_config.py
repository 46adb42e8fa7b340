"""Check the config of one cell."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from annotated_types import Ge
from pydantic import Field

from odexp.core.blueprints import is_node
from odexp.core.errors import SettingError
from odexp.core.estimator import Seed
from odexp.detectors.base import Detector
from odexp.runs.config.composition import Composer, Settings
from odexp.runs.config.schema import Spec, checked_arguments, parameter_names, takes_blueprint

CELL_OPTIONS = ("seed", "data_root", "save_predictions", "refit", "timed_photographs", "imports")
_GROUPS_OF_EVERY_CELL = ("budget", "dataset", "detector", "protocol")


@dataclass(frozen=True, kw_only=True, eq=False)
class CellConfig:
    """All that describes a cell. A run stores it as config.yaml, and a worker rebuilds the cell from it."""

    seed: Seed
    data_root: Path
    save_predictions: bool
    refit: bool
    timed_photographs: Annotated[int, Ge(0)]
    choices: dict[str, str]
    """The option that was chosen from each config group that the cell uses."""
    budget: dict[str, Any]
    dataset: Spec
    detector: Spec
    protocol: Spec
    imports: list[Annotated[str, Field(pattern=r"^\w+(\.\w+)*$")]] = field(default_factory=list)
    """The user's modules whose classes are in the model files that the method loads."""
    search_stage: dict[str, int | None] = field(default_factory=dict)
    """In a search, `inner_folds` is a trial's number of folds, and None for the winner."""

    @classmethod
    def of(cls, plain: Mapping[str, Any]) -> "CellConfig":
        """Check plain data. Any unknown key or impossible value raises SettingError."""
        for key in ("dataset", "detector", "protocol"):
            if not is_node(plain[key]):
                raise SettingError(f"{key} must name a class or function as _target_")
        return cls(**checked_arguments(cls, plain))

    @property
    def dataset_name(self) -> str:
        """What tables call the dataset, as in `drions` or `folder my_study`."""
        return _name_of(self.choices["dataset"], self.dataset)

    @property
    def has_test_dataset(self) -> bool:
        return "protocol.test" in self.choices and "test" in self.protocol.arguments

    @property
    def test_name(self) -> str:
        """What tables call the dataset that the held-out photographs come from."""
        if self.has_test_dataset:
            return _name_of(self.choices["protocol.test"], self.protocol.arguments["test"])
        return self.dataset_name

    def as_plain(self) -> dict[str, Any]:
        plain = {key: value.node if isinstance(value, Spec) else value for key, value in vars(self).items()}
        for key in ("imports", "search_stage"):
            if not plain[key]:
                del plain[key]
        return plain | {"data_root": str(self.data_root)}


def _name_of(choice: str, dataset: Spec) -> str:
    return f"folder {dataset.arguments['path'].name}" if choice == "folder" else choice


def cell_config(composer: Composer, settings: Settings) -> CellConfig:
    """Compose and check a cell's config, without reading any data."""
    config = CellConfig.of(composer.resolve(settings, [*CELL_OPTIONS, "choices", *_GROUPS_OF_EVERY_CELL]))
    if not isinstance(config.detector.build(), Detector):
        raise SettingError(f"{config.detector.target} is not a subclass of odexp.Detector")
    # A group that this detector doesn't use must not show up as one of its settings.
    used = {spec.target for spec in config.detector.walk()}
    for group in config.choices.keys() - {*_GROUPS_OF_EVERY_CELL, "protocol.test"}:
        if composer.keys_below(settings, group)[1] not in used:
            del config.choices[group]
    return config


def applicable(composer: Composer, settings: Settings, extras: Settings) -> dict[str, Any]:
    """Return the extras that a cell can take. Among several detectors, `detector.n_trees=2` is for those with trees."""

    def is_taken(key: str) -> bool:
        parent, _, name = key.rpartition(".")
        if not parent or key.startswith("search.") or composer.choices_for(key) is not None:
            return True
        group, _, below = parent.partition(".")
        _, owner = composer.keys_below({**extras, **settings}, group)
        if owner and takes_blueprint(owner, below.partition(".")[0]):
            return True
        keys, target = composer.keys_below({**extras, **settings}, parent)
        return name in (parameter_names(target) if target else keys)

    return {key: value for key, value in extras.items() if is_taken(key)}
