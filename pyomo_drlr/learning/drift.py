"""How far each column has moved between two samples, and how much of that sampling cannot explain.

The distance is the 1-D Wasserstein distance: the area between the two distribution functions. The part of
that area outside the band that sampling alone would give is the drift.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import Indices, Matrix, Vector, row_blocks
from ..core.rounding import sum_error

FEWEST_ROWS = 10  # fewer values say nothing of a distribution, however far they lie
FALSE_ALARM = 0.0002  # the chance of leaving the band at any one value, shared among the columns
TAIL = 0.025  # a column's usual range leaves out this share of the old rows at each end


class Movement(NamedTuple):
    """For each column, in its own units.

    Attributes:
        distance: The Wasserstein distance, with the most extreme cell at each end moved in to the next.
        sampling: The mean of that distance between two samples of these sizes from one source.
        drift: The part of the distance that sampling cannot explain.
        overshoot: The part that leads outwards beyond the usual range, where a fit has to extrapolate.
        spread: The old standard deviation or, where that is 0, that of both samples together.
    """

    distance: Vector
    sampling: Vector
    drift: Vector
    overshoot: Vector
    spread: Vector

    def in_spreads(self, lengths: Vector) -> Vector:
        return lengths / np.where(self.spread > 0, self.spread, 1.0)


@dataclass(frozen=True, eq=False)
class Columns:
    """The distribution of each column of a dense or CSC matrix, in which NaN is a missing cell.

    Attributes:
        weights: For each row, or for each cell of a dense matrix.
        rows: How many independent rows they are worth: one number, or one for each column.
        resolution: Likewise, how far a distribution function can be off, as where the rows are quantiles.
    """

    values: Matrix
    weights: Matrix
    rows: Any
    resolution: Any = 0.0

    @classmethod
    def of(cls, X: Matrix, weights: Vector | None = None) -> Columns:
        weights = np.ones(X.shape[0]) if weights is None else weights / weights.max()
        rows = weights.sum() ** 2 / (weights @ weights)  # Kish's effective sample size
        if not isinstance(X, np.ndarray):
            X = X.tocsc(copy=True).astype(np.float64, copy=False)
            X.sum_duplicates()
        return cls(X, weights, rows)

    @classmethod
    def of_shares(cls, shares: Vector, rows: Any, resolution: Any = 0.0) -> Columns:
        """Columns of 0 and 1 with these means."""
        values = np.outer([0.0, 1.0], np.ones(len(shares)))
        return cls(values, np.array([1 - shares, shares]), rows, resolution)

    def each(self, field: Any, columns: Indices) -> Matrix:
        return np.broadcast_to(field, self.values.shape[1])[columns, None]

    @property
    def lengths(self) -> Indices:
        """How many values describe each column. The zeros of a sparse one count as one."""
        if isinstance(self.values, np.ndarray):
            return np.full(self.values.shape[1], len(self.values))
        return np.diff(self.values.indptr) + 1

    def atoms(self, columns: Indices) -> tuple[Matrix, Matrix, Matrix]:
        """A line for each of these columns: its values, their probabilities, and the rows present."""
        if isinstance(self.values, np.ndarray):
            values = self.values.T[columns]
            masses = self.weights if self.weights.ndim == 1 else self.weights.T[columns]
        else:
            part = self.values[:, columns]
            counts = np.diff(part.indptr)
            stored = np.arange(counts.max() + 1) < counts[:, None]
            values, masses = np.zeros(stored.shape), np.zeros(stored.shape)
            values[stored], masses[stored] = part.data, self.weights[part.indices]
            zeros = np.maximum(self.weights.sum() - masses.sum(axis=1), 0)
            masses[:, -1] = zeros * (counts < len(self.weights))
        total = masses.sum(axis=-1, keepdims=True)
        masses = np.where(np.isnan(values), 0.0, masses)
        present = masses.sum(axis=1, keepdims=True)
        rows = self.each(self.rows, columns) * (present / total)
        return values, masses / np.where(present > 0, present, 1.0), rows

    def means(self) -> Matrix:
        """Two lines: each column's mean, and its share of missing cells."""
        found = np.zeros((2, self.values.shape[1]))
        for columns in _blocks(self.lengths):
            values, masses, rows = self.atoms(columns)
            gaps = 1 - rows / np.maximum(self.each(self.rows, columns), 1)
            found[:, columns] = np.vecdot(np.nan_to_num(values), masses), gaps[:, 0]
        return found


