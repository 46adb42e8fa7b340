"""Read an annotation file of any format, which is told by its content."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from odexp.core.errors import InputError
from odexp.datasets.labels import coco, cvat, geojson, labelme
from odexp.datasets.labels.annotation import Annotation, ShapeNames, UnknownFormat
from odexp.datasets.labels.tables import read_text

ANNOTATION_SUFFIXES = (".json", ".geojson", ".xml")
_FORMATS = {"LabelMe": labelme, "COCO": coco, "CVAT": cvat, "GeoJSON": geojson}


def read_annotations(path: Path, names: ShapeNames | None = None) -> list[Annotation]:
    """Return what a LabelMe, COCO, CVAT or GeoJSON file says of each of its photographs."""
    document = _parse(path)
    for format_name, module in _FORMATS.items():
        if module.recognises(document):
            try:
                return module.decode(document, path, names or ShapeNames())
            except InputError as error:
                if str(error).startswith(str(path)):
                    raise
                raise InputError(f"{path}: {error}") from error
            except KeyError as error:
                raise InputError(f"{path}: this {format_name} file lacks {error}") from error
            except (ArithmeticError, AttributeError, IndexError, OSError, TypeError, ValueError) as error:
                raise InputError(f"{path}: this {format_name} file can't be read: {error}") from error
    raise UnknownFormat(f"{path}: {_other_format(document)} is not read. Export it as LabelMe, COCO, CVAT or GeoJSON")


def read_annotations_below(root: Path, path: Path) -> list[Annotation]:
    """Read a file in a tree of annotations. One photograph's bare name gets the file's folders, as names may repeat."""
    annotations = read_annotations(path)
    if len(annotations) == 1 and annotations[0].where == str(path):
        name = annotations[0].image.replace("\\", "/") or path.stem
        if "/" not in name:
            return [replace(annotations[0], image=(path.parent.relative_to(root) / name).as_posix())]
    return annotations


def _parse(path: Path) -> Any:
    try:
        if path.suffix.lower() == ".xml":
            return ElementTree.parse(path).getroot()  # It fetches no external entity.
        return json.loads(read_text(path))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except (ElementTree.ParseError, json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{path}: the file is cut short or damaged ({error})") from error


def _other_format(document: Any) -> str:
    """Name the format of a file that is not read, as far as it is a common one."""
    if isinstance(document, ElementTree.Element):
        return "Pascal VOC's XML" if document.tag == "annotation" else "this kind of XML"
    first = document[0] if isinstance(document, list) else document
    if not isinstance(first, dict):
        return "this kind of JSON"
    if "_via_settings" in first or any(isinstance(value, dict) and "regions" in value for value in first.values()):
        return "the VGG Image Annotator's JSON"
    if {"data", "annotations"} <= first.keys():
        return "Label Studio's JSON"
    return "this kind of JSON"
