"""The settings, values and claims that the two papers print."""

import re
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from odexp.reports.rendering.tables import Subtable, Value

AUTHORS = {"fan": "Fan et al.", "zhou": "Zhou et al."}
PAPER_CHOICES = {"locator": "correlation", "dictionary": "sparse", "classifier": "svm"}
_ZHOUS_CANDIDATES = {
    "n_candidates": 10,
    "green_share": 0,
    "close_vessels": False,
    "vessel_weight": 0,
    "saliency_share": 0,
    "hard_negatives": False,
}
PAPER_SETTINGS: dict[str, dict[str, object]] = {
    "structured_forest": {
        "max_depth": 64,
        "n_trees": 8,
        "n_patches": 1_000_000,
        "n_features": 1932,
        "n_pairs": 256,
        "patch_size": 32,
        "label_size": 16,
        "n_components": 5,
        "threshold_factor": 0.618,
        "crop_size": 300,
    },
    "lfsa": {"patch_size": 10, "n_atoms": 90, "centre_patches": False, "zones": False, **_ZHOUS_CANDIDATES},
    "raw_pixels": {"side": 300, **_ZHOUS_CANDIDATES},
}
"""The settings that the papers state. Wherever a run with another value is shown, that value is named."""
PAPER_REPEATS = 10
_NUMBER = re.compile(r"(\d+(?:\.(\d+))?)(?:±([\d.]+))?")


def paper_folds(dataset: str) -> int:
    """Return the K of Fan's cross-validation on a dataset. It is 10 on DRIONS, and so on those that Fan did not use."""
    return {"messidor": 12, "onhsd": 9}.get(dataset, 10)


def published_subtables(name: str) -> list[Subtable]:
    """Return a subtable for each dataset of a published table, such as fan/table4."""
    table = _printed().get(name, {})
    return [
        Subtable(
            "published",
            dataset,
            f"as printed in {AUTHORS[name.partition('/')[0]]} (2018)",
            [dict(zip(table["columns"], map(_value, row), strict=True)) for row in rows],
        )
        for dataset, rows in table.get("datasets", {}).items()
    ]


def published_claim(name: str) -> str:
    """Return what the paper's text says of a figure, in our words."""
    return _printed().get(name, {}).get("claim", "")


@cache
def _printed() -> dict[str, Any]:
    # Read as text, so that a value keeps the digits that it was printed with.
    return yaml.load(Path(__file__).with_suffix(".yaml").read_text("utf-8"), yaml.BaseLoader)


def _value(text: str) -> str | Value:
    if not (match := _NUMBER.fullmatch(text)):
        return text
    mean, decimals, std = match.groups()
    return Value(float(mean), f".{len(decimals or '')}f", float(std) if std else None)
