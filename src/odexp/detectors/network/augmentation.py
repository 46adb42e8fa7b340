"""Random changes of appearance, standing in for the cameras and diseases that the training data lacks."""

import cv2
import numpy as np
from numpy.random import Generator

OWN_CAMERA_SHARE = 0.3


def smooth_noise(rng: Generator, side: int, cells: int, channels: int = 1) -> np.ndarray:
    """Return (side, side, channels) noise of about unit deviation that varies over 1 / `cells` of the side."""
    coarse = rng.standard_normal((cells, cells, channels), np.float32)
    return cv2.resize(coarse, (side, side), interpolation=cv2.INTER_CUBIC).reshape(side, side, channels)


def keeps_its_camera(rng: Generator, share: float = OWN_CAMERA_SHARE) -> bool:
    """Draw whether an example stays nearly as it was taken, so that real cameras are not lost among invented ones."""
    return rng.random() < share


def restyle(rgb: np.ndarray, rng: Generator, mildly: bool) -> np.ndarray:
    """Render a square 8-bit picture as another camera might, with its own light, colour, focus and noise."""
    strength = 0.25 if mildly else 1.0
    side = len(rgb)
    image = rgb.astype(np.float32) / max(float(rgb[::4, ::4].max()), 20)
    image = cv2.transform(image, np.eye(3) + rng.normal(0, 0.1 * strength, (3, 3)))
    image *= cv2.merge([np.exp(0.15 * strength * rng.random() * smooth_noise(rng, side, 3))] * 3)
    if rng.random() < 0.15 * strength:
        image += _glare(rng, side)

    tones = np.linspace(0, 1.5, 256)[:, None] ** np.exp(strength * (rng.normal(0, 0.3) + rng.normal(0, 0.15, 3)))
    tones *= np.exp(strength * (rng.normal(0, 0.2) + rng.normal(0, 0.15, 3)))
    if rng.random() < 0.25 * strength:
        tones[:, 0] *= rng.uniform(1.1, 1.8)  # film and flash often saturate the red channel
    if rng.random() < 0.06 * strength:
        tones[:, 2] *= rng.uniform(0, 0.3)  # scanning lasers and some flashes record almost no blue
    if rng.random() < 0.15 * strength:
        tones *= rng.uniform(0.2, 0.6)
    curves = (255 * tones).clip(0, 255).astype(np.uint8)[:, None]
    image = cv2.LUT(cv2.convertScaleAbs(np.maximum(image, 0), alpha=255 / 1.5), curves)

    if rng.random() < 0.12 * strength:
        weights = [(0, 1, 0), (0.3, 0.59, 0.11), rng.dirichlet((1, 2, 1))][rng.integers(3)]
        image = cv2.transform(image, np.tile(np.array(weights, float), (3, 1)))
    if rng.random() < 0.4 * strength:
        blurred = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.4, 1.4))
        sharpening = -1 if rng.random() < 0.7 else rng.uniform(0.3, 1.2)
        image = cv2.addWeighted(image, 1 + sharpening, blurred, -sharpening, 0)
    if rng.random() < 0.4 * strength:
        grain = rng.uniform(0.5, 5) * smooth_noise(rng, side, side // int(rng.integers(1, 3)), 3)
        image = cv2.add(image, grain, dtype=cv2.CV_8U)
    if rng.random() < 0.15 * strength:
        image = as_jpeg(image, int(rng.integers(50, 95)))
    return image


def as_jpeg(rgb: np.ndarray, quality: int) -> np.ndarray:
    """Return the picture as it comes back from a JPEG file."""
    encoded = cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    return cv2.imdecode(encoded, cv2.IMREAD_COLOR_RGB)


def _glare(rng: Generator, side: int) -> np.ndarray:
    axes = [np.exp(-(((np.arange(side) / side - rng.random()) / rng.uniform(0.04, 0.4)) ** 2)) for _ in range(2)]
    return (np.outer(*axes)[..., None] * rng.uniform(0.1, 0.7) * rng.uniform(0.7, 1, 3)).astype(np.float32)


def add_lesions(rgb: np.ndarray, rng: Generator, disc_centre: np.ndarray, disc_radius: float) -> np.ndarray:
    """Add bright or dark patches, some round and disc-sized, anywhere but on the disc."""
    side = len(rgb)
    cover = np.zeros((side, side), np.float32)
    for _ in range(rng.integers(1, 5)):
        centre, radius = rng.uniform(0, side, 2), disc_radius * rng.uniform(0.15, 1.3)
        if np.hypot(*(centre - disc_centre)) > disc_radius * 1.1 + radius:
            axes = (2 * radius, 2 * radius * rng.uniform(0.6, 1))
            cv2.ellipse(cover, (tuple(centre), axes, rng.uniform(0, 180)), 1, -1)
    if rng.random() < 0.6:
        cover *= smooth_noise(rng, side, int(rng.integers(12, 50)))[..., 0] > rng.uniform(-0.8, 0.6)
    cover = cv2.GaussianBlur(cover, (0, 0), rng.uniform(0.5, 2))[..., None] * rng.uniform(0.5, 1)
    brightest = float(rgb[::4, ::4].max())
    colour = (1.1, rng.uniform(0.7, 1.1), rng.uniform(0.2, 1)) if rng.random() < 0.75 else (0.35, 0.1, 0.05)
    return cv2.convertScaleAbs(rgb + cover * (brightest * np.array(colour, np.float32) - rgb))


def generated_picture(rng: Generator, side: int) -> np.ndarray:
    """Draw a picture of no eye: textures under a heap of shapes, lines and lettering, as in everyday scenes."""
    palette = rng.uniform(0, 255, (rng.integers(2, 12), 3))
    if rng.random() < 0.4:
        palette = np.sort(palette, axis=1)[:, ::-1].copy()  # a fundus's warm hues must not be what gives it away
    canvas = np.full((side, side, 3), palette[0], np.uint8)
    if rng.random() < 0.3:
        shading = smooth_noise(rng, side, int(rng.integers(2, 5)), 3)
        canvas = cv2.add(canvas, np.float32(rng.uniform(10, 70)) * shading, dtype=cv2.CV_8U)
    for index in range(int(np.exp(rng.uniform(-0.5, 5))), 0, -1):
        colour = (palette[rng.integers(len(palette))] * rng.uniform(0.6, 1.2)).tolist()
        centre, size = rng.uniform(0, side, 2), side * np.exp(rng.uniform(-4, -0.8))
        if index <= 2 and rng.random() < 0.4:  # on top, where a disc would be in its crop
            centre, size = side * rng.normal(0.5, 0.04, 2), side * rng.uniform(0.15, 0.3) * (1 + index)
        points = (centre + size * rng.normal(0, 1, (rng.integers(3, 7), 2))).astype(np.int32)
        match rng.integers(7):
            case 0 | 1 | 2:
                box = (tuple(centre), (size, size * rng.uniform(0.6, 1)), rng.uniform(0, 180))
                cv2.ellipse(canvas, box, colour, int(rng.choice([-1, -1, -1, 1, 3])), cv2.LINE_AA)
            case 3:
                cv2.fillPoly(canvas, [points], colour, cv2.LINE_AA)
            case 4:
                cv2.rectangle(canvas, points[0].tolist(), points[1].tolist(), colour, -1)
            case 5:
                cv2.polylines(canvas, [points], False, colour, int(rng.integers(1, 4)), cv2.LINE_AA)
            case _:
                text = "".join(map(chr, rng.integers(48, 123, 8)))
                cv2.putText(canvas, text, points[0].tolist(), cv2.FONT_HERSHEY_SIMPLEX, rng.uniform(0.3, 1), colour)
    if rng.random() < 0.6:
        grid = np.stack(np.meshgrid(*[np.arange(side, dtype=np.float32)] * 2), axis=-1)
        bent = grid + np.float32(rng.uniform(0, 7)) * smooth_noise(rng, side, int(rng.integers(4, 30)), 2)
        canvas = cv2.remap(canvas, bent, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    canvas = cv2.GaussianBlur(canvas, (0, 0), np.exp(rng.uniform(-1.2, 1.2)))
    roughness = rng.uniform(0, 1.2)
    texture = sum(smooth_noise(rng, side, cells) * (4 / cells) ** roughness for cells in (4, 9, 20, 45, 100))
    return cv2.convertScaleAbs(canvas * (1 + np.float32(0.3 * rng.random() ** 3) * texture))
