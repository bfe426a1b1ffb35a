"""The fast path for delimited text in which every row is one line with the same number of cells.

The place of each row is known beforehand, so threads parse pieces that fit the cache, and write their numbers
straight into the table's memory.
"""

from __future__ import annotations

import csv
import itertools
from collections.abc import Collection
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from ..assembly import Grid
from ..cells import MISSING
from ..options import check_size
from ..source import Data, lines_of
from ..threads import in_threads

PIECE_BYTES = 2**21
_NULLS = sorted({" ", "NaN", *MISSING, *map(str.upper, MISSING)})


class _Lines:
    """The lines that are not empty, from line ``first`` on: their numbers, and where they start and end."""

    def __init__(self, data: Data, first: int) -> None:
        offset = sum(map(len, itertools.islice(lines_of(data), first - 1)))
        codes = np.frombuffer(data, np.uint8)
        pieces = range(offset, len(data), 2**18)
        breaks = [np.flatnonzero(codes[at : at + 2**18] == ord("\n")) + at for at in pieces]
        edges = np.concatenate([[offset - 1], *breaks, [len(data)]])
        filled = np.flatnonzero(np.diff(edges) > 1)
        self.data, self.numbers = data, filled + first
        self.starts, self.ends = edges[filled] + 1, edges[filled + 1]

    def text(self, position: int) -> str:
        return self.data[self.starts[position] : self.ends[position]].decode()

    def pieces(self, size: int) -> list[tuple[int, int]]:
        cuts = np.searchsorted(self.starts, np.arange(self.starts[0], self.ends[-1], size))
        return list(itertools.pairwise(np.unique([*cuts, len(self.starts)]).tolist()))


def _parse(lines: _Lines, separator: str, width: int, numeric: Collection[int]) -> Grid | None:
    labels = [str(position) for position in range(width)]
    kinds = {label: pa.float64() if j in numeric else pa.string() for j, label in enumerate(labels)}
    parsing = pyarrow.csv.ParseOptions(delimiter=separator)
    converting = pyarrow.csv.ConvertOptions(column_types=kinds, null_values=_NULLS, check_utf8=False)
    block, buffer = np.empty((width, len(lines.numbers))), pa.py_buffer(lines.data)

    def parse(piece: tuple[int, int]) -> list[Any]:
        start, stop = piece
        text = buffer[int(lines.starts[start]) : int(lines.ends[stop - 1])]
        reading = pyarrow.csv.ReadOptions(column_names=labels, use_threads=False, block_size=len(text) + 1)
        table = pyarrow.csv.read_csv(pa.BufferReader(text), reading, parsing, converting)
        if table.num_rows != stop - start or lines.text(stop - 1).count('"') % 2:
            raise pa.ArrowInvalid("a cell spans lines")
        columns = table.columns
        for j in numeric:
            block[j, start:stop], columns[j] = columns[j].to_numpy(), None
        return columns

    pieces = lines.pieces(max(PIECE_BYTES, PIECE_BYTES // 500 * width))
    try:
        parts = list(in_threads(parse, pieces, len(lines.numbers)))
    except pa.ArrowInvalid:
        return None
    columns = [
        pa.array(block[j]) if j in numeric else pa.chunked_array([c for part in chunks for c in part.chunks])
        for j, chunks in enumerate(zip(*parts, strict=True))
    ]

    def written(line: int) -> list[str]:
        return next(csv.reader([lines.text(int(np.searchsorted(lines.numbers, line)))], delimiter=separator))

    return Grid(columns, lines.numbers, "line", block=block, written=written if numeric else None)


def read(data: Data, separator: str, first: int, width: int, numeric: Collection[int]) -> Grid | None:
    """The rows from line ``first`` on, or None. The ``numeric`` columns should hold plain numbers."""
    lines = _Lines(data, first)
    check_size(len(lines.numbers), width)
    longest = int((lines.ends - lines.starts).max())
    # Only text tells an empty last row, which is no data, from one that says NA.
    if numeric and longest < csv.field_size_limit() and any(map(str.isdigit, lines.text(-1))):
        grid = _parse(lines, separator, width, numeric)
        if grid is not None:
            return grid
    return _parse(lines, separator, width, ())
