"""Decide where in a photograph the two networks look, and which of their answers to believe."""

import math
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from odexp.detectors.network import inference, inputs
from odexp.detectors.network.inference import Outline, Spot
from odexp.detectors.network.inputs import FieldMap
from odexp.imaging import shapes
from odexp.imaging.field import Field, find_field
from odexp.imaging.frames import Frame, View
from odexp.imaging.photograph import Photograph
from odexp.imaging.shapes import Point

_DECODED_WIDTH = 800
"""Enough pixels across a photograph for a typical disc's crop; a smaller disc is decoded again."""
_WELL_PLACED = 0.1
"""A crop whose centre and radius were right to this fraction of the radius gains nothing from a second look."""
_TILE = 0.36
"""The width of a tile over the field's."""
_FIELD_RADII = 14.0
"""A square this many disc radii wide shows about what an ordinary camera does."""
_SURE = 0.9
"""How sure each network must be of a disc that the first look did not propose."""


@dataclass(frozen=True, eq=False)
class Sighting:
    """A possible disc: the finder's maps and its spot on them, and the outliner's answer there, if it was asked."""

    maps: View
    spot: Spot
    outline: Outline | None = None

    @property
    def presence(self) -> float:
        """The probability of a disc. Neither network may be so sure that the other's doubt counts for nothing."""
        if self.outline is None:
            return self.spot.belief
        if self.outline.disc is None:
            return 0.0
        finder, outliner = np.clip([self.spot.belief, self.outline.present], 1e-4, 0.99)
        return float(finder * outliner / (finder * outliner + (1 - finder) * (1 - outliner)))

    @property
    def is_sure(self) -> bool:
        """Whether both networks are sure of a disc."""
        return self.spot.belief > _SURE and (self.outline is None or self.outline.present > _SURE)

    @property
    def centre(self) -> Point:
        """The outline's centroid, or else the finder's point."""
        if self.outline is None or self.outline.disc is None:
            return self.spot.point
        return shapes.centroid(self.outline.disc)


