"""``label_table``: split a table into its label and its features."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..support.errors import InputError
from ..support.wording import quoted
from .columns.kinds import screen
from .columns.labels import choose_label
from .columns.leaks import leak_notes
from .reading.table import Table, as_table, find_columns
from .sample import Sample, labelled_rows
from .schema import Schema

Columns = Sequence[str | int]


def label_table(
    table: Table | pd.DataFrame,
    target: str | int | None = None,
    positive: Any = None,
    drop: Columns = (),
    *,
    numeric: Columns = (),
    categorical: Columns = (),
) -> Sample:
    """Pick the label, leave out the rows without one, and decide what each other column is.

    Args:
        table: What ``read_table`` gave, or any data frame.
        target: The label column. By default it is the last one that is not dropped.
        positive: The positive class. By default it is the one that sorts last. With more than two values,
            all the others form the negative class.
        drop, numeric, categorical: Columns to leave out, or to use as numbers or as categories.

    A column is given by its name or by its position, counting from 1.
    """
    table = as_table(table)
    if table.sparse is not None:
        if drop or categorical or target not in (None, "label", "1", 1):
            raise InputError(
                "In a LIBSVM file the label comes first and every feature is a number, "
                "so --target, --drop and --categorical do not apply."
            )
        return _sparse_sample(table, positive)
    columns = table.frame.columns.tolist()
    dropped = dict.fromkeys(find_columns(drop, columns, "--drop"), "dropped")
    remaining = [name for name in columns if name not in dropped]
    if len(remaining) < 2:
        hint = "Drop fewer columns" if dropped else "If the file has more, pass --separator"
        raise InputError(
            f"A label and a feature are needed, but there is {'one' if remaining else 'no'} column. {hint}."
        )
    name = remaining[-1] if target is None else find_columns(target, columns, "--target")[0]
    if name in dropped:
        raise InputError(f"{quoted(name)} is the label, so it cannot be dropped.")
    label, label_notes = choose_label(table, name, positive, named=target is not None)
    signs = label.signs(table.frame[name])
    rows, unlabelled, notes = labelled_rows(table, signs)
    as_numbers = set(find_columns(numeric, columns, "--numeric"))
    screened = screen(
        _without(table.frame, {name, *dropped}).iloc[rows],
        as_numbers,
        set(find_columns(categorical, columns, "--categorical")) | (set(table.categorical) - as_numbers),
        table.decimal,
    )
    is_positive = signs[rows] > 0
    return Sample(
        screened.frame,
        label.values(is_positive),
        screened.frame.index,
        Schema(
            label, tuple(columns), table.header, table.separator, table.decimal, table.encoding, table.missing
        ),
        table.description,
        (*table.notes, *label_notes, *notes, *screened.notes, *leak_notes(screened.frame, is_positive)),
        {**dropped, **screened.left_out},
        unlabelled,
    )


def _without(frame: pd.DataFrame, unwanted: set[str]) -> pd.DataFrame:
    kept = np.flatnonzero(~frame.columns.isin(unwanted))
    contiguous = len(kept) and kept[-1] - kept[0] == len(kept) - 1  # then a slice, which copies nothing
    return frame.iloc[:, slice(kept[0], kept[-1] + 1) if contiguous else kept]


def _sparse_sample(table: Table, positive: Any) -> Sample:
    label, label_notes = choose_label(table, "label", positive, named=True)
    signs = label.signs(table.frame["label"])
    rows, unlabelled, notes = labelled_rows(table, signs)
    if not table.sparse.nnz:
        raise InputError("The file has labels but no index:value pairs.")
    first = int(table.sparse.indices.min() > 0)
    schema = Schema(label, (), header=False, first_index=first)
    X, y = table.sparse[rows][:, first:], label.values(signs[rows] > 0)
    return Sample(
        X,
        y,
        table.frame.index[rows],
        schema,
        table.description,
        (*table.notes, *label_notes, *notes),
        {},
        unlabelled,
    )
