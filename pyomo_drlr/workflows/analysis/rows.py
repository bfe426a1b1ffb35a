"""The training and test rows of an analysis: read, labelled and encoded, with the rules for their columns."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from ...core.problem import Problem
from ...support.errors import InputError
from ...tables.columns.ids import group_codes
from ...tables.encoding.mapping import Encoding
from ...tables.encoding.profile import Profile
from ...tables.labelling import label_table
from ...tables.reading.dispatch import read_table
from ...tables.reading.table import match_names
from ...tables.sample import Sample, notes_on_new_rows, read_sample
from ...tables.schema import features_of
from ..by_column import ColumnRules, column_costs, sign_bounds
from ..predictions import require_two_classes
from ..subjects import labelled
from .settings import Settings


def training_rows(data: Any, settings: Settings) -> Sample:
    table = read_table(data, **settings.read) if isinstance(data, str | os.PathLike) else data
    roles = ("target", "positive", "drop", "numeric", "categorical", "weights", "groups")
    sample = label_table(table, **{name: getattr(settings, name) for name in roles})
    rules = {
        name: getattr(settings, name) or None for name in ("exact_categories", "increasing", "decreasing")
    }
    require_two_classes(
        len(sample.classes), threshold=settings.threshold, error_costs=settings.error_costs, **rules
    )
    return sample


@contextmanager
def errors_in(rows: str) -> Iterator[None]:
    """Says which of the tables an error is about."""
    try:
        yield
    except InputError as error:
        raise InputError(f"In the {rows}: {error}") from None


def held_out_rows(data: Any, training: Sample, encoding: Encoding, settings: Settings) -> Sample:
    """The test rows, with their groups if they have the column that was named for that."""
    table = training.schema.read(data, encoding, **settings.read)
    sample = read_sample(table, training.schema, encoding, Profile.of(training.X, encoding))
    named = [name for name, role in training.left_out.items() if role == "groups"]
    if not named or (position := match_names(named, table.frame.columns.tolist())[0]) is None:
        return sample
    return replace(sample, groups=group_codes(table.frame.iloc[labelled(table, training.schema), position]))


def unlabelled_rows(training: Sample, encoding: Encoding, settings: Settings) -> tuple[Any, list[str]]:
    """The features of the rows to adapt to, and notes on them."""
    table = training.schema.read(settings.adapt_to, encoding, **settings.read)
    X = features_of(table, encoding)
    if not X.shape[0]:
        raise InputError("There are no rows.")
    return X, [*table.notes, *notes_on_new_rows(X, encoding, Profile.of(training.X, encoding))]


def column_rules(sample: Sample, encoding: Encoding, settings: Settings) -> ColumnRules:
    return ColumnRules(
        column_costs(settings.costs, settings.frozen, encoding, sample.schema),
        settings.exact_categories,
        sign_bounds(settings.increasing, settings.decreasing, encoding, sample.schema),
        settings.norm,
    )


def training_problem(sample: Sample, encoder: Any, rules: ColumnRules, settings: Settings) -> Problem:
    """The rows as a fitted ``TableEncoder`` gives them. The radius and kappa are set later."""
    return Problem(
        encoder.encoding_.transform(sample.X),
        sample.y,
        norm=settings.norm,
        fit_intercept=settings.fit_intercept,
        sample_weight=sample.weights,
        classes=sample.classes,
        feature_names=encoder.encoding_.feature_names,
        **(rules.keywords(encoder) if rules else {}),
    )
