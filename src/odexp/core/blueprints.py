"""Import what a `_target_` names, and build objects that must be described without being stored."""

from collections.abc import Callable, Mapping
from functools import partial
from pkgutil import resolve_name
from typing import Annotated, Any

from odexp.core.errors import SettingError
from odexp.core.storage import make_working_folder_importable

Blueprint = Annotated[Mapping[str, Any], "blueprint"]
"""The annotation for a parameter that stays a dict of `_target_` and arguments, until the estimator builds it.

A model can then be stored and used without the library that the object comes from.
"""


def is_node(value: Any) -> bool:
    return isinstance(value, dict) and "_target_" in value


def import_target(target: str) -> Callable[..., Any]:
    """Return the class or function with this dotted name. It may lie in the working folder."""
    make_working_folder_importable()
    # With a colon, resolve_name doesn't first search the disk for a module named after the class.
    for name in (":".join(target.rsplit(".", 1)), target):
        try:
            return resolve_name(name)
        except (ImportError, AttributeError, ValueError, SyntaxError) as error:
            cause = error
    raise SettingError(f"_target_: {target} can't be imported: {cause}") from cause


def constructor(blueprint: Mapping[str, Any]) -> partial[Any]:
    """Return the blueprint's target with its arguments filled in. Blueprints among those are built first.

    >>> constructor({"_target_": "fractions.Fraction", "denominator": 4})(2)
    Fraction(1, 2)
    """
    arguments = {name: _built(value) for name, value in blueprint.items() if name not in ("_target_", "_partial_")}
    return partial(import_target(blueprint["_target_"]), *arguments.pop("_args_", ()), **arguments)


def _built(value: Any) -> Any:
    if isinstance(value, list):
        return [_built(item) for item in value]
    if not is_node(value):
        return value
    return constructor(value) if value.get("_partial_") else constructor(value)()


def targets_in(value: Any) -> list[str]:
    """List every `_target_` in a blueprint, at any depth."""
    if isinstance(value, dict):
        own = [str(value["_target_"])] if is_node(value) else []
        return own + targets_in(list(value.values()))
    if isinstance(value, list):
        return [target for item in value for target in targets_in(item)]
    return []
