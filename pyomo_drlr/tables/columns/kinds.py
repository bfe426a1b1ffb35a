"""Which columns are numbers, which are categories, and which are no features at all."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...support.errors import InputError
from ...support.wording import names, option, place, quoted
from ..reading.cells import as_text, code_key, folded, is_date, level_key
from ..reading.numerals import is_plain, read_numeral
from ..reading.text import CellError, Codes, Floats, Text, text_to_numbers
from . import ids
from .ids import CODES, DATES, IDS
from .values import checked_ends, chosen, holds_numbers, numbers

_MEASURE = re.compile(r"-?[0-9][0-9.,]* ?[^\W\d][^\s\d]{0,7}")
_DAYS = 32_874, 51_136  # 1990 to 2040, as a spreadsheet counts days
_JUDGED = 2000  # distinct values that are read to tell a column's kind

ROW_NAMES, FREE_TEXT, EMPTY, ONE_VALUE = "row names", "ids or free text", "empty", "one value"


@dataclass(frozen=True, eq=False)
class Screened:
    """The features, as columns of floats or of categories, and why each other column is not one."""

    frame: pd.DataFrame
    left_out: dict[str, str]
    notes: list[str]


def _is_numeric(name: str, counts: Codes, words: NDArray[np.bool_]) -> bool:
    """True if the column is numeric apart from a few text cells. Levels like "3+" make it text."""
    strays, rows = counts[words].sum(), counts.sum()
    if not strays:
        return True
    if ids.is_code_name(name):
        return False
    if (~words).sum() <= 10:
        return bool(2 * strays < rows and strays < max(5, 0.02 * rows))
    return bool(words.sum() <= 3 or strays <= 0.1 * rows)


class _Screen:
    """Collects the decisions on a table's columns, and the notes that go with them."""

    def __init__(self, frame: pd.DataFrame, decimal: str | None) -> None:
        self.index, self.decimal = frame.index, decimal
        self.numbers = set(frame.columns[holds_numbers(frame)])
        self.left_out: dict[str, str] = {}
        self.changed: dict[str, Floats | pd.Categorical] = {}
        self.notes: list[str] = []
        self.respelled: list[str] = []
        self.cased: list[str] = []

    def as_category(self, name: str, text: Text, declared: bool = False) -> None:
        merged = text.merged(code_key if declared else level_key)
        if len(merged.values) < len(text.values):
            self.respelled.append(name)
        if len(merged.values) < 100 and len(set(map(folded, merged.values))) < len(
            set(map(level_key, merged.values))
        ):
            self.cased.append(name)
        if len(merged.values) + (merged.codes.min() < 0) < 2:
            self.left_out[name] = ONE_VALUE if merged.values else EMPTY
        else:
            self.changed[name] = merged.categorical()

    def as_numbers(self, name: str, text: Text) -> None:
        try:
            self.changed[name] = text_to_numbers(text, likely=self.decimal)
        except CellError as error:
            raise InputError(
                f"{error.at(self.index, name)} {option('drop')} leaves the column out."
            ) from None

    def text_column(self, name: str, column: pd.Series, declared: bool) -> None:
        """Decide on a column that has no numeric type. If it is ``declared`` as text, it is never numbers."""
        text = Text.of(column, as_text)
        rows, distinct = int((text.codes >= 0).sum()), len(text.values)
        if not distinct:
            return self.as_category(name, text)
        if ids.is_id(name, distinct, rows) or ids.are_serial_codes(text.values, rows):
            self.left_out[name] = IDS
            return None
        if (
            not declared
            and isinstance(column.dtype, pd.CategoricalDtype)
            and all(is_plain(str(value)) for value in column.dtype.categories)
        ):  # numbers that the user has made categories in pandas
            return self.as_category(name, Text.of(column))
        step = max(distinct // _JUDGED, 1)
        judged, counts = text.values[::step], text.counts[::step]
        words = np.array([read_numeral(value) is None for value in judged], dtype=bool)
        dates = 2 * counts[[is_date(value) for value in judged]].sum() > counts.sum()
        if dates or column.dtype.kind == "M":
            self.left_out[name] = DATES
        elif not declared and _is_numeric(name, counts, words):
            self.as_numbers(name, text)
        else:
            if (distinct > 20 and 2 * distinct > rows) or distinct == len(column) >= 5:
                self.left_out[name] = FREE_TEXT
            else:
                self.as_category(name, text, declared)
            with_unit = distinct > 10 and all(map(_MEASURE.fullmatch, judged))
            mostly_numbers = 2 * counts[words].sum() < counts.sum()
            if declared and mostly_numbers and (distinct > ids.MANY or name in self.left_out):
                self.notes.append(
                    f"Column {quoted(name)} is not read as numbers, because the file declares it as text. "
                    f"If it should be, pass {option('numeric', [name])}."
                )
            elif not declared and (mostly_numbers or with_unit):
                example = judged[int(words.argmax())]
                where = place(self.index, int((text.codes == step * words.argmax()).argmax()))
                self.notes.append(
                    f"Column {quoted(name)} is not read as numbers, because of cells like {quoted(example)} "
                    f"at {where}. If it should be, correct them or pass {option('missing')}."
                )
        return None

    def number_columns(
        self, measured: pd.DataFrame, block: Floats, first: str, fixed: Collection[str]
    ) -> None:
        labels = measured.columns.tolist()
        for position in np.flatnonzero(~(np.floor(block) < block).any(axis=0)).tolist():
            name = labels[position]
            role = None if name in fixed else ids.whole_number_role(name, block[:, position], name == first)
            if role == CODES:
                self.as_category(name, Text.of(measured[name]))
                self.notes.append(
                    f"Column {quoted(name)} is read as categories; {option('numeric')} undoes that."
                )
            elif role:
                self.left_out[name] = role
        used = ~measured.columns.isin(self.left_out)
        low, high = checked_ends(block, measured, used)
        self.left_out.update(dict.fromkeys(measured.columns[np.isnan(low)], EMPTY))
        constant = used & (low == high)
        constant[constant] = ~np.isnan(block[:, constant]).any(axis=0)
        if constant.any():
            self.notes.append(f"The same number in every row: {names(measured.columns[constant])}.")
        days = used & (low < high) & (low >= _DAYS[0]) & (high <= _DAYS[1]) & ~measured.columns.isin(fixed)
        days[days] = ~(np.floor(block[:, days]) < block[:, days]).any(axis=0) & (len(block) >= 20)
        if days.any():
            self.notes.append(
                f"Used as numbers, but may be a spreadsheet's dates: {names(measured.columns[days])}."
            )

    def summary(self) -> list[str]:
        groups = defaultdict(list)
        for name, reason in self.left_out.items():
            keyword = "numeric" if name in self.numbers else "categorical"
            groups[reason, None if reason in (EMPTY, ONE_VALUE) else keyword].append(name)
        notes = [
            f"Left out ({reason}): {names(found)}." + (f" {option(keeps)} keeps a column." if keeps else "")
            for (reason, keeps), found in groups.items()
        ]
        if self.respelled:
            notes.append(
                f"Spellings like Yes and YES, or 1 and 1.0, count as one in {names(self.respelled)}."
            )
        if self.cased:
            notes.append(
                f"Short codes that differ only in letter case are kept apart in {names(self.cased)}."
            )
        return notes + self.notes


def screen(
    frame: pd.DataFrame,
    numeric: Collection[str] = (),
    categorical: Collection[str] = (),
    decimal: str | None = None,
    declared: Collection[str] = (),
    row_names: str | None = None,
) -> Screened:
    """Decide the kind of each column, except of those that the user has named.

    ``decimal``, ``declared`` and ``row_names`` are as in a ``Table``.
    """
    if both := set(numeric) & set(categorical):
        raise InputError(
            f"{names(sorted(both))} cannot be both {option('numeric')} and {option('categorical')}."
        )
    state, first = _Screen(frame, decimal), next(iter(frame.columns), "")
    if row_names is not None and row_names in frame and row_names not in {*numeric, *categorical}:
        state.left_out[row_names] = ROW_NAMES
        frame = frame.drop(columns=row_names)
    columns = frame.columns.tolist()
    typed = holds_numbers(frame) & ~frame.columns.isin(categorical)
    for position, column in chosen(frame, ~typed):
        name = columns[position]
        if name in categorical:
            state.as_category(name, Text.of(column), name in declared)
        elif name in numeric:
            state.changed[name] = numbers(column.to_frame(), decimal)[:, 0]
        else:
            state.text_column(name, column, name in declared)
    converted = {name: cells for name, cells in state.changed.items() if isinstance(cells, np.ndarray)}
    measured = pd.concat([frame.iloc[:, typed], pd.DataFrame(converted, index=frame.index)], axis=1)
    block = numbers(measured)
    # A lone column is what the user means to fit, even if it counts 1, 2, 3.
    lone = len(columns) == 1
    state.number_columns(measured, block, first, columns if lone else numeric)

    levels = {name: cells for name, cells in state.changed.items() if not isinstance(cells, np.ndarray)}
    kept = [name for name in columns if name not in state.left_out]
    if not kept:
        raise InputError(" ".join(["No column is left to use as a feature.", *state.summary()]))
    features = pd.DataFrame(block, index=frame.index, columns=measured.columns, copy=False)
    others = features.loc[:, ~features.columns.isin(levels)]
    features = pd.concat([others, pd.DataFrame(levels, index=frame.index, copy=False)], axis=1)
    return Screened(features[kept], state.left_out, state.summary())
