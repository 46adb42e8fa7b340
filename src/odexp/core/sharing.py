"""Mark the stages whose results the cells of a sweep share. Outside `using_cache`, nothing is kept."""

import dataclasses
import enum
import functools
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar

import numpy as np

from odexp.core.fingerprint import code_fingerprint, fingerprint, named_files

if TYPE_CHECKING:
    from odexp.core.cache import StageCache

Arguments = ParamSpec("Arguments")
Output = TypeVar("Output")

_cache: ContextVar["StageCache | None"] = ContextVar("stage_cache", default=None)


@contextmanager
def using_cache(cache: "StageCache | None") -> Iterator[None]:
    """Keep the results of shared stages in this cache within the block. With None, nothing is kept."""
    token = _cache.set(cache)
    try:
        yield
    finally:
        _cache.reset(token)


def shared(stage: Callable[Arguments, Output]) -> Callable[Arguments, Output]:
    """Compute a function once for each set of arguments, across the cells, workers and runs of a working folder.

    Parameters
    ----------
    stage : callable
        A pure function. It takes and returns scalars, arrays, containers, dataclasses or estimators; it may also
        take photographs and samples. Editing its module, or one that this imports, discards what was kept.

    Returns
    -------
    callable
        The same function. The arrays that it returns are read-only, so copy one before you change it.

    Examples
    --------
    >>> @shared
    ... def ramp(length):
    ...     return np.arange(length)
    >>> ramp(3).flags.writeable
    False
    """
    return _through_cache(stage, on_disk=True)


def shared_in_memory(stage: Callable[Arguments, Output]) -> Callable[Arguments, Output]:
    """Share a stage within one worker only, because it is as quick to compute as to read from disk."""
    return _through_cache(stage, on_disk=False)


def _through_cache(stage: Callable[Arguments, Output], *, on_disk: bool) -> Callable[Arguments, Output]:
    signature = inspect.signature(stage)

    @functools.wraps(stage)
    def wrapper(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Output:
        cache = _cache.get()
        if cache is None:
            return read_only(stage(*args, **kwargs))
        call = signature.bind(*args, **kwargs)
        call.apply_defaults()
        code = stage.__module__, stage.__qualname__, code_fingerprint(stage.__module__)
        key = fingerprint(code, call.arguments, named_files(call.arguments, by_stamp=True))
        return read_only(cache.fetch(f"{stage.__name__}-{key}", lambda: stage(*args, **kwargs), on_disk=on_disk))

    return wrapper


def read_only(value: Any) -> Any:
    """Protect a value that several callers will get: lock its arrays, and copy its lists and dicts."""
    if isinstance(value, np.ndarray):
        value.flags.writeable = False
    elif type(value) in (list, tuple):
        return type(value)(map(read_only, value))
    elif type(value) is dict:
        return {key: read_only(item) for key, item in value.items()}
    elif isinstance(value, list | tuple | dict):  # A subclass, such as a named tuple, can't be copied in that way.
        read_only(list(value.values() if isinstance(value, dict) else value))
    elif dataclasses.is_dataclass(value) and not hasattr(value, "__dict__"):
        read_only([getattr(value, field.name, None) for field in dataclasses.fields(value)])
    elif hasattr(value, "__dict__") and not callable(value) and not isinstance(value, enum.Enum):
        for attribute in list(vars(value).values()):
            read_only(attribute)
    return value
