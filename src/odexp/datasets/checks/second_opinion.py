"""Compare a dataset's labels with a trained model's answers, which shows labels that were turned or mirrored."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from odexp.datasets.sample import Sample
from odexp.imaging.shapes import Point

MAX_COMPARED = 200

# Each mistake, with where it puts a point of a picture whose last pixel is at (right, bottom).
_MISTAKES: dict[str, Callable[[float, float, float, float], Point]] = {
    "x and y are swapped": lambda x, y, right, bottom: (y, x),
    "the labels are turned by 180 degrees": lambda x, y, right, bottom: (right - x, bottom - y),
    "the labels are mirrored left to right": lambda x, y, right, bottom: (right - x, y),
    "the labels are upside down": lambda x, y, right, bottom: (x, bottom - y),
    "the labels are turned clockwise": lambda x, y, right, bottom: (bottom - y, x),
    "the labels are turned anticlockwise": lambda x, y, right, bottom: (y, right - x),
}
# These distances are in disc radii. A model and an expert usually agree to a tenth of one.
_AGREEING, _APART, _ELSEWHERE = 0.3, 0.5, 1.0


@dataclass(frozen=True)
class SecondOpinion:
    n_compared: int
    doubts: dict[Sample, str]
    """The samples whose disc the model finds somewhere else."""
    mistake: str | None
    """A sentence on the one mistake that explains many of these, if there is one."""


def second_opinion(samples: Sequence[Sample], locate: Callable[[list[Sample]], list[Point | None]]) -> SecondOpinion:
    """Ask `locate` for the disc's centre in an even spread of up to `MAX_COMPARED` samples."""
    spread = [samples[i] for i in np.linspace(0, len(samples) - 1, min(len(samples), MAX_COMPARED), dtype=int)]
    found = {sample: centre for sample, centre in zip(spread, locate(spread), strict=True) if centre is not None}
    distances = {sample: _radii_from_label(centre, sample) for sample, centre in found.items()}
    apart = {sample: found[sample] for sample, distance in distances.items() if distance > _APART}
    explained = {name: _explained_by(name, apart) for name in _MISTAKES}
    likeliest = max(explained, key=lambda name: (len(explained[name]), -sum(explained[name].values())))

    doubts = {
        sample: f"the shipped model finds the disc {distance:.1f} radii away"
        for sample, distance in distances.items()
        if distance > _ELSEWHERE or sample in explained[likeliest]
    }
    for sample in explained[likeliest]:
        doubts[sample] += f", as if {likeliest}"
    count = len(explained[likeliest])
    is_systematic = count > 0 and count >= max(min(len(found), 2), len(found) / 10)
    mistake = f"It looks as if {likeliest} in {count} of the {len(spread)} photographs that were compared."
    return SecondOpinion(len(spread), doubts, mistake if is_systematic else None)


def _radii_from_label(point: Point, sample: Sample) -> float:
    return math.dist(point, sample.truth.centre) / max(sample.truth.radius, 1)


def _explained_by(mistake: str, centres: dict[Sample, Point]) -> dict[Sample, float]:
    """Return the samples whose label lies where the mistake would put the model's centre, and how near it lies."""
    explained = {}
    for sample, (x, y) in centres.items():
        width, height = sample.photograph.size
        distance = _radii_from_label(_MISTAKES[mistake](x, y, width - 1, height - 1), sample)
        if distance < _AGREEING:
            explained[sample] = distance
    return explained
