"""Sample weights as the caller gave them, and class weights."""

from __future__ import annotations

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..core.arrays import Indices, Vector
from ..core.problem import Problem
from ..core.validation import LARGEST_VALUE
from ..support.errors import InputError


def class_positions(y: Vector) -> Indices:
    """Each row's position in ``classes``, from labels as a problem stores them."""
    return np.fmax(y, 0).astype(np.intp)


def given_weights(problem: Problem, sample_weight: ArrayLike | None) -> Vector:
    """The problem's weights before they were scaled to a sum of 1, so that counts are still counts."""
    weights = problem.weights / problem.weights.max() if sample_weight is None else sample_weight
    values = np.asarray(weights, dtype=np.float64)
    return values / max(1.0, float(values.max()) / LARGEST_VALUE)  # sums stay finite


def class_factors(problem: Problem, class_weight: Any) -> Vector:
    """Each row's factor under ``class_weight``: None, "balanced", or a mapping from labels to weights."""
    positions, count = class_positions(problem.y), problem.n_classes
    if class_weight is None:
        factors = [1.0] * count
    elif isinstance(class_weight, str) and class_weight == "balanced":
        factors = [1 / count / problem.weights[positions == k].sum() for k in range(count)]
    elif isinstance(class_weight, Mapping):
        named, labels = set(class_weight), set(problem.classes)
        if named - labels and labels - named:  # as in scikit-learn, spare names are fine if none is missing
            raise InputError(f"class_weight names {(named - labels).pop()!r}, but the labels are {labels}.")
        factors = [class_weight.get(label, 1.0) for label in problem.classes]
        if not all(isinstance(factor, Real) and 0 < float(factor) < math.inf for factor in factors):
            raise InputError(f"class_weight must be positive and finite for every class, not {factors}.")
    else:
        raise InputError(f'class_weight must be None, "balanced" or a dict, not {class_weight!r}.')
    return np.array(factors, dtype=np.float64)[positions]


def class_weighted(problem: Problem, class_weight: Any) -> Problem:
    """The problem with each row's weight multiplied by that of its class."""
    if class_weight is None:
        return problem
    return problem.take(slice(None), problem.weights * class_factors(problem, class_weight))
