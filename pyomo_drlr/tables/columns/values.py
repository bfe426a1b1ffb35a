"""One column of a data frame, read as categories or as numbers."""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...core.validation import LARGEST_VALUE
from ...support.errors import InputError
from ...support.wording import option, place, quoted
from ..reading.cells import MISSING, as_text, level_key, tidy, written_out
from ..reading.numerals import Numeral, proven_marks, read_numeral, spell

Floats: TypeAlias = NDArray[np.float64]
Codes: TypeAlias = NDArray[np.intp]

_SORTED_CELLS = 2**22  # bounds the copy that sorting makes


@dataclass(frozen=True, eq=False)
class Text:
    """Cells as positions in ``values``, with -1 for a missing one. Work is done once per distinct value."""

    codes: Codes
    values: list[str]

    @classmethod
    def tidied(cls, codes: NDArray[Any], raw: Sequence[str], missing: frozenset[str] = MISSING) -> Text:
        seen: dict[str, int] = {}
        moved = [
            -1 if (text := tidy(cell)).lower() in missing else seen.setdefault(text, len(seen))
            for cell in raw
        ]
        if moved == list(range(len(moved))):
            return cls(codes.astype(np.intp, copy=False), list(seen))
        return cls(np.array([*moved, -1], dtype=np.intp).take(codes), list(seen))

    @classmethod
    def of(
        cls, column: pd.Series, write: Callable[[Any], str] = written_out, known: Iterable[str] | None = None
    ) -> Text:
        """Any column, by the values that occur in it.

        Markers such as NA are missing, unless they are among a model's ``known`` levels or, without those,
        are categories of the column's type.
        """
        missing = MISSING.difference(map(str.lower, known or ()))
        if isinstance(cells := column.array, pd.Categorical):
            missing = frozenset({""}) if known is None else missing
            codes, found = cells.codes, cells.categories.tolist()
            used = np.zeros(len(found) + 1, dtype=bool)
            used[codes[:2000]] = True
            if not used[:-1].all():
                used[codes] = True
            found = [value if occurs else "" for value, occurs in zip(found, used.tolist(), strict=False)]
        else:
            try:
                codes, distinct = pd.factorize(column)
            except TypeError:  # lists and other cells that cannot be hashed
                codes, distinct = pd.factorize(column.map(str))
            found = distinct.tolist()
        return cls.tidied(
            codes, [value if isinstance(value, str) else write(value) for value in found], missing
        )

    @cached_property
    def counts(self) -> Codes:
        return np.bincount(self.codes + 1, minlength=len(self.values) + 1)[1:]

    def spread(self, per_value: Sequence[Any], missing: Any) -> NDArray[Any]:
        """One entry per row, from one per distinct value."""
        return np.array([*per_value, missing]).take(self.codes)

    def first_row(self, wanted: Sequence[bool]) -> int:
        return int(self.spread(wanted, False).argmax())

    def merged(self, key: Callable[[str], Any]) -> Text:
        """Values with equal keys joined under their commonest spelling, and sorted by key."""
        keys = [key(value) for value in self.values]
        if all(a < b for a, b in itertools.pairwise(keys)):
            return self
        best: dict[Any, str] = {}
        for _, value, its_key in sorted(zip((-self.counts).tolist(), self.values, keys, strict=True)):
            best.setdefault(its_key, value)
        order = {its_key: position for position, its_key in enumerate(sorted(best))}
        return Text(self.spread([order[its_key] for its_key in keys], -1), [best[k] for k in order])

    def categorical(self) -> pd.Categorical:
        few = len(self.values) <= 20
        dtype = (_categories if few else _categories.__wrapped__)(tuple(self.values))
        return pd.Categorical.from_codes(self.codes, dtype=dtype, validate=False)


@lru_cache(maxsize=256)  # the columns of a wide table mostly share their levels
def _categories(values: tuple[str, ...]) -> pd.CategoricalDtype:
    return pd.CategoricalDtype(pd.Index(values, dtype=object))


