"""Store models and cached results as a zip of JSON and arrays. Nothing is pickled, so a file holds no code."""

import dataclasses
import json
import re
import sys
import zipfile
import zlib
from enum import Enum
from importlib import import_module
from pathlib import Path
from typing import IO, Any, Literal

import numpy as np

from odexp.core import kinds, tensors
from odexp.core.errors import InputError
from odexp.core.estimator import Estimator, lasting_attributes, mark_fitted

FORMAT_VERSION = 3
_INDEX = "content.json"
_SIGNS_OF_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, LookupError, TypeError, AttributeError, RuntimeError)

# skops trusts scikit-learn's estimators. These are the parts that common ones hold and that it doesn't trust.
_TRUSTED_SKLEARN_PART = re.compile(
    r"""numpy\.dtype | sklearn\.(
        tree\._tree\.Tree
        | ensemble\._hist_gradient_boosting\.(predictor\.TreePredictor | binning\._BinMapper)
        | _loss\.(loss | link)\.[A-Z]\w+
        | neighbors\.(_kd_tree\.KDTree | _ball_tree\.BallTree)
        | metrics\.(_dist_metrics\.\w+Distance\d* | _scorer\._(Passthrough)?Scorer)
        | metrics\._(classification | regression | ranking)\.\w+_(score | error | loss)
        | model_selection\._split\.\w*(KFold | Split | Out)
        | calibration\._(CalibratedClassifier | SigmoidCalibration)
        | feature_selection\._univariate_selection\.(f_classif | f_regression | chi2)
        | gaussian_process\.(kernels\.[A-Z]\w+ | _gpc\._BinaryGaussianProcessClassifierLaplace)
        | neural_network\._stochastic_optimizers\.(Adam | SGD)Optimizer
        | cluster\.(_bisect_k_means\._BisectingTree | _kmeans\._kmeans_single_(lloyd | elkan) | _birch\._CF\w+)
        | utils\._bunch\.Bunch
    )""",
    re.VERBOSE,
)


def save(value: Any, file: Path | IO[bytes], *, compress: bool = False) -> None:
    """Write a model, or another value, to a file.

    Parameters
    ----------
    value : object
        Any nesting of scalars, paths, enums, lists, tuples, dicts, bytes, arrays, PyTorch's tensors, dataclasses and
        estimators, which may be odexp's or scikit-learn's. Anything else raises a TypeError that names it.
    file : Path or binary file
        Where to write.
    compress : bool
        Whether to make the file smaller, which takes longer.

    Examples
    --------
    >>> import io
    >>> file = io.BytesIO()
    >>> save({"weights": np.ones(2)}, file)
    >>> load(file)
    {'weights': array([1., 1.])}
    """
    method = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
    with zipfile.ZipFile(file, "w", method, compresslevel=1) as archive:
        content = _encode(value, archive)
        with archive.open(_INDEX, "w") as index:
            index.write(json.dumps({"format_version": FORMAT_VERSION, "content": content}).encode())


def load(file: Path | IO[bytes]) -> Any:
    """Read what `save` wrote, in this format or an earlier one.

    The modules of a user's own classes must be imported first. Whatever is wrong with the file raises an InputError.
    """
    try:
        with zipfile.ZipFile(file) as archive:
            index = json.loads(archive.read(_INDEX))
            if index["format_version"] > FORMAT_VERSION:
                raise ValueError(f"it has format {index['format_version']}, from a newer odexp")
            value = _decode(index["content"], archive)
    except (OSError, ValueError, ImportError, *_SIGNS_OF_DAMAGE) as error:
        name = file if isinstance(file, str | Path) else getattr(file, "name", "The stored model")
        raise InputError(f"{name}: can't be loaded as an odexp file: {error}") from error
    if index["format_version"] == 1 and isinstance(value, Estimator) and kinds.kind_of(type(value)) not in kinds.KINDS:
        mark_fitted(value)  # Format 1 kept no sign of a fit that set no attribute ending in an underscore.
    return value


def import_user_module(name: str) -> None:
    """Import a module that the user has named, so that model files can hold its classes.

    The name is one such as `my_method` or `lab.methods`, and the module may lie in the working folder.
    """
    module = ".".join(Path(name.removesuffix(".py")).parts)
    if not all(part.isidentifier() for part in module.split(".")):
        raise InputError(f"--import {name}: give a module's name, such as my_method for ./my_method.py")
    make_working_folder_importable()
    try:
        import_module(module)
    except Exception as error:  # The user's code can raise anything.
        raise InputError(f"--import {name} failed in {Path.cwd()}: {type(error).__name__}: {error}") from error


