"""Score a detector's answers on held-out photographs, and sum the scores up."""

import copy
import statistics
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

import pandas as pd

from odexp.core.parallel import thread_map
from odexp.core.sharing import using_cache
from odexp.datasets.sample import Sample
from odexp.detectors.base import Detector
from odexp.detectors.detection import Detection
from odexp.detectors.segmenter import Segmenter
from odexp.evaluation.metrics import Scores, overlap_scores, score

IDENTITY_COLUMNS = ["image", "photograph", "source", "repeat", "fold"]


@dataclass(frozen=True, eq=False)
class Answer:
    detection: Detection
    scores: Scores


def judge(detection: Detection, sample: Sample, finds: Collection[str]) -> Answer:
    return Answer(detection, score(detection, sample.truth, sample.photograph.size, finds))


def answer_all(detector: Detector, samples: Sequence[Sample]) -> list[Answer]:
    def answer(sample: Sample) -> Answer:
        judged = judge(detector.detect(detector.as_input(sample)), sample, detector.finds)
        if isinstance(detector, Segmenter):
            judged.scores.update(_with_corrected_crop(detector, sample, judged))
        return judged

    return thread_map(answer, samples)


def _with_corrected_crop(segmenter: Segmenter, sample: Sample, answer: Answer) -> Scores:
    """Fan's protocol: where the locator missed the disc, the crop is placed on the labelled centre instead."""
    truth, detection = sample.truth, answer.detection
    if truth.disc is None:
        return {}
    missed = detection.located is None or not truth.in_disc(detection.located)
    if missed:
        detection = segmenter.outline(sample.photograph, truth.centre)
    scores = overlap_scores(detection.disc, truth.disc, sample.photograph.size, detection.window)
    return {f"corrected_{name}": value for name, value in scores.items()} | {"crop_failure_rate": float(missed)}


def seconds_per_photograph(detector: Detector, samples: Sequence[Sample]) -> float:
    """The median time from file to answer, with nothing shared from earlier work."""
    times = []
    with using_cache(None):
        for sample in samples:
            unseen = detector.as_input(Sample(copy.copy(sample.photograph), sample.labels))
            start = time.perf_counter()
            detector.detect(unseen)
            times.append(time.perf_counter() - start)
    return statistics.median(times)


def table_row(sample: Sample, answer: Answer, repeat: int, fold: int) -> dict[str, Any]:
    """`photograph` is the content's digest, which pairs rows across runs wherever the files lie."""
    name = "/".join(PurePath(sample.name).parts[-2:])
    identity = (name, sample.photograph.fingerprint, sample.source, repeat, fold)
    return dict(zip(IDENTITY_COLUMNS, identity, strict=True)) | answer.scores


def summarise(per_image: pd.DataFrame) -> Scores:
    """Each metric's mean over the photographs whose labels allow it, and its standard deviation as `_std`."""
    scores = per_image.drop(columns=IDENTITY_COLUMNS)
    return scores.mean().to_dict() | scores.std(ddof=0).add_suffix("_std").to_dict()


def headline_metric(names: Collection[str]) -> str:
    """The metric that best sums up a run which has these."""
    return next((name for name in ("aol", "classification_accuracy") if name in names), "detection_rate")
