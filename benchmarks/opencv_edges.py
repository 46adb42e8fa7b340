"""OpenCV's side of `edge_map`. It runs in an environment that has OpenCV's contributed modules.

`channels CROPS OUT` saves OpenCV's feature channels of the crops. `edges CROPS OUT MODEL REPEATS` saves its edge maps,
and prints the seconds that one takes.
"""

import sys
import timeit
from functools import partial

import cv2
import numpy as np


def channels(crops: np.ndarray) -> np.ndarray:
    found = np.zeros((len(crops), crops.shape[1] // 2, crops.shape[2] // 2, 13), np.float32)
    for crop, out in zip(crops, found, strict=True):
        cv2.ximgproc.createRFFeatureGetter().getFeatures(crop, out, 4, 0, 2, 13, 4)
    return found


def edges(crops: np.ndarray, model: str, repeats: str) -> np.ndarray:
    detector = cv2.ximgproc.createStructuredEdgeDetection(model)
    times = [timeit.repeat(partial(detector.detectEdges, crop), repeat=int(repeats), number=1) for crop in crops]
    print(np.median(times, axis=1).mean())
    return np.array([detector.detectEdges(crop) for crop in crops])


if __name__ == "__main__":
    cv2.setNumThreads(1)
    task, source, target, *others = sys.argv[1:]
    crops = np.load(source) / np.float32(255)
    if task == "channels":
        np.save(target, channels(crops))
    else:
        np.save(target, edges(crops, *others))
