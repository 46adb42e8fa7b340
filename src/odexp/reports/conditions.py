"""Describe a stored run's method, dataset and protocol, from what the run itself recorded."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass
from pathlib import PurePath

from odexp.reports.published import PAPER_CHOICES, PAPER_REPEATS, PAPER_SETTINGS, paper_folds
from odexp.runs.archive import StoredRun


def is_external(run: StoredRun) -> bool:
    return "external" in run.tags


def is_skipped(run: StoredRun) -> bool:
    return "skipped" in run.tags


def is_synthetic(run: StoredRun) -> bool:
    return run.tags["synthetic"] == "true"


def detector_of(run: StoredRun) -> str:
    return run.tags["detector"]


def variation(run: StoredRun) -> dict[str, str]:
    """Return how a run's method differs from the shipped defaults, as in {"classifier": "knn", "n_atoms": "30"}."""
    if run.changes is None:  # another tool has no settings
        return {}
    varied = {group: run.tags[group] for group, paper in PAPER_CHOICES.items() if run.tags.get(group, paper) != paper}
    varied.pop("locator", None)  # Which one is the default depends on the detector.
    if "detector.locator._target_" in run.changes:
        varied = {"locator": run.tags.get("locator", run.changes["detector.locator._target_"])} | varied
    for key, value in sorted(run.changes.items()):
        name = key.removeprefix("detector.")
        # Another locator has other settings, and its name says enough.
        if not ("locator" in varied and name.startswith("locator.")):
            varied[name] = value
    return varied


def method_name(run: StoredRun) -> str:
    if is_external(run):
        return f"{detector_of(run)} (external)"
    return " ".join([detector_of(run), *(f"{key}={value}" for key, value in variation(run).items())])


def departures(run: StoredRun, varied: Collection[str] = ()) -> list[str]:
    """Name each setting that is not the paper's, apart from those `varied` ones that the run changed on purpose."""
    if is_external(run):
        return []
    on_purpose = variation(run).keys() & set(varied)
    found = []
    for name, paper in PAPER_SETTINGS.get(detector_of(run), {}).items():
        value = run.params.get(f"detector.{name}", str(paper))
        if name not in on_purpose and value.removesuffix(".0") != str(paper):
            found.append(f"{name}={value} (paper: {paper})")
    return found


def dataset_name(run: StoredRun, key: str = "dataset") -> str:
    """Return the name of the dataset under `key`, which may be protocol.test. A user's folder adds its own name."""
    name = run.tags.get(key, "")
    if name == "folder":
        return f"folder {PurePath(run.params[f'{key}.path']).name}"
    return name


def scored_dataset(run: StoredRun) -> str:
    return dataset_name(run, "protocol.test") or dataset_name(run)


def labels_digest(run: StoredRun) -> str:
    return run.tags.get("dataset_fingerprint", run.tags["data_fingerprint"])


def conditions_but_seed(run: StoredRun) -> Hashable:
    """Return a key that is equal for runs whose data, protocol and budget differ in nothing but the seed."""
    return labels_digest(run), scored_dataset(run), splitting(run), run.tags["budget"]


@dataclass(frozen=True)
class Splitting:
    """A run's protocol in words, with how many splits were run, how many it has, and how many the papers used."""

    words: str
    run: int = 1
    planned: int = 1
    published: int = 1

    @property
    def is_cut_short(self) -> bool:
        return self.run < self.planned


def splitting(run: StoredRun) -> Splitting:
    name, count = run.tags["protocol"], int(run.metrics["n_splits"])
    if name == "kfold":
        published = paper_folds(run.tags["dataset"])
        folds = whole_number(run, "protocol.folds") or published
        words = f"{folds}-fold" if count >= folds else f"{count} of {folds} folds"
        if count < published:
            words += f" (reduced from {published}-fold)"
        return Splitting(words, count, folds, published)
    if name == "repeated_holdout":
        share = round(100 * float(run.params["protocol.test_fraction"]))
        words = f"{count} x {100 - share}/{share} split"
        if count < PAPER_REPEATS:
            words += f" (reduced from {PAPER_REPEATS} repeats)"
        return Splitting(words, count, whole_number(run, "protocol.repeats") or count, PAPER_REPEATS)
    if name == "cross_dataset":
        return Splitting(f"trained on {dataset_name(run)}")
    return Splitting(name.replace("_", " "), count, count, count)


def n_answers(run: StoredRun) -> float:
    """Return how many photographs a run answered for over all its splits, without reading its table of scores."""
    if run.tags["protocol"] != "repeated_holdout":
        return run.metrics["n_photographs"]
    share = float(run.params["protocol.test_fraction"])
    return run.metrics["n_splits"] * run.metrics["n_training"] * share / (1 - share)


def whole_number(run: StoredRun, key: str) -> int | None:
    text = run.params.get(key, "")
    return int(text) if text.isdigit() else None
