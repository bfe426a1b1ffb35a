import math

import numpy as np
import pytest
from scipy.special import expit

from pyomo_drlr import InputError
from pyomo_drlr.core.decision import Decision


def test_at_the_threshold_of_the_costs_both_decisions_cost_the_same():
    decision = Decision.chosen(error_costs=np.array([2, 7]))
    assert decision.threshold * 7 == pytest.approx((1 - decision.threshold) * 2)
    assert expit(decision.cutoff) == pytest.approx(decision.threshold)
    assert decision.cost_if_wrong(np.array([-1, 1])).tolist() == [2, 7]


def test_the_default_cuts_scores_at_zero():
    assert Decision.chosen() == Decision() == Decision.chosen(0.5)
    assert Decision().cutoff == 0


@pytest.mark.parametrize(
    ("given", "message"),
    [
        *(({"threshold": value}, "above 0 and below 1") for value in (0, 1, 30, math.nan)),
        *(({"error_costs": value}, "two numbers") for value in (3, "15", (1, 2, 3), {0: 1, 1: 5})),
        *(({"error_costs": (1, value)}, "finite and at least 0") for value in (-1, math.inf, math.nan)),
        ({"error_costs": (0, 0)}, "At least one"),
        ({"error_costs": (0, 1)}, "the same class"),
        ({"threshold": 0.3, "error_costs": (1, 2)}, "not both"),
    ],
)
def test_bad_input(given, message):
    with pytest.raises(InputError, match=message):
        Decision.chosen(**given)
