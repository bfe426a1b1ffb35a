import math

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from scipy.optimize import linear_sum_assignment

from pyomo_drlr import InputError, Problem, solve
from pyomo_drlr.learning.adaptation import adapted, least_distance

MATRIX = np.eye(6) + np.pad([[0, 0.5, -1], [0.3, 1, 0], [0, 2, 0]], (0, 3))


def sample(rng, rows, shift=0.0, shares=(0.4, 0.3, 0.3)):
    """Two noisy readings of one signal, the first of which can drift; noise; and a category."""
    signal = rng.normal(size=rows)
    numbers = np.outer(signal, [1, 1, 0]) + 0.5 * rng.normal(size=(rows, 3)) + [shift, 0, 0]
    X = np.hstack([numbers, np.eye(3)[rng.choice(3, rows, p=shares)]])
    return X, 2 * signal + rng.logistic(size=rows) > 0


X, y = sample(np.random.default_rng(0), 400)
X_new, y_new = sample(np.random.default_rng(1), 400, 3.0, (0.8, 0.1, 0.1))
PROBLEM = Problem(X, y, 0.01, math.inf)


def test_the_fit_moves_to_the_steady_reading():
    def loss(problem):
        fit = solve(problem, "native")
        return Problem(X_new, y_new, 0).objective(fit.coef, fit.intercept)

    changed = adapted(PROBLEM, X_new)
    assert changed.radius == PROBLEM.radius
    assert changed.costs[0] < 0.1 < changed.costs[3] < 0.95
    assert changed.costs[1:3] == pytest.approx(1, abs=0.02)
    assert loss(changed) == pytest.approx(loss(PROBLEM.replace(bounds={"x0": (0, 0)})), rel=0.01)
    assert loss(changed) < 0.7 * loss(PROBLEM)


def test_rows_from_the_same_source_change_nothing():
    for rows in (1, 30, 3000):
        assert adapted(PROBLEM, sample(np.random.default_rng(rows), rows)[0]) is PROBLEM


def test_the_users_costs_are_multiplied():
    factors = adapted(PROBLEM, X_new).costs
    for costs in (np.array([2, 0, math.inf, 1, 3, 1]), np.array([math.inf, *[1] * 5]), MATRIX):
        np.testing.assert_allclose(adapted(PROBLEM.replace(costs=costs), X_new).costs, costs * factors)
    whole = adapted(PROBLEM.replace(categories=[[3, 4, 5]]), X_new)
    assert whole.costs[3:].tolist() == [factors[3:].min()] * 3
    assert whole.ball.categories


def test_the_form_and_the_units_of_the_rows_do_not_matter():
    costs = adapted(PROBLEM, X_new).costs
    sparse = adapted(PROBLEM.with_sample(sp.csr_array(X), y), sp.coo_matrix(X_new))
    assert sparse.is_sparse
    np.testing.assert_allclose(sparse.costs, costs)
    np.testing.assert_allclose(adapted(Problem(100 * X + 7, y, 1.0), 100 * X_new + 7).costs, costs)
    old, new = (pd.DataFrame(rows, columns=list("cafbed")) for rows in (X, X_new))
    np.testing.assert_allclose(adapted(Problem(old, y, 0.01), new[list("bcdefa")]).costs, costs)
    with pytest.raises(InputError, match="have the columns"):
        adapted(Problem(old, y), new.rename(columns={"a": "label"}))


@pytest.mark.parametrize("norm", [1, 2, math.inf])
@pytest.mark.parametrize("unit", [1e3, 1e12])
def test_a_changed_unit_switches_the_feature_off(norm, unit):
    fit = solve(adapted(PROBLEM.replace(norm=norm), X * [unit, 1, 1, 1, 1, 1]), "native")
    assert abs(fit.coef[0]) * unit < 0.1 < fit.coef[1]


def test_what_cannot_work_is_refused():
    for problem, rows, cause in (
        (PROBLEM.replace(radius=0), X_new, "positive radius"),
        (PROBLEM, X_new[:, 1:], "5 features"),
        (PROBLEM, X_new * np.nan, "new rows.*NaN"),
    ):
        with pytest.raises(InputError, match=cause):
            adapted(problem, rows)


@pytest.mark.parametrize("norm", [1, 2, math.inf])
@pytest.mark.parametrize("categories", [None, [[3, 4, 5]], [[3]]])
@pytest.mark.parametrize("costs", [np.ones(6), np.array([0.5, 0, math.inf, 2, 2, 2]), MATRIX])
def test_the_least_distance_is_below_the_best_matching_and_exact_for_a_translation(norm, categories, costs):
    old, new = X[:40], X_new[:40]
    problem = Problem(old, y[:40], norm=norm, costs=costs, categories=categories)
    ball = problem.ball

    def cost(move):
        changed = [move[list(category.columns)].any() for category in ball.categories]
        return ball.length(move) + ball.category_costs @ changed

    table = np.array([[cost(b - a) for b in new] for a in old])
    exact = table[linear_sum_assignment(table)].mean()
    found = least_distance(problem, new, solve(problem, "native").coef)
    assert 0.6 * exact < found <= exact
    assert least_distance(problem, old[::-1]) == 0
    if norm == 2 or costs.ndim == 1:
        move = np.array([1.0, -2, 0, 0, 0, 0])
        assert least_distance(problem, sp.csr_array(old + move)) == pytest.approx(cost(move))


def test_scores_show_a_change_that_no_single_feature_does():
    old = np.array([[1.0, 1], [-1, -1]])
    problem = Problem(old, [0, 1])
    assert least_distance(problem, old * [1, -1]) == 0
    assert least_distance(problem, old * [1, -1], [3, 3]) == pytest.approx(math.sqrt(2))
