"""Compose configs with Hydra, from the user's ./conf and ./experiments and, behind them, the shipped ones."""

import copy
import difflib
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import yaml
from hydra import compose, initialize_config_dir
from hydra.core.config_search_path import ConfigSearchPath
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.core.plugins import Plugins
from hydra.errors import HydraException
from hydra.plugins.search_path_plugin import SearchPathPlugin
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from odexp.core.errors import SettingError

_PACKAGE = Path(__file__).parents[2]
# In a wheel, conf/ lies inside the package. In a clone, it lies beside src/.
SHIPPED = _PACKAGE if (_PACKAGE / "conf").is_dir() else _PACKAGE.parents[1]
_ALIASES = {"protocol.test": "dataset@protocol.test"}
_MEMBERS = ("dataset.members", "protocol.test.members")

Settings = Mapping[str, Any]
"""Values by their dotted keys, as on the command line. A key may also choose from a config group."""

# Hydra's plugins are global, so ours acts only while this is set.
_user_conf: ContextVar[Path | None] = ContextVar("user_conf", default=None)


class _UserConfFirst(SearchPathPlugin):
    def manipulate_search_path(self, search_path: ConfigSearchPath) -> None:
        if folder := _user_conf.get():
            search_path.prepend("odexp", f"file://{folder}")


def unknown(what: str, name: object, valid: Iterable[str]) -> SettingError:
    """Make the error for a mistyped name, with the nearest valid one."""
    choices = sorted(valid)
    close = difflib.get_close_matches(str(name), choices, 1)
    hint = f" Did you mean {close[0]}?" if close else ""
    return SettingError(f"Unknown {what}: {name}.{hint} Valid choices: {', '.join(choices)}")


def _files(folder: str, roots: Iterable[Path]) -> dict[str, Path]:
    return {path.stem: path for root in roots for path in sorted((root / folder).glob("*.yaml"))}


def experiment_files() -> dict[str, Path]:
    roots = (SHIPPED, Path.cwd())
    return _files("experiments", roots) | _files("conf/experiment", roots)


def config_groups(*, shipped_only: bool = False) -> dict[str, list[str]]:
    roots = [SHIPPED] if shipped_only else [SHIPPED, Path.cwd()]
    names = {path.parent.name for root in roots for path in (root / "conf").glob("*/*.yaml")}
    return {name: sorted(_files(f"conf/{name}", roots)) for name in sorted(names - {"experiment", "hydra"})}


