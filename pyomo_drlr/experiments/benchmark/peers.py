"""Other people's ways to fit. Each function imports what it needs, and returns the call that is timed."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from ...core.arrays import Vector
from ...core.problem import Problem

Fit: TypeAlias = Callable[[Problem, float], tuple[Vector, float]]

_TOLERANCES = {
    "CLARABEL": ("tol_gap_abs", "tol_gap_rel", "tol_feas"),
    "ECOS": ("abstol", "reltol", "feastol"),
}


def conic(solver: str) -> Fit:
    """Problem (9) in cvxpy, which needs half the exponential cones of (7). Sparse data stay sparse."""
    import cvxpy

    cp: Any = cvxpy

    def fit(problem: Problem, tol: float) -> tuple[Vector, float]:
        beta, intercept, price = cp.Variable(problem.n_features), cp.Variable(), cp.Variable()
        margins = cp.Variable(problem.n_rows)  # so that X enters the solver's matrix once, not once per cone
        scores = problem.X @ beta + (intercept if problem.fit_intercept else 0)
        loss = cp.logistic(-margins)
        if problem.kappa < math.inf:
            loss += cp.pos(margins - problem.kappa * price)
        cp.Problem(
            # Both solvers are faster on a sum over the rows than on a mean.
            cp.Minimize(problem.n_rows * (problem.radius * price + problem.weights @ loss)),
            [margins == cp.multiply(problem.y, scores), cp.norm(beta, problem.ball.dual_order) <= price],
        ).solve(solver=solver, **dict.fromkeys(_TOLERANCES[solver], tol))
        if beta.value is None:
            raise RuntimeError(f"{solver} returned no point")
        return beta.value, float(intercept.value) if problem.fit_intercept else 0.0

    return fit


def newton_cholesky() -> Fit:
    """An ordinary fit at scikit-learn's default penalty and tolerance: the cost of not being robust."""
    from sklearn.linear_model import LogisticRegression

    def fit(problem: Problem, tol: float) -> tuple[Vector, float]:
        model = LogisticRegression(solver="newton-cholesky", fit_intercept=problem.fit_intercept)
        model.fit(problem.X, problem.y)
        return model.coef_[0], float(model.intercept_[0])

    return fit


def dro_package() -> Fit:
    """PyPI's dro, as it comes: it has no setting for the tolerance."""
    from dro.linear_model.wasserstein_dro import WassersteinDRO

    def fit(problem: Problem, tol: float) -> tuple[Vector, float]:
        model = WassersteinDRO(problem.n_features, "logistic", problem.fit_intercept, solver="CLARABEL")
        model.update({"eps": problem.radius, "kappa": problem.kappa, "p": problem.norm})
        result = model.fit(problem.X, problem.y)
        return np.array(result["theta"]), float(result["b"])

    return fit
