"""Every metric by its name, with its label and which way is better. docs/runs.md defines them."""

from dataclasses import dataclass, replace
from typing import Any, Literal


@dataclass(frozen=True)
class Metric:
    """How to show and rank one metric.

    Examples
    --------
    >>> METRICS["aol"].label, METRICS["hd95"].better
    ('IoU', 'lower')
    >>> max([-0.1, 0.02, 0.3], key=METRICS["vcdr_bias"].merit)
    0.02
    """

    name: str
    label: str
    better: Literal["higher", "lower", "zero"]
    digits: int = 3
    """The decimals that a table shows."""
    is_rate: bool = False
    """Whether each photograph scores either 0 or 1."""
    counts_misses: bool = True
    """False if a method can improve the value by failing on the hard photographs."""

    def merit(self, value: Any) -> Any:
        """Return a number that is the larger, the better the value is. An array gives an array."""
        if self.better == "zero":
            return -abs(value)
        return value if self.better == "higher" else -value


_OVERLAPS = [
    Metric("aol", "IoU", "higher"),
    Metric("dice", "Dice", "higher"),
    Metric("tpf", "Sensitivity", "higher"),
    Metric("accuracy", "Accuracy in the crop", "higher", 4),
    Metric("accuracy_image", "Accuracy", "higher", 4),
    Metric("fpf", "False positive rate in the crop", "lower", 4, counts_misses=False),
    Metric("fpf_image", "False positive rate", "lower", 4, counts_misses=False),
]
_CORRECTED = [
    replace(metric, name=f"corrected_{metric.name}", label=f"{metric.label}, crops corrected", counts_misses=False)
    for metric in _OVERLAPS
]
_OTHERS = [
    Metric("hd95", "HD95 (px)", "lower", 1),
    Metric("hd95_radii", "HD95 (disc radii)", "lower"),
    Metric("assd", "ASSD (px)", "lower", 2),
    Metric("assd_radii", "ASSD (disc radii)", "lower"),
    Metric("nsd", "NSD", "higher"),
    Metric("boundary_distance", "Boundary distance (px)", "lower", 2),
    Metric("discrepancy", "Discrepancy", "lower", 2),
    Metric("cup_dice", "Cup Dice", "higher"),
    Metric("cup_aol", "Cup IoU", "higher"),
    Metric("cup_hd95", "Cup HD95 (px)", "lower", 1),
    Metric("cup_hd95_radii", "Cup HD95 (disc radii)", "lower"),
    Metric("cup_assd", "Cup ASSD (px)", "lower", 2),
    Metric("cup_assd_radii", "Cup ASSD (disc radii)", "lower"),
    Metric("cup_nsd", "Cup NSD", "higher"),
    Metric("vcdr_error", "vCDR error", "lower"),
    Metric("vcdr_bias", "vCDR bias", "zero"),
    Metric("glaucoma_auc", "Glaucoma AUC", "higher"),
    Metric("raters_dice", "Dice between raters", "higher", counts_misses=False),
    Metric("raters_cup_dice", "Cup Dice between raters", "higher", counts_misses=False),
    Metric("raters_vcdr_error", "vCDR difference between raters", "lower", counts_misses=False),
    Metric("detection_rate", "Detection rate", "higher", is_rate=True),
    Metric("centre_error", "Centre error (px)", "lower", 1),
    Metric("centre_error_radii", "Centre error (disc radii)", "lower"),
    Metric("fovea_rate", "Fovea detection rate", "higher", is_rate=True),
    Metric("fovea_error", "Fovea error (px)", "lower", 1),
    Metric("fovea_error_radii", "Fovea error (disc radii)", "lower"),
    Metric("crop_failure_rate", "Crop failure rate", "lower", is_rate=True),
    Metric("candidate_recall", "Candidate recall", "higher", is_rate=True),
    Metric("classification_accuracy", "Classification accuracy", "higher", counts_misses=False),
    Metric("accuracy_with_misses", "Classification accuracy with misses", "higher"),
    Metric("reconstruction_error", "Reconstruction error", "lower", 4),
]

METRICS = {metric.name: metric for metric in (*_OVERLAPS, *_OTHERS, *_CORRECTED)}
