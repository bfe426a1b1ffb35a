"""Checks that turn what a caller passes into the arrays and numbers of a problem."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike, NDArray

from ..support.errors import InputError

# Squares of features are summed over the rows, and must stay far inside the range of a float.
LARGEST_VALUE = 1e100
MOST_CLASSES = 100  # the problem has a norm constraint for each pair


def floats(name: str, values: Any) -> NDArray[np.float64]:
    try:
        if np.ma.is_masked(values):
            raise ValueError("some are masked")
        array = np.asarray(values)
        if array.dtype.kind in "cMm":
            raise TypeError(f"found {array.dtype}")
        return array.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold real numbers only: {error}.") from None


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    view = array.view()
    view.flags.writeable = False
    return view


def features(X: Any) -> Any:
    """X as a float64 array or CSR array, copied only if its type requires that."""
    if sp.issparse(X):
        matrix = sp.csr_array(X)
        matrix.data = floats("X", matrix.data)
        if not matrix.has_canonical_format:
            matrix = matrix.copy()
            matrix.sum_duplicates()
        values = matrix.data
    else:
        matrix = values = read_only(floats("X", X))
    if matrix.shape[:1] == (0,):
        raise InputError("X has no rows.")
    if matrix.ndim != 2:
        raise InputError(f"X must have two dimensions, rows and features, but its shape is {matrix.shape}.")
    if matrix.shape[1] == 0:
        raise InputError("X has no feature columns.")
    flat = values.ravel(order="K")
    with np.errstate(over="ignore", invalid="ignore"):
        suspect = not flat @ flat <= LARGEST_VALUE**2  # one fast pass that NaN, inf and huge values all fail
    if suspect and (bad := ~(np.abs(values) <= LARGEST_VALUE)).any():
        first = int(bad.argmax())
        row, column = (
            (int(np.searchsorted(matrix.indptr, first, side="right")) - 1, matrix.indices[first])
            if sp.issparse(matrix)
            else divmod(first, matrix.shape[1])
        )
        value = matrix[row, column]
        where = f"in row {row}, column {column} (counting from 0)"
        if math.isfinite(value):
            raise InputError(
                f"X holds {value:g} {where}; the limit is {LARGEST_VALUE:g}. Rescale the column."
            )
        kind = "NaN" if math.isnan(value) else "an infinite value"
        raise InputError(f"X holds {kind} {where}. Fill it in or leave the row out.")
    return matrix


def _distinct(values: NDArray[Any]) -> list[Any]:
    if values.dtype.kind in "biuf":  # two numbers, the usual case, need no sort
        low, high = values.min(), values.max()
        if low != high and ((values == low) | (values == high)).all():
            return [low.item(), high.item()]
    try:
        found = np.unique(values).tolist()
        if not any(label is None or label != label for label in found):
            return list(found)
    except TypeError:
        raise InputError("y has missing labels, or mixes text and numbers.") from None
    raise InputError("y has missing labels (NaN or None). Leave those rows out.")


def labels(
    y: ArrayLike, n_rows: int, positive: Any, classes: Sequence[Any] | None
) -> tuple[NDArray[Any], tuple[Any, ...]]:
    """The labels as -1 and +1, or for more classes as positions, and the classes, the positive one last."""
    values = np.asarray(y)
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.ndim != 1:
        raise InputError(f"y must be one label per row, but its shape is {values.shape}.")
    if len(values) != n_rows:
        raise InputError(f"X has {n_rows} rows but y has {len(values)} labels; the lengths must match.")
    found = _distinct(values)
    if any(isinstance(label, float) and math.isinf(label) for label in found):
        raise InputError("y holds an infinite value.")
    pair = found if classes is None else list(classes)
    listed = ", ".join(map(repr, found[:8])) + (", ..." if len(found) > 8 else "")
    if classes is not None and (len(set(pair)) < max(len(pair), 2) or not set(found) <= set(pair)):
        raise InputError(
            f"classes must be two or more different labels that cover y ({listed}), not {pair!r}."
        )
    if len(pair) == 1:
        raise InputError(f"y has only one class ({listed}); two classes are needed.")
    if len(pair) > 2:
        return _positions(values, pair, positive, listed), tuple(pair)
    if positive is not None:
        if positive not in pair:
            raise InputError(f"The positive class {positive!r} is not one of the labels ({listed}).")
        pair.sort(key=lambda label: label == positive)
    return read_only(2.0 * (values == pair[1]) - 1.0), (pair[0], pair[1])


def _positions(values: NDArray[Any], classes: list[Any], positive: Any, listed: str) -> NDArray[np.intp]:
    if positive is not None:
        raise InputError(
            f"y has {len(classes)} classes ({listed}), so none is positive. Pass y == {positive!r}."
        )
    if len(classes) > MOST_CLASSES:
        raise InputError(f"y has {len(classes):,} classes ({listed}); the limit is {MOST_CLASSES}.")
    if any(isinstance(label, float) and not label.is_integer() for label in classes):
        raise InputError(f"y looks like an amount ({listed}), and not like classes.")
    found, places = np.unique(values, return_inverse=True)
    return read_only(np.array([classes.index(label) for label in found.tolist()])[places])


def weights(sample_weight: ArrayLike | None, n_rows: int) -> NDArray[np.float64]:
    """Weights that sum to 1."""
    if n_rows == 0:
        raise InputError("There are no rows.")
    if sample_weight is None:
        return read_only(np.full(n_rows, 1.0 / n_rows))
    given = floats("sample_weight", sample_weight)
    if given.shape != (n_rows,):
        raise InputError(f"sample_weight has shape {given.shape}, but there are {n_rows} rows.")
    if not np.isfinite(given).all():
        raise InputError("sample_weight holds NaN or an infinite value.")
    if given.min() < 0:
        raise InputError(f"sample_weight is negative in row {int(given.argmin())} (counting from 0).")
    if given.max() == 0:
        raise InputError("Every sample weight is zero; at least one must be positive.")
    scaled = given / given.max()
    return read_only(scaled / scaled.sum())


def classifier(
    coef: ArrayLike, intercept: Any, n_features: int, n_classes: int = 2
) -> tuple[NDArray[np.float64], Any]:
    beta, offset = floats("coef", coef), floats("intercept", intercept)
    if not (np.isfinite(beta).all() and np.isfinite(offset).all()):
        raise InputError("The coefficients or the intercept hold NaN or an infinite value.")
    if n_classes > 2:
        if beta.shape != (n_classes, n_features) or offset.shape not in ((), (n_classes,)):
            raise InputError(
                f"coef and intercept have shapes {beta.shape} and {offset.shape}, but there are {n_classes} "
                f"classes and {n_features} features."
            )
        return beta, offset + np.zeros(n_classes)
    if beta.shape not in ((n_features,), (1, n_features)):
        raise InputError(f"coef has shape {beta.shape}, but there are {n_features} features.")
    if offset.size != 1:
        raise InputError(f"intercept must be one number, but its shape is {offset.shape}.")
    return beta.ravel(), float(offset.item())


def feature_names(X: Any, given: Sequence[str] | None, n_features: int) -> tuple[str, ...] | None:
    """The names that were given, else a data frame's own, else None."""
    found = getattr(X, "columns", None) if given is None else given
    if found is not None and len(found) != n_features:
        raise InputError(f"There are {len(found)} feature names for {n_features} columns.")
    return None if found is None else tuple(map(str, found))
