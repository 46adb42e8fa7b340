"""Helpers for notebooks: a method's stages on one photograph, and the stored runs as a table."""

from collections.abc import Sequence

import pandas as pd
from matplotlib.figure import Figure

from odexp.core.errors import NotApplicable
from odexp.datasets.sample import Sample
from odexp.detectors.base import Detector
from odexp.reports.listing import runs_frame
from odexp.reports.rendering.figures import gallery, style
from odexp.runs.archive import StoredRun

_METRICS = ("aol", "dice", "classification_accuracy", "detection_rate", "fit_seconds")


def stage_figure(detector: Detector, sample: Sample, *names: str) -> Figure:
    """Draw the steps by which a detector reaches its answer on one photograph.

    Parameters
    ----------
    detector : Detector
        A fitted detector.
    sample : Sample
        The photograph. Its labels are hidden from the detector.
    *names : str
        The stages to draw, from the keys of ``detector.stages(sample)``. By default, all are drawn.

    Returns
    -------
    matplotlib.figure.Figure
        One panel for each stage, three to a row, above the photograph's name.

    Examples
    --------
    >>> import odexp
    >>> from odexp.detectors.lfsa.detector import Lfsa
    >>> dataset = odexp.load_dataset("synthetic", n_images=5, width=240, height=180)
    >>> detector = Lfsa(n_atoms=10, pool_size=300).fit(dataset.samples[1:])
    >>> figure = stage_figure(detector, dataset[0], "dictionary", "reconstruction")
    >>> figure.get_supxlabel()
    'synthetic/0000'
    """
    stages = detector.stages(detector.as_input(sample))
    if not stages:
        raise NotApplicable(f"{type(detector).__name__} has no stages to draw")
    pictures = {name.replace("_", " "): stages[name] for name in names or stages}
    columns = min(len(pictures), 3)
    with style():
        figure = gallery(pictures, columns, 1.05, max(3 * columns, 6))
        figure.supxlabel(sample.name, fontsize=8)
    return figure


def runs_table(runs: Sequence[StoredRun]) -> pd.DataFrame:
    """Tabulate stored runs with their methods, conditions and main metrics. `odexp.load_runs` gives more.

    Parameters
    ----------
    runs : sequence of StoredRun
        Runs, as `odexp.runs.archive.stored_runs` returns them.

    Returns
    -------
    pandas.DataFrame
        One row for each run, indexed by ``run_id``. ``method`` is the detector's name, followed by the settings that
        differ from the shipped ones. Then come ``dataset``, ``protocol`` and ``budget``, and whichever the runs have of
        ``aol``, ``dice``, ``classification_accuracy``, ``detection_rate`` (each from 0 to 1) and ``fit_seconds``.

    Examples
    --------
    >>> from odexp.runs.archive import stored_runs
    >>> runs_table(stored_runs()).sort_values("aol", ascending=False)  # doctest: +SKIP
    """
    table = runs_frame(runs).set_index("run_id")
    table["dataset"] = table["trained_on"].fillna(table["dataset"])
    return table.filter(["method", "dataset", "protocol", "budget", *_METRICS, "seen"]).dropna(
        axis="columns", how="all"
    )
