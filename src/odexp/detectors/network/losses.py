"""What the two networks are charged for in training. It needs PyTorch."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, pad, softplus

from odexp.detectors.network.inputs import TYPICAL_ERROR, CropMap, CropScore, FieldMap
from odexp.detectors.network.loop import Batch

_RATIO_WEIGHT = 1.0


def _spot_loss(logits: Tensor, target: Tensor) -> Tensor:
    """Return each example's divergence over all cells and 'nowhere', plus how far its mean position is off."""
    present = target.sum((1, 2))
    wanted = torch.cat([target.flatten(1), (1 - present).clamp(min=0)[:, None]], dim=1)
    divergence = (torch.xlogy(wanted, wanted) - wanted * pad(logits.flatten(1), (0, 1)).log_softmax(1)).sum(1)
    error = logits.flatten(1).softmax(1).view_as(target) - target
    cells = torch.arange(target.shape[1], device=target.device, dtype=target.dtype)
    offset = ((error.sum(1) @ cells) ** 2 + (error.sum(2) @ cells) ** 2 + 1e-3).sqrt()
    return divergence + present * offset.log1p()


def finder_loss(maps: Tensor, batch: Batch) -> Tensor:
    """Charge for the places of disc and fovea, and for the radius and the side that the finder gives at the disc."""
    at_disc = (maps * batch["disc"][:, None]).sum((2, 3))
    radius = (at_disc[:, FieldMap.LOG_RADIUS] - batch["log_radius"]).abs()
    side = _cross_entropy(at_disc[:, FieldMap.FOVEA_IS_RIGHT], batch["fovea_is_right"]) * batch["side_known"]
    # Away from the disc, 'nowhere' should win even though a disc is in view. A second disc then stands out.
    elsewhere = maps[:, FieldMap.DISC].masked_fill(batch["disc"] > 1e-7, -30).flatten(1).logsumexp(1)
    return (
        _spot_loss(maps[:, FieldMap.DISC], batch["disc"])
        + 0.1 * softplus(elsewhere)
        + _spot_loss(maps[:, FieldMap.FOVEA], batch["fovea"]) * batch["fovea_known"]
        + (2 * radius + 0.5 * side) * batch["disc"].sum((1, 2))
    ).mean()


def outliner_loss(outputs: tuple[Tensor, Tensor], batch: Batch, boundary_weight: float) -> Tensor:
    """Charge for the outlines, for their ratio, and for what the outliner says of the crop and of its own error."""
    maps, scores = outputs
    distances, (has_disc, has_cup) = batch["distances"], batch["known"].T
    cups = maps[torch.arange(len(maps), device=maps.device), batch["cup_plane"]]
    logits = torch.stack([maps[:, CropMap.DISC], cups], dim=1)
    # A soft edge makes the ideal logit linear in the distance, so contours fall between the cells.
    target, belief = torch.sigmoid(-distances / 0.6), logits.sigmoid()
    entropy = _cross_entropy(logits, target).mean((2, 3))
    dice = 1 - 2 * (belief * target).sum((2, 3)) / (belief**2 + target**2).sum((2, 3)).clamp(min=1)
    # The boundary term charges each wrong pixel by its distance from the true edge.
    boundary = ((belief - target).abs() * distances.abs().clamp(max=12)).mean((2, 3))
    outlines = ((2 * entropy + dice + boundary_weight * boundary) * batch["known"]).sum(1)
    ratio_error = (_vertical_ratio(belief) - _vertical_ratio(target)).abs() * has_cup
    # What can't be seen can only be guessed, and should not drown out what can.
    drawing = (outlines + _RATIO_WEIGHT * ratio_error) * (0.3 + 0.7 * batch["clarity"])

    log_error = scores[:, CropScore.LOG_ERROR]
    # A teacher's cup is easier to match than an expert's, and would make the outliner too sure of itself.
    laplace = (ratio_error.detach() / TYPICAL_ERROR * torch.exp(-log_error) + log_error) * batch["experts_cup"]
    presence = _cross_entropy(scores[:, CropScore.PRESENT], has_disc)
    clarity = _cross_entropy(scores[:, CropScore.CLARITY], batch["clarity"]) * has_disc
    flaw = cross_entropy(scores[:, len(CropScore) :], batch["flaw"], ignore_index=-1, reduction="none")
    return (drawing + 0.1 * presence + 0.5 * clarity + 0.03 * laplace + 0.03 * flaw).mean()


def _vertical_ratio(beliefs: Tensor) -> Tensor:
    disc, cup = beliefs.amax(3).sum(2).T
    return cup / disc.clamp(min=1)


def _cross_entropy(logits: Tensor, target: Tensor) -> Tensor:
    return binary_cross_entropy_with_logits(logits, target, reduction="none")
