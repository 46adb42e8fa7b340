"""Classifiers of z-scored features (Zhou's Eq. 4). Each picks its own parameters by inner cross-validation.

All three need only distances, so one table of them serves the whole search. What they learn is plain arrays.
"""

from dataclasses import dataclass, field
from itertools import product
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from annotated_types import Ge, Gt, Lt, MinLen

from odexp.core.estimator import Count, Estimator, Positive, Upgrades

Setting = dict[str, float]
Positives = Annotated[list[Positive], MinLen(1)]


@dataclass(frozen=True, eq=False)
class Rule:
    """What one fit keeps: the training rows that it refers to, a weight for each, and an offset."""

    rows: np.ndarray
    weights: np.ndarray
    offset: float = 0.0


def _add_lengths(state: dict[str, Any]) -> None:
    if "references_" in state:
        state["lengths_"] = _squared_lengths(state["references_"])


@dataclass(kw_only=True, eq=False)
class Classifier(Estimator):
    """The base of the classifiers that tell the disc from other candidates.

    Parameters
    ----------
    inner_folds : int
        The number of folds in the cross-validation that chooses among the classifier's settings.
    """

    fitted_attributes = ("mean_", "spread_", "setting_", "inner_accuracy_", "rule_", "references_", "lengths_")
    upgrades: ClassVar[Upgrades] = {"add lengths_": _add_lengths}

    inner_folds: Annotated[int, Ge(2)] = 3

    def settings(self) -> list[Setting]:
        """List the settings to choose among. The first wins a tie, and is used if there are too few photographs."""
        raise NotImplementedError

    def learn(self, distances: np.ndarray, is_disc: np.ndarray, setting: Setting) -> Rule:
        """Fit one setting, given the square table of distances between the training rows."""
        raise NotImplementedError

    def apply(self, distances: np.ndarray, rule: Rule, setting: Setting) -> np.ndarray:
        """Score some rows, given their distances to the rule's rows."""
        raise NotImplementedError

    def fit(self, features: np.ndarray, is_disc: np.ndarray, groups: np.ndarray) -> Self:
        """Choose a setting and fit it to (n, d) features.

        The rows of one group stay in one fold. Groups are numbered from 0, and each holds both classes.
        """
        self.mean_, spread = features.mean(axis=0, dtype=np.float32), features.std(axis=0, dtype=np.float32)
        self.spread_ = np.where(spread > 0, spread, 1)
        standard = self._standardise(features)
        lengths = _squared_lengths(standard)
        distances = _mean_squared_distances(standard, standard, lengths)
        settings, folds = self.settings(), groups % self.inner_folds
        self.setting_, self.inner_accuracy_ = settings[0], None
        if folds.any():
            scores = self._held_out_scores(distances, is_disc, folds)
            accuracies = ((scores > 0) == is_disc).mean(axis=1)
            # Accuracy alone is coarse, and blind to the order of the scores, which is what picks the answer.
            order = [(row[is_disc, None] > row[~is_disc]).mean() for row in scores]
            best = int(np.argmax(accuracies + order))
            self.setting_, self.inner_accuracy_ = settings[best], float(accuracies[best])
        self.rule_ = self.learn(distances, is_disc, self.setting_)
        self.references_, self.lengths_ = standard[self.rule_.rows], lengths[self.rule_.rows]
        return self

    def decision_function(self, features: np.ndarray) -> np.ndarray:
        """Score (n, d) features. A score above zero means that the row is taken for a disc."""
        distances = _mean_squared_distances(self._standardise(features), self.references_, self.lengths_)
        return self.apply(distances, self.rule_, self.setting_)

    def _standardise(self, features: np.ndarray) -> np.ndarray:
        return (features.astype(np.float32) - self.mean_) / self.spread_

    def _held_out_scores(self, distances: np.ndarray, is_disc: np.ndarray, folds: np.ndarray) -> np.ndarray:
        settings = self.settings()
        scores = np.empty((len(settings), len(folds)))
        for fold in np.unique(folds):
            held = folds == fold
            within, across = distances[np.ix_(~held, ~held)], distances[np.ix_(held, ~held)]
            for row, setting in zip(scores, settings, strict=True):
                rule = self.learn(within, is_disc[~held], setting)
                row[held] = self.apply(across[:, rule.rows], rule, setting)
        return scores


