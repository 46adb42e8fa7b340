"""Endless random training examples for the outliner, from photographs with a disc's outline and perhaps a cup's."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from odexp.core.parallel import thread_map
from odexp.datasets.sample import Labels, Sample
from odexp.detectors.network import inputs
from odexp.detectors.network.augmentation import add_lesions, generated_picture, restyle
from odexp.detectors.network.damage import clarity, spoil
from odexp.detectors.network.scenes import Pose, Scene, chances_by_source
from odexp.imaging import shapes
from odexp.imaging.frames import Frame

_SURROUND_SIDE, _SURROUND_RADII = 272, 6.0
_RADIUS = _SURROUND_SIDE / _SURROUND_RADII
_MIDDLE = np.full(2, (_SURROUND_SIDE - 1) / 2)
_CUP_WARP = 0.4
"""The share of the examples with a cup in which it is shrunk or grown."""
_CUP_WEIGHT = 1.5


class CropExamples:
    """Crops around outlined discs, some of them damaged, and a few crops around other things.

    The cups of the sources in `other_schools` are learnt in planes of their own, one for each.
    """

    def __init__(self, samples: Sequence[Sample], other_schools: Sequence[str] = ()) -> None:
        self.outlined = [sample for sample in samples if sample.truth.disc is not None]
        self.surrounds = thread_map(_surround, self.outlined)
        self.chances = chances_by_source(self.outlined, _cup_weights(self.outlined))
        self.scenes = thread_map(Scene.of, samples[:: max(1, len(samples) // 300)])
        self.cup_planes = {source: len(inputs.CropMap) + index for index, source in enumerate(other_schools)}

    def draw(self, rng: Generator) -> dict[str, np.ndarray]:
        """Return one example. Its `known` says whether it has a disc and a cup, and `flaw` is -1 if it is undamaged."""
        side = inputs.CROP_SIDE
        if rng.random() < 0.06:
            distances = np.zeros((side // inputs.CROP_STRIDE,) * 2 + (2,), np.float32)
            rgb = restyle(self._without_disc(rng), rng)
            if rng.random() < 0.15:  # or any damage would be a sign of a disc
                rgb, _ = spoil(rgb, rng, np.full(2, side / 2), side / inputs.CROP_RADII)
            return _example(rgb, rng, distances, known=(False, False))

        index = rng.choice(len(self.outlined), p=self.chances)
        sample, (pixels, source_distances) = self.outlined[index], self.surrounds[index]
        has_cup = sample.truth.cup is not None
        error = 2.2 if rng.random() < 0.25 else 1  # of the finder; a second pass is far better placed
        width = inputs.CROP_RADII * _RADIUS * np.exp(rng.normal(0, 0.1 * error))
        middle = _MIDDLE + rng.normal(0, 0.07 * error * _RADIUS, 2)
        pose = Pose.draw(rng, middle, width, side, np.pi if rng.random() < 0.15 else 0.3)
        squeeze = rng.uniform(-0.8, 0.8) if has_cup and rng.random() < _CUP_WARP else 0.0
        original = _warp(pixels, pose, squeeze, 1)
        distances = _warp(source_distances, pose, squeeze, inputs.CROP_STRIDE) / np.float32(pose.step)
        centre, radius = pose.place(_MIDDLE), _RADIUS / pose.step
        if rng.random() < 0.1:
            original = add_lesions(original, rng, centre, 1.1 * radius)
        rgb, flaw = restyle(original, rng), -1
        if rng.random() < 0.2:
            rgb, flaw = spoil(rgb, rng, centre, radius)
        cup_plane = self.cup_planes.get(sample.source, inputs.CropMap.CUP)
        return _example(rgb, rng, distances, (True, has_cup), cup_plane, clarity(original, rgb, centre, radius), flaw)

    def _without_disc(self, rng: Generator) -> np.ndarray:
        scene = self.scenes[rng.integers(len(self.scenes))]
        width = inputs.CROP_RADII * scene.radius * rng.uniform(0.5, 1.3)
        spot = scene.disc_free_spot(rng, width)
        if spot is None or rng.random() < 0.5:
            return generated_picture(rng, inputs.CROP_SIDE)
        pose = Pose.draw(rng, spot, width, inputs.CROP_SIDE, np.pi)
        return np.ascontiguousarray(pose.warp(scene.pixels, cv2.BORDER_CONSTANT)[..., :3])


def _example(
    rgb: np.ndarray,
    rng: Generator,
    distances: np.ndarray,
    known: tuple[bool, bool],
    cup_plane: int = inputs.CropMap.CUP,
    clarity: float = 0.0,
    flaw: int = -1,
) -> dict[str, np.ndarray]:
    if rng.random() < 0.12:
        _cut_edges(rgb, rng)
    return {
        "image": inputs.crop_input(rgb),
        "distances": distances.transpose(2, 0, 1),
        "known": np.array(known, np.float32),
        "cup_plane": np.array(cup_plane, np.int64),
        "clarity": np.array(clarity, np.float32),
        "flaw": np.array(flaw, np.int64),
    }


def _cup_weights(samples: Sequence[Sample]) -> np.ndarray:
    """Favour the photographs with cups, and among those the rare small and large cups."""
    weights, ratios = np.ones(len(samples)), {}
    for index, sample in enumerate(samples):
        if sample.truth.cup is not None and sample.truth.disc is not None:
            ratios[index] = np.ptp(sample.truth.cup[:, 1]) / np.ptp(sample.truth.disc[:, 1])
    if ratios:
        values = np.array(list(ratios.values()))
        counts, edges = np.histogram(values, bins=10, range=(0, 1))
        rarity = np.interp(values, edges[:-1] + 0.05, counts + 0.02 * len(values)) ** -0.35
        weights[list(ratios)] = _CUP_WEIGHT * rarity / rarity.mean()
    return weights


def _warp(source: np.ndarray, pose: Pose, squeeze: float, stride: int) -> np.ndarray:
    """Cut an example from a surround. A positive `squeeze` shrinks the cup within the disc, and a negative grows it."""
    steps = ((np.arange(pose.side // stride) + 0.5) * stride - 0.5).astype(np.float32)
    x, y = (a * steps + b * steps[:, None] + c - float(_MIDDLE[0]) for a, b, c in pose.matrix.tolist())
    stretch = np.exp(squeeze * np.maximum(1 - np.sqrt(x * x + y * y) / _RADIUS, 0))
    x, y = (offsets * stretch + float(_MIDDLE[0]) for offsets in (x, y))
    return cv2.remap(source, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)


def _cut_edges(rgb: np.ndarray, rng: Generator) -> None:
    """Blacken what a tight crop, or the rim of the field, would leave out."""
    margins = rng.integers(1, len(rgb) // 5, 4) * (rng.random(4) < 0.6)
    for turns, margin in enumerate(margins):
        np.rot90(rgb, turns)[:margin] = 0


def _surround(sample: Sample) -> tuple[np.ndarray, np.ndarray]:
    """Return the disc's surroundings, and each pixel's distance to the disc's and the cup's edge, negative inside."""
    truth: Labels = sample.truth
    frame = Frame.around(truth.centre, _SURROUND_RADII * truth.radius / _SURROUND_SIDE, _SURROUND_SIDE)
    pixels = sample.photograph.decode(frame.step * 1.3).resample(frame, cv2.BORDER_REFLECT).pixels
    return pixels, np.dstack([_signed_distance(contour, frame) for contour in (truth.disc, truth.cup)])


def _signed_distance(contour: shapes.Contour | None, frame: Frame) -> np.ndarray:
    if contour is None:
        return np.zeros(frame.size, np.float32)
    fine = Frame(frame.left, frame.top, frame.step / 2, 2 * frame.width, 2 * frame.height)
    mask = shapes.rasterise(fine.from_photograph(contour), fine.size).astype(np.uint8)
    outside, inside = (cv2.distanceTransform(part, cv2.DIST_L2, 5) for part in (1 - mask, mask))
    return cv2.resize(outside - inside + (mask - np.float32(0.5)), frame.size, interpolation=cv2.INTER_AREA) / 2
