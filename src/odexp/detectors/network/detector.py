"""The network as a detector like any other."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Annotated, Literal, Self

import numpy as np
from annotated_types import Ge, Le, Len

from odexp.core.errors import NotInstalled
from odexp.core.estimator import Count, Positive, Seed
from odexp.datasets.sample import Sample
from odexp.detectors.base import Detector
from odexp.detectors.detection import Detection
from odexp.detectors.network import inference, inputs
from odexp.detectors.network.inference import Outline, Spot
from odexp.detectors.network.inputs import FieldMap
from odexp.imaging import shapes
from odexp.imaging.field import find_field
from odexp.imaging.frames import View
from odexp.imaging.photograph import Photograph

Widths = Annotated[Sequence[Annotated[int, Ge(4)]], Len(3, 5)]

_DECODED_WIDTH = 800
"""Enough pixels across a photograph for a typical disc's crop; a smaller disc is decoded again."""
_WELL_PLACED = 0.1
"""A crop whose centre and radius were right to this fraction of the radius gains nothing from a second look."""


@dataclass(kw_only=True, eq=False)
class Network(Detector):
    """A finder looks at the whole field for disc and fovea; an outliner then looks at the disc's crop.

    It learns what its training samples have labels for, and gives no outline, cup or fovea if none had one.
    """

    finder_steps: Count = 300
    outliner_steps: Annotated[int, Ge(0)] = 300
    finder_widths: Widths = (16, 32, 48, 64, 96)
    outliner_widths: Widths = (16, 48, 64, 96, 128)
    batch_size: Annotated[int, Ge(2)] = 16
    learning_rate: Positive = 0.006
    weight_decay: Annotated[float, Ge(0)] = 0.1
    boundary_weight: Annotated[float, Ge(0)] = 0.5
    min_presence: Annotated[float, Ge(0), Le(1)] = 0.5
    bfloat16: bool = False
    device: Literal["cpu", "cuda", "mps"] = "cpu"
    threads: Count = 1
    random_state: Seed = 0

    def check(self) -> None:
        if not (find_spec("torch") and find_spec("onnx")):
            raise NotInstalled('Training the network needs PyTorch. In a clone of odexp: pip install ".[train]"')

    @property
    def finds(self) -> tuple[str, ...]:  # type: ignore[override]
        return self.finds_

    def fit(self, samples: Sequence[Sample]) -> Self:
        self.check()
        from odexp.detectors.network.training import Recipe, train_finder, train_outliner

        learnable = ("disc", "cup", "fovea") if self.outliner_steps else ("fovea",)
        self.finds_ = tuple(part for part in learnable if any(getattr(s.truth, part) is not None for s in samples))
        optimiser = (self.batch_size, self.learning_rate, self.weight_decay)
        common = (*optimiser, self.bfloat16, self.device, self.threads, self.random_state)
        self.finder_, loss = train_finder(samples, Recipe(self.finder_steps, tuple(self.finder_widths), *common))
        self.curves_: dict[str, float | list[float]] = {"finder_loss": loss}
        if "disc" in self.finds_:
            recipe = Recipe(self.outliner_steps, tuple(self.outliner_widths), *common)
            self.outliner_, self.curves_["outliner_loss"] = train_outliner(samples, recipe, self.boundary_weight)
        return self

    def training_log(self) -> dict[str, float | list[float]]:
        return self.curves_

    def detect(self, sample: Sample) -> Detection:
        maps, spot, outline = self._look(sample.photograph)
        presence = _presence(spot, outline)
        if presence < self.min_presence:
            return Detection()
        disc = outline.disc if outline else None
        centre = spot.point if disc is None else shapes.centroid(disc)
        fovea = self._fovea(maps, spot)
        return Detection(
            centre=centre,
            disc=disc,
            cup=outline.cup if outline and "cup" in self.finds_ else None,
            fovea=fovea,
            eye=_eye(centre, fovea, spot) if "fovea" in self.finds_ else None,
            confidence=presence * (outline.expected_dice if outline else 1),
            window=outline.crop.frame if outline else None,
        )

    def stages(self, sample: Sample) -> dict[str, np.ndarray]:
        maps, _, outline = self._look(sample.photograph)
        stages = {f"{p.name.lower()} belief": inference.belief_map(maps, p) for p in (FieldMap.DISC, FieldMap.FOVEA)}
        if outline:
            stages |= {"crop": outline.crop.pixels, "disc": outline.beliefs[0], "cup": outline.beliefs[1]}
        return stages

    def _look(self, photograph: Photograph) -> tuple[View, Spot, Outline | None]:
        decoded = photograph.decode(max(photograph.size) / _DECODED_WIDTH)
        field = find_field(decoded)
        decoded = _fine_enough(photograph, decoded, field.frame.step * max(field.frame.size) / inputs.FIELD_SIDE)
        maps = inference.survey(self.finder_, decoded, field)
        best, runner_up = inference.spots(maps, FieldMap.DISC, 2)
        if "disc" not in self.finds_ or best.belief < 0.01:
            return maps, best, None
        decoded = _fine_enough(photograph, decoded, inference.crop_step(best.radius))
        rivals = [best, runner_up] if runner_up.belief > 0.05 * best.belief else [best]
        looks = [(spot, inference.outline(self.outliner_, decoded, spot.point, spot.radius)) for spot in rivals]
        spot, outline = max(looks, key=lambda look: _presence(*look))
        if outline.disc is not None:
            centre, radius = shapes.centroid(outline.disc), shapes.equivalent_radius(outline.disc)
            if max(math.dist(centre, spot.point), abs(radius - spot.radius)) > _WELL_PLACED * radius:
                outline = inference.outline(self.outliner_, decoded, centre, max(radius, spot.radius / 2))
        return maps, spot, outline

    def _fovea(self, maps: View, disc: Spot) -> shapes.Point | None:
        if "fovea" not in self.finds_:
            return None
        (spot,) = inference.spots(maps, FieldMap.FOVEA, 1)
        in_view = inference.belief_map(maps, FieldMap.FOVEA).sum() > 0.5
        return spot.point if in_view and math.dist(spot.point, disc.point) > 2 * disc.radius else None


def _fine_enough(photograph: Photograph, decoded: View, step: float) -> View:
    """Decode again only if that adds pixels which the networks would see."""
    return photograph.decode(step) if decoded.frame.step > max(1.5 * step, 1) else decoded


def _presence(spot: Spot, outline: Outline | None) -> float:
    """Both networks' odds of a disc, multiplied; neither may be so sure that the other's doubt counts for nothing."""
    if outline is None:
        return spot.belief
    if outline.disc is None:
        return 0.0
    finder, outliner = np.clip([spot.belief, outline.present], 1e-4, 0.99)
    return float(finder * outliner / (finder * outliner + (1 - finder) * (1 - outliner)))


def _eye(centre: shapes.Point, fovea: shapes.Point | None, spot: Spot) -> Literal["left", "right"] | None:
    """A left eye's fovea is to the right of its disc. With none in view, the disc's own look decides, if clear."""
    if fovea is not None:
        across, down = np.subtract(fovea, centre)
        return None if abs(across) < abs(down) else "left" if across > 0 else "right"
    return "left" if spot.fovea_is_right > 0.9 else "right" if spot.fovea_is_right < 0.1 else None
