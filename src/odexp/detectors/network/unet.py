"""The networks' architectures. They need PyTorch."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional


class Layer(nn.Module):
    """A convolution with batch normalisation. The kernel is kept as a matrix, which is what Muon optimises."""

    def __init__(self, inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> None:
        super().__init__()
        self.shape, self.stride, self.padding = (outputs, kernel, kernel, inputs), stride, (kernel - 1) // 2
        self.kernel = nn.Parameter(nn.init.kaiming_normal_(torch.empty(outputs, kernel * kernel * inputs)))
        self.norm = nn.BatchNorm2d(outputs)

    def forward(self, x: Tensor) -> Tensor:
        weight = self.kernel.view(self.shape).permute(0, 3, 1, 2)
        return self.norm(functional.conv2d(x, weight, stride=self.stride, padding=self.padding))


class Encoder(nn.Module):
    """Returns features at several levels. Level k has `widths[k]` channels at a stride of 2 ** (k + 1)."""

    def __init__(self, widths: Sequence[int], n_inputs: int = 3) -> None:
        super().__init__()
        self.n_inputs = n_inputs
        # An even first kernel keeps the coarse grid centred on the fine one.
        self.down = nn.ModuleList([Layer(n_inputs, widths[0], 4, 2), *(Layer(a, b, 3, 2) for a, b in pairwise(widths))])
        self.refine = nn.ModuleList(Layer(width, width) for width in widths)

    def forward(self, x: Tensor) -> list[Tensor]:
        levels = []
        for down, refine in zip(self.down, self.refine, strict=True):
            x = down(x).relu_()
            x = (x + refine(x)).relu_()
            levels.append(x)
        return levels


class Decoder(nn.Module):
    """Merges an encoder's last `len(widths)` levels, from the coarsest up, into `outputs` maps."""

    def __init__(self, widths: Sequence[int], outputs: int) -> None:
        super().__init__()
        rising = widths[::-1]
        self.narrow = nn.ModuleList(Layer(a, b, 1) for a, b in pairwise(rising))
        self.merge = nn.ModuleList(Layer(width, width) for width in rising[1:])
        self.head = nn.Conv2d(rising[-1], outputs, 1)

    def forward(self, levels: Sequence[Tensor]) -> Tensor:
        x = levels[-1]
        for narrow, merge, skip in zip(self.narrow, self.merge, levels[-2::-1], strict=False):
            x = (skip + functional.interpolate(narrow(x), scale_factor=2.0, mode="nearest")).relu_()
            x = (x + merge(x)).relu_()
        with torch.autocast(x.device.type, enabled=False):  # sub-pixel edges need the logits' full precision
            return self.head(x.float()).contiguous()


class Finder(nn.Module):
    """A U-Net that answers with `outputs` maps at a stride of 4."""

    def __init__(self, widths: Sequence[int], outputs: int) -> None:
        super().__init__()
        self.encoder, self.decoder = Encoder(widths), Decoder(widths[1:], outputs)

    def forward(self, x: Tensor) -> Tensor:
        return self.decoder(self.encoder(x))


class Outliner(nn.Module):
    """A U-Net that answers with `outputs` maps at a stride of 2, and with `scores` numbers for the whole picture."""

    def __init__(self, encoder: nn.Module, widths: Sequence[int], outputs: int, scores: int) -> None:
        super().__init__()
        self.encoder = encoder
        # Each cell at a stride of 4 answers for its four quarters, which is far cheaper than a finer level.
        self.decoder = Decoder(widths[1:], 4 * outputs)
        self.judge = Layer(widths[-1], 96, 1)
        self.scores = nn.Conv2d(96, scores, 1)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        levels = self.encoder(x[:, : self.encoder.n_inputs])
        pooled = self.judge(levels[-1]).relu_().float().mean((2, 3), keepdim=True)
        with torch.autocast(x.device.type, enabled=False):
            scores = self.scores(pooled).flatten(1)
        return functional.pixel_shuffle(self.decoder(levels), 2), scores
