"""The training and test rows of an analysis: read, labelled and encoded, with the rules for their columns."""

from __future__ import annotations

import os
from typing import Any

from ...core.problem import Problem
from ...tables.encoding.mapping import Encoding
from ...tables.encoding.profile import Profile
from ...tables.labelling import label_table
from ...tables.reading.dispatch import read_table
from ...tables.sample import Sample, read_sample
from ..by_column import ColumnRules, column_costs, sign_bounds
from .settings import Settings


def training_rows(data: Any, settings: Settings) -> Sample:
    table = read_table(data, **settings.read) if isinstance(data, str | os.PathLike) else data
    roles = ("target", "positive", "drop", "numeric", "categorical", "weights", "groups")
    return label_table(table, **{name: getattr(settings, name) for name in roles})


def held_out_rows(data: Any, training: Sample, encoding: Encoding, settings: Settings) -> Sample:
    table = training.schema.read(data, encoding, **settings.read)
    return read_sample(table, training.schema, encoding, Profile.of(training.X, encoding))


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
