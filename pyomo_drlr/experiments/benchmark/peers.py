"""Other people's ways to fit. To add one, write a function like these and list it in ``PEERS``."""

from __future__ import annotations

import math
import time
from functools import partial
from typing import Any

import numpy as np

from ...core.problem import Problem
from .literal import literal
from .methods import PLAIN, Answer, Method, Options, TimedCall

_TOLERANCES = {
    "CLARABEL": ("tol_gap_abs", "tol_gap_rel", "tol_feas"),
    "ECOS": ("abstol", "reltol", "feastol"),
}


def conic(solver: str, problem: Problem, options: Options) -> TimedCall:
    """Problem (9) in cvxpy, which needs half the exponential cones of (7). Sparse data stay sparse."""
    import cvxpy

    cp: Any = cvxpy

    def call(tol: float) -> Answer:
        start = time.perf_counter()
        beta, intercept, lam = cp.Variable(problem.n_features), cp.Variable(), cp.Variable()
        margins = cp.Variable(problem.n_rows)  # so that X enters the solver's matrix once, not once per cone
        scores = problem.X @ beta + (intercept if problem.fit_intercept else 0)
        loss = cp.logistic(-margins)
        if problem.kappa < math.inf:
            loss += cp.pos(margins - problem.kappa * lam)
        model = cp.Problem(
            # Both solvers are faster on a sum over the rows than on a mean.
            cp.Minimize(problem.n_rows * (problem.radius * lam + problem.weights @ loss)),
            [margins == cp.multiply(problem.y, scores), cp.norm(beta, problem.ball.dual_order) <= lam],
        )
        stating = time.perf_counter() - start
        model.solve(solver=solver, **{**dict.fromkeys(_TOLERANCES[solver], tol), **options})
        if beta.value is None:
            raise RuntimeError(f"{solver} returned no point")
        stats = model.solver_stats
        return Answer(
            beta.value,
            float(intercept.value) if problem.fit_intercept else 0.0,
            stats.num_iters,
            build_seconds=stating + model.compilation_time,
            solve_seconds=stats.solve_time + (stats.setup_time or 0),
        )

    return call


def scikit_learn(problem: Problem, options: Options) -> TimedCall:
    """An ordinary fit at scikit-learn's default penalty and tolerance, to show what robustness costs."""
    from sklearn.linear_model import LogisticRegression

    settings = {"solver": "newton-cholesky", "fit_intercept": problem.fit_intercept, **options}

    def call(tol: float) -> Answer:
        model = LogisticRegression(**settings).fit(problem.X, problem.y)
        return Answer(model.coef_[0], float(model.intercept_[0]), int(model.n_iter_[0]))

    return call


def dro_package(problem: Problem, options: Options) -> TimedCall:
    """PyPI's dro, which has no setting for the tolerance."""
    from dro.linear_model.wasserstein_dro import WassersteinDRO

    settings = {"solver": "CLARABEL", **options}

    def call(tol: float) -> Answer:
        model = WassersteinDRO(problem.n_features, "logistic", problem.fit_intercept, **settings)
        model.update({"eps": problem.radius, "kappa": problem.kappa, "p": problem.norm})
        result = model.fit(problem.X, problem.y)
        return Answer(np.array(result["theta"]), float(result["b"]))

    return call


def _hessian_too_large(problem: Problem, memory_limit: float) -> str | None:
    """newton-cholesky holds three n x n matrices of float64."""
    n = problem.n_features
    return f"its {n:,} x {n:,} matrices do not fit in memory" if 3 * 8 * n**2 > memory_limit else None


def _dense_only(problem: Problem, memory_limit: float) -> str | None:
    return "it takes dense data only" if problem.is_sparse else None


_NO_INTERCEPT = ("no-intercept",)
_WEIGHTS_TOO = (*_NO_INTERCEPT, "balanced")
PEERS = {
    **{
        name: Method(
            partial(conic, name.upper()),
            packages=(name, "cvxpy"),
            variants=_WEIGHTS_TOO,
            tolerances=(100, 1, 0.01),
        )
        for name in ("clarabel", "ecos")
    },
    "dro": Method(dro_package, packages=("dro",), variants=_NO_INTERCEPT, obstacle=_dense_only),
    "literal": Method(literal, variants=_WEIGHTS_TOO),
    "sklearn": Method(scikit_learn, PLAIN, ("scikit-learn",), _NO_INTERCEPT, obstacle=_hessian_too_large),
}
