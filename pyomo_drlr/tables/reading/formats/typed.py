"""Files that declare the types of their columns: Parquet, Feather, JSON lines, Stata, SPSS and SAS."""

from __future__ import annotations

import dataclasses
import io
import json
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.dataset
import pyarrow.feather
import pyarrow.parquet
import pyreadstat

from ....support.errors import InputError
from ....support.wording import option, quoted
from ..assembly import Grid, to_table
from ..cells import written_out
from ..options import FORMATS, ReadOptions, check_bytes, check_size
from ..table import Table

_READSTAT: dict[str, Any] = {
    "stata": pyreadstat.read_dta,
    "spss": pyreadstat.read_sav,
    "sas": pyreadstat.read_sas7bdat,
    "xport": pyreadstat.read_xport,
}


def _parts(folder: Path) -> Any:
    """A folder of Parquet parts. Columns from names like year=2024 go first, so that none is the label."""
    found = pyarrow.dataset.dataset(folder, partitioning="hive") if any(folder.rglob("*.parq*")) else None
    if found is None or (folder / "_delta_log").exists():  # a Delta table keeps its deleted rows in its parts
        raise InputError("Cannot read a folder, unless it holds plain Parquet parts. Give a file.")
    check_bytes(sum(Path(file).stat().st_size for file in found.files))
    schemas = [part.physical_schema for part in found.get_fragments()]
    schema = pa.unify_schemas(schemas, promote_options="permissive")
    keys = [field for field in found.schema if field.name not in schema.names]
    check_size(found.count_rows(), len(keys) + len(schema))
    schema = pa.schema([*keys, *schema], schema.metadata)
    return pyarrow.dataset.dataset(folder, schema, partitioning="hive").to_table()


def _statistical(data: bytes, kind: str, notes: list[str]) -> Any:
    """A Stata, SPSS or SAS file. Numbers that all have value labels are those labels."""
    about = _READSTAT[kind](io.BytesIO(data), metadataonly=True)[1]
    check_size(about.number_rows or 0, about.number_columns)
    frame = _READSTAT[kind](io.BytesIO(data))[0]
    for name, labels in about.variable_value_labels.items():
        labelled = frame[name].isin(labels)
        if (labelled | frame[name].isna()).all():
            frame[name] = frame[name].map(labels)
        elif labelled.any():
            code = frame[name][labelled].max()
            notes.append(
                f"Only some values of {quoted(name)} have labels, so {quoted(labels[code])} stays "
                f"{written_out(code)}. If it means no value, pass {option('missing', written_out(code))}."
            )
    return pa.Table.from_pandas(frame, preserve_index=False)


def _load(data: bytes | Path, kind: str, notes: list[str]) -> Any:
    if isinstance(data, Path):
        return _parts(data)
    if kind == "parquet":
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(data))
        check_size(file.metadata.num_rows, file.metadata.num_columns)
        return file.read()
    if kind == "feather":
        return pyarrow.feather.read_table(pa.BufferReader(data))
    if kind == "jsonl":
        # Arrow's own reader refuses the NaN that Python writes. The fullest record orders the columns.
        records = json.loads(b"[%s]" % b",\n".join(line for line in data.splitlines() if line.strip()))
        rows = pa.array([dict.fromkeys(max(records, key=len)), *records], from_pandas=True)
        return pa.Table.from_struct_array(rows[1:]).flatten()
    return _statistical(data, kind, notes)


def _column(table: Any, position: int, about: dict[str, str]) -> Any:
    """A column as a ``Grid`` holds it. ``about`` is what pandas has recorded of it."""
    column, kind = table.column(position), table.field(position).type
    if about.get("numpy_type", "").startswith("period"):  # counts of months or days that only pandas can read
        return pa.array(table.select([position]).to_pandas().reset_index()[about["name"]].dt.start_time).cast(
            "str"
        )
    if pa.types.is_duration(kind):
        return pa.array(column.to_numpy() / np.timedelta64(1, "s"), from_pandas=True)
    numeric = pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
    if numeric and about.get("pandas_type") != "categorical":
        return column
    if pa.types.is_temporal(kind) or pa.types.is_null(kind):
        return column.cast("str")
    if kind not in (pa.string(), pa.large_string()):  # categories, booleans, lists and bytes
        cells = column.to_pylist()
        cells = [cell.decode(errors="backslashreplace") if type(cell) is bytes else cell for cell in cells]
        column = pa.array(map(written_out, cells), pa.large_string())
    return column.dictionary_encode()


def read(data: bytes | Path, options: ReadOptions) -> Table:
    kind, notes = options.format or "parquet", list[str]()
    try:
        table = _load(data, kind, notes)
        table.validate(full=True)
        about, given = table.schema.pandas_metadata or {}, table.column_names
        index = about.get("index_columns", [])
        recorded = {column["field_name"]: column for column in about.get("columns", [])}
        # pandas stores its index last, where it would be taken for the label.
        order = sorted(range(len(given)), key=lambda position: given[position] not in index)
        order = [position for position in order if not given[position].startswith("__index_level_")]
        columns = [_column(table, at, recorded.get(given[at], {})) for at in order]
    except (InputError, MemoryError):
        raise
    except Exception as error:  # each library has exceptions of its own
        reason = str(error).partition("\n")[0]
        raise InputError(
            f"The {FORMATS[kind]} file cannot be read ({reason}). It may be cut off: export it again."
        ) from None
    grid = Grid(columns, np.arange(1, table.num_rows + 1), "row", [given[at] for at in order], notes)
    grid.indexed = bool(order) and [given[order[0]]] == index
    result = to_table(grid, options, FORMATS[kind])
    ticks = {
        name: float(np.timedelta64(1, "s") / np.timedelta64(1, table.field(at).type.unit))
        for name, at in zip(result.frame.columns, order, strict=True)
        if pa.types.is_duration(table.field(at).type)
    }
    return dataclasses.replace(result, ticks=ticks)
