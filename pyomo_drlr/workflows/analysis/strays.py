"""Keep the stray cells that the encoder lets through out of a cross-validated fit."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...core.problem import Problem
from ...learning.strays import find_strays
from ...support.wording import listed, number, option, place, quoted
from .rows import Rows


def clip_strays(rows: Rows, problem: Problem) -> tuple[Rows, list[str]]:
    """The rows with each stray cell of their encoded ``problem`` at its nearest ordinary value, and a note.

    The table itself is changed, so that the cell does not set its column's scale when it is encoded again.
    """
    table, names, cells = rows.sample.X, problem.feature_names, []
    is_frame = hasattr(table, "columns")
    # A feature that is not a column of the table is a category's level, which has only two values.
    strays = [s for s in find_strays(problem.X, problem.weights) if not is_frame or names[s.column] in table]
    if not strays:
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
        f"the bounds do not cover such cells. To fit them as they are, give {option('radius')} a number."
    )
    return replace(rows, sample=replace(rows.sample, X=table)), [note]
