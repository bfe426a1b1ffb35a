from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pyomo_drlr.support.wording import DOWN, UP, fixed, number, percent


@settings(derandomize=True, deadline=None)
@given(st.floats(-1e300, 1e300), st.integers(1, 10), st.sampled_from([number, fixed]))
def test_a_printed_bound_still_holds(value, digits, write):
    low, high = (float(write(value, digits, side).replace(",", "")) for side in (DOWN, UP))
    assert low <= value <= high
    assert high - low <= 1.01 * max(abs(value), 1) * 10 ** (1 - digits) + 1e-15 * abs(value)


@settings(derandomize=True, deadline=None)
@given(st.fractions(0, 1, max_denominator=10**7))
def test_a_printed_range_of_rates_holds_the_rate(rate):
    low, high = (Fraction(percent(float(rate), side)[:-1]) / 100 for side in (DOWN, UP))
    assert low <= rate <= high <= low + Fraction(1, 1000)


@pytest.mark.parametrize(
    ("share", "low", "high"),
    [
        (0.10149, "10.1%", "10.2%"),
        (0.1 + 0.2, "30.0%", "30.0%"),
        (1e-9, "0%", "0.001%"),
        (0.99999, "99.9%", "100%"),
        (-1e-17, "0%", "0%"),
    ],
)
def test_rates_as_bounds(share, low, high):
    assert (percent(share, DOWN), percent(share, UP)) == (low, high)
