"""Make one kind of answer of the many that segmentation modules give. It needs PyTorch."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from odexp.core.errors import SettingError
from odexp.detectors.network.unet import Decoder, Layer

_PYRAMID_WIDTHS = (24, 48, 64, 96, 128, 128)


class Adapter(nn.Module):
    """Returns a module's logits for the disc, and for the cup if that is wanted and offered, at the image's size."""

    def __init__(self, module: nn.Module, name: str, size: int, wants_cup: bool) -> None:
        super().__init__()
        self.module, self.n_planes = module, 2 if wants_cup else 1
        try:
            with torch.no_grad():
                answer = module.eval()(torch.zeros(2, 3, size, size))
        except Exception as error:  # The user's code can raise anything.
            cause = f"{type(error).__name__}: {error}"
            raise SettingError(f"{name} fails on a batch of shape (2, 3, {size}, {size}): {cause}") from error
        module.train()
        self.decoder = _PyramidDecoder([level.shape[1] for level in answer]) if _is_pyramid(answer) else None
        if self.decoder is None:
            _require_logits(_main_output(answer), name)

    def forward(self, image: Tensor) -> Tensor:
        answer = self.module(image.contiguous())  # a module may reshape with `view`, which needs this layout
        logits = (self.decoder(answer) if self.decoder else _main_output(answer)).float()
        if logits.shape[2:] != image.shape[2:]:
            logits = functional.interpolate(logits, image.shape[2:], mode="bilinear")
        if logits.shape[1] == 3:
            background, rim, cup = logits.unbind(1)
            logits = torch.stack([_either(rim, cup) - background, cup - _either(background, rim)], dim=1)
        return logits[:, : self.n_planes]


class _PyramidDecoder(nn.Module):
    def __init__(self, channels: list[int]) -> None:
        super().__init__()
        widths = _PYRAMID_WIDTHS[: len(channels)]
        self.narrow = nn.ModuleList(Layer(a, b, 1) for a, b in zip(channels, widths, strict=True))
        self.decoder = Decoder(widths, 2)

    def forward(self, levels: list[Tensor]) -> Tensor:
        return self.decoder([narrow(level) for narrow, level in zip(self.narrow, levels, strict=True)])


def _either(first: Tensor, second: Tensor) -> Tensor:
    """Return the logit of two classes together."""
    return torch.stack([first, second]).logsumexp(0)


def _is_pyramid(answer: Any) -> bool:
    """Return whether these are features, each half as wide as the last, and not logits at several scales."""
    if not isinstance(answer, list | tuple) or not 1 < len(answer) <= len(_PYRAMID_WIDTHS):
        return False
    if not all(isinstance(level, Tensor) and level.ndim == 4 and level.shape[1] > 3 for level in answer):
        return False
    return all(finer.shape[2] == 2 * coarser.shape[2] for finer, coarser in pairwise(answer))


def _main_output(answer: Any) -> Any:
    """Return the first of several outputs, or the one that torchvision or transformers would name."""
    if isinstance(answer, Mapping):
        return answer.get("out", answer.get("logits"))
    if isinstance(answer, list | tuple) and answer:
        return answer[0]
    return answer


def _require_logits(output: Any, name: str) -> None:
    if isinstance(output, Tensor) and output.ndim == 4 and output.shape[1] <= 3:
        return
    given = f"the shape {tuple(output.shape)}" if isinstance(output, Tensor) else f"a {type(output).__name__}"
    raise SettingError(
        f"{name} returns {given} for a batch of 2. It must return logits of shape (2, channels, height, width), with 1 "
        "channel for the disc, 2 for disc and cup, or 3 for background, rim and cup. A backbone of timm needs "
        "detector.module.features_only=true"
    )
