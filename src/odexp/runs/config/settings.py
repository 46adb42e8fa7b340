"""Check the settings of a whole command, with the sweep or search that its experiment file declares."""

from dataclasses import dataclass, field, fields
from typing import Annotated, Any

from annotated_types import Ge, MinLen

from odexp.core.errors import SettingError
from odexp.core.estimator import Count
from odexp.evaluation.catalogue import METRICS
from odexp.runs.config.cell_config import CELL_OPTIONS
from odexp.runs.config.composition import Composer, unknown
from odexp.runs.config.overrides import Overrides
from odexp.runs.config.schema import Spec, checked_arguments


@dataclass(frozen=True, kw_only=True)
class Part:
    """A named part of a sweep. Each of its grids is the product of its lists, with `common` added."""

    grids: list[dict[str, Any]] = field(default_factory=lambda: [{}])
    quick_grids: list[dict[str, Any]] | None = None
    """These replace `grids` at budget=quick."""
    common: dict[str, Any] = field(default_factory=dict)
    symbols: dict[str, str] = field(default_factory=dict)
    """What run names, studies and curves call a key, such as its symbol in a paper."""
    metric: str | None = None
    """What its rankings, studies and curves show. None means each cell's headline metric."""
    optional: bool = False
    """If true, cells whose dataset or optional package is not installed are named and left out."""


@dataclass(frozen=True, kw_only=True)
class Dimension:
    """The values that a search tries for one key: `choices`, or a range, of whole numbers if both ends are."""

    choices: Annotated[list[Any], MinLen(1)] | None = None
    low: int | float | None = None
    high: int | float | None = None
    log: bool = False
    when: dict[str, Any] = field(default_factory=dict)
    """The key is searched only where each of these earlier keys has this value, or one of these values."""
    symbol: str | None = None
    """What run names and the study call the key."""


@dataclass(frozen=True, kw_only=True)
class SearchSettings:
    space: Annotated[dict[str, Dimension], MinLen(1)]
    n_trials: Count = 20
    inner_folds: Annotated[int, Ge(2)] = 3
    objective: str | None = None
    """None means the detector's headline metric."""
    batch: Count = 2
    """How many trials are proposed at a time. It is fixed, so that the number of workers changes no result."""


@dataclass(frozen=True, kw_only=True)
class JobSettings:
    """The settings that hold for all the cells of a command."""

    storage: str | None
    cache_gb: Annotated[float, Ge(0)]
    memory_cache_gb: Annotated[float, Ge(0)]
    leaderboard: bool
    sweep: dict[str, Part]
    search: SearchSettings | None
    engine: Spec
    budget: dict[str, Any]


def job_settings(composer: Composer, overrides: Overrides) -> JobSettings:
    """Check the config as far as it concerns the whole command. Other keys may exist in only some of its cells."""
    names = [setting.name for setting in fields(JobSettings)]
    for key in overrides.swept:
        if key.partition(".")[0] in names and not key.startswith("budget."):
            raise SettingError(f"{key} holds for the whole command, so it takes one value")
    known = [*names, *CELL_OPTIONS]  # A grid may refer to the seed or the data root.
    settings = {key: value for key, value in overrides.pinned.items() if key.partition(".")[0] in known}
    config = composer.unresolved(settings)
    known += config.pop("choices")
    for key in config:
        if key not in known:
            raise unknown("key", key, known)
    job = JobSettings(**checked_arguments(JobSettings, composer.resolve(settings, names)))
    for name, part in job.sweep.items():
        _check_can_rank(f"sweep.{name}.metric", part.metric)
    if job.search:
        _check_can_rank("search.objective", job.search.objective)
    return job


def _check_can_rank(key: str, name: str | None) -> None:
    """Refuse a metric that would choose the wrong winner. A job replaces classification_accuracy by itself."""
    if name not in METRICS or name == "classification_accuracy":
        return
    if not METRICS[name].counts_misses:
        raise SettingError(f"{key}={name}: a missed disc doesn't count against it, so it can't rank. Use aol or dice")
    if name in ("vcdr_bias", "glaucoma_auc"):
        raise SettingError(f"{key}={name}: it doesn't judge single photographs, so it can't rank. Use vcdr_error")
