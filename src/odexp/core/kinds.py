"""How a stored file names a class, and how an object of that class is rebuilt from checked fields."""

import dataclasses
import sys
from collections.abc import Collection
from enum import Enum
from functools import cache
from importlib import import_module
from typing import Any

from odexp.core.bounds import annotated_parameters
from odexp.core.estimator import Estimator, Upgrades

KINDS = {
    "AquinoCircle": "odexp.detectors.baselines.aquino:AquinoCircle",
    "AquinoEllipse": "odexp.detectors.baselines.aquino:AquinoEllipse",
    "Block": "odexp.detectors.lfsa.spectra:AtomBlock",
    "Codebook": "odexp.detectors.lfsa.spectra:Codebook",
    "CorrelationLocator": "odexp.detectors.correlation:CorrelationLocator",
    "Detection": "odexp.detectors.detection:Detection",
    "ForestContour": "odexp.detectors.forest.contour:ForestContour",
    "Frame": "odexp.imaging.frames:Frame",
    "KMeansDictionary": "odexp.detectors.lfsa.dictionaries:KMeansDictionary",
    "Knn": "odexp.detectors.lfsa.classifiers:Knn",
    "Labels": "odexp.datasets.sample:Labels",
    "Lfsa": "odexp.detectors.lfsa.detector:Lfsa",
    "Lowell": "odexp.detectors.baselines.lowell:Lowell",
    "Morales": "odexp.detectors.baselines.morales:Morales",
    "Network": "odexp.detectors.network.detector:Network",
    "OracleLocator": "odexp.detectors.oracle:OracleLocator",
    "Pretrained": "odexp.detectors.pretrained:Pretrained",
    "PretrainedFinder": "odexp.detectors.pretrained_finder:PretrainedFinder",
    "RandomDictionary": "odexp.detectors.lfsa.dictionaries:RandomDictionary",
    "RawPixels": "odexp.detectors.lfsa.detector:RawPixels",
    "Rule": "odexp.detectors.lfsa.classifiers:Rule",
    "Search": "odexp.detectors.lfsa.candidates:CandidateSearch",
    "SecondExpert": "odexp.detectors.oracle:SecondExpert",
    "SparseDictionary": "odexp.detectors.lfsa.dictionaries:SparseDictionary",
    "StructuredForest": "odexp.detectors.forest.structured:StructuredForest",
    "Svdd": "odexp.detectors.lfsa.classifiers:Svdd",
    "Svm": "odexp.detectors.lfsa.classifiers:Svm",
    "TrainingRecord": "odexp.datasets.training_record:TrainingRecord",
    "TorchSegmenter": "odexp.detectors.custom.torch_segmenter:TorchSegmenter",
    "Tree": "odexp.detectors.forest.trees:Tree",
    "View": "odexp.imaging.frames:View",
    "Walter": "odexp.detectors.baselines.walter:Walter",
}
"""The name that files give each class that a model can hold, and where that class is today.

A name never changes, since saved models hold it. When a class is moved or renamed, change only its place.
Any other class, such as a user's own, is named by its place.
"""
_KIND_AT = {place: kind for kind, place in KINDS.items()}


def kind_of(cls: type) -> str:
    """Return the name under which objects of a class are stored."""
    place = f"{cls.__module__}:{cls.__qualname__}"
    return _KIND_AT.get(place, place)


def class_of(kind: str) -> Any:
    """Return the class that a file names. Importing runs code, so only odexp's own modules are imported for it."""
    module, _, name = KINDS.get(kind, kind).partition(":")
    if not name:
        raise ValueError(f"it holds a {kind}, which this version of odexp doesn't have")
    if module.startswith("odexp.") and "__" not in module:
        import_module(module)
    if module not in sys.modules:
        raise ValueError(
            f"it needs the class {name} of the module {module!r}, and a file may not run code by itself."
            f" If you trust that module, add `--import {module}` to the command ('imports=[{module}]' to a run's),"
            " or import it first in Python"
        )
    found: Any = sys.modules[module]
    for part in name.split("."):
        found = getattr(found, "__dict__", {}).get(part)
    if found is None:
        raise ValueError(f"it needs the class {name}, which the module {module!r} doesn't have")
    if not (isinstance(found, type) and (issubclass(found, Estimator | Enum) or dataclasses.is_dataclass(found))):
        raise ValueError(f"{kind} is not an estimator or a dataclass")
    return found


@cache
def field_names(cls: Any) -> list[str]:
    """List the parameters of an estimator, or the fields that a dataclass's constructor sets."""
    if Estimator not in cls.__mro__:
        return [field.name for field in dataclasses.fields(cls) if field.init]
    parameters = annotated_parameters(cls).values()
    return [parameter.name for parameter in parameters if not isinstance(parameter.annotation, dataclasses.InitVar)]


@cache
def upgrades_of(cls: type) -> Upgrades:
    """Collect the upgrades of an estimator's class or of one of odexp's dataclasses, after those of its bases."""
    upgrades: dict[str, Any] = {}
    if issubclass(cls, Estimator) or kind_of(cls) in KINDS:
        for base in reversed(cls.__mro__):
            upgrades |= vars(base).get("upgrades", {})
    return upgrades


def rebuild(kind: str, fields: dict[str, Any], attributes: dict[str, Any], upgraded: Collection[str]) -> Any:
    """Make an object from its stored fields and other attributes, after the upgrades that the file has not had."""
    cls = class_of(kind)
    state, upgrades, expected = fields | attributes, upgrades_of(cls), field_names(cls)
    if set(upgraded) - set(upgrades):
        raise ValueError(f"its {kind} was saved by a newer version of that class")
    for name, upgrade in upgrades.items():
        if name not in upgraded:
            upgrade(state)
    instance: Any = object.__new__(cls)
    vars(instance).update(state)
    if kind in KINDS and isinstance(instance, Estimator) and instance.__sklearn_is_fitted__():
        expected = [*expected, *instance.fitted_attributes]
    faults = [f"lacks {name!r}" for name in expected if name not in state]
    faults += [f"has the unknown parameter {name!r}" for name in fields if name in state and name not in expected]
    if faults:
        raise ValueError(
            f"its {kind} {' and '.join(faults)}. If the class has changed since the file was saved,"
            " fit the model again, or give the class `upgrades`"
        )
    return instance


def rebuild_from_format_1(place: str, state: dict[str, Any]) -> Any:
    """Make an object from format 1, which held the place of its class and all of its attributes in one dict."""
    module, _, name = place.partition(":")
    if not (module.startswith("odexp.") and name in KINDS):
        names = field_names(class_of(place))
        return rebuild(place, {key: value for key, value in state.items() if key in names}, state, ())
    if name == "Network":  # The first shipped model is older than this parameter.
        state.setdefault("threads", 1)
    if name == "Search":  # It knew nothing of vessels.
        state = vars(class_of(name)(**state))
    if name == "Detection":  # Its later fields are all optional.
        state = vars(class_of(name)()) | state
    return rebuild(name, {key: value for key, value in state.items() if not key.endswith("_")}, state, ())
