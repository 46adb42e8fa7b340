"""Score a detector on held-out photographs, and sum the scores up."""

import copy
import statistics
import time
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

import pandas as pd

from odexp.core.fingerprint import fingerprint
from odexp.core.parallel import thread_map
from odexp.core.sharing import using_cache
from odexp.datasets.duplicates import related_groups
from odexp.datasets.sample import Sample
from odexp.detectors.base import Detector
from odexp.detectors.detection import Detection
from odexp.detectors.segmenter import Segmenter
from odexp.evaluation import estimates
from odexp.evaluation.metrics import Scores, overlap_scores, rater_agreement, score

IDENTITY_COLUMNS = ["image", "photograph", "source", "repeat", "fold", "patient", "labels", "seen", "glaucoma"]
RATIO_COLUMNS = ["vcdr", "vcdr_truth"]


@dataclass(frozen=True, eq=False)
class ScoredDetection:
    detection: Detection
    scores: Scores
    seen: bool | None = None
    """Whether the model was trained on this photograph or a copy. None means that this is not known."""


def score_detection(detection: Detection, sample: Sample, finds: Collection[str], seen: bool | None) -> ScoredDetection:
    return ScoredDetection(detection, score(detection, sample.truth, sample.photograph.size, finds), seen)


def detect_and_score(detector: Detector, samples: Sequence[Sample]) -> list[ScoredDetection]:
    seen = dict(zip(samples, detector.training_record().has_seen([s.photograph for s in samples]), strict=True))

    def one(sample: Sample) -> ScoredDetection:
        scored = score_detection(detector.detect(detector.as_input(sample)), sample, detector.finds, seen[sample])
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


def describe_samples(samples: Sequence[Sample], dataset: str) -> dict[Sample, dict[str, Any]]:
    """Return the columns of per_image.csv that no method changes. `dataset` is the source outside a mixture.

    `photograph` and `labels` are digests, which pair rows across runs. `patient` is the lowest digest in a group of
    related photographs, so it gives no one's identity away.
    """
    digests = pd.Series([sample.photograph.fingerprint for sample in samples])
    patients = digests.groupby(related_groups(samples)).transform("min")
    return {
        sample: {
            "image": "/".join(PurePath(sample.name).parts[-2:]),
            "photograph": digest,
            "source": sample.source or dataset,
            "patient": patient,
            "labels": fingerprint(vars(sample.truth))[:12],
            "glaucoma": sample.glaucoma,
            **rater_agreement(sample.truth, sample.photograph.size),
        }
        for sample, digest, patient in zip(samples, digests, patients, strict=True)
    }


def per_image_table(rows: Iterable[tuple[dict[str, Any], ScoredDetection, int, int]]) -> pd.DataFrame:
    """Return per_image.csv, from each held-out sample's description, scored detection, repeat and fold."""
    table = pd.DataFrame(
        dict.fromkeys(IDENTITY_COLUMNS) | about | {"repeat": repeat, "fold": fold, "seen": scored.seen} | scored.scores
        for about, scored, repeat, fold in rows
    )
    return table.astype({"seen": float, "glaucoma": float})


def metric_columns(per_image: pd.DataFrame) -> pd.DataFrame:
    return per_image.drop(columns=IDENTITY_COLUMNS + RATIO_COLUMNS, errors="ignore")


def summarise(per_image: pd.DataFrame) -> Scores:
    """Return each metric's mean over the photographs whose labels allow it, and its standard deviation as `_std`."""
    scores = metric_columns(per_image)
    summary = scores.mean().to_dict() | scores.std(ddof=0).add_suffix("_std").to_dict()
    if "vcdr" in per_image and estimates.has_metric(per_image, estimates.AUC):
        summary[estimates.AUC] = estimates.value(per_image, estimates.AUC)
    return summary


def count_seen(per_image: pd.DataFrame) -> int | None:
    """Count the photographs that the model is known to have been trained on. It is None if nothing is known."""
    if "seen" not in per_image or per_image["seen"].isna().all():
        return None
    return per_image["photograph"][per_image["seen"] == 1].nunique()


def seen_warning(per_image: pd.DataFrame) -> str:
    """Return what must be said with the scores of these rows, which is nothing if no photograph was trained on."""
    if not (count := count_seen(per_image)):
        return ""
    return f"{count} of {per_image['photograph'].nunique()} photographs were in the model's training"


def headline_metric(names: Collection[str]) -> str:
    """Choose, from a run's metrics, the one that ranks it. A miss counts in both."""
    return "aol" if "aol" in names else "detection_rate"
