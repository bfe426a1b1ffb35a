"""A fitted encoding: columns to the matrix of the problem, and coefficients back to the file's units.

It needs no scikit-learn, whose import would take most of the time of ``predict``.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ...core.validation import LARGEST_VALUE
from ...support.errors import InputError
from ...support.wording import counted, listed, names, quoted
from ..columns.values import Codes, Floats, Text, chosen, extremes, numbers
from ..reading.cells import distinct_names, find_levels
from ..reading.table import as_frame, match_names
from ..reading.threads import in_threads

UNSEEN = -1
_SLAB_CELLS = 2**18


def is_sparse(X: Any) -> bool:
    return hasattr(X, "tocsr")  # scipy.sparse.issparse, without the import


def as_array(X: Any) -> np.ndarray:
    """An array in which the numbers of a list stay numbers beside its words."""
    return np.asarray(X, dtype=None if hasattr(X, "dtype") else object)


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

    A number column is one feature. A categorical column, one with ``levels``, is features of 0 and 1.
    """

    columns: tuple[str, ...]
    levels: Mapping[str, Levels]
    fill: Floats
    center: Floats
    scale: Floats
    sparse: bool = False

    def __repr__(self) -> str:
        return f"Encoding({counted(len(self.columns), 'column')} to {counted(len(self.scale), 'feature')})"

    @cached_property
    def feature_names(self) -> tuple[str, ...]:
        """A number column's own name, or ``column=level``."""
        if not self.levels:
            return self.columns
        parts = (
            [f"{name}={level}" for level in self.levels[name].features] if name in self.levels else [name]
            for name in self.columns
        )
        return tuple(distinct_names(feature for part in parts for feature in part))

    @cached_property
    def starts(self) -> Codes:
        """The position of each column's first feature."""
        widths = [len(self.levels[name].features) if name in self.levels else 1 for name in self.columns]
        return np.cumsum([0, *widths[:-1]])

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
        given = tuple(map(str, X.columns.tolist()))
        if given == self.columns:
            return X
        found = match_names(self.columns, distinct_names(given))
        if absent := [name for name, at in zip(self.columns, found, strict=True) if at is None]:
            raise InputError(
                f"The table lacks {counted(len(absent), 'column')} that the model needs: {names(absent)}. "
                f"Add or rename them; it has {names(given)}."
            )
        return X.iloc[:, found]  # type: ignore[index]

    def transform(self, X: Any) -> Any:
        """The encoded rows: a float64 array, or a CSR array if X is sparse or has very many levels."""
        X = self.select(X)
        if is_sparse(X):
            return self._transform_sparse(X)
        measured = X.iloc[:, self.numeric] if self.levels else X
        block, at = numbers(measured), self.starts[self.numeric]
        if not self.sparse:
            return self._dense(block, measured, at, list(self._categories(X)))
        return self._stack_sparse(X, self._scaled(block, measured, at, slice(None)), at)

    def _scaled(self, block: Floats, measured: pd.DataFrame, at: Codes, rows: slice) -> Floats:
        part = block[rows].copy(order="K")
        np.copyto(part, self.fill[at], where=np.isnan(part))
        if max(part.max(initial=0), -part.min(initial=0)) > LARGEST_VALUE:
            extremes(block, measured)  # which names the cell
        with np.errstate(over="ignore"):
            part -= self.center[at]
            part /= self.scale[at]
        return part

    def _dense(self, block: Floats, measured: pd.DataFrame, at: Codes, categories: list[Any]) -> Floats:
        """A slab of rows at a time, so that the steps work in the cache and need no second matrix."""
        matrix = np.empty((len(block), len(self.scale)))
        step = max(_SLAB_CELLS // len(self.scale), 2000 if categories else 16)

        def fill(start: int) -> None:
            rows = slice(start, start + step)
            slab = scaled = self._scaled(block, measured, at, rows)
            if categories:
                slab = np.empty((len(scaled), len(self.scale)), order="F")
                slab[:, at] = scaled
                for span, values, groups in categories:
                    slab[:, span] = values.take(groups[rows], axis=0)
            matrix[rows] = slab

        list(in_threads(fill, range(0, len(matrix), step), len(matrix)))
        return matrix

    def _categories(self, X: pd.DataFrame) -> Any:
        """For each categorical column: its features, their values for each group, and each row's group."""
        for position, column in chosen(X, ~self.numeric):
            levels = self.levels[self.columns[position]]
            width, start = len(levels.features), int(self.starts[position])
            span = slice(start, start + width)
            values = np.vstack([np.eye(len(levels.groups))[:, -width:], self.fill[span]])  # UNSEEN is last
            text = Text.of(column)
            groups = np.array(levels.group_of(text.values)[0], dtype=np.int32)[text.codes]
            yield span, (values - self.center[span]) / self.scale[span], groups

    def _stack_sparse(self, X: pd.DataFrame, scaled: Floats, at: Codes) -> Any:
        import scipy.sparse as sp

        parts, places = [sp.csr_array(scaled)], [at]
        for span, values, groups in self._categories(X):
            parts.append(sp.csr_array(values)[groups])
            places.append(np.arange(span.start, span.stop))
        matrix = sp.csr_array(sp.hstack(parts, format="csr"))
        matrix.indices = np.concatenate(places).astype(matrix.indices.dtype)[matrix.indices]
        matrix.has_sorted_indices = False
        matrix.sort_indices()
        return matrix

    def _transform_sparse(self, X: Any) -> Any:
        import scipy.sparse as sp

        if self.center.any():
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
        gaps[self.numeric] = np.isnan(numbers(X.iloc[:, self.numeric] if self.levels else X)).sum(axis=0)
        new, total = [], 0
        for position, column in chosen(X, ~self.numeric):
            name, text = self.columns[position], Text.of(column)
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

    def in_file_units(self, coef: ArrayLike, intercept: float = 0.0) -> tuple[dict[str, float], float]:
        """The coefficients by name, and the intercept, that give the same scores on the file's own values."""
        slopes = np.ravel(coef) / self.scale
        shift = math.fsum((slopes * self.center).tolist())
        return dict(zip(self.feature_names, slopes.tolist(), strict=True)), float(intercept) - shift

    def coefficient_table(self, coef: ArrayLike) -> pd.DataFrame:
        """The ``coefficient`` in the file's units, its ``odds_ratio``, and the ``encoded`` one."""
        slopes = np.ravel(coef) / self.scale
        with np.errstate(over="ignore"):
            columns = {"coefficient": slopes, "odds_ratio": np.exp(slopes), "encoded": np.ravel(coef)}
        return pd.DataFrame(columns, index=pd.Index(self.feature_names, name="feature"))
