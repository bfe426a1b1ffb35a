"""How far each column of a table has moved between the training rows and new ones."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from ..learning.drift import Columns, movement
from .encoding.mapping import is_sparse


def drift(X: Any, X_new: Any) -> pd.DataFrame:
    """One row for each column, the furthest moved first."""
    from .encoding.transformer import TableEncoder

    encoding = TableEncoder(limits={}).fit(X).encoding_
    old, new = (encoding.select(rows) for rows in (X, X_new))
    moved = movement(
        *(Columns.of(rows if is_sparse(rows) else encoding.numbers(rows)) for rows in (old, new))
    )
    table = pd.DataFrame(
        {
            "distance": moved.distance,
            "distance_sd": moved.in_spreads(moved.distance),
            "sampling_sd": moved.in_spreads(moved.sampling),
            "drift_sd": moved.in_spreads(moved.drift),
            "drifted": np.greater(moved.drift, 0),
        },
        index=encoding.number_columns.rename("column"),
    )
    return table.sort_values(["drifted", "distance_sd"], ascending=False)
