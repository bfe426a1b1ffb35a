"""Keep the stray cells that the encoder lets through out of a cross-validated fit."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...core.problem import Problem
from ...learning.strays import find_strays
from ...support.wording import listed, number, option, place, quoted
from ...tables.reading.table import match_names
from .rows import Rows


def clip_strays(rows: Rows, problem: Problem, numeric: Sequence[str | int]) -> tuple[Rows, list[str]]:
    """The rows with each stray cell of their encoded ``problem`` at its nearest ordinary value, and a note.

    The table itself is changed, so that the cell does not set its column's scale when it is encoded again.
    Columns declared ``numeric`` keep their values. A position in the file cannot be traced, and spares all.
    """
    table, names, cells = rows.sample.X, problem.feature_names, []
    is_frame = hasattr(table, "columns")
    # A feature that is not a column of the table is a category's level, which has only two values.
    strays = [s for s in find_strays(problem.X, problem.weights) if not is_frame or names[s.column] in table]
    spared = match_names(map(str, [numeric] if isinstance(numeric, str | int) else numeric), names)
    strays = [stray for stray in strays if stray.column not in spared]
    if not strays or None in spared:
        return rows, []
    table = table.copy()
    values = table.iat if is_frame else table
    for stray in strays:
        column = table.columns.get_loc(names[stray.column]) if is_frame else stray.column
        encoded = problem.X[:, [stray.column]]
        nearest = int(np.argmax((encoded.toarray() if problem.is_sparse else encoded) == stray.nearest))
        where = f"{quoted(names[stray.column])} at {place(rows.sample.lines, stray.row)}"
        cells.append(f"{number(values[stray.row, column], 6)} in {where}")
        values[stray.row, column] = values[nearest, column]
    note = (
        f"Far from the rest of their column: {listed(cells)}. Each is fitted as the nearest other value, and "
        f"the bounds do not cover such cells. {option('numeric')} keeps a column's values."
    )
    return replace(rows, sample=replace(rows.sample, X=table)), [note]
