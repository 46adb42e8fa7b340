"""The model that comes with the package; docs/model-card.md describes it."""

import copy
from functools import cache
from pathlib import Path

from odexp.core import storage
from odexp.detectors.base import Detector

MODEL_FILE = Path(__file__).with_name("default.odexp")
MODEL_SHA256 = "c86961ae9a5c5cc1675a5d622d1d5b4300f5b0877e821b8f8f1a8437e0b65747"
"""The file's digest. As it is part of the code, new weights change the keys of the work that used the old ones."""


def shipped_model() -> Detector:
    """Return the trained network that `odexp.predict` uses by default.

    Returns
    -------
    Detector
        A copy of its own for each caller, so fitting it or setting its parameters changes no other answers.

    Examples
    --------
    >>> shipped_model().finds
    ('disc', 'cup', 'fovea')
    """
    return copy.deepcopy(_stored_model())


@cache
def _stored_model() -> Detector:
    return storage.load(MODEL_FILE)
