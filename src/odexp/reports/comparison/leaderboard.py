"""Choose the runs of a leaderboard, which is a comparison whose runs the user has not named."""

from collections.abc import Sequence

from odexp.reports.comparison.comparison import Comparison, compare_runs
from odexp.reports.comparison.methods import grouped
from odexp.reports.conditions import is_external, is_skipped, method_name, scored_dataset, variation
from odexp.reports.metric_choice import default_metrics
from odexp.reports.remedies import Experiment
from odexp.reports.selection import Query, RunSet, departure_from_defaults
from odexp.runs.archive import StoredRun

_SEEDED = ("structured_forest", "forest_contour", "lfsa", "raw_pixels", "morales")
_UNSEEDED = dict.fromkeys(("aquino_circle", "aquino_ellipse", "walter", "lowell", "pretrained", "second_expert"), 1)
EXPERIMENT = Experiment(
    "leaderboard",
    dict.fromkeys(_SEEDED, 3) | {"network": 3} | _UNSEEDED,
    dict.fromkeys(_SEEDED, 2) | {"network": 1} | _UNSEEDED,
)


def with_other_tools(runs: Sequence[StoredRun], stored: Sequence[StoredRun]) -> Comparison | None:
    """Compare some runs, and each evaluated tool that has their photographs and labels. `stored` is newest first."""
    scored = [run for run in runs if not is_skipped(run)]
    return _compare(scored, _newest_tools(stored)) if scored else None


def of_everything(stored: Sequence[StoredRun]) -> Comparison | None:
    scored = [run for run in stored if not is_skipped(run)]
    return _compare(scored, []) if scored else None


def _compare(runs: Sequence[StoredRun], guests: Sequence[StoredRun]) -> Comparison:
    """A leaderboard ranks the centres too, even where every method gives outlines."""
    metrics = [metric.name for metric in default_metrics([*runs, *guests])]
    return compare_runs(runs, [*metrics, "detection_rate", "centre_error"], guests=guests)


def at_their_defaults(stored: Sequence[StoredRun]) -> Comparison | None:
    """Compare the methods as shipped, under each dataset's best conditions. There must be two methods or more."""
    scored = [run for run in stored if not is_skipped(run)]
    tools = _newest_tools(scored)

    def has_rivals(run_set: RunSet) -> bool:
        return len(run_set.runs) > 1 or any(scored_dataset(tool) == run_set.dataset for tool in tools)

    query = Query(
        about=lambda run: not is_external(run),
        metric="detection_rate",
        varied={key for run in scored for key in variation(run)},
        objection=departure_from_defaults,
        place=method_name,
        enough=has_rivals,
        prefer="",
    )
    selection = query(scored)
    own = [run for chosen in selection.chosen for run_set in chosen.seeds for run in run_set.runs.values()]
    covered = {chosen.dataset for chosen in selection.chosen}
    # Where odexp's own methods have no runs, two or more tools are compared with one another.
    alone = [run for same in grouped(tools, scored_dataset) if len(same) > 1 for run in same]
    runs = own + [run for run in alone if scored_dataset(run) not in covered]
    if not runs:
        return None
    comparison = _compare(runs, [tool for tool in tools if tool not in runs])
    shown = {run for test_set in comparison.test_sets for run in test_set.runs}
    comparison.left_out.update({run: why for run, why in selection.passed_over.items() if run not in shown})
    return comparison


def _newest_tools(stored: Sequence[StoredRun]) -> list[StoredRun]:
    tools = grouped(filter(is_external, stored), lambda run: (run.name, run.tags["data_fingerprint"]))
    return [newest for newest, *_ in tools]
