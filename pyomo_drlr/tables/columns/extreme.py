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
from .values import Floats, ends, holds_numbers, numbers, quantiles

Limits: TypeAlias = Mapping[str, tuple[float, float]]

# More values or rows than these are a part of the distribution, not slips or codes.
MAX_VALUES, MAX_SHARE = 10, 0.05
# Bounds on the distance from the other values that makes a cell extreme, in widths of their range.
MIN_WIDTHS, MAX_WIDTHS = 4, 100
_GLANCE_ROWS = 1000


def _margin(cells: Floats) -> float:
    """How far beyond these sorted values another one is extreme.

    The range of a heavy-tailed column is many times its typical spread, and its next value may well lie that
    many widths further out.
    """
    width = cells[-1] - cells[0]
    deviation = np.std((cells - cells[0]) / width)
    interquartile = (cells[3 * len(cells) // 4] - cells[len(cells) // 4]) / width
    return float(width / np.clip(min(deviation, interquartile or 1), 1 / MAX_WIDTHS, 1 / MIN_WIDTHS))


def _limits(column: Floats) -> tuple[float, float] | None:
    """The interval that holds all but the column's extreme cells, or None if it has no such cells."""
    cells = np.sort(column[~np.isnan(column)])
    median, start, stop, found = cells[len(cells) // 2], 0, len(cells), None
    for _ in range(MAX_VALUES):  # set aside the value furthest from the median, and test the rest
        if cells[stop - 1] - median >= median - cells[start]:
            stop = int(cells.searchsorted(cells[stop - 1]))
        else:
            start = int(cells.searchsorted(cells[start], side="right"))
        rest = cells[start:stop]
        if len(rest) < (1 - MAX_SHARE) * len(cells) or rest[0] == rest[-1]:
            break
        below = rest[0] - cells[start - 1] if start else np.inf
        above = cells[stop] - rest[-1] if stop < len(cells) else np.inf
        distance = min(below, above)
        if distance > MIN_WIDTHS * (rest[-1] - rest[0]) and distance > (margin := _margin(rest)):
            found = float(rest[0] - margin), float(rest[-1] + margin)
    return found


def find_limits(frame: pd.DataFrame, exempt: Collection[str] = ()) -> Limits:
    """For each number column with extreme cells, the interval that holds its other values."""
    measured = frame.iloc[:, holds_numbers(frame) & ~frame.columns.isin(exempt)]
    block = numbers(measured)
    low, high = ends(block)
    # Most columns are cleared without a full sort: their range is not much wider than that of their bulk.
    bulk = quantiles(block[:: max(len(block) // _GLANCE_ROWS, 1)], np.array([0.1, 0.9]))
    suspects = (low < high) & ~(high - low <= MIN_WIDTHS * (bulk[:, 1] - bulk[:, 0]))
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
