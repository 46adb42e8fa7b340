"""Sort the runs' scores by test set, so that only those on the same photographs and labels ever meet."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from odexp.core.text import without_spreadsheet_mark
from odexp.reports.conditions import scored_dataset
from odexp.runs.archive import StoredRun


@dataclass(frozen=True, eq=False)
class Entry:
    """One run's scores on one dataset. A run on a mixture has an entry for each member."""

    run: StoredRun
    dataset: str
    rows: pd.DataFrame

    @cached_property
    def photographs(self) -> frozenset[str]:
        return frozenset(self.rows["photograph"].tolist())

    @cached_property
    def labels(self) -> dict[str, str]:
        """A digest of each photograph's labels. Formats 1 and 2 recorded none."""
        if "labels" not in self.rows:
            return {}
        return dict(zip(self.rows["photograph"].tolist(), self.rows["labels"].tolist(), strict=True))

    @property
    def dataset_digest(self) -> str | None:
        """A digest of the dataset's photographs and labels. A cross-dataset run has one of its training set only."""
        return None if "protocol.test" in self.run.tags else self.run.tags.get("dataset_fingerprint")

    @property
    def digests(self) -> set[tuple[str, str]]:
        """Two entries that share one of these have the same labels."""
        return {(self.dataset, digest) for digest in (self.dataset_digest, self.run.tags["data_fingerprint"]) if digest}

    @cached_property
    def settings(self) -> dict[str, str]:
        """The settings that the dataset was loaded with."""
        prefix = "protocol.test." if "protocol.test" in self.run.tags else "dataset."
        own = {key.removeprefix(prefix): value for key, value in self.run.params.items() if key.startswith(prefix)}
        return {key: value for key, value in own.items() if not key.endswith("_target_")}


@dataclass(eq=False)
class EntryGroup:
    """The entries of one test set: they have photographs in common, and the same labels on those."""

    name: str
    entries: list[Entry] = field(default_factory=list)
    is_assumed: bool = False
    """Whether some entry recorded too little to show that its labels are the same, and only its settings say so."""
    _photographs: set[str] = field(default_factory=set)
    _labels: dict[str, str] = field(default_factory=dict)
    _digests: set[tuple[str, str]] = field(default_factory=set)
    _has_dataset_digest: bool = False

    def add(self, entry: Entry) -> None:
        self.is_assumed |= bool(self.entries) and self._has_same_labels(entry) is None
        self.entries.append(entry)
        self._photographs |= entry.photographs
        self._labels |= entry.labels
        self._digests |= entry.digests
        self._has_dataset_digest |= entry.dataset_digest is not None

    def objection(self, entry: Entry) -> str:
        """Return why an entry's scores can't be set against these, or nothing if they can."""
        if not self._digests.isdisjoint(entry.digests):
            return ""
        # Under another name or other settings, a subset of the photographs is a test set of its own.
        is_same_dataset = entry.dataset == self.entries[0].dataset and not self.other_settings(entry)
        if self._photographs.isdisjoint(entry.photographs):
            return "other photographs"
        if not is_same_dataset and entry.photographs != self._photographs:
            return "other photographs"
        same = self._has_same_labels(entry)
        if same is None:
            return "" if is_same_dataset else "other settings of the dataset, and no digest of its labels"
        return "" if same else "other labels"

    def other_settings(self, entry: Entry) -> dict[str, str]:
        first = self.entries[0].settings
        return {key: value for key, value in entry.settings.items() if first.get(key, value) != value}

    def _has_same_labels(self, entry: Entry) -> bool | None:
        if not self._digests.isdisjoint(entry.digests):
            return True
        if shared := entry.labels.keys() & self._labels.keys():
            return all(entry.labels[photograph] == self._labels[photograph] for photograph in shared)
        return False if entry.dataset_digest and self._has_dataset_digest else None


def entries_of(run: StoredRun) -> Iterator[Entry]:
    rows = run.per_image
    sources = rows["source"].to_numpy(object, na_value="")  # Formats 1 and 2 name only a mixture's members.
    for source in dict.fromkeys(sources):
        own = rows if (sources == source).all() else rows[sources == source]
        yield Entry(run, without_spreadsheet_mark(source) or scored_dataset(run), own)


def group_entries(entries: Iterable[Entry]) -> tuple[list[EntryGroup], list[str]]:
    """Return the test sets, and a sentence for each that had to be set apart from another of its name."""
    groups: list[EntryGroup] = []
    notes = []
    for entry in entries:
        group = next((group for group in groups if not group.objection(entry)), None)
        if group is None:
            namesakes = [group for group in groups if group.entries[0].dataset == entry.dataset]
            group = EntryGroup(f"{entry.dataset} ({len(namesakes) + 1})" if namesakes else entry.dataset)
            if namesakes:
                notes.append(_set_apart(entry, group, namesakes))
            groups.append(group)
        group.add(entry)
    return groups, notes


def _set_apart(entry: Entry, group: EntryGroup, namesakes: Sequence[EntryGroup]) -> str:
    first = namesakes[0]
    settings = ", ".join(f"{key}={value}" for key, value in first.other_settings(entry).items())
    cause = f"{first.objection(entry)} ({settings})" if settings else first.objection(entry)
    return (
        f"{group.name} can't be compared with {first.name}, and has its own columns: "
        f"run {entry.run.id[:8]} ({entry.run.name}) has {cause}."
    )
