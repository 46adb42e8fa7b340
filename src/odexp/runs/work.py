"""The worker's side: fit and score one fold of one cell, and return plain results. Workers never touch the stores."""

import hashlib
import io
import json
import os
import re
import time
import traceback
from dataclasses import dataclass, field
from functools import cache, lru_cache
from pathlib import Path

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from odexp.core import storage
from odexp.core.errors import InputError, NotApplicable, OdexpError
from odexp.core.fingerprint import code_fingerprint, fingerprint
from odexp.core.parallel import using_threads
from odexp.datasets.sample import Dataset
from odexp.evaluation.protocols import KFold, Split
from odexp.evaluation.scoring import Answer, answer_all, seconds_per_photograph
from odexp.runs import schema
from odexp.runs.cache import CacheSettings
from odexp.runs.config import Config


@dataclass(frozen=True)
class Task:
    config: Config
    key: str
    """The coordinator's `result_key`; a worker with other files or code would get another."""
    fold: int | None
    """None trains on everything and scores nothing."""
    cache: CacheSettings
    threads: int


@dataclass(frozen=True, eq=False)
class FoldResult:
    answers: list[Answer] = field(default_factory=list)
    model: bytes | None = None
    training_log: dict[str, list[float]] = field(default_factory=dict)
    timings: dict[str, float] = field(default_factory=dict)
    skipped: str | None = None
    failed: str | None = None
    traceback: str = ""


def splits_of(config: Config) -> list[Split]:
    """The protocol's splits. With `search_stage`, only its first: folds of the training side, or the split itself."""
    dataset = schema.build(config["dataset"])
    splits = _splits(json.dumps(config["protocol"]), dataset, config["seed"])
    if "search_stage" not in config:
        return splits
    inner_folds = config["search_stage"]["inner_folds"]
    return _inner_splits(splits[0], dataset.name, inner_folds, config["seed"]) if inner_folds else splits[:1]


@lru_cache(maxsize=16)
def _splits(protocol: str, dataset: Dataset, seed: int) -> list[Split]:
    return schema.build(json.loads(protocol)).splits(dataset, seed)


@lru_cache(maxsize=4)
def _inner_splits(outer: Split, name: str, folds: int, seed: int) -> list[Split]:
    return KFold(folds=folds).splits(Dataset(f"the training side of {name}", outer.train), seed)


def data_fingerprint(config: Config) -> str:
    """A digest of the photographs, their labels and how they are split."""
    return fingerprint(splits_of(config))


def code_version(config: Config) -> str:
    """A digest of the source that can change this config's result."""
    modules = schema.modules_of(config["detector"]) | {answer_all.__module__}
    return fingerprint([code_fingerprint(module) for module in sorted(modules)])


def result_key(config: Config) -> str:
    """Equal for two configs only if they give the same run, wherever their files lie."""
    options = {key: config[key] for key in ("detector", "seed", "save_predictions", "refit", "timed_photographs")}
    files = _named_files(config["detector"])
    return fingerprint(options, files, config["budget"]["name"], data_fingerprint(config), code_version(config))


def _named_files(node: object) -> object:
    """Digests of the files, such as weights, that a detector's settings name."""
    if isinstance(node, dict):
        return [_named_files(value) for value in node.values()]
    if isinstance(node, str) and Path(node).is_absolute() and Path(node).is_file():
        with Path(node).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    return None


@cache
def _hold_libraries_to_one_thread() -> None:
    """Cores are shared out by task, and sums then round the same way on any number of them."""
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ[variable] = "1"  # for the libraries that are not loaded yet
    threadpool_limits(1)
    cv2.setNumThreads(1)


def run_task(task: Task) -> FoldResult:
    _hold_libraries_to_one_thread()
    task.cache.install()
    try:
        with using_threads(task.threads):
            return _fit_and_score(task)
    except NotApplicable as reason:
        return FoldResult(skipped=str(reason))
    except (Exception, SystemExit) as error:
        return FoldResult(failed=describe(error), traceback=traceback.format_exc())


def describe(error: BaseException) -> str:
    return str(error) if isinstance(error, OdexpError) else f"{type(error).__name__}: {error}"


def _fit_and_score(task: Task) -> FoldResult:
    config = task.config
    if result_key(config) != task.key:
        schema.forget_datasets()  # a cluster's worker outlives a change of the files
        if result_key(config) != task.key:
            raise InputError("this worker's data, code or libraries differ from those that the run started with")
    split = None if task.fold is None else splits_of(config)[task.fold]
    train, test = (split.train, split.test) if split else (schema.build(config["dataset"]).samples, ())

    detector = schema.build(config["detector"])
    start = time.perf_counter()
    detector.fit(train)
    fitted = time.perf_counter()
    answers = answer_all(detector, test)
    timings = {"fit_seconds": fitted - start, "predict_seconds": time.perf_counter() - fitted}
    if task.fold == 0 and config["timed_photographs"]:
        timings["seconds_per_photograph"] = seconds_per_photograph(detector, test[: config["timed_photographs"]])

    model = io.BytesIO()
    if task.fold == (None if config["refit"] else 0):
        storage.save(detector, model, compress=True)
    # MLflow takes plain numbers, under names without punctuation.
    log = {re.sub(r"\W+", "_", name): np.ravel(v).astype(float).tolist() for name, v in detector.training_log().items()}
    return FoldResult(answers, model.getvalue() or None, log, timings)
