"""Delimited text. Arrow reads regular files; the csv module reads the rest, and knows line numbers."""

from __future__ import annotations

import csv
import dataclasses
import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.csv

from ....support.errors import InputError
from ....support.wording import counted, option
from ..assembly import Grid, string_columns
from ..cells import tidy
from ..layout import HEAD_ROWS, Layout, Row, find_layout
from ..numerals import read_numeral
from ..options import SEPARATORS, ReadOptions, check_size
from ..source import first_lines, lines_of
from ..table import Table, name_key
from ..trimming import trimmed

_HEAD_BYTES = 2**20
_FOREIGN = re.compile(r"[\t;|,\"]|[0-9] +-?[0-9]")
_DECLARED = re.compile(rb'"?sep=([^\n"])"?[,;\t]*\n')


def _parse(lines: Iterator[str] | Sequence[str], separator: str, strict: bool = False) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _rows(data: bytes, separator: str, skip: int) -> Iterator[Row]:
    """The records after the first ``skip`` lines, each with the line on which it starts."""
    taken: list[str] = []

    def lines() -> Iterator[str]:
        for line in lines_of(data, skip):
            taken.append(line.decode())
            yield taken[-1]

    number = skip + 1
    try:
        for cells in _parse(lines(), separator):
            if len(taken) > 1 or (cells and cells[-1].endswith("\n")):
                # A cell may span lines, but a stray quote that swallows the rows after it must not pass.
                list(_parse(taken, separator, strict=True))
            yield Row(number, cells if len(cells) > 1 or taken[0].strip() else [])
            number += len(taken)
            taken.clear()
    except csv.Error:
        raise InputError(
            f"Line {number} opens a quote that is not closed, or has a cell of more than "
            f"{csv.field_size_limit():,} characters. Correct the line."
        ) from None


def _head(rows: Iterator[Row]) -> list[Row]:
    head: list[Row] = []
    cells = filled = 0
    for row in itertools.islice(rows, 500 * HEAD_ROWS):
        if row.cells:
            head.append(row)
            cells, filled = cells + len(row.cells), filled + any(row.cells)
            check_size(0, len(row.cells))
        if filled >= HEAD_ROWS or (filled >= 12 and cells > 100_000):
            break
    return head


def _single_spaces(data: bytes) -> bytes:
    """Columns that are aligned with spaces or tabs, separated by one space."""
    data = data.replace(b"\t", b" ")
    while b"  " in data:
        data = data.replace(b"  ", b" ")
    return data.replace(b"\n ", b"\n").replace(b" \n", b"\n").strip(b" ")


