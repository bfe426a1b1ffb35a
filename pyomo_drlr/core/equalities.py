"""Proving that the dual's equalities can be met exactly, by a point very near a floating-point one.

Given a matrix A and a term v_i for each row, the equalities are A' v = targets. Each term is the difference
of two masses, and a dual point stays valid when any mass shrinks. So with s the sum of the two, the terms
become

    v + s * (A d),    where    (A' diag(s) A) d = targets - A' v

Doing so in floating point leaves a residual of rounding. One more such correction would remove it exactly.
That one is never made: its size is bounded, and the certificate pays for it. docs/certificate.md has more.
"""

from __future__ import annotations

import math
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
from scipy.linalg import solve_triangular
from scipy.linalg.lapack import dpstrf

from .arrays import Indices, Mask, Matrix, Vector, dense
from .duplicates import distinct_rows
from .operator import DataOperator
from .rounding import PRODUCT_ERROR, exact_product, sum_error, weighted_sum

MOST_COLUMNS = 4000  # of a Gram matrix that is inverted, which takes seconds at this size
# A column counts as dependent if others explain all but this share of its weighted square. The Gram matrix of
# the independent ones can then be inverted to the several digits that the proof needs.
DEPENDENT = 1e-5
MOST_PASSES = 4  # of subtracting the other columns; each gains at least five of a float's sixteen digits
# The coefficients of an exact dependence, such as a category's, are taken to be multiples of one over this.
DENOMINATOR = math.lcm(*range(1, 17))
MOST_ROUNDS = 20  # of correcting the terms; on separable data each drops more of the rows that must have none
SMALL_CORRECTION = 1e-6  # after one this small, the next would be rounding
DROPPED_BELOW = 0.5  # a mass that a correction would halve belongs to a separable row, and is set to 0


@dataclass(frozen=True, eq=False)
class Correction:
    """New masses. Changed by at most the share ``rest`` more, they meet the equalities exactly.

    The sums of the columns that were excused are then within ``deviations`` of their targets.
    """

    masses: Matrix
    rest: float
    deviations: Vector


def balance(signs: Vector, masses: Matrix, count: int) -> Correction:
    """The one equality of an intercept: the first ``count`` terms add up to 0."""
    signs, masses = signs[:count], masses.copy()
    rows = masses[:, :count]
    size = float(rows.sum())
    if not size:
        return Correction(masses, 0.0, np.zeros(0))
    change = signs * (float(signs @ (rows[1] - rows[0])) / size)
    rows[0] *= np.fmax(1 + change, 0.0)
    rows[1] *= np.fmax(1 - change, 0.0)
    residual, error = weighted_sum(rows[0] - rows[1], signs)
    size = float(rows.sum())
    return Correction(masses, 1.01 * abs(residual) / size + 2 * error if size else 0.0, np.zeros(0))


def correct(
    matrix: Matrix,
    signs: Vector,
    masses: Matrix,
    targets: Vector,
    allowances: Vector,
    enough: float,
    n_loose: int,
    mass_error: float = 0.0,
) -> Correction | None:
    """Meet the equalities for v = signs * (masses[0] - masses[1]), or return None if that cannot be proved.

    A column with a positive allowance is excused if it is a combination of the others, up to a remainder so
    small that the rounding of its sum is within that allowance. A ``rest`` above ``enough`` is worth the cost
    of orthogonal columns. The last ``n_loose`` rows need not share the others' exact dependences.
    The true masses may differ from these by the share ``mass_error``.
    """
    with np.errstate(all="ignore"), suppress(np.linalg.LinAlgError, OverflowError):
        return _correct(matrix, signs, masses.copy(), targets, allowances, enough, n_loose, mass_error)
    return None


def _correct(
    matrix: Matrix,
    signs: Vector,
    masses: Matrix,
    targets: Vector,
    allowances: Vector,
    enough: float,
    n_loose: int,
    mass_error: float,
) -> Correction | None:
    deviations, basis, loose = np.abs(targets), None, np.arange(len(signs))[::-1] < n_loose
    for _ in range(MOST_ROUNDS):
        if basis is None:
            rows = np.flatnonzero(masses.any(axis=0))
            kept = matrix if len(rows) == len(signs) else matrix[rows]
            columns = np.flatnonzero(_has_entries(kept))  # the sums of the others are exactly 0
            if not len(columns):
                return Correction(masses, 0.0, deviations)
            if len(columns) > MOST_COLUMNS:
                return None
            kept = kept if len(columns) == len(targets) else kept[:, columns]
            basis = _Basis.of(
                kept, masses[:, rows].sum(axis=0), targets[columns], allowances[columns], loose[rows]
            )
            if basis is None:
                return None
        part = masses[:, rows]
        change = signs[rows] * basis.correction(signs[rows] * (part[0] - part[1]), part.sum(axis=0))
        factors = 1 + np.array([change, -change])
        masses[:, rows] = part = part * np.where(factors > DROPPED_BELOW, factors, 0.0)
        if not part.any(axis=0).all():
            basis = None
        elif np.abs(change).max() < SMALL_CORRECTION:
            rest, deviations[columns] = basis.proof(
                signs[rows] * (part[0] - part[1]), part.sum(axis=0), mass_error
            )
            if rest <= enough or basis.orthogonal:
                return Correction(masses, rest, deviations) if rest < 0.5 else None
            basis.orthogonalise()
    return None


