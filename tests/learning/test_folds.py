import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st

from pyomo_drlr import InputError, Problem
from pyomo_drlr.core.duplicates import distinct_rows
from pyomo_drlr.learning.folds import Blocks, stratified


def deal(X, y, weights=None, groups=None, n_folds=5, limit=10**9):
    problem, rng = Problem(X, y), np.random.default_rng(0)
    blocks = Blocks.of(problem, np.ones(len(y)) if weights is None else weights, groups)
    return stratified(blocks.thinned(limit, rng), problem.y, n_folds, rng)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(0, 10**6), st.booleans(), st.booleans(), st.sampled_from([30, 10**9]))
def test_counts_and_copies_put_the_same_weight_in_each_fold(seed, coarse, sparse, limit):
    rng = np.random.default_rng(seed)
    X = rng.integers(0, 2, (60, 2)).astype(float) if coarse else rng.normal(size=(60, 5))
    y, counts = np.arange(60) % 2, rng.integers(0, 4, 60)
    source = np.repeat(np.arange(60), counts)
    kind = np.unique(np.c_[X, y], axis=0, return_inverse=True)[1]
    weighted = deal(sp.csr_array(X) if sparse else X, y, counts.astype(float), limit=limit)
    for one, other in zip(weighted, deal(X[source], y[source], limit=limit), strict=True):
        for side in ("train", "test"):
            np.testing.assert_allclose(
                np.bincount(kind[getattr(one, side)], getattr(one, f"{side}_weights")),
                np.bincount(kind[source][getattr(other, side)], getattr(other, f"{side}_weights")),
            )


def test_each_row_is_held_out_once_and_the_classes_are_spread():
    X, y = np.random.default_rng(0).normal(size=(103, 3)), np.arange(103) < 11
    folds = deal(X, y)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(103))
    assert {y[fold.test].sum() for fold in folds} == {2, 3}
    assert all(sorted([*fold.train, *fold.test]) == list(range(103)) for fold in folds)


def test_copies_of_a_measured_row_stay_together():
    X = np.tile(np.random.default_rng(0).normal(size=(40, 4)), (3, 1))
    for fold in deal(X, np.arange(120) % 2):
        assert not set(fold.train % 40) & set(fold.test % 40)


def test_every_fold_of_a_table_of_counts_sees_every_cell():
    for fold in deal([[0.0], [0], [1], [1]], [0, 1, 0, 1], np.array([9e9, 1e9, 2e9, 8e9])):
        np.testing.assert_allclose(fold.test_weights, np.array([9e9, 1e9, 2e9, 8e9]) / 5, rtol=0.02)


def test_groups_stay_together():
    rng = np.random.default_rng(0)
    groups = rng.choice(list("abcdefghijkl"), 100)
    for fold in deal(rng.normal(size=(100, 2)), rng.random(100) < 0.3, groups=groups):
        assert not set(groups[fold.train]) & set(groups[fold.test])


def test_a_rare_class_sets_the_number_of_folds():
    X = np.random.default_rng(0).normal(size=(50, 3))
    assert len(deal(X, np.arange(50) < 3)) == 3
    with pytest.raises(InputError, match="one class has only 1"):
        deal(X, np.arange(50) < 1)


def test_thinning_keeps_a_rare_class_and_the_balance():
    X, y = np.random.default_rng(0).normal(size=(20_000, 3)), np.arange(20_000) < 100
    folds = deal(X, y, limit=2000)
    rows, weights = np.concatenate([[fold.test, fold.test_weights] for fold in folds], axis=1)
    assert len(rows) == pytest.approx(2000, rel=0.1)
    assert (rows < 100).sum() == 100
    assert weights[rows < 100].sum() / weights.sum() == pytest.approx(0.005, rel=0.1)


def test_distinct_rows_agree_with_a_sort():
    rng = np.random.default_rng(0)
    X, y = rng.choice([-2.0, -1, -0.0, 0, 0.5, 1], (5000, 5)), rng.choice([-1.0, 1], 5000)
    number, first = distinct_rows(X, y, np.arange(5000))
    assert len(first) == len(np.unique(np.c_[X + 0.0, y], axis=0))
    np.testing.assert_array_equal(np.c_[X, y][first][number], np.c_[X, y])
