"""Endless random training examples for the finder, from photographs with whatever labels they have."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from odexp.core.parallel import thread_map
from odexp.datasets.sample import Sample
from odexp.detectors.network import inputs
from odexp.detectors.network.augmentation import add_lesions, generated_picture, keeps_its_camera, restyle
from odexp.detectors.network.damage import spoil
from odexp.detectors.network.scenes import SCENE_WIDTH, Pose, Scene, chances_by_source


class FieldExamples:
    """Whole fields, close-ups, pairs of eyes and pictures without a disc."""

    def __init__(self, samples: Sequence[Sample]) -> None:
        self.scenes = thread_map(Scene.of, samples)
        self.chances = chances_by_source(samples, [1 if scene.fovea is None else 5 for scene in self.scenes])

    def draw(self, rng: Generator) -> dict[str, np.ndarray]:
        """Return one example. Its `disc` and `fovea` are maps that sum to 1, or to 0 if the point is not in view."""
        side, kind = inputs.FIELD_SIDE, rng.random()
        if kind < 0.07:
            return _example(generated_picture(rng, side), _aperture(rng, side), rng, fovea_known=True)
        if kind < 0.1:
            return self._two_eyes(rng)

        scene = self._scene(rng)
        centre, width = scene.size * (0.5 + rng.normal(0, 0.04, 2)), SCENE_WIDTH * np.exp(rng.normal(0, 0.1))
        aperture = np.ones((side, side), bool)
        if kind < 0.19:
            part = SCENE_WIDTH * rng.uniform(0.2, 0.7)
            if (spot := scene.disc_free_spot(rng, part)) is not None:
                centre, width, aperture = spot, part, _aperture(rng, side)
        elif kind < 0.33:
            width = min(scene.radius * np.exp(rng.uniform(np.log(2.3), np.log(11))), SCENE_WIDTH)
            centre = scene.centre + rng.uniform(-1, 1, 2) * rng.random() ** 0.5 * max(width / 2 - 0.5 * scene.radius, 0)
            aperture = _aperture(rng, side)
        elif kind < 0.39:
            width *= rng.uniform(1.2, 2.4)  # a wide-angle camera's small disc
        elif kind < 0.59 and scene.fovea is not None:
            width = 5.5 * scene.radius * np.exp(rng.normal(0, 0.12))  # a close-up of the macula
            centre = scene.fovea + rng.normal(0, 0.4 * scene.radius, 2)
        pose = Pose.draw(rng, centre, width, side, np.pi if rng.random() < 0.1 else 0.25)
        warped = pose.warp(scene.pixels, cv2.BORDER_CONSTANT)
        rgb, inside = np.ascontiguousarray(warped[..., :3]), (warped[..., 3] > 127) & aperture
        disc, radius = pose.place(scene.centre), scene.radius / pose.step
        if rng.random() < 0.25:
            rgb = add_lesions(rgb, rng, disc, radius)
        if rng.random() < 0.1 and _in_view(disc, inside):
            rgb, _ = spoil(rgb, rng, disc, radius)
        fovea = None if scene.fovea is None else pose.place(scene.fovea)
        # Labelled or not, a fovea is never this close to its disc.
        too_close = np.abs(disc - side / 2).max() + side / 2 < 3 * radius
        return _example(rgb, inside, rng, fovea is not None or too_close, [disc], radius, fovea)

    def _scene(self, rng: Generator) -> Scene:
        return self.scenes[rng.choice(len(self.scenes), p=self.chances)]

    def _two_eyes(self, rng: Generator) -> dict[str, np.ndarray]:
        apart = SCENE_WIDTH * np.array([0.5, 0] if rng.random() < 0.8 else [0, 0.5])
        first = Pose.draw(rng, apart, 2 * SCENE_WIDTH, inputs.FIELD_SIDE, 0.0).matrix
        views, discs, radii = [], [], []
        for shift in (0, -2 * apart):
            scene = self._scene(rng)
            pose = Pose(np.column_stack([first[:, :2], first[:, 2] + scene.size / 2 + shift]), inputs.FIELD_SIDE)
            views.append(pose.warp(scene.pixels, cv2.BORDER_CONSTANT))
            discs.append(pose.place(scene.centre))
            radii.append(scene.radius / pose.step)
        both = np.maximum(*views)
        inside = cv2.fillConvexPoly(np.zeros_like(both[..., 3]), cv2.convexHull(cv2.findNonZero(both[..., 3])), 1) > 0
        return _example(np.ascontiguousarray(both[..., :3]), inside, rng, False, discs, float(np.mean(radii)))


def _example(
    rgb: np.ndarray,
    inside: np.ndarray,
    rng: Generator,
    fovea_known: bool,
    discs: Sequence[np.ndarray] = (),
    radius: float = 1.0,
    fovea: np.ndarray | None = None,
) -> dict[str, np.ndarray]:
    across, down = (0.0, 0.0) if fovea is None else fovea - discs[0]
    return {
        "image": inputs.field_input(restyle(rgb, rng, keeps_its_camera(rng)), inside),
        "disc": _spot_map(discs, max(3.0, 0.2 * radius), inside),
        "fovea": _spot_map([] if fovea is None else [fovea], 3.0, inside),
        "fovea_known": np.array(fovea_known, np.float32),
        "log_radius": np.array(np.log(radius / (inputs.FIELD_SIDE / 10)), np.float32),
        "fovea_is_right": np.array(across > 0, np.float32),
        "side_known": np.array(abs(across) > abs(down), np.float32),
    }


def _aperture(rng: Generator, side: int) -> np.ndarray:
    """Return one of the shapes that cropped pictures have: square, oblong or round."""
    x = np.abs(np.arange(side) / side - 0.5)
    y = x[:, None]
    kind, half = rng.random(), rng.uniform(0.3, 0.5)
    if kind < 0.25:
        return np.hypot(x, y) < 0.5
    return np.broadcast_to(y < 1 if kind < 0.6 else y < half if kind < 0.9 else x < half, (side, side))


def _in_view(point: np.ndarray, inside: np.ndarray) -> bool:
    return bool(point.min() >= 0 and point.max() < len(inside) and inside[int(point[1]), int(point[0])])


def _spot_map(points: Sequence[np.ndarray], sigma: float, inside: np.ndarray) -> np.ndarray:
    """Return Gaussians over the finder's cells that sum to 1, or zeros if no point is in view."""
    cells = (np.arange(len(inside) // inputs.FIELD_STRIDE) + 0.5) * inputs.FIELD_STRIDE - 0.5
    spots = np.zeros((len(cells),) * 2)
    for point in points:
        if _in_view(point, inside):
            spots += np.outer(*(np.exp(-0.5 * ((cells - value) / sigma) ** 2) for value in point[::-1]))
    return (spots / max(spots.sum(), 1e-9)).astype(np.float32)
