"""Measure how much each measurement changes between two simulated retakes of the same photographs.

    python -m benchmarks.repeatability FOLDER

A retake has another framing, scale, exposure, focus, noise and JPEG quality. The eye itself is the same, so a real
second photograph will differ by more.
"""

import sys
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

import odexp
from odexp.imaging.photograph import FilePhotograph
from odexp.prediction.inputs import find_inputs
from odexp.prediction.result import ResultRow

WIDTH = 1400
RIMS = ("rim_superior", "rim_inferior", "rim_nasal", "rim_temporal")
LENGTHS = ("disc_width", "disc_height", "cup_width", "cup_height", *RIMS, "disc_fovea_distance", "field_width")
AREAS = ("disc_area", "cup_area")
OTHERS = ("vcdr", "hcdr", "acdr", "ovality", "torsion", "disc_fovea_angle")


def measure_retake(pixels: np.ndarray, rng: np.random.Generator) -> ResultRow:
    """Return the measurements of a simulated retake, with the sizes brought back to the scale of `pixels`."""
    scale = rng.uniform(0.8, 1)
    height, width = pixels.shape[:2]
    left, top = rng.uniform(0, 1 - scale, 2) * (width, height)
    retake = cv2.warpAffine(pixels, np.array([[scale, 0, left], [0, scale, top]]), (width, height))
    retake = cv2.GaussianBlur(retake, (0, 0), rng.uniform(0.3, 1.5) * width / WIDTH)
    exposed = 255 * (retake / np.float32(255)) ** rng.uniform(0.85, 1.15) * rng.uniform(0.8, 1.1)
    noisy = (exposed + 2 * rng.standard_normal(exposed.shape, np.float32)).clip(0, 255).astype(np.uint8)
    jpeg = cv2.imencode(".jpg", noisy[..., ::-1], (cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(75, 96))))[1]
    row = odexp.predict(cv2.imdecode(jpeg, cv2.IMREAD_COLOR)[..., ::-1]).row()
    for columns, factor in ((LENGTHS, scale), (AREAS, scale**2)):
        row |= {column: float(value) / factor for column in columns if (value := row[column]) is not None}
    return row


def main(folder: Path) -> None:
    rng, pairs = np.random.default_rng(0), []
    for image in find_inputs([folder]).images:
        photograph = FilePhotograph(image)
        pixels = photograph.decode(photograph.size[0] / WIDTH).pixels
        pairs.append((measure_retake(pixels, rng), measure_retake(pixels, rng)))
    first, second = (pd.DataFrame(rows) for rows in zip(*pairs, strict=True))

    print("| Column | Pairs | Repeatability | ICC |\n|---|---|---|---|")
    for column in (*OTHERS, *LENGTHS, *AREAS):
        both = pd.concat([first[column], second[column]], axis=1).dropna().to_numpy(float)
        differences = both[:, 0] - both[:, 1]
        if column == "torsion":  # An axis at 89 degrees is 2 degrees from one at -89.
            differences = (differences + 90) % 180 - 90
        within, between = np.mean(differences**2) / 2, 2 * both.mean(axis=1).var(ddof=1)
        coefficient = 1.96 * np.sqrt(2 * within)
        shown = f"{coefficient:.2g}" if column in OTHERS else f"{coefficient / both.mean():.1%}"
        print(f"| `{column}` | {len(both)} | {shown} | {(between - within) / (between + within):.2f} |")
    both = pd.concat([first["isnt"], second["isnt"]], axis=1).dropna().to_numpy(bool)
    print(f"| `isnt` | {len(both)} | the same in {np.mean(both[:, 0] == both[:, 1]):.0%} | |")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
