"""The training and test rows of an analysis: read, labelled and encoded, with their weights and groups."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import Any

from ...core.arrays import Vector
from ...core.problem import Problem
from ...tables.encoding.mapping import Encoding
from ...tables.encoding.profile import Profile
from ...tables.labelling import label_table
from ...tables.reading.dispatch import read_table
from ...tables.sample import Sample, read_sample
from .settings import Settings


@dataclass(frozen=True, eq=False)
class Rows:
    """A sample that can be turned into a problem."""

    sample: Sample

    @property
    def weights(self) -> Vector | None:
        return self.sample.weights

    @property
    def groups(self) -> Any:
        return self.sample.groups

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


def training_rows(data: Any, settings: Settings) -> Rows:
    table = read_table(data, **settings.read) if isinstance(data, str | os.PathLike) else data
    roles = ("target", "positive", "drop", "numeric", "categorical", "weights", "groups")
    return Rows(label_table(table, **{name: getattr(settings, name) for name in roles}))


def held_out_rows(data: Any, training: Rows, encoding: Encoding, settings: Settings) -> Rows:
    schema = training.sample.schema
    table = schema.read(data, encoding, **settings.read)
    return Rows(read_sample(table, schema, encoding, Profile.of(training.sample.X, encoding)))
