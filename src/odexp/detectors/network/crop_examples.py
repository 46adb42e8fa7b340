"""Endless random training examples for the outliner, from photographs with a disc's outline and perhaps a cup's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np
from numpy.random import Generator

from odexp.core.parallel import thread_map
from odexp.datasets.sample import Sample
from odexp.detectors.network import inputs
from odexp.detectors.network.augmentation import (
    OWN_CAMERA_SHARE,
    add_lesions,
    generated_picture,
    keeps_its_camera,
    restyle,
)
from odexp.detectors.network.damage import clarity, spoil
from odexp.detectors.network.editing import edit
from odexp.detectors.network.scenes import SURROUND_RADII, Pose, Scene, chances_by_source, surround_of
from odexp.imaging import shapes
from odexp.imaging.frames import Frame

_SURROUND_SIDE = 272
_RADIUS = _SURROUND_SIDE / SURROUND_RADII
_MIDDLE = np.full(2, (_SURROUND_SIDE - 1) / 2)
_CUP_WARP = 0.4
"""The share of the examples with a cup in which it is shrunk or grown."""
_EXPERTS_CUP_WEIGHT = 1.5


@dataclass(frozen=True)
class Lessons:
    """What an outliner learns from: the samples, and how their labels are to be taken."""

    samples: Sequence[Sample]
    other_schools: Sequence[str] = ()
    """The sources whose cups are learnt in planes of their own, one for each."""
    disc_widths: Mapping[str, float] = field(default_factory=dict)
    """How much wider than the others some sources draw. That is undone in examples that look like another camera's."""
    teachers_cups: Sequence[int] = ()
    """The indices of the samples whose cup a teacher drew, and no expert."""
    own_camera_share: float = OWN_CAMERA_SHARE
    """The share of the examples that look nearly as they were taken."""


class CropExamples:
    """Crops around outlined discs, some of them damaged, and a few crops around other things."""

    def __init__(self, lessons: Lessons) -> None:
        samples = lessons.samples
        outlined = [index for index, sample in enumerate(samples) if sample.truth.disc is not None]
        self.outlined = [samples[index] for index in outlined]
        has_cup = np.array([sample.truth.cup is not None for sample in self.outlined])
        self.has_experts_cup = has_cup & ~np.isin(outlined, lessons.teachers_cups)
        self.surrounds = thread_map(_surround, self.outlined)
        weights = _rarity_of_cups(self.outlined) * np.where(self.has_experts_cup, _EXPERTS_CUP_WEIGHT, 1)
        self.chances = chances_by_source(self.outlined, weights)
        self.scenes = thread_map(Scene.of, samples[:: max(1, len(samples) // 300)])
        self.cup_planes = {source: len(inputs.CropMap) + index for index, source in enumerate(lessons.other_schools)}
        self.disc_widths, self.own_camera_share = lessons.disc_widths, lessons.own_camera_share

    def draw(self, rng: Generator) -> dict[str, np.ndarray]:
        """Return one example. Its `known` says whether it has a disc and a cup, and `flaw` is -1 if it is undamaged."""
        side, is_own_camera = inputs.CROP_SIDE, keeps_its_camera(rng, self.own_camera_share)
        if rng.random() < 0.06:
            distances = np.zeros((side // inputs.CROP_STRIDE,) * 2 + (2,), np.float32)
            rgb = restyle(self._without_disc(rng), rng, is_own_camera)
            if rng.random() < 0.15:  # or any damage would be a sign of a disc
                rgb, _ = spoil(rgb, rng, np.full(2, side / 2), side / inputs.CROP_RADII)
            return _example(rgb, rng, distances, known=(False, False))

        index = rng.choice(len(self.outlined), p=self.chances)
        sample, (pixels, source_distances) = self.outlined[index], self.surrounds[index]
        has_cup = sample.truth.cup is not None
        pose = Pose.as_located(rng, _SURROUND_SIDE, side)
        squeeze = rng.uniform(-0.8, 0.8) if has_cup and rng.random() < _CUP_WARP else 0.0
        original = _warp(pixels, pose, squeeze, 1)
        label_pose = pose if is_own_camera else pose.widened(self.disc_widths.get(sample.source, 1), _MIDDLE)
        distances = _warp(source_distances, label_pose, squeeze, inputs.CROP_STRIDE) / np.float32(label_pose.step)
        centre, radius = pose.place(_MIDDLE), _RADIUS / pose.step
        if rng.random() < 0.1:
            original = add_lesions(original, rng, centre, 1.1 * radius)
        rgb, flaw, fate = restyle(original, rng, is_own_camera), -1, rng.random()
        if fate < 0.18:
            rgb, flaw = spoil(rgb, rng, centre, radius)
        elif fate < 0.22:
            rgb, flaw = edit(rgb, rng, centre, radius)
        cup_plane = self.cup_planes.get(sample.source, inputs.CropMap.CUP)
        preserved = clarity(original, rgb, centre, radius)
        return _example(rgb, rng, distances, (True, has_cup), self.has_experts_cup[index], cup_plane, preserved, flaw)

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
    experts_cup: bool = False,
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
        "experts_cup": np.array(experts_cup, np.float32),
        "cup_plane": np.array(cup_plane, np.int64),
        "clarity": np.array(clarity, np.float32),
        "flaw": np.array(flaw, np.int64),
    }


def _rarity_of_cups(samples: Sequence[Sample]) -> np.ndarray:
    """Return weights, 1 on average, that favour the rare small and large cups."""
    weights, ratios = np.ones(len(samples)), {}
    for index, sample in enumerate(samples):
        if sample.truth.cup is not None and sample.truth.disc is not None:
            ratios[index] = np.ptp(sample.truth.cup[:, 1]) / np.ptp(sample.truth.disc[:, 1])
    if ratios:
        values = np.array(list(ratios.values()))
        counts, edges = np.histogram(values, bins=10, range=(0, 1))
        rarity = np.interp(values, edges[:-1] + 0.05, counts + 0.02 * len(values)) ** -0.35
        weights[list(ratios)] = rarity / rarity.mean()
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
    surround, truth = surround_of(sample, _SURROUND_SIDE), sample.truth
    distances = [_signed_distance(contour, surround.frame) for contour in (truth.disc, truth.cup)]
    return surround.pixels, np.dstack(distances)


def _signed_distance(contour: shapes.Contour | None, frame: Frame) -> np.ndarray:
    if contour is None:
        return np.zeros(frame.size, np.float32)
    fine = Frame(frame.left, frame.top, frame.step / 2, 2 * frame.width, 2 * frame.height)
    mask = shapes.rasterise(fine.from_photograph(contour), fine.size).astype(np.uint8)
    outside, inside = (cv2.distanceTransform(part, cv2.DIST_L2, 5) for part in (1 - mask, mask))
    return cv2.resize(outside - inside + (mask - np.float32(0.5)), frame.size, interpolation=cv2.INTER_AREA) / 2
