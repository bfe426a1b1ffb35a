"""Columns that give the label away, as those filled in after the outcome do."""

from __future__ import annotations

import math

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...support.wording import names, option
from ..reading.text import Codes
from .values import chosen, ends, holds_numbers, numbers

_ROWS = 5000


def _predicts_label(codes: Codes, positive: NDArray[np.bool_]) -> bool:
    """Whether guessing by level removes nine in ten of the errors of always guessing the commoner class."""
    table = np.bincount(2 * (codes + 1) + positive, minlength=2 * (codes.max() + 2)).reshape(-1, 2)
    return bool(
        5 * table.any(axis=1).sum() <= len(codes) and 10 * table.min(axis=1).sum() <= table.sum(axis=0).min()
    )


def leak_notes(features: pd.DataFrame, positive: NDArray[np.bool_]) -> list[str]:
    # Equally many rows of each class at most, so that a rare class is seen whole.
    groups = [np.flatnonzero(positive), np.flatnonzero(~positive)]
    if min(map(len, groups)) < 3:
        return []
    rows = np.concatenate([group[:: math.ceil(len(group) / _ROWS)] for group in groups])
    frame, positive = features.iloc[rows], positive[rows]
    typed = holds_numbers(frame)
    block = numbers(frame.iloc[:, typed])
    (low, high), (other_low, other_high) = ends(block[positive]), ends(block[~positive])
    present = (~np.isnan(block)).sum(axis=0)
    apart = ((low > other_high) | (other_low > high)) & (2 * present > len(rows))
    # Filled in for one class only, and too often for chance.
    share = np.where(np.isnan(low), 1 - positive.mean(), positive.mean())
    one_sided = (np.isnan(low) != np.isnan(other_low)) & (present * np.log(share) < math.log(1e-9))
    top, bottom = np.fmax(high, other_high), np.fmin(low, other_low)
    agree = ((block == top) == positive[:, None]).sum(axis=0)
    near_copy = 10 * np.minimum(agree, len(rows) - agree) <= min(positive.sum(), (~positive).sum())

    leaks = np.zeros(len(typed), dtype=bool)
    leaks[typed] = apart | one_sided | (near_copy & (bottom < top))
    for position, column in chosen(frame, ~typed):
        leaks[position] = _predicts_label(column.array.codes.astype(np.intp), positive)
    if not leaks.any():
        return []
    return [
        f"Possible copy or leak of the label: {names(frame.columns[leaks])}. "
        f"If a column is only known after the outcome, leave it out with {option('drop')}."
    ]
