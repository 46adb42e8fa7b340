"""Train a user's module with the shared loop. It needs PyTorch."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from odexp.core.blueprints import constructor
from odexp.core.errors import SettingError
from odexp.detectors.custom.adapter import Adapter
from odexp.detectors.custom.crops import DiscCrops
from odexp.detectors.network import export
from odexp.detectors.network.loop import Batch, Recipe, train

_CERTAINLY_NOT = -20.0


def dice_and_cross_entropy(logits: Tensor, masks: Tensor) -> Tensor:
    """Return the default loss: binary cross-entropy, plus 1 less the soft Dice of each crop's disc and cup."""
    beliefs = logits.sigmoid()
    dice = (2 * (beliefs * masks).sum((2, 3)) + 1) / ((beliefs + masks).sum((2, 3)) + 1)
    return binary_cross_entropy_with_logits(logits, masks) + 1 - dice.mean()


def train_module(
    crops: DiscCrops, module: Mapping[str, Any], loss: Mapping[str, Any], optimizer: Mapping[str, Any], recipe: Recipe
) -> tuple[bytes, list[float]]:
    """Build the three from their blueprints, and return the trained module as ONNX, with its learning curve."""

    def build() -> nn.Module:
        built, name = _call(module, "module"), module["_target_"]
        if not isinstance(built, nn.Module):
            raise SettingError(f"{name} gives a {type(built).__name__}, and not a torch.nn.Module")
        adapter = Adapter(built, name, crops.size, any(sample.truth.cup is not None for sample in crops.samples))
        export.require_exportable(adapter, torch.randn(2, 3, crops.size, crops.size), name)
        return adapter

    def optimise(model: nn.Module) -> list[torch.optim.Optimizer]:
        return [_call(optimizer, "optimizer", [weight for weight in model.parameters() if weight.requires_grad])]

    criterion = _criterion(loss, recipe.device)

    def loss_of(logits: Tensor, batch: Batch) -> Tensor:
        # A cup that is not labelled has an empty mask. A fixed, matching answer keeps it from teaching anything.
        is_known = torch.stack([torch.ones_like(batch["has_cup"]), batch["has_cup"]], dim=1)[..., None, None] > 0
        n_planes = logits.shape[1]
        logits = torch.where(is_known[:, :n_planes], logits, _CERTAINLY_NOT).contiguous()
        return criterion(logits, batch["masks"][:, :n_planes].contiguous()).mean()

    return train(build, crops.draw, loss_of, optimise, recipe)


def _criterion(loss: Mapping[str, Any], device: str) -> Callable[[Tensor, Tensor], Tensor]:
    """Return the loss as a function, whether its target is one or is a class."""
    function = constructor(loss)
    if not inspect.isclass(function.func):
        return function
    built = _call(loss, "loss")
    return built.to(device) if isinstance(built, nn.Module) else built


def _call(blueprint: Mapping[str, Any], role: str, *arguments: Any) -> Any:
    try:
        return constructor(blueprint)(*arguments)
    except Exception as error:  # The user's code can raise anything.
        cause = f"{type(error).__name__}: {error}"
        raise SettingError(f"detector.{role}: {blueprint['_target_']} can't be built: {cause}") from error
