"""`odexp check` reports what is wrong with a dataset, before anything is trained on it."""

import argparse
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from odexp.core.errors import InputError

if TYPE_CHECKING:
    from odexp.datasets.checks.audit import Group, Overlap
    from odexp.datasets.sample import Dataset, Sample
    from odexp.imaging.shapes import Point

_NAMES_SHOWN, _LINES_SHOWN = 6, 200
_OTHER_PARTS = {"idrid": "idrid_centres", "idrid_centres": "idrid"}
"""Datasets that are published together and share photographs, which is easily missed."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE", help="the dataset, as in dataset=drions")
    parser.add_argument("--out", type=Path, help="the contact sheet, or a folder for it (default: mlruns/check/)")
    parser.add_argument(
        "--against",
        action="append",
        metavar="DATASET",
        help="also look for these photographs in another dataset: its name, or ./FOLDER (default: IDRiD's other part)",
    )


def run(args: argparse.Namespace) -> int:
    from odexp.core.cache import GB, StageCache
    from odexp.core.sharing import using_cache

    with using_cache(StageCache(memory_bytes=GB)):  # There is no disk cache, as a check reads every file afresh.
        return _check(args)


def _check(args: argparse.Namespace) -> int:
    from odexp.datasets.checks.audit import audit, overlap
    from odexp.datasets.checks.contact_sheet import require_writable, write_contact_sheet
    from odexp.datasets.checks.second_opinion import second_opinion
    from odexp.runs.config.datasets import dataset_from_overrides
    from odexp.runs.stores.workspace import Workspace

    dataset = dataset_from_overrides(args.overrides)
    sheet = args.out or Workspace().mlruns / "check"
    if sheet.is_dir() or not sheet.suffix:
        sheet /= f"{dataset.name}.jpg"
    require_writable(sheet)
    others = list(_other_datasets(dataset, args.overrides, args.against))

    found = audit(dataset)
    doubts = dict(found.doubts)
    # The shipped model has nothing to say of generated labels, which are right by construction.
    opinion = second_opinion([] if dataset.synthetic else found.readable, _locate_with_shipped_model)
    for sample, doubt in opinion.doubts.items():
        doubts[sample] = (*doubts.get(sample, ()), doubt)

    names = _short_names([sample for each in (dataset, *others) for sample in each.samples])
    print(f"{dataset.name} (generated pictures)" if dataset.synthetic else dataset.name)
    print(*(f"{count:8d} {what}" for what, count in found.counts.items()), sep="\n")
    _print_agreement(found.readable)
    _section("Notes from loading", dataset.notes)
    _section("Unreadable photographs", found.unreadable)
    _section("Implausible labels", [f"{names[sample]}: {'; '.join(texts)}" for sample, texts in doubts.items()])
    if opinion.n_compared:
        disagreeing = f"it finds the disc elsewhere in {len(opinion.doubts)} of {opinion.n_compared} photographs"
        print(f"\nSecond opinion of the shipped model: {disagreeing}")
    if opinion.mistake:
        print(f"  {opinion.mistake}")
    _print_overlap(found.overlap, names, "", "official_split drops the training side of each.")
    for other in others:
        advice = "cross_dataset and mixture drop the training side of each; other tools need you to."
        _print_overlap(overlap(found.readable, other.samples), names, f" shared with {other.name}", advice)
    if found.readable:
        shown = write_contact_sheet(found.readable, doubts, sheet)
        print(f"\nContact sheet of {shown} photographs, doubtful ones first: {sheet}")
    return 1 if found.unreadable or opinion.mistake else 0


def _print_agreement(samples: Sequence["Sample"]) -> None:
    from odexp.evaluation.catalogue import METRICS
    from odexp.evaluation.metrics import rater_agreement

    agreements = [rater_agreement(sample.truth, sample.photograph.size) for sample in samples]
    for name, metric in METRICS.items():
        if values := [agreement[name] for agreement in agreements if name in agreement]:
            print(f"{sum(values) / len(values):8.3f} {metric.label}, on {len(values)} photographs")


def _locate_with_shipped_model(samples: list["Sample"]) -> list["Point | None"]:
    if not samples:
        return []
    from odexp.detectors.network.shipped import shipped_model

    return [detection.centre for detection in shipped_model().predict(samples)]


def _other_datasets(dataset: "Dataset", overrides: Sequence[str], names: list[str] | None) -> Iterator["Dataset"]:
    from odexp.runs.config.datasets import dataset_from_overrides

    general = [word for word in overrides if not re.match(r"\+*dataset[.=]", word)]
    for name in names or ():
        choice = [f"dataset={name}"] if name.isidentifier() else ["dataset=folder", f"dataset.path={name}"]
        yield dataset_from_overrides([*general, *choice])
    if not names and dataset.name in _OTHER_PARTS:
        try:
            yield dataset_from_overrides([*overrides, f"dataset={_OTHER_PARTS[dataset.name]}"])
        except InputError as error:
            cause = str(error).splitlines()[0]
            print(f"Not compared with {_OTHER_PARTS[dataset.name]}, which shares photographs with this: {cause}\n")


def _short_names(samples: Sequence["Sample"]) -> dict["Sample", str]:
    """Return the samples' paths without the folder that they all start with."""
    start = os.path.commonprefix([sample.name for sample in samples]).rfind(os.sep) + 1  # noqa: RUF071
    return {sample: sample.name[start:] for sample in samples}


def _print_overlap(overlap: "Overlap", names: dict["Sample", str], scope: str, advice: str) -> None:
    def line(group: "Group", joint: str, with_split: bool = False) -> str:
        shown = list(group)
        if len(shown) > _NAMES_SHOWN:  # The first and the last few show both sides of a leak.
            shown.sort(key=lambda sample: sample.split == "test")
            shown = shown[: _NAMES_SHOWN // 2] + shown[-_NAMES_SHOWN // 2 :]
        text = joint.join(f"{names[s]} ({s.split or 'no split'})" if with_split else names[s] for s in shown)
        return text if len(shown) == len(group) else f"{text}, and {len(group) - len(shown)} more"

    _section(f"Duplicates{scope}", [line(group, " = ") for group in overlap.duplicates])
    _section(f"Retakes or degraded copies{scope}", [line(group, " ~ ") for group in overlap.retakes])
    _section(f"Leaks between splits{scope}", [line(group, " and ", with_split=True) for group in overlap.leaks])
    if overlap.leaks:
        print(f"  In odexp, {advice}")


def _section(title: str, lines: Sequence[str]) -> None:
    print(f"\n{title}: {len(lines) or 'none'}", *lines[:_LINES_SHOWN], sep="\n  ")
    if len(lines) > _LINES_SHOWN:
        print(f"  ... and {len(lines) - _LINES_SHOWN} more")
