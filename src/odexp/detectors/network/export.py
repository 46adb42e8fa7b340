"""Turn a PyTorch module into ONNX, and take its weights back from that. It needs PyTorch."""

import io
import warnings

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from odexp.core.errors import SettingError
from odexp.detectors.network import inference


def as_onnx(model: nn.Module, example: Tensor) -> bytes:
    """Export the weights unfolded and under their own names, so that training can continue from the result."""
    file = io.BytesIO()
    with warnings.catch_warnings():
        # The newer exporter needs another package, and writes this machine's paths into the model.
        warnings.simplefilter("ignore", DeprecationWarning)
        warnings.simplefilter("ignore", torch.jit.TracerWarning)  # A crop's size never changes.
        torch.onnx.export(
            model,
            (example,),
            file,
            input_names=["image"],
            dynamic_axes={"image": {0: "batch"}},
            do_constant_folding=False,
            dynamo=False,
        )
    return file.getvalue()


def require_exportable(model: nn.Module, example: Tensor, name: str) -> None:
    """Raise a SettingError before any time is spent on training, unless the module answers the same from ONNX."""
    model.eval()
    other = 2 * example[:1].flip(2)  # The export records one run, and so always fits the example itself.
    try:
        exported = inference.run(as_onnx(model, example), other[0].numpy(), [False])[0]
    except Exception as error:  # The exporter and ONNX Runtime have many kinds.
        raise SettingError(f"{name} can't be stored as ONNX: {str(error).splitlines()[0]}") from error
    with torch.no_grad():
        expected = model(other).numpy()
    model.train()
    if exported.shape != expected.shape or not np.allclose(exported, expected, atol=0.01 * np.abs(expected).max()):
        raise SettingError(
            f"{name} answers differently from ONNX than in PyTorch. Its forward may draw random numbers, branch on "
            "its input's values, or leave PyTorch for NumPy"
        )


def with_half_matrices(exported: bytes) -> bytes:
    """Store the weight matrices in 16 bits, which halves the file. They are widened again when it is loaded."""
    model = onnx.load_from_string(exported)
    matrices = {stored.name: stored for stored in model.graph.initializer if len(stored.dims) == 2}
    for node in model.graph.node:
        node.input[:] = [f"{name}.wide" if name in matrices else name for name in node.input]
    for name, stored in matrices.items():
        model.graph.node.insert(0, onnx.helper.make_node("Cast", [name], [f"{name}.wide"], to=stored.data_type))
        stored.CopyFrom(onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(stored).astype(np.float16), name))
    return bytes(model.SerializeToString())


def load_weights(model: nn.Module, exported: bytes) -> None:
    """Give a module the weights that `as_onnx` exported from one like it."""
    graph = onnx.load_from_string(exported).graph
    weights = {stored.name: torch.tensor(onnx.numpy_helper.to_array(stored)) for stored in graph.initializer}
    model.load_state_dict(model.state_dict() | weights)  # the export leaves out the counts of batches
