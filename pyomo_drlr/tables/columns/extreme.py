"""The extreme cells of a table's number columns, which the encoder treats as missing."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import TypeAlias

import numpy as np
import pandas as pd

from ...core.extremes import Interval, ordinary_intervals
from ...support.wording import listed, place, quoted
from ..reading.numerals import spell
from .values import holds_numbers, numbers

Limits: TypeAlias = Mapping[str, Interval]


def find_limits(frame: pd.DataFrame, exempt: Collection[str] = ()) -> Limits:
    """For each number column with extreme cells, the interval that holds its other values."""
    measured = frame.iloc[:, holds_numbers(frame) & ~frame.columns.isin(exempt)]
    return {measured.columns[at]: interval for at, interval in ordinary_intervals(numbers(measured)).items()}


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
