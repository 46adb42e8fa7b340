"""Read runs of format 1, which release 0.1.0 stored, as if they had today's format. The store is not changed."""

import re
from functools import cache
from pathlib import Path
from typing import Any

from mlflow.entities import Run
from omegaconf import OmegaConf

from odexp.runs.config.schema import flatten
from odexp.runs.planning.planner import differences

_MOVED_LOADERS = re.compile(r"(?<=_target_: odexp\.datasets\.)(?=(drions|drishti|idrid|messidor|onhsd|palm|refuge))")


def upgraded_config(text: str) -> str:
    """Point a config.yaml at the modules where the dataset loaders are now."""
    return _MOVED_LOADERS.sub("published.", text)


def departures(run: Run) -> dict[str, str]:
    """Work out how a run's method differs from the defaults of its time."""
    params = run.data.params
    settings = {key: value for key, value in params.items() if key.startswith("detector.")}
    choices = (params.get(group) for group in ("detector", "budget", "dictionary", "classifier", "seed"))
    defaults = _defaults(*choices)
    if defaults is None:  # The method is the user's own, and only the run's name tells what they changed.
        named = re.findall(r"(\S+)=", run.info.run_name)
        return {key: value for key, value in settings.items() if key.removeprefix("detector.") in named}
    return differences(settings, defaults)


@cache
def _defaults(detector: str, budget: str, dictionary: str, classifier: str, seed: str) -> dict[str, Any] | None:
    groups: Any = OmegaConf.to_container(OmegaConf.load(Path(__file__).with_name("format_1_defaults.yaml")))
    if detector not in groups["detector"]:
        return None
    config = {
        "seed": seed,
        "detector": groups["detector"][detector],
        "locator": groups["locator"]["correlation"],
        "budget": groups["budget"].get(budget, groups["budget"]["paper"]),
        "dictionary": groups["dictionary"].get(dictionary, groups["dictionary"]["sparse"]),
        "classifier": groups["classifier"].get(classifier, groups["classifier"]["svm"]),
    }
    resolved: Any = OmegaConf.to_container(OmegaConf.create(config), resolve=True)
    return flatten(resolved["detector"], "detector.")
