"""Several datasets' training splits as one, for a model that must leave all their test splits unseen."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated

import numpy as np
from annotated_types import Gt, Lt, MinLen

from odexp.core.estimator import Seed
from odexp.datasets.duplicates import related_groups
from odexp.datasets.sample import Dataset


def load(
    members: Annotated[Mapping[str, Dataset], MinLen(1)],
    validation_fraction: Annotated[float, Gt(0), Lt(1)] = 0.1,
    random_state: Seed = 0,
) -> Dataset:
    """Every member's non-test photographs, less those that are in any member's test split under another name.

    The mixture's own "test" split is a validation part of each member, so scoring it never touches a real test label.
    """
    samples = [replace(sample, source=name) for name, member in members.items() for sample in member.samples]
    groups = related_groups(samples)
    is_test = np.array([sample.split == "test" for sample in samples])
    usable = ~np.isin(groups, groups[is_test])

    rng = np.random.default_rng(random_state)
    validation = np.zeros(len(samples), bool)
    for name in sorted(members, key=lambda name: -len(members[name])):  # the large ones hold copies of the small
        own = usable & [sample.source == name for sample in samples]
        for group in rng.permutation(np.unique(groups[own])):
            if validation[own].mean() >= validation_fraction:
                break
            validation |= groups == group

    n_copies = np.sum(~usable & ~is_test)
    return Dataset(
        name="mixture",
        samples=tuple(replace(samples[i], split="test" if validation[i] else "train") for i in np.flatnonzero(usable)),
        synthetic=any(member.synthetic for member in members.values()),
        notes=(f"{n_copies} training photographs are left out as copies of test photographs.",) if n_copies else (),
        members=members,
    )
