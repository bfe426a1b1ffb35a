"""How probabilities become decisions, and what a wrong decision costs."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..support import checks
from ..support.errors import InputError
from ..support.wording import option, quoted
from .arrays import Mask, Vector


@dataclass(frozen=True)
class Decision:
    """A row is predicted positive where its probability is above ``threshold``.

    Attributes:
        error_costs: The cost of a false positive and of a false negative. One of them may be 0.
    """

    threshold: float = 0.5
    error_costs: tuple[float, float] = (1.0, 1.0)

    def __post_init__(self) -> None:
        threshold = checks.in_range("threshold", self.threshold, lambda p: 0 < p < 1, "above 0 and below 1")
        vars(self).update(threshold=threshold, error_costs=_error_costs(self.error_costs))

    @classmethod
    def chosen(cls, threshold: Any = None, error_costs: Any = None) -> Decision:
        """From a threshold, or from error costs, which set it to FP / (FP + FN), or from neither."""
        if error_costs is None:
            return cls() if threshold is None else cls(threshold)
        if threshold is not None:
            raise InputError(
                f"Give {option('threshold')} or {option('error_costs')}, not both: costs set the threshold."
            )
        false_positive, false_negative = costs = _error_costs(error_costs)
        if not 0 < (threshold := false_positive / (false_positive + false_negative)) < 1:
            raise InputError(
                f"Error costs of {false_positive:g} and {false_negative:g} would give every row the same "
                "class. Both must be above 0, and of comparable size."
            )
        return cls(threshold, costs)

    def check_classes(self, count: int) -> None:
        """Refuse what has no meaning for more than two classes, of which the likeliest is predicted."""
        if count > 2 and self != Decision():
            name = option("threshold" if self.counts_errors else "error_costs")
            raise InputError(f"{name} needs two classes, and there are {count}: the likeliest is predicted.")

    @property
    def cutoff(self) -> float:
        """The score at which the probability equals the threshold."""
        return math.log(self.threshold / (1 - self.threshold))

    @property
    def counts_errors(self) -> bool:
        """Whether each error costs 1, so that the expected cost is the error rate."""
        return self.error_costs == (1, 1)

    def cost_if_wrong(self, y: Vector) -> Vector:
        """The cost of an error on each of these labels of -1 and +1."""
        return np.array(self.error_costs).take(y > 0)

    def mean_cost(self, y: Vector, weights: Vector, errors: Mask) -> float:
        """The expected cost of erring on these rows, under weights that sum to 1."""
        rows = np.flatnonzero(errors)
        return min(float(weights[rows] @ self.cost_if_wrong(y[rows])), max(self.error_costs))

    def to_dict(self) -> dict[str, Any]:
        return {"threshold": self.threshold, "error_costs": list(self.error_costs)}


def _error_costs(value: Any) -> tuple[float, float]:
    try:
        first, second = [] if isinstance(value, str | bytes | dict | set) else value
    except (TypeError, ValueError):
        raise InputError(
            "error_costs must be two numbers, the cost of a false positive and of a false negative, "
            f"not {quoted(value)}."
        ) from None
    costs = checks.non_negative("An error cost", first), checks.non_negative("An error cost", second)
    if not any(costs):
        raise InputError("At least one of the error costs must be above 0.")
    return costs
