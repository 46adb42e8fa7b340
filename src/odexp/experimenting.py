"""Run experiments from Python, read their results as DataFrames, and compare them."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import pandas as pd

from odexp.core.errors import InputError
from odexp.core.output_folder import OutputFolder
from odexp.reports.listing import runs_frame, scores_frame
from odexp.runs.archive import StoredRun, listed_runs, named_runs

if TYPE_CHECKING:
    from odexp.reports.comparison.comparison import Comparison

RunsLike: TypeAlias = "str | StoredRun | pd.DataFrame | Iterable[RunsLike]"


def run(*overrides: str | Sequence[str], **settings: Any) -> pd.DataFrame:
    """Run an experiment in the working folder, as the command `odexp` does, and return its runs.

    Parameters
    ----------
    *overrides : str or list of str
        The words of the command, such as "+experiment=mine" or "detector.max_depth=2,16".
    **settings
        The same for keys without a dot, such as `dataset="drions"`. A list of values makes a sweep.

    Returns
    -------
    pandas.DataFrame
        A row for each cell, with the columns of `load_runs`. A search gives its trials and its winner. A cell that
        failed has the `status` "failed" and a `message`, and raises a warning. No leaderboard is made; pass the
        result to `compare` for that.

    Examples
    --------
    >>> results = run("detector.max_depth=2,16", dataset="drions", seed=[0, 1, 2])  # doctest: +SKIP
    >>> results.groupby("detector.max_depth")["dice"].mean()  # doctest: +SKIP
    """
    from odexp.runs.job import run_job

    words = [word for given in overrides for word in _listed(given)]
    summary = run_job([*words, *(f"{key}={_as_typed(value)}" for key, value in settings.items())])
    for failure in summary.failed.itertuples():
        warnings.warn(f"{failure.name} failed: {failure.message}", stacklevel=2)
    stored = {found.id: found for found in listed_runs([summary.run_id])}
    return runs_frame([stored[run_id] for run_id in summary.table["run_id"].unique()])


def _as_typed(value: Any) -> str:
    if isinstance(value, Iterable) and not isinstance(value, str):
        return ",".join(map(_as_typed, value))
    return "null" if value is None else str(value)


def load_runs(*runs: RunsLike) -> pd.DataFrame:
    """Return stored runs as a table.

    Parameters
    ----------
    *runs : str, DataFrame, or lists of them
        Runs as `compare` takes them. By default, all the working folder's finished runs, the newest first.

    Returns
    -------
    pandas.DataFrame
        A row for each run on held-out photographs. It has the `run_id`, `name`, `status`, `method`, `dataset`,
        `trained_on`, `protocol`, `budget` and `seed`, and then each metric, such as `dice`. Last come the settings
        that differ between the rows, such as `detector.max_depth`. `seen` holds a warning if the model was trained on
        photographs that score it.

    Examples
    --------
    >>> load_runs().query("dataset == 'drions'").nlargest(3, "dice")  # doctest: +SKIP
    """
    return runs_frame(_scored_runs(runs))


def load_scores(*runs: RunsLike) -> pd.DataFrame:
    """Return the scores of stored runs for each photograph.

    Parameters
    ----------
    *runs : str, DataFrame, or lists of them
        Runs as `compare` takes them. By default, all the working folder's finished runs.

    Returns
    -------
    pandas.DataFrame
        A row for each run, held-out photograph and repeat: `run_id`, `method` and `seed`, and then the columns of
        per_image.csv. `photograph` pairs the rows of two runs, and `seen` is 1 if the model was trained on it.
        Distances are in the photograph's pixels.

    Examples
    --------
    >>> load_scores("mine").groupby("image")["dice"].mean().nsmallest(5)  # doctest: +SKIP
    """
    found = _scored_runs(runs)
    if not found:
        raise InputError("There is no finished run, so there are no scores")
    return scores_frame(found)


def compare(
    *runs: RunsLike,
    metrics: str | Sequence[str] = (),
    out: str | PathLike[str] | None = None,
    rename: Mapping[str, str] | None = None,
    against: str | None = None,
    unseen_only: bool = False,
    examples: str | Sequence[str] = "spread",
) -> "Comparison":
    """Compare methods on the same photographs and labels, as `odexp compare` does.

    Parameters
    ----------
    *runs : str, DataFrame, or lists of them
        A text is the id of a run or a sweep, the start of that id, or its name. It may also be the name of an
        experiment file, of a detector or of an evaluated tool. A DataFrame stands for the runs in its `run_id`.
    metrics : str or list of str, optional
        The first one orders the rows. The default is whichever the runs have of Dice, IoU, HD95 and the cup's Dice.
    out : path, optional
        A folder for table.csv, table.tex, tests.csv, the figures and index.html. Without it, nothing is written.
    rename : dict of str to str, optional
        New names for methods, by the names that the table would show.
    against : str, optional
        Test only the pairs that include this method. It takes the new name, if there is one.
    unseen_only : bool
        Leave out, for every method, the photographs that any of the models was trained on.
    examples : {"spread", "worst", "disagreement"} or list of str
        How to pick the photographs of examples.pdf, or their names.

    Returns
    -------
    Comparison
        It has the DataFrames `table`, `scores` and `tests`, and `notes` that say why any run or score is missing.

    Raises
    ------
    InputError
        If a name fits no run or several, or if none of the runs has any of the metrics.

    Examples
    --------
    >>> comparison = compare("mine", "pretrained", metrics=["dice", "hd95"], out="paper")  # doctest: +SKIP
    >>> comparison.table[["method", "drions_dice"]]  # doctest: +SKIP
    """
    from odexp.reports.comparison.comparison import compare_runs
    from odexp.reports.comparison.files import ComparisonWriter

    folder = None if out is None else OutputFolder(Path(out), "compare")
    named = named_runs(_words(runs))
    comparison = compare_runs(
        named.runs, _listed(metrics), left_out=named.left_out, names=rename, against=against, unseen_only=unseen_only
    )
    if folder:
        writer = ComparisonWriter(comparison, folder)
        writer.page("odexp compare", _listed(examples))
        folder.save()
        kept = [f"{path} was edited, so the new version is {name}." for path, name in folder.diverted_paths.items()]
        for remark in [*writer.gaps, *kept]:
            warnings.warn(remark, stacklevel=2)
    return comparison


def _listed(texts: str | Sequence[str]) -> list[str]:
    return [texts] if isinstance(texts, str) else list(texts)


def _words(runs: RunsLike) -> list[str]:
    if isinstance(runs, str):
        return [runs]
    if isinstance(runs, StoredRun):
        return [runs.id]
    if isinstance(runs, pd.DataFrame):
        return list(runs.reset_index(drop="run_id" in runs)["run_id"].unique())
    return [word for item in runs for word in _words(item)]


def _scored_runs(runs: Sequence[RunsLike]) -> list[StoredRun]:
    if not runs:
        return [
            found for found in listed_runs() if found.tags["odexp.kind"] == "held_out" and found.status == "finished"
        ]
    named = named_runs(_words(runs))
    for left_out, reason in named.left_out.items():
        warnings.warn(f"{left_out.name}: {reason}", stacklevel=3)
    return named.runs
