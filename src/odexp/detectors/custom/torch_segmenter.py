"""Any PyTorch module as a method."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated, Literal

import numpy as np
from annotated_types import Ge

from odexp.core.blueprints import Blueprint, import_target, is_node, targets_in
from odexp.core.errors import SettingError
from odexp.core.estimator import Count, Seed
from odexp.datasets.sample import Sample
from odexp.detectors.base import Detector
from odexp.detectors.custom.crop_segmenter import CropSegmenter
from odexp.detectors.custom.crops import DiscCrops
from odexp.detectors.network import inference
from odexp.detectors.network.requirements import require_training_libraries
from odexp.detectors.pretrained_finder import PretrainedFinder

_DEFAULT_LOSS = "odexp.detectors.custom.training.dice_and_cross_entropy"


@dataclass(kw_only=True, eq=False)
class TorchSegmenter(CropSegmenter):
    """Train any `torch.nn.Module` to mark the disc and the cup in a crop. The result runs from ONNX, without PyTorch.

    Parameters
    ----------
    module : dict
        The module's class or function as `_target_`, and its arguments. It is given a batch of shape
        (n, 3, crop_size, crop_size), and returns logits of shape (n, channels, height, width). One channel is the disc,
        two are the disc and the cup, and three are the classes background, rim and cup. A backbone that returns a
        pyramid of features is given a U-Net's decoder.
    loss : dict
        A class or a function of (logits, masks). Both have a channel for the disc and, if it is learnt, one for the
        cup. Each channel is a task of its own, for a sigmoid.
    optimizer : dict
        Its class and arguments. The rate rises over the first 3% of the steps, and falls to 0 over the last 75%.
    steps, batch_size : int
        The number of batches, and of crops in each.
    augment : bool
        Whether the crops are shifted, scaled, turned, mirrored and recoloured.
    locator, crop_size
        As in `CropSegmenter`. The locator is the shipped model's finder by default.
    bfloat16, device, threads, random_state
        As in `Network`.

    Examples
    --------
    >>> unet = {"_target_": "segmentation_models_pytorch.Unet", "classes": 2}
    >>> TorchSegmenter(module=unet).fit(samples).predict(["eye.jpg"])  # doctest: +SKIP
    """

    module: Blueprint
    loss: Blueprint = field(default_factory=lambda: {"_target_": _DEFAULT_LOSS})
    optimizer: Blueprint = field(default_factory=lambda: {"_target_": "torch.optim.AdamW", "lr": 0.003})
    locator: Detector = field(default_factory=PretrainedFinder)
    steps: Count = 300
    batch_size: Annotated[int, Ge(2)] = 16
    augment: bool = True
    bfloat16: bool = False
    device: Literal["cpu", "cuda", "mps"] = "cpu"
    threads: Count = 1
    random_state: Seed = 0

    fitted_attributes = ("locator_", "network_", "finds_")

    def check(self) -> None:
        require_training_libraries()
        for name in ("module", "loss", "optimizer"):
            if not is_node(getattr(self, name)):
                raise SettingError(f"{name} must be a dict that names a class or function as _target_")
            for target in targets_in(getattr(self, name)):
                import_target(target)

    @property
    def finds(self) -> tuple[str, ...]:  # type: ignore[override]
        return self.finds_

    def fit_outline(self, samples: Sequence[Sample]) -> None:
        from odexp.detectors.custom.training import train_module
        from odexp.detectors.network.loop import Recipe

        crops = DiscCrops(samples, self.crop_size, self.augment)
        recipe = Recipe(self.steps, self.batch_size, self.bfloat16, self.device, self.threads, self.random_state)
        self.network_, self.curve_ = train_module(crops, self.module, self.loss, self.optimizer, recipe)
        n_planes = len(self.logits(np.zeros((3, self.crop_size, self.crop_size), np.float32)))
        self.finds_: tuple[str, ...] = ("disc", "cup")[:n_planes]

    def logits(self, image: np.ndarray) -> np.ndarray:
        return inference.run(self.network_, image, [False])[0][0]

    def training_log(self) -> dict[str, float | list[float]]:
        return {"loss": self.curve_}
