"""The label: its classes, which of two is positive, and the class of each row."""

from __future__ import annotations

import contextlib
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...core.validation import MOST_CLASSES
from ...support.errors import InputError
from ...support.wording import names, option, place, quoted
from ..reading.cells import as_text, find_levels, folded, tidy, written_out
from ..reading.layout import SIDE_SHARE
from ..reading.numerals import read_numeral
from ..reading.table import Table
from ..reading.text import Codes, Text
from .classes import MANY, by_class, objection, slips, tally
from .values import chosen, holds_numbers

_NEGATION = re.compile(r"(?<![^\W_])(no|not|non|none|never|without|nein|nicht|kein|nee)(?![^\W_])")


@dataclass(frozen=True)
class Label:
    """A column and its classes, in the ``spellings`` of the file. Of two, the second is positive.

    With ``rest``, every value but the positive one is negative. That includes the ``lookalikes``, which
    differ from it only in letter case.
    """

    column: str
    spellings: tuple[str, ...]
    rest: bool = False
    lookalikes: tuple[str, ...] = ()

    @property
    def negative(self) -> str | None:
        return self.spellings[0] if len(self.spellings) == 2 else None

    @property
    def positive(self) -> str | None:
        return self.spellings[1] if len(self.spellings) == 2 else None

    @property
    def classes(self) -> tuple[Any, ...]:
        """The classes as numbers or booleans where those print as the file spells them, else as text."""
        texts = self.spellings
        if set(texts) == {"False", "True"}:
            return tuple(text == "True" for text in texts)
        for kind in (int, float):
            with contextlib.suppress(ValueError):
                values = tuple(map(kind, texts))
                exact = tuple(map(str, values)) == texts and all(abs(value) < 2**53 for value in values)
                if exact and (len(texts) == 2 or all(value % 1 == 0 for value in values)):
                    return values  # a Problem would take more than two fractions for an amount
        return texts

    def values(self, codes: NDArray[Any]) -> NDArray[Any]:
        """The classes at these positions."""
        return np.array(self.classes)[codes.astype(np.intp)]

    def codes(self, column: pd.Series) -> Codes:
        """The position of each row's class, and -1 where it has no label."""
        known = [*self.spellings, *self.lookalikes]
        text = Text.of(column, known=known)
        found = find_levels(text.values, known)
        if not self.rest and -1 in found:
            row = text.first_row([at < 0 for at in found])
            classes = "neither {} nor {}".format(*map(quoted, known)) if len(known) == 2 else ""
            raise InputError(
                f"The label {quoted(text.values[text.codes[row]])} at {place(column.index, row)} is "
                f"{classes or f'none of {names(known, MANY)}'}, the model's classes. Correct it."
            )
        return text.spread([int(at == 1) for at in found] if self.rest else found, -1)


def _classes(table: Table, name: str, declared: bool) -> tuple[Text, list[str]]:
    """The column's distinct values in order, spelled as in the file, and notes on their letter case."""
    written = [tidy(cell) for cell in table.spellings.get(name, ())]
    spelled = {
        numeral.value(table.decimal): cell for cell in written[::-1] if (numeral := read_numeral(cell))
    }
    text = Text.of(table.frame[name], lambda value: spelled.get(value) or written_out(value))
    return (text, []) if len(text.values) > 100_000 else by_class(text, declared)


def _suggestion(frame: pd.DataFrame, other_than: str) -> str:
    """Name the columns that hold exactly two values."""
    typed = holds_numbers(frame)
    binary = np.zeros(len(typed), dtype=bool)
    binary[typed] = frame.iloc[:, typed].nunique() == 2
    for position, column in chosen(frame, ~typed):
        values = Text.of(column).values
        binary[position] = len(values) <= MANY and len(set(map(folded, values))) == 2
    found = [name for name in frame.columns[binary] if name != other_than]
    if not found:
        return "No other column has exactly two values."
    return f"Columns with two values, for {option('target')}: {names(found, 20)}."


def _negates(word: str, other: str) -> bool:
    """True for pairs like "not fire" and "fire", "unpaid" and "paid", or "nein" and "ja"."""
    word, other = word.casefold(), other.casefold()
    prefixed = word in [prefix + other for prefix in ("un", "in", "ir", "im", "non", "not", "no", "dis")]
    return prefixed or bool(_NEGATION.search(word) and not _NEGATION.search(other))


def choose_label(
    table: Table, name: str, positive: Any, named: bool, declared: bool = False
) -> tuple[Label, list[str]]:
    """The label in column ``name``, and notes.

    The user has ``named`` the column, or it is just the last. They may have ``declared`` it categorical.
    """
    text, notes = _classes(table, name, declared)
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
        if cause := objection(text, index, declared):
            lone_first = not table.header and (text.codes == text.codes[0]).sum() == 1
            keep = f"{option('categorical', [name])} takes each value as a class. "
            raise InputError(
                f"{subject} {cause} "
                + f"If the first row names the columns, pass {option('header', True)}. " * bool(lone_first)
                + keep * (len(values) <= MOST_CLASSES)
                + f"{option('positive', 'VALUE')} sets one against the rest. {_suggestion(table.frame, name)}"
            )
        note = (
            f"{subject} has {len(values)} classes, and each gets its own probability. "
            f"{option('positive', 'VALUE')} sets one against the rest"
            + ("." if named else f", and {option('target')} names another label.")
        )
        return Label(name, tuple(values)), [note, *notes, *slips(text)]
    at = 1 if positive is None else find_levels([tidy(as_text(positive))], values)[0]
    if at < 0:
        raise InputError(
            f"The positive class {quoted(positive)} is not a value of the label column {quoted(name)}. "
            f"Give one of {tally(text, index)}."
        )
    if len(values) == 2:
        note = (
            f"The positive class is {quoted(values[1])}, because it sorts last. "
            f"For probabilities of {quoted(values[0])}, pass {option('positive', values[0])}."
        )
        surprising = positive is None and _negates(values[1], values[0])
        return Label(name, (values[1 - at], values[at])), [note] * surprising
    note = f"{quoted(values[at])} is set against the other values of the label: {tally(text, index)}."
    lookalikes = tuple(one for one in values if one != values[at] and folded(one) == folded(values[at]))
    return Label(name, (f"not {values[at]}", values[at]), True, lookalikes), [note, *notes]
