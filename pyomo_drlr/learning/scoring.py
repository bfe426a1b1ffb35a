"""Score a path of fits on held-out rows, and choose among the candidates."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Vector
from ..core.loss import log_loss
from ..core.problem import Problem
from ..core.results import Solution
from ..support.errors import InputError


def path_margins(problem: Problem, solutions: Sequence[Solution]) -> Vector:
    """The margins of the problem's rows (columns) under each solution (rows)."""
    coefs = np.column_stack([solution.coef for solution in solutions])
    return np.asarray((problem.X @ coefs + [solution.intercept for solution in solutions]).T * problem.y)


def is_right(margins: Vector, y: Vector | None = None) -> NDArray[np.bool_]:
    """Which rows are classified rightly. A row on the boundary is given the negative class."""
    return margins > 0 if y is None else (margins > 0) | ((margins == 0) & (y < 0))


def resolve_scorer(scoring: Any) -> Any:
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


def score_path(
    scorer: Any, test: Problem, solutions: Sequence[Solution], classes: tuple[Any, Any]
) -> tuple[Vector, Vector, Vector]:
    """Each solution's score, log-loss and error rate on the rows of ``test``."""
    margins = path_margins(test, solutions)
    losses, errors = log_loss(margins) @ test.weights, ~is_right(margins, test.y) @ test.weights
    if scorer == "neg_log_loss":
        return -losses, losses, errors
    if scorer == "accuracy":
        return 1 - errors, losses, errors
    from .classifier import LinearClassifier

    # Scorers take the label that sorts last for the positive one.
    names = np.array(classes if classes[0] < classes[1] else (0, 1))
    labels = names[(test.y > 0).astype(np.intp)]
    extra = {"sample_weight": test.weights} if np.ptp(test.weights) else {}
    models = (LinearClassifier()._adopt(solution, names) for solution in solutions)
    scores = [scorer(model, test.X, labels, **extra) for model in models]
    return np.array(scores, dtype=np.float64), losses, errors


def choose(scores: Vector, losses: Vector, slack: float) -> int:
    """The position of the best score, or with ``slack`` of the first that comes within that of it.

    Without slack, equal scores are told apart by their log-loss. An undefined score counts as the worst.
    """
    scores = np.where(np.isnan(scores), -np.inf, scores)
    if slack:
        return int(np.argmax(scores >= scores.max() - slack))
    # Rounding lets candidates tie that differ only in the order of a sum.
    return int(np.lexsort((losses.round(9), -scores.round(9)))[0])