def _squared_lengths(rows: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", rows, rows)


def _mean_squared_distances(first: np.ndarray, second: np.ndarray, second_lengths: np.ndarray) -> np.ndarray:
    """Return squared distances divided by the number of features, so that the same kernel widths suit any Dsize."""
    lengths = _squared_lengths(first)[:, None] + second_lengths
    return np.maximum(lengths - 2 * (first @ second.T), 0).astype(np.float64) / first.shape[1]


def _fit_unchecked(machine: Any, *data: np.ndarray) -> None:
    """The settings are checked already, and on so few rows scikit-learn's checks take longer than its solver."""
    from sklearn import config_context

    with config_context(assume_finite=True, skip_parameter_validation=True):
        machine.fit(*data)


@dataclass(kw_only=True, eq=False)
class KernelMachine(Classifier):
    """The base of the classifiers that use a Gaussian kernel."""

    gammas: Positives = field(default_factory=lambda: [0.3, 0.1, 1.0])

    def apply(self, distances: np.ndarray, rule: Rule, setting: Setting) -> np.ndarray:
        return np.exp(-setting["gamma"] * distances) @ rule.weights + rule.offset


@dataclass(kw_only=True, eq=False)
class Svm(KernelMachine):
    """A support vector machine with a Gaussian kernel.

    Parameters
    ----------
    inner_folds : int
        The number of folds in the cross-validation that chooses a gamma and a cost.
    gammas : list of float
        The kernel's gammas to try, each multiplied by the number of features.
    costs : list of float
        The values of C to try.

    Examples
    --------
    >>> features, is_disc = np.array([[9], [0], [8], [1]]), np.array([True, False, True, False])
    >>> svm = Svm().fit(features, is_disc, groups=np.array([0, 0, 1, 1]))
    >>> svm.decision_function(np.array([[7], [2]])) > 0
    array([ True, False])
    """

    costs: Positives = field(default_factory=lambda: [10.0, 1.0, 100.0])

    def settings(self) -> list[Setting]:
        return [{"gamma": gamma, "cost": cost} for gamma, cost in product(self.gammas, self.costs)]

    def learn(self, distances: np.ndarray, is_disc: np.ndarray, setting: Setting) -> Rule:
        from sklearn.svm import SVC

        machine = SVC(kernel="precomputed", C=setting["cost"], random_state=0)
        _fit_unchecked(machine, np.exp(-setting["gamma"] * distances), is_disc)
        return Rule(machine.support_, machine.dual_coef_[0], float(machine.intercept_[0]))


@dataclass(kw_only=True, eq=False)
class Svdd(KernelMachine):
    """The smallest sphere around the discs alone, which with a Gaussian kernel is the one-class SVM.

    Parameters
    ----------
    inner_folds, gammas
        These are as in `Svm`, which also has an example.
    outlier_fractions : list of float
        The values to try for the share of the training discs that is left outside the sphere.
    """

    outlier_fractions: Annotated[list[Annotated[float, Gt(0), Lt(1)]], MinLen(1)] = field(
        default_factory=lambda: [0.1, 0.03, 0.3]
    )

    def settings(self) -> list[Setting]:
        return [{"gamma": gamma, "outlier_fraction": nu} for gamma, nu in product(self.gammas, self.outlier_fractions)]

    def learn(self, distances: np.ndarray, is_disc: np.ndarray, setting: Setting) -> Rule:
        from sklearn.svm import OneClassSVM

        discs = np.flatnonzero(is_disc)
        machine = OneClassSVM(kernel="precomputed", nu=setting["outlier_fraction"])
        _fit_unchecked(machine, np.exp(-setting["gamma"] * distances[np.ix_(discs, discs)]))
        return Rule(discs[machine.support_], machine.dual_coef_[0], float(machine.intercept_[0]))


@dataclass(kw_only=True, eq=False)
class Knn(Classifier):
    """A vote among the nearest training candidates.

    Parameters
    ----------
    inner_folds : int
        This is as in `Svm`, which also has an example.
    neighbours : list of int
        The numbers of neighbours to try.
    """

    neighbours: Annotated[list[Count], MinLen(1)] = field(default_factory=lambda: [5, 1, 3, 9, 15])

    def settings(self) -> list[Setting]:
        return [{"neighbours": count} for count in self.neighbours]

    def learn(self, distances: np.ndarray, is_disc: np.ndarray, setting: Setting) -> Rule:
        return Rule(np.arange(len(is_disc)), np.where(is_disc, 1.0, -1.0))

    def apply(self, distances: np.ndarray, rule: Rule, setting: Setting) -> np.ndarray:
        """Return the disc's lead in votes. Equal leads are ordered by which class has the nearer neighbour."""
        count = min(int(setting["neighbours"]), distances.shape[1])
        votes = rule.weights[np.argpartition(distances, count - 1, axis=1)[:, :count]].sum(axis=1)
        disc, other = (distances[:, side].min(axis=1) for side in (rule.weights > 0, rule.weights < 0))
        return votes + (other - disc) / (2 * (other + disc) + 1e-9)
