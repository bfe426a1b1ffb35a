"""Scores on held-out rows, for DRLR beside plain (LR) and regularised (RLR) logistic regression."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..core import validation
from ..core.arrays import Vector
from ..core.loss import log_loss, softmax_loss
from ..core.problem import Problem
from ..core.results import Solution
from ..solvers.dispatch import solve
from ..support.display import Displayed, html_paragraph, html_table
from ..support.errors import InputError
from ..support.wording import json_value
from .candidates import default_radii, rounded
from .cross_validation import select
from .folds import TooFewRowsError
from .resampling import fit_path
from .scoring import is_right
from .selection import Selection

CVAR_LEVEL = 0.05
_SEPARABLE = "The training rows are separable, wholly or in part, so LR has no optimum."
_RLR_UNATTAINED = "Frozen features separate some rows, so RLR has no optimum, and its scores are arbitrary."
_UNPROVED = "LR's optimum cannot be proved, as when a column is a combination of others up to rounding."


@dataclass(frozen=True)
class Scores(Displayed):
    """How a classifier does on some rows.

    Attributes:
        ccr: The share classified correctly, from 0 to 1.
        log_loss, hinge: The means of log(1 + exp(-m)) and max(0, 1 - m) over the margins m. With more
            classes, the multinomial log-loss, and the hinge of the margin against the strongest other class.
        auc: The area under the ROC curve. None without the labels, or when they are all of one class.
            With more classes, the mean for each against the rest.
        cvar: The mean log-loss of the worst 5% of the rows.
    """

    ccr: float
    log_loss: float
    hinge: float
    auc: float | None
    cvar: float

    def to_dict(self) -> dict[str, float | None]:
        return asdict(self)


def cvar(losses: ArrayLike, level: ArrayLike = CVAR_LEVEL, weights: ArrayLike | None = None) -> Any:
    """The mean of the worst ``level`` of the losses, for one level in (0, 1] or an array of them."""
    values, levels = np.asarray(losses, dtype=np.float64), np.asarray(level, dtype=np.float64)
    if not ((levels > 0) & (levels <= 1)).all():
        raise InputError(f"The level of a CVaR is a share above 0 and at most 1, not {levels}.")
    order = np.argsort(values)[::-1]
    shares = validation.weights(weights, len(values))[order]
    mass, total = np.pad(np.cumsum([shares, shares * values[order]], axis=1), ((0, 0), (1, 0)))
    return np.interp(levels, mass, total) / levels


def _auc(decisions: Vector, positive: Any, weights: Vector) -> float | None:
    """The chance that a positive row outranks a negative one, with ties counting half.

    It equals scikit-learn's ``roc_auc_score``, whose import would add a second to an audit.
    """
    rank = np.unique(decisions, return_inverse=True)[1]
    positives, negatives = np.bincount(rank, weights * positive), np.bincount(rank, weights * ~positive)
    if not (positives.any() and negatives.any()):
        return None
    below = (np.cumsum(negatives) - negatives / 2) / negatives.sum()
    return min(float(np.average(below, weights=positives)), 1.0)


def scores(margins: ArrayLike, weights: ArrayLike | None = None, *, y: ArrayLike | None = None) -> Scores:
    """Score margins as ``Problem.margins`` gives them: y (<beta, x> + b), or a column for each class.

    The labels ``y``, as in ``Problem.y``, are needed for the AUC. With them a tie counts as a prediction of
    the first class, as in ``predict``; without them it counts as an error.
    """
    values = np.asarray(margins, dtype=np.float64)
    signs = None if y is None else np.asarray(y, dtype=np.float64)
    count = values.shape[1] if values.ndim == 2 else 2
    if values.ndim != 1 + (count > 2) or not np.isfinite(values).all():
        raise InputError("The margins must be one finite number per row, or one for each of over 2 classes.")
    codes, text = ([-1, 1], "-1 or +1") if count == 2 else (range(count), "a class's position")
    if signs is not None and (signs.shape != values.shape[:1] or not np.isin(signs, codes).all()):
        raise InputError(f"y must be {text} for each margin, as in Problem.y.")
    # From the margins, since scikit-learn's log_loss takes probabilities and caps a row's loss at 36.
    shares, losses = (
        validation.weights(weights, len(values)),
        (log_loss if count == 2 else softmax_loss)(values),
    )
    if count == 2:
        decisive, areas = values, [] if signs is None else [_auc(values * signs, signs > 0, shares)]
    else:
        least, second = np.sort(values, axis=1).T[:2]
        decisive, logs = np.where(least < 0, least, second), (-values - losses[:, None]).round(12)
        areas = [] if signs is None else [_auc(logs[:, k], signs == k, shares) for k in range(count)]
    defined = [area for area in areas if area is not None]
    return Scores(
        ccr=float(np.average(is_right(values, signs, count), weights=shares)),
        log_loss=float(shares @ losses),
        hinge=float(shares @ np.maximum(1 - decisive, 0)),
        auc=float(np.mean(defined)) if defined else None,
        cvar=float(cvar(losses, CVAR_LEVEL, shares)),
    )


@dataclass(frozen=True, eq=False)
class Comparison(Displayed):
    """The fits named LR, RLR and DRLR, in that order, and their margins and scores on held-out rows."""

    solutions: dict[str, Solution]
    margins: dict[str, Vector]
    scores: dict[str, Scores]
    rows: int
    notes: tuple[str, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        """The comparison as strict JSON values."""
        models = {
            name: {"radius": fit.radius, "kappa": json_value(fit.kappa), "status": fit.status}
            | self.scores[name].to_dict()
            for name, fit in self.solutions.items()
        }
        return {"rows": self.rows, "cvar_level": CVAR_LEVEL, "models": models, "notes": list(self.notes)}

    def _html(self) -> str:
        models = self.to_dict()["models"]
        rows = ([name, *row.values()] for name, row in models.items())
        return html_table(rows, ["", *models["DRLR"]]) + html_paragraph(*self.notes)


def tuned_rlr_radius(problem: Problem, selector: Callable[..., Selection]) -> float | None:
    """The radius that ``selector`` chooses at kappa = inf, or None if the rows cannot be cross-validated."""
    try:
        return selector(problem, kappas=[math.inf]).radius
    except TooFewRowsError:
        return None


def stand_in(problem: Problem, failed: Solution) -> tuple[Problem, str]:
    """The problem at a slight radius, in place of a fit at radius 0 that ``failed``, and a note saying so.

    The point where that fit's solver stopped is arbitrary.
    """
    (slight,) = rounded(default_radii(problem, problem.n_rows)[-1:] / 10)
    cause = _SEPARABLE if failed.status == "no_optimum" else _UNPROVED
    note = f"{cause} The fit at the slight radius {slight:g} stands in for it."
    return problem.replace(radius=slight, kappa=math.inf), note


def compare(
    problem: Problem,
    X_test: Any,
    y_test: ArrayLike,
    test_weight: ArrayLike | None = None,
    *,
    solution: Solution | None = None,
    rlr_radius: float | None = None,
    tol: float = 1e-6,
    random_state: Any = 0,
    n_jobs: int | None = None,
) -> Comparison:
    """Fit LR, RLR and DRLR on the problem's rows, and score them on others.

    All three keep the problem's bounds, constraints and loss. RLR keeps its costs and categories too, so that
    it differs from DRLR in the label flips alone.

    Args:
        problem: The training rows, and the ball of DRLR.
        X_test, y_test, test_weight: The held-out rows, labelled with some or all of ``problem.classes``.
        solution: DRLR's solution, if it is at hand.
        rlr_radius: The radius of RLR (kappa = inf). By default cross-validation on the training rows
            chooses it, with ``random_state`` and ``n_jobs``. If a class has a single row, it is DRLR's.
        tol: The gap of the fits.
    """
    test = problem.with_sample(X_test, y_test, test_weight)
    if test.n_features != problem.n_features:
        raise InputError(
            f"The test rows have {test.n_features} features, the training rows {problem.n_features}."
        )
    names, expected = test.feature_names, problem.feature_names
    if hasattr(X_test, "columns") and names != expected:
        if sorted(names) == sorted(expected):
            raise InputError("The test columns are in another order than the training columns. Reorder them.")
        if any(name != f"x{j}" for j, name in enumerate(expected)):  # the training columns had names too
            found, wanted = next(pair for pair in zip(names, expected, strict=True) if pair[0] != pair[1])
            raise InputError(
                f"The test rows have the column {found!r} where the training rows have {wanted!r}."
            )
    if rlr_radius is None:
        tuned = tuned_rlr_radius(problem, partial(select, random_state=random_state, n_jobs=n_jobs))
        rlr_radius = problem.radius if tuned is None else tuned
    robust = solution or solve(problem, "native", tol)
    # One model solved twice would differ within tol, and could classify a row differently.
    same = robust.optimal and robust.radius == rlr_radius and min(robust.ball.kappas) == math.inf
    bare = problem.replace(kappa=math.inf, costs={}, categories=())
    (plain,), notes = fit_path(bare, [0.0], tol=tol), []
    if not plain.optimal:
        slight, note = stand_in(bare, plain)
        plain, notes = solve(slight, "native", tol), [note]
    ridge = (
        robust if same else fit_path(problem, [rlr_radius], [math.inf], tol=tol)[0] if rlr_radius else plain
    )
    if not ridge.optimal:
        notes.append(_RLR_UNATTAINED)
    solutions = {"LR": plain, "RLR": ridge, "DRLR": robust}
    margins = {
        name: test.margins(*test.classifier(fit.coef, fit.intercept)) for name, fit in solutions.items()
    }
    scored = {name: scores(values, test.weights, y=test.y) for name, values in margins.items()}
    return Comparison(solutions, margins, scored, test.n_rows, tuple(notes))
