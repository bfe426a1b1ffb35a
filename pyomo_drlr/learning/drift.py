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

FEWEST_ROWS = 10  # fewer values say nothing of a distribution, however far they lie
FALSE_ALARM = 0.002  # the chance of leaving the band at any one value, shared among the columns


class Movement(NamedTuple):
    """For each column, in its own units.

    Attributes:
        distance: The Wasserstein distance, with the most extreme cell at each end moved to the next.
        sampling: The mean of that distance between two samples of these sizes from one source.
        drift: The part of the distance that sampling cannot explain.
        spread: The old standard deviation or, where that is 0, that of both samples together.
        old_mean, new_mean: The means.
    """

    distance: Vector
    sampling: Vector
    drift: Vector
    spread: Vector
    old_mean: Vector
    new_mean: Vector

    def in_spreads(self, lengths: Vector) -> Vector:
        return lengths / np.where(self.spread > 0, self.spread, 1.0)


@dataclass(frozen=True, eq=False)
class Columns:
    """The distribution of each column of a dense or CSC matrix, in which NaN is a missing cell.

    Attributes:
        weights: For each row, or for each cell of a dense matrix.
        rows: How many independent rows they are worth: one number, or one for each column.
        resolution: How far a distribution function can be off, where the rows are only quantiles.
    """

    values: Matrix
    weights: Matrix
    rows: Any
    resolution: float = 0.0

    @classmethod
    def of(cls, X: Matrix, weights: Vector | None = None) -> Columns:
        weights = np.ones(X.shape[0]) if weights is None else weights / weights.max()
        rows = weights.sum() ** 2 / (weights @ weights)  # Kish's effective sample size
        return cls(X if isinstance(X, np.ndarray) else X.tocsc(), weights, rows)

    @classmethod
    def of_shares(cls, shares: Vector, rows: float) -> Columns:
        """Columns of 0 and 1 with these means."""
        return cls(np.outer([0.0, 1.0], np.ones(len(shares))), np.array([1 - shares, shares]), rows)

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
            masses[:, -1] = (self.weights.sum() - masses.sum(axis=1)) * (counts < len(self.weights))
        total = masses.sum(axis=-1, keepdims=True)
        masses = np.where(np.isnan(values), 0.0, masses)
        present = masses.sum(axis=1, keepdims=True)
        rows = np.broadcast_to(self.rows, self.values.shape[1])[columns, None] * (present / total)
        return values, masses / np.where(present > 0, present, 1.0), rows


def _blocks(lengths: Indices) -> Iterator[Indices]:
    """Columns of like length, a few at a time, so that a sparse matrix is never made dense."""
    sizes = np.log2(lengths).astype(int)
    for size in np.unique(sizes):
        columns = np.flatnonzero(sizes == size)
        yield from (columns[block] for block in row_blocks(len(columns), int(lengths[columns].max())))


def _merged(old: Columns, new: Columns, columns: Indices) -> tuple[Matrix, ...]:
    """A line for each column: both samples' values in order, their masses in each, and the rows of each."""
    (first, old_mass, n), (second, new_mass, m) = old.atoms(columns), new.atoms(columns)
    values, masses = np.hstack([first, second]), np.hstack([old_mass, -new_mass])
    values[masses == 0] = np.nan
    order = np.argsort(values, axis=1)
    values, masses = np.take_along_axis(values, order, axis=1), np.take_along_axis(masses, order, axis=1)
    values = np.nan_to_num(np.fmax.accumulate(values, axis=1))  # what has no mass repeats the last value
    return values, np.maximum(masses, 0), np.maximum(-masses, 0), n, m


def _measured(old: Columns, new: Columns, columns: Indices, z: float) -> Movement:
    values, old_mass, new_mass, n, m = _merged(old, new, columns)
    known, enough = (np.minimum(n, m)[:, 0] > least for least in (0, FEWEST_ROWS - 0.5))
    n, m = np.maximum(n, 1), np.maximum(m, 1)
    F, G = np.cumsum(old_mass[:, :-1], axis=1), np.cumsum(new_mass[:, :-1], axis=1)
    pooled = (n * F + m * G) / (n + m)
    inner = np.minimum(pooled, 1 - pooled) * (n + m) > 1.5  # more than one cell lies on each side
    widths = np.diff(values, axis=1) * inner
    values = np.take_along_axis(values, inner.argmax(axis=1)[:, None], axis=1) + np.pad(
        np.cumsum(widths, axis=1), ((0, 0), (1, 0))
    )
    gaps = np.abs(F - G)
    error = np.sqrt(np.abs(pooled * (1 - pooled)) * (1 / n + 1 / m))
    # The second term, one row of the smaller sample, covers the tails, where counts are far from normal.
    band = z * error + (1 / np.minimum(n, m) + old.resolution)
    old_mean, new_mean = np.vecdot(old_mass, values), np.vecdot(new_mass, values)
    squares = np.square(values - old_mean[:, None])
    spread, both = np.sqrt(np.vecdot(old_mass, squares)), np.sqrt(np.vecdot(new_mass, squares) / 2)
    return Movement(
        known * np.vecdot(gaps, widths),
        known * math.sqrt(2 / math.pi) * np.vecdot(error, widths),
        enough * np.vecdot(np.maximum(gaps - band, 0), widths),
        np.where(spread > 1e-12 * np.abs(old_mean), spread, both),
        old_mean,
        new_mean,
    )


def movement(old: Columns, new: Columns, tests: int | None = None) -> Movement:
    """Compare each column of two samples. ``tests`` counts the columns compared in all, if there are more."""
    lengths = old.lengths + new.lengths
    z = -NormalDist().inv_cdf(FALSE_ALARM / 2 / max(tests or len(lengths), 1))
    found = np.zeros((len(Movement._fields), len(lengths)))
    for columns in _blocks(lengths):
        found[:, columns] = _measured(old, new, columns, z)
    return Movement(*found)
