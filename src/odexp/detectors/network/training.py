"""Put each network together with its examples and its loss, as a stage that cells share. It needs PyTorch."""

from collections.abc import Sequence
from functools import partial

from odexp.core.sharing import shared
from odexp.datasets.sample import Sample
from odexp.detectors.network import resnet
from odexp.detectors.network.crop_examples import CropExamples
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
    samples: Sequence[Sample],
    recipe: Recipe,
    widths: Sequence[int],
    encoder: str | None,
    other_schools: Sequence[str],
    boundary_weight: float,
    start: bytes | None,
) -> tuple[bytes, list[float]]:
    """Return the outliner as ONNX, and its learning curve."""
    outputs = len(CropMap) + len(other_schools), len(CropScore) + len(Flaw)

    def build() -> Outliner:
        if encoder is None:
            return Outliner(Encoder(widths), widths, *outputs)
        pretrained = resnet.ResNet()
        if start is None:
            pretrained.load_published(encoder)
        return Outliner(pretrained, resnet.WIDTHS, *outputs)

    loss = partial(outliner_loss, boundary_weight=boundary_weight)
    return train(build, CropExamples(samples, other_schools).draw, loss, recipe, start)
