"""Weka's ARFF files.

SciPy reads no sparse rows, strings or accents, and liac-arff has had no release since 2020 and has no wheel.
"""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ....support.errors import InputError
from ....support.wording import counted, quoted
from ..assembly import Grid, string_columns, to_table
from ..options import ReadOptions, check_size
from ..source import lines_of
from ..table import Table

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(
    rf"@attribute\s+({_QUOTED}|[^\s{{]++)\s*+(?:\{{(.*)\}}\s*(?:%.*)?|(numeric|real|integer|string|date)\b(.*))",
    re.IGNORECASE,
)
# A value, then either the end of the line with its comment, or the comma or tab before the next value.
_CELL = rf"""\s*+({_QUOTED}|(?!['"{{])(?:[^,%\t]|(?<=[^\s,])%)*+)(?:\s*+(?:%.*)?$|(\s*+,|\s))"""
_DENSE, _SPARSE = re.compile(_CELL), re.compile(r"\s*+([0-9]{1,9})\s" + _CELL)
_SPACED = re.compile(_CELL.replace(r"%\t]", r"%\s]"))
_SPARSE_ROW = re.compile(rf"""\{{((?:{_QUOTED}|[^}}])*+)\}}\s*(?:%.*)?""")
_DATE_FIELDS = dict(yyyy="%Y", yy="%y", MMM="%b", MM="%m", dd="%d", HH="%H", mm="%M", ss="%S")  # noqa: C408
_SPECIAL = re.compile(r"""['"%{ \t]""")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


class _Attribute(NamedTuple):
    name: str
    levels: list[str] | None
    kind: str
    date_format: str


def _malformed(number: int, line: str, cause: str) -> InputError:
    return InputError(f"Line {number} of the ARFF file {cause}: {quoted(line, 60)}. Correct the line.")


def _unquoted(cell: str) -> str:
    if not cell.startswith(("'", '"')):
        return cell.strip()
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), cell[1:-1])


def _items(pattern: re.Pattern[str], text: str, number: int) -> Iterator[re.Match[str]]:
    """The matches that make up a list with commas between them."""
    at = 0
    while match := pattern.match(text, at):
        yield match
        if not match[pattern.groups]:
            return
        at = match.end()
    raise _malformed(number, text, "has an open quote, a weight, or a malformed sparse row")


def _cells(text: str, number: int) -> list[str]:
    if not _SPECIAL.search(text):
        return text.split(",")
    return [_unquoted(match[1]) for match in _items(_DENSE, text, number)]


def _header(lines: Iterator[tuple[int, str]]) -> list[_Attribute]:
    attributes = []
    for number, line in lines:
        if match := _ATTRIBUTE.fullmatch(line):
            levels, kind = None if match[3] else _cells(match[2], number), (match[3] or "nominal").lower()
            attributes.append(
                _Attribute(_unquoted(match[1]), levels, kind, _unquoted((match[4] or "").strip()))
            )
            check_size(0, len(attributes))
        elif line.lower().startswith("@data") and attributes:
            return attributes
        elif not line.lower().startswith("@relation"):
            raise _malformed(number, line, "is no numeric, nominal, string or date attribute")
    raise InputError("The ARFF file has no @data line. It may be cut off: get a fresh copy.")


def _row(number: int, line: str, defaults: list[str]) -> list[str]:
    if sparse := _SPARSE_ROW.fullmatch(line):
        cells = defaults.copy()
        for match in _items(_SPARSE, sparse[1], number) if sparse[1].strip() else ():
            if int(match[1]) >= len(cells):
                raise _malformed(number, line, "has an index past the last attribute")
            cells[int(match[1])] = _unquoted(match[2])
        return cells
    cells = _cells(line, number)
    if len(cells) < len(defaults) and "," not in line:
        cells = [_unquoted(match[1]) for match in _items(_SPACED, line, number)]
    if len(cells) != len(defaults):
        raise _malformed(number, line, f"has {counted(len(cells), 'cell')} instead of {len(defaults):,}")
    return cells


def _typed(column: Any, attribute: _Attribute, numbers: list[int]) -> Any:
    """A column with the type of its attribute, as a ``Grid`` holds it."""
    cells = pc.if_else(pc.is_in(column, pa.array(["?", ""], column.type)), None, column)
    if attribute.kind == "date":
        pattern = re.sub("|".join(_DATE_FIELDS), lambda field: _DATE_FIELDS[field[0]], attribute.date_format)
        with contextlib.suppress(ValueError, re.error):  # then the text may still show that these are dates
            cells = pa.array(pd.to_datetime(cells.to_pandas(), format=pattern.replace("'", "") or "ISO8601"))
        return cells.cast(pa.large_string())
    if attribute.kind not in ("nominal", "string"):
        with contextlib.suppress(pa.ArrowInvalid):  # then a stray cell is named, as in any table
            cells = cells.cast(pa.float64())
        return cells
    if attribute.levels is not None:
        declared = pc.is_in(cells, pa.array([None, *attribute.levels], column.type))
        if (row := pc.index(declared, False).as_py()) >= 0:
            cause = f"has a value that the attribute {quoted(attribute.name)} does not declare"
            raise _malformed(numbers[row], column[row].as_py(), cause)
    return cells.dictionary_encode()


def read(data: bytes, options: ReadOptions) -> Table:
    stripped = (line.decode().strip() for line in lines_of(data, options.skip_lines))
    lines = (
        (number, line) for number, line in enumerate(stripped, options.skip_lines + 1) if line[:1] not in "%"
    )
    attributes = _header(lines)
    rows = list(lines)
    check_size(len(rows), len(attributes))
    # What a sparse row leaves out is zero, which for a nominal attribute is its first value.
    defaults = [attribute.levels[0] if attribute.levels else "0" for attribute in attributes]
    columns = string_columns((_row(number, line, defaults) for number, line in rows), len(attributes))
    numbers = [number for number, _ in rows]
    columns = [_typed(column, of, numbers) for column, of in zip(columns, attributes, strict=True)]
    grid = Grid(columns, np.array(numbers), "line", [attribute.name for attribute in attributes])
    return to_table(grid, options, "ARFF")
