"""From columns of cells, whatever format they came from, to a ``Table``."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from ...support.errors import InputError
from ...support.wording import listed, names, option
from .cells import distinct_names, tidy, written_out
from .conversion import Converter, is_text
from .options import ReadOptions, check_size
from .table import Table, default_name, find_columns
from .text import CellError

_BATCH_CELLS = 2_000_000


@dataclass
class Grid:
    """Arrow columns, and the line or row of the file that each of their rows is on.

    A column of strings has yet to be read. One of numbers, or a dictionary of strings, has a declared type.
    """

    columns: list[Any]
    lines: NDArray[np.int64]
    unit: str
    names: Sequence[str] | None = None
    notes: list[str] = field(default_factory=list)
    margins: frozenset[int] = frozenset()  # the positions of columns that are no part of the table
    indexed: bool = False  # whether the first column is a pandas index
    blank: Sequence[int] = ()
    stored: Mapping[int, Sequence[Any]] | None = None  # by line, a sheet's cells before they became text

    def verbatim(self, position: int) -> list[str]:
        if self.stored is None:
            return list(map(written_out, self.columns[position].to_pylist()))
        return [written_out(self.stored[line][position]) for line in self.lines.tolist()]

    def cell(self, row: int, position: int) -> str:
        return tidy(written_out(self.columns[position][row].as_py()))

    def note_skipped(self, lines: Sequence[int], what: str, part: str = "") -> None:
        if len(lines):
            self.notes.append(f"Skipped {part}{self.unit}{'s' * (len(lines) > 1)} {listed(lines)}: {what}.")


def string_columns(rows: Iterable[Sequence[str]], width: int) -> list[Any]:
    """Rows of equal length as Arrow columns, in batches so that few Python strings are alive at once."""
    check_size(0, width)
    cells, batches = itertools.chain.from_iterable(rows), [pa.array([], pa.large_string())]
    while batch := list(itertools.islice(cells, _BATCH_CELLS)):
        batches.append(pa.array(batch, pa.large_string()))
        check_size(sum(map(len, batches)) // width, width)
    flat = pa.concat_arrays(batches)
    return [flat.take(np.arange(j, len(flat), width)) for j in range(width)]


def _spellings(grid: Grid, position: int, values: NDArray[np.float64]) -> list[str]:
    """The text of the first value and of the first other one: a label's two classes."""
    first = int(np.isnan(values).argmin())
    other = int(((values < values[first]) | (values > values[first])).argmax())
    return [grid.cell(first, position), grid.cell(other, position)]


def _could_name_rows(column: pd.Series) -> bool:
    """False for measurements or a few categories that merely lack a name. Stacked tables repeat names."""
    fractional = column.dtype.kind == "f" and (column > np.floor(column)).any()
    return not fractional and 4 * column.nunique() > len(column)


def to_table(grid: Grid, options: ReadOptions, description: str) -> Table:
    if not len(grid.lines) or len(grid.margins) == len(grid.columns):
        hint = f" If its only row is data, pass {option('header', False)}." * (
            options.format in ("csv", "excel")
        )
        raise InputError(f"The table has no rows of data.{hint}")
    check_size(len(grid.lines), len(grid.columns))
    given = [tidy(name) for name in grid.names or [""] * len(grid.columns)]
    labels = distinct_names(name or default_name(position) for position, name in enumerate(given))
    if renamed := [label for label, name in zip(labels, given, strict=True) if name not in ("", label)]:
        grid.notes.append(f"Column names that repeat were numbered: {names(renamed)}.")
    place = {label: position for position, label in enumerate(labels) if position not in grid.margins}
    declared = frozenset(label for label, at in place.items() if not is_text(grid.columns[at]))
    kept = find_columns(options.keep, list(place), option("keep"))
    verbatim = {label: grid.verbatim(place[label]) for label in kept}

    converter = Converter([grid.columns[at] for at in place.values()], options, grid.notes)
    index = pd.Index(grid.lines, name=grid.unit)
    converted, spellings = {}, {}
    for label, position in place.items():
        try:
            cells = converted[label] = converter.convert(grid.columns[position], label)
        except CellError as error:
            raise error.at(index, label) from None
        if isinstance(cells, np.ndarray):
            spellings[label] = _spellings(grid, position, cells)
        grid.columns[position] = None  # frees the text
    frame = pd.DataFrame(converted, index=index)

    first, *others = (given[position] for position in place.values())
    marked = first in ("", "Unnamed: 0") and any(others) and _could_name_rows(frame.iloc[:, 0])
    return Table(
        frame,
        description + ", decimal commas" * converter.comma,
        tuple(grid.notes),
        header=grid.names is not None,
        separator=options.separator,
        decimal=converter.decimal or converter.likely,
        missing=tuple(options.missing),
        spellings=spellings,
        blank=grid.blank,
        declared=declared,
        row_names=frame.columns[0] if marked or (grid.indexed and frame.iloc[:, 0].is_unique) else None,
        verbatim=verbatim,
    )
