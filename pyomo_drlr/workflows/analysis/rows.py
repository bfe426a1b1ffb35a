"""The training and test rows of an analysis: read, labelled and encoded, with their weights and groups."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ...core.arrays import Vector
from ...core.problem import Problem
from ...support.errors import InputError
from ...support.wording import place, quoted
from ...tables.columns.values import Text, numbers
from ...tables.encoding.mapping import Encoding
from ...tables.labelling import label_table
from ...tables.reading.cells import level_key
from ...tables.reading.dispatch import read_table
from ...tables.reading.table import Table, as_table, find_columns, match_names
from ...tables.sample import Sample, read_sample
from .settings import Settings


@dataclass(frozen=True, eq=False)
class Rows:
    """A sample, with its column of weights and the codes of its groups, if it has them."""

    sample: Sample
    weight_column: str | None = None
    weights: Vector | None = None
    groups: Any = None

    def problem(self, encoding: Encoding, settings: Settings) -> Problem:
        """The encoded rows. Their ball is set later."""
        return Problem(
            encoding.transform(self.sample.X),
            self.sample.y,
            norm=settings.norm,
            fit_intercept=settings.fit_intercept,
            sample_weight=self.weights,
            classes=self.sample.classes,
            feature_names=encoding.feature_names,
        )


def _cells(table: Table, sample: Sample, name: str) -> pd.Series:
    return table.frame[name].loc[sample.lines] if len(sample.lines) < len(table.frame) else table.frame[name]


def column_weights(table: Table, sample: Sample, name: str) -> Vector:
    """The weights of the sample's rows, from a column of the table that it came from."""
    cells = _cells(table, sample, name)
    weights = numbers(cells.to_frame())[:, 0]
    if (bad := ~(np.isfinite(weights) & (weights >= 0))).any():
        raise InputError(
            f"The weight in {quoted(cells.name)} at {place(cells.index, int(bad.argmax()))} is missing, "
            "negative or infinite. Give each row a weight of at least 0."
        )
    return weights


def _groups(cells: pd.Series) -> Any:
    codes = Text.of(cells).merged(level_key).codes
    if codes.min() < 0:
        raise InputError(
            f"The group in {quoted(cells.name)} at {place(cells.index, int(codes.argmin()))} is missing. "
            "Give each row a group."
        )
    return codes


def _table(data: Any) -> Table:
    """A table whose index names each row once, so that weights and groups can be looked up by it."""
    table = as_table(data)
    return table if table.frame.index.is_unique else replace(table, frame=table.frame.reset_index(drop=True))


def training_rows(data: Any, settings: Settings) -> Rows:
    table = read_table(data, **settings.read) if isinstance(data, str | os.PathLike) else _table(data)
    columns = table.frame.columns.tolist()
    roles = {
        role: find_columns(given, columns, f"--{role}")[0]
        for role, given in (("weights", settings.weights), ("groups", settings.groups))
        if given is not None
    }
    drop = [*find_columns(settings.drop, columns, "--drop"), *roles.values()]
    sample = label_table(
        table,
        settings.target,
        settings.positive,
        drop,
        numeric=settings.numeric,
        categorical=settings.categorical,
    )
    sample = replace(sample, left_out={**sample.left_out, **{name: role for role, name in roles.items()}})
    weights = column_weights(table, sample, roles["weights"]) if "weights" in roles else None
    if weights is not None and len(np.unique(sample.y[weights > 0])) < 2:
        raise InputError(
            f"The weights in {quoted(roles['weights'])} are 0 for a whole class. Both are needed."
        )
    groups = _groups(_cells(table, sample, roles["groups"])) if "groups" in roles else None
    return Rows(sample, roles.get("weights"), weights, groups)


def held_out_rows(data: Any, training: Rows, encoding: Encoding, settings: Settings) -> Rows:
    schema = training.sample.schema
    table = schema.read(
        data if isinstance(data, str | os.PathLike) else _table(data), encoding, **settings.read
    )
    sample = read_sample(table, schema, encoding)
    if training.weight_column is None:
        return Rows(sample)
    columns = table.frame.columns.tolist()
    (position,) = match_names([training.weight_column], columns)
    if position is None:
        note = f"There is no column {quoted(training.weight_column)}, so every row counts the same."
        return Rows(replace(sample, notes=(*sample.notes, note)))
    return Rows(sample, columns[position], column_weights(table, sample, columns[position]))
