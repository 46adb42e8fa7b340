"""Wait out the outage of a server, and name a damaged database with its remedy."""

import sqlite3
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import requests
import sqlalchemy.exc

from odexp.core.errors import InputError
from odexp.runs.stores.secrets import redact

PATIENCE_SECONDS = 600
_PAUSE_SECONDS = 3
_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_UNREACHABLE = (requests.ConnectionError, requests.Timeout, requests.exceptions.RetryError)


class Guard:
    """Makes the calls to one store. `file` is its SQLite file if it has one, and `remedy` is for when that is damaged.

    A store that has never answered gets no patience, so a mistyped address is refused at once.
    """

    def __init__(self, file: Path | None, remedy: str) -> None:
        self._file, self._remedy = file, remedy
        self._has_answered = False

    def call(self, function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        deadline = None
        while True:
            try:
                result = function(*args, **kwargs)
            except Exception as error:
                self._refuse_damage(error)
                if not (self._has_answered and _is_outage(error)) or (deadline and time.monotonic() > deadline):
                    self._has_answered &= not deadline  # Clearing up must not wait all over again.
                    raise
                if deadline is None:
                    deadline = time.monotonic() + PATIENCE_SECONDS
                    cause = redact(str(error)).splitlines()[0][:200]
                    print(f"\nA store doesn't answer. Waiting up to {PATIENCE_SECONDS} s. {cause}", file=sys.stderr)
                time.sleep(_PAUSE_SECONDS)
            else:
                self._has_answered = True
                return result

    def around(self, client: Any) -> Any:
        """Return a stand-in for a store's client, whose methods all go through `call`."""
        return _Guarded(client, self)

    def _refuse_damage(self, error: Exception) -> None:
        for cause in _causes(error):
            if self._file and getattr(cause, "sqlite_errorcode", 0) & 0xFF in _DAMAGED:
                raise InputError(f"{self._file} is damaged ({cause}). {self._remedy}") from error


class _Guarded:
    def __init__(self, client: Any, guard: Guard) -> None:
        self._client, self._guard = client, guard

    def __getattr__(self, name: str) -> Any:
        attribute = getattr(self._client, name)
        return partial(self._guard.call, attribute) if callable(attribute) else attribute


def _is_outage(error: Exception) -> bool:
    for cause in _causes(error):
        if isinstance(cause, sqlalchemy.exc.OperationalError | sqlalchemy.exc.InterfaceError):
            return not isinstance(cause.orig, sqlite3.Error)
        if isinstance(cause, _UNREACHABLE):
            return True
    return False


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__
