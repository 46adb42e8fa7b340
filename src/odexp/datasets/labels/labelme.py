"""Read and write LabelMe's JSON, which has a file for each photograph."""

import base64
import json
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from odexp.datasets.labels.annotation import Annotation, Shape, ShapeNames, as_points, interpret, pixel_shape
from odexp.imaging import shapes

_VERSION = "5.0.1"  # LabelMe warns of files from a later major version than its own.


def recognises(document: Any) -> bool:
    return isinstance(document, dict) and isinstance(document.get("shapes"), list)


def decode(document: Any, path: Path, names: ShapeNames) -> list[Annotation]:
    width, height = document.get("imageWidth"), document.get("imageHeight")
    size = (int(width), int(height)) if width and height else None
    drawn = [(str(shape["label"]), partial(_shape, shape)) for shape in document["shapes"]]
    return [interpret(str(document.get("imagePath") or ""), size, drawn, names, str(path))]


def _shape(shape: dict[str, Any]) -> Shape:
    points = as_points(shape["points"])
    match shape.get("shape_type") or "polygon":
        case "polygon" | "linestrip" | "points" if len(points) > 2:
            return Shape(polygons=[points])
        case "circle":
            centre, on_edge = points
            return Shape(polygons=[shapes.circle(centre, float(np.linalg.norm(on_edge - centre)))])
        case "mask":
            left, top = points[0].astype(int).tolist()
            picture = Image.open(BytesIO(base64.b64decode(shape["mask"])))
            return pixel_shape(np.asarray(picture.convert("L")), left, top)
        case "rectangle" | "point":
            return Shape(points=points)
        case kind:
            raise ValueError(f"{shape['label']} is a {kind} of {len(points)} points. Draw it as a polygon")


def encode(annotation: Annotation) -> bytes:
    """Return a LabelMe file. LabelMe takes a relative `annotation.image` as relative to that file."""
    width, height = annotation.size or (None, None)
    document: dict[str, Any] = {
        "version": _VERSION,
        "flags": {},
        "shapes": [
            {
                "label": part,
                "points": points,
                "group_id": None,
                "shape_type": "point" if part == "fovea" else "polygon",
                "flags": {},
            }
            for part, points in annotation.exported()
        ],
        "imagePath": annotation.image,
        "imageData": None,
        "imageHeight": height,
        "imageWidth": width,
    }
    return json.dumps(document).encode()
