"""``TableEncoder``: the scikit-learn transformer that learns an ``Encoding``."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils.validation import check_is_fitted, validate_data

from ...core import validation
from ...support.errors import InputError
from ...support.wording import counted, listed, names, option, quoted
from ..columns.extreme import Limits, describe_extremes, find_limits
from ..columns.kinds import screen
from ..columns.values import checked_ends, chosen, holds_numbers
from ..reading.cells import code_key, distinct_names, level_key
from ..reading.table import as_frame, find_columns
from ..reading.text import Floats, Text
from .mapping import Encoding, Levels, as_array

MAX_LEVELS = 1000
# A gap indicator needs this many missing cells, as many present ones, and this share of the rows.
MIN_GAPS, MIN_GAP_SHARE = 10, 0.001
# A matrix of mostly 0/1 features is sparse past this many cells or, where that is preferred, features.
_DENSE_CELLS, _DENSE_FEATURES = 20_000_000, 100
_SHARE_STEP = 2.0**-20  # multiples of this add up without rounding


def _levels(text: Text, declared: bool) -> Levels:
    """Pool the levels too rare for a coefficient: under 5 rows, or under 2% of a small table."""
    text = text.merged(code_key if declared else level_key)
    counts, least = text.counts, np.clip(len(text.codes) // 50, 1, 5)
    rare: set[int] = set()
    if (counts < least).sum() > 1 or len(counts) > MAX_LEVELS:
        pooling = OneHotEncoder(min_frequency=least, max_categories=MAX_LEVELS)
        rare = set(pooling.fit(text.codes[text.codes >= 0, None]).infrequent_categories_[0].tolist())
    return Levels(
        tuple(value for code, value in enumerate(text.values) if code not in rare),
        tuple(value for code, value in enumerate(text.values) if code in rare),
        bool(len(text.codes) - counts.sum() >= least),
    )


def _moments(block: Any, low: Floats, high: Floats, weights: Floats | None) -> tuple[Floats, Floats]:
    """Each column's mean, and its standard deviation or, for a constant column, its size."""
    size = np.nan_to_num(np.fmax(-low, high))
    mean, spread = np.nan_to_num(low), np.where(size > 0, size, 1.0)
    if len(at := np.flatnonzero(low < high)):
        unit = np.where(size[at] < 1e-100, np.maximum(size[at], 1e-300), 1.0)  # or the squares would vanish
        scaler = StandardScaler(with_mean=False).fit(block[:, at] / unit, sample_weight=weights)
        # Its scale_ is 1 for a column that varies only by rounding; such a column is as good as constant.
        varies = np.sqrt(scaler.var_) == scaler.scale_
        mean[at], spread[at] = scaler.mean_ * unit, np.where(varies, scaler.scale_ * unit, spread[at])
    return mean, np.maximum(spread, 1e-300)


def _container(X: Any) -> Any:
    X = X if isinstance(X, pd.Series) else as_frame(X)  # in a pipeline, a series is a column and not a row
    return X if isinstance(X, pd.DataFrame) or sp.issparse(X) else as_array(X)


