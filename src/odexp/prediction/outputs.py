"""The files that are written for each photograph: its mask, its picture for the gallery, and what `--save` adds."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any

import cv2
import numpy as np

from odexp.datasets.labels import coco, geojson, labelme
from odexp.datasets.labels.annotation import Annotation
from odexp.datasets.predictions_folder import SAVED, THUMBNAILS
from odexp.imaging import shapes
from odexp.imaging.drawing import encode
from odexp.imaging.field import DISC_RADIUS
from odexp.imaging.frames import Frame
from odexp.imaging.photograph import Photograph
from odexp.prediction.decoding import any_view
from odexp.prediction.folder import mask_file, mask_png
from odexp.prediction.journal import JournalEntry
from odexp.prediction.result import Prediction, ResultRow
from odexp.prediction.thumbnails import outline_script, thumbnail

COCO = f"{SAVED}/coco/annotations.json"
ANNOTATION_FOLDERS = (f"{SAVED}/labelme/", f"{SAVED}/geojson/")
"""Where each photograph has an annotation file of its own."""

_CROP_SIDE = 512
_CROP_RADII = 4


@dataclass(frozen=True)
class Outputs:
    """Which files a batch writes, besides the table and the gallery."""

    masks: bool = True
    thumbnails: bool = True
    save: frozenset[str] = frozenset()
    """Any of "labelme", "coco", "geojson" and "crops"."""

    @property
    def has_annotations(self) -> bool:
        return bool(self.save - {"crops"})

    def files(self, name: str, row: ResultRow, *, has_outline: bool, has_photograph: bool) -> dict[str, str]:
        """Return the path of each kind of file that a row should have. A corrected row always has its mask."""
        files = {}
        if has_outline and (self.masks or row["corrected"]):
            files["mask"] = mask_file(name)
        if has_photograph and self.thumbnails:
            files |= {"thumbnail": thumbnail_file(name), "outlines": f"{THUMBNAILS}/{name}.js"}
        if has_photograph and "crops" in self.save and row["disc_x"] is not None:
            files["crop"] = f"{SAVED}/crops/{name}.png"
        if "labelme" in self.save:
            files["labelme"] = f"{SAVED}/labelme/{name}.json"
        if "geojson" in self.save:
            files["geojson"] = f"{SAVED}/geojson/{name}.geojson"
        return files


def thumbnail_file(name: str) -> str:
    return f"{THUMBNAILS}/{name}.jpg"


def file_content(kind: str, path: Path, photograph: Photograph, prediction: Prediction) -> bytes:
    """Return the content of a file of one of the kinds that `Outputs.files` names."""
    if kind == "mask":
        return mask_png(prediction)
    if kind == "thumbnail":
        return thumbnail(any_view(photograph), prediction)
    if kind == "outlines":
        return outline_script(prediction)
    if kind == "crop":
        return _crop(photograph, prediction)
    image = prediction.image
    if os.path.isabs(image):  # noqa: PTH117
        with suppress(ValueError):  # Windows has no relative path between two drives.
            image = PurePath(os.path.relpath(image, path.parent.resolve())).as_posix()
    annotation = _annotation(image, prediction.size, exported_outlines(prediction))
    return labelme.encode(annotation) if kind == "labelme" else geojson.encode(annotation)


def exported_outlines(prediction: Prediction) -> dict[str, Any]:
    """Return the disc, the cup and the fovea with few enough points to be corrected by hand."""
    fovea = prediction.detection.fovea
    outlines = {"disc": _simplified(prediction.disc), "cup": _simplified(prediction.cup), "fovea": fovea}
    return {part: None if points is None else np.round(points, 2).tolist() for part, points in outlines.items()}


def coco_file(entries: Iterable[JournalEntry], folder: PurePath) -> Iterator[bytes]:
    """Yield the content of one COCO file, which names each photograph by its path below `folder`."""
    return coco.encode(
        _annotation(PurePath(entry.image).relative_to(folder).as_posix(), entry.size, entry.outlines)
        for entry in entries
        if entry.outlines is not None
    )


def _annotation(image: str, size: Any, outlines: dict[str, Any]) -> Annotation:
    disc, cup = (None if outlines[part] is None else np.array(outlines[part]) for part in ("disc", "cup"))
    return Annotation(image, (size[0], size[1]), disc, cup, outlines["fovea"] and tuple(outlines["fovea"]))


def _simplified(outline: shapes.Contour | None) -> shapes.Contour | None:
    """Drop the points that lie within a 400th of the radius from the others' line, which costs under 0.3% of Dice."""
    if outline is None:
        return None
    fewer = cv2.approxPolyDP(outline.astype(np.float32), shapes.equivalent_radius(outline) / 400, closed=True)
    return fewer.reshape(-1, 2).astype(float) if len(fewer) >= 3 else outline


def _crop(photograph: Photograph, prediction: Prediction) -> bytes:
    assert prediction.detection.centre is not None
    if prediction.disc is None:
        radius = DISC_RADIUS * (prediction.field_width or max(prediction.size))
    else:
        radius = max(shapes.equivalent_radius(prediction.disc), 1)
    frame = Frame.around(prediction.detection.centre, _CROP_RADII * radius / _CROP_SIDE, _CROP_SIDE)
    view = any_view(photograph)
    if view.frame.step > max(frame.step, 1):
        view = photograph.decode(frame.step)
    return encode(view.resample(frame, cv2.BORDER_CONSTANT).pixels, ".png")