def _blocks(lengths: Indices) -> Iterator[Indices]:
    """Columns of like length, a few at a time, so that a sparse matrix is never made dense."""
    sizes = np.log2(lengths).astype(int)
    for size in np.unique(sizes):
        columns = np.flatnonzero(sizes == size)
        yield from (columns[block] for block in row_blocks(len(columns), int(lengths[columns].max())))


def _steps(old: Columns, new: Columns, columns: Indices) -> tuple[Matrix, ...]:
    """Both samples' distribution functions, as steps. Each of the results has a line for each column.

    Returns:
        The widths between neighbouring values, the old and the new function on each of those intervals, and
        the number of old and of new rows present.
    """
    (first, old_mass, n), (second, new_mass, m) = old.atoms(columns), new.atoms(columns)
    values, masses = np.hstack([first, second]), np.hstack([old_mass, -new_mass])
    values[masses == 0] = np.inf  # what has no mass comes last, and gets no width
    order = np.argsort(values, axis=1)
    order += values.shape[1] * np.arange(len(values))[:, None]
    values, masses = values.take(order), masses.take(order)[:, :-1]
    widths = np.zeros(masses.shape)
    np.subtract(values[:, 1:], values[:, :-1], out=widths, where=(values[:, 1:] < np.inf) & (n * m > 0))
    return widths, np.cumsum(np.maximum(masses, 0), axis=1), np.cumsum(np.maximum(-masses, 0), axis=1), n, m


def _spread(widths: Matrix, F: Matrix) -> Vector:
    """The standard deviation from a distribution function, by Hoeffding's identity."""
    below, above = F * widths, np.where(F + sum_error(F.shape[1]) < 1, 1 - F, 0.0) * widths
    variance: Vector = np.vecdot(2 * np.cumsum(below, axis=1) - below, above)
    return np.sqrt(variance)


def _measured(old: Columns, new: Columns, columns: Indices, z: float) -> Movement:
    widths, F, G, n, m = _steps(old, new, columns)
    enough = np.minimum(n, m)[:, 0].round() >= FEWEST_ROWS
    n, m, resolution = np.maximum(n, 1), np.maximum(m, 1), old.each(old.resolution, columns)
    pooled = n / (n + m) * F + m / (n + m) * G
    widths *= np.abs(pooled - 0.5) < 0.5 - 1.5 / (n + m)  # more than one cell lies on each side
    error, old_error = (np.sqrt(np.abs(of * (1 - of)) * (1 / n + 1 / m)) for of in (pooled, F))
    # One row of the smaller sample is added for the tails, where counts are far from normal.
    band = z * error + (1 / np.minimum(n, m) + resolution)
    gaps, spread = np.abs(F - G), _spread(widths, F)
    # The overshoot is judged by the old rows' error alone: a few far rows can dominate the log-loss.
    outwards = (np.abs(F - 0.5) > 0.5 - TAIL - 1e-9) & ((F < 0.5) == (F < G))
    spread[spread == 0] = _spread(widths[spread == 0], pooled[spread == 0])
    return Movement(
        np.vecdot(gaps, widths),
        math.sqrt(2 / math.pi) * np.vecdot(error, widths),
        enough * np.vecdot(np.maximum(gaps - band, 0), widths),
        enough * np.vecdot(np.maximum(gaps - z * old_error - resolution, 0), widths * outwards),
        spread,
    )


def movement(old: Columns, new: Columns, tests: int | None = None) -> Movement:
    """Compare each column of two samples. ``tests`` counts the columns compared in all, if there are more."""
    lengths = old.lengths + new.lengths
    z = -NormalDist().inv_cdf(FALSE_ALARM / 2 / max(tests or len(lengths), 1))
    found = np.zeros((len(Movement._fields), len(lengths)))
    for columns in _blocks(lengths):
        found[:, columns] = _measured(old, new, columns, z)
    return Movement(*found)


def least_distances(old: Columns, new: Columns) -> Vector:
    """Each column's Wasserstein distance with every cell as it is, rounded down."""
    found = np.zeros(old.values.shape[1])
    for columns in _blocks(old.lengths + new.lengths):
        widths, F, G, _, _ = _steps(old, new, columns)
        error = 8 * sum_error(len(old.weights) + len(new.weights)) + old.each(old.resolution, columns)
        found[columns] = np.vecdot(np.maximum(np.abs(F - G) - error, 0), widths)
    return found
