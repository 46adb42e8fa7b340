"""Cut each test set down to the photographs that all its methods held out, and say what that leaves out."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from odexp.reports.comparison.entries import Entry, EntryGroup
from odexp.reports.comparison.methods import Method, grouped, seed_of
from odexp.runs.archive import StoredRun

_MOST_NAMED = 4


@dataclass(frozen=True, eq=False)
class TestSet:
    """The photographs on which some methods are compared."""

    name: str
    entries: dict[Method, list[Entry]]
    """Each method's entries, one for each seed."""
    rows: pd.DataFrame
    """Their rows of per_image.csv for those photographs, with the columns `method` and `run_id`."""
    n_seen_left_out: int

    @property
    def runs(self) -> list[StoredRun]:
        return [entry.run for entries in self.entries.values() for entry in entries]

    @cached_property
    def patients(self) -> pd.Series:
        """Each photograph's patient, by its digest."""
        return self.rows.groupby("photograph")["patient"].first()

    def by_photograph(self, metric: str) -> pd.DataFrame:
        """Return a column for each method that has a metric, and a row for each photograph where all of those do.

        A photograph's score is its mean over the method's seeds and repeats.
        """
        if metric not in self.rows:
            return pd.DataFrame()
        means = self.rows.groupby(["photograph", "method"], observed=True)[metric].mean().unstack()
        return means.dropna(axis="columns", how="all").dropna()


@dataclass(eq=False)
class Omissions:
    left_out: dict[StoredRun, str]
    notes: list[str]


def some(names: Iterable[str]) -> str:
    """Join the first few names, and count the rest.

    >>> some("ab"), some("abcdef")
    ('a; b', 'a; b; c; d and 2 more')
    """
    listed = list(dict.fromkeys(names))
    rest = f" and {len(listed) - _MOST_NAMED} more" if len(listed) > _MOST_NAMED else ""
    return "; ".join(listed[:_MOST_NAMED]) + rest


def match(
    group: EntryGroup, methods: Sequence[Method], guests: Collection[StoredRun], omitted: Omissions, unseen_only: bool
) -> TestSet | None:
    """Make a test set of a group's entries. A guest must have all the others' photographs, and never narrows them."""
    in_group = set(group.entries)
    entries = {method: _one_for_each_seed(in_group.intersection(method.entries), omitted) for method in methods}
    held_out = {method: set().union(*(e.photographs for e in own)) for method, own in entries.items() if own}
    shared: set[str] | None = None
    for method in sorted(held_out, key=lambda method: (method.example in guests, -len(held_out[method]))):
        narrowed = held_out[method] if shared is None else shared & held_out[method]
        if narrowed and (narrowed == shared or method.example not in guests):
            shared = narrowed
            continue
        reason = f"It has {len(narrowed)} of the {len(shared or ())} photographs of {group.name} that the others share."
        omitted.left_out |= {entry.run: reason for entry in entries[method]}
        del held_out[method]
    assert shared is not None
    if larger := [f"{method.name} has {len(own)}" for method, own in held_out.items() if own != shared]:
        fewest = min(held_out, key=lambda method: len(held_out[method]))
        omitted.notes.append(
            f"On {group.name}, the scores are over the {len(shared)} photographs that every method held out, so they "
            f"differ from the runs' own: {some(larger)}. The method with the fewest is {fewest.name}."
        )
    entries = {
        method: [e for e in own if e.photographs & shared] for method, own in entries.items() if method in held_out
    }
    rows = _rows(entries, shared)
    seen = set(rows["photograph"][rows["seen"] == 1]) if unseen_only else set()
    if seen == shared:
        omitted.notes.append(f"{group.name} is left out, since a model was trained on each of its photographs.")
        return None
    if group.is_assumed:
        omitted.notes.append(
            f"On {group.name}, some runs are from a release that recorded no digest of a test set's labels. They have "
            "the same photographs and settings of the dataset, so their labels are taken to be the same."
        )
    return TestSet(group.name, entries, rows[~rows["photograph"].isin(seen)], len(seen))


def _one_for_each_seed(entries: Iterable[Entry], omitted: Omissions) -> list[Entry]:
    kept = []
    for newest, *older in grouped(sorted(entries, key=lambda entry: -entry.run.started), lambda e: seed_of(e.run)):
        kept.append(newest)
        for entry in older:
            omitted.left_out[entry.run] = f"A newer run has the same method, settings and seed on {entry.dataset}."
    return sorted(kept, key=lambda entry: [(len(seed), seed) for seed in seed_of(entry.run)])


def _rows(entries: dict[Method, list[Entry]], photographs: set[str]) -> pd.DataFrame:
    flat = [(method.name, entry) for method, own in entries.items() for entry in own]
    lengths = [len(entry.rows) for _, entry in flat]
    rows = pd.concat([entry.rows for _, entry in flat], ignore_index=True)
    rows = rows.assign(
        method=pd.Categorical([name for name, _ in flat]).repeat(lengths),
        run_id=pd.Categorical([entry.run.id for _, entry in flat]).repeat(lengths),
        seen=rows.get("seen", np.nan),
        patient=rows.get("patient", None),
    )
    rows = rows[rows["photograph"].isin(photographs)]
    # Runs of formats 1 and 2 name no patients, so they borrow those of any newer run.
    patients = rows.groupby("photograph")["patient"].transform("first")
    return rows.assign(patient=patients.where(patients.notna(), rows["photograph"]))
