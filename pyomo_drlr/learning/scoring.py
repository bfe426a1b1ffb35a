"""Score a path of fits on held-out rows, and choose among the candidates."""

from __future__ import annotations

import inspect
import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Vector
from ..core.problem import Problem
from ..core.results import Solution
from ..solvers.ridge import RoughFit
from ..support.errors import InputError
from .folds import Fold
from .weights import class_positions

# In a default grid, the worst held-out row counts for at most this many times log(rows). That is the loss of
# a probability of 1 / rows^2, far beyond what a calibrated fit gives any of them.
WORST_ROW_CEILING = 2.0
CONFIDENT = 0.95  # the probability from which a prediction counts as confident


def path_margins(problem: Problem, solutions: Sequence[Solution | RoughFit]) -> Vector:
    """The problem's ``margins`` under each solution, along a new first axis."""
    scores = problem.X @ np.vstack([solution.coef for solution in solutions]).T
    scores += np.hstack([solution.intercept for solution in solutions])
    if problem.n_classes == 2:
        return np.asarray(scores.T * problem.y)
    scores = scores.reshape(problem.n_rows, len(solutions), -1).swapaxes(0, 1)
    return np.asarray(scores[:, np.arange(problem.n_rows), class_positions(problem.y), None] - scores)


def is_right(margins: Vector, y: Vector | None = None, n_classes: int = 2) -> NDArray[np.bool_]:
    """Which rows are classified rightly. A row on a boundary is given the first of its classes."""
    if n_classes > 2:
        return np.asarray((margins <= 0).sum(axis=-1) == 1 if y is None else margins.argmin(axis=-1) == y)
    return margins > 0 if y is None else (margins > 0) | ((margins == 0) & (y < 0))


def _resolve_scorer(scoring: Any) -> Any:
    """The name of a score that is computed from margins, or else a scikit-learn scorer."""
    if scoring is None or (isinstance(scoring, str) and scoring in ("neg_log_loss", "accuracy")):
        return scoring or "neg_log_loss"
    from sklearn.metrics import get_scorer

    if not (isinstance(scoring, str) or callable(scoring)):
        raise InputError(f"scoring must be one scikit-learn scorer or its name, not {scoring!r}.")
    try:
        return get_scorer(scoring)
    except ValueError as error:
        raise InputError(str(error)) from None


def _takes_weights(scorer: Any) -> bool:
    """Whether ``GridSearchCV`` would pass this scorer the sample weights. It also warns where it cannot."""
    from sklearn import get_config
    from sklearn.utils.metadata_routing import get_routing_for_object

    routed = get_config()["enable_metadata_routing"]
    if routed and get_routing_for_object(scorer).score.requests.get("sample_weight") is False:
        return False
    # The objects of make_scorer have the parameter whether or not their metric has, and no public way to ask.
    ask = getattr(scorer, "_accept_sample_weight", None)
    if ask() if ask else "sample_weight" in inspect.signature(scorer).parameters:
        return True
    warnings.warn(f"The scorer {scorer} takes no sample_weight, so its scores are unweighted.", stacklevel=2)
    return False


@dataclass(frozen=True, eq=False)
class FoldScores:
    """Each candidate's results on one fold's held-out rows, whose sample weights add up to ``weight``.

    ``surprises`` has a line per candidate: the weight of the confident predictions that are wrong, and the
    weight that the fit expects there. The last three fields count class weights too, as the fits do: the
    total weight, the total loss, and the part of that loss by which the worst row exceeds the ceiling.
    """

    weight: float
    scores: Vector
    losses: Vector
    errors: Vector
    surprises: Vector
    fit_weight: float
    fit_losses: Vector
    excess: Vector

    @staticmethod
    def joined(parts: Sequence[FoldScores]) -> FoldScores:
        """One fold's results on several lists of candidates, as on one list."""
        arrays = (name for name, value in vars(parts[0]).items() if np.ndim(value))
        joined: dict[str, Any] = {name: np.concatenate([vars(p)[name] for p in parts]) for name in arrays}
        return replace(parts[0], **joined)

    @staticmethod
    def means(folds: Sequence[FoldScores]) -> list[Vector]:
        """The score, loss and error rate over all folds, and the fits' own loss with the worst row capped."""
        table = [(fold.scores, fold.losses, fold.errors) for fold in folds]
        capped = sum(fold.fit_losses for fold in folds) - np.max([fold.excess for fold in folds], axis=0)
        means = np.average(table, axis=0, weights=[fold.weight for fold in folds])
        return [*means, capped / sum(fold.fit_weight for fold in folds)]


@dataclass(frozen=True, eq=False)
class Scoring:
    """Scores paths of fits. As in scikit-learn, a scorer gets the sample weights as given, or none."""

    scorer: Any
    passes_weights: bool
    class_factors: Vector
    ceiling: float

    @classmethod
    def of(cls, scoring: Any, weighted: bool, class_factors: Vector, n_draws: int) -> Scoring:
        scorer = _resolve_scorer(scoring)
        passes_weights = weighted and callable(scorer) and _takes_weights(scorer)
        return cls(scorer, passes_weights, class_factors, WORST_ROW_CEILING * math.log(n_draws))

    def score(self, fold: Fold, test: Problem, solutions: Sequence[Solution | RoughFit]) -> FoldScores:
        """The results of the solutions on ``test``, which holds the rows that the fold holds out."""
        margins = path_margins(test, solutions)
        row_losses, wrong = test.loss(margins), ~is_right(margins, test.y, test.n_classes)
        losses, errors = row_losses @ test.weights, wrong @ test.weights
        chances = np.exp(-row_losses - (margins.min(axis=2) if margins.ndim > 2 else np.minimum(margins, 0)))
        surprises = ((chances > CONFIDENT) * [wrong, 1 - chances] @ fold.test_weights).T
        if isinstance(self.scorer, str):
            scores = 1 - errors if self.scorer == "accuracy" else -losses
        else:
            scores = self._call_scorer(test, fold.test_weights, solutions)
        weights = fold.test_weights * self.class_factors[fold.test]
        excess = (np.maximum(row_losses - self.ceiling, 0.0) * weights).max(axis=1)
        return FoldScores(
            fold.test_weights.sum(),
            scores,
            losses,
            errors,
            surprises,
            weights.sum(),
            row_losses @ weights,
            excess,
        )

    def _call_scorer(
        self, test: Problem, weights: Vector, solutions: Sequence[Solution | RoughFit]
    ) -> Vector:
        from .classifier import LinearClassifier, LogisticClassifier

        # Scorers take the label that sorts last for the positive one.
        in_order = list(test.classes) == sorted(test.classes)
        names = np.array(test.classes if in_order else range(test.n_classes))
        labels = names[class_positions(test.y)]
        extra = {"sample_weight": weights} if self.passes_weights else {}
        kind = LogisticClassifier if test.loss.name == "log" else LinearClassifier
        models = (kind()._adopt(fit.coef, fit.intercept, names) for fit in solutions)
        return np.array([self.scorer(model, test.X, labels, **extra) for model in models], dtype=np.float64)


def choose(scores: Vector, losses: Vector, slack: float) -> int:
    """The position of the best score, or with ``slack`` of the first that comes within that of it.

    Without slack, equal scores are told apart by their log-loss. An undefined score counts as the worst.
    """
    scores = np.where(np.isnan(scores), -np.inf, scores)
    if slack:
        return int(np.argmax(scores >= scores.max() - slack))
    # Rounding lets candidates tie that differ only in the order of a sum.
    return int(np.lexsort((losses.round(9), -scores.round(9)))[0])
