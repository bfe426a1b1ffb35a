"""The number columns of a data frame as one block of floats."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...core.validation import LARGEST_VALUE
from ...support.wording import option
from ..reading.cells import as_text
from ..reading.numerals import spell
from ..reading.text import CellError, Floats, Text, text_to_numbers


def holds_numbers(frame: pd.DataFrame) -> NDArray[np.bool_]:
    """Which columns have a numeric type."""
    return np.array([dtype.kind in "fiu" for dtype in frame.dtypes.tolist()], dtype=bool)


def chosen(frame: pd.DataFrame, wanted: NDArray[np.bool_]) -> Iterator[tuple[int, pd.Series]]:
    """The wanted columns with their positions. In a wide table this is far faster than indexing each."""
    part = frame if wanted.all() else frame.iloc[:, wanted]
    return zip(np.flatnonzero(wanted).tolist(), (column for _, column in part.items()), strict=True)


def numbers(frame: pd.DataFrame, decimal: str | None = None) -> Floats:
    """Every column as floats, with NaN for missing cells. The result may share memory with the frame."""
    typed = np.array([dtype.kind in "fiub" for dtype in frame.dtypes.tolist()], dtype=bool)
    measured = frame.iloc[:, typed].to_numpy(dtype=np.float64, na_value=np.nan)
    if typed.all():
        return measured
    block = np.empty(frame.shape, order="F")
    block[:, typed] = measured
    for position, column in chosen(frame, ~typed):
        try:
            block[:, position] = text_to_numbers(Text.of(column, as_text, known=()), likely=decimal)
        except CellError as error:
            raise error.at(frame.index, frame.columns[position]) from None
    return block


def ends(block: Floats) -> tuple[Floats, Floats]:
    """The least and the greatest value of each column, or NaN where it has none."""
    return np.fmin.reduce(block, axis=0, initial=np.nan), np.fmax.reduce(block, axis=0, initial=np.nan)


def checked_ends(block: Floats, frame: pd.DataFrame, used: Any = True) -> tuple[Floats, Floats]:
    """The ``ends`` of ``numbers(frame)``, refusing a value that is out of range."""
    low, high = ends(block)
    for position in np.flatnonzero(used & (np.fmax(-low, high) > LARGEST_VALUE))[:1].tolist():
        row = int((np.abs(block[:, position]) > LARGEST_VALUE).argmax())
        cell = spell(block[row, position])
        complaint = (
            f"beyond the limit of {LARGEST_VALUE:g}. "
            f"Correct it, or pass {option('missing', [cell])} if it stands for no value."
        )
        raise CellError(row, cell, complaint).at(frame.index, frame.columns[position])
    return low, high


def quantiles(block: Floats, shares: Floats) -> Floats:
    """One row per column: its values at these shares, each below 1, of its sorted cells that are present.

    ``np.nanquantile`` gives the same, but loops over the columns in Python.
    """
    cells = np.sort(block.T)
    ranks = np.outer((~np.isnan(cells)).sum(axis=1), shares).astype(np.intp)
    return np.take_along_axis(cells, ranks, axis=1)
