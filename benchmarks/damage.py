"""Count the damaged photographs that get a wrong ratio and are still called `ok`.

    python -m benchmarks.damage FOLDER [--every N] [--model FILE]

FOLDER holds photographs with masks of disc and cup, as `dataset=folder` reads them. The damage is done to whole
photographs and shares no code with that of training, and the kinds with a star have no counterpart there.
"""

import argparse
from collections.abc import Callable, Sequence
from pathlib import Path

import cv2
import numpy as np

import odexp
from odexp.core import storage
from odexp.datasets import folder
from odexp.datasets.sample import Sample
from odexp.detectors.base import Detector
from odexp.detectors.network.shipped import MODEL_FILE
from odexp.evaluation.metrics import vcdr

Damage = Callable[[np.ndarray, int, int, int], np.ndarray]
"""Takes a photograph, and its disc's x, y and radius."""


def distances(rgb: np.ndarray, x: float, y: float) -> np.ndarray:
    return np.hypot(np.arange(rgb.shape[1]) - x, np.arange(rgb.shape[0])[:, None] - y)[..., None]


def filtered(rgb: np.ndarray, kernel: np.ndarray) -> np.ndarray:
    return cv2.filter2D(rgb, -1, kernel / kernel.sum())


def resized(rgb: np.ndarray, factor: float, interpolation: int) -> np.ndarray:
    small = cv2.resize(rgb, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)
    return cv2.resize(small, rgb.shape[1::-1], interpolation=interpolation)


def noise(rgb: np.ndarray) -> np.ndarray:
    return np.random.default_rng(0).standard_normal(rgb.shape, np.float32)


def torn(rgb: np.ndarray, x: int, y: int, radius: int) -> np.ndarray:
    return np.vstack([rgb[:y], np.roll(rgb[y:], radius // 2, axis=1)])


def lettered(rgb: np.ndarray, x: int, y: int, radius: int) -> np.ndarray:
    return cv2.putText(rgb.copy(), "OD 45", (x - radius, y), 0, radius / 40, (255, 255, 255), radius // 12)


def retouched(rgb: np.ndarray, x: int, y: int, radius: int) -> np.ndarray:
    patch = distances(rgb, x, y - radius / 2) < 0.6 * radius
    return cv2.inpaint(rgb, patch.astype(np.uint8), 3, cv2.INPAINT_TELEA)


DAMAGES: dict[str, Damage] = {
    "none": lambda rgb, x, y, r: rgb,
    "a quarter outside the frame": lambda rgb, x, y, r: rgb[y - 2 * r // 5 :],
    "a side outside the frame": lambda rgb, x, y, r: rgb[:, : x + 2 * r // 5],
    "cut by the rim": lambda rgb, x, y, r: rgb * (distances(rgb, x, y + 4.5 * r) < 5 * r),
    "defocused by r / 10": lambda rgb, x, y, r: cv2.GaussianBlur(rgb, (0, 0), r / 10),
    "defocused by r / 4": lambda rgb, x, y, r: cv2.GaussianBlur(rgb, (0, 0), r / 4),
    "shaken": lambda rgb, x, y, r: filtered(rgb, np.eye(r // 2)),
    "overexposed twice": lambda rgb, x, y, r: 2.0 * rgb,
    "overexposed 3.5 times": lambda rgb, x, y, r: 3.5 * rgb,
    "dark": lambda rgb, x, y, r: 0.2 * rgb + noise(rgb),
    "nearly black": lambda rgb, x, y, r: 0.04 * rgb,
    "noisy": lambda rgb, x, y, r: rgb + 25 * noise(rgb),
    "hazy": lambda rgb, x, y, r: 0.15 * cv2.GaussianBlur(rgb, (0, 0), r / 25) + 130,
    "glare": lambda rgb, x, y, r: rgb + 255 * np.exp(-((distances(rgb, x, y - r / 2) / (0.7 * r)) ** 2)),
    "shadow": lambda rgb, x, y, r: rgb * (1 - 0.9 * np.exp(-((distances(rgb, x, y + r / 2) / (0.7 * r)) ** 4))),
    "JPEG of quality 8": lambda rgb, x, y, r: cv2.imdecode(cv2.imencode(".jpg", rgb, [1, 8])[1], 1),
    "12 pixels across": lambda rgb, x, y, r: resized(rgb, 6 / r, cv2.INTER_CUBIC),
    "two eyes": lambda rgb, x, y, r: np.hstack([rgb, rgb[:, ::-1]]),
    "median filter *": lambda rgb, x, y, r: cv2.medianBlur(rgb, r // 4 * 2 + 1),
    "salt and pepper *": lambda rgb, x, y, r: rgb + 255 * np.trunc(noise(rgb)[..., :1] / 1.7),
    "red channel only": lambda rgb, x, y, r: rgb[..., [0, 0, 0]],
    "negative": lambda rgb, x, y, r: 255 - rgb,
    "torn": torn,
    "lettering": lettered,
    "dithered *": lambda rgb, x, y, r: 255 * (rgb > 128 + 60 * noise(rgb)[..., :1]),
    "rings *": lambda rgb, x, y, r: rgb * (1 + 0.3 * np.sin(distances(rgb, x + r, y) * 20 / r)),
    "retouched *": retouched,
    "squashed *": lambda rgb, x, y, r: cv2.resize(rgb, None, fx=1, fy=0.6, interpolation=cv2.INTER_AREA),
}


def measure(samples: Sequence[Sample], damage: Damage, model: Detector) -> np.ndarray:
    """Return the ratio of each damaged photograph, or NaN where it is not `ok`."""
    ratios = []
    for sample in samples:
        x, y, radius = np.round([*sample.truth.centre, sample.truth.radius]).astype(int).tolist()
        damaged = damage(sample.photograph.decode().pixels, x, y, radius)
        ratios.append(odexp.predict(damaged.clip(0, 255).astype(np.uint8), model).vcdr)
    return np.array(ratios, float)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--every", type=int, default=1, help="take only each N-th photograph")
    parser.add_argument("--model", type=Path, default=MODEL_FILE, help="a model's file, in place of the shipped one")
    args = parser.parse_args()
    samples, model = folder.load(args.folder).samples[:: args.every], storage.load(args.model)
    experts = np.array([vcdr(s.truth.cup, s.truth.disc, s.photograph.size) for s in samples])
    print(f"{len(samples)} photographs: ok; ok and over 0.1 from the experts; the same from the undamaged answer")
    for name, damage in DAMAGES.items():
        ratios = measure(samples, damage, model)
        if name == "none":
            undamaged = ratios
        shares = np.mean([~np.isnan(ratios), abs(ratios - experts) > 0.1, abs(ratios - undamaged) > 0.1], axis=1)
        print(f"{name:28}", *(f"{share:7.1%}" for share in shares), flush=True)


if __name__ == "__main__":
    main()
