"""Columns that give the label away, as those filled in after the outcome do."""

from __future__ import annotations

import math

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...support.wording import names, option
from ..reading.text import Codes, Floats
from .values import chosen, ends, holds_numbers, numbers

_ROWS = 10_000


def _predicts_label(codes: Codes, classes: Codes) -> bool:
    """Whether guessing by level removes nine in ten of the errors of always guessing the commonest class."""
    count = classes.max() + 1
    table = np.bincount(count * (codes + 1) + classes, minlength=count * (codes.max() + 2)).reshape(-1, count)
    errors, baseline = len(codes) - table.max(axis=1).sum(), len(codes) - table.sum(axis=0).max()
    return bool(5 * table.any(axis=1).sum() <= len(codes) and 10 * errors <= baseline)


def _number_leaks(block: Floats, classes: Codes) -> NDArray[np.bool_]:
    """The columns in which no classes overlap; and, of two classes, those that nearly copy the label."""
    low, high = np.stack([ends(block[classes == k]) for k in range(classes.max() + 1)], axis=1)
    present = (~np.isnan(block)).sum(axis=0)
    apart = (np.sort(low, axis=0)[1:] > np.sort(high, axis=0)[:-1]).all(axis=0) & (2 * present > len(block))
    if len(low) > 2:
        return np.asarray(apart)
    # Filled in for one class only, and too often for chance.
    share = np.where(np.isnan(low[1]), 1 - classes.mean(), classes.mean())
    one_sided = (np.isnan(low[0]) != np.isnan(low[1])) & (present * np.log(share) < math.log(1e-9))
    top, bottom = np.fmax(*high), np.fmin(*low)
    agree = ((block == top) == classes[:, None]).sum(axis=0)
    near_copy = 10 * np.minimum(agree, len(block) - agree) <= np.bincount(classes).min()
    return np.asarray(apart | one_sided | (near_copy & (bottom < top)))


def leak_notes(features: pd.DataFrame, classes: Codes) -> list[str]:
    # Equally many rows of each class at most, so that a rare class is seen whole.
    groups = [np.flatnonzero(classes == k) for k in range(classes.max() + 1)]
    if min(map(len, groups)) < 3:
        return []
    rows = np.concatenate([group[:: math.ceil(len(group) * len(groups) / _ROWS)] for group in groups])
    frame, classes = features.iloc[rows], classes[rows]
    typed = holds_numbers(frame)
    leaks = np.zeros(len(typed), dtype=bool)
    leaks[typed] = _number_leaks(numbers(frame.iloc[:, typed]), classes)
    for position, column in chosen(frame, ~typed):
        leaks[position] = _predicts_label(column.array.codes.astype(np.intp), classes)
    if not leaks.any():
        return []
    return [
        f"Possible copy or leak of the label: {names(frame.columns[leaks])}. "
        f"If a column is only known after the outcome, leave it out with {option('drop')}."
    ]
