"""The leaderboard's tables and figures, in order."""

from functools import partial

from odexp.reports.comparison.boards import select_boards
from odexp.reports.comparison.leaderboard import CENTRES, OUTLINES, means, pair_by_pair, ranking, worst_cases
from odexp.reports.exhibits import Catalogue, Exhibit
from odexp.reports.remedies import Experiment

_INTRODUCTION = (
    "Every method is scored on the same photographs. Each photograph counts once, with its mean over the seeds. A "
    "method marked external is another tool's, and odexp can't know what it was trained on."
)
_DEFINITIONS = {
    "AOL": "The area that the answer shares with the labelled disc, over the area of their union. A miss scores 0.",
    "S": "Dice's coefficient: twice the shared area, over the sum of the two areas.",
    "Detection rate": "The share of photographs whose answer lies within the disc. No answer is a miss.",
    "Error (px)": "The mean distance to the labelled centre. No answer is scored as the photograph's middle.",
    "p to first": "The paired test against the first method, corrected by Holm's method for all pairs.",
    "Seed SD": "The standard deviation of the runs' means. A seed also shuffles the folds.",
    "Time (ms)": "The median time from file to answer.",
}
_PAIRS = "Mean differences with 95% bootstrap intervals, which are not corrected for the number of pairs."

_SEEDED = ("structured_forest", "forest_contour", "lfsa", "raw_pixels", "morales")
_UNSEEDED = dict.fromkeys(("aquino_circle", "aquino_ellipse", "walter", "lowell", "second_expert"), 1)
_EXPERIMENT = Experiment(
    "leaderboard",
    dict.fromkeys(_SEEDED, 3) | {"network": 3} | _UNSEEDED,
    dict.fromkeys(_SEEDED, 2) | {"network": 1} | _UNSEEDED,
)


def _catalogue(*, any_settings: bool) -> Catalogue:
    by_outline = partial(select_boards, metric=OUTLINES.metric, any_settings=any_settings)
    by_centre = partial(select_boards, metric=CENTRES.metric, any_settings=any_settings)
    best_board = partial(by_centre, one_dataset=True)
    exhibits = [
        Exhibit(
            "leaderboard/outlines",
            "Outlines",
            _EXPERIMENT,
            by_outline,
            partial(ranking, criterion=OUTLINES),
            "Means with 95% bootstrap intervals, and Wilcoxon's signed-rank test.",
            needs="aol",
        ),
        Exhibit(
            "leaderboard/centres",
            "Centres",
            _EXPERIMENT,
            by_centre,
            partial(ranking, criterion=CENTRES),
            "Rates with exact 95% intervals, and the sign test.",
        ),
        Exhibit("leaderboard/means", "Means and intervals", _EXPERIMENT, best_board, means),
        Exhibit(
            "leaderboard/worst",
            "Each method's worst case",
            _EXPERIMENT,
            best_board,
            worst_cases,
            "The lowest AOL or, without an outline, the farthest centre, at the first seed.",
        ),
        Exhibit(
            "leaderboard/outline_tests",
            "Outlines, pair by pair",
            _EXPERIMENT,
            by_outline,
            partial(pair_by_pair, criterion=OUTLINES),
            f"AOL. {_PAIRS} p is from Wilcoxon's signed-rank test.",
            needs="aol",
        ),
        Exhibit(
            "leaderboard/centre_tests",
            "Centres, pair by pair",
            _EXPERIMENT,
            by_centre,
            partial(pair_by_pair, criterion=CENTRES),
            f"Detection rate. {_PAIRS} p is from the sign test.",
        ),
    ]
    return Catalogue("Leaderboard", _INTRODUCTION, _DEFINITIONS, exhibits)


LEADERBOARD = _catalogue(any_settings=False)
"""The report's leaderboard, which takes each method at its defaults."""
SWEEP_LEADERBOARD = _catalogue(any_settings=True)
"""The leaderboard that a sweep ends with, which takes every cell."""
