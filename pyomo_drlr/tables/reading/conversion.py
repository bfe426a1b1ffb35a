"""Columns of a file's text, read as numbers where every cell is one. Arrow does the usual cases in bulk."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..columns.values import CellError, Floats, Text, ambiguity, text_to_numbers
from .cells import missing_codes, missing_markers, tidy
from .numerals import proven_marks, read_numeral
from .options import ReadOptions
from .threads import LONG

PEEK = 32


def _cast(cells: Any) -> Floats | None:
    try:
        return cells.cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None


class Converter:
    """Holds what the columns of one file share: the markers of missing cells, and the decimal mark."""

    def __init__(self, columns: Sequence[Any], options: ReadOptions, floats: Sequence[str] = ()) -> None:
        """``floats`` are cells, as written, of the columns that are no longer text."""
        self.missing, self.decimal = missing_markers(options.missing), options.decimal
        self.markers = pa.array(sorted(self.missing))
        self.codes = missing_codes(options.missing)
        marks = proven_marks(read_numeral(tidy(cell)) for cell in floats)
        for column in columns[:200]:
            if not pa.types.is_floating(column.type):
                found = [read_numeral(cell) for cell in self._peek(column)]
                marks |= proven_marks(found) if 2 * found.count(None) < len(found) else set()
        # Another separator than the training file's suggests another locale.
        habit = options.known.decimal if options.separator == options.known.separator else None
        self.likely = next(iter(marks)) if len(marks) == 1 else None if marks else habit
        self.comma = (self.decimal or self.likely) == ","
        self.unsettled = not (marks or self.decimal or self.likely)
        # Where the separator hints at one decimal mark and the cells do not bear it out, 1.234 is in doubt.
        self.doubtful = (options.separator == ";" and self.unsettled) or (
            options.separator == "," and self.comma and not self.decimal
        )

    def _peek(self, column: Any) -> list[str]:
        cells = (tidy(cell or "") for cell in dict.fromkeys(column.slice(0, PEEK).to_pylist()))
        return [cell for cell in cells if cell.lower() not in self.missing]

    def _trimmed(self, column: Any) -> Any:
        cells = pc.utf8_trim_whitespace(column)
        return pc.if_else(pc.is_in(pc.ascii_lower(cells), self.markers), None, cells)

    def _bulk(self, column: Any) -> Floats | None:
        if pa.types.is_floating(column.type):
            return _cast(column)
        if self.comma and pc.any(pc.match_substring(column, ".")).as_py():
            return None
        # A failed cast is slow, so a long column is tried on its first cells first.
        hopeful = len(column) <= 8 * PEEK or _cast(column.slice(0, PEEK)) is not None
        if hopeful and (values := _cast(column)) is not None:
            return values
        if not all(map(read_numeral, self._peek(column))):
            return None
        cells = self._trimmed(column)
        return _cast(pc.replace_substring(cells, ",", ".") if self.comma else cells)

    def _check_points(self, column: Any) -> None:
        """Refuse to guess at 1.234 where nothing shows a decimal point, and something hints at thousands."""
        cells = self._trimmed(column)
        dotted = pc.match_substring(cells, ".")
        if not pc.any(dotted).as_py():
            return
        grouped = pc.match_substring_regex(cells, r"^[+-]?[1-9]\d{0,2}\.\d{3}$")
        if pc.any(pc.or_(pc.and_not(dotted, grouped), pc.match_substring(cells, ","))).as_py():
            return
        # 3.935 and 1.200 beside 870: decimals of a fixed length would have made that 870.000.
        uneven = (
            pc.sum(grouped).as_py() >= 5 and pc.any(pc.match_substring_regex(cells, r"^-?\d{2,3}$")).as_py()
        )
        if uneven or self.doubtful:
            row = pc.index(grouped, True).as_py()
            raise ambiguity(row, cells[row].as_py())

    def _text(self, column: Any) -> Text:
        encoded = column.dictionary_encode(null_encoding="encode")
        if isinstance(encoded, pa.ChunkedArray):
            encoded = encoded.combine_chunks()
        raw = [cell or "" for cell in encoded.dictionary.to_pylist()]
        return Text.tidied(encoded.indices.to_numpy(), raw, self.missing)

    def categories(self, column: Any) -> pd.Categorical:
        return self._text(column).categorical()

    def convert(self, column: Any) -> Any:
        """An array of floats, or else a pandas array of the text."""
        values = self._bulk(column)
        if values is None:
            distinct = len(column) > LONG and len(column.slice(0, 2000).unique()) > 1960
            if distinct and not any(map(read_numeral, self._peek(column))):
                return pd.arrays.ArrowExtensionArray(self._trimmed(column))  # ids: spare Python the strings
            text = self._text(column)
            if not all(map(read_numeral, text.values[:PEEK])):
                return text.categorical()
            try:
                values = text_to_numbers(text, self.decimal, self.likely)
            except CellError:
                return text.categorical()  # an error only if the column gets used
        if (self.unsettled or self.doubtful) and not pa.types.is_floating(column.type):
            self._check_points(column)
        return np.where(np.isin(values, self.codes), np.nan, values) if self.codes else values
