"""The training problem (7), with (2) and (3) as its special cases, and the ridge baseline."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np
import pyomo.core as pyo
import scipy.sparse as sp

from ..core.loss import Loss
from ..core.problem import Problem
from ..support import checks
from ..support.errors import InputError
from .attacks import add_categories
from .coefficients import add_constraints, bound_dual_norm, linear
from .exclusive import exclusive
from .multinomial import add_labels, add_scores, bound_pairs
from .parameters import add_ball, flip_cost
from .size import check_memory, training_bytes

Model = Any  # a ConcreteModel, whose components are attributes that no type checker can know

# Adding a constant to all of a one-hot variable's coefficients changes nothing if they are outside the norm.
# IPOPT's matrix is then singular, and rounding sends them to 1e5 and beyond. This share of each column's mean
# square on the Hessian's diagonal shortens those steps, and leaves the optimum where it is.
_DAMPING = 1e-8


def build_model(problem: Problem) -> Model:
    """Problem (7) as a plain ``ConcreteModel``, to print, edit, export or pass to ``solve``.

    With ``kappa = inf`` no label can flip, which leaves (3). With ``radius = 0`` lambda costs nothing,
    so that only the loss is left, which is (2). With categories the model is incomplete until ``solve`` has
    added the ``attacks`` that matter. For more than two classes, ``multinomial`` has the equations.
    """
    with exclusive():
        kind = "Logistic regression" if problem.loss.smooth else "Support vector machine"
        model = _classifier(problem, f"{kind} {problem.ball.equation}")
        add_ball(model, problem, (0.0, sys.float_info.max), sys.float_info.max)
        if problem.n_classes > 2:
            return _multinomial(model, problem)
        lowest = None if problem.loss.smooth else 0
        model.s = pyo.Var(model.rows, bounds=(lowest, None), doc="worst loss of each row")

        @model.Constraint(model.rows, doc="l(m) <= s")
        def label_kept(model: Model, i: int) -> Any:
            return row_loss(problem.loss, model, i, flipped=False) <= model.s[i]

        total = _with_transport(model, problem, weighted_sum(problem, model.s))
        if problem.ball.allows_flips:
            _add_flips(model, problem)
        if problem.ball.changes_levels:
            add_categories(model, problem)

        model.objective = pyo.Objective(expr=total, doc=f"worst-case expected {problem.loss.name}-loss")
        start_afresh(model)
    return model


def _multinomial(model: Model, problem: Problem) -> Model:
    total = _with_transport(model, problem, weighted_sum(problem, model.logsumexp))
    add_labels(model, problem)
    total += weighted_sum(problem, model.s)
    model.objective = pyo.Objective(expr=total, doc="worst-case expected log-loss")
    start_afresh(model)
    return model


def _with_transport(model: Model, problem: Problem, total: Any) -> Any:
    """Add lambda and the bound that it puts on the coefficients. Returns the total plus lambda's cost."""
    for j in problem.ball.metric.costless.tolist():
        for beta in _coefficients_of(model, j):
            beta.fix(0)
        if problem.n_classes > 2:
            del model.centred[j]
    if problem.radius == 0:
        return total
    model.lam = pyo.Var(bounds=(0, None), doc="lambda, the price of transport")
    if problem.n_classes > 2:
        bound_pairs(model, problem)
    else:
        bound_dual_norm(model, problem.ball, model.beta)
    _damp(model, problem)
    return model.radius * model.lam + total


def _coefficients_of(model: Model, feature: int) -> list[Any]:
    return [model.beta[k, feature] for k in model.classes] if model.beta.dim() == 2 else [model.beta[feature]]


def row_loss(loss: Loss, model: Model, i: int, flipped: bool) -> Any:
    """The loss's smooth part, plus its linear piece for a row's own label or for the flipped one."""
    total = model.loss[i] if loss.smooth else 0
    for offset, slope, pays_kappa in loss.pieces:
        if pays_kappa == flipped:
            total = total + (offset + slope * model.margin[i])
    return total


def flipped_row(loss: Loss, model: Model, i: int, y: float) -> Any:
    """The inequality ``label_flipped[i]``, for a row whose label is y."""
    return row_loss(loss, model, i, flipped=True) - flip_cost(model, y) * model.lam <= model.s[i]


def _add_flips(model: Model, problem: Problem) -> None:
    allowed = np.broadcast_to(problem.ball.flip_costs(problem.y), problem.n_rows) < np.inf
    identity = ", where l(-m) = l(m) + m" * problem.loss.smooth

    @model.Constraint(model.rows, doc=f"l(-m) - lambda kappa <= s{identity}")
    def label_flipped(model: Model, i: int) -> Any:
        return flipped_row(problem.loss, model, i, problem.y[i]) if allowed[i] else pyo.Constraint.Skip


def _damp(model: Model, problem: Problem) -> None:
    columns = problem.ball.metric.immovable
    if len(columns) and problem.loss.smooth:
        model.damping = pyo.Suffix(doc="added to the Hessian's diagonal by the built-in IPOPT")
        squares = problem.data.column_norms[columns] ** 2 / problem.n_rows
        for j, square in zip(columns.tolist(), squares.tolist(), strict=True):
            model.damping.update((beta, _DAMPING * (square or 1.0)) for beta in _coefficients_of(model, j))


def build_ridge_model(problem: Problem, penalty: float) -> Model:
    """The baseline: mean log-loss + ``penalty`` * ||beta||_2^2. The problem's ball is not used."""
    penalty = checks.non_negative("penalty", penalty)
    if not problem.loss.smooth:
        raise InputError(f"The ridge baseline has the log-loss, not the {problem.loss.name} loss.")
    with exclusive():
        model = _classifier(problem, "Ridge logistic regression")
        model.penalty = pyo.Param(
            initialize=penalty,
            within=pyo.NonNegativeReals,
            mutable=True,
            doc="weight of the squared coefficients",
        )
        squares = pyo.quicksum(beta**2 for beta in model.beta.values())
        if problem.n_classes > 2:
            model.loss = pyo.Expression(
                model.rows, rule=lambda m, i: m.logsumexp[i] - m.score[i, int(problem.y[i])], doc="log-loss"
            )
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
    """The coefficients with their constraints, and the margin and loss of each row, or its scores."""
    check_memory(training_bytes(problem), "the native solver ('native')")
    model = pyo.ConcreteModel(name)
    model.rows = weighted_rows(problem)
    model.features = pyo.RangeSet(0, problem.n_features - 1)
    if problem.n_classes > 2:
        add_scores(model, problem)
        return model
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
        margin = linear(y * X.data[row], X.indices[row], beta)
        return model.margin[i] == (margin + y * model.intercept if problem.fit_intercept else margin)

    if problem.loss.smooth:

        @model.Expression(model.rows, doc="l(m) = log(1 + exp(-m)), written so that it cannot overflow")
        def loss(model: Model, i: int) -> Any:
            return problem.loss.expression(model.margin[i], pyo)

    if problem.constraints:
        add_constraints(model, problem.constraints)
    return model
