import json
import math

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.special import expit

from pyomo_drlr import InputError, Intervals, Problem, coefficient_intervals, solve
from pyomo_drlr.experiments.datasets.synthetic import logistic_sample
from pyomo_drlr.learning import intervals

X, y = logistic_sample(600, np.array([1.0, -0.5, 0.0]), np.random.default_rng(0))
PROBLEM = Problem(X, y, 0.005, math.inf)


@pytest.mark.parametrize("weights", [np.ones(600), np.exp(X[:, 2] / 2)], ids=["equal", "uneven"])
def test_at_radius_0_they_are_the_sandwich_intervals(weights):
    problem = Problem(X, y, 0, sample_weight=weights)
    fit, found, Z = solve(problem, "native"), coefficient_intervals(problem), np.c_[X, np.ones(600)]
    chances = expit(X @ fit.coef + fit.intercept)
    bread = np.linalg.inv(Z.T * weights * chances * (1 - chances) @ Z)
    covariance = (bread @ (Z.T * (weights * ((y > 0) - chances)) ** 2 @ Z) @ bread)[:3, :3]
    np.testing.assert_allclose(found.high - found.low, 3.92 * np.sqrt(covariance.diagonal()), rtol=0.3)
    value, low, high = found.contrast({"x0": 1, 1: -1})
    assert value == pytest.approx(fit.coef[0] - fit.coef[1])
    assert high - low == pytest.approx(3.92 * math.sqrt([1, -1, 0] @ covariance @ [1, -1, 0]), rel=0.4)
    assert found.contrast([0, 1, 0]) == pytest.approx((found.coef[1], found.low[1], found.high[1]))


def test_copies_groups_and_sparse_rows_change_nothing():
    once, rows = coefficient_intervals(PROBLEM, refits=20), np.tile(np.arange(600), 3)
    for found in (
        coefficient_intervals(PROBLEM.take(rows), refits=20),
        coefficient_intervals(
            PROBLEM.with_sample(X[rows] + 1e-12 * np.arange(1800)[:, None], y[rows]), groups=rows, refits=20
        ),
        coefficient_intervals(PROBLEM.with_sample(sp.csr_array(X), y), refits=20),
    ):
        np.testing.assert_allclose([found.low, found.high], [once.low, once.high], atol=5e-3)


def test_intervals_keep_within_the_bounds():
    found = coefficient_intervals(PROBLEM.replace(bounds=(0, None)), refits=20)
    assert found.low[1:].tolist() == [0, 0]
    assert found.contrast({1: -2, 2: -1})[2] == 0
    assert json.loads(json.dumps(found.to_dict(), allow_nan=False))["coefficients"][1]["low"] == 0
    assert "not unbiased" in found._repr_html_()


@pytest.mark.parametrize("refits", [20, 100])
@pytest.mark.parametrize("target", [0.0, 0.1, 0.5, 1.0, 1.5, 5.0])
def test_the_level_holds_beside_a_kink(refits, target):
    """A normal mean that is cut off at 0, as by a bound or a sparse penalty, with a standard error of 1."""
    rng = np.random.default_rng(0)
    means = target + rng.normal(size=20_000)
    samples = np.maximum(means + rng.normal(size=(refits, 20_000)), 0)
    found = Intervals(0.95, (), np.maximum(means, 0), samples, 1e6, 1e6)
    assert np.mean((found.low <= target) & (target <= found.high)) > 0.93


def test_noise_that_keeps_a_coefficient_from_vanishing_is_allowed_for():
    """On unlimited rows the gradient at 0 has a length of about 0.035, so the target at this radius is 0."""
    held = []
    for rng in map(np.random.default_rng, range(12)):
        flags = (rng.random((200, 30)) < 0.1).astype(float)
        problem = Problem(flags, rng.random(200) < expit(1.7 * flags[:, 0] - 0.6), 0.042, math.inf)
        held.append(coefficient_intervals(problem, refits=20).low[0] <= 0)
    assert sum(held) >= 11


def test_an_interval_reaches_further_against_the_refits_bias():
    samples = 1.1 + np.array([[-0.2], [0.2]] * 50)
    found = Intervals(0.95, ("x",), np.ones(1), samples, 1e6, 1e6)
    assert (1 - found.low) - (found.high - 1) == pytest.approx(0.2)


def test_a_rare_class_widens_the_intervals():
    rows = np.r_[np.flatnonzero(y > 0)[:5], np.flatnonzero(y <= 0)]
    found = coefficient_intervals(PROBLEM.take(rows))
    spread = np.sqrt(np.mean((found.samples - found.coef) ** 2, axis=0))
    assert found.rarer_rows == pytest.approx(5)
    assert (found.high - found.coef > 2.77 * spread).all()  # Student's t with 4 degrees of freedom


def test_a_large_table_gets_fewer_refits(monkeypatch):
    monkeypatch.setattr(intervals, "REFITTED_CELLS", 1000)
    assert coefficient_intervals(PROBLEM).refits == 20


def test_bad_input_is_named():
    with pytest.raises(InputError, match=r"An interval at 0\.95 needs at least 20 independent groups"):
        coefficient_intervals(PROBLEM, groups=np.arange(600) % 5)
    with pytest.raises(InputError, match="need two classes, and y has 3"):
        coefficient_intervals(Problem(X, np.arange(600) % 3))
    with pytest.raises(InputError, match="at least 20"):
        coefficient_intervals(PROBLEM, refits=5)
    with pytest.raises(InputError, match="not this problem's"):
        coefficient_intervals(PROBLEM, solution=solve(PROBLEM.replace(radius=0.1), "native"))
    found = coefficient_intervals(PROBLEM, 0.5, refits=2)
    for weights in ({"age": 1}, [1, 2], [1, 2, math.nan]):
        with pytest.raises(InputError, match="contrast"):
            found.contrast(weights)
