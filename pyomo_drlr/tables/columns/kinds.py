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
from ...support.wording import names, place, quoted
from ..reading.cells import as_text, folded, is_date, level_key
from ..reading.numerals import is_plain, read_numeral
from ..reading.table import is_unnamed
from ..reading.threads import LONG
from .values import CellError, Codes, Floats, Text, chosen, extremes, holds_numbers, numbers, text_to_numbers

_ID_WORD = re.compile(
    r"(^|[\W_])(id|ID|Id|uuid|UUID)$|^(id|ID|Id)[\W_]|[a-z](Id|ID)$|(?i:^zip$|(zip|post|postal)[ _]?code$)"
)
_KEY_WORD = re.compile(
    r"^(#|idx|index|key|level_0|obs|record|row|serial)$"
    r"|^(account|case|client|customer|order|patient|person|record|row|s|sample|serial|sl|sr|subject|user)?"
    r"[\W_]*(id|no|nr|num|number)\.?$",
    re.IGNORECASE,
)
_DATE_WORD = re.compile(
    r"(^|[\W_])(date|Date|DATE|dob|DOB|datum|Datum)($|[\W_A-Z])|[a-z]Date|(?i:timestamp|(cre|upd)ated_?at)"
)
_MEASURE = re.compile(r"-?[0-9][0-9.,]* ?[^\W\d][^\s\d]{0,7}")
_DAYS = 32_874, 51_136  # 1990 to 2040, as a spreadsheet counts days
_JUDGED = 2000  # distinct values that are read to tell a column's kind

ROW_NUMBERS, IDS, FREE_TEXT, DATES = "row numbers", "ids", "ids or free text", "dates"
EMPTY, ONE_VALUE, CODES = "empty", "one value", "codes"
_OVERRIDE = {ROW_NUMBERS: "--numeric", IDS: "--numeric", FREE_TEXT: "--categorical", DATES: "--categorical"}


@dataclass(frozen=True, eq=False)
class Screened:
    """The features, as columns of floats or of categories, and why each other column is not one."""

    frame: pd.DataFrame
    left_out: dict[str, str]
    notes: list[str]


def _whole_number_role(name: str, values: Floats, first: bool) -> str | None:
    """Whether whole numbers only count, name or date the rows, going by their name, place and values."""
    present = values[~np.isnan(values)]
    if len(present) < 3 or (present != np.floor(present)).any():
        return None
    rows, distinct, unnamed = len(present), len(pd.unique(present)), is_unnamed(name)
    if _DATE_WORD.search(name) and present.min() > 10_000:  # day numbers, Unix time or 20240131
        return DATES
    if _ID_WORD.search(name):
        return IDS if distinct > min(rows / 2, 1000) else CODES
    if distinct == rows >= 5:
        counts = 0 <= present.min() <= 2 and present.max() <= 1.25 * rows  # unlabelled rows leave gaps
        steps = np.diff(present)
        in_order = counts and steps.min() > 0 and (steps == 1).mean() >= 0.9
        if _KEY_WORD.search(name):
            return ROW_NUMBERS if counts else IDS
        if (in_order and (unnamed or rows >= 30)) or (first and unnamed and counts and rows >= 20):
            return ROW_NUMBERS
    if first and unnamed and rows >= 20 and distinct >= 0.9 * rows and np.median(present) >= 100_000:
        return IDS
    return None


def _suspects(columns: list[str], block: Floats, first: str) -> list[int]:
    """The few number columns that need a closer look, found without visiting each of a wide table's."""
    head = block[:8]
    rising = np.asarray(~(np.diff(head, axis=0) <= 0).any(axis=0) & ~(head[:1] > 2).any(axis=0))
    whole = ~(np.floor(head) < head).any(axis=0)
    return [
        position
        for position in np.flatnonzero(whole).tolist()
        if rising[position]
        or (name := columns[position]) == first
        or any(word.search(name) for word in (_ID_WORD, _KEY_WORD, _DATE_WORD))
    ]


def _are_slips(name: str, counts: Codes, words: NDArray[np.bool_]) -> bool:
    """Whether the words in a column are strays among numbers, not levels like "3+" or codes like "PC 175"."""
    strays, rows = counts[words].sum(), counts.sum()
    if not strays:
        return True
    if _ID_WORD.search(name):
        return False
    if (~words).sum() <= 10:
        return bool(2 * strays < rows and strays < max(5, 0.02 * rows))
    return bool(words.sum() <= 3 or strays <= 0.1 * rows)


