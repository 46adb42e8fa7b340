"""Put each network together with its examples and its loss, as a stage that cells share. It needs PyTorch."""

from collections.abc import Callable, Sequence
from functools import partial

from torch import nn

from odexp.core.sharing import shared
from odexp.datasets.sample import Sample
from odexp.detectors.network import resnet
from odexp.detectors.network.crop_examples import CropExamples, Lessons
from odexp.detectors.network.field_examples import FieldExamples
from odexp.detectors.network.inputs import CropMap, CropScore, FieldMap, Flaw
from odexp.detectors.network.loop import Recipe, train
from odexp.detectors.network.losses import finder_loss, outliner_loss
from odexp.detectors.network.unet import Encoder, Finder, Outliner


@shared
def train_finder(
    samples: Sequence[Sample], recipe: Recipe, widths: Sequence[int], start: bytes | None
) -> tuple[bytes, list[float]]:
    """Return the finder as ONNX, and its learning curve."""
    return train(partial(Finder, widths, len(FieldMap)), FieldExamples(samples).draw, finder_loss, recipe, start)


@shared
def train_outliner(
    lessons: Lessons, recipe: Recipe, widths: Sequence[int], n_inputs: int, boundary_weight: float, start: bytes | None
) -> tuple[bytes, list[float]]:
    """Return a small outliner as ONNX, and its learning curve."""
    return _train_on_crops(lambda: Encoder(widths, n_inputs), widths, lessons, recipe, boundary_weight, start)


@shared
def train_resnet_outliner(
    lessons: Lessons, recipe: Recipe, encoder: str, boundary_weight: float
) -> tuple[bytes, list[float]]:
    """Return an outliner that is built on a pretrained ResNet-18, and its learning curve."""
    return _train_on_crops(partial(resnet.pretrained, encoder), resnet.WIDTHS, lessons, recipe, boundary_weight, None)


def _train_on_crops(
    build_encoder: Callable[[], nn.Module],
    widths: Sequence[int],
    lessons: Lessons,
    recipe: Recipe,
    boundary_weight: float,
    start: bytes | None,
) -> tuple[bytes, list[float]]:
    outputs = len(CropMap) + len(lessons.other_schools), len(CropScore) + len(Flaw)
    loss = partial(outliner_loss, boundary_weight=boundary_weight)
    return train(lambda: Outliner(build_encoder(), widths, *outputs), CropExamples(lessons).draw, loss, recipe, start)
