"""The rule for extreme cells: the few values, such as 9999 among ages, that a column's tail cannot explain.

One such cell inflates its column's standard deviation, and its row can cancel the column's coefficient at
every radius. The rule is a trimmed Hill test on the distances from the median: it estimates how heavy the
tail of the other values is, and asks whether a Pareto tail that heavy would jump this far.
"""

from __future__ import annotations

import math
from typing import TypeAlias

import numpy as np
import scipy.sparse as sp

from .arrays import Matrix, Vector, dense, row_blocks

Interval: TypeAlias = tuple[float, float]

FALSE_ALARMS = 5e-4  # the test's nominal level, per column
TAIL_ROWS = 20  # the furthest values, from which the tail's weight is estimated
# Added to the distances, in median distances. Without it a small sample's middle passes for a heavy tail.
TAIL_OFFSET = 2.0
# A jump is a cell's distance over that of the furthest ordinary value. Scores have ties in place of a tail,
# and need MIN_JUMP. A column that is mostly one value, like a word count, shows too little of its tail,
# and gets MAX_JUMP.
MIN_JUMP, MAX_JUMP = 3.0, 100.0
# More values or rows than these are a part of the distribution, not slips.
MAX_VALUES, MAX_SHARE = 10, 0.05
MIN_VARIANCE_SHARE = 0.25  # cells with less of their column's sum of squares do no harm
# The usual codes for "unknown". They need not be few, and an honest tail is unlikely to jump to one.
CODES, CODE_JUMP = np.outer([-1, 1], 10.0 ** np.arange(2, 13) - 1).ravel(), 10.0


def _honest_jump(distances: Vector, n_rows: int) -> float:
    """The factor by which an honest value may exceed these positive distances, which are in falling order."""
    count = min(TAIL_ROWS, len(distances) - 1)
    if not count:  # one value gives no scale
        return math.inf
    if 2 * len(distances) < n_rows:
        return MAX_JUMP
    offset = TAIL_OFFSET * distances[len(distances) // 2] / distances[0]
    logs = np.log(distances[: count + 1] / distances[0] + offset)
    # In a Pareto tail, the log of the next jump over Hill's estimate has the F distribution (2, 2 count).
    log_jump = (logs[:-1] - logs[-1]).sum() * (FALSE_ALARMS ** (-1 / count) - 1)
    with np.errstate(over="ignore"):
        return float(np.clip(np.exp(logs[0] + log_jump) - offset, MIN_JUMP, MAX_JUMP))


def _interval(cells: Vector, median: float, n_rows: int) -> Interval | None:
    """The interval of one column, if it has extreme cells. ``cells`` may omit those equal to the median."""
    values = cells[np.abs(cells - median) > 0]
    values = values[np.argsort(-np.abs(values - median))]
    distances, found = np.abs(values - median), None
    for count in np.flatnonzero(np.diff(distances))[:MAX_VALUES] + 1:  # set aside the furthest, test the rest
        nearest, rest = distances[count - 1], distances[count:]
        if nearest <= MIN_JUMP * rest[0]:
            continue
        jump, squares = _honest_jump(rest, n_rows - count), (distances / distances[0]) ** 2
        if np.isin(values[:count], CODES).all():
            jump = min(jump, CODE_JUMP)
        elif count > MAX_SHARE * n_rows or squares[:count].sum() < MIN_VARIANCE_SHARE * squares.sum():
            continue
        if nearest > (reach := jump * float(rest[0])):
            found = median - reach, median + reach
    return found


def _dense_intervals(block: Vector) -> dict[int, Interval | None]:
    ordered, columns = np.sort(block, axis=0), np.arange(block.shape[1])  # NaN sorts last
    counts = np.count_nonzero(~np.isnan(ordered), axis=0)
    medians, ends = ordered[counts // 2, columns], np.array([ordered[0], ordered[counts - 1, columns]])
    # Most columns are cleared at once: too many of their cells are within a jump of the furthest.
    distances, furthest = np.abs(ordered - medians), np.abs(ends - medians).max(axis=0)
    far = np.count_nonzero(distances >= furthest / MIN_JUMP, axis=0)
    suspects = np.flatnonzero((far <= MAX_SHARE * counts) | np.isin(ends, CODES).any(axis=0))
    return {j: _interval(ordered[:, j], float(medians[j]), counts[j]) for j in suspects.tolist()}


def ordinary_intervals(X: Matrix) -> dict[int, Interval]:
    """For each column with extreme cells, by position, the interval of its other values. NaN is skipped."""
    n_rows, columns = X.shape[0], np.arange(X.shape[1])
    found: dict[int, Interval | None] = {}
    if not n_rows:
        return {}
    if sp.issparse(X):  # a column that is mostly 0 has that median, and stays sparse
        X = sp.csc_array(X)
        mostly_zero = 2 * np.diff(X.indptr) < n_rows
        has_jump = abs(X).max(axis=0).toarray().ravel() > MIN_JUMP * np.abs(X.data).min(initial=math.inf)
        for j in np.flatnonzero(mostly_zero & has_jump).tolist():
            found[j] = _interval(X.data[X.indptr[j] : X.indptr[j + 1]], 0.0, n_rows)
        columns = columns[~mostly_zero]
    for part in row_blocks(len(columns), n_rows):
        chunk = columns[part]
        block = dense(X[:, chunk])
        found |= {int(chunk[j]): interval for j, interval in _dense_intervals(block).items()}
    return {j: interval for j, interval in sorted(found.items()) if interval}
