"""From columns of cells, whatever format they came from, to a ``Table``."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ...support.errors import InputError
from ...support.wording import listed, names
from ..columns.values import CellError, Floats
from .cells import distinct_names, tidy, written_out
from .conversion import PEEK, Converter
from .layout import Layout
from .numerals import read_numeral
from .options import ReadOptions, check_size
from .table import Table, default_name
from .threads import in_threads

_TOTALS = re.compile(r"(?:(?:grand )?totals?|sum|summe|gesamt|(average|mean)) ?:?", re.IGNORECASE)
_BATCH_CELLS = 2_000_000


@dataclass
class Grid:
    """Arrow columns of strings or floats, and the line or row of the file that each of their rows is on.

    If text has been read as floats already, column j of those is ``block[j]``, and ``written`` gives the
    cells of a line as they stand in the file.
    """

    columns: list[Any]
    lines: NDArray[np.int64]
    unit: str
    names: Sequence[str] | None = None
    notes: list[str] = field(default_factory=list)
    categorical: frozenset[int] = frozenset()
    block: Floats | None = None
    written: Callable[[int], list[str]] | None = None

    def cell(self, row: int, position: int) -> str:
        if self.written:
            return tidy(self.written(self.lines[row])[position])
        return tidy(written_out(self.columns[position][row].as_py()))

    def first_cells(self) -> list[str]:
        """How the first rows wrote the cells that have been read as floats already."""
        if not self.written:
            return []
        floats = [pa.types.is_floating(column.type) for column in self.columns]
        return [cell for line in self.lines[:PEEK] for cell in itertools.compress(self.written(line), floats)]

    def keep(self, rows: NDArray[np.bool_]) -> None:
        if not rows.all():
            mask, self.block = pa.array(rows), None
            self.columns, self.lines = [column.filter(mask) for column in self.columns], self.lines[rows]

    def note_skipped(self, lines: Sequence[int], what: str) -> None:
        if len(lines):
            self.notes.append(f"Skipped {self.unit}{'s' * (len(lines) > 1)} {listed(lines)}: {what}.")

    def rows_matching(self, cells: Sequence[str], start: int = 0) -> NDArray[np.intp]:
        """The rows that equal ``cells`` from column ``start`` on. Few rows survive the first column."""
        rows = np.arange(len(self.lines))
        for column, cell in zip(self.columns[start:], cells[start:], strict=True):
            if not len(rows):
                break
            left = column if len(rows) == len(column) else column.take(rows)
            if pa.types.is_floating(left.type):
                rows = rows[np.isnan(left.to_numpy()) & (not cell.strip())]
            else:
                rows = rows[
                    pc.equal(pc.utf8_trim_whitespace(left), cell.strip()).to_numpy(zero_copy_only=False)
                ]
        return rows


def string_columns(rows: Iterable[Sequence[str]], width: int) -> list[Any]:
    """Rows of equal length as Arrow columns, in batches so that few Python strings are alive at once."""
    check_size(0, width)
    batches: list[Any] = []
    cells: list[str] = []
    count = 0
    for count, row in enumerate(rows, 1):
        cells += row
        if len(cells) >= _BATCH_CELLS:
            check_size(count, width)
            batches.append(pa.array(cells, pa.large_string()))
            cells.clear()
    flat = pa.concat_arrays([*batches, pa.array(cells, pa.large_string())])
    return [flat.take(np.arange(j, count * width, width)) for j in range(width)]


def laid_out(grid: Grid, layout: Layout, options: ReadOptions, description: str) -> Table:
    """The table of a text file or a sheet, without the rows that people put around and between the data."""
    grid.note_skipped(layout.skipped, "text above the data")
    empty = [""] * len(grid.columns)
    keep = np.ones(len(grid.lines), dtype=bool)
    if grid.names is not None and not any(map(read_numeral, grid.names)):
        repeats = grid.rows_matching(grid.names)
        titles = np.intersect1d(repeats - 1, grid.rows_matching(empty, start=1)) if len(repeats) else repeats
        repeats = np.union1d(repeats, titles if len(empty) > 2 else repeats)
        grid.note_skipped(grid.lines[repeats].tolist(), "the heading of the table again")
        keep[repeats] = False
    blank = np.zeros_like(keep)
    blank[grid.rows_matching(empty)] = True
    filled = np.flatnonzero(keep & ~blank)
    if len(filled) > 1 and _is_totals(grid, int(filled[-1]), options.known.values):
        grid.note_skipped([int(grid.lines[filled[-1]])], "totals")
        filled = filled[:-1]
    if len(filled):
        end = filled[-1] + 1
        grid.note_skipped(
            grid.lines[end:][blank[end:]].tolist() if len(empty) > 1 else [], "empty, after the data"
        )
        keep[end:] = False
    blank_lines = grid.lines[blank & keep].tolist()
    grid.keep(keep)
    header = f"header on {grid.unit} {layout.header.line}" if layout.header else "no header"
    return to_table(grid, options, f"{description}, {header}", blank_lines)


def _is_totals(grid: Grid, last: int, categories: frozenset[str]) -> bool:
    """Whether the last row starts with a word like "Total" that its column has nowhere else."""
    for position, column in enumerate(grid.columns[:3]):
        if cell := grid.cell(last, position):
            word = _TOTALS.fullmatch(cell)
            if (
                not word
                or cell.casefold() in categories
                or pc.sum(pc.equal(column, column[last])).as_py() > 1
            ):
                return False
            others = [grid.cell(last, other) for other in range(len(grid.columns)) if other != position]
            # "Average" may be a category, so it also takes a gap where the row would have its label.
            return all(map(read_numeral, filter(None, others))) and (not word[1] or "" in others)
    return False


def _spellings(grid: Grid, position: int, values: Floats) -> list[str]:
    """The text of the first value and of the first other one: a label's two classes."""
    if values[0] != values[1 % len(values)] and not math.isnan(values[0] + values[1 % len(values)]):
        return [grid.cell(0, position), grid.cell(1, position)]
    first = int(np.isnan(values).argmin())
    other = int(((values < values[first]) | (values > values[first])).argmax())
    return [grid.cell(first, position), grid.cell(other, position)]