def _has_entries(matrix: Matrix) -> Vector:
    return (matrix != 0).sum(axis=0) if sp.issparse(matrix) else matrix.any(axis=0)


class _Basis:
    """The same equalities in well-conditioned columns: W = A T, with the targets T' targets.

    T combines ``independent`` columns with each other, and subtracts them from the rest. So once the
    equalities hold for those, another column's sum misses its target by as much in W as in A.
    """

    def __init__(self, matrix: Matrix, sizes: Vector, targets: Vector) -> None:
        self.original, self.original_targets = matrix, targets
        self.columns, self.magnitudes, self.transform = matrix, abs(matrix), np.eye(matrix.shape[1])
        self.independent: Indices = np.zeros(0, dtype=np.intp)
        self.gram = DataOperator(matrix).gram(sizes)
        self.sizes = sizes
        self.orthogonal = False

    @classmethod
    def of(
        cls, matrix: Matrix, sizes: Vector, targets: Vector, allowances: Vector, loose: Mask
    ) -> _Basis | None:
        """None if some column is neither independent, nor implied by the others, nor excused."""
        basis, pending, exact = cls(matrix, sizes, targets), np.arange(len(targets)), allowances == 0
        basis._choose_independent(pending[exact])
        if len(basis.independent) < np.count_nonzero(exact):
            basis.independent = basis.independent[:0]
            pending = np.setdiff1d(pending, basis._implied(pending[exact], loose))
        elif exact.all():
            return basis
        for _ in range(MOST_PASSES):
            for group in (pending[exact[pending]], pending[~exact[pending]]):  # exact ones cannot be excused
                basis._choose_independent(np.setdiff1d(group, basis.independent))
            pending = np.setdiff1d(pending, basis.independent)
            if len(pending):
                pending = basis._reduce(pending, allowances)
            if not len(pending):
                return basis
        return None

    def _regress(self, columns: Indices) -> Matrix:
        """The least-squares coefficients of these columns on the independent ones."""
        return self._inverse(self.gram) @ self.gram[np.ix_(self.independent, columns)]

    def _inverse(self, gram: Matrix) -> Matrix:
        block = gram[np.ix_(self.independent, self.independent)]
        scale = np.outer(*[np.sqrt(block.diagonal())] * 2)
        return np.linalg.inv(block / scale) / scale

    def _choose_independent(self, candidates: Indices) -> None:
        """Add the candidates that a pivoted Cholesky factorisation finds to be independent."""
        candidates = candidates[self.gram.diagonal()[candidates] > 0]
        if not len(candidates):
            return
        explained = self.gram[np.ix_(candidates, self.independent)] @ self._regress(candidates)
        scale = np.sqrt(self.gram.diagonal()[candidates])
        unexplained = (self.gram[np.ix_(candidates, candidates)] - explained) / np.outer(scale, scale)
        if unexplained.diagonal().max() > DEPENDENT:
            _, order, rank, _ = dpstrf(unexplained, tol=DEPENDENT)
            self.independent = np.append(self.independent, candidates[order[:rank] - 1])

    def _reduce(self, pending: Indices, allowances: Vector) -> Indices:
        """Subtract the independent columns from the others. Returns those that still need an equality."""
        self._replace(pending, self._reduced(pending))
        errors = sum_error(len(self.sizes)) * (self.sizes @ self.magnitudes[:, pending])
        return pending[errors >= allowances[pending]]

    def _replace(self, columns: Indices, combinations: Matrix) -> None:
        self.transform[:, columns] = combinations
        self.columns = np.array(dense(self.columns))
        self.columns[:, columns] = exact_product(self.original, combinations)
        self.gram, self.magnitudes = DataOperator(self.columns).gram(self.sizes), abs(self.columns)

    def orthogonalise(self) -> None:
        factor = np.linalg.cholesky(self.gram[np.ix_(self.independent, self.independent)])
        self._replace(
            self.independent, solve_triangular(factor, self.transform[:, self.independent].T, lower=True).T
        )
        self.orthogonal = True

    def _implied(self, exact: Indices, loose: Mask) -> Indices:
        """Those of the exact columns that are exact combinations of others. The weights play no part in that.

        Some combinations vanish except on the ``loose`` rows. They replace their columns, and no more of them
        can be independent than there are such rows.
        """
        plain = _Basis(self.original, np.where(loose, 0.0, 1.0), self.original_targets)
        plain._choose_independent(exact)
        others = np.setdiff1d(exact, plain.independent)
        if not loose.any() and _count_distinct(self.original[:, exact]) == len(plain.independent):
            return others  # the independent columns span every column on so few rows
        whole = np.round(plain._reduced(others) * DENOMINATOR)
        remainders = exact_product(self.original, whole) != 0
        vanishing, left = ~remainders[~loose].any(axis=0), remainders[loose].any(axis=0)
        if not (rest := vanishing & left).any():
            return others[vanishing]
        self._replace(others[rest], whole[:, rest])
        on_loose = _Basis(self.columns[loose], np.ones(np.count_nonzero(loose)), self.original_targets)
        on_loose._choose_independent(others[rest])
        spanned = len(on_loose.independent) == np.count_nonzero(remainders[:, rest].any(axis=1))
        return np.setdiff1d(others[vanishing], on_loose.independent if spanned else others[rest])

    def _reduced(self, columns: Indices) -> Matrix:
        """These columns of T, less their least-squares fit by the independent ones."""
        return self.transform[:, columns] - self.transform[:, self.independent] @ self._regress(columns)

    def _residuals(self, terms: Vector) -> tuple[Vector, Vector, Vector]:
        """What each sum lacks of its target, a bound on the rounding of that, and the size of its terms."""
        sums, error = weighted_sum(terms, self.columns)
        sizes = 1.01 * (self.sizes @ self.magnitudes)
        targets, target_error = weighted_sum(self.original_targets, self.transform)
        target_sizes = np.abs(self.original_targets) @ np.abs(self.transform)
        return targets - sums, (error + PRODUCT_ERROR) * sizes + target_error * target_sizes, sizes

    def _spread(self, values: Vector) -> Vector:
        full = np.zeros(len(self.transform))
        full[self.independent] = values
        return full

    def correction(self, terms: Vector, sizes: Vector) -> Vector:
        """The change of each term, relative to its size, that removes the residual."""
        if not (np.abs(sizes - self.sizes) <= SMALL_CORRECTION * self.sizes).all():
            self.sizes = sizes
            self.gram = DataOperator(self.columns).gram(self.sizes)
        step = self._inverse(self.gram) @ self._residuals(terms)[0][self.independent]
        return self.columns @ self._spread(step)

    def proof(self, terms: Vector, sizes: Vector, mass_error: float) -> tuple[float, Vector]:
        """Bound the exact correction d = G^-1 r through an approximate inverse M: d = M r + (I - M G) d.

        Returns the ``rest`` and the ``deviations`` of a ``Correction``. The rest is inf unless G is proved
        regular.
        """
        residuals, errors, sums = self._residuals(terms)
        bounds = np.abs(residuals) + errors + mass_error * sums
        gram = self.gram[np.ix_(self.independent, self.independent)]
        scale = np.sqrt(gram.diagonal())
        gram = gram / np.outer(scale, scale)
        inverse = np.linalg.inv(gram)
        # The terms of an entry of the scaled Gram matrix have sizes that add up to at most 1.
        gram_error = sum_error(len(terms) + len(gram)) + 2 * PRODUCT_ERROR + mass_error
        defect = (
            np.abs(np.eye(len(gram)) - inverse @ gram) + gram_error * np.abs(inverse).sum(axis=1)[:, None]
        )
        contraction = defect.sum(axis=1)
        if not contraction.max(initial=0.0) < 0.5:
            return math.inf, bounds
        first = np.abs(inverse) @ (bounds[self.independent] / scale)
        step = (first + 2 * contraction * first.max(initial=0.0)) / scale
        rest = 1.01 * float((self.magnitudes @ self._spread(step) * self.sizes / sizes).max())
        deviations = bounds + rest * sums
        deviations[self.independent] = 0.0
        return rest, deviations


def _count_distinct(matrix: Matrix) -> int:
    """At least the number of distinct rows. Equal hashes are not taken on trust."""
    rows = np.arange(matrix.shape[0])
    number, first = distinct_rows(matrix, np.ones(len(rows)), rows)
    if len(first) > matrix.shape[1]:
        return len(first)
    differences = matrix[first[number]] != matrix
    return len(rows) if (differences.nnz if sp.issparse(differences) else differences.any()) else len(first)
