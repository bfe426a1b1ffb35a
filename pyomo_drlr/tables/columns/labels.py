"""The label: which column it is, which value is positive, and the class of each row."""

from __future__ import annotations

import contextlib
import math
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...support.errors import InputError
from ...support.wording import names, option, place, quoted
from ..reading.cells import as_text, find_levels, folded, level_key, tidy, written_out
from ..reading.layout import SIDE_SHARE
from ..reading.numerals import read_numeral
from ..reading.table import Table
from ..reading.text import Floats, Text
from .values import chosen, holds_numbers

_MANY = 20
_NEGATION = re.compile(r"(?<![^\W_])(no|not|non|none|never|without|nein|nicht|kein|nee)(?![^\W_])")


@dataclass(frozen=True)
class Label:
    """A column and its two classes, spelled as in the file. With ``rest``, every other value is negative."""

    column: str
    negative: str
    positive: str
    rest: bool = False

    @property
    def classes(self) -> tuple[Any, Any]:
        """The negative and positive class: numbers or booleans where those print as the file spells them."""
        texts = self.negative, self.positive
        if set(texts) == {"False", "True"}:
            return self.negative == "True", self.positive == "True"
        for kind in (int, float):
            with contextlib.suppress(ValueError):
                pair = kind(self.negative), kind(self.positive)
                if tuple(map(str, pair)) == texts and all(abs(value) < 2**53 for value in pair):
                    return pair
        return texts

    def values(self, positive: NDArray[np.bool_]) -> NDArray[Any]:
        return np.array(self.classes)[positive.astype(np.intp)]

    def signs(self, column: pd.Series) -> Floats:
        """+1 or -1 for each row, and NaN where it has no label."""
        text = Text.of(column, known=[self.negative, self.positive])
        found = find_levels(text.values, [self.negative, self.positive])
        if not self.rest and -1 in found:
            row = text.first_row([at < 0 for at in found])
            raise InputError(
                f"The label {quoted(text.values[text.codes[row]])} at {place(column.index, row)} is neither "
                f"{quoted(self.negative)} nor {quoted(self.positive)}, the model's classes. Correct it."
            )
        return text.spread([1.0 if at == 1 else -1.0 for at in found], math.nan)


def _classes(table: Table, name: str) -> Text:
    """The column's distinct values in order, whatever their letter case, spelled as in the file."""
    written = [tidy(cell) for cell in table.spellings.get(name, ())]
    spelled = {
        numeral.value(table.decimal): cell for cell in written[::-1] if (numeral := read_numeral(cell))
    }
    text = Text.of(table.frame[name], lambda value: spelled.get(value) or written_out(value))
    if len(text.values) > 100_000:
        return text
    merged = text.merged(folded)
    return text.merged(level_key) if len(merged.values) == 1 else merged


def _suggestion(frame: pd.DataFrame, other_than: str) -> str:
    """Name the columns that hold exactly two values."""
    typed = holds_numbers(frame)
    binary = np.zeros(len(typed), dtype=bool)
    binary[typed] = frame.iloc[:, typed].nunique() == 2
    for position, column in chosen(frame, ~typed):
        values = Text.of(column).values
        binary[position] = len(values) <= _MANY and len(set(map(folded, values))) == 2
    found = [name for name in frame.columns[binary] if name != other_than]
    if not found:
        return "No other column has exactly two values."
    return f"Columns with two values, for {option('target')}: {names(found, 20)}."


def _tally(text: Text, index: pd.Index) -> str:
    """The values with their counts. One that occurs once may be a slip, so its place is given."""
    if len(text.values) > _MANY:
        return names(text.values, 4)
    return ", ".join(
        f"{quoted(value)} ({f'{count:,}' if count > 1 else place(index, int((text.codes == code).argmax()))})"
        for code, (value, count) in enumerate(zip(text.values, text.counts.tolist(), strict=True))
    )


def _negates(word: str, other: str) -> bool:
    """True for pairs like "not fire" and "fire", "unpaid" and "paid", or "nein" and "ja"."""
    word, other = word.casefold(), other.casefold()
    prefixed = word in [prefix + other for prefix in ("un", "in", "ir", "im", "non", "not", "no", "dis")]
    return prefixed or bool(_NEGATION.search(word) and not _NEGATION.search(other))


def choose_label(table: Table, name: str, positive: Any, named: bool) -> tuple[Label, list[str]]:
    """The label in column ``name``, which the user has ``named`` or which is just the last, and notes."""
    text = _classes(table, name)
    values, index = text.values, table.frame.index
    subject = f"The label column {quoted(name)}" if named else f"The last column, {quoted(name)},"
    if len(values) < 2:
        held = f"only the value {quoted(values[0])}" if values else "no values"
        held += " (empty cells, ? and NA count as missing)" * bool((text.codes < 0).any())
        raise InputError(
            f"{subject} has {held}, but two classes are needed. {_suggestion(table.frame, name)}"
        )
    filled, rows = int((text.codes >= 0).sum()), len(index) - len(table.blank)
    if not named and filled <= SIDE_SHARE * rows:
        raise InputError(
            f"{subject} is filled in only {filled:,} of {rows:,} rows, so it may hold remarks. "
            f"Name the label with {option('target')}, even if it is this column. "
            f"{_suggestion(table.frame, name)}"
        )
    if positive is None and len(values) > 2:
        lone_first = not table.header and len(values) == 3 and (text.codes == text.codes[0]).sum() == 1
        raise InputError(
            f"{subject} has {len(values):,} values, but a label has two: {_tally(text, index)}. "
            + f"If the first row names the columns, pass {option('header', True)}. " * bool(lone_first)
            + f"{option('positive', 'VALUE')} sets one against the rest. {_suggestion(table.frame, name)}"
        )
    at = 1 if positive is None else find_levels([tidy(as_text(positive))], values)[0]
    if at < 0:
        raise InputError(
            f"The positive class {quoted(positive)} is not a value of the label column {quoted(name)}. "
            f"Give one of {_tally(text, index)}."
        )
    if len(values) == 2:
        note = (
            f"The positive class is {quoted(values[1])}, because it sorts last. "
            f"For probabilities of {quoted(values[0])}, pass {option('positive', values[0])}."
        )
        surprising = positive is None and _negates(values[1], values[0])
        return Label(name, values[1 - at], values[at]), [note] * surprising
    note = f"{quoted(values[at])} is set against the other values of the label: {_tally(text, index)}."
    return Label(name, f"not {values[at]}", values[at], rest=True), [note]
