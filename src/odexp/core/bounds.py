"""Check a parameter against its annotation. Pydantic does this for configs, but is too slow to import for every use."""

import contextlib
import inspect
import math
import numbers
import typing
from collections.abc import Iterable, Sequence
from functools import cache
from types import NoneType, SimpleNamespace, UnionType
from typing import Annotated, Any, Literal, Union

import annotated_types as bounds
import numpy as np

_TYPES: dict[Any, tuple[Any, str]] = {
    int: (numbers.Integral, "be a whole number"),
    float: (numbers.Real, "be a number"),
    bool: (bool | np.bool_, "be True or False"),
    NoneType: (NoneType, "be None"),
}


@cache
def annotated_parameters(cls: type) -> dict[str, inspect.Parameter]:
    """Return a constructor's named parameters, with the annotations that were written as text evaluated."""
    parameters = {}
    namespace = getattr(cls.__init__, "__globals__", {})  # type: ignore[misc]
    for name, parameter in inspect.signature(cls).parameters.items():
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            continue
        if isinstance(parameter.annotation, str):
            with contextlib.suppress(NameError):  # The name is imported for type checkers only.
                holder = SimpleNamespace(__annotations__={name: parameter.annotation})
                parameter = parameter.replace(annotation=typing.get_type_hints(holder, namespace, None, True)[name])
        parameters[name] = parameter
    return parameters


def unmet_requirement(value: Any, annotation: Any) -> str | None:
    """Say what a value must do to fit an annotation. Return None if it fits, or if the annotation is of another kind.

    >>> unmet_requirement([3, 0], list[Annotated[int, bounds.Ge(1)]])
    'hold only valid items: 0 must be at least 1'
    """
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is Annotated:
        return unmet_requirement(value, arguments[0]) or _unmet_bound(value, arguments[1:])
    if origin is Literal and value not in arguments:
        return f"be one of {', '.join(map(repr, arguments))}"
    if origin in (Union, UnionType):
        requirements = [unmet_requirement(value, choice) for choice in arguments]
        if all(requirements):
            return ", or ".join(map(str, requirements))
    if origin in (list, Sequence) or (origin is tuple and arguments[1:] == (...,)):
        if isinstance(value, str) or not isinstance(value, Sequence | np.ndarray):
            return "be a list"
        for item in value:
            if arguments and (requirement := unmet_requirement(item, arguments[0])):
                return f"hold only valid items: {item!r} must {requirement}"
    if isinstance(annotation, type) and annotation in _TYPES:
        accepted, requirement = _TYPES[annotation]
        if not isinstance(value, accepted):
            return requirement
    if hasattr(annotation, "check_parameters") and not hasattr(value, "get_params"):
        return f"be a {annotation.__name__}"
    return None


def _unmet_bound(value: Any, limits: Iterable[Any]) -> str | None:
    if value is None:
        return None
    for limit in limits:
        match limit:
            case bounds.Gt() | bounds.Ge() if value == math.inf:
                return "be finite"
            case bounds.Gt(least) if not value > least:
                return f"be above {least}"
            case bounds.Ge(least) if not value >= least:
                return f"be at least {least}"
            case bounds.Lt(most) if not value < most:
                return f"be below {most}"
            case bounds.Le(most) if not value <= most:
                return f"be at most {most}"
            case bounds.MultipleOf(int(step)) if value % step:
                return f"be a multiple of {step}"
            case bounds.MinLen(least) if len(value) < least:
                return f"have a length of at least {least}"
            case bounds.MaxLen(most) if len(value) > most:
                return f"have a length of at most {most}"
        # Interval, Len and pydantic's Field each hold several limits.
        members = limit if isinstance(limit, bounds.GroupedMetadata) else getattr(limit, "metadata", ())
        if requirement := _unmet_bound(value, members):
            return requirement
    return None
