"""What a training file looked like, and how a later file is matched to it."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..support.errors import InputError
from ..support.files import StrPath
from ..support.wording import counted, names, quoted
from .columns.labels import Label
from .columns.values import chosen, holds_numbers
from .encoding.mapping import Encoding
from .reading.cells import find_levels, missing_codes, missing_markers
from .reading.dispatch import read_table
from .reading.numerals import read_numeral
from .reading.options import Known, ReadOptions
from .reading.table import Table, as_table, match_names, name_key
from .reading.text import Text


@dataclass(frozen=True)
class Schema:
    """The training file's label, all of its columns in order, and the conventions that it was read with.

    A LIBSVM file has no ``columns``, and ``first_index`` is the index, 0 or 1, of its first feature.
    ``weights`` is the column of row weights, if there was one. With ``in_ticks``, as in every model from a
    file in format 1, a duration is a count of the unit that it is stored in, not of seconds.
    """

    label: Label
    columns: tuple[str, ...]
    header: bool = True
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    missing: tuple[str, ...] = ()
    first_index: int | None = None
    weights: str | None = None
    in_ticks: bool = False

    def read(self, source: StrPath | Table | pd.DataFrame, encoding: Encoding, /, **options: Any) -> Table:
        """A later table, with its columns named as in the training file."""
        if not isinstance(source, str | os.PathLike):
            table = as_table(source)
            if not set(self.missing) <= set(table.missing):
                table = dataclasses.replace(table, frame=self.masked(table.frame), missing=self.missing)
        else:
            missing = (*self.missing, *ReadOptions(**options).missing)
            table = read_table(source, **{**options, "missing": missing, "known": self._known(encoding)})
        if self.in_ticks:
            table = dataclasses.replace(table, frame=self.durations(table.frame, table.ticks), ticks={})
        if table.sparse is not None:
            return self._align_sparse(table, encoding)
        if self.first_index is None and not (table.header and self.header):
            return self._by_position(table, encoding)
        return table

    def durations(self, frame: pd.DataFrame, ticks: Mapping[str, float]) -> pd.DataFrame:
        """The frame with its durations in the model's unit. ``ticks`` is as in a ``Table``."""
        if self.in_ticks:
            frame = frame.copy()
            for name, per_second in ticks.items():
                frame[name] = (frame[name] * per_second).round()
            for key, column in frame.select_dtypes("timedelta").items():
                frame[key] = column.to_numpy() / np.timedelta64(1, column.dt.unit)
        return frame

    def masked(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The frame without the cells that the training file's own markers call missing."""
        if not self.missing:
            return frame
        markers, codes = missing_markers(self.missing), missing_codes(self.missing)
        gaps = frame.isin(codes).to_numpy(dtype=bool, copy=True)
        for position, column in chosen(frame, ~holds_numbers(frame)):
            text = Text.of(column)
            gaps[:, position] = text.spread([value.lower() in markers for value in text.values], False)
        return frame.mask(gaps)

    def _known(self, encoding: Encoding) -> Known:
        """What the reader may assume of a later file, which can be too short to show it."""
        words = frozenset(name_key(name) for name in self.columns if not read_numeral(name))
        features = frozenset(map(name_key, encoding.columns if self.header else ()))
        levels = [level for of in encoding.levels.values() for level in of.kept]
        classes = self.label.spellings
        values = frozenset([*classes, *levels])
        by_column = {name_key(name): of.kept + of.pooled for name, of in encoding.levels.items()}
        return Known(
            words - frozenset(map(name_key, values)),
            features,
            values,
            self.separator,
            self.decimal,
            self.encoding,
            by_column | {name_key(self.label.column): classes},
        )

    def _by_position(self, table: Table, encoding: Encoding) -> Table:
        """Name the columns by their order, where either file has no header."""
        frame, features = table.frame, set(encoding.columns)
        if table.header and None not in match_names(encoding.columns, frame.columns.tolist()):
            return table
        while frame.shape[1] > len(self.columns) and frame.iloc[:, -1].isna().all():
            frame = frame.iloc[:, :-1]
        whole = list(self.columns)
        unlabelled = [name for name in whole if name != self.label.column]
        used = [name for name in whole if name == self.label.column or name in features]
        layouts = [whole, unlabelled, list(encoding.columns), used]
        fitting = [layout for layout in layouts if len(layout) == frame.shape[1]]
        if not fitting:
            sizes = " or ".join(map(str, dict.fromkeys(map(len, layouts))))
            raise InputError(
                f"Without names to go by, the table needs {sizes} columns in the order of the training file "
                f"({names(whole)}), but it has {frame.shape[1]}. Add a header or the missing columns."
            )
        layout = fitting[0]
        if fitting == [unlabelled, used] and self._are_labels(frame.iloc[:, used.index(self.label.column)]):
            raise InputError(
                "The table has no header and is one column short, which could be the label or "
                f"{names(set(whole) - set(used))}. Add a header ({names(whole)}), or the missing column."
            )
        note = f"Matched the columns by position, as {names(layout)}."
        notes = table.notes + (note,) * (layout != frame.columns.tolist())
        return dataclasses.replace(table, frame=frame.set_axis(layout, axis=1), notes=notes)

    def _are_labels(self, column: pd.Series) -> bool:
        """Whether a column holds classes only. A few numbers may do so by chance."""
        values = Text.of(column).values
        only_classes = -1 not in find_levels(values, self.label.spellings)
        return only_classes and (len(column) >= 20 or not all(map(read_numeral, values)))

    def _align_sparse(self, table: Table, encoding: Encoding) -> Table:
        if self.first_index is None:
            raise InputError(
                "The model was fitted on a table of columns, but this is a LIBSVM file. "
                "Give the rows in the format of the training file."
            )
        matrix, stop = table.sparse, self.first_index + len(encoding.columns)
        if self.first_index and (matrix.indices == 0).any():
            raise InputError("The file uses index 0, but the training file counts from 1. Write both alike.")
        beyond = int((matrix.indices >= stop).sum())
        matrix = matrix.copy()
        matrix.resize((matrix.shape[0], stop))
        note = f"Ignored {counted(beyond, 'value')} past index {stop - 1:,}, the last in the training file."
        return dataclasses.replace(table, sparse=matrix, notes=table.notes + (note,) * bool(beyond))


def require_values(table: Table, needed: Sequence[str]) -> None:
    """Refuse a table in which a needed column only looks empty, such as one of uncalculated formulas."""
    unusable = list(table.unusable)
    for at in match_names(needed, unusable):
        if at is not None:
            name = unusable[at]
            raise InputError(
                f"Column {quoted(name)} holds {table.unusable[name]}. Save the file with its values."
            )


def features_of(table: Table, encoding: Encoding) -> Any:
    """The encoding's columns of a table that ``Schema.read`` gave."""
    if table.sparse is not None:
        return table.sparse[:, -len(encoding.columns) :]  # without index 0, if the training file had none
    require_values(table, encoding.columns)
    return encoding.select(table.frame)
