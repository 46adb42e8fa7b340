"""The l2,1 selection of a dictionary, against scikit-learn's MultiTaskLasso on the reduced problem."""

import warnings
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import MultiTaskLasso

from benchmarks.harness import Measurement, outlined_photographs, require, threads, timed
from odexp.detectors.lfsa.detector import Lfsa
from odexp.detectors.lfsa.dictionaries import SparseDictionary, unit_length
from odexp.detectors.lfsa.patches import coordinates, draw_pool
from odexp.detectors.lfsa.selection import reduce_problem, row_norms, select
from odexp.detectors.lfsa.training import training_pairs

N_PATCHES = 20_000
TOLERANCE = 1e-3
"""odexp proves that it is this near the minimum, as a fraction. The peer need only come this near to odexp."""
_MAX_EPOCHS = 1000


def run(data_root: Path) -> Measurement:
    dataset, method, penalty = outlined_photographs(data_root), Lfsa(), SparseDictionary().penalty
    with threads(1):
        crops = training_pairs(dataset.samples[:40], method.search, 0, method.hard_negatives).crops
        patches = unit_length(coordinates(draw_pool(crops, method.patch_size, method.centre_patches, N_PATCHES, 0)))
        ours, found = timed(partial(select, patches, penalty, TOLERANCE), repeats=5)
        require(found.gap <= TOLERANCE, f"odexp stopped at a duality gap of {found.gap:.2g}")
        theirs, epochs, objective = _descend_to(found.objective, patches, penalty)
    lowest = found.objective * (1 - found.gap)
    require(objective >= lowest * (1 - 1e-6), f"MultiTaskLasso reached {objective}, below odexp's bound of {lowest}")
    work = f"{len(patches):,} patches of {dataset.name}, M = {method.patch_size}, single precision, one thread"
    note = f"Objective {found.objective:.2f}; MultiTaskLasso's is {objective:.2f} after {epochs} epochs."
    return Measurement(work, "MultiTaskLasso", ours, theirs, note)


def _descend_to(goal: float, patches: np.ndarray, penalty: float) -> tuple[float, int, float]:
    """The peer's seconds, epochs and objective. It gets the reduction, and the number of epochs to run, for free."""
    design, target = reduce_problem(patches)
    strength = penalty * float(row_norms(design @ target).max())
    peer = partial(MultiTaskLasso, alpha=strength / len(target), fit_intercept=False, tol=1e-9)

    def objective(model: MultiTaskLasso) -> float:
        rows = model.coef_.T.astype(np.float64)
        return float(np.square(target - design.T @ rows).sum() / 2 + strength * row_norms(rows).sum())

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        scout, epochs = peer(max_iter=1, warm_start=True), 1
        while objective(scout.fit(design.T, target)) > goal * (1 + TOLERANCE):
            epochs += 1
            require(epochs <= _MAX_EPOCHS, f"MultiTaskLasso is at {objective(scout)}, and odexp at {goal}")
        seconds, model = timed(partial(peer(max_iter=epochs).fit, design.T, target))
    return seconds, epochs, objective(model)
