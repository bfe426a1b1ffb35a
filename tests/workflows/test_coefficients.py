import numpy as np
import pytest
import scipy.sparse as sp

from pyomo_drlr import Problem
from pyomo_drlr.workflows.coefficients import digits_for, effects, odds_ratio, significant


@pytest.mark.parametrize("layout", [np.asarray, sp.csr_array])
def test_effects_count_weights_as_repeats_across_blocks_and_far_from_zero(layout):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200_000, 3)) * [1, 50, 0.01] + [1.7e9, 0, 0]
    counts, coef = rng.integers(0, 3, len(X)), np.array([1, -2, 3])
    counts[:120_000] = 0
    problem = Problem(layout(X), np.arange(len(X)) % 2, sample_weight=counts)
    assert effects(problem, coef) == pytest.approx(coef * X.repeat(counts, axis=0).std(axis=0), rel=1e-4)


@pytest.mark.parametrize(
    ("slope", "text"),
    [(0, "1"), (1, "2.718"), (3.88e-5, "1.0000388"), (15.123, "3,700,000"), (900, "e^900")],
)
def test_odds_ratios_have_the_digits_of_their_coefficient(slope, text):
    assert odds_ratio(slope) == text


def test_a_loose_fit_or_a_large_number_shows_no_more_digits_than_it_has():
    assert significant(-1234567.8) == "-1,235,000"
    assert [digits_for(gap) for gap in (None, 0.0, 1e-9, 1e-6, 4e-6, 8e-5, 3e-3)] == [4, 4, 4, 4, 3, 2, 1]
