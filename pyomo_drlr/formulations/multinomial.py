"""The training problem for K > 2 classes, in the scores z_i = B x_i + b:

min  lambda radius + sum_i w_i (logsumexp(z_i) + s_i)
s.t. -z_ik - lambda kappa[y_i, k] <= s_i    for each class k, where kappa[y, y] = 0
     ||beta_k - beta_l||* <= lambda         for k < l
"""

from __future__ import annotations

from itertools import combinations
from typing import Any

import numpy as np
import pyomo.core as pyo
import scipy.sparse as sp

from ..core.problem import Problem
from .coefficients import bound_dual_norm, linear
from .parameters import relabel_cost


def add_scores(model: Any, problem: Problem) -> None:
    """The coefficients of each class, and each row's scores with their logsumexp."""
    model.classes = pyo.RangeSet(0, problem.n_classes - 1, doc="positions in problem.classes")
    model.beta = pyo.Var(model.classes, model.features, doc="coefficients")

    @model.Constraint(model.features, doc="only differences between classes count, so their sum is set to 0")
    def centred(model: Any, j: int) -> Any:
        return pyo.quicksum(model.beta[k, j] for k in model.classes) == 0

    if problem.fit_intercept:
        model.intercept = pyo.Var(model.classes, doc="outside the norm, as the constant feature cannot move")
        model.intercept_centred = pyo.Constraint(expr=pyo.quicksum(model.intercept.values()) == 0)
    model.score = pyo.Var(model.rows, model.classes, doc="z, highest for the predicted class")
    X, beta = sp.csr_array(problem.X), [[model.beta[k, j] for j in model.features] for k in model.classes]

    @model.Constraint(model.rows, model.classes, doc="z = <beta, x> + intercept")
    def score_definition(model: Any, i: int, k: int) -> Any:
        row = slice(X.indptr[i], X.indptr[i + 1])
        score = linear(X.data[row], X.indices[row], beta[k])
        return model.score[i, k] == (score + model.intercept[k] if problem.fit_intercept else score)

    @model.Expression(model.rows, doc="a little above the row's highest score, and smooth")
    def shift(model: Any, i: int) -> Any:
        return _smooth_max([model.score[i, k] for k in model.classes])

    @model.Expression(model.rows, doc="log(sum(exp(z))). Any shift is exact, and this one prevents overflow")
    def logsumexp(model: Any, i: int) -> Any:
        shift = model.shift[i]
        return shift + pyo.log(sum(pyo.exp(model.score[i, k] - shift) for k in model.classes))


def _smooth_max(terms: list[Any]) -> Any:
    """Above the largest term, by at most 1/2 for each halving of the list."""
    if len(terms) == 1:
        return terms[0]
    a, b = _smooth_max(terms[: len(terms) // 2]), _smooth_max(terms[len(terms) // 2 :])
    return (a + b + pyo.sqrt((a - b) ** 2 + 1)) / 2


def add_labels(model: Any, problem: Problem) -> None:
    """A constraint on ``s`` for each label that a row can be given. Under label k its loss has -z_k."""
    y, kappas = problem.y.astype(np.intp).tolist(), problem.ball.flip_matrix(problem.n_classes)
    model.s = pyo.Var(model.rows, doc="worst loss of each row, less its logsumexp")

    @model.Constraint(model.rows, doc="-z[y] <= s")
    def label_kept(model: Any, i: int) -> Any:
        return -model.score[i, y[i]] <= model.s[i]

    if problem.ball.allows_flips:

        @model.Constraint(model.rows, model.classes, doc="-z[k] - lambda kappa[y, k] <= s")
        def label_flipped(model: Any, i: int, k: int) -> Any:
            if not 0 < kappas[y[i], k] < np.inf:
                return pyo.Constraint.Skip
            return -model.score[i, k] - relabel_cost(model, y[i], k) * model.lam <= model.s[i]


def bound_pairs(model: Any, problem: Problem) -> None:
    """A block for each two classes. The multipliers of its definitions are the dual's F_kl."""
    model.pairs = pyo.Set(initialize=list(combinations(model.classes, 2)), doc="classes k < l")

    @model.Block(model.pairs)
    def pair(block: Any, first: int, second: int) -> None:
        block.difference = pyo.Var(model.features, doc="beta[k] - beta[l]")

        @block.Constraint(model.features)
        def definition(block: Any, j: int) -> Any:
            return model.beta[first, j] - model.beta[second, j] - block.difference[j] == 0

        bound_dual_norm(block, problem.ball, block.difference, "difference")
