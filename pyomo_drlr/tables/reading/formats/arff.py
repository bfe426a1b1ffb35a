"""Weka's ARFF files.

SciPy reads no sparse rows, strings or accents, and liac-arff has had no release since 2020 and has no wheel.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ....support.errors import InputError
from ....support.wording import counted, quoted
from ..assembly import Grid, string_columns, to_table
from ..options import ReadOptions, check_size
from ..source import Data, lines_of
from ..table import Table

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(
    rf"@attribute\s+({_QUOTED}|[^\s{{]++)\s*+(?:\{{(.*)\}}\s*(?:%.*)?|(numeric|real|integer|string|date)\b.*)",
    re.IGNORECASE,
)
_CELL = rf"""\s*+({_QUOTED}|(?!['"{{])(?:[^,%]|(?<=[^\s,])%)*+)\s*+(?:(,)|(?:%.*)?$)"""
_DENSE, _SPARSE = re.compile(_CELL), re.compile(r"\s*+([0-9]{1,9})\s" + _CELL)
_SPECIAL = re.compile(r"""['"%{ \t]""")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


class _Attribute(NamedTuple):
    name: str
    levels: list[str] | None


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
            attributes.append(_Attribute(_unquoted(match[1]), None if match[3] else _cells(match[2], number)))
            check_size(0, len(attributes))
        elif line.lower().startswith("@data") and attributes:
            return attributes
        elif not line.lower().startswith("@relation"):
            raise _malformed(number, line, "is no numeric, nominal, string or date attribute")
    raise InputError("The ARFF file has no @data line. It may be cut off: get a fresh copy.")


def _row(number: int, line: str, defaults: list[str]) -> list[str]:
    if line.startswith("{") and line.endswith("}"):
        cells = defaults.copy()
        for match in _items(_SPARSE, line[1:-1], number) if line[1:-1].strip() else ():
            if int(match[1]) >= len(cells):
                raise _malformed(number, line, "has an index past the last attribute")
            cells[int(match[1])] = _unquoted(match[2])
        return cells
    cells = _cells(line, number)
    if len(cells) != len(defaults):
        raise _malformed(number, line, f"has {counted(len(cells), 'cell')} instead of {len(defaults):,}")
    return cells


def _check_levels(column: Any, attribute: _Attribute, numbers: list[int]) -> None:
    if attribute.levels is not None:
        declared = pc.is_in(column, pa.array(["?", "", *attribute.levels], column.type))
        if (row := pc.index(declared, False).as_py()) >= 0:
            cause = f"has a value that the attribute {quoted(attribute.name)} does not declare"
            raise _malformed(numbers[row], column[row].as_py(), cause)


def read(data: Data, options: ReadOptions) -> Table:
    stripped = (line.decode().strip() for line in lines_of(data, options.skip_lines))
    lines = (
        (number, line) for number, line in enumerate(stripped, options.skip_lines + 1) if line[:1] not in "%"
    )
    attributes = _header(lines)
    rows = list(lines)
    check_size(len(rows), len(attributes))
    # What a sparse row leaves out is zero, which for a nominal attribute is its first value.
    defaults = [levels[0] if levels else "0" for _, levels in attributes]
    columns = string_columns((_row(number, line, defaults) for number, line in rows), len(attributes))
    numbers = [number for number, _ in rows]
    for column, attribute in zip(columns, attributes, strict=True):
        _check_levels(column, attribute, numbers)
    nominal = frozenset(position for position, (_, levels) in enumerate(attributes) if levels)
    grid = Grid(columns, np.array(numbers), "line", [name for name, _ in attributes], categorical=nominal)
    return to_table(grid, options, "ARFF")
