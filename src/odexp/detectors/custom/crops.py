"""Crops around discs with their masks, for training a network."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from odexp.core.errors import NotApplicable
from odexp.core.parallel import thread_map
from odexp.datasets.sample import Sample
from odexp.detectors.network import inputs
from odexp.detectors.network.augmentation import keeps_its_camera, restyle
from odexp.detectors.network.scenes import SURROUND_RADII, Pose, chances_by_source, surround_of
from odexp.imaging import shapes

_OVERSAMPLING = 1.25  # keeps a crop sharp when it is turned and enlarged


class DiscCrops:
    """A PyTorch dataset of square crops around the disc, each 3.6 disc radii wide, with masks of disc and cup.

    Parameters
    ----------
    samples : sequence of Sample
        Labelled photographs. Those without an outline of the disc are left out.
    size : int
        The side of a crop, in pixels.
    augment : bool
        Whether each crop is shifted, scaled, turned, mirrored and recoloured anew whenever it is read. The random
        numbers are PyTorch's, so `torch.manual_seed` and a DataLoader's workers behave as usual.

    Notes
    -----
    An item is a dict of three float32 arrays, which a DataLoader turns into tensors. "image" has the shape
    (3, size, size), and each of its channels is standardised. "masks" has the shape (2, size, size), and is 1 in the
    disc and in the cup. "has_cup" is 0 if the cup is not labelled, and its mask is then empty.

    Examples
    --------
    >>> import odexp
    >>> samples = odexp.load_dataset("synthetic", n_images=2, width=240, height=180).samples
    >>> crops = DiscCrops(samples, size=64, augment=False)
    >>> len(crops), crops[0]["image"].shape, crops[0]["masks"][:, 32, 32]
    (2, (3, 64, 64), array([1., 1.], dtype=float32))
    """

    def __init__(self, samples: Sequence[Sample], size: int = 128, augment: bool = True) -> None:
        self.samples = [sample for sample in samples if sample.truth.disc is not None]
        if not self.samples:
            raise NotApplicable("no training photograph has an outline of its disc")
        self.size, self.augment = size, augment
        side = round(_OVERSAMPLING * size * SURROUND_RADII / inputs.CROP_RADII)
        self._surrounds = thread_map(lambda sample: surround_of(sample, side), self.samples)
        self._chances = chances_by_source(self.samples, 1)

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, index: int) -> dict[str, np.ndarray]:
        if not self.augment:
            return self._example(index, None)
        import torch

        return self._example(index, np.random.default_rng(int(torch.randint(2**62, ()))))

    def draw(self, rng: Generator) -> dict[str, np.ndarray]:
        """Return a random item. The small members of a mixture are drawn nearly as often as the large ones."""
        return self._example(int(rng.choice(len(self), p=self._chances)), rng if self.augment else None)

    def _example(self, index: int, rng: Generator | None) -> dict[str, np.ndarray]:
        surround, truth = self._surrounds[index], self.samples[index].truth
        pose = Pose.centred(surround.frame.width, self.size)
        if rng:
            pose = Pose.as_located(rng, surround.frame.width, self.size)
        rgb = pose.warp(surround.pixels, cv2.BORDER_REFLECT)
        if rng:
            rgb = restyle(rgb, rng, keeps_its_camera(rng))
        masks = np.zeros((2, self.size, self.size), np.float32)
        for mask, outline in zip(masks, (truth.disc, truth.cup), strict=True):
            if outline is not None:
                mask[:] = shapes.rasterise(pose.place(surround.frame.from_photograph(outline)), (self.size, self.size))
        image = inputs.crop_input(rgb)[:3]
        return {"image": image, "masks": masks, "has_cup": np.array(truth.cup is not None, np.float32)}