class _Screen:
    def __init__(self, frame: pd.DataFrame, decimal: str | None) -> None:
        self.index, self.decimal = frame.index, decimal
        self.left_out: dict[str, str] = {}
        self.changed: dict[str, Floats | pd.Categorical] = {}
        self.notes: list[str] = []
        self.respelled: list[str] = []
        self.cased: list[str] = []

    def as_category(self, name: str, text: Text) -> None:
        merged = text.merged(level_key)
        if len(merged.values) < len(text.values):
            self.respelled.append(name)
        if len(merged.values) < 100 and len(set(map(folded, merged.values))) < len(merged.values):
            self.cased.append(name)
        if len(merged.values) + (merged.codes.min() < 0) < 2:
            self.left_out[name] = ONE_VALUE if merged.values else EMPTY
        else:
            self.changed[name] = merged.categorical()

    def as_numbers(self, name: str, text: Text) -> None:
        try:
            self.changed[name] = text_to_numbers(text, likely=self.decimal)
        except CellError as error:
            raise InputError(f"{error.at(self.index, name)} --drop leaves the column out.") from None

    def text_column(self, name: str, column: pd.Series) -> None:
        if len(column) > LONG:
            some = Text.of(column.iloc[:: len(column) // _JUDGED]).values
            if len(some) > 0.98 * _JUDGED and not any(map(read_numeral, some)):
                self.left_out[name] = DATES if 2 * sum(map(is_date, some)) > len(some) else FREE_TEXT
                return None
        text = Text.of(column, as_text)
        rows, distinct = int((text.codes >= 0).sum()), len(text.values)
        declared = isinstance(column.dtype, pd.CategoricalDtype) and all(
            is_plain(str(value)) for value in column.dtype.categories
        )
        if declared or not distinct:
            return self.as_category(name, Text.of(column))
        step = max(distinct // _JUDGED, 1)
        judged, counts = text.values[::step], text.counts[::step]
        words = np.array([read_numeral(value) is None for value in judged], dtype=bool)
        dates = 2 * counts[[is_date(value) for value in judged]].sum() > counts.sum()
        if dates or column.dtype.kind in "Mm":
            self.left_out[name] = DATES
        elif _are_slips(name, counts, words):
            self.as_numbers(name, text)
        else:
            if (distinct > 20 and 2 * distinct > rows) or distinct == len(column) >= 5:
                self.left_out[name] = FREE_TEXT
            else:
                self.as_category(name, text)
            with_unit = distinct > 10 and all(map(_MEASURE.fullmatch, judged))
            if 2 * counts[words].sum() < counts.sum() or with_unit:
                example = judged[int(words.argmax())]
                where = place(self.index, int((text.codes == step * words.argmax()).argmax()))
                self.notes.append(
                    f"Column {quoted(name)} is not read as numbers, because of cells like {quoted(example)} "
                    f"at {where}. If it should be, correct them or pass --missing."
                )
        return None

    def number_columns(
        self, measured: pd.DataFrame, block: Floats, first: str, fixed: Collection[str]
    ) -> None:
        labels = measured.columns.tolist()
        for position in _suspects(labels, block, first):
            name = labels[position]
            role = None if name in fixed else _whole_number_role(name, block[:, position], name == first)
            if role == CODES:
                self.as_category(name, Text.of(measured[name]))
                self.notes.append(f"Column {quoted(name)} is read as categories; --numeric undoes that.")
            elif role:
                self.left_out[name] = role
        used = ~measured.columns.isin(self.left_out)
        low, high = extremes(block, measured, used)
        self.left_out.update(dict.fromkeys(measured.columns[np.isnan(low)], EMPTY))
        if (constant := used & (low == high)).any():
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
            groups[reason].append(name)
        notes = [
            f"Left out ({reason}): {names(found)}."
            + (f" {_OVERRIDE[reason]} keeps a column." if reason in _OVERRIDE else "")
            for reason, found in groups.items()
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
) -> Screened:
    """Decide the kind of each column, except of those that the user has named."""
    if both := set(numeric) & set(categorical):
        raise InputError(f"{names(sorted(both))} cannot be both --numeric and --categorical.")
    state = _Screen(frame, decimal)
    columns = frame.columns.tolist()
    typed = holds_numbers(frame) & ~frame.columns.isin(categorical)
    for position, column in chosen(frame, ~typed):
        name = columns[position]
        if name in categorical:
            state.as_category(name, Text.of(column))
        elif name in numeric:
            state.changed[name] = numbers(column.to_frame(), decimal)[:, 0]
        else:
            state.text_column(name, column)
    converted = {name: cells for name, cells in state.changed.items() if isinstance(cells, np.ndarray)}
    measured = frame.iloc[:, typed]
    if converted:
        measured = pd.concat([measured, pd.DataFrame(converted, index=frame.index)], axis=1)
    block = numbers(measured)
    # A lone column is what the user means to fit, even if it counts 1, 2, 3.
    lone = len(columns) == 1
    state.number_columns(measured, block, columns[0] if columns else "", columns if lone else numeric)

    levels = {name: cells for name, cells in state.changed.items() if not isinstance(cells, np.ndarray)}
    kept = [name for name in columns if name not in state.left_out]
    if not kept:
        raise InputError(" ".join(["No column is left to use as a feature.", *state.summary()]))
    features = pd.DataFrame(block, index=frame.index, columns=measured.columns, copy=False)
    if levels:
        others = features.loc[:, ~features.columns.isin(levels)]
        features = pd.concat([others, pd.DataFrame(levels, index=frame.index, copy=False)], axis=1)
    return Screened(
        features if features.columns.tolist() == kept else features[kept], state.left_out, state.summary()
    )
