"""The training loop, for any module, examples and loss. It needs PyTorch, and what it returns runs without it."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from odexp.core.errors import SettingError
from odexp.detectors.network.export import as_onnx

Example = dict[str, np.ndarray]
"""The network's input under the key "image", and whatever the loss needs under other keys."""
Batch = dict[str, Tensor]

_CURVE_POINTS = 50


@dataclass(frozen=True)
class Recipe:
    """How long and where a network is trained."""

    steps: int
    batch_size: int
    bfloat16: bool
    device: str
    threads: int
    seed: int


def train(
    build: Callable[[], nn.Module],
    draw: Callable[[Generator], Example],
    loss_of: Callable[[Any, Batch], Tensor],
    optimise: Callable[[nn.Module], Sequence[torch.optim.Optimizer]],
    recipe: Recipe,
) -> tuple[bytes, list[float]]:
    """Train the module that `build` makes, and return it as ONNX with its learning curve.

    Each rate of the optimisers rises to its given value over the first steps, and later falls evenly to 0.
    """
    with _own_torch_state(recipe):
        model = build().to(recipe.device)
        optimisers = optimise(model)
        peaks = [(group, group["lr"]) for optimiser in optimisers for group in optimiser.param_groups]
        rng, losses = np.random.default_rng(recipe.seed), []
        for step in range(recipe.steps):
            drawn = [draw(rng) for _ in range(recipe.batch_size)]
            batch = {key: torch.from_numpy(np.stack([one[key] for one in drawn])).to(recipe.device) for key in drawn[0]}
            with torch.autocast(recipe.device, torch.bfloat16, enabled=recipe.bfloat16):
                outputs = model(batch["image"].contiguous(memory_format=torch.channels_last))
            loss = loss_of(outputs, batch)
            losses.append(loss.item())
            if not math.isfinite(losses[-1]):
                raise SettingError(f"the loss became {losses[-1]} at step {step + 1}. Try a lower learning rate")
            model.zero_grad()
            loss.backward()
            progress = (step + 0.5) / recipe.steps
            for group, peak in peaks:
                group["lr"] = peak * min(progress / 0.03, 1, (1 - progress) / 0.75)
            for optimiser in optimisers:
                optimiser.step()
        curve = [float(part.mean()) for part in np.array_split(losses, min(_CURVE_POINTS, len(losses)))]
        return as_onnx(model.cpu().eval(), batch["image"][:2].cpu()), curve


@contextmanager
def _own_torch_state(recipe: Recipe) -> Iterator[None]:
    """Use the recipe's threads and seed, and afterwards give the caller's back."""
    is_there = {"cpu": True, "cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    if not is_there[recipe.device]:
        raise SettingError(f"detector.device={recipe.device}: PyTorch finds no such device on this machine")
    threads = torch.get_num_threads()
    torch.set_num_threads(recipe.threads)
    try:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(recipe.seed)
            if recipe.device != "cpu":
                getattr(torch, recipe.device).manual_seed(recipe.seed)
            yield
    finally:
        torch.set_num_threads(threads)