def code_key(text: str) -> tuple[int, float, str, str]:
    """``level_key`` for text of a declared type, in which codes like 01 and 1 differ."""
    is_word, number, rest, case = level_key(text)
    return is_word, number, rest, case if is_word else text


class CellError(InputError):
    """A cell that cannot be used, known only by its position. ``at`` adds its column and line."""

    def __init__(self, row: int, cell: str, complaint: str) -> None:
        super().__init__(complaint)
        self.row, self.cell = row, cell

    def at(self, index: pd.Index, name: object) -> InputError:
        return InputError(
            f"Column {quoted(name)} holds {quoted(self.cell)} at {place(index, self.row)}, {self}"
        )


def ambiguity(row: int, cell: str) -> CellError:
    both = " or ".join(map(spell, (read_numeral(cell) or ())[:2]))
    return CellError(
        row, cell, f"which could be {both}. Pass {option('decimal', '.')} or {option('decimal', ',')}."
    )


def _check_strays(text: Text, numerals: list[Numeral | None]) -> None:
    units: Counter[str] = Counter()
    for numeral, count in zip(numerals, text.counts.tolist(), strict=True):
        if numeral and (numeral.point or numeral.unit):
            units[numeral.unit] += count
    usual = max(units, key=units.__getitem__, default="")
    # A bare 5 among $5 is five dollars, but among 5% it could be either 5 or 0.05.
    allowed = {"%"} if usual == "%" else {"", next((unit for unit in units if unit not in ("", "%")), "")}
    strays = [not numeral or (numeral.unit not in allowed and numeral.point != 0) for numeral in numerals]
    if any(strays):
        row, others = text.first_row(strays), int(text.counts[strays].sum()) - 1
        cell = text.values[text.codes[row]]
        raise CellError(
            row,
            cell,
            f"which is not a number like the rest{f' (nor are {others:,} later cells)' if others else ''}. "
            f"Correct it, or pass {option('missing', [cell])} if it stands for no value.",
        )


def text_to_numbers(text: Text, decimal: str | None = None, likely: str | None = None) -> Floats:
    """Read every cell. A cell like 1,234 follows ``decimal``, else the other cells, else ``likely``."""
    numerals = [read_numeral(value) for value in text.values]
    _check_strays(text, numerals)
    if decimal is None:
        marks = proven_marks(numerals)
        decimal = next(iter(marks)) if len(marks) == 1 else None if marks else likely
        doubtful = [
            bool(numeral and numeral.ambiguous and (marks or "," in value))
            for numeral, value in zip(numerals, text.values, strict=True)
        ]
        if decimal is None and any(doubtful):
            row = text.first_row(doubtful)
            raise ambiguity(row, text.values[text.codes[row]])
    return text.spread([numeral.value(decimal) for numeral in numerals if numeral], math.nan)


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
    if typed.all():
        return _typed_numbers(frame)
    block = np.empty(frame.shape, order="F")
    block[:, typed] = _typed_numbers(frame.iloc[:, typed])
    for position, column in chosen(frame, ~typed):
        try:
            block[:, position] = text_to_numbers(Text.of(column, as_text, known=()), likely=decimal)
        except CellError as error:
            raise error.at(frame.index, frame.columns[position]) from None
    return block


def _typed_numbers(frame: pd.DataFrame) -> Floats:
    if all(isinstance(dtype, np.dtype) for dtype in set(frame.dtypes.tolist())):
        return frame.to_numpy(dtype=np.float64)
    return frame.to_numpy(dtype=np.float64, na_value=np.nan)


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
    found = np.empty((block.shape[1], len(shares)))
    step = max(_SORTED_CELLS // len(block), 1)
    for start in range(0, len(found), step):
        cells = np.sort(block[:, start : start + step].T)
        ranks = np.outer((~np.isnan(cells)).sum(axis=1), shares).astype(np.intp)
        found[start : start + step] = np.take_along_axis(cells, ranks, axis=1)
    return found
