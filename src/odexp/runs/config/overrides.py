"""Parse the `key=value` words of a command."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException

from odexp.core.errors import SettingError

_TEXT_KEYS = ("data_root", "path", "masks", "table", "storage", "address", "start_from")
_WORD = re.compile(r"\+{0,2}([\w.@/]+)=(.*)", re.DOTALL)


@dataclass(frozen=True)
class Overrides:
    experiment: str | None = None
    values: dict[str, list[Any]] = field(default_factory=dict)
    """One value pins a key, and several make it an axis of a sweep."""

    @property
    def pinned(self) -> dict[str, Any]:
        return {key: values[0] for key, values in self.values.items() if len(values) == 1}

    @property
    def swept(self) -> list[str]:
        return [key for key, values in self.values.items() if len(values) > 1]


def parse_overrides(words: Sequence[str]) -> Overrides:
    values = {}
    for word in words:
        match = _WORD.fullmatch(word)
        if not match:
            raise SettingError(f"{word!r} is neither a command nor a key=value setting. See odexp --help")
        values[match[1]] = _parse_values(*match.groups())
    experiment, *others = values.pop("experiment", [None])
    if others:
        raise SettingError("Give one experiment at a time")
    return Overrides(None if experiment is None else str(experiment), values)


def _parse_values(key: str, text: str) -> list[Any]:
    """Follow Hydra's grammar, except that paths and addresses are taken as typed and need no quotes."""
    as_typed = [re.sub(r"(\\*)\$\{", r"\1\1\\${", text)]
    is_quoted = len(text) > 1 and text[0] == text[-1] and text[0] in "'\""
    is_text = key.rpartition(".")[2] in _TEXT_KEYS or ".columns." in key
    if is_text and not is_quoted and text != "null":
        return as_typed
    if key.endswith(".model") and re.fullmatch(r"\w{4,}(,\w{4,})*", text) and text != "null":
        return text.split(",")  # The start of a run's id, such as 12e4, is no number.
    try:
        override = OverridesParser.create().parse_override(f"key={text}")
        if override.is_sweep_override():
            values = [getattr(value, "text", value) for value in override.sweep_iterator()]
        else:
            values = [override.value()]
    except HydraException:
        return as_typed
    # Under any other key, the name of an existing file must not change either, as 2024_01 would to 202401.
    if list(map(str, values)) != [text] and os.path.exists(text):  # noqa: PTH110 (Path's raises on a long name)
        return as_typed
    return values
