"""Run work on several threads. Results never depend on their number."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import Context, ContextVar, copy_context
from typing import TypeVar

from odexp.core.machine import core_count

Item = TypeVar("Item")
Output = TypeVar("Output")

_limit: ContextVar[int | None] = ContextVar("thread_limit", default=None)


@contextmanager
def using_threads(count: int | None) -> Iterator[None]:
    """Let `thread_map` use this many threads within the block. None allows one for each core."""
    token = _limit.set(count)
    try:
        yield
    finally:
        _limit.reset(token)


def thread_count() -> int:
    return _limit.get() or core_count()


def thread_pool(threads: int) -> ThreadPoolExecutor:
    """Return a pool whose threads use the caller's cache, and start no further threads."""
    return ThreadPoolExecutor(threads, initializer=_inherit, initargs=(copy_context(),))


def _inherit(context: Context) -> None:
    for variable, value in context.items():
        variable.set(value)
    _limit.set(1)


def thread_map(function: Callable[[Item], Output], items: Iterable[Item]) -> list[Output]:
    """Apply a function to each item on several threads, and keep the order. This pays where it releases the GIL."""
    items = list(items)
    threads = min(thread_count(), len(items))
    if threads <= 1:
        return [function(item) for item in items]
    with thread_pool(threads) as pool:
        return list(pool.map(function, items))
