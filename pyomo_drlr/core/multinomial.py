"""The dual for K > 2 classes. Here p and q have a line for each row and a column for each class.

With G_k = sum_i w_i (p_ik - q_ik) x_i, where a row's entries for its own class complete the distributions:

    max  sum_i w_i H(p_i)    s.t.  G_k = sum_l F_kl,    sum_{k<l} ||F_kl|| + sum_ik w_i q_ik kappa[y_i, k] <=
    radius

and F_kl = -F_lk. The sums for the intercept and for frozen features are 0.
"""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from .arrays import Indices, Matrix, Vector, with_ones
from .dual import DualPoint, DualTerms, clipped
from .equalities import Correction, correct
from .problem import Problem
from .rounding import sum_error, weighted_sum


def against_classes(X: sp.csr_array, labels: Indices, count: int) -> sp.csr_array:
    """The matrix from all classes' coefficients, one class after another, to each row's margins."""
    rows, others = np.divmod(np.arange(len(labels) * count), count)
    cells, width = X[rows].tocoo(), X.shape[1]
    columns = np.append(labels[rows][cells.row], others[cells.row]) * width + np.tile(cells.col, 2)
    entries = np.append(cells.data, -cells.data), (np.tile(cells.row, 2), columns)
    matrix = sp.csr_array(entries, shape=(len(rows), count * width))
    matrix.eliminate_zeros()
    return matrix


class ClassTerms(DualTerms):
    """Masses for each row and each other class, and a sum for each feature and each class but the last.

    The masses may still shrink freely, since a row's own class takes up what they give away. The intercept
    counts as one more feature.
    """

    def __init__(self, problem: Problem, dual: DualPoint) -> None:
        self.problem, self.dual, self.constraints, self.n_general = problem, dual, None, 0
        count, self.width = problem.n_classes, problem.n_features + problem.fit_intercept
        self.labels, self.intercept, self.weights = problem.y.astype(np.intp), False, problem.weights
        self.other = np.arange(count) != self.labels[:, None]
        costs = problem.ball.flip_matrix(count)[self.labels]
        can_flip = self.other & (costs < math.inf) & (problem.radius > 0)
        self.flip_costs = np.where(can_flip, costs, 0.0).ravel()
        shares = clipped(dual.q) * can_flip, clipped(dual.p) * self.other
        self.masses = np.array([(part * self.weights[:, None]).ravel() for part in shares])
        self.count, self.n_columns = self.masses.shape[1], (count - 1) * self.width
        self.signs = np.ones(self.count)
        free = np.append(self._free_features(), np.arange(problem.n_features, self.width))
        self.free = (np.arange(count - 1)[:, None] * self.width + free).ravel()
        self.first, self.second = np.triu_indices(count, 1)
        self.incidence = np.eye(count)[:, self.first] - np.eye(count)[:, self.second]

    def targets(self, sums: Vector) -> Vector:
        if self.dual.sums is None:
            return sums
        return np.pad(self.incidence @ self.dual.sums, ((0, 0), (0, int(self.problem.fit_intercept))))[
            :-1
        ].ravel()

    def columns(self, columns: Indices) -> Matrix:
        classes, features = np.divmod(columns, self.width)
        used, places = np.unique(features, return_inverse=True)
        X = self.problem.X[:, used[used < self.problem.n_features]]
        if np.isin(columns, self.free).all():
            X = self._indicators(X, np.ones(X.shape[1], dtype=bool))
        X = sp.csr_array(with_ones(X) if used[-1] == self.problem.n_features else X)
        return against_classes(X, self.labels, self.problem.n_classes)[:, classes * len(used) + places]

    def _by_class(self, values: Vector, sign: float) -> Matrix:
        table = sign * values.reshape(self.other.shape)
        table[~self.other] = values.reshape(self.other.shape).sum(axis=1)
        return table

    def sums(self, masses: Matrix, change: float) -> tuple[Vector, Vector]:
        problem, terms = self.problem, self._by_class(self.terms(masses), -1.0)[:, :-1]
        (sums, error), norms = weighted_sum(terms.T, problem.X), problem.data.column_norms
        if problem.fit_intercept:  # whose sum is rounded no more than the others
            sums = np.column_stack([sums, weighted_sum(terms.T, np.ones(len(terms)))[0]])
            norms = np.append(norms, math.sqrt(len(terms)))
        sizes = np.linalg.norm(self._by_class(masses[0] + masses[1], 1.0)[:, :-1], axis=0)
        return sums.ravel(), (error + sum_error(problem.n_classes) + change) * np.outer(sizes, norms).ravel()

    def length(self, sums: Vector, errors: Vector) -> float:
        """What the solver's F leaves of G_k is spread over the pairs: F_kl gains (R_k - R_l) / K."""
        count, features = self.problem.n_classes, self.problem.n_features
        G, errors = (values.reshape(count - 1, -1)[:, :features] for values in (sums, errors))
        F = (
            np.zeros((len(self.first), features))
            if self.dual.sums is None or not sums.any()
            else self.dual.sums
        )
        errors = errors + sum_error(2 * count) * (np.abs(G) + (np.abs(self.incidence) @ np.abs(F))[:-1])
        left = G - (self.incidence @ F)[:-1]
        left, errors = np.vstack([left, -left.sum(axis=0)]), np.vstack([errors, errors.sum(axis=0)])
        return self.problem.ball.metric.length(
            F + self.incidence.T @ left / count, np.abs(self.incidence.T) @ errors / count
        )

    def label_spending(self, masses: Matrix) -> float:
        spent, error = weighted_sum(masses[0], self.flip_costs)
        return float(spent) * (1 + error)

    def shares(self, masses: Matrix) -> tuple[Matrix, Matrix]:
        q, p = (
            masses.reshape(2, *self.other.shape) / np.fmax(self.weights, np.finfo(np.float64).tiny)[:, None]
        )
        return p, q

    def corrected(
        self, pinned: Indices, targets: Vector, allowances: Vector, enough: float
    ) -> Correction | None:
        """The intercepts' sums depend only on the total mass from each class to each other one."""
        count = self.problem.n_classes
        if (pinned % self.width < self.problem.n_features).any():
            return super().corrected(pinned, targets, allowances, enough)
        members = sp.csr_array(
            (np.ones(len(self.labels)), (self.labels, np.arange(len(self.labels)))), (count, len(self.labels))
        )
        masses = self.masses.reshape(2, -1, count)
        totals = np.array([(members @ part).ravel() for part in masses])
        own, other = np.divmod(np.arange(count**2), count)
        matrix, error = (
            (np.eye(count)[own] - np.eye(count)[other])[:, :-1],
            sum_error(int(np.diff(members.indptr).max())),
        )
        found = correct(matrix, np.ones(count**2), totals, targets, allowances, math.inf, 0, error)
        if found is None:
            return None
        factors = np.divide(found.masses, totals, out=np.zeros_like(totals), where=totals > 0)
        return replace(
            found, masses=(masses * factors.reshape(2, count, count)[:, self.labels]).reshape(2, -1)
        )