def make_working_folder_importable() -> None:
    """Let the `odexp` command find a user's own modules, as `python -m odexp` does."""
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))


def _encode(value: Any, archive: zipfile.ZipFile) -> Any:
    """Return a value as JSON data. Arrays and other large parts become members of the archive."""
    if isinstance(value, Enum):
        return {"enum": kinds.kind_of(type(value)), "name": value.name}
    if isinstance(value, Path):
        return {"path": str(value)}
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list):
        return [_encode(item, archive) for item in value]
    if type(value) is tuple:
        return {"tuple": [_encode(item, archive) for item in value]}
    if isinstance(value, dict):
        return {"dict": [[_encode(key, archive), _encode(item, archive)] for key, item in value.items()]}
    if isinstance(value, Estimator) or dataclasses.is_dataclass(value):
        return _encode_object(value, archive)
    if tensors.is_tensor(value):
        return {"tensor": _encode(tensors.as_plain(value), archive)}
    member = str(len(archive.filelist))
    if isinstance(value, bytes):  # These are mostly weights, which hardly shrink and would be slower to load.
        archive.writestr(zipfile.ZipInfo(member), value)
        return {"bytes": member}
    with archive.open(member, "w", force_zip64=True) as stream:
        if isinstance(value, np.ndarray) and value.dtype.kind not in "OV":
            # This is not .npy, whose header is read with `ast`: on Python 3.11 that fails at random among threads.
            order: Literal["C", "F"] = "F" if np.isfortran(value) else "C"
            stream.write(value.tobytes(order))
            return {"array": member, "dtype": value.dtype.str, "shape": value.shape, "order": order}
        if type(value).__module__.startswith("sklearn."):
            import skops.io

            stored = skops.io.dumps(value)
            _trusted_parts(stored)  # Refuse now what could not be loaded later.
            stream.write(stored)
            return {"sklearn": member}
    remedy = "its state_dict() instead" if hasattr(value, "state_dict") else "what a model learns in arrays or bytes"
    raise TypeError(f"a {type(value).__qualname__} can't be stored; keep {remedy}")


def _encode_object(value: Any, archive: zipfile.ZipFile) -> dict[str, Any]:
    cls: type = type(value)
    names, attributes = kinds.field_names(cls), lasting_attributes(value)
    for name in names:
        if not hasattr(value, name):
            raise TypeError(f"a {cls.__qualname__} can't be stored: its constructor must keep {name} as self.{name}")
    return {
        "kind": kinds.kind_of(cls),
        "fields": {name: _encode(getattr(value, name), archive) for name in names},
        "attributes": {name: _encode(item, archive) for name, item in attributes.items() if name not in names},
        "upgrades": list(kinds.upgrades_of(cls)),
    }


def _decode(node: Any, archive: zipfile.ZipFile) -> Any:
    match node:
        case None | int() | float() | str():
            return node
        case {"array": member, "dtype": dtype, "shape": shape, "order": order}:
            return np.frombuffer(archive.read(member), dtype).copy().reshape(shape, order=order)
        case {"kind": kind, "fields": fields, "attributes": attributes, "upgrades": upgraded}:
            return kinds.rebuild(kind, _decode_values(fields, archive), _decode_values(attributes, archive), upgraded)
        case list():
            return [_decode(item, archive) for item in node]
        case {"tuple": items}:
            return tuple(_decode(items, archive))
        case {"dict": pairs}:
            return dict(_decode(pairs, archive))
        case {"path": text}:
            return Path(text)
        case {"enum": kind, "name": name}:
            return kinds.class_of(kind).__members__[name]
        case {"bytes": member}:
            return archive.read(member)
        case {"tensor": plain}:
            return tensors.from_plain(*_decode(plain, archive))
        case {"sklearn": member}:
            import skops.io

            stored = archive.read(member)
            return skops.io.loads(stored, trusted=_trusted_parts(stored))
        case {"object": place, "state": state}:
            return kinds.rebuild_from_format_1(place, _decode_values(state, archive))
    raise ValueError(f"it has an entry of no known type, with the keys {', '.join(node)}")


def _decode_values(nodes: dict[str, Any], archive: zipfile.ZipFile) -> dict[str, Any]:
    return {name: _decode(node, archive) for name, node in nodes.items()}


def _trusted_parts(stored: bytes) -> list[str]:
    """List the types that skops must be told to trust for a scikit-learn model, if all of them are safe to load."""
    import skops.io

    needed = skops.io.get_untrusted_types(data=stored)
    for name in needed:
        if not _TRUSTED_SKLEARN_PART.fullmatch(name):
            raise TypeError(f"a scikit-learn model that holds {name} can't be stored or loaded safely")
    return needed
