"""Tell copies of a row from independent rows that happen to be equal.

A copy is no new evidence, and in a training fold it gives away the row that is held out. So equal rows count
as one draw, unless their features are so common that independent rows would share them. Without that
exception a table of a few categories could not be cross-validated: each fold would lack whole categories.
"""

from __future__ import annotations

import math

import numpy as np
import scipy.sparse as sp
from scipy.special import softmax

from ..core.arrays import Indices, Matrix, Vector
from ..core.duplicates import distinct_rows
from ..core.problem import Problem
from ..solvers.dispatch import solve
from ..support.errors import SolveError
from .weights import class_positions

# Once this share of the distinct rows occurs with several labels, independent rows coincide throughout.
MOSTLY = 0.5
# Otherwise it goes by how many rows would have a row's features, were the columns independent. From COMMON
# on, equal rows can be chance. Below IMPROBABLE they are copies, and show how often the table repeats a row.
COMMON = 2.0
IMPROBABLE = 0.1
FEWEST_IMPROBABLE = 10  # rows, for their median count to say anything about the others
FEWEST_AFTER_DIVIDING = 30  # a common factor that leaves fewer rows is a sign of round numbers, not of copies
# Interactions that a linear model lacks look like overdispersion too, without limit in a large table. This
# much covers rows that are repeated up to four times, and at most doubles the width of an interval.
LARGEST_DISPERSION = 4.0
_CHUNK_CELLS = 1 << 20


def _expected_counts(X: Matrix, counts: Vector) -> Vector:
    """Each row's expected count under independent columns. Values below ``IMPROBABLE`` are upper bounds."""
    shares, logs = counts / counts.sum(), np.full(len(counts), math.log(counts.sum()))
    columns = X.tocsc() if sp.issparse(X) else X
    step = max(1, _CHUNK_CELLS * X.shape[1] // max(X.size, 1))
    for start in range(0, X.shape[1], step):
        cells = sp.coo_array(columns[:, start : start + step])
        cells.eliminate_zeros()
        pairs = cells.col + 1j * cells.data  # (column, value) as one number that sorts
        value = np.unique(pairs, return_inverse=True)[1]
        log_value = np.log(np.bincount(value, shares[cells.row]))
        log_zero = np.log(np.maximum(1 - np.bincount(cells.col, shares[cells.row]), 1e-12))
        logs += log_zero.sum() + np.bincount(cells.row, log_value[value] - log_zero[cells.col], len(logs))
        if logs.max() < math.log(IMPROBABLE):
            break
    return np.exp(logs)


def _common_factor(counts: Vector) -> float:
    factor = float(np.gcd.reduce(counts.astype(np.int64))) if counts.max() < 2**53 else 1.0
    return factor if counts.sum() / factor >= FEWEST_AFTER_DIVIDING else 1.0


def _dispersion(problem: Problem, distinct: Indices, counts: Vector, features: Indices) -> float:
    """Pearson's statistic per degree of freedom under a plain logistic fit: about 1 for independent rows.

    Copies make the labels of equal ``features`` vary more than that, by the factor that the table overstates.
    """
    freedom = features.max() + 1 - problem.n_features - problem.fit_intercept
    if freedom < 1:
        return 1.0
    table = problem.take(distinct, counts).replace(radius=0.0)
    try:
        fit = solve(table, "native", 1e-4)
    except SolveError as error:  # some rows are separable; the point reached fits the others
        if (fit := error.solution) is None:
            raise
    scores = table.X @ fit.coef.T + fit.intercept
    chances = softmax(scores if scores.ndim == 2 else np.outer(scores, [0.0, 1.0]), axis=1)
    observed, expected = np.zeros((2, features.max() + 1, problem.n_classes))
    np.add.at(observed, (features, class_positions(table.y)), counts)
    np.add.at(expected, features, counts[:, None] * chances)
    statistic = ((observed - expected) ** 2 / np.maximum(expected, 1e-12)).sum()
    return float(statistic / freedom / (problem.n_classes - 1))


def independent_draws(problem: Problem, distinct: Indices, counts: Vector, cautious: bool) -> Vector:
    """The independent draws behind each ``distinct`` labelled row, which occurs ``counts`` times.

    With ``cautious``, overdispersed labels count as a sign of copies too, which only a bound needs.
    """
    X = problem.X
    features = distinct_rows(X, np.zeros(X.shape[0]), distinct)[0]
    mixed = np.bincount(features)[features] > 1  # which copies of one row cannot have
    repeats, by_chance = _common_factor(counts), np.ones(len(counts), dtype=np.bool_)
    if mixed.mean() < MOSTLY:
        expected = _expected_counts(X[distinct], counts)
        improbable = counts[(expected < IMPROBABLE) & ~mixed]
        if len(improbable) >= FEWEST_IMPROBABLE:
            repeats = max(repeats, float(np.median(improbable)))
        by_chance = mixed | (expected / repeats >= COMMON)
    if cautious and (counts[by_chance] > repeats).any():
        dispersion = _dispersion(problem, distinct, counts / repeats, features)
        repeats *= min(max(dispersion, 1.0), LARGEST_DISPERSION)
    return np.where(by_chance, np.maximum(np.round(counts / repeats), 1.0), 1.0)
