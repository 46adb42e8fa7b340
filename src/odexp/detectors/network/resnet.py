"""The first three stages of ResNet-18, as an encoder that can start from ImageNet's weights. It needs PyTorch."""

from itertools import pairwise
from pathlib import Path

from torch import Tensor, nn
from torch.nn import functional

from odexp.detectors.network.unet import Layer

WIDTHS = (64, 64, 128, 256)


class _Block(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.first, self.second = Layer(inputs, outputs, 3, stride), Layer(outputs, outputs)
        self.shortcut = Layer(inputs, outputs, 1, stride) if stride > 1 else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        return (self.second(self.first(x).relu_()) + self.shortcut(x)).relu_()


class ResNet(nn.Module):
    """Returns features with the last three of `WIDTHS` channels, at strides of 4, 8 and 16."""

    is_pretrained = True
    n_inputs = 3

    def __init__(self) -> None:
        super().__init__()
        self.stem = Layer(self.n_inputs, WIDTHS[0], 7, 2)
        self.stages = nn.ModuleList(nn.Sequential(_Block(a, b), _Block(b, b)) for a, b in pairwise(WIDTHS))

    def forward(self, x: Tensor) -> list[Tensor]:
        x = functional.max_pool2d(self.stem(x), 3, 2, 1).relu_()
        levels = []
        for stage in self.stages:
            x = stage(x)
            levels.append(x)
        return levels


def pretrained(source: str) -> ResNet:
    """Return the encoder with the weights of a safetensors file, or of the Hugging Face model of that name."""
    from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file

    published = load_file(source if Path(source).is_file() else hf_hub_download(source, "model.safetensors"))
    encoder, names = ResNet(), {"stem": ("conv1", "bn1")}
    for stage in range(len(encoder.stages)):
        for block in range(2):
            ours, theirs = f"stages.{stage}.{block}", f"layer{stage + 1}.{block}"
            names[f"{ours}.first"] = f"{theirs}.conv1", f"{theirs}.bn1"
            names[f"{ours}.second"] = f"{theirs}.conv2", f"{theirs}.bn2"
            names[f"{ours}.shortcut"] = f"{theirs}.downsample.0", f"{theirs}.downsample.1"
    weights = {}
    for name, layer in encoder.named_modules():
        if isinstance(layer, Layer):
            convolution, norm = names[name]
            weights[f"{name}.kernel"] = published[f"{convolution}.weight"].permute(0, 2, 3, 1).flatten(1)
            weights |= {f"{name}.norm.{key}": published[f"{norm}.{key}"] for key in layer.norm.state_dict()}
    encoder.load_state_dict(weights)
    return encoder
