"""What an annotation file says of one photograph, whatever its format.

Annotation tools put (0, 0) at the top left corner of the picture, and odexp puts it at the centre of the first pixel.
Shapes are in the tools' coordinates, and an `Annotation` is in odexp's.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from odexp.core.errors import InputError
from odexp.datasets.files import folded, words
from odexp.imaging import shapes
from odexp.imaging.frames import Frame, View
from odexp.imaging.masks import UnclearMask, one_outline
from odexp.imaging.pixels import check_size
from odexp.imaging.shapes import Contour, Point

Part = Literal["disc", "cup", "fovea"]

_SPELLINGS: dict[Part, str] = {
    "disc": "(optic|optical|od)?(dis[ck]|nervehead|nerve|rim)|od|onh|papill[ae]|neuroretinalrim",
    "cup": "(optic|optical|oc)?(dis[ck])?cup|oc|excavation",
    "fovea": "fovea|macula",
}
_IDLE_WORDS = {"the", "boundary", "border", "contour", "outline", "margin", "mask", "region", "centre", "center"}
_HALF_PIXEL = 0.5
_SPECK = 0.1  # A shape with less than this share of another's area is a slip of the hand.


class UnknownFormat(InputError):
    """A file holds no annotations of a kind that odexp reads."""


@dataclass(frozen=True, eq=False)
class Annotation:
    """One photograph's outlines, in its 0-based pixel centres. None means that nothing of that kind is drawn."""

    image: str
    """The photograph, as the file names it."""
    size: tuple[int, int] | None
    """The width and height of the picture that was drawn on, where the file gives them."""
    disc: Contour | None
    cup: Contour | None = None
    fovea: Point | None = None
    centre: Point | None = None
    """The disc's centre, where a point or a box marks it in place of an outline."""
    radius: float | None = None
    """Half the mean side of such a box."""
    other_names: frozenset[str] = frozenset()
    """The names of the shapes that were not understood."""
    where: str = ""
    """The file, and the place in it, for messages."""

    def require_size(self, size: tuple[int, int]) -> None:
        if self.size is not None and self.size != size:
            drawn, actual = ("{} x {}".format(*each) for each in (self.size, size))
            raise InputError(f"{self.where}: it was drawn on a picture of {drawn}, but the photograph is {actual}")

    def exported(self) -> Iterator[tuple[Part, list[list[float]]]]:
        """Yield the points of each part that is drawn, in the tools' coordinates. The fovea is a single point."""
        parts: dict[Part, ArrayLike | None] = {"disc": self.disc, "cup": self.cup, "fovea": self.fovea}
        for part, points in parts.items():
            if points is not None:
                yield part, (np.reshape(points, (-1, 2)) + _HALF_PIXEL).round(3).tolist()


@dataclass(frozen=True)
class ShapeNames:
    """What the user's files call the disc and the cup. None stands for the usual spellings."""

    disc: str | None = None
    cup: str | None = None

    def part(self, name: str) -> Part | None:
        """Return what a shape with this name shows.

        >>> ShapeNames().part("Optic_Disk"), ShapeNames().part("OC"), ShapeNames(disc="1").part("disc")
        ('disc', 'cup', None)
        """
        chosen: dict[Part, str | None] = {"disc": self.disc, "cup": self.cup, "fovea": None}
        for part, own in chosen.items():
            if own is not None and folded(own.strip()) == folded(name.strip()):
                return part
        plain = "".join(word for word in words(name) if word not in _IDLE_WORDS)
        return next((part for part in chosen if chosen[part] is None and re.fullmatch(_SPELLINGS[part], plain)), None)


@dataclass(frozen=True, eq=False)
class Shape:
    """One object that was drawn. It has either polygons, or pixels, or the points that span a box or mark a place."""

    polygons: Sequence[np.ndarray] = ()
    pixels: View | None = None
    points: np.ndarray | None = None


NamedShape = tuple[str, Callable[[], Shape]]
"""A shape's name, and the function that decodes it. Shapes of other things, such as vessels, are never decoded."""


def as_points(numbers: ArrayLike) -> np.ndarray:
    """Return (n, 2) finite points from any nesting of x, y pairs."""
    points = np.asarray(numbers, float).reshape(-1, 2)
    if not len(points) or not np.isfinite(points).all():
        raise ValueError("a shape has no points, or one that is not a number")
    return points


