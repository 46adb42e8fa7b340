"""Decide which runs are seeds of one method, and give each method a name that tells it from the others."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from odexp.reports.comparison.entries import Entry, EntryGroup
from odexp.reports.conditions import dataset_name, detector_of, is_external, splitting, variation
from odexp.runs.archive import StoredRun
from odexp.runs.planning.grid import is_seed

Item = TypeVar("Item")
Settings = dict[str, str]
_PRETRAINED = "odexp.detectors.pretrained.Pretrained"
_MODULE = "module._target_"
_MOST_DEFAULTS_NAMED = 2
_SHORT = 6  # digits of a digest


@dataclass(frozen=True, eq=False)
class Method:
    """One row of a comparison: a detector with one set of settings, trained in one way."""

    name: str
    detector: str
    settings: Settings
    """Its value of each setting in which any run of its detector departs from the defaults or from another."""
    departures: Settings
    """Those of the settings that are not at their defaults."""
    remarks: list[str]
    """How it was trained, where that differs between the methods."""
    entries: list[Entry]

    @property
    def example(self) -> StoredRun:
        return self.entries[0].run


def grouped(items: Iterable[Item], key: Callable[[Item], Hashable]) -> list[list[Item]]:
    groups: dict[Hashable, list[Item]] = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


def is_trained_here(run: StoredRun) -> bool:
    """Tell whether a run's training data, splits and budget can have changed its answers."""
    return not is_external(run) and run.params.get("detector._target_") != _PRETRAINED


def training_of(run: StoredRun) -> str:
    if not is_trained_here(run):
        return ""
    if run.tags["protocol"] == "cross_dataset":
        return f"trained on {dataset_name(run)}"
    return "trained on the other datasets" if run.tags["protocol"] == "leave_dataset_out" else ""


def seed_of(run: StoredRun) -> tuple[str, ...]:
    return tuple(value for key, value in sorted(run.params.items(), reverse=True) if is_seed(key))


def find_methods(groups: Sequence[EntryGroup]) -> list[Method]:
    """Return the methods that these entries belong to, in the order in which they first appear."""
    test_set = {entry: group.name for group in groups for entry in group.entries}
    trained = [entry.run for entry in test_set if is_trained_here(entry.run)]
    describers = [training_of, _budget, _tuning]
    telling = [describe for describe in describers if len(set(map(describe, trained))) > 1]

    def remarks_on(run: StoredRun) -> list[str]:
        return [describe(run) for describe in telling if is_trained_here(run) and describe(run)]

    by_detector = grouped(test_set, lambda entry: (detector_of(entry.run), is_external(entry.run)))
    return [method for entries in by_detector for method in _methods_of_detector(entries, test_set, remarks_on)]


def _methods_of_detector(
    entries: Sequence[Entry], test_set: dict[Entry, str], remarks_on: Callable[[StoredRun], list[str]]
) -> list[Method]:
    departures = {entry: _departures(entry.run) for entry in entries}
    keys = dict.fromkeys(key for own in departures.values() for key in own)
    settings = {entry: _values(entry.run, keys) | departures[entry] for entry in entries}

    def identity(entry: Entry) -> Hashable:
        return frozenset(settings[entry].items()), tuple(remarks_on(entry.run))

    for alike in grouped(entries, identity):
        for entry, further in _further_differences(alike, test_set).items():
            departures[entry] |= further
            settings[entry] |= further
    methods = []
    for seeds in grouped(entries, identity):
        first, remarks = seeds[0], remarks_on(seeds[0].run)
        name = _name(first.run, departures[first], remarks)
        methods.append(Method(name, detector_of(first.run), settings[first], departures[first], remarks, seeds))
    # Beside "max_depth=2", the default reads better as "max_depth=64". In an ablation, that would be too long.
    if len(keys) <= _MOST_DEFAULTS_NAMED or len({method.name for method in methods}) < len(methods):
        return [replace(method, name=_name(method.example, method.settings, method.remarks)) for method in methods]
    return methods