def to_table(grid: Grid, options: ReadOptions, description: str, blank: Sequence[int] = ()) -> Table:
    if not len(grid.lines):
        raise InputError("The table has no rows of data. If its only row is data, pass --no-header.")
    check_size(len(grid.lines), len(grid.columns))
    converter = Converter(grid.columns, options, grid.first_cells())
    index = pd.Index(grid.lines, name=grid.unit)
    given = [tidy(name) for name in grid.names or [""] * len(grid.columns)]
    labels = distinct_names(name or default_name(position) for position, name in enumerate(given))
    if renamed := [label for label, name in zip(labels, given, strict=True) if name not in ("", label)]:
        grid.notes.append(f"Column names that repeat were numbered: {names(renamed)}.")

    def convert(position: int) -> Any:
        read = converter.categories if position in grid.categorical else converter.convert
        try:
            return read(grid.columns[position])
        except CellError as error:
            raise error.at(index, labels[position]) from None

    # The number columns move up to the front of one block, whose unused rows cost no memory. A column is
    # overwritten only after its own turn.
    block = np.empty((len(grid.columns), len(grid.lines))) if grid.block is None else grid.block
    numeric: list[str] = []
    texts, spellings, order = {}, {}, []
    for position, cells in enumerate(in_threads(convert, range(len(labels)), len(index))):
        label, column = labels[position], grid.columns[position]
        if not isinstance(cells, np.ndarray):
            texts[label] = cells
        elif given[position] or not np.isnan(cells[0]) or not _is_padding(column, options):
            block[len(numeric)], spellings[label] = cells, _spellings(grid, position, cells)
            numeric.append(label)
        else:
            continue
        order.append(label)
        grid.columns[position] = None

    frame = pd.DataFrame(block[: len(numeric)].T, index=index, columns=numeric, copy=False)
    if texts:
        frame = pd.concat([frame, pd.DataFrame(texts, index=index, copy=False)], axis=1)[order]
    return Table(
        frame,
        description + ", decimal commas" * converter.comma,
        tuple(grid.notes),
        header=grid.names is not None,
        separator=options.separator,
        decimal=converter.decimal or converter.likely,
        missing=tuple(options.missing),
        spellings=spellings,
        blank=blank,
        categorical=[labels[position] for position in grid.categorical],
        declared=frozenset(labels[position] for position in grid.categorical),
        row_names=labels[0]
        if given[0] in ("", "Unnamed: 0") and labels[0] in order and any(given[1:])
        else None,
    )


def _is_padding(column: Any, options: ReadOptions) -> bool:
    """Whether a column without a name is only a margin. In new rows it may be a feature that is missing."""
    if options.known.values or pa.types.is_floating(column.type):
        return False
    return not pc.any(pc.not_equal(pc.utf8_trim_whitespace(column), "")).as_py()
