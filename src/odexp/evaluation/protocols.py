"""Split a dataset into training and held-out photographs. A patient or a duplicate is never on both sides."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Annotated, ClassVar

import numpy as np
from annotated_types import Ge, Gt, Lt

from odexp.core.errors import SettingError
from odexp.core.estimator import Count, Estimator
from odexp.core.fingerprint import fingerprint
from odexp.datasets.duplicates import related_groups
from odexp.datasets.sample import Dataset, Sample


@dataclass(frozen=True, eq=False)
class Split:
    train: tuple[Sample, ...]
    test: tuple[Sample, ...]
    repeat: int = 0

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(self.train, self.test, self.repeat)


@dataclass(kw_only=True, eq=False)
class Protocol(Estimator):
    name: ClassVar[str] = "custom"
    max_splits: Count | None = None
    """Run only the first so many folds or repeats."""

    def splits(self, dataset: Dataset, seed: int) -> list[Split]:
        splits = self.all_splits(dataset, seed)
        for split in splits:
            if not (split.train and split.test):
                side = "test" if split.train else "train"
                raise SettingError(
                    f"the protocol leaves no photograph to {side} on, once related ones are kept together"
                )
        return splits[: self.max_splits]

    def all_splits(self, dataset: Dataset, seed: int) -> list[Split]:
        raise NotImplementedError

    def resolve(self, dataset: Dataset) -> "Protocol":
        """Return the protocol that really runs on this dataset."""
        return self


@dataclass(kw_only=True, eq=False)
class KFold(Protocol):
    name = "kfold"
    folds: Annotated[int, Ge(2)] | None = None
    """None means the dataset's published K, with its publisher's groups where it has them."""

    def all_splits(self, dataset: Dataset, seed: int) -> list[Split]:
        count, groups = self.folds or dataset.n_folds, _shuffled_groups(dataset.samples, seed)
        if len(groups) < count:
            raise SettingError(f"protocol.folds={count}, but {dataset.name} has {len(groups)} unrelated photographs")
        published = sorted({sample.fold for sample in dataset.samples if sample.fold is not None})
        follow_publisher = len(published) == count and all(sample.fold for sample in dataset.samples)
        folds: list[list[int]] = [[] for _ in range(count)]
        for group in sorted(groups, key=len, reverse=True):
            fold = folds[published.index(str(dataset[group[0]].fold))] if follow_publisher else min(folds, key=len)
            fold += group
        return [_hold_out(dataset.samples, fold) for fold in folds]


@dataclass(kw_only=True, eq=False)
class RepeatedHoldout(Protocol):
    name = "repeated_holdout"
    repeats: Count = 10
    test_fraction: Annotated[float, Gt(0), Lt(1)] = 0.3

    def all_splits(self, dataset: Dataset, seed: int) -> list[Split]:
        splits = []
        for repeat in range(self.repeats):
            held_out: list[int] = []
            for group in _shuffled_groups(dataset.samples, seed, repeat):
                if len(held_out) >= max(1, round(self.test_fraction * len(dataset))):
                    break
                held_out += group
            splits.append(_hold_out(dataset.samples, held_out, repeat))
        return splits


@dataclass(kw_only=True, eq=False)
class OfficialSplit(Protocol):
    """Test on the publisher's test photographs, and train on all the others."""

    name = "official_split"

    def all_splits(self, dataset: Dataset, seed: int) -> list[Split]:
        if not has_official_split(dataset):
            raise SettingError(f"{dataset.name} has no official split. Choose protocol=kfold or repeated_holdout")
        train, test = ([s for s in dataset.samples if (s.split == "test") == side] for side in (False, True))
        return [_without_leaks(train, test)]


@dataclass(kw_only=True, eq=False)
class CrossDataset(Protocol):
    """Train on all of one dataset and test on all of another."""

    name = "cross_dataset"
    test: Dataset = field(repr=False)

    def all_splits(self, dataset: Dataset, seed: int) -> list[Split]:
        return [_without_leaks(dataset.samples, self.test.samples)]


@dataclass(kw_only=True, eq=False)
class LeaveDatasetOut(Protocol):
    """Test on all of each member of a mixture in turn, after training on what the mixture holds of the others."""

    name = "leave_dataset_out"

    def all_splits(self, dataset: Dataset, seed: int) -> list[Split]:
        if len(dataset.members) < 2:
            raise SettingError(
                "protocol=leave_dataset_out needs a mixture of two or more datasets, as in "
                "dataset=mixture 'dataset.members=[drions,drishti,./my_study]'"
            )
        return [
            _without_leaks(
                [sample for sample in dataset.samples if sample.source != name],
                [replace(sample, source=name) for sample in member.samples],
            )
            for name, member in dataset.members.items()
        ]


@dataclass(kw_only=True, eq=False)
class DatasetDefault(KFold):
    """Use the official split where the dataset has one, and K-fold otherwise."""

    def resolve(self, dataset: Dataset) -> Protocol:
        if has_official_split(dataset):
            return OfficialSplit()
        return KFold(folds=self.folds, max_splits=self.max_splits)

    def all_splits(self, dataset: Dataset, seed: int) -> list[Split]:
        return self.resolve(dataset).all_splits(dataset, seed)


@dataclass(kw_only=True, eq=False)
class NoTraining(Protocol):
    """For scoring another tool: the official test split where the dataset has one, and otherwise all of it."""

    name = "all_photographs"

    def resolve(self, dataset: Dataset) -> Protocol:
        return OfficialSplit() if has_official_split(dataset) else self

    def splits(self, dataset: Dataset, seed: int) -> list[Split]:
        return [Split((), dataset.samples)]


def has_official_split(dataset: Dataset) -> bool:
    return {sample.split == "test" for sample in dataset.samples} == {False, True}


def _shuffled_groups(samples: Sequence[Sample], *seeds: int) -> list[list[int]]:
    groups = related_groups(samples)
    return [np.flatnonzero(groups == g).tolist() for g in np.random.default_rng(seeds).permutation(np.unique(groups))]


def _hold_out(samples: Sequence[Sample], indices: Sequence[int], repeat: int = 0) -> Split:
    chosen = set(indices)
    train, test = (tuple(s for i, s in enumerate(samples) if (i in chosen) == side) for side in (False, True))
    return Split(train, test, repeat)


def _without_leaks(train: Sequence[Sample], test: Sequence[Sample]) -> Split:
    groups = related_groups([*train, *test])
    leaks = np.isin(groups[: len(train)], groups[len(train) :])
    return Split(tuple(sample for sample, leak in zip(train, leaks, strict=True) if not leak), tuple(test))
