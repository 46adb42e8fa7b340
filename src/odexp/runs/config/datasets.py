"""Load a dataset by the name of its config, outside any run."""

from collections.abc import Sequence
from os import PathLike
from typing import Any

from odexp.core.errors import SettingError
from odexp.datasets.sample import Dataset
from odexp.runs.config.composition import Composer, Settings
from odexp.runs.config.overrides import parse_overrides
from odexp.runs.config.schema import Spec


def load_dataset(name: str, *, data_root: str | PathLike[str] | None = None, **settings: Any) -> Dataset:
    """Load a dataset, as `dataset=NAME` does on the command line.

    Parameters
    ----------
    name : str
        The name of its config, such as "drions", "folder" or "synthetic".
    data_root : path, optional
        The folder that holds the published datasets. The default is $ODEXP_DATA, or else ./data.
    **settings
        Its `dataset.*` settings, such as `path`.

    Returns
    -------
    Dataset
        A sequence of labelled samples. Their photographs are decoded only when they are needed.

    Examples
    --------
    >>> dataset = load_dataset("synthetic", n_images=3)
    >>> len(dataset), dataset[0].photograph.size
    (3, (600, 450))
    """
    values = {"dataset": name} | {f"dataset.{key}": value for key, value in settings.items()}
    if data_root:
        values["data_root"] = str(data_root)
    return _load(None, {key: str(value) if isinstance(value, PathLike) else value for key, value in values.items()})


def dataset_from_overrides(words: Sequence[str]) -> Dataset:
    overrides = parse_overrides(words)
    if overrides.swept:
        raise SettingError("This command takes one value for each key")
    return _load(overrides.experiment, overrides.pinned)


def _load(experiment: str | None, settings: Settings) -> Dataset:
    return Spec.of(Composer(experiment).resolve(settings, ["dataset"])["dataset"], "dataset").build()
