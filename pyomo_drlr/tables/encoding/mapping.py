"""A fitted encoding: columns to the matrix of the problem, and coefficients back to the file's units.

It needs no scikit-learn, whose import would take most of the time of ``predict``.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ...support.errors import InputError
from ...support.wording import counted, listed, names, quoted
from ..columns.extreme import Limits
from ..columns.values import checked_ends, chosen, numbers
from ..reading.cells import distinct_names, find_levels
from ..reading.table import as_frame, match_names
from ..reading.text import Codes, Floats, Text

UNSEEN = -1


def is_sparse(X: Any) -> bool:
    return hasattr(X, "tocsr")  # scipy.sparse.issparse, without the import


def as_array(X: Any) -> np.ndarray:
    """An array in which the numbers of a list stay numbers beside its words."""
    return np.asarray(X, dtype=None if hasattr(X, "dtype") else object)


def select_columns(frame: pd.DataFrame, wanted: Sequence[Any]) -> pd.DataFrame:
    """The columns that a model needs, in its order. Names match as ``match_names`` has it."""
    given, needed = list(map(str, frame.columns.tolist())), list(map(str, wanted))
    if given == needed:
        return frame
    found = match_names(needed, distinct_names(given))
    if absent := [name for name, at in zip(needed, found, strict=True) if at is None]:
        raise InputError(
            f"The table lacks {counted(len(absent), 'column')} that the model needs: {names(absent)}. "
            f"Add or rename them; it has {names(given)}."
        )
    return frame.iloc[:, np.array(found)]


@dataclass(frozen=True)
class Levels:
    """The groups of a categorical column: missing cells, each ``kept`` level, and the ``pooled`` ones."""

    kept: tuple[str, ...]
    pooled: tuple[str, ...] = ()
    missing: bool = False

    @property
    def groups(self) -> list[str]:
        return ["(missing)"] * self.missing + list(self.kept) + ["(other)"] * bool(self.pooled)

    @property
    def features(self) -> list[str]:
        """The groups that have a feature. Two groups need one, and it is scaled like any 0/1 number."""
        return self.groups if len(self.groups) > 2 else self.groups[-1:]

    def group_of(self, values: Sequence[str]) -> tuple[list[int], list[bool]]:
        """The group, or UNSEEN, of each value and then of a missing cell, and which values are new."""
        found = find_levels(values, self.kept + self.pooled)
        other = self.missing + len(self.kept) if self.pooled else UNSEEN
        groups = [self.missing + at if 0 <= at < len(self.kept) else other for at in found]
        return [*groups, 0 if self.missing else UNSEEN], [at < 0 for at in found]


@dataclass(frozen=True, eq=False, repr=False)
class Encoding:
    """Feature j is ``(value - center[j]) / scale[j]``, where a missing value is ``fill[j]``.

    A categorical column, one with ``levels``, is features of 0 and 1. A number column is one feature, which
    for a column in ``indicators`` is followed by a 0/1 feature that marks its missing cells. A number outside
    its column's ``limits`` counts as missing. The ``binary`` number columns held only 0 and 1 in training.
    """

    columns: tuple[str, ...]
    levels: Mapping[str, Levels]
    fill: Floats
    center: Floats
    scale: Floats
    sparse: bool = False
    indicators: frozenset[str] = frozenset()
    limits: Limits = field(default_factory=dict)
    binary: frozenset[str] = frozenset()

    def __repr__(self) -> str:
        return f"Encoding({counted(len(self.columns), 'column')} to {counted(len(self.scale), 'feature')})"

    def _features_of(self, name: str) -> list[str]:
        if name in self.levels:
            return [f"{name}={level}" for level in self.levels[name].features]
        return [name, f"{name}=(missing)"] if name in self.indicators else [name]

    @cached_property
    def feature_names(self) -> tuple[str, ...]:
        """A number column's own name, ``column=(missing)``, or ``column=level``."""
        return tuple(distinct_names(feature for name in self.columns for feature in self._features_of(name)))

    @cached_property
    def spans(self) -> dict[str, range]:
        """The positions of each column's features."""
        stops = itertools.accumulate((len(self._features_of(name)) for name in self.columns), initial=0)
        return dict(zip(self.columns, itertools.starmap(range, itertools.pairwise(stops)), strict=True))

    @cached_property
    def one_hot_blocks(self) -> dict[str, range]:
        """The positions of the 0/1 features, by column: a category's levels, or a number's gap indicator.

        A block of several features is one-hot. A block of one is a 0/1 feature, which for a category of
        two levels may be standardised.
        """
        return {
            name: span if name in self.levels else span[1:]
            for name, span in self.spans.items()
            if name in self.levels or name in self.indicators
        }

    @cached_property
    def number_columns(self) -> pd.Index:
        return pd.Index([name for name in self.columns if name not in self.levels], dtype=object)

    @cached_property
    def number_features(self) -> Codes:
        """The position of each number column's own feature."""
        return np.array([self.spans[name][0] for name in self.number_columns], dtype=np.intp)

    @cached_property
    def numeric(self) -> np.ndarray:
        """Which of the columns are numbers."""
        return np.array([name not in self.levels for name in self.columns], dtype=bool)

    def select(self, X: Any) -> Any:
        """The encoding's columns: by name from a data frame, by position from an array or sparse matrix."""
        X = as_frame(X)
        if not isinstance(X, pd.DataFrame):
            X = X if is_sparse(X) else as_array(X)
            if X.ndim != 2 or X.shape[1] != len(self.columns) or (is_sparse(X) and self.levels):
                raise InputError(
                    f"X has shape {X.shape}, but the model takes {counted(len(self.columns), 'column')}: "
                    f"{names(self.columns)}. Pass a data frame to match them by name."
                )
            return X if is_sparse(X) else pd.DataFrame(X, columns=self.columns, copy=False)
        return select_columns(X, self.columns)

    def numbers(self, X: pd.DataFrame, within_limits: bool = True) -> Floats:
        """The number columns of what ``select`` gave, with NaN for the cells that count as missing."""
        block = numbers(X.iloc[:, self.numeric] if self.levels else X)
        if self.limits and within_limits:
            block = block.copy(order="K")
            for name, (low, high) in self.limits.items():
                cells = block[:, self.number_columns.get_loc(name)]
                cells[(cells < low) | (cells > high)] = np.nan
        return block

    def _text(self, position: int, column: pd.Series) -> Text:
        levels = self.levels[self.columns[position]]
        return Text.of(column, known=levels.kept + levels.pooled)

    def groups(self, X: pd.DataFrame) -> Iterator[tuple[str, np.ndarray]]:
        """Each categorical column of what ``select`` gave, with each row's group or UNSEEN."""
        for position, column in chosen(X, ~self.numeric):
            name, text = self.columns[position], self._text(position, column)
            yield name, np.array(self.levels[name].group_of(text.values)[0], dtype=np.int32)[text.codes]

    def transform(self, X: Any) -> Any:
        """The encoded rows: a float64 array, or a CSR array if X is sparse or has very many levels."""
        X = self.select(X)
        if is_sparse(X):
            return self._transform_sparse(X)
        block, at = self.numbers(X), self.number_features
        checked_ends(block, X.iloc[:, self.numeric])
        scaled = np.where(np.isnan(block), self.fill[at], block)
        with np.errstate(over="ignore"):
            scaled -= self.center[at]
            scaled /= self.scale[at]
        if self.sparse:
            import scipy.sparse as sp

            parts, places = [sp.csr_array(scaled)], at.tolist()
            for features, values, groups in self._lookups(X, block):
                parts.append(sp.csr_array(values)[groups])
                places += features
            return sp.csr_array(sp.hstack(parts, format="csr"))[:, np.argsort(places)].sorted_indices()
        matrix = np.empty((len(block), len(self.scale)))
        matrix[:, at] = scaled
        for features, values, groups in self._lookups(X, block):
            matrix[:, features] = values[groups]
        return matrix

    def _lookups(self, X: pd.DataFrame, block: Floats) -> Iterator[tuple[range, Floats, np.ndarray]]:
        """For each block of 0/1 features: its place, its encoded values by group, and each row's group."""
        gaps = (
            (name, np.isnan(block[:, self.number_columns.get_loc(name)]).view(np.int8))
            for name in self.indicators
        )
        for name, groups in itertools.chain(self.groups(X), gaps):
            span = self.one_hot_blocks[name]
            count = len(self.levels[name].groups) if name in self.levels else 2
            values = np.vstack([np.eye(count)[:, -len(span) :], self.fill[span]])  # UNSEEN is last
            yield span, (values - self.center[span]) / self.scale[span], groups

    def _transform_sparse(self, X: Any) -> Any:
        import scipy.sparse as sp

        if self.center.any() or self.indicators or self.limits:
            return self.transform(X.toarray())
        matrix = sp.csr_array(X, dtype=np.float64, copy=True)
        gaps = np.isnan(matrix.data)
        matrix.data[gaps] = self.fill[matrix.indices[gaps]]
        matrix.data /= self.scale[matrix.indices]
        return matrix

    def notes(self, X: Any) -> list[str]:
        """How many of these rows' cells get filled in, and how many hold a category that is new."""
        X = self.select(X)
        if is_sparse(X):
            return []
        gaps = np.zeros(len(self.columns), dtype=np.intp)
        gaps[self.numeric] = np.isnan(self.numbers(X)).sum(axis=0)
        new, total = [], 0
        for position, column in chosen(X, ~self.numeric):
            name, text = self.columns[position], self._text(position, column)
            _, unseen = self.levels[name].group_of(text.values)
            gaps[position] = 0 if self.levels[name].missing else (text.codes < 0).sum()
            if any(unseen):
                total += (count := int(text.counts[unseen].sum()))
                new.append(f"{quoted(name)} ({count:,}, such as {quoted(text.values[unseen.index(True)])})")
        notes = []
        if gaps.any():
            where = [f"{quoted(self.columns[at])} ({gaps[at]:,})" for at in np.flatnonzero(gaps).tolist()]
            cells = counted(int(gaps.sum()), "missing cell")
            notes.append(f"Filled {cells} with the training mean: {listed(where)}.")
        if new:
            cells = counted(total, "cell")
            notes.append(f"Treated {cells} with an unseen category as a rare or average one: {listed(new)}.")
        return notes

    def decode(self, encoded: Any) -> Any:
        """Encoded rows, moved or not, in the file's units. A category stays as its features, from 0 to 1."""
        if not is_sparse(encoded):
            return np.asarray(encoded) * self.scale + self.center
        scaled = encoded.multiply(self.scale).tocsr()
        return scaled.toarray() + self.center if self.center.any() else scaled

    def in_file_units(self, coef: ArrayLike, intercept: Any = 0.0) -> tuple[dict[str, Any], Any]:
        """The coefficients by name, and the intercept, that give the same scores on the file's own values.

        With more than two classes, each of them is a list with a number for each class.
        """
        slopes = np.reshape(coef, (-1, len(self.scale))) / self.scale
        offsets = intercept - np.array([math.fsum(row) for row in (slopes * self.center).tolist()])
        if len(slopes) == 1:
            slopes, offsets = slopes[0], offsets[0]
        return dict(zip(self.feature_names, slopes.T.tolist(), strict=True)), offsets.tolist()

    def coefficient_table(self, coef: ArrayLike, classes: Sequence[Any] | None = None) -> pd.DataFrame:
        """The ``coefficient`` in the file's units, its ``odds_ratio``, and the ``encoded`` one.

        With more than two classes, the index has two levels: the class, and the feature.
        """
        by_class = np.reshape(coef, (-1, len(self.scale)))
        slopes, index = np.ravel(by_class / self.scale), pd.Index(self.feature_names, name="feature")
        if len(by_class) > 1:
            labels = range(len(by_class)) if classes is None else classes
            index = pd.MultiIndex.from_product([labels, index], names=["class", "feature"])
        with np.errstate(over="ignore"):
            columns = {"coefficient": slopes, "odds_ratio": np.exp(slopes), "encoded": np.ravel(coef)}
        return pd.DataFrame(columns, index=index)
