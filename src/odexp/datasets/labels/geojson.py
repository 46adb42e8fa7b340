"""Read and write GeoJSON as QuPath uses it: a file for each photograph, with coordinates in pixels."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from odexp.datasets.labels.annotation import Annotation, NamedShape, Shape, ShapeNames, as_points, interpret
from odexp.imaging import shapes
from odexp.imaging.drawing import ANSWER_COLOUR, CUP_COLOUR, LABEL_COLOUR

_COLOURS = {"disc": ANSWER_COLOUR, "cup": CUP_COLOUR, "fovea": LABEL_COLOUR}


def recognises(document: Any) -> bool:
    """Accept a collection, one feature, or the bare list of features that QuPath can also write."""
    items = document if isinstance(document, list) else [document]
    return all(isinstance(item, dict) and item.get("type") in ("Feature", "FeatureCollection") for item in items)


def decode(document: Any, path: Path, names: ShapeNames) -> list[Annotation]:
    """Return the file's annotation. GeoJSON names no photograph, so the file's own name stands for it."""
    drawn = [_named_shape(feature, names) for feature in _features(document) if feature.get("geometry")]
    return [interpret(path.stem, None, drawn, names, str(path))]


def _features(node: Any) -> Iterator[dict[str, Any]]:
    if isinstance(node, list):
        for item in node:
            yield from _features(item)
    elif node["type"] == "FeatureCollection":
        yield from _features(node["features"])
    else:
        yield node
        yield from _features((node.get("properties") or {}).get("childObjects", []))  # A cup may be a disc's child.


def _named_shape(feature: dict[str, Any], names: ShapeNames) -> NamedShape:
    properties = feature.get("properties") or {}
    classification = properties.get("classification")
    if isinstance(classification, dict):
        classification = classification.get("name") or " ".join(classification.get("names", ()))
    given = [classification, *(properties.get(key) for key in ("name", "label", "class"))]
    candidates = [str(name) for name in given if name not in (None, "")] or ["(no name)"]
    return next(filter(names.part, candidates), candidates[0]), partial(_shape, feature["geometry"])


def _shape(geometry: dict[str, Any]) -> Shape:
    """Decode a geometry. The first ring of a polygon is its outside, and the others are holes, which are filled."""
    coordinates = geometry.get("coordinates", [])
    match geometry["type"]:
        case "Polygon":
            rings = coordinates[:1]
        case "MultiPolygon":
            rings = [polygon[0] for polygon in coordinates]
        case "LineString" | "MultiPoint":
            rings = [coordinates]
        case "Point":
            rings = [[coordinates]]
        case kind:
            raise ValueError(f"a {kind} is not read. Draw the outline as a polygon")
    lines = [as_points([position[:2] for position in ring]) for ring in rings]
    return Shape(points=lines[0]) if sum(map(len, lines)) == 1 else Shape(polygons=lines)


def encode(annotation: Annotation) -> bytes:
    features = [
        {
            "type": "Feature",
            "geometry": {"type": "Point", "coordinates": points[0]} if part == "fovea" else _polygon(points),
            "properties": {"objectType": "annotation", "classification": {"name": part, "color": _COLOURS[part]}},
        }
        for part, points in annotation.exported()
    ]
    return json.dumps({"type": "FeatureCollection", "features": features}).encode()


def _polygon(points: list[list[float]]) -> dict[str, Any]:
    """Close the ring, and turn it in the direction that RFC 7946 asks for."""
    ring = points if shapes.signed_area(as_points(points)) > 0 else points[::-1]
    return {"type": "Polygon", "coordinates": [[*ring, ring[0]]]}