def _values(run: StoredRun, keys: Iterable[str]) -> Settings:
    """Return those of the settings that a run has. A key may also be a config group, such as `classifier`."""
    values = {key: run.params.get(f"detector.{key}", run.tags.get(key)) for key in keys}
    return {key: value for key, value in values.items() if value is not None}


def _budget(run: StoredRun) -> str:
    return f"{run.tags['budget']} budget"


def _tuning(run: StoredRun) -> str:
    return "a search's winner" if "search_stage.inner_folds" in run.params else ""


def _departures(run: StoredRun) -> Settings:
    return {key: value for key, value in variation(run).items() if not is_seed(f"detector.{key}")}


def setting_words(settings: Settings) -> list[str]:
    """Return settings as a name shows them. A network's class comes first, and speaks for itself.

    >>> setting_words({"loss._target_": "my.loss", "module._target_": "my.Net", "steps": "9"})
    ['my.Net', 'loss=my.loss', 'steps=9']
    """
    words = [f"{key.removesuffix('._target_')}={value}" for key, value in settings.items() if key != _MODULE]
    return [settings[_MODULE], *words] if _MODULE in settings else words


def _name(run: StoredRun, settings: Settings, remarks: Sequence[str]) -> str:
    name = " ".join([detector_of(run), *setting_words(settings)])
    remark = "external" if is_external(run) else ", ".join(remarks)
    return f"{name} ({remark})" if remark else name


def _further_differences(entries: Sequence[Entry], test_set: dict[Entry, str]) -> dict[Entry, Settings]:
    """Find what else tells apart runs with the same departures, as after an edit to the user's config or code."""
    found: dict[Entry, Settings] = {entry: {} for entry in entries}

    def tell_apart(among: Sequence[Entry], describe: Callable[[StoredRun], Settings]) -> None:
        for alike in grouped(among, lambda entry: tuple(found[entry].items())):
            described = {entry: describe(entry.run) for entry in alike}
            for key in described[alike[0]]:
                values = [settings.get(key) for settings in described.values()]
                follows_seed = values == [entry.run.params["seed"] for entry in alike]
                if None not in values and len(set(values)) > 1 and not follows_seed:
                    for entry in alike:
                        found[entry][key] = described[entry][key]

    def tell_training_data_apart(among: Sequence[Entry]) -> None:
        if len({entry.run.tags.get("dataset_fingerprint") for entry in among}) > 1:
            tell_apart(among, _training_settings)
            tell_apart(among, lambda run: {"data": run.tags.get("dataset_fingerprint", "")[:_SHORT]})

    if not is_external(entries[0].run):
        tell_apart(entries, _method_settings)
        tell_apart(entries, lambda run: {"code": run.tags["code_version"][:_SHORT]})
    if training_of(entries[0].run):  # One model serves all the test sets, so all must share their training data.
        tell_training_data_apart(entries)
    for on_one_set in grouped(entries, test_set.__getitem__):
        if is_trained_here(entries[0].run):
            tell_apart(on_one_set, lambda run: {"splits": splitting(run).words})
            tell_training_data_apart(on_one_set)
        elif _disagree(on_one_set):
            tell_apart(on_one_set, lambda run: {"run": run.id[:8]})
    return found


def _method_settings(run: StoredRun) -> Settings:
    own = {key: value for key, value in run.params.items() if key.startswith("detector.") and not is_seed(key)}
    return {key.removeprefix("detector."): value for key, value in own.items()}


def _training_settings(run: StoredRun) -> Settings:
    return {key: value for key, value in run.params.items() if key.startswith("dataset.")}


def _disagree(entries: Sequence[Entry]) -> bool:
    """Tell whether a tool or a model file gave two answers for one photograph, and so changed between two runs."""
    errors = {
        (photograph, round(error, 6))
        for entry in entries
        for photograph, error in zip(entry.rows["photograph"], entry.rows["centre_error"], strict=True)
    }
    return len(errors) > len(dict(errors))
