"""Read the XML that CVAT exports as "CVAT for images 1.1", which has one file for many photographs."""

from functools import partial
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from odexp.datasets.labels.annotation import (
    Annotation,
    Shape,
    ShapeNames,
    UnknownFormat,
    as_points,
    interpret,
    pixel_shape,
)
from odexp.imaging import shapes
from odexp.imaging.pixels import check_size


def recognises(document: Any) -> bool:
    return isinstance(document, Element) and document.tag == "annotations"


def decode(document: Any, path: Path, names: ShapeNames) -> list[Annotation]:
    if document.find("image") is None and document.find("track") is not None:
        raise UnknownFormat(f'{path}: "CVAT for video" is not read. Export the task as "CVAT for images"')
    annotations = []
    for image in document.iterfind("image"):
        name, width, height = image.attrib["name"], image.get("width"), image.get("height")
        size = (int(width), int(height)) if width and height else None
        drawn = [(element.attrib["label"], partial(_shape, element)) for element in image if element.tag != "tag"]
        annotations.append(interpret(name, size, drawn, names, f"{path}, image {name!r}"))
    return annotations


def _shape(element: Element) -> Shape:
    def numbers(*keys: str) -> list[float]:
        return [float(element.attrib[key]) for key in keys]

    match element.tag:
        case "polygon" | "polyline" | "points":
            points = as_points([pair.split(",") for pair in element.attrib["points"].strip("; ").split(";")])
            return Shape(points=points) if len(points) == 1 else Shape(polygons=[points])
        case "ellipse":
            x, y, radius_x, radius_y = numbers("cx", "cy", "rx", "ry")
            clockwise = np.radians(float(element.get("rotation", 0)))
            return Shape(polygons=[as_points(shapes.ellipse((x, y), radius_x, radius_y, clockwise))])
        case "box":  # A rotation changes neither its centre nor its sides.
            return Shape(points=as_points(numbers("xtl", "ytl", "xbr", "ybr")))
        case "mask":
            left, top, width, height = map(int, numbers("left", "top", "width", "height"))
            check_size(width, height)
            runs = [int(run) for run in element.attrib["rle"].split(",")]
            if sum(runs) != width * height:
                raise ValueError("a mask's run lengths don't add up to its size")
            # The runs go row by row, and begin with the background.
            return pixel_shape(np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(height, width), left, top)
        case kind:
            raise ValueError(f"{element.get('label')} is a {kind}. Draw it as a polygon, an ellipse or a mask")
