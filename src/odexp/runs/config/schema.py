"""Check a config node against the signature of its `_target_`, and build it. Configs become objects only here."""

import inspect
import json
import typing
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from pydantic import ConfigDict, TypeAdapter, ValidationError
from pydantic_core import to_jsonable_python

from odexp.core.blueprints import Blueprint, import_target, is_node, targets_in
from odexp.core.errors import SettingError
from odexp.core.estimator import Estimator
from odexp.datasets.sample import Dataset
from odexp.detectors.base import ModelSource
from odexp.runs.config.composition import unknown

Node = dict[str, Any]
"""A part of a config as plain data, with a `_target_`."""


@dataclass(frozen=True, eq=False)
class Spec:
    """A checked description of an object: a class or function, and the arguments to call it with.

    Defaults are filled in, values have their declared types, and paths are absolute. An argument may be another Spec,
    or a dict of them.
    """

    target: str
    arguments: Mapping[str, Any]

    @classmethod
    def of(cls, node: Any, where: str) -> "Spec":
        """Check a node. `where` is its key in the config, for messages."""
        if not is_node(node):
            raise SettingError(f"{where} must name a class or function as _target_")
        return cls(node["_target_"], checked_arguments(import_target(node["_target_"]), node, where))

    @cached_property
    def node(self) -> Node:
        """The same description as plain data, which `of` takes back."""
        return {"_target_": self.target} | to_jsonable_python(self._map_parts(lambda part: part.node))

    @cached_property
    def text(self) -> str:
        return json.dumps(self.node)

    def build(self, loaded: dict[str, Dataset] | None = None) -> Any:
        """Make a new object. A dataset is taken from `loaded` if it is there, and is added to it otherwise."""
        loaded = {} if loaded is None else loaded
        if self.text in loaded:
            return loaded[self.text]
        built = import_target(self.target)(**self._map_parts(lambda part: part.build(loaded)))
        if isinstance(built, Estimator):
            built.check()
        if isinstance(built, Dataset):
            loaded[self.text] = built
        return built

    def walk(self) -> Iterator["Spec"]:
        """Yield this spec and all those within it."""
        yield self
        parts: list[Spec] = []
        self._map_parts(parts.append)
        for part in parts:
            yield from part.walk()

    @property
    def modules(self) -> set[str]:
        """The modules that define its target and those of its blueprints. PyTorch's own are too many to read."""
        blueprints = [value for name, value in self.arguments.items() if takes_blueprint(self.target, name)]
        modules = {import_target(target).__module__ for target in (self.target, *targets_in(blueprints))}
        return {module for module in modules if module.partition(".")[0] != "torch"}

    def with_model_files(self, file_of: Callable[[str], str]) -> "Spec":
        """Return a copy in which each argument that names a trained model has been passed through `file_of`."""
        arguments = self._map_parts(lambda part: part.with_model_files(file_of))
        for name, annotation in _annotations(import_target(self.target)).items():
            if ModelSource in (annotation, *typing.get_args(annotation)) and arguments.get(name):
                arguments[name] = file_of(arguments[name])
        return Spec(self.target, arguments)

    def _map_parts(self, function: Callable[["Spec"], Any]) -> dict[str, Any]:
        """Return a copy of the arguments, with each nested spec replaced by what a function makes of it."""

        def convert(value: Any) -> Any:
            if isinstance(value, dict):
                return {key: convert(item) for key, item in value.items()}
            if isinstance(value, list):
                return list(value)
            return function(value) if isinstance(value, Spec) else value

        return convert(self.arguments)


def checked_arguments(target: Callable[..., Any], node: Mapping[str, Any], where: str = "") -> dict[str, Any]:
    """Return the keyword arguments that a node gives a class or function, or raise SettingError."""
    parameters, prefix = _parameters(target), f"{where}." if where else ""
    for key in node:
        if key not in parameters and key != "_target_":
            raise unknown("key", f"{prefix}{key}", [prefix + name for name in parameters])
    checked = {}
    for name, parameter in parameters.items():
        if name in node:
            checked[name] = _check(node[name], target, name, prefix + name)
        elif parameter.default is parameter.empty:
            raise SettingError(f"{prefix}{name} has no default; give {prefix}{name}=...")
        elif isinstance(parameter.default, bool | int | float | str | None):
            checked[name] = parameter.default
    return checked


def parameter_names(target: str) -> Collection[str]:
    return _parameters(import_target(target)).keys()


def takes_blueprint(target: str, name: str) -> bool:
    """Say whether this parameter stays a plain dict, whose keys only its own `_target_` can judge."""
    return _annotations(import_target(target)).get(name) == Blueprint


def flatten(node: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Return the values of nested dicts by their dotted keys."""
    flat: dict[str, Any] = {}
    for key, value in node.items():
        flat |= flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else {f"{prefix}{key}": value}
    return flat


def _check(value: Any, target: Callable[..., Any], name: str, key: str) -> Any:
    annotation = _annotations(target).get(name, Any)
    if annotation == Blueprint:
        if not is_node(value):
            raise SettingError(f"{key} must name a class or function, as in {key}._target_=my_file.MyClass")
        return value
    if is_node(value):
        return Spec.of(value, key)
    if isinstance(value, dict) and value and all(map(is_node, value.values())):
        return {member: Spec.of(node, f"{key}.{member}") for member, node in value.items()}
    if isinstance(annotation, type) and issubclass(annotation, Estimator | Dataset):
        raise SettingError(f"{key}={value}: choose this from its config group, as in {name}={value}")
    try:
        # True and false would otherwise pass for 1 and 0.
        checked = _adapter(target, name).validate_python(value, strict=isinstance(value, bool))
    except ValidationError as error:
        faults = ("".join(f"{p}: " for p in fault["loc"][-1:]) + fault["msg"] for fault in error.errors())
        shown = "" if isinstance(value, dict) else f"={value}"
        raise SettingError(f"{key}{shown}: {'; '.join(faults)}") from error
    return checked.expanduser().absolute() if isinstance(checked, Path) else checked


@cache
def _parameters(target: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    return inspect.signature(target).parameters


@cache
def _annotations(target: Callable[..., Any]) -> dict[str, Any]:
    return typing.get_type_hints(target.__init__ if isinstance(target, type) else target, include_extras=True)  # type: ignore[misc]


@cache
def _adapter(target: Callable[..., Any], name: str) -> TypeAdapter[Any]:
    config = ConfigDict(arbitrary_types_allowed=True, allow_inf_nan=False, coerce_numbers_to_str=True, extra="forbid")
    return TypeAdapter(_annotations(target).get(name, Any), config=config)
