"""The distribution of each column in the training rows, for comparing new rows with."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...support.wording import counted, listed, number, quoted
from ..columns.values import ends, quantiles
from ..reading.text import Floats
from .mapping import Encoding, is_sparse

# Quantiles per column, and in all: a very wide table gets fewer, so that its model file stays small.
QUANTILES, ALL_QUANTILES = 100, 500_000
# The fewest values on which to say that most of a column lies outside the training range.
_ENOUGH = 10
_SMALLER_UNIT = 10  # however few the values are, all being this many times too small is no chance


def _sparse_summary(X: Any, shares: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """The least and greatest value, share of gaps and quantiles of each column, zeros included."""
    X = X.tocsc()
    column = np.repeat(np.arange(X.shape[1]), np.diff(X.indptr))
    cells = np.append(X.data[np.lexsort((X.data, column))], 0.0)
    negative, gaps = (
        np.bincount(column[of], minlength=X.shape[1])[:, None] for of in (X.data < 0, np.isnan(X.data))
    )
    zeros, present = X.shape[0] - np.diff(X.indptr)[:, None], X.shape[0] - gaps
    ranks = np.minimum((present * [0, 1, *shares]).astype(np.intp), np.maximum(present - 1, 0))
    stored = X.indptr[:-1, None] + np.where(ranks < negative, ranks, ranks - zeros)
    found = cells[np.where((ranks >= negative) & (ranks < negative + zeros), -1, stored)]
    return found[:, 0], found[:, 1], gaps[:, 0] / X.shape[0], found[:, 2:]


@dataclass(frozen=True, eq=False, repr=False)
class Profile:
    """A summary of some rows, each counted once, in the file's units.

    Attributes:
        low, high, gaps: For each number column, its least and greatest value and its share of missing cells.
        quantiles: For each number column, k quantiles of the values present, at the shares (i + 0.5) / k.
        shares: For each categorical column, the share of the rows in each of its ``Levels.groups``.
    """

    low: Floats
    high: Floats
    gaps: Floats
    quantiles: Floats
    shares: Mapping[str, Floats]

    @classmethod
    def of(cls, X: Any, encoding: Encoding) -> Profile:
        X = encoding.select(X)
        count = max(min(QUANTILES, X.shape[0], ALL_QUANTILES // X.shape[1]), 1)
        middles = (np.arange(count) + 0.5) / count
        if is_sparse(X):
            return cls(*map(np.nan_to_num, _sparse_summary(X, middles)), {})  # type: ignore[call-arg,arg-type]
        block = encoding.numbers(X)
        low, high = np.nan_to_num(ends(block))  # an empty column is filled with 0
        shares = {
            name: np.bincount(groups + 1, minlength=len(encoding.levels[name].groups) + 1)[1:] / len(X)
            for name, groups in encoding.groups(X)
        }
        return cls(low, high, np.isnan(block).mean(axis=0), np.nan_to_num(quantiles(block, middles)), shares)

    def notes(self, X: Any, encoding: Encoding) -> list[str]:
        """Names each column whose values lie far outside the training range.

        One value at least the range's width outside it shows a slip, another coding or a larger unit. Most
        values outside it, however near, show a smaller unit.
        """
        X, low, high = encoding.select(X), self.low, self.high
        if not X.shape[0]:
            return []
        if is_sparse(X):
            least, greatest, gaps, medians = _sparse_summary(X, np.array([0.5]))
            shifted = ((medians[:, 0] < low) | (medians[:, 0] > high)) & ((1 - gaps) * X.shape[0] >= _ENOUGH)
        else:
            block = encoding.numbers(X, within_limits=False)
            (least, greatest), present = ends(block), (~np.isnan(block)).sum(axis=0)
            shifted = (2 * ((block < low) | (block > high)).sum(axis=0) > present) & (present >= _ENOUGH)
        beyond = np.fmax(low - least, greatest - high)
        shrunk = (greatest > 0) & (_SMALLER_UNIT * greatest < low)
        far = np.flatnonzero(shifted | shrunk | ((beyond > 0) & (beyond >= high - low))).tolist()
        if not far:
            return []
        columns = encoding.number_columns
        ranges = [
            f"{quoted(columns[at])} ({_span(least[at], greatest[at])}, "
            f"in training {_span(low[at], high[at])})"
            for at in far[:5]
        ]
        return [
            f"Values far outside the training range in {counted(len(far), 'column')}: "
            f"{listed([*ranges, *(quoted(columns[at]) for at in far[5:])], 200)}. "
            "Check their units; predictions for such rows are unreliable."
        ]


def _span(low: float, high: float) -> str:
    return number(low, 4) if low == high else f"{number(low, 4)} to {number(high, 4)}"
