"""Keep each held-out answer's outlines with its run, so that any photograph can be drawn again without the model."""

import json
from collections.abc import Iterable
from typing import Any

import cv2
import numpy as np

from odexp.detectors.detection import Detection
from odexp.imaging.shapes import Contour

OUTLINES = "outlines.json"
_TOLERANCE = 1 / 2000  # of an outline's length, which is a third of a pixel on a disc 200 pixels wide


def encode_outlines(answers: Iterable[tuple[str, Detection]]) -> bytes:
    """Return the file for these pairs of a photograph's digest and its answer. It keeps a photograph's first answer."""
    stored: dict[str, dict[str, Any]] = {}
    for digest, answer in answers:
        if digest not in stored:
            centre = None if answer.centre is None else [round(value, 1) for value in answer.centre]
            stored[digest] = {"centre": centre, "disc": _simplified(answer.disc), "cup": _simplified(answer.cup)}
    return json.dumps(stored, separators=(",", ":")).encode()


def decode_outlines(content: bytes, digests: Iterable[str]) -> dict[str, Detection]:
    stored = json.loads(content)
    return {digest: Detection(**stored[digest]) for digest in digests}


def _simplified(outline: Contour | None) -> list[float] | None:
    if outline is None or not len(outline):
        return None
    points = np.ascontiguousarray(outline, np.float32)
    fewer = cv2.approxPolyDP(points, _TOLERANCE * cv2.arcLength(points, True), True)
    return fewer.astype(float).round(1).ravel().tolist()
