from dataclasses import dataclass

import cv2
import numpy as np
import pytest
from PIL import Image

from odexp.detectors.base import Detector
from odexp.detectors.detection import Detection
from odexp.imaging import shapes


@dataclass(kw_only=True, eq=False)
class Spot(Detector):
    """Outlines what is bright, with the brightness as its confidence."""

    level: int = 100

    def detect(self, sample):
        grey = sample.photograph.decode().pixels[..., 0]
        if grey.max() == 255:
            raise RuntimeError("dazzled")
        disc = shapes.outline(grey > self.level)
        return Detection() if disc is None else Detection(shapes.centroid(disc), disc, confidence=grey.max() / 255)


@pytest.fixture
def model():
    return Spot()


@pytest.fixture
def spot():
    """Makes a picture with a spot at (x, 30), and saves it if given a path."""

    def make(path=None, x=40, grey=200):
        pixels = cv2.circle(np.zeros((60, 200, 3), np.uint8), (x, 30), 10, (grey,) * 3, -1)
        if path:
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(pixels).save(path, "PNG")
        return pixels

    return make
