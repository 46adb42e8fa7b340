"""Put each network together with its examples and its loss, as a stage that cells share. It needs PyTorch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from numpy.random import Generator
from torch import Tensor, nn

from odexp.core.sharing import shared
from odexp.datasets.sample import Sample
from odexp.detectors.network import export, resnet
from odexp.detectors.network.crop_examples import CropExamples, Lessons
from odexp.detectors.network.field_examples import FieldExamples
from odexp.detectors.network.inputs import CropMap, CropScore, FieldMap, Flaw
from odexp.detectors.network.loop import Batch, Example, Recipe, train
from odexp.detectors.network.losses import finder_loss, outliner_loss
from odexp.detectors.network.unet import Encoder, Finder, Outliner

_PRETRAINED_PACE = 0.15


@dataclass(frozen=True)
class Regimen:
    """A recipe, with the settings of our own networks' optimisers and loss."""

    recipe: Recipe
    learning_rate: float
    weight_decay: float
    boundary_weight: float


@shared
def train_finder(
    samples: Sequence[Sample], regimen: Regimen, widths: Sequence[int], start: bytes | None
) -> tuple[bytes, list[float]]:
    """Return the finder as ONNX, and its learning curve."""
    return _train(partial(Finder, widths, len(FieldMap)), FieldExamples(samples).draw, finder_loss, regimen, start)


@shared
def train_outliner(
    lessons: Lessons, regimen: Regimen, widths: Sequence[int], n_inputs: int, start: bytes | None
) -> tuple[bytes, list[float]]:
    """Return a small outliner as ONNX, and its learning curve."""
    return _train_on_crops(partial(Encoder, widths, n_inputs), widths, lessons, regimen, start)


@shared
def train_resnet_outliner(lessons: Lessons, regimen: Regimen, encoder: str) -> tuple[bytes, list[float]]:
    """Return an outliner that is built on a pretrained ResNet-18, and its learning curve."""
    return _train_on_crops(partial(resnet.pretrained, encoder), resnet.WIDTHS, lessons, regimen, None)


def _train_on_crops(
    encoder: Callable[[], nn.Module], widths: Sequence[int], lessons: Lessons, regimen: Regimen, start: bytes | None
) -> tuple[bytes, list[float]]:
    outputs = len(CropMap) + len(lessons.other_schools), len(CropScore) + len(Flaw)
    loss = partial(outliner_loss, boundary_weight=regimen.boundary_weight)
    return _train(lambda: Outliner(encoder(), widths, *outputs), CropExamples(lessons).draw, loss, regimen, start)


def _train(
    build: Callable[[], nn.Module],
    draw: Callable[[Generator], Example],
    loss_of: Callable[[Any, Batch], Tensor],
    regimen: Regimen,
    start: bytes | None,
) -> tuple[bytes, list[float]]:
    """Train a network, from the weights of an earlier result if `start` is one."""
    if start is not None:
        build = partial(_continued, build, start)
    exported, curve = train(build, draw, loss_of, partial(_optimisers, regimen=regimen), regimen.recipe)
    return export.with_half_matrices(exported), curve


def _continued(build: Callable[[], nn.Module], start: bytes) -> nn.Module:
    """Return the module with the earlier weights. It keeps their normalisation, which a few photographs would skew."""
    model = build()
    export.load_weights(model, start)
    model.is_pretrained = True
    for layer in model.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.eval()
    return model


def _optimisers(model: nn.Module, regimen: Regimen) -> list[torch.optim.Optimizer]:
    """Return Muon for the weights that are matrices, and AdamW for the others. Pretrained parts move slowly."""
    pretrained = [part for part in model.modules() if getattr(part, "is_pretrained", False)]
    slow = {weight for part in pretrained for weight in part.parameters()}
    matrices, others = [], []
    for weight in model.parameters():
        group = {"params": [weight], "lr": regimen.learning_rate * (_PRETRAINED_PACE if weight in slow else 1)}
        if weight.ndim == 2:
            matrices.append(group)
        else:
            others.append(group)
    return [
        torch.optim.AdamW(others, weight_decay=0.0, fused=True),
        torch.optim.Muon(matrices, weight_decay=regimen.weight_decay, adjust_lr_fn="match_rms_adamw"),
    ]