def _fit(lines: list[str], separator: str) -> float:
    """How well a separator splits the lines: into equally many cells, which hold no other separator.

    ``csv.Sniffer`` splits 1,5;2,5;0 at its decimal commas.
    """
    if separator == " ":
        lines = [" ".join(line.split()) for line in lines]
    try:
        rows = list(_parse(lines, separator))
    except csv.Error:
        return 0.0
    lengths = Counter(map(len, rows[len(rows) // 3 :]))
    width = max(lengths, key=lambda length: (lengths[length], length))
    if width == 1:
        return 0.0
    cells = [tidy(cell) for row in rows if len(row) == width for cell in row[:20]]
    foreign = sum(
        not read_numeral(cell)
        for cell in cells
        if _FOREIGN.search(cell.replace(separator, "", -(separator != " ")))
    )
    score = sum(len(row) == width for row in rows) / len(rows) * (1.2 - foreign / len(cells))
    return score * 0.6 if separator == " " else score  # words in cells are commoner than spaces as separators


def _separator(data: bytes, skip: int, options: ReadOptions) -> str:
    lines: list[str] = []
    size = 0
    for line in first_lines(data, skip):
        if not line.startswith((b"#", b"```")) or size > 2000:
            lines.append(line[: _HEAD_BYTES * 8].decode(errors="ignore"))
        size += len(line)
        if len(lines) >= HEAD_ROWS or (len(lines) >= 6 and size > _HEAD_BYTES):
            break
    if not lines:
        return ","
    if {name_key(lines[0])} == options.known.features:
        # One column, whose cells may hold spaces or decimal commas.
        return ";" if options.known.separator == ";" else "\t"
    scores = {mark: _fit(lines, mark) for mark in SEPARATORS.values()}
    return max(scores, key=scores.__getitem__) if any(scores.values()) else ","


def _regular(data: bytes, separator: str, first: int, width: int) -> Grid | None:
    """The rows from line ``first`` on, if each is one line of ``width`` cells."""
    lengths = np.fromiter(map(len, lines_of(data)), np.int64)
    lines = np.flatnonzero(lengths[first - 1 :] > 1) + first
    check_size(len(lines), width)
    labels = list(map(str, range(width)))
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(data)[int(lengths[: first - 1].sum()) :],
            pyarrow.csv.ReadOptions(column_names=labels, block_size=max(2**22, 2000 * width)),
            pyarrow.csv.ParseOptions(delimiter=separator),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(labels, pa.large_string())),
        )
    except pa.ArrowInvalid:
        return None
    open_quote = data[int(lengths[: lines[-1] - 1].sum()) :].count(b'"') % 2
    return Grid(table.columns, lines, "line") if table.num_rows == len(lines) and not open_quote else None


def _irregular(data: bytes, separator: str, first: int, width: int, named: int) -> Grid:
    """The rows from line ``first`` on. Empty cells after the ``named`` columns may come and go."""
    lines: list[int] = []
    remarks: list[int] = []

    def rows() -> Iterator[Sequence[str]]:
        after_gap, doubtful, last = False, None, ""
        for row in _rows(data, separator, first - 1):
            size = len(row.cells)
            if (size >= named and not any(map(str.strip, row.cells[width:]))) or (width, size) == (1, 0):
                if doubtful and any(map(str.strip, row.cells)):
                    raise _ragged(doubtful, width)
                lines.append(row.line)
                last = row.cells[0] if size else ""
                yield row.cells if size == width else [*row.cells, *[""] * (width - size)][:width]
            elif row.is_comment or (size == 1 and not read_numeral(tidy(row.cells[0]))):
                if not row.is_comment and not after_gap and not doubtful:
                    # A footer, if no data follows and it cannot be the start of a row that was cut off.
                    doubtful = row
                    if not (read_numeral(tidy(last)) or ": " in row.cells[0]):
                        raise _ragged(row, width)
                remarks.append(row.line)
                continue
            elif any(map(str.strip, row.cells)):
                raise _ragged(row, width)
            after_gap = not any(row.cells)

    grid = Grid(string_columns(rows(), width), np.array(lines, dtype=np.int64), "line")
    grid.note_skipped(remarks, "remarks")
    return grid


def _ragged(row: Row, width: int) -> InputError:
    cause = "A cell that holds the separator needs quotes" if len(row.cells) > width else "It may be cut off"
    return InputError(
        f"Line {row.line} has {counted(len(row.cells), 'cell')}, but the table has {width:,} in a row. "
        f"{cause}: correct the line, or pass {option('separator')} or {option('skip_lines')}."
    )


def _names(layout: Layout, head: list[Row]) -> list[str] | None:
    """The header's cells, one for each column of the rows."""
    if layout.header is None:
        return None
    cells, width = list(layout.header.cells), layout.width
    if cells[0].startswith("# "):  # numpy.savetxt
        cells[0] = cells[0][2:]
    elif cells[0] == "#" and len(cells) > width:
        del cells[0]
    body = [row for row in head if row.line > layout.header.line and len(row.cells) == width]
    if not any(map(str.strip, itertools.chain(cells[width:], *(row.cells[len(cells) :] for row in body)))):
        return (cells + [""] * width)[:width]
    starts = [row.cells[0] for row in body]
    row_names = starts[:2] == ["1", "2"] or not any(map(read_numeral, starts))
    if len(cells) == width - 1 and row_names and len(set(starts)) == len(starts) > 1:  # R's write.table
        return ["", *cells]
    raise _ragged(body[0] if body else layout.header, len(cells))


def read(data: bytes, options: ReadOptions) -> Table:
    separator, skip = options.separator, options.skip_lines
    if declared := _DECLARED.match(data[:4096]):
        separator, skip = separator or declared[1].decode(errors="replace"), max(skip, 1)
    separator = separator or _separator(data, skip, options)
    if separator == " ":
        data = _single_spaces(data)
    head = _head(_rows(data, separator, skip))
    layout = find_layout(head, options)
    if layout.first is None:
        grid = Grid(string_columns([], layout.width), np.arange(0), "line")
    else:
        first, width, column_names = layout.first.line, layout.width, _names(layout, head)
        if width == 1 and layout.header:  # then a blank line is a missing cell
            first = layout.header.line + 1
        named = max((at for at, name in enumerate(column_names or [], 1) if name.strip()), default=width)
        regular = _regular(data, separator, first, width) if width > 1 else None
        grid = regular or _irregular(data, separator, first, width, named)
        grid.names = column_names
    word = next((word for word, mark in SEPARATORS.items() if mark == separator), repr(separator))
    return trimmed(grid, layout, dataclasses.replace(options, separator=separator), f"{word}-separated text")
