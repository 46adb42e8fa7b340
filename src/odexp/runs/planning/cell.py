"""Build a cell, the unit of work that becomes one run, and make the key that identifies its result."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from odexp.core.fingerprint import code_fingerprint, fingerprint, named_files
from odexp.core.storage import import_user_module
from odexp.datasets.sample import Dataset, Sample
from odexp.evaluation import scoring
from odexp.evaluation.protocols import CrossDataset, KFold, Protocol, Split
from odexp.runs.config.cell_config import CellConfig


@dataclass(frozen=True, eq=False)
class Partition:
    """A dataset, and the splits that a protocol has made of it. Many cells share one."""

    dataset: Dataset
    protocol: Protocol
    splits: list[Split]
    fingerprint: str
    """A digest of the photographs, their labels and how they are split."""
    test_name: str
    """What tables call the dataset that is tested on."""

    def training_samples(self, fold: int | None) -> tuple[Sample, ...]:
        """Return the training side of a fold, or for None the whole dataset."""
        return self.dataset.samples if fold is None else self.splits[fold].train

    @cached_property
    def held_out(self) -> list[Sample]:
        """Each sample that some split tests on, once."""
        return list(dict.fromkeys(sample for split in self.splits for sample in split.test))

    @cached_property
    def descriptions(self) -> dict[Sample, dict[str, Any]]:
        return scoring.describe_samples(self.held_out, self.test_name)

    @property
    def is_synthetic(self) -> bool:
        return self.dataset.synthetic or (isinstance(self.protocol, CrossDataset) and self.protocol.test.synthetic)


@dataclass(frozen=True, eq=False)
class Cell:
    """One method with one set of settings, on one partition of a dataset."""

    config: CellConfig
    partition: Partition
    code_version: str
    """A digest of the source that can change the result."""
    key: str
    """Two cells have the same key only if they give the same run, wherever their files lie."""
    method_key: str
    """A digest of the method, its settings, the files that they name, its seed and its code."""
    name: str = ""
    departures: dict[str, str] | None = None
    """The method's settings that differ from the shipped defaults. It is None for another tool's answers."""

    @property
    def folds(self) -> list[int | None]:
        """The index of each split, followed by None if the method is also refitted on everything."""
        folds: list[int | None] = list(range(len(self.partition.splits)))
        return [*folds, None] if self.config.refit else folds

    def training_key(self, fold: int | None) -> str | None:
        """Return a digest of a fold's training if cells with other test datasets can share it, and otherwise None."""
        if not isinstance(self.partition.protocol, CrossDataset) or self.is_pretrained:
            return None
        return fingerprint(self.method_key, self.partition.training_samples(fold))

    @property
    def is_pretrained(self) -> bool:
        return self.config.detector.modules == {"odexp.detectors.pretrained"}

    @property
    def headline_metric(self) -> str:
        """The metric that will rank this cell, which is known before it runs."""
        outlines = "disc" in getattr(self.config.detector.build(), "finds", ["disc"])
        has_overlaps = outlines and any(sample.truth.disc is not None for sample in self.partition.held_out)
        return scoring.headline_metric(["aol"] if has_overlaps else [])


@dataclass(eq=False)
class CellBuilder:
    """Build cells from their configs. Each dataset is loaded once, and each partition is made once."""

    _datasets: dict[str, Dataset] = field(default_factory=dict)
    _code_versions: dict[frozenset[str], str] = field(default_factory=dict)
    _partitions: dict[tuple[object, ...], Partition] = field(default_factory=dict)

    def build(self, config: CellConfig, name: str = "", departures: dict[str, str] | None = None) -> Cell:
        partition = self.partition(config)
        for module in config.imports:
            import_user_module(module)
        of_method = {module for spec in config.detector.walk() for module in spec.modules}
        modules = frozenset({scoring.__name__, *config.imports, *of_method})
        if modules not in self._code_versions:
            self._code_versions[modules] = fingerprint([code_fingerprint(module) for module in sorted(modules)])
        code_version = self._code_versions[modules]
        method = config.detector.node
        method_key = fingerprint(method, named_files(method), config.seed, code_version)
        options = (config.budget["name"], config.save_predictions, config.refit, config.timed_photographs)
        key = fingerprint(method_key, options, partition.fingerprint)
        return Cell(config, partition, code_version, key, method_key, name, departures)

    def partition(self, config: CellConfig) -> Partition:
        identity = (config.dataset.text, config.protocol.text, config.seed, *config.search_stage.items())
        if identity not in self._partitions:
            dataset = config.dataset.build(self._datasets)
            protocol = config.protocol.build(self._datasets).resolve(dataset)
            splits = protocol.splits(dataset, config.seed)
            if config.search_stage:  # The winner is scored on the first split, and trials on its training side.
                splits = splits[:1]
            if inner_folds := config.search_stage.get("inner_folds"):
                training_side = Dataset(f"the training side of {dataset.name}", splits[0].train)
                splits = KFold(folds=inner_folds).splits(training_side, config.seed)
            self._partitions[identity] = Partition(dataset, protocol, splits, fingerprint(splits), config.test_name)
        return self._partitions[identity]
