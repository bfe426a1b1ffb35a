"""``label_table``: split a table into its label and its features."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..support.errors import InputError
from ..support.wording import names, option, place, quoted
from .columns import ids
from .columns.extreme import find_limits
from .columns.kinds import FREE_TEXT, screen
from .columns.labels import choose_label
from .columns.leaks import leak_notes
from .reading.table import Table, as_table, find_columns
from .reading.text import Codes
from .sample import Sample, labelled_rows, row_weights
from .schema import Schema, require_values

Columns = Sequence[str | int]


def label_table(
    table: Table | pd.DataFrame,
    target: str | int | None = None,
    positive: Any = None,
    drop: Columns = (),
    *,
    numeric: Columns = (),
    categorical: Columns = (),
    weights: str | int | None = None,
    groups: str | int | None = None,
) -> Sample:
    """Pick the label, leave out the rows without one, and decide what each other column is.

    Args:
        table: What ``read_table`` gave, or any data frame.
        target: The label column. By default it is the last one that is not dropped.
        positive: The positive class, against all other values. By default it is the last of two in order,
            and more than two values are each a class.
        drop, numeric, categorical: Columns to leave out, or to use as numbers or as categories. A label
            that is called categorical may have rare classes, or look like an amount.
        weights: A column of row weights. It is no feature.
        groups: A column whose equal values mark rows that belong together. It is no feature. By default an
            id with a few rows for each value, like a patient's, groups the rows.

    A column is given by its name or by its position, counting from 1.
    """
    table = as_table(table)
    if table.sparse is not None:
        declared = list(categorical) in (["label"], ["1"], [1])
        by_column = drop or (categorical and not declared) or (weights, groups) != (None, None)
        if by_column or target not in (None, "label", "1", 1):
            options = ", ".join(map(option, ("target", "drop", "categorical", "weights", "groups")))
            raise InputError(
                f"In a LIBSVM file the label comes first and every feature is a number, "
                f"so none of {options} applies."
            )
        return _sparse_sample(table, positive, declared)
    columns = table.frame.columns.tolist()

    def find(keyword: str, given: Any) -> list[str]:
        return [] if given is None else find_columns(given, columns, option(keyword))

    weight_column, group_column = (
        next(iter(find(*role)), None) for role in (("weights", weights), ("groups", groups))
    )
    set_aside = dict.fromkeys(find("drop", drop), "dropped")
    set_aside |= {
        name: role
        for name, role in ((weight_column, "weights"), (group_column, "groups"))
        if name is not None
    }
    name = _label_column(columns, find("target", target), set_aside)
    require_values(table, [name])
    set_aside = {**table.unusable, **set_aside}
    as_numbers = set(find("numeric", numeric))
    as_categories = set(find("categorical", categorical))
    label, label_notes = choose_label(table, name, positive, target is not None, name in as_categories)
    codes = label.codes(table.frame[name])
    rows, unlabelled, notes = labelled_rows(table, codes)
    frame, codes = table.frame.iloc[rows], codes[rows]

    screened = screen(
        frame.drop(columns=[name, *set_aside]),
        as_numbers,
        as_categories,
        table.decimal,
        table.declared,
        table.row_names,
    )
    left_out = {**set_aside, **screened.left_out}
    row_weight = None if weight_column is None else row_weights(frame[weight_column])
    if row_weight is not None and not (totals := np.bincount(codes, row_weight)).all():
        raise InputError(
            f"The weights in {quoted(weight_column)} are 0 for a whole class, "
            f"{quoted(label.spellings[totals.argmin()])}. Each class needs some weight."
        )
    row_group, group_notes = _groups(frame, group_column, left_out)
    reading = table.header, table.separator, table.decimal, table.encoding, table.missing
    return Sample(
        screened.frame,
        label.values(codes),
        frame.index,
        Schema(label, tuple(columns), *reading, weights=weight_column),
        table.description,
        (
            *table.notes,
            *label_notes,
            *notes,
            *screened.notes,
            *group_notes,
            *leak_notes(screened.frame, codes),
        ),
        left_out,
        unlabelled,
        row_weight,
        row_group,
        find_limits(screened.frame, as_numbers),
    )


def _label_column(columns: list[str], target: list[str], set_aside: Mapping[str, str]) -> str:
    remaining = [name for name in columns if name not in set_aside]
    if len(remaining) < 2:
        hint = "Drop fewer columns" if set_aside else f"If the file has more, pass {option('separator')}"
        raise InputError(
            f"A label and a feature are needed, but there is {'one' if remaining else 'no'} column. {hint}."
        )
    name = target[0] if target else remaining[-1]
    if name in set_aside:
        role = "dropped" if set_aside[name] == "dropped" else f"the {set_aside[name]}"
        raise InputError(f"{quoted(name)} is the label, so it cannot be {role}.")
    return name


def _groups(
    frame: pd.DataFrame, column: str | None, left_out: Mapping[str, str]
) -> tuple[Codes | None, list[str]]:
    """Each row's group, from the given column or else from the ids that repeat, and a note on the latter."""
    if column is not None:
        codes = ids.group_codes(frame[column])
        if codes.min() < 0:
            raise InputError(
                f"The group in {quoted(column)} at {place(frame.index, int(codes.argmin()))} is missing. "
                "Give each row a group."
            )
        return codes, []
    unused = [
        name for name in frame.columns.tolist() if left_out.get(name) in (ids.IDS, FREE_TEXT, "dropped")
    ]
    found, groups = ids.groups_of_ids(frame, unused)
    if groups is None:
        return None, []
    return groups, [
        f"Rows with the same {names(found)} stay in one fold ({groups.max() + 1:,} groups). "
        f"{option('groups')} names another column to group by."
    ]


def _sparse_sample(table: Table, positive: Any, declared: bool) -> Sample:
    label, label_notes = choose_label(table, "label", positive, named=True, declared=declared)
    codes = label.codes(table.frame["label"])
    rows, unlabelled, notes = labelled_rows(table, codes)
    if not table.sparse.nnz:
        raise InputError("The file has labels but no index:value pairs.")
    first = int(table.sparse.indices.min() > 0)
    schema = Schema(label, (), header=False, first_index=first)
    X, y = table.sparse[rows][:, first:], label.values(codes[rows])
    notes = [*table.notes, *label_notes, *notes]
    return Sample(X, y, table.frame.index[rows], schema, table.description, tuple(notes), {}, unlabelled)
