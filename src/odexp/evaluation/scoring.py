"""Score a detector on held-out photographs, and sum the scores up."""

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
class ScoredDetection:
    detection: Detection
    scores: Scores


def score_detection(detection: Detection, sample: Sample, finds: Collection[str]) -> ScoredDetection:
    return ScoredDetection(detection, score(detection, sample.truth, sample.photograph.size, finds))


def detect_and_score(detector: Detector, samples: Sequence[Sample]) -> list[ScoredDetection]:
    def one(sample: Sample) -> ScoredDetection:
        scored = score_detection(detector.detect(detector.as_input(sample)), sample, detector.finds)
        if isinstance(detector, Segmenter) and sample.truth.disc is not None:
            scored.scores.update(_with_corrected_crop(detector, sample, scored.detection))
        return scored

    return thread_map(one, samples)


def _with_corrected_crop(segmenter: Segmenter, sample: Sample, detection: Detection) -> Scores:
    """Score by Fan's protocol: where the locator has missed the disc, the crop is placed on the labelled centre."""
    truth = sample.truth
    assert truth.disc is not None
    missed = detection.located is None or not truth.in_disc(detection.located)
    if missed:
        detection = segmenter.outline(sample.photograph, truth.centre)
    scores = overlap_scores(detection.region("disc"), truth.disc, sample.photograph.size, detection.window)
    return {f"corrected_{name}": value for name, value in scores.items()} | {"crop_failure_rate": float(missed)}


def seconds_per_photograph(detector: Detector, samples: Sequence[Sample]) -> float:
    """Return the median time from file to answer, with nothing shared from earlier work."""
    times = []
    with using_cache(None):
        for sample in samples:
            unseen = detector.as_input(Sample(copy.copy(sample.photograph), sample.labels))
            start = time.perf_counter()
            detector.detect(unseen)
            times.append(time.perf_counter() - start)
    return statistics.median(times)


def table_row(sample: Sample, scored: ScoredDetection, repeat: int, fold: int) -> dict[str, Any]:
    """Return a row of per_image.csv. `photograph` is a digest of the content, which pairs rows across runs."""
    name = "/".join(PurePath(sample.name).parts[-2:])
    identity = (name, sample.photograph.fingerprint, sample.source, repeat, fold)
    return dict(zip(IDENTITY_COLUMNS, identity, strict=True)) | scored.scores


def summarise(per_image: pd.DataFrame) -> Scores:
    """Return each metric's mean over the photographs whose labels allow it, and its standard deviation as `_std`."""
    scores = per_image.drop(columns=IDENTITY_COLUMNS)
    return scores.mean().to_dict() | scores.std(ddof=0).add_suffix("_std").to_dict()


def headline_metric(names: Collection[str]) -> str:
    """Choose, from a run's metrics, the one that ranks it. A miss counts in both."""
    return "aol" if "aol" in names else "detection_rate"
