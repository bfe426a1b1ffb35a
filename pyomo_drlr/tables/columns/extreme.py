"""Extreme cells: the few values, such as 9999 among ages, that lie far from all others of their column.

One such cell inflates the standard deviation, which makes the column almost free for the adversary to move,
and its row outweighs all others in the fit. So the encoder treats it as missing.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import TypeAlias

import numpy as np
import pandas as pd

from ...support.wording import listed, place, quoted
from ..reading.numerals import spell
from ..reading.text import Floats
from .values import ends, holds_numbers, numbers, quantiles

Limits: TypeAlias = Mapping[str, tuple[float, float]]

# More values or rows than these are a part of the distribution, not slips or codes.
MAX_VALUES, MAX_SHARE = 10, 0.05
# Bounds on the distance from the other values that makes a cell extreme, in widths of their range.
MIN_WIDTHS, MAX_WIDTHS = 4, 100
# A column without negative values may be lognormal, so a cell must also be far out on a log scale. With 2
# standard deviations of the logs, honest tails of 30 rows still lost 1.5% in test log-loss.
LOG_DEVIATIONS = 3
MIN_NONZERO = 5  # fewer values show no range
# The usual codes for "unknown". These need not be few, and no honest tail is likely to end in one.
_CODES = np.outer([-1, 1], 10.0 ** np.arange(2, 13) - 1).ravel()
MAX_CODE_SHARE = 0.5


def _interval(cells: Floats, coded: bool) -> tuple[float, float]:
    """The interval around these sorted values outside which another one is extreme.

    The range of a heavy-tailed column is many times its typical spread, and its next value may well lie that
    many widths further out. The few other values of a column that is mostly 0 say little about its tail.
    """
    width = cells[-1] - cells[0]
    deviation = np.std((cells - cells[0]) / width)
    interquartile = (cells[3 * len(cells) // 4] - cells[len(cells) // 4]) / width
    spread = 0 if not coded and 2 * (cells == 0).sum() > len(cells) else min(deviation, interquartile or 1)
    margin = width / np.clip(spread, 1 / MAX_WIDTHS, 1 / MIN_WIDTHS)
    high = cells[-1] + margin
    if not coded and cells[0] >= 0:
        factor = np.exp(min(LOG_DEVIATIONS * np.log(cells[cells > 0]).std(), np.log(MAX_WIDTHS)))
        high = max(high, factor * cells[-1])
    return float(cells[0] - margin), float(high)


def _limits(column: Floats) -> tuple[float, float] | None:
    """The interval that holds all but the column's extreme cells, or None if it has no such cells."""
    cells = np.sort(column[~np.isnan(column)])
    median, start, stop, found, coded = cells[len(cells) // 2], 0, len(cells), None, True
    for _ in range(MAX_VALUES):  # set aside the value furthest from the median, and test the rest
        if cells[stop - 1] - median >= median - cells[start]:
            stop = int(cells.searchsorted(value := cells[stop - 1]))
        else:
            start = int(cells.searchsorted(value := cells[start], side="right"))
        rest, coded = cells[start:stop], coded and value in _CODES
        if len(rest) < (1 - (MAX_CODE_SHARE if coded else MAX_SHARE)) * len(cells) or rest[0] == rest[-1]:
            break
        if not coded and np.count_nonzero(rest) < MIN_NONZERO:
            break
        below = cells[start - 1] if start else -np.inf
        above = cells[stop] if stop < len(cells) else np.inf
        if min(rest[0] - below, above - rest[-1]) > MIN_WIDTHS * (rest[-1] - rest[0]):
            low, high = _interval(rest, coded)
            found = (low, high) if below < low and high < above else found
    return found


def find_limits(frame: pd.DataFrame, exempt: Collection[str] = ()) -> Limits:
    """For each number column with extreme cells, the interval that holds its other values."""
    measured = frame.iloc[:, holds_numbers(frame) & ~frame.columns.isin(exempt)]
    block = numbers(measured)
    low, high = ends(block)
    # Most columns are cleared at once: their range is not much wider than that of their bulk.
    bulk = quantiles(block, np.array([0.1, 0.9]))
    wide = high - low > MIN_WIDTHS * (bulk[:, 1] - bulk[:, 0])
    suspects = (low < high) & (wide | np.isin(low, _CODES) | np.isin(high, _CODES))
    found = {measured.columns[at]: _limits(block[:, at]) for at in np.flatnonzero(suspects).tolist()}
    return {name: limits for name, limits in found.items() if limits}


def describe_extremes(frame: pd.DataFrame, limits: Limits) -> str:
    """The value, column and line of the first cell past each column's limits. Empty if there is none."""
    found = []
    for name, (low, high) in limits.items():
        cells = numbers(frame[[name]])[:, 0]
        rows = np.flatnonzero((cells < low) | (cells > high)).tolist()
        if rows:
            more = f" (and {len(rows) - 1:,} more there)" if len(rows) > 1 else ""
            found.append(
                f"{spell(float(cells[rows[0]]))} in {quoted(name)} at {place(frame.index, rows[0])}{more}"
            )
    return listed(found)
