"""Find cells that lie far from the rest of their column, such as one 9999 among ages.

The loss of a misclassified row grows with its distance, so one such cell can cancel its column's coefficient
at every radius, and outweigh all other rows in a held-out score.
"""

from __future__ import annotations

import math
import warnings
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from ..core.arrays import Matrix, Vector
from ..core.problem import Problem
from ..support.wording import listed, number, quoted

FEWEST_ROWS = 20  # fewer do not show a column's range
LARGEST_SHARE = 0.01  # of the rows, at each end of a column; more are a part of its distribution
# A stray is cut off from the other values by a gap wider than their range. Long tails have wide gaps of their
# own, so the gap must be TAIL_ALLOWANCE * range / interquartile range times the range, and at most WIDEST_GAP
# times. For a normal column that comes to 8 to 10 standard deviations from the mean.
TAIL_ALLOWANCE = 0.25
WIDEST_GAP = 20.0
_CHUNK_CELLS = 1 << 20


@dataclass(frozen=True)
class Stray:
    """A stray cell, and the nearest ordinary value of its column. Positions count from 0."""

    row: int
    column: int
    value: float
    nearest: float


def _upper_limits(ordered: Vector, most: int) -> Vector:
    """The largest ordinary value of each sorted column. Up to ``most`` values can lie above it."""
    count = len(ordered)
    quartiles = ordered[3 * count // 4] - ordered[count // 4]
    top = ordered[-most - 1 :]
    spans = top[:-1] - ordered[most]  # the lower end may have strays too
    # A value that only a few rows have, in an otherwise constant column, is a rare flag: its span is 0.
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        least = 1 + FEWEST_ROWS / count  # the range of a few rows is too narrow
        multiples = np.clip(TAIL_ALLOWANCE * spans / quartiles, least, WIDEST_GAP)
    cut = (spans > 0) & (np.diff(top, axis=0) > multiples * spans)
    return np.where(cut.any(axis=0), top[cut.argmax(axis=0), np.arange(top.shape[1])], top[-1])


def find_strays(X: Matrix, weights: Vector) -> tuple[Stray, ...]:
    """The stray cells among the rows of positive weight. Shifting or scaling a column changes nothing."""
    rows = np.flatnonzero(weights)
    if len(rows) < FEWEST_ROWS:
        return ()
    columns, most = np.arange(X.shape[1]), math.ceil(LARGEST_SHARE * len(rows))
    if sp.issparse(X):  # a column that is nearly all zeros has no range to compare with
        X = sp.csc_array(X)
        columns = columns[np.diff(X.indptr) > most]
    found, step = [], max(1, _CHUNK_CELLS // len(rows))
    for start in range(0, len(columns), step):
        chunk = columns[start : start + step]
        block = (X[:, chunk].toarray() if sp.issparse(X) else X[:, chunk])[rows]
        ordered = np.sort(block, axis=0)
        low, high = -_upper_limits(-ordered[::-1], most), _upper_limits(ordered, most)
        for i, j in np.argwhere((block < low) | (block > high)):
            value = float(block[i, j])
            found.append(Stray(int(rows[i]), int(chunk[j]), value, float(np.clip(value, low[j], high[j]))))
    return tuple(found)


def warn_of(strays: tuple[Stray, ...], problem: Problem, treatment: str) -> None:
    """Name the cells, if there are any, to the caller of the function that calls this."""
    if strays:
        names = problem.feature_names
        cells = [f"{number(s.value, 6)} in {quoted(names[s.column])} at row {s.row}" for s in strays]
        message = f"Far from the rest of their column: {listed(cells, 3)} (counting from 0). {treatment}"
        warnings.warn(message, stacklevel=3)


def with_strays_clipped(problem: Problem) -> tuple[Problem, tuple[Stray, ...]]:
    """The problem with each stray cell at its nearest ordinary value, and those cells."""
    strays = find_strays(problem.X, problem.weights)
    if not strays:
        return problem, ()
    X = problem.X.copy()
    for stray in strays:
        X[stray.row, stray.column] = stray.nearest
    return problem.with_sample(X, problem.labels, problem.weights), strays
