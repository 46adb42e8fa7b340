"""The training loop, for any module, examples and loss. It needs PyTorch, and what it returns runs without it."""

import io
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
import torch
from numpy.random import Generator
from torch import Tensor, nn

Example = dict[str, np.ndarray]
"""The network's input under the key "image", and whatever the loss needs under other keys."""
Batch = dict[str, Tensor]

_CURVE_POINTS = 50
_PRETRAINED_PACE = 0.15


@dataclass(frozen=True)
class Recipe:
    """How long, how fast and where a network is trained."""

    steps: int
    batch_size: int
    learning_rate: float
    weight_decay: float
    bfloat16: bool
    device: str
    threads: int
    seed: int


def train(
    build: Callable[[], nn.Module],
    draw: Callable[[Generator], Example],
    loss_of: Callable[[Any, Batch], Tensor],
    recipe: Recipe,
    start: bytes | None = None,
) -> tuple[bytes, list[float]]:
    """Train the module that `build` makes, and return it as ONNX with its learning curve.

    `start` is an earlier result for the same module, to continue from. Its weights then move slowly, as do those of
    any part whose `is_pretrained` is true.
    """
    with _own_torch_state(recipe):
        model = build()
        slow = [part for part in model.modules() if getattr(part, "is_pretrained", False)]
        if start is not None:
            _continue_from(start, model)
            slow = [model]
        model.to(recipe.device)
        optimisers = _optimisers(model, slow, recipe.weight_decay)
        rng, losses = np.random.default_rng(recipe.seed), []
        for step in range(recipe.steps):
            drawn = [draw(rng) for _ in range(recipe.batch_size)]
            batch = {key: torch.from_numpy(np.stack([one[key] for one in drawn])).to(recipe.device) for key in drawn[0]}
            with torch.autocast(recipe.device, torch.bfloat16, enabled=recipe.bfloat16):
                outputs = model(batch["image"].contiguous(memory_format=torch.channels_last))
            loss = loss_of(outputs, batch)
            model.zero_grad()
            loss.backward()
            progress = (step + 0.5) / recipe.steps
            rate = recipe.learning_rate * min(progress / 0.03, 1, (1 - progress) / 0.75)
            for optimiser in optimisers:
                for group in optimiser.param_groups:
                    group["lr"] = rate * group["pace"]
                optimiser.step()
            losses.append(loss.item())
        curve = [float(part.mean()) for part in np.array_split(losses, min(_CURVE_POINTS, len(losses)))]
        return _as_onnx(model.cpu().eval(), batch["image"][:2].cpu()), curve


@contextmanager
def _own_torch_state(recipe: Recipe) -> Iterator[None]:
    """Use the recipe's threads and seed, and afterwards give the caller's back."""
    threads = torch.get_num_threads()
    torch.set_num_threads(recipe.threads)
    try:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(recipe.seed)
            yield
    finally:
        torch.set_num_threads(threads)


def _optimisers(model: nn.Module, slow: Sequence[nn.Module], weight_decay: float) -> list[torch.optim.Optimizer]:
    """Return Muon for the weights that are matrices, and AdamW for the others."""
    slow_weights = {weight for part in slow for weight in part.parameters()}

    def groups(weights: Sequence[nn.Parameter]) -> list[dict[str, Any]]:
        return [{"params": [weight], "pace": _PRETRAINED_PACE if weight in slow_weights else 1} for weight in weights]

    matrices = [weight for weight in model.parameters() if weight.ndim == 2]
    others = [weight for weight in model.parameters() if weight.ndim != 2]
    optimisers: list[torch.optim.Optimizer] = [torch.optim.AdamW(groups(others), weight_decay=0.0, fused=True)]
    if matrices:
        optimisers.append(torch.optim.Muon(groups(matrices), weight_decay=weight_decay, adjust_lr_fn="match_rms_adamw"))
    return optimisers


def _continue_from(start: bytes, model: nn.Module) -> None:
    """Load the weights of an ONNX model, and keep its normalisation, which a few photographs would skew."""
    graph = onnx.load_from_string(start).graph
    weights = {stored.name: torch.tensor(onnx.numpy_helper.to_array(stored)) for stored in graph.initializer}
    model.load_state_dict(model.state_dict() | weights)  # the export leaves out the counts of batches
    for layer in model.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.eval()


def _as_onnx(model: nn.Module, example: Tensor) -> bytes:
    """Export the weights unfolded and under their own names, so that training can continue from the result."""
    file = io.BytesIO()
    with warnings.catch_warnings():
        # The newer exporter needs another package, and writes this machine's paths into the model.
        warnings.simplefilter("ignore", DeprecationWarning)
        torch.onnx.export(
            model,
            (example,),
            file,
            input_names=["image"],
            dynamic_axes={"image": {0: "batch"}},
            do_constant_folding=False,
            dynamo=False,
        )
    return _with_half_matrices(file.getvalue())


def _with_half_matrices(exported: bytes) -> bytes:
    """Store the weight matrices in 16 bits, which halves the file. They are widened again when it is loaded."""
    model = onnx.load_from_string(exported)
    matrices = {stored.name: stored for stored in model.graph.initializer if len(stored.dims) == 2}
    for node in model.graph.node:
        node.input[:] = [f"{name}.wide" if name in matrices else name for name in node.input]
    for name, stored in matrices.items():
        model.graph.node.insert(0, onnx.helper.make_node("Cast", [name], [f"{name}.wide"], to=stored.data_type))
        stored.CopyFrom(onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(stored).astype(np.float16), name))
    return bytes(model.SerializeToString())