class Search:
    """The looks that a finder and an outliner take at one photograph."""

    def __init__(self, photograph: Photograph, finder: bytes, outliner: bytes | None, both_views: bool) -> None:
        self.photograph, self.finder, self.outliner, self.both_views = photograph, finder, outliner, both_views
        self.decoded = photograph.decode(max(photograph.size) / _DECODED_WIDTH)
        self.field = find_field(self.decoded)
        _, self.field_width = _square(self.field.frame)

    def whole_field(self) -> Sighting:
        """Look for the disc in the whole field of view at once."""
        return self._examine(self._survey(self.field, *_square(self.field.frame)))

    def tiles(self) -> Sighting | None:
        """Look tile by tile for a disc that is too small to see in the whole field, as in a wide-field photograph."""
        box = self.field.frame
        tile = _TILE * max(box.size)
        columns, rows = (
            np.linspace(min(tile, side) / 2, side - min(tile, side) / 2, math.ceil(side / tile / 0.75)) - 0.5
            for side in box.size
        )
        spots = []
        for centre in product(columns, rows):
            maps = self._survey(self.field, box.point_in_photograph(centre), _TILE * self.field_width)
            spots += inference.spots(maps, FieldMap.DISC, 1)
        for spot in sorted(spots, key=lambda spot: -spot.belief)[:3]:
            if spot.belief > 0.5:
                sighting = self._examine(self._survey(self.field, spot.point, _FIELD_RADII * spot.radius))
                if sighting.is_sure:
                    return sighting
        return None

    def second_disc(self, first: Sighting) -> Point | None:
        """Return the centre of another disc, in the same field of view or in one beside it."""
        cells = np.stack(np.meshgrid(*map(np.arange, first.maps.frame.size)), axis=-1)
        distances = np.linalg.norm(first.maps.frame.to_photograph(cells) - first.centre, axis=-1)
        rest = first.maps.pixels.copy()
        rest[distances < max(3 * first.spot.radius, 5 * first.maps.frame.step), FieldMap.DISC] = -np.inf
        surveys = [View(rest, first.maps.frame)]
        surveys += [self._survey(field, *_square(field.frame)) for field in self._fields_beside()]
        for maps in surveys:
            if inference.belief_map(maps, FieldMap.DISC).sum() > _SURE:
                second = self._examine(maps)
                if second.is_sure and math.dist(second.centre, first.centre) > 3 * first.spot.radius:
                    return second.centre
        return None

    def fovea(self, disc: Sighting, look_closer: bool) -> Point | None:
        """Return the fovea's place, or None if it is probably out of view."""
        (spot,) = inference.spots(disc.maps, FieldMap.FOVEA, 1)
        in_view = inference.belief_map(disc.maps, FieldMap.FOVEA).sum() > 0.5
        if not in_view or math.dist(spot.point, disc.spot.point) <= 2 * disc.spot.radius:
            return None
        if look_closer:
            maps = self._survey(self.field, spot.point, inputs.FOVEA_RADII * disc.spot.radius)
            (closer,) = inference.spots(maps, FieldMap.FOVEA, 1)
            if math.dist(closer.point, spot.point) < disc.spot.radius:
                x, y = spot.point + 0.5 * closer.belief * np.subtract(closer.point, spot.point)
                return x, y
        return spot.point

    def _survey(self, field: Field, centre: Point, width: float) -> View:
        self._decode_for(width / inputs.FIELD_SIDE)
        return inference.survey(self.finder, self.decoded, field, centre, width)

    def _decode_for(self, step: float) -> None:
        """Decode again, but only if that adds pixels which the networks would see."""
        if self.decoded.frame.step > max(1.5 * step, 1):
            self.decoded = self.photograph.decode(step)

    def _examine(self, maps: View) -> Sighting:
        """Outline the likeliest disc on the finder's maps, again if the first crop was badly placed."""
        best, runner_up = inference.spots(maps, FieldMap.DISC, 2)
        if self.outliner is None or best.belief < 0.01:
            return Sighting(maps, best)
        self._decode_for(inference.crop_step(best.radius))
        rivals = [best, runner_up] if runner_up.belief > 0.05 * best.belief else [best]
        sightings = [Sighting(maps, spot, self._outline(spot, spot.point, spot.radius)) for spot in rivals]
        found = max(sightings, key=lambda sighting: sighting.presence)
        if found.outline and found.outline.disc is not None:
            spot, centre, radius = found.spot, found.centre, shapes.equivalent_radius(found.outline.disc)
            if max(math.dist(centre, spot.point), abs(radius - spot.radius)) > _WELL_PLACED * radius:
                return replace(found, outline=self._outline(spot, centre, max(radius, spot.radius / 2)))
        return found

    def _outline(self, spot: Spot, centre: Point, radius: float) -> Outline:
        assert self.outliner is not None
        # A single view is always that of a left eye, so that mirroring the photograph still changes no answer.
        mirrored = (False, True) if self.both_views else (spot.fovea_is_right < 0.5,)
        return inference.outline(self.outliner, self.decoded, centre, radius, mirrored)

    def _fields_beside(self) -> list[Field]:
        """Return the lit regions in any strip of the photograph that has room for a second field."""
        whole, box = self.decoded.frame, self.field.frame
        corners = whole.from_photograph(box.to_photograph(np.array([(0, 0), box.size]) - 0.5)) + 0.5
        (left, top), (right, bottom) = corners.round().astype(int).clip(0, whole.size).tolist()
        width, height = whole.size
        fields = []
        for x, y, end_x, end_y in (
            (0, 0, left, height),
            (right, 0, width, height),
            (0, 0, width, top),
            (0, bottom, width, height),
        ):
            strip = self.decoded.pixels[y:end_y, x:end_x]
            if min(strip.shape[:2]) > 0.6 * min(right - left, bottom - top) and np.ptp(strip[::8, ::8]) > 30:
                fields.append(find_field(View(strip, whole.window(x, y, end_x - x, end_y - y))))
        return fields


def _square(box: Frame) -> tuple[Point, float]:
    """Return the centre and the width of the square around a frame, in the photograph's pixels."""
    return box.point_in_photograph((np.array(box.size) - 1) / 2), box.step * max(box.size)
