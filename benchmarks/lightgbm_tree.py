"""LightGBM's side of `tree_training_lightgbm`. It runs in an environment that has LightGBM.

`FOLDER SETTINGS` grows a tree on the folder's matrix.npy and has_edge.npy for each of a JSON list of settings. It
prints each tree's seconds, answers for checked.npy, number of nodes and depth. Binning the matrix is not timed.
"""

import json
import sys
import time
from pathlib import Path

import lightgbm
import numpy as np


def grow(settings: dict[str, object], patches: lightgbm.Dataset, checked: np.ndarray) -> list[object]:
    booster = lightgbm.Booster(settings, patches)
    start = time.perf_counter()
    booster.update()
    seconds = time.perf_counter() - start
    (tree,) = booster.dump_model()["tree_info"]
    level, depth = [tree["tree_structure"]], 0
    while level := [node[side] for node in level for side in ("left_child", "right_child") if side in node]:
        depth += 1
    return [seconds, np.greater(booster.predict(checked), 0.5).tolist(), 2 * tree["num_leaves"] - 1, depth]


if __name__ == "__main__":
    folder, variants = Path(sys.argv[1]), json.loads(sys.argv[2])
    matrix, has_edge = np.load(folder / "matrix.npy", mmap_mode="r"), np.load(folder / "has_edge.npy")
    patches = lightgbm.Dataset(matrix, has_edge, params=variants[0])
    print(json.dumps([grow(settings, patches, np.load(folder / "checked.npy")) for settings in variants]))
