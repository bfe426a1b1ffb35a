"""From the forms in which a caller gives costs, categories and constraints to arrays by position."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np
import scipy.sparse as sp

from ..support.errors import InputError
from ..support.wording import names as listed_names
from ..support.wording import quoted
from . import validation
from .arrays import Matrix, Vector, dense
from .categories import Category
from .constraints import Constraints


def _is_named(value: Any) -> bool:
    """Whether it is a dict, or a pandas series whose index holds names."""
    return (
        isinstance(value, Mapping) or getattr(getattr(value, "index", None), "inferred_type", "") == "string"
    )


def positions(keyword: str, columns: Any, names: Sequence[str]) -> list[int]:
    """Columns given by name, or by position from 0."""
    places, counts, found = {name: j for j, name in enumerate(names)}, Counter(names), []
    for column in columns:
        if isinstance(column, Integral) and not isinstance(column, bool) and 0 <= int(column) < len(names):
            found.append(int(column))
        elif isinstance(column, str) and counts[column] == 1:
            found.append(places[column])
        else:
            cause = "names two features" if isinstance(column, str) and counts[column] else "is no feature"
            raise InputError(
                f"In {keyword}, {quoted(column)} {cause}. The features are {listed_names(names)}."
            )
    return found


def kappa(value: Any, classes: Sequence[Any]) -> Any:
    """A dict by class as a matrix from class to class."""
    if isinstance(value, Mapping):
        if set(value) != set(classes):
            raise InputError(
                f"kappa must give a cost for each of the classes {list(classes)}, not for {list(value)}."
            )
        costs = validation.floats("kappa", [value[label] for label in classes])
        return np.where(np.eye(len(classes), dtype=bool), 0.0, costs[:, None])
    if isinstance(value, np.ndarray | list | tuple) and np.ndim(value) == 2 and len(value) != len(classes):
        raise InputError(f"kappa has {len(value)} rows, but there are {len(classes)} classes.")
    return value


def costs(value: Any, names: Sequence[str]) -> Matrix:
    if _is_named(value):
        array = np.ones(len(names))
        given = dict(value.items())
        array[positions("costs", given, names)] = validation.floats("costs", list(given.values()))
    else:
        array = validation.floats("costs", dense(value) if sp.issparse(value) else value)
    if array.shape not in ((len(names),), (len(names),) * 2):
        raise InputError(f"costs has shape {array.shape}, but there are {len(names)} features.")
    if array.ndim == 1 and (bad := ~(array >= 0)).any():
        name, cost = names[int(bad.argmax())], array[bad][0]
        raise InputError(
            f"The cost of {quoted(name)} is {cost:g}. It must be at least 0, or inf to freeze it."
        )
    return array


def categories(value: Any, X: Matrix, names: Sequence[str]) -> tuple[Category, ...]:
    """Lists of columns, checked to be one-hot. A ``Category`` is taken as it is."""
    found = []
    for block in value:
        if isinstance(block, str | Integral) or not (isinstance(block, Category) or len(block)):
            raise InputError(f"categories must be a list of lists of columns, but holds {block!r}.")
        columns = tuple(positions("categories", getattr(block, "columns", block), names))
        found.append(block if isinstance(block, Category) else Category(columns))
    used = Counter(j for category in found for j in category.columns)
    if twice := [names[j] for j, count in used.items() if count > 1]:
        raise InputError(f"In categories, {listed_names(twice)} is listed twice.")
    for block, category in zip(value, found, strict=True):
        if not isinstance(block, Category):
            _check_one_hot(sp.csr_array(X[:, list(category.columns)]), [names[j] for j in category.columns])
    return tuple(found)


def _check_one_hot(block: sp.csr_array, names: Sequence[str]) -> None:
    ones, filled = (block == 1).sum(axis=1), (block != 0).sum(axis=1)
    if (bad := (ones != filled) | ((ones != 1) & (len(names) > 1))).any():
        wanted = "0 or 1" if len(names) == 1 else "one 1 and otherwise 0"
        raise InputError(
            f"The category {listed_names(names)} is not one-hot: row {int(bad.argmax())} (counting from 0) "
            f"should hold {wanted}. Give each level a column, and leave the columns unscaled."
        )


def _ends(keyword: str, values: Any, count: int, missing: float) -> Vector:
    listed = np.asarray(values, dtype=object)
    ends = validation.floats(keyword, np.where(listed == None, missing, listed))  # noqa: E711
    if ends.size not in (1, count) or ends.ndim > 1:
        raise InputError(f"{keyword} has ends of shape {ends.shape}, where {count} or one number is needed.")
    if np.isnan(ends).any():
        raise InputError(f"{keyword} holds NaN. Use inf or None for no bound.")
    return np.array(np.broadcast_to(ends, count))


def _pair(value: Any) -> tuple[Any, Any]:
    if hasattr(value, "lb"):
        return value.lb, value.ub
    if isinstance(value, str) or not hasattr(value, "__len__") or len(value) != 2:
        raise InputError(
            f"bounds must be (lower, upper), a Bounds, or a dict of such pairs, not {quoted(value)}."
        )
    return value[0], value[1]


def constraints(bounds: Any, linear: Any, names: Sequence[str]) -> Constraints:
    count = len(names)
    lower, upper = np.full(count, -np.inf), np.full(count, np.inf)
    if _is_named(bounds):
        given = dict(bounds.items())
        for j, (low, high) in zip(positions("bounds", given, names), map(_pair, given.values()), strict=True):
            lower[j], upper[j] = _ends("bounds", low, 1, -np.inf)[0], _ends("bounds", high, 1, np.inf)[0]
    elif bounds is not None:
        low, high = _pair(bounds)
        lower, upper = _ends("bounds", low, count, -np.inf), _ends("bounds", high, count, np.inf)
    rows, lows, highs = [np.zeros((0, count))], [np.zeros(0)], [np.zeros(0)]
    for part in linear if isinstance(linear, list | tuple) else [] if linear is None else [linear]:
        if not hasattr(part, "A"):
            raise InputError(
                f"constraints must be a scipy.optimize.LinearConstraint or a list, not {quoted(part)}."
            )
        A = np.atleast_2d(validation.floats("constraints", dense(part.A) if sp.issparse(part.A) else part.A))
        if A.shape[1] != count or not np.isfinite(A).all():
            raise InputError(
                f"A constraint's matrix needs {count} columns of finite numbers. Its shape is {A.shape}."
            )
        rows.append(A)
        lows.append(_ends("constraints", part.lb, len(A), -np.inf))
        highs.append(_ends("constraints", part.ub, len(A), np.inf))
    return Constraints(lower, upper, np.vstack(rows), np.concatenate(lows), np.concatenate(highs))
