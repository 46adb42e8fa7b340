"""Take PyTorch's tensors apart and put them together again, so that they can be stored without pickle."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np


def is_tensor(value: Any) -> bool:
    """Say whether this is a tensor, without importing PyTorch."""
    return "torch" in sys.modules and isinstance(value, getattr(sys.modules["torch"], "Tensor", ()))


def as_plain(tensor: Any) -> tuple[np.ndarray, str, list[int]]:
    """Return a tensor's bytes, the name of its type, and its shape. NumPy itself lacks some types, such as bfloat16."""
    import torch

    content = tensor.detach().cpu().contiguous().flatten().view(torch.uint8).numpy()
    return content, str(tensor.dtype).removeprefix("torch."), list(tensor.shape)


def from_plain(content: np.ndarray, dtype: str, shape: Sequence[int]) -> Any:
    """Return the tensor, on the CPU, that `as_plain` took apart."""
    import torch

    tensor = torch.empty(0, dtype=vars(torch)[dtype])
    if content.size:
        tensor = torch.from_numpy(content).view(tensor.dtype)
    return tensor.reshape(shape)
