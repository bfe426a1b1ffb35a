"""Columns of a file's text, read as numbers where every cell is one. Arrow does the usual cases in bulk."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...support.wording import option, quoted
from .cells import has_leading_zero, missing_codes, missing_markers, tidy
from .numerals import proven_marks, read_numeral
from .options import ReadOptions
from .table import name_key
from .text import CellError, Floats, Text, ambiguity, text_to_numbers

PEEK = 32  # the first cells of a column, which decide how it is tried


def is_text(column: Any) -> bool:
    """Whether the column holds strings that have yet to be read, and so has no declared type."""
    return column.type in (pa.string(), pa.large_string())


class Converter:
    """Holds what the columns of one file share: the markers of missing cells, and the decimal mark."""

    def __init__(self, columns: Sequence[Any], options: ReadOptions, notes: list[str]) -> None:
        self.options, self.notes, self.decimal = options, notes, options.decimal
        self.missing, self.codes = missing_markers(options.missing), missing_codes(options.missing)
        self.given = frozenset(tidy(marker).lower() for marker in ("", *options.missing))
        self.markers = pa.array(sorted(self.missing))
        marks: set[str] = set()
        for column in filter(is_text, columns[:200]):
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
        if self.comma and pc.any(pc.match_substring(column, ".")).as_py():
            return None
        if len(column) > 8 * PEEK and not all(map(read_numeral, self._peek(column))):
            return None  # a failed cast of a long column is slow
        cells = self._trimmed(column)
        cells = pc.replace_substring(cells, ",", ".") if self.comma else cells
        try:
            return cells.cast(pa.float64()).to_numpy(zero_copy_only=False)
        except pa.ArrowInvalid:
            return None

    def _check_points(self, column: Any) -> None:
        """Refuse to guess at 1.234 where nothing shows a decimal point, and something hints at thousands."""
        if not pc.any(pc.match_substring(column, ".")).as_py():
            return
        cells = self._trimmed(column)
        dotted = pc.match_substring(cells, ".")
        grouped = pc.match_substring_regex(cells, r"^[+-]?[1-9]\d{0,2}\.\d{3}$")
        if pc.any(pc.or_(pc.and_not(dotted, grouped), pc.match_substring(cells, ","))).as_py():
            return
        # 3.935 and 1.200 beside 870: decimals of a fixed length would have made that 870.000.
        uneven = (
            pc.sum(grouped).as_py() >= 5 and pc.any(pc.match_substring_regex(cells, r"^-?\d{2,3}$")).as_py()
        )
        if (uneven or self.doubtful) and (row := pc.index(grouped, True).as_py()) >= 0:
            raise ambiguity(row, cells[row].as_py())

    def _na_is_a_code(self, cells: set[str], name: str) -> bool:
        """Whether NA stands for North America or Namibia, among codes like EU and AS."""
        others = {cell for cell in cells if cell.lower() not in self.missing}
        if "NA" not in cells or "na" in self.given or not others or not all(map(str.isupper, others)):
            return False
        # Either gaps are written otherwise, or the column would have one value only.
        is_code = ("" in cells or len(others) == 1) and {*map(len, others)} == {2} and others - {"NO", "SI"}
        taken, undo = ("a value", "missing") if is_code else ("missing", "not_missing")
        self.notes.append(f"NA in {quoted(name)} is taken as {taken}; {option(undo, 'NA')} changes that.")
        return bool(is_code)

    def _text(self, column: Any, name: str, values: Sequence[str] | None = None) -> Text:
        """The cells, where those in ``values`` are not missing. Without ``values``, NA is judged."""
        encoded = pa.chunked_array([column] if isinstance(column, pa.Array) else column).dictionary_encode()
        encoded = encoded.combine_chunks()
        raw = encoded.dictionary.to_pylist()
        if values is None:
            values = self.options.not_missing or ["NA"] * self._na_is_a_code(set(map(str.strip, raw)), name)
        missing = self.missing - {value.lower() for value in values} if is_text(column) else frozenset()
        return Text.tidied(encoded.indices.fill_null(len(raw)).to_numpy(), [*raw, ""], missing | self.given)

    def convert(self, column: Any, name: str) -> Any:
        """An array of floats, or else the text as a pandas categorical."""
        if pa.types.is_dictionary(column.type):
            return self._text(column, name, ()).categorical()
        if not is_text(column):  # a direct cast of a decimal does not round correctly
            exact = column.cast(pa.large_string()) if pa.types.is_decimal(column.type) else column
            return self._without_codes(exact.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))
        levels = self.options.known.levels.get(name_key(name)) if self.options.known.levels else None
        if any(level.lower() in self.missing or has_leading_zero(level) for level in levels or ()):
            return self._text(column, name, levels).categorical()  # the model has a level like NA or 01
        values = self._bulk(column)
        if values is None:
            numerals = [*map(read_numeral, self._peek(column))]
            text = self._text(column, name, () if levels or (numerals and all(numerals)) else None)
            if not all(map(read_numeral, text.values[:PEEK])):
                return text.categorical()
            try:
                values = text_to_numbers(text, self.decimal, self.likely)
            except CellError:
                return text.categorical()  # an error only if the column gets used
        if self.unsettled or self.doubtful:
            self._check_points(column)
        return self._without_codes(values)

    def _without_codes(self, values: Floats) -> Floats:
        return np.where(np.isin(values, self.codes), np.nan, values) if self.codes else values
