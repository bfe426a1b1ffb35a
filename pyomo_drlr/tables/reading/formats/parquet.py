"""Parquet files."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from ....support.errors import InputError
from ..assembly import Grid, to_table
from ..cells import as_text
from ..options import ReadOptions, check_size
from ..source import Data
from ..table import Table


def _cells(column: Any) -> Any:
    kind = column.type
    if pa.types.is_dictionary(kind):
        return _cells(column.cast(kind.value_type))
    if pa.types.is_integer(kind) or pa.types.is_floating(kind):
        return column.cast(pa.float64(), safe=False)
    if pa.types.is_decimal(kind):
        return column.cast(pa.large_string()).cast(pa.float64())  # a direct cast does not round correctly
    if pa.types.is_boolean(kind):
        return pc.if_else(column, "True", "False")
    try:
        return column.cast(pa.large_string())
    except pa.ArrowException:  # lists, structures and bytes
        return pa.array(map(as_text, column.to_pylist()), pa.large_string())


def read(data: Data, options: ReadOptions) -> Table:
    try:
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(pa.py_buffer(data)))
        check_size(file.metadata.num_rows, file.metadata.num_columns)
        table = file.read()
        table.validate(full=True)
        index = (table.schema.pandas_metadata or {}).get("index_columns", [])
        # pandas stores its index last, where it would be taken for the label.
        found = sorted(
            zip(table.column_names, table.columns, strict=True), key=lambda pair: pair[0] not in index
        )
    except (InputError, MemoryError):
        raise
    except (pa.ArrowException, OSError, ValueError) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"The Parquet file is damaged or cut off ({reason}). Get a fresh copy.") from None
    kept = [(name, column) for name, column in found if not name.startswith("__index_level_")]
    lines = np.arange(1, table.num_rows + 1)
    return to_table(
        Grid([_cells(column) for _, column in kept], lines, "row", [name for name, _ in kept]),
        options,
        "Parquet",
    )
