"""Other people's ways to fit. To add one, write a function like these and list it in ``PEERS``."""

from __future__ import annotations

import copy
from functools import partial

import numpy as np

from ...core.problem import Problem
from .literal import literal
from .methods import PLAIN, Answer, Method, Options, TimedCall

POLISHED_TOL = 1e-9


def conic(solver: str, problem: Problem, options: Options) -> TimedCall:
    from .conic import one_solve

    return one_solve(solver, problem, options)


def rounds(problem: Problem, options: Options) -> TimedCall:
    from .conic import in_rounds

    return in_rounds(problem, options)


def scikit_learn(problem: Problem, options: Options) -> TimedCall:
    """An ordinary fit at scikit-learn's default penalty, to show what robustness costs.

    Its gap is in its own objective, from Newton steps that go on from its answer. Options that might change
    that objective leave the gap unknown, and the tolerance at its default.
    """
    from sklearn.linear_model import LogisticRegression

    settings = {"solver": "newton-cholesky", "fit_intercept": problem.fit_intercept, "max_iter": 10_000}
    judged = options.keys() <= {"solver", "C"}

    def objective(model: LogisticRegression) -> float:
        margins = problem.margins(*problem.classifier(model.coef_, model.intercept_))
        return float((problem.loss(margins).sum() + np.sum(model.coef_**2) / (2 * model.C)) / problem.n_rows)

    def gap(model: LogisticRegression) -> float:
        polished = copy.deepcopy(model).set_params(**settings, tol=POLISHED_TOL, warm_start=True)
        return objective(model) - objective(polished.fit(problem.X, problem.y))

    def call(tol: float) -> Answer:
        model = LogisticRegression(**settings | ({"tol": tol} if judged else {}) | dict(options))
        model.fit(problem.X, problem.y)
        own_gap = partial(gap, model) if judged else lambda: np.nan
        return Answer(model.coef_, model.intercept_, int(model.n_iter_[0]), own_gap=own_gap)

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
    """newton-cholesky holds three square matrices of float64, with a line for each coefficient."""
    n = int(np.prod(problem.coef_shape))
    return f"its {n:,} x {n:,} matrices do not fit in memory" if 3 * 8 * n**2 > memory_limit else None


def _two_classes(problem: Problem, memory_limit: float) -> str | None:
    return "it takes two classes only" if problem.n_classes > 2 else None


def _dense_two_classes(problem: Problem, memory_limit: float) -> str | None:
    return "it takes dense data only" if problem.is_sparse else _two_classes(problem, memory_limit)


def _no_categories(problem: Problem, memory_limit: float) -> str | None:
    return None if problem.ball.categories else "it needs the variant categories, and data that have some"


_NO_INTERCEPT = ("no-intercept",)
_WEIGHTS_TOO = (*_NO_INTERCEPT, "balanced")
PEERS = {
    **{
        name: Method(
            partial(conic, name.upper()),
            packages=(name, "cvxpy"),
            variants=(*_WEIGHTS_TOO, "costs", "frozen", "bounds", "hinge"),
            tolerances=(100, 1, 0.01),
        )
        for name in ("clarabel", "ecos")
    },
    "rounds": Method(rounds, packages=("clarabel", "cvxpy"), obstacle=_no_categories),
    "dro": Method(dro_package, packages=("dro",), variants=_NO_INTERCEPT, obstacle=_dense_two_classes),
    "literal": Method(literal, variants=_WEIGHTS_TOO, obstacle=_two_classes),
    "sklearn": Method(
        scikit_learn, PLAIN, ("scikit-learn",), _NO_INTERCEPT, (100, 10, 1, 0.1, 0.01), _hessian_too_large
    ),
}