class Composer:
    """Compose the configs of one experiment. Hydra runs once for each choice of groups, not once for each cell."""

    def __init__(self, experiment: str | None = None, *, shipped_only: bool = False) -> None:
        self.groups = config_groups(shipped_only=shipped_only)
        self._experiment = [] if experiment is None else [f"+experiment={experiment}"]
        self._user_conf = None
        self._composed: dict[tuple[Any, ...], DictConfig] = {}
        if experiment is not None:
            self._register(experiment)
        if not shipped_only and (Path.cwd() / "conf").is_dir():
            self._user_conf = Path.cwd() / "conf"
            Plugins.instance().register(_UserConfFirst)

    def _register(self, experiment: str) -> None:
        """Store an experiment, and those that its defaults list names, as the config group `experiment`."""
        files = experiment_files()
        if experiment not in files:
            raise unknown("experiment", experiment, files)
        try:
            node = OmegaConf.load(files[experiment])
        except (yaml.YAMLError, OmegaConfBaseException, OSError, UnicodeError) as error:
            raise SettingError(f"{files[experiment]}: {error}") from error
        if not isinstance(node, DictConfig):
            raise SettingError(f"{files[experiment]}: expected keys and values, found a list")
        if files[experiment].parent.name == "experiments":
            ConfigStore.instance().store(experiment, node, group="experiment", package="_global_")
        else:  # Hydra finds a file in conf/experiment by itself, but would merge it with a namesake stored earlier.
            ConfigStore.instance().repo.get("experiment", {}).pop(f"{experiment}.yaml", None)
        for entry in node.get("defaults", []):
            if isinstance(entry, str) and entry in files and entry != experiment:
                self._register(entry)

    def choices_for(self, key: str) -> list[str] | None:
        """Return the options of the config group that a key chooses from, or None if it sets a plain value."""
        return self.groups.get(_ALIASES.get(key, key).partition("@")[0])

    def resolve(self, settings: Settings, keys: Iterable[str], *, complete: bool = True) -> dict[str, Any]:
        """Return some top-level keys as plain data, with interpolations filled in. `choices` names each group's.

        A value that is left to the command line is an error if `complete` is true, and otherwise stays "???".
        """
        with self._applied(settings) as config:
            try:
                return {key: _plain(config[key], resolve=True, throw_on_missing=complete) for key in keys}
            except MissingMandatoryValue as error:
                raise SettingError(f"{error.full_key} has no default; give {error.full_key}=...") from error
            except OmegaConfBaseException as error:
                raise SettingError(f"{error.full_key}: {str(error).splitlines()[0]}") from error

    def unresolved(self, settings: Settings) -> dict[str, Any]:
        """Return the whole config as plain data, with its interpolations as they were written."""
        with self._applied(settings) as config:
            return _plain(config)

    def keys_below(self, settings: Settings, key: str) -> tuple[list[str], str | None]:
        """Return the keys of a node, and its `_target_` if it has one, for the groups that the settings choose."""
        node = OmegaConf.select(self._with_groups(settings), key, throw_on_resolution_failure=False)
        return (list(map(str, node)), node.get("_target_")) if isinstance(node, DictConfig) else ([], None)

    @contextmanager
    def _applied(self, settings: Settings) -> Iterator[DictConfig]:
        """Set the values for a moment and then put the old ones back, because copying a config takes far longer."""
        config = self._with_groups(settings)
        with ExitStack() as undo:
            for key, value in settings.items():
                if self.choices_for(key) is None and not _names_members(key, value):
                    _set(config, key, value, undo)
            yield config

    def _with_groups(self, settings: Settings) -> DictConfig:
        chosen = {}
        for key, value in settings.items():
            if (choices := self.choices_for(key)) is not None:
                if value not in choices:
                    raise unknown(key, value, choices)
                chosen[key] = value
        identity = tuple(sorted(chosen.items()))
        if identity not in self._composed:
            self._composed[identity] = self._compose([self._override(*choice) for choice in chosen.items()])
        for key, names in settings.items():
            if _names_members(key, names):
                config, identity = self._composed[identity], (*identity, (key, repr(names)))
                if identity not in self._composed:
                    self._composed[identity] = self._with_members(config, key, names)
        return self._composed[identity]

    def _with_members(self, config: DictConfig, key: str, names: Any) -> DictConfig:
        """Return a copy in which a mixture has the listed members, which may be its own, datasets or folders."""
        present = OmegaConf.select(config, key)
        if not isinstance(present, DictConfig):
            raise SettingError(f"{key} needs {key.removesuffix('.members')}=mixture")
        if not isinstance(names, list) or not names:
            raise SettingError(f"{key} takes one list in brackets, as in '{key}=[drions,drishti,./my_study]'")
        plain, members = Composer(), {}
        for name in map(str, names):
            if name in present:
                node = _plain(present[name])
            elif name in self.groups["dataset"]:
                node = plain.unresolved({"dataset": name})["dataset"]
            elif (path := Path(name).expanduser()).exists():
                node = plain.unresolved({"dataset": "folder", "dataset.path": name})["dataset"]
                name = re.sub(r"\W", "_", path.resolve().name)  # A dot would end the member's key.
            else:
                raise unknown(f"dataset or folder in {key}", name, {*map(str, present), *self.groups["dataset"]})
            if name in members:
                raise SettingError(f"{key} has two members called {name}. Rename one's folder")
            members[name] = node
        config = copy.deepcopy(config)
        OmegaConf.update(config, key, members, merge=False)
        return config

    def _override(self, key: str, choice: str) -> str:
        word = f"{_ALIASES.get(key, key)}={choice}"
        if "@" in word or (SHIPPED / "conf" / key).is_dir() or key in self._with_groups({}).choices:
            return word
        return f"+{word}"  # This group is the user's own, and no defaults list has it yet.

    def _compose(self, overrides: list[str]) -> DictConfig:
        # A notebook or an application may have set Hydra up for itself.
        callers_hydra, GlobalHydra.instance().hydra = GlobalHydra.instance().hydra, None
        token = _user_conf.set(self._user_conf)
        try:
            with initialize_config_dir(str(SHIPPED / "conf"), version_base="1.3"), warnings.catch_warnings():
                warnings.filterwarnings("ignore", "provider=odexp")
                config = compose("odexp", self._experiment + overrides, return_hydra_config=True)
        except (HydraException, yaml.YAMLError, OmegaConfBaseException, UnicodeError) as error:
            message = str(error).partition("Config search path")[0].strip()
            for alias, key in _ALIASES.items():
                message = message.replace(key, alias)
            raise SettingError(message) from error
        finally:
            _user_conf.reset(token)
            GlobalHydra.instance().hydra = callers_hydra
        if config.hydra.sweeper.get("params"):
            raise SettingError(
                "odexp doesn't use hydra.sweeper.params. Declare the grid under sweep:, as docs/sweeps.md shows"
            )
        OmegaConf.set_struct(config, False)
        config.setdefault("imports", [])  # A user's own odexp.yaml need not have this key.
        chosen = {key: config.hydra.runtime.choices.get(_ALIASES.get(key, key)) for key in [*self.groups, *_ALIASES]}
        config.choices = {key: choice for key, choice in chosen.items() if choice}
        del config.hydra
        return config


def _names_members(key: str, value: Any) -> bool:
    return key in _MEMBERS and not isinstance(value, Mapping)


def _plain(value: Any, **options: bool) -> Any:
    return OmegaConf.to_container(value, **options) if OmegaConf.is_config(value) else value  # type: ignore[arg-type]


def _set(config: DictConfig, key: str, value: Any, undo: ExitStack) -> None:
    """Set a key, which must exist already unless a schema will check it: a constructor's, or that of a search."""
    *parents, last = key.split(".")
    node: Any = config
    for depth, name in enumerate([*parents, last]):
        known = list(map(str, node)) if isinstance(node, DictConfig) else []
        has_schema = depth == len(parents) and bool(known) and ("_target_" in known or parents == ["search"])
        if name not in known and not has_schema:
            prefix = "".join(f"{part}." for part in parents[:depth])
            valid = [prefix + other for other in known if other not in ("_target_", "choices")]
            raise unknown("key", prefix + name, valid or [prefix[:-1]])
        if depth < len(parents):
            node = node[name]
    if last in known:
        undo.callback(node.__setitem__, last, _plain(dict(node.items_ex(resolve=False, keys=[last]))[last]))
    else:
        undo.callback(node.__delitem__, last)
    try:
        node[last] = value
    except OmegaConfBaseException as error:
        node[last] = None  # The step back needs a key to delete.
        raise SettingError(f"{key}={value}: {str(error).splitlines()[0]}") from error
