"""A user's folder of synthetic photographs with their masks."""

import numpy as np
from PIL import Image

import odexp
from odexp.imaging.shapes import rasterise


def write_study(folder, count, size=(240, 180), random_state=0):
    dataset = odexp.load_dataset("synthetic", n_images=count, width=size[0], height=size[1], random_state=random_state)
    for part in ("images", "masks"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    for index, sample in enumerate(dataset.samples):
        Image.fromarray(sample.photograph.decode().pixels).save(folder / f"images/{index}.png")
        Image.fromarray(rasterise(sample.truth.disc, size) * np.uint8(255)).save(folder / f"masks/{index}.png")
    return dataset.samples