def pixel_shape(pixels: np.ndarray, left: int = 0, top: int = 0) -> Shape:
    """Return the shape of the true pixels of an array, whose first pixel lies at (`left`, `top`)."""
    rows, columns = np.flatnonzero(pixels.any(axis=1)), np.flatnonzero(pixels.any(axis=0))
    if not len(rows):
        return Shape()
    window = pixels[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1] > 0
    return Shape(pixels=View(window, Frame(left + int(columns[0]), top + int(rows[0]), 1, *window.shape[::-1])))


def interpret(
    image: str, size: tuple[int, int] | None, drawn: Sequence[NamedShape], names: ShapeNames, where: str
) -> Annotation:
    """Find the disc, the cup and the fovea among the shapes that were drawn on one photograph."""
    found: dict[Part | None, list[Shape]] = {"disc": [], "cup": [], "fovea": []}
    other_names = set()
    for name, decode in drawn:
        if part := names.part(name):
            found[part].append(decode())
        else:
            other_names.add(name)
    try:
        cup = _outline(found["cup"], "cup")
        disc = _outline(found["disc"], "disc", around=cup)
        fovea_outline = _outline(found["fovea"], "fovea")
        centre, radius = _place(found["disc"], "disc") if disc is None else (None, None)
        fovea = _place(found["fovea"], "fovea")[0] if fovea_outline is None else shapes.centroid(fovea_outline)
    except (UnclearMask, InputError) as cause:
        raise InputError(f"{where}: {cause}") from None
    return Annotation(image, size, disc, cup, fovea, centre, radius, frozenset(other_names), where)


def _outline(drawn: Sequence[Shape], part: Part, around: Contour | None = None) -> Contour | None:
    """Return the one outline of a part. A disc that was drawn as just its rim is completed with the cup."""
    regions = [region for region in map(_pieces, drawn) if region]
    if not regions:
        return None
    areas = [sum(map(_area, region)) for region in regions]
    if len(regions) > 1 and sorted(areas)[-2] > _SPECK * max(areas):
        raise InputError(f"{len(regions)} shapes are named as the {part}. Keep one")
    pieces = regions[int(np.argmax(areas))]
    first = pieces[0]
    polygon = first if len(pieces) == 1 and isinstance(first, np.ndarray) else None
    if polygon is not None and (around is None or shapes.contains(polygon, shapes.centroid(around))):
        return polygon
    if around is not None:
        pieces = [*pieces, around]
    return _outline_of_union(pieces)


def _pieces(shape: Shape) -> list[Contour | View]:
    """Return a shape's polygons and pixels in odexp's coordinates, without the polygons that have no area."""
    pieces: list[Contour | View] = []
    for polygon in shape.polygons:
        is_closed = np.array_equal(polygon[0], polygon[-1])
        if shapes.area(polygon) > 0:
            pieces.append((polygon[:-1] if is_closed else polygon) - _HALF_PIXEL)
    if shape.pixels is not None:
        pieces.append(shape.pixels)
    return pieces


def _area(piece: Contour | View) -> float:
    return float(np.count_nonzero(piece.pixels)) if isinstance(piece, View) else shapes.area(piece)


def _outline_of_union(pieces: Sequence[Contour | View]) -> Contour:
    extremes = [
        piece.frame.to_photograph(np.outer((0, 1), piece.frame.size)) if isinstance(piece, View) else piece
        for piece in pieces
    ]
    corner = np.floor(np.concatenate(extremes).min(axis=0)).astype(int)
    width, height = (np.ceil(np.concatenate(extremes).max(axis=0)).astype(int) - corner + 1).tolist()
    check_size(width, height)
    union = np.zeros((height, width), bool)
    for piece in pieces:
        if isinstance(piece, View):
            left, top = int(piece.frame.left - corner[0]), int(piece.frame.top - corner[1])
            union[top : top + piece.frame.height, left : left + piece.frame.width] |= piece.pixels
        else:
            union |= shapes.rasterise(piece - corner, (width, height))
    return one_outline(union) + corner


def _place(drawn: Sequence[Shape], part: Part) -> tuple[Point | None, float | None]:
    """Return the centre of a part that is marked with a point or a box, and the box's radius."""
    marks = [shape.points for shape in drawn if shape.points is not None]
    if not marks:
        return None, None
    if len(marks) > 1:
        raise InputError(f"{len(marks)} shapes are named as the {part}. Keep one")
    low, high = marks[0].min(axis=0), marks[0].max(axis=0)
    x, y = (low + high) / 2 - _HALF_PIXEL
    return (float(x), float(y)), float((high - low).mean() / 2) or None
