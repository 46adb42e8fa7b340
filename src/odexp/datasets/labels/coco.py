"""Read and write COCO's JSON, which has one file for many photographs."""

import json
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from odexp.datasets.labels.annotation import Annotation, Shape, ShapeNames, as_points, interpret, pixel_shape
from odexp.imaging import shapes
from odexp.imaging.pixels import check_size

_CATEGORY_IDS = {"disc": 1, "cup": 2}


def recognises(document: Any) -> bool:
    return isinstance(document, dict) and {"images", "annotations", "categories"} <= document.keys()


def decode(document: Any, path: Path, names: ShapeNames) -> list[Annotation]:
    categories = {category["id"]: str(category["name"]) for category in document["categories"]}
    if len({image["id"] for image in document["images"]}) < len(document["images"]):
        raise ValueError("two images have the same id")
    objects = defaultdict(list)
    for item in document["annotations"]:
        objects[item["image_id"]].append(item)
    annotations = []
    for image in document["images"]:
        name, width, height = str(image["file_name"]), image.get("width"), image.get("height")
        size = (int(width), int(height)) if width and height else None
        drawn = [(categories[item["category_id"]], partial(_shape, item, size)) for item in objects[image["id"]]]
        annotations.append(interpret(name, size, drawn, names, f"{path}, image {name!r}"))
    return annotations


def _shape(item: dict[str, Any], size: tuple[int, int] | None) -> Shape:
    segmentation = item.get("segmentation")
    if isinstance(segmentation, dict):
        return pixel_shape(_from_run_lengths(segmentation, size))
    if segmentation and any(segmentation):
        polygons = segmentation if isinstance(segmentation[0], list) else [segmentation]
        return Shape(polygons=[as_points(polygon) for polygon in polygons if polygon])
    corner, sides = as_points(item["bbox"])
    return Shape(points=np.array([corner, corner + sides]))


def _from_run_lengths(encoded: dict[str, Any], size: tuple[int, int] | None) -> np.ndarray:
    from pycocotools import mask

    height, width = map(int, encoded["size"])
    check_size(width, height)
    if size is not None and (width, height) != size:
        raise ValueError(f"a mask is {width} x {height}, but its image is {size[0]} x {size[1]}")
    if isinstance(encoded["counts"], list):
        if sum(encoded["counts"]) != width * height:
            raise ValueError("a mask's run lengths don't add up to its size")
        encoded = mask.frPyObjects(encoded, height, width)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # pycocotools calls NumPy in an outdated way.
        pixels = mask.decode(encoded)
    if np.count_nonzero(pixels) != mask.area(encoded):  # pycocotools leaves what short runs don't reach unset.
        raise ValueError("a mask's run lengths don't add up to its size")
    return pixels


def encode(annotations: Iterable[Annotation]) -> Iterator[bytes]:
    """Yield the pieces of one COCO file, in one pass that keeps no outline in memory. COCO has no place for a fovea."""
    categories = [{"id": number, "name": name, "supercategory": ""} for name, number in _CATEGORY_IDS.items()]
    yield f'{{"info": {{}}, "licenses": [], "categories": {json.dumps(categories)},\n"annotations": [\n'.encode()
    images, count = [], 0
    for image_id, annotation in enumerate(annotations, 1):
        width, height = annotation.size or (None, None)
        images.append(json.dumps({"id": image_id, "file_name": annotation.image, "width": width, "height": height}))
        for part, points in annotation.exported():
            if part in _CATEGORY_IDS:
                count += 1
                identity = {"id": count, "image_id": image_id, "category_id": _CATEGORY_IDS[part]}
                separator = "" if count == 1 else ",\n"
                yield (separator + json.dumps(identity | _geometry(np.array(points)))).encode()
    yield b'\n],\n"images": [\n' + ",\n".join(images).encode() + b"\n]}\n"


def _geometry(polygon: np.ndarray) -> dict[str, Any]:
    box = np.concatenate([polygon.min(axis=0), np.ptp(polygon, axis=0)]).round(3).tolist()
    area = round(shapes.area(polygon), 1)
    return {"segmentation": [polygon.ravel().tolist()], "area": area, "bbox": box, "iscrowd": 0}
