"""A column of text, held by its distinct values, and read as numbers."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...support.errors import InputError
from ...support.wording import option, place, quoted
from .cells import MISSING, tidy, written_out
from .numerals import Numeral, proven_marks, read_numeral, spell

Floats: TypeAlias = NDArray[np.float64]
Codes: TypeAlias = NDArray[np.intp]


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
            cells = cells.remove_unused_categories()
            codes, found = cells.codes, cells.categories.tolist()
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
        best: dict[Any, str] = {}
        for _, value, its_key in sorted(zip((-self.counts).tolist(), self.values, keys, strict=True)):
            best.setdefault(its_key, value)
        order = {its_key: position for position, its_key in enumerate(sorted(best))}
        return Text(self.spread([order[its_key] for its_key in keys], -1), [best[k] for k in order])

    def categorical(self) -> pd.Categorical:
        return pd.Categorical.from_codes(self.codes, pd.Index(self.values, dtype=object), validate=False)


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
