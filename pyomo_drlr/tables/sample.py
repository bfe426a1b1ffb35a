"""Labelled rows, ready for the encoder."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..support.errors import InputError
from ..support.wording import counted, listed, names, place, quoted
from .columns.extreme import Limits
from .columns.values import holds_numbers, numbers
from .encoding.mapping import Encoding, is_sparse
from .encoding.profile import Profile
from .reading.table import Table, match_names
from .reading.text import Codes, Floats
from .schema import Schema, features_of

if TYPE_CHECKING:
    from .encoding.transformer import TableEncoder


@dataclass(frozen=True, eq=False, repr=False)
class Sample:
    """The rows of a table that have a label.

    Attributes:
        X: The features in the file's units: a data frame, or a CSR array for LIBSVM.
        y: Each row's class, one of ``classes``.
        lines: Each row's line (or row) in the file, as a pandas index with that name.
        schema: The label, and what is needed to read a later file alike.
        description: The format of the file, in words.
        notes: What was skipped, left out or found suspect.
        left_out: The reason for each column that is not a feature.
        unlabelled: How many rows were left out because they have no label.
        weights: Each row's weight, if the table has a column of them.
        groups: A number for each row, equal for rows that resampling must keep together, if there are such.
        limits: For each number column with extreme cells, the interval that holds its other values.
    """

    X: Any
    y: NDArray[Any]
    lines: pd.Index
    schema: Schema
    description: str
    notes: tuple[str, ...]
    left_out: Mapping[str, str] = field(default_factory=dict)
    unlabelled: int = 0
    weights: Floats | None = None
    groups: Codes | None = None
    limits: Limits = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"Sample({self.summary()})"

    @property
    def classes(self) -> tuple[Any, ...]:
        """The classes in order. Of two, the second is positive."""
        return self.schema.label.classes

    @property
    def class_rows(self) -> list[int]:
        """The number of rows of each class."""
        return [int((self.y == label).sum()) for label in self.classes]

    def encoder(self, scale: str = "standard", fit_intercept: bool = True) -> TableEncoder:
        """An unfitted encoder that keeps these columns' kinds and limits on any subset of the rows."""
        from .encoding.transformer import TableEncoder

        return TableEncoder(
            scale,
            center=fit_intercept,
            infer=False,
            first_index=self.schema.first_index or 0,
            limits=self.limits,
            prefer_sparse=True,
        )

    def to_dict(self) -> dict[str, Any]:
        """What was read, as JSON values."""
        numeric = self.X.shape[1] if is_sparse(self.X) else int(holds_numbers(self.X).sum())
        counts = self.class_rows
        return {
            "format": self.description,
            "rows": len(self.y),
            "unlabelled_rows": self.unlabelled,
            "numeric_columns": numeric,
            "categorical_columns": self.X.shape[1] - numeric,
            "left_out": dict(self.left_out),
            "label": self.schema.label.column,
            **(
                {"positive": self.classes[1], "positive_rows": counts[1]}
                if len(counts) == 2
                else {"positive": None, "positive_rows": None, "class_rows": counts}
            ),
        }

    def summary(self) -> str:
        """What was read, in one line."""
        facts, label = self.to_dict(), self.schema.label
        kinds = {"numeric": facts["numeric_columns"], "categorical": facts["categorical_columns"]}
        columns = [
            f"{count:,} {kind}" for kind, count in {**kinds, "left out": len(self.left_out)}.items() if count
        ]
        if label.positive is None:
            classes = class_sizes(label.spellings, self.class_rows)
        else:
            rows = counted(facts["positive_rows"], "row")
            classes = f"positive class {quoted(label.positive)} ({rows}) against {quoted(label.negative)}"
        return (
            f"{counted(facts['rows'], 'row')} ({self.description}); columns: {', '.join(columns)}; "
            f"label {quoted(label.column)}, {classes}"
        )


def class_sizes(classes: Sequence[Any], rows: Sequence[int], limit: int = 12) -> str:
    sizes = [f"{quoted(label)} ({count:,})" for label, count in zip(classes, rows, strict=True)]
    return f"{len(sizes)} classes: {listed(sizes, limit)}"


def labelled_rows(table: Table, codes: Codes) -> tuple[Any, int, list[str]]:
    """An index of the rows that have a label, how many others hold data, and a note on those."""
    absent = codes < 0
    if not absent.any():
        return slice(None), 0, []
    if absent.all():
        raise InputError("No row has a label. Fill in the label column.")
    lines = table.frame.index[absent & ~table.frame.index.isin(table.blank)]
    where = f"{table.frame.index.name or 'index'} {listed(lines.tolist(), 5)}"
    notes = [f"Left out {counted(len(lines), 'row')} without a label ({where})."] * bool(len(lines))
    return np.flatnonzero(~absent), len(lines), notes


def row_weights(cells: pd.Series) -> Floats:
    weights = numbers(cells.to_frame())[:, 0]
    if (bad := ~(np.isfinite(weights) & (weights >= 0))).any():
        raise InputError(
            f"The weight in {quoted(cells.name)} at {place(cells.index, int(bad.argmax()))} is missing, "
            "negative or infinite. Give each row a weight of at least 0."
        )
    return weights


def later_weights(frame: Any, column: str | None, rows: Any = slice(None)) -> tuple[Floats | None, list[str]]:
    """The weights of later rows, from the column that weighted the training rows, and a note on them."""
    if column is None:
        return None, []
    (position,) = match_names(
        [column], list(map(str, frame.columns)) if isinstance(frame, pd.DataFrame) else []
    )
    if position is None:
        return None, [f"There is no column {quoted(column)} of weights, so every row counts the same."]
    return row_weights(frame.iloc[rows, position]), [f"The rows are weighted by {quoted(column)}."]


def notes_on_new_rows(X: Any, encoding: Encoding, profile: Profile | None) -> list[str]:
    """What gets filled in, which categories are new, and which values lie far from the training rows."""
    return [*encoding.notes(X), *(profile.notes(X, encoding) if profile else ())]


def read_sample(table: Table, schema: Schema, encoding: Encoding, profile: Profile | None) -> Sample:
    """The labelled rows of a table that ``Schema.read`` gave. They may hold one class only."""
    columns = table.frame.columns.tolist()
    features = features_of(table, encoding)
    position = match_names([schema.label.column], columns)[0]
    if position is None:
        raise InputError(
            f"The table lacks the label column {quoted(schema.label.column)}. Add or rename it; "
            f"it has {names(columns)}."
        )
    codes = schema.label.codes(table.frame.iloc[:, position])
    rows, unlabelled, notes = labelled_rows(table, codes)
    X = features[rows] if is_sparse(features) else features.iloc[rows]
    weights, weighting = later_weights(table.frame, schema.weights, rows)
    notes = [*table.notes, *notes, *notes_on_new_rows(X, encoding, profile), *weighting]
    y = schema.label.values(codes[rows])
    return Sample(
        X, y, table.frame.index[rows], schema, table.description, tuple(notes), {}, unlabelled, weights
    )
