"""Say early that training needs libraries which a plain install lacks."""

from importlib.util import find_spec

from odexp.core.errors import NotInstalled


def require_training_libraries(*others: str) -> None:
    """Raise NotInstalled unless PyTorch, onnx and these other modules are there."""
    if missing := [name for name in ("torch", "onnx", *others) if not find_spec(name)]:
        names = ", ".join(missing).replace("torch", "PyTorch")
        raise NotInstalled(f'Training the network needs {names}. In a clone of odexp: pip install ".[train]"')
