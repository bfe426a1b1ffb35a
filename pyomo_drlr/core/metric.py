"""What it costs to move a row's numeric features: the norm of C d, for a move d."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from .arrays import Indices, Matrix, Vector
from .rounding import sum_error

DUAL_ORDER = {1: math.inf, 2: 2, math.inf: 1}
_NONE: Indices = np.zeros(0, dtype=np.intp)


def vector_norm(vector: Vector, order: float) -> Any:
    """The 1-, 2- or inf-norm of a vector, or of each line of a matrix, free of overflow and underflow."""
    sizes = np.abs(vector)
    if order == 1:
        return sizes.sum(axis=-1) if sizes.ndim > 1 else float(sizes.sum())
    if sizes.ndim > 1:
        return (
            sizes.max(axis=-1, initial=0.0)
            if order == math.inf
            else np.hypot.reduce(sizes, axis=-1, initial=0.0)
        )
    largest = float(sizes.max(initial=0.0))
    if order == 2 and 0.0 < largest < math.inf:
        sizes /= largest
        return largest * math.sqrt(sizes @ sizes)
    return largest


@dataclass(frozen=True, eq=False)
class Metric:
    """The features in three groups, and the costs of those that move.

    Attributes:
        moving: The features that move at a finite, positive cost.
        immovable: Those that do not move as numbers, being frozen or a category's. They are not in the norm.
        costless: Those that move for nothing, so that their coefficients must be 0.
        C: For the moving features, None if each costs 1, else a vector of costs or a matrix.
        inverse: For a matrix, the inverse of its transpose.
    """

    norm: float
    moving: Indices | slice
    immovable: Indices
    costless: Indices
    C: Matrix = None
    inverse: Matrix = None

    @classmethod
    def of(cls, norm: float, costs: Matrix = None, in_categories: Indices = _NONE) -> Metric:
        if costs is None:
            return cls(norm, slice(None), _NONE, _NONE)
        own = np.array(costs if costs.ndim == 1 else np.where(np.isinf(costs.diagonal()), np.inf, 1.0))
        own[in_categories] = np.inf
        moving = np.flatnonzero((own > 0) & (own < np.inf))
        C = own[moving] if costs.ndim == 1 else costs[np.ix_(moving, moving)]
        inverse = np.linalg.inv(C.T) if C.ndim == 2 else None
        return cls(norm, moving, np.flatnonzero(own == np.inf), np.flatnonzero(own == 0), C, inverse)

    def of_columns(self, columns: Indices, n_features: int) -> Metric:
        """The metric of some features, when every other coefficient is 0. None of them may be costless.

        With a matrix of costs, they must include all that move.
        """
        if self.C is None:
            return self
        moves = np.isin(columns, np.arange(n_features)[self.moving])
        C = (
            self.C[np.searchsorted(np.arange(n_features)[self.moving], columns[moves])]
            if self.inverse is None
            else self.C
        )
        return Metric(self.norm, np.flatnonzero(moves), np.flatnonzero(~moves), _NONE, C, self.inverse)

    def priced(self, move: Vector) -> Vector:
        """C d, whose norm is the cost of the move d. Here and below, each line of a matrix is one vector."""
        if self.C is None:
            return move
        return move[..., self.moving] * self.C if self.inverse is None else move[..., self.moving] @ self.C.T

    def unpriced(self, priced: Vector, n_features: int) -> Vector:
        """The move d with this C d."""
        if self.C is None:
            return priced
        move = np.zeros((*priced.shape[:-1], n_features))
        move[..., self.moving] = priced / self.C if self.inverse is None else priced @ self.inverse
        return move

    def per_cost(self, coef: Vector) -> Vector:
        """C^-T beta, whose dual norm is the most that a unit of cost can change a score."""
        if self.C is None:
            return coef
        return (
            coef[..., self.moving] / self.C
            if self.inverse is None
            else coef[..., self.moving] @ self.inverse.T
        )

    def length(self, move: Vector, errors: Vector | None = None) -> float:
        """The cost of a move, or of several. With ``errors``, at least that of any within them of these."""
        sizes, rounding = np.abs(self.priced(move)), 0.0 if errors is None else sum_error(move.size)
        if errors is not None and self.inverse is None:
            sizes += self.priced(errors)
        elif errors is not None:
            sizes += (errors + rounding * np.abs(move))[..., self.moving] @ np.abs(self.C.T)
        lengths = vector_norm(sizes, self.norm)
        return float(lengths if move.ndim == 1 else lengths.sum()) * (1 + rounding)

    def dual_norms(self, coef: Vector, rounded_up: bool = False) -> Any:
        """The dual norm of a vector, or of each line of a matrix, leaving costless features aside."""
        scaled, rounding = self.per_cost(coef), rounded_up * sum_error(coef.shape[-1])
        if rounded_up and self.inverse is not None:  # the inverse is inexact, which its residual shows
            residual = np.abs(coef[..., self.moving] - scaled @ self.C)
            residual += rounding * (np.abs(scaled) @ np.abs(self.C))
            scaled = np.abs(scaled) + 2 * residual @ np.abs(self.inverse.T)
        return vector_norm(scaled, DUAL_ORDER[self.norm]) * (1 + rounding)

    def dual_norm(self, coef: Vector, rounded_up: bool = False) -> float:
        """For K > 2 classes, the largest dual norm of the difference between two classes' coefficients."""
        if coef.ndim == 2:
            first, second = np.triu_indices(len(coef), 1)
            coef = coef[first] - coef[second]
        if len(self.costless) and coef[..., self.costless].any():
            return math.inf
        norms = self.dual_norms(coef, rounded_up)
        return float(norms if coef.ndim == 1 else norms.max())

    def steepest_direction(self, coef: Vector) -> Vector:
        scaled = self.per_cost(coef)
        if self.norm == math.inf or not scaled.any():
            priced = np.sign(scaled)
        elif self.norm == 2:
            priced = scaled / vector_norm(scaled, 2)
        else:
            priced = np.sign(scaled) * (np.arange(len(scaled)) == np.abs(scaled).argmax())
        return self.unpriced(priced, len(coef))
