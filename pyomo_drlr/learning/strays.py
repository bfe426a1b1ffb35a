"""Extreme cells in a matrix of features: name them, and treat them as missing, as a table's encoder does."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from ..core.arrays import Matrix, Vector, dense
from ..core.extremes import ordinary_intervals
from ..core.problem import Problem
from ..core.results import Solution
from ..support.wording import listed, number, quoted
from .weights import class_positions

# How near to 1 a standardised column's deviation is, and its mean to 0. It allows for dividing by rows - 1.
STANDARDISED_WITHIN = 0.01


@dataclass(frozen=True)
class Stray:
    """An extreme cell. Positions count from 0."""

    row: int
    column: int
    value: float


@dataclass(frozen=True)
class ColumnRepair:
    """Cells outside [low, high] are read as ``mean``. The fit then sees (cell - offset) / scale."""

    column: int
    low: float
    high: float
    mean: float
    offset: float
    scale: float

    def filled(self, cells: Vector) -> Vector:
        return np.where((cells < self.low) | (cells > self.high), self.mean, cells)

    def as_fitted(self, cells: Vector) -> Vector:
        return (self.filled(cells) - self.offset) / self.scale


def _column(X: Matrix, column: int) -> Vector:
    return np.asarray(dense(X[:, [column]]).ravel(), dtype=np.float64)


def _moments(cells: Vector, weights: Vector | None) -> tuple[float, float]:
    mean = float(np.average(cells, weights=weights))
    return mean, float(np.sqrt(np.average((cells - mean) ** 2, weights=weights)))


def _units(cells: Vector, ordinary: Vector, weights: Vector) -> tuple[float, float]:
    """The offset and scale that standardise a column again, if a scaler did so with its extreme cells."""
    for scaler_weights in (None, weights):
        mean, deviation = _moments(cells, scaler_weights)
        if abs(deviation - 1) < STANDARDISED_WITHIN:
            offset, scale = _moments(ordinary, scaler_weights)
            return offset if abs(mean) < STANDARDISED_WITHIN else 0.0, scale
    return 0.0, 1.0


def _has_units(problem: Problem, column: int) -> bool:
    """Whether a cost, bound or constraint is stated in this column's units. 0 and inf have none."""
    stated = []
    if problem.costs is not None:
        costs = problem.costs
        stated += [(costs[column] or 1) - 1] if costs.ndim == 1 else [*costs[:, column]]
    if limits := problem.constraints:
        stated += [limits.lower[column], limits.upper[column], *limits.A[:, column]]
    return any(0 < abs(value) < np.inf for value in stated)


@dataclass(frozen=True)
class Repairs:
    """The extreme cells of some training rows, and what becomes of their columns in any rows."""

    strays: tuple[Stray, ...] = ()
    columns: tuple[ColumnRepair, ...] = ()

    @classmethod
    def of(cls, problem: Problem) -> Repairs:
        """Cells that are in half the rows of a class or more are what marks that class, and are kept."""
        X, weights, labels = problem.X, problem.weights, class_positions(problem.y)
        used = weights > 0
        sizes, strays, columns = np.bincount(labels[used]), [], []
        levels = {column for category in problem.ball.categories for column in category.columns}
        for column, (low, high) in ordinary_intervals(X if used.all() else X[used]).items():
            cells = _column(X, column)
            outside = (cells < low) | (cells > high)
            rows = np.flatnonzero(outside & used)
            marked = 2 * np.bincount(labels[rows], minlength=len(sizes)) >= np.fmax(sizes, 1)
            if column not in levels and not marked.any():
                mean = float(np.average(cells[~outside], weights=weights[~outside]))
                ordinary = np.where(outside, mean, cells)
                units = (0.0, 1.0) if _has_units(problem, column) else _units(cells, ordinary, weights)
                columns.append(ColumnRepair(column, low, high, mean, *units))
                strays += [Stray(row, column, float(cells[row])) for row in rows.tolist()]
        return cls(tuple(strays), tuple(columns))

    def _applied(self, X: Matrix, change: Callable[[ColumnRepair, Vector], Vector]) -> Matrix:
        if not self.columns:
            return X
        positions = [repair.column for repair in self.columns]
        changed = np.column_stack([change(repair, _column(X, repair.column)) for repair in self.columns])
        if sp.issparse(X):
            order = np.arange(X.shape[1])
            order[positions] = X.shape[1] + np.arange(len(positions))
            return sp.hstack([X, sp.csr_array(changed)], format="csr")[:, order]
        X = np.array(X, dtype=np.float64)
        X[:, positions] = changed
        return X

    def filled(self, X: Matrix) -> Matrix:
        """The rows in their own units, with each extreme cell at its column's mean."""
        return self._applied(X, ColumnRepair.filled)

    def as_fitted(self, X: Matrix) -> Matrix:
        """The rows as the training problem holds them."""
        return self._applied(X, ColumnRepair.as_fitted)

    @property
    def rescales(self) -> bool:
        return any(repair.scale != 1 for repair in self.columns)

    def inverse_transform(self, X: Matrix) -> Matrix:
        """Rows of the training problem in their own units again."""
        return self._applied(X, lambda repair, cells: cells * repair.scale + repair.offset)

    def classifier(self, solution: Solution) -> tuple[Vector, Any]:
        """The coefficients and intercept that give the solution's log-odds on ``filled`` rows."""
        coef, intercept = solution.coef.copy(), solution.intercept
        for repair in self.columns:
            coef[..., repair.column] /= repair.scale
            intercept = intercept - coef[..., repair.column] * repair.offset
        return coef, intercept


def warn_of(strays: tuple[Stray, ...], problem: Problem, treatment: str) -> None:
    """Name the cells, if there are any, to the caller of the function that calls this."""
    if strays:
        names = problem.feature_names
        cells = [f"{number(s.value, 6)} in {quoted(names[s.column])} at row {s.row}" for s in strays]
        warnings.warn(f"Extreme cells: {listed(cells, 3)} (counting from 0). {treatment}", stacklevel=3)
