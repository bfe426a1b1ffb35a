import math

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.special import expit

from pyomo_drlr import Problem, cross_validate, guarantee
from pyomo_drlr.learning.folds import Blocks


def flags(n_rows, n_features, share, seed=0):
    rng = np.random.default_rng(seed)
    X = (rng.random((n_rows, n_features)) < share) * 1.0
    return X, rng.random(n_rows) < expit(2 * X[:, :3].sum(axis=1) - 1)


def draws(X, y, weights=None):
    return len(Blocks.of(Problem(X, y), np.ones(len(y)) if weights is None else weights))


@pytest.mark.parametrize("kind", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("shape", [(30, 0.1), (10, 0.3), (3, 0.5)])
@pytest.mark.parametrize("times", [2, 3])
def test_a_table_appended_to_itself_is_worth_the_table(kind, shape, times):
    X, y = flags(150, *shape)
    assert draws(kind(np.tile(X, (times, 1))), np.tile(y, times)) == draws(X, y) <= 150


def test_some_rows_repeated_and_weights_that_are_no_counts_add_few_draws():
    X, y = flags(150, 30, 0.1)
    rows = np.r_[:150, :75, :75]
    assert draws(X[rows], y[rows]) < 160
    assert draws(X, y, np.random.default_rng(1).integers(100, 1000, 150).astype(float)) < 160


def test_independent_rows_of_a_coarse_table_all_count():
    X, y = flags(2001, 4, 0.4)
    assert guarantee(Problem(X, y, 0.003, math.inf)).effective_rows > 0.5 * 2001
    assert draws(X, y) == 2001


def test_overdispersion_shows_that_some_rows_of_a_coarse_table_are_copies():
    X, y = flags(1000, 6, 0.5)
    rows = np.r_[:1000, :500, :500]  # worth 2000^2 / (500 + 500 * 9) = 800 rows
    assert 500 < guarantee(Problem(X[rows], y[rows], 0.003, math.inf)).effective_rows < 1200


def test_an_interaction_costs_a_limited_share_of_the_rows():
    X = flags(4001, 3, 0.5)[0]
    y = np.random.default_rng(1).random(4001) < np.where(X[:, 0] == X[:, 1], 0.9, 0.1)
    assert guarantee(Problem(X, y, 0.003, math.inf)).effective_rows == pytest.approx(1000, rel=0.05)


def test_rows_with_both_labels_count_where_the_columns_depend_on_each_other():
    X, y = flags(1001, 2, 0.5)
    assert draws(np.tile(X, 10), y) == 1001


def test_copies_of_flags_do_not_flatter_the_guarantee_or_the_choice():
    X, y = flags(150, 30, 0.1)
    thrice = np.tile(X, (3, 1)), np.tile(y, 3)
    once, again = (guarantee(Problem(*sample, 0.01, math.inf)) for sample in ((X, y), thrice))
    assert (again.max_loss, again.max_risk) == pytest.approx((once.max_loss, once.max_risk), abs=0.01)
    assert cross_validate(*thrice).radius == cross_validate(X, y).radius


def test_one_hot_columns_are_not_taken_for_copies():
    rng = np.random.default_rng(0)
    X = np.hstack([np.eye(levels)[rng.integers(0, levels, 500)] for levels in (3, 4, 5)])
    assert draws(X, rng.random(500) < expit(X @ rng.normal(size=12))) == 500


def test_common_rows_count_even_if_their_features_decide_the_label():
    X = flags(401, 3, 0.5)[0]
    assert draws(X, X[:, 0] > 0) == 401


def test_one_repeated_odd_row_does_not_discount_the_others():
    X = np.vstack([flags(401, 3, 0.5)[0], np.full((5, 3), 2.0)])
    assert draws(X, X[:, 0] > 0) == 402
