"""Recognise one patient under the different spellings that copying and pasting leave in a table."""

import re
import unicodedata
from collections.abc import Iterable

from odexp.datasets.files import folded


def patient_names(identifiers: Iterable[str]) -> dict[str, str]:
    """Map each identifier to one spelling of it. Case, and the kind of space, dash or digit, make no difference.

    >>> set(patient_names(["P 01", "P\\u00a001", "p  01"]).values())
    {'P 01'}
    """
    spellings: dict[str, str] = {}
    return {text: spellings.setdefault(_plain(text), text) for text in sorted(set(identifiers))}


def _plain(text: str) -> str:
    text = folded(unicodedata.normalize("NFKC", text))
    visible = "".join(character for character in text if unicodedata.category(character) != "Cf")
    return " ".join(re.sub("[\u2010-\u2015\u2212]", "-", visible).split())
