"""Decide where in a photograph the two networks look, and which of their answers to believe."""

import math
from collections.abc import Sequence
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
_TILE = 0.25
"""The width of a tile over the field's."""
_FIELD_RADII = 14.0
"""A square this many disc radii wide shows about what an ordinary camera does."""
_SURE = 0.9
"""Both networks must be this sure of a disc for the search to end, and of a second disc for it to be reported."""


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
        if self.outline.quality:  # any bright blot looks like a disc that has lost its detail
            outliner = min(outliner, 0.5 + 0.6 * self.outline.quality.clarity)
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

    @property
    def radius(self) -> float:
        """The outline's radius, or else the finder's rougher one."""
        if self.outline is None or self.outline.disc is None:
            return self.spot.radius
        return shapes.equivalent_radius(self.outline.disc)

    @property
    def fovea(self) -> Point | None:
        """The fovea's place, or None if it is probably out of view."""
        (spot,) = inference.spots(self.maps, FieldMap.FOVEA, 1)
        in_view = inference.belief_map(self.maps, FieldMap.FOVEA).sum() > 0.5
        return spot.point if in_view and math.dist(spot.point, self.spot.point) > 2 * self.spot.radius else None


class Search:
    """The looks that a finder and an outliner take at one photograph."""

    def __init__(self, photograph: Photograph, finder: bytes, outliners: Sequence[bytes]) -> None:
        self.photograph, self.finder, self.outliners = photograph, finder, outliners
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
        tiles = [box.point_in_photograph(centre) for centre in product(columns, rows)]
        surveys = [self._survey(self.field, centre, _TILE * self.field_width) for centre in tiles]
        surveys.sort(key=lambda maps: -_disc_belief(maps))
        agreed = []
        for maps in surveys[:4]:
            if _disc_belief(maps) > 0.25 and (found := self._examine(maps)).presence > _SURE:
                # Many tiles give many chances of a false disc, so it must be clear, or be found in a wider look too.
                wider = self._survey(self.field, found.centre, _FIELD_RADII * found.radius)
                quality = found.outline.quality if found.outline else None
                if _disc_belief(wider) > 0.5 or (quality and quality.clarity > 0.7):
                    agreed.append(replace(found, maps=wider))
        return max(agreed, key=lambda sighting: sighting.presence, default=None)

    def second_disc(self, first: Sighting) -> Point | None:
        """Return the centre of another disc, in the same field of view or in one beside it."""
        cells, rest = first.maps.frame, first.maps.pixels.copy()
        distances = inference.distances_from(cells.from_photograph(first.centre), cells)
        rest[distances < max(3 * first.spot.radius / cells.step, 5), FieldMap.DISC] = -np.inf
        surveys = [View(rest, cells)]
        surveys += [self._survey(field, *_square(field.frame)) for field in self._other_fields()]
        for maps in surveys:
            if _disc_belief(maps) > _SURE:
                second = self._examine(maps)
                if second.is_sure and math.dist(second.centre, first.centre) > 3 * first.spot.radius:
                    return second.centre
        return None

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
        if not self.outliners or best.belief < 0.01:
            return Sighting(maps, best)
        self._decode_for(inference.crop_step(best.radius))
        rivals = [best, runner_up] if runner_up.belief > 0.05 * best.belief else [best]
        sightings = [Sighting(maps, spot, self._outline(spot, spot.point, spot.radius)) for spot in rivals]
        found = max(sightings, key=lambda sighting: sighting.presence)
        if found.outline and found.outline.disc is not None:
            spot, centre, radius = found.spot, found.centre, found.radius
            if max(math.dist(centre, spot.point), abs(radius - spot.radius)) > _WELL_PLACED * radius:
                return replace(found, outline=self._outline(spot, centre, max(radius, spot.radius / 2)))
        return found

    def _outline(self, spot: Spot, centre: Point, radius: float) -> Outline:
        return inference.outline(self.outliners, self.decoded, centre, radius, spot.fovea_is_right < 0.5)

    def _other_fields(self) -> list[Field]:
        """Return the fields where a second eye could be: beside this field, or in each half of it if it is long."""
        whole, box = self.decoded.frame, self.field.frame
        corners = whole.from_photograph(box.to_photograph(np.array([(0, 0), box.size]) - 0.5)) + 0.5
        (left, top), (right, bottom) = corners.round().astype(int).clip(0, whole.size).tolist()
        width, height = whole.size
        parts = [(0, 0, left, height), (right, 0, width, height), (0, 0, width, top), (0, bottom, width, height)]
        if box.width > 1.6 * box.height:
            parts += [(left, top, (left + right) // 2, bottom), ((left + right) // 2, top, right, bottom)]
        if box.height > 1.4 * box.width:
            parts += [(left, top, right, (top + bottom) // 2), (left, (top + bottom) // 2, right, bottom)]
        fields = []
        for x, y, end_x, end_y in parts:
            part = self.decoded.pixels[y:end_y, x:end_x]
            if min(part.shape[:2]) > 0.6 * min(right - left, bottom - top) and np.ptp(part[::8, ::8]) > 30:
                fields.append(find_field(View(part, whole.window(x, y, end_x - x, end_y - y))))
        return fields


def _disc_belief(maps: View) -> float:
    return float(inference.belief_map(maps, FieldMap.DISC).sum())


def _square(box: Frame) -> tuple[Point, float]:
    """Return the centre and the width of the square around a frame, in the photograph's pixels."""
    return box.point_in_photograph((np.array(box.size) - 1) / 2), box.step * max(box.size)