class TableEncoder(TransformerMixin, BaseEstimator):
    """Turn a table of numbers, categories and gaps into a matrix.

    Missing numbers get the column's mean and, if they are common, a 0/1 feature that marks them. A cell far
    from all others of its column counts as missing. Categories become features of 0 and 1, with rare levels
    pooled.

    Args:
        scale: "standard" divides numbers and two-valued categories by their standard deviation. "none" leaves
            them as they are.
        center: Whether "standard" also subtracts the mean. Use False for a model without an intercept, where
            centring would bring one in. Sparse input is never centred.
        numeric, categorical, drop: Columns, by name or position from 1, whose kind is not to be inferred.
            The ``numeric`` ones keep their extreme cells.
        infer: Whether to read numbers in text, and to leave out ids, free text and dates. With False, every
            column is used, and its dtype is its kind.
        first_index: Columns without names are called x0, x1, ..., or from x1 on if this is 1.
        limits: By column name, the interval outside which a number counts as missing under "standard". By
            default ``infer`` finds one for each column with extreme cells.
        prefer_sparse: Whether to give a sparse matrix whenever it is faster to fit, not only when it is huge.

    Attributes:
        encoding_: The fitted ``Encoding``, which also maps coefficients back to the table's units.
        columns_: The names of all the columns of the fit, used or not.
        notes_: What was left out or pooled.
    """

    def __init__(
        self,
        scale: str = "standard",
        *,
        center: bool = True,
        numeric: Sequence[str | int] = (),
        categorical: Sequence[str | int] = (),
        drop: Sequence[str | int] = (),
        infer: bool = True,
        first_index: int = 0,
        limits: Limits | None = None,
        prefer_sparse: bool = False,
    ) -> None:
        self.scale = scale
        self.center = center
        self.numeric = numeric
        self.categorical = categorical
        self.drop = drop
        self.infer = infer
        self.first_index = first_index
        self.limits = limits
        self.prefer_sparse = prefer_sparse

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        tags.input_tags.string = tags.input_tags.categorical = True
        return tags

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> TableEncoder:
        """Means and scales are weighted. Whether a level is rare goes by its rows of positive weight."""
        if self.scale not in ("standard", "none"):
            raise InputError(f"scale must be 'standard' or 'none', not {self.scale!r}.")
        X = _container(X)
        named = isinstance(X, pd.DataFrame)
        if X.ndim != 2 or 0 in X.shape:
            raise InputError(
                f"X needs rows and columns, but has {X.shape[1] if X.ndim == 2 else 0} feature(s) "
                f"(shape={X.shape}) while a minimum of 1 is required."
            )
        if any(dtype.kind == "c" for dtype in (X.dtypes.tolist() if named else [X.dtype])):
            raise InputError("Complex data not supported. Give the real and imaginary parts as two columns.")
        self.n_features_in_ = X.shape[1]
        numbered = (f"x{position + self.first_index}" for position in range(X.shape[1]))
        self.columns_ = distinct_names(map(str, X.columns.tolist())) if named else list(numbered)
        self.__dict__.pop("feature_names_in_", None)
        self._named = named
        if named and all(isinstance(name, str) for name in X.columns.tolist()):  # as scikit-learn has it
            self.feature_names_in_ = np.array(self.columns_, dtype=object)
        self.notes_: list[str] = []
        rows: Any = slice(None)
        weights = None
        if sample_weight is not None:
            weights = validation.weights(sample_weight, X.shape[0]) * X.shape[0]
            rows = rows if weights.all() else np.flatnonzero(weights)
            weights = weights[rows]
        if sp.issparse(X):
            self.encoding_ = self._fit_sparse(sp.csr_array(X, dtype=np.float64)[rows], weights)
        else:
            frame = self._features(self._frame(X), named).iloc[rows]
            self.encoding_ = self._fit_frame(frame, self._limits(frame), weights)
        return self

    def _frame(self, X: Any) -> pd.DataFrame:
        if isinstance(X, pd.DataFrame):
            return X.set_axis(self.columns_, axis=1)
        return pd.DataFrame(X, columns=self.columns_, copy=False)

    def _features(self, frame: pd.DataFrame, named: bool) -> pd.DataFrame:
        numeric, categorical, drop = (
            find_columns(getattr(self, keyword), self.columns_, keyword)
            for keyword in ("numeric", "categorical", "drop")
        )
        frame = frame.drop(columns=drop) if drop else frame
        if not self.infer and not numeric and not categorical:
            return frame
        typed = holds_numbers(frame)
        if not self.infer or not named:  # the numbers of a bare array are never taken for ids
            numeric += frame.columns[typed].difference(categorical).tolist()
        if not self.infer:
            categorical += frame.columns[~typed].difference(numeric).tolist()
        screened = screen(frame, set(numeric), set(categorical))
        self.notes_ += screened.notes
        return screened.frame

    def _limits(self, frame: pd.DataFrame) -> Limits:
        if self.limits is not None:
            limits = dict(self.limits)
            if unknown := set(limits).difference(frame.columns[holds_numbers(frame)]):
                raise InputError(f"limits apply to number columns in use, not to {names(sorted(unknown))}.")
        elif self.infer:
            limits = dict(find_limits(frame, find_columns(self.numeric, self.columns_, "numeric")))
        else:
            return {}
        if cells := describe_extremes(frame, limits):
            self.notes_.append(
                f"Extreme cells, treated as missing: {cells}. {option('numeric')} keeps a column's values."
                if self.scale == "standard"
                else f"Extreme cells, which can ruin the fit: {cells}. Check them."
            )
        return limits if self.scale == "standard" else {}

    def _fit_sparse(self, X: Any, weights: Floats | None) -> Encoding:
        if self.categorical or self.drop:
            raise InputError(
                "The columns of a sparse matrix are all numbers; categorical and drop do not apply."
            )
        low, high = X.nanmin(axis=0).toarray().ravel(), X.nanmax(axis=0).toarray().ravel()
        mean, spread = _moments(X, low, high, weights)
        scale = spread if self.scale == "standard" else np.ones_like(spread)
        binary = (low == 0) & (high == 1)
        binary[X.indices[(X.data > 0) & (X.data < 1)]] = False
        named = frozenset(itertools.compress(self.columns_, binary))
        return Encoding(tuple(self.columns_), {}, mean, np.zeros_like(mean), scale, sparse=True, binary=named)

    def _fit_frame(self, frame: pd.DataFrame, limits: Limits, weights: Floats | None) -> Encoding:
        columns, typed = frame.columns.tolist(), holds_numbers(frame)
        levels, shares = {}, {}
        for position, column in chosen(frame, ~typed):
            text = Text.of(column)
            found = levels[columns[position]] = _levels(text, isinstance(column.dtype, pd.CategoricalDtype))
            groups = np.array(found.group_of(text.values)[0])
            sizes = np.roll(np.bincount(text.codes + 1, weights, len(groups)), -1)  # missing cells come last
            counts = np.bincount(groups + 1, sizes, minlength=len(found.groups) + 1)[1:]
            shares[columns[position]] = counts[-len(found.features) :] / counts.sum()
        if pooled := [
            f"{quoted(name)} ({counted(len(of.pooled), 'level')})" for name, of in levels.items() if of.pooled
        ]:
            self.notes_.append(f"Pooled rare categories as (other): {listed(pooled)}.")

        unknown = np.empty(0)  # fill, center and scale follow from the layout of the features
        layout = Encoding(tuple(columns), levels, unknown, unknown, unknown, limits=limits)
        block = layout.numbers(frame)
        low, high = checked_ends(block, frame.iloc[:, typed])
        mean, spread = _moments(block, low, high, weights)
        binary = (low == 0) & (high == 1)
        binary[binary] = ~((block[:, binary] > 0) & (block[:, binary] < 1)).any(axis=0)
        gaps = np.isnan(block).sum(axis=0)
        common = (np.minimum(gaps, len(frame) - gaps) >= MIN_GAPS) & (gaps >= MIN_GAP_SHARE * len(frame))
        marked = layout.number_columns[common].tolist()
        if marked:
            self.notes_.append(f"Added a 0/1 feature that marks the missing cells of {names(marked)}.")
            rates = np.average(np.isnan(block[:, common]), axis=0, weights=weights)
            shares.update(zip(marked, rates[:, None], strict=True))
        layout = replace(
            layout, indicators=frozenset(marked), binary=frozenset(layout.number_columns[binary])
        )
        return self._with_scales(layout, mean, spread, shares, len(frame))

    def _with_scales(
        self, layout: Encoding, mean: Floats, spread: Floats, shares: dict[str, Floats], rows: int
    ) -> Encoding:
        """Complete an encoding from the moments of its numbers and the means of its 0/1 features."""
        size = len(layout.feature_names)
        fill, scale, standardised = np.empty(size), np.ones(size), np.ones(size, dtype=bool)
        fill[layout.number_features], scale[layout.number_features] = mean, spread
        for name, features in layout.one_hot_blocks.items():
            share = shares[name]
            if len(features) > 1:
                # A filled row must add up to exactly 1 like all others: at radius 0 the certificate can prove
                # that the block is collinear with the intercept only if it is so exactly.
                share = np.diff(np.round(share.cumsum() / _SHARE_STEP), prepend=0) * _SHARE_STEP
            fill[features] = share
            # Standardised, a gap indicator would be penalised too little for its few rows, and fit noise.
            standardised[features] = len(features) == 1 and name in layout.levels
            scale[features] = np.sqrt(share * (1 - share))
        standardised &= self.scale == "standard"
        large = rows * size > _DENSE_CELLS or (self.prefer_sparse and size > _DENSE_FEATURES)
        return replace(
            layout,
            fill=fill,
            center=np.where(standardised & bool(self.center), fill, 0.0),
            scale=np.where(standardised & (scale > 0), scale, 1.0),
            sparse=large and size > 4 * len(layout.columns),
        )

    def transform(self, X: Any) -> Any:
        check_is_fitted(self)
        X = _container(X)
        by_name = isinstance(X, pd.DataFrame) and self._named
        if by_name and hasattr(self, "feature_names_in_"):
            X = X.set_axis(distinct_names(map(str, X.columns.tolist())), axis=1)
            try:
                validate_data(self, X, reset=False, skip_check_array=True)
            except ValueError as error:
                raise InputError(f"{error}encoding_.transform matches columns by name instead.") from None
        if not by_name and (X.ndim != 2 or X.shape[1] != self.n_features_in_):
            raise InputError(
                f"X has {X.shape[-1] if X.ndim == 2 else 1} features, but TableEncoder is expecting "
                f"{self.n_features_in_} features as input. Reshape your data to the columns of the fit."
            )
        return self.encoding_.transform(X if by_name or sp.issparse(X) else self._frame(X))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self)
        encoding = self.encoding_
        if input_features is not None:  # the messages are those that scikit-learn's checks look for
            given = list(map(str, input_features))
            if hasattr(self, "feature_names_in_") and distinct_names(given) != self.columns_:
                raise InputError("input_features is not equal to feature_names_in_.")
            if len(given) != self.n_features_in_:
                raise InputError(f"input_features should have length equal to {self.n_features_in_}.")
            new = dict(zip(self.columns_, distinct_names(given), strict=True))
            encoding = replace(
                encoding,
                columns=tuple(new[name] for name in encoding.columns),
                levels={new[name]: levels for name, levels in encoding.levels.items()},
                indicators=frozenset(new[name] for name in encoding.indicators),
            )
        return np.array(encoding.feature_names, dtype=object)
