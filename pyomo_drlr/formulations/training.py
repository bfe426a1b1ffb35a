"""The training problem (7), with (2) and (3) as its special cases, and the ridge baseline."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np
import pyomo.core as pyo
import scipy.sparse as sp
from pyomo.core.expr import LinearExpression

from ..core.loss import Loss
from ..core.problem import Problem
from ..support import checks
from .exclusive import exclusive
from .parameters import add_ball
from .size import check_memory, training_bytes

Model = Any  # a ConcreteModel, whose components are attributes that no type checker can know


def build_model(problem: Problem) -> Model:
    """Problem (7) as a plain ``ConcreteModel``, to print, edit, export or pass to ``solve``.

    With ``kappa = inf`` no label can flip, which leaves (3). With ``radius = 0`` lambda costs nothing,
    so that only the loss is left, which is (2).
    """
    with exclusive():
        model = _classifier(problem, f"Logistic regression {problem.ball.equation}")
        add_ball(model, problem, (0.0, sys.float_info.max), sys.float_info.max)
        model.s = pyo.Var(model.rows, doc="worst loss of each row")

        @model.Constraint(model.rows, doc="l(m) <= s")
        def label_kept(model: Model, i: int) -> Any:
            return model.loss[i] <= model.s[i]

        total = weighted_sum(problem, model.s)
        if problem.radius > 0:
            model.lam = pyo.Var(bounds=(0, None), doc="lambda, the price of transport")
            _bound_dual_norm(model, problem.ball.dual_order)
            total = model.radius * model.lam + total

        if problem.ball.allows_flips:

            @model.Constraint(model.rows, doc="l(-m) - lambda kappa <= s, where l(-m) = l(m) + m")
            def label_flipped(model: Model, i: int) -> Any:
                return flipped_row(problem.loss, model, i)

        model.objective = pyo.Objective(expr=total, doc="worst-case expected log-loss")
        start_afresh(model)
    return model


def flipped_row(loss: Loss, model: Model, i: int) -> Any:
    """The inequality ``label_flipped[i]``."""
    flipped_loss = model.loss[i] + loss.flip_gain(model.margin[i])
    return flipped_loss - model.kappa * model.lam <= model.s[i]


def build_ridge_model(problem: Problem, penalty: float) -> Model:
    """The baseline: mean log-loss + ``penalty`` * ||beta||_2^2. The problem's ball is not used."""
    penalty = checks.non_negative("penalty", penalty)
    with exclusive():
        model = _classifier(problem, "Ridge logistic regression")
        model.penalty = pyo.Param(
            initialize=penalty,
            within=pyo.NonNegativeReals,
            mutable=True,
            doc="weight of the squared coefficients",
        )
        squares = pyo.quicksum(model.beta[j] ** 2 for j in model.features)
        model.objective = pyo.Objective(
            expr=weighted_sum(problem, model.loss) + model.penalty * squares, doc="penalised mean log-loss"
        )
        start_afresh(model)
    return model


def start_afresh(model: Model) -> None:
    """Set an unedited model's variables to beta = 0, with room inside every inequality."""
    start = {"s": 1.0, "lam": 1.0, "size": 0.5 / len(model.features)}
    for variable in model.component_objects(pyo.Var):
        for entry in variable.values():
            entry.set_value(start.get(variable.local_name, 0.0), skip_validation=True)


def weighted_rows(problem: Problem) -> Any:
    """The set of rows that count. A row of weight 0 would leave its s free to drift."""
    return pyo.Set(initialize=np.flatnonzero(problem.weights).tolist(), doc="rows of positive weight")


def weighted_sum(problem: Problem, values: Any) -> Any:
    weights = problem.weights.tolist()  # NumPy's scalars are slow in expressions, and leak into .nl text
    return pyo.quicksum(weights[i] * value for i, value in values.items())


def _classifier(problem: Problem, name: str) -> Model:
    """The coefficients, and the margin and loss of each row."""
    check_memory(training_bytes(problem), "the native solver ('native')")
    model = pyo.ConcreteModel(name)
    model.rows = weighted_rows(problem)
    model.features = pyo.RangeSet(0, problem.n_features - 1)
    model.beta = pyo.Var(model.features, doc="coefficients")
    if problem.fit_intercept:
        model.intercept = pyo.Var(doc="outside the norm, as the constant feature cannot move")
    # With these sums inlined in the losses, every row would add a dense block to the Hessian.
    model.margin = pyo.Var(model.rows, doc="m, positive where a row is classified rightly")

    beta = list(model.beta.values())
    X = sp.csr_array(problem.X)

    @model.Constraint(model.rows, doc="m = y (<beta, x> + intercept)")
    def margin_definition(model: Model, i: int) -> Any:
        row, y = slice(X.indptr[i], X.indptr[i + 1]), float(problem.y[i])
        margin = LinearExpression(
            linear_coefs=(y * X.data[row]).tolist(), linear_vars=[beta[j] for j in X.indices[row].tolist()]
        )
        return model.margin[i] == (margin + y * model.intercept if problem.fit_intercept else margin)

    @model.Expression(model.rows, doc="l(m) = log(1 + exp(-m)), written so that it cannot overflow")
    def loss(model: Model, i: int) -> Any:
        return problem.loss.expression(model.margin[i], pyo)

    return model


def _bound_dual_norm(model: Model, order: float) -> None:
    """||beta||* <= lambda."""
    if order == 2:
        # sum(beta^2) <= lambda^2 has no gradient at beta = 0, where IPOPT then stops at false optima.
        squares = pyo.quicksum(model.beta[j] ** 2 / model.lam for j in model.features)
        model.dual_norm = pyo.Constraint(expr=squares <= model.lam, doc="||beta||_2 <= lambda")
        return

    if order == 1:
        model.size = pyo.Var(model.features, doc="at least |beta|")
        total = pyo.quicksum(model.size.values())
        model.dual_norm = pyo.Constraint(expr=total <= model.lam, doc="||beta||_1 <= lambda")

    bound = "size" if order == 1 else "lambda"

    @model.Constraint(model.features, [-1, 1], doc=f"|beta| <= {bound}")
    def magnitude(model: Model, j: int, sign: int) -> Any:
        return sign * model.beta[j] <= (model.size[j] if order == 1 else model.lam)
