import numpy as np
import pytest
import scipy.sparse as sp
from scipy.stats import norm, wasserstein_distance

from pyomo_drlr.learning.drift import TAIL, Columns, least_distances, movement


def moved(old, new, weights=None):
    return movement(Columns.of(old, weights), Columns.of(new))


def mixed(rng, rows):
    """Normal, skewed, heavy-tailed, rare, counted and constant columns."""
    draws = rng.normal(size=rows), rng.lognormal(0, 2, rows), rng.standard_cauchy(rows)
    return np.column_stack([*draws, rng.random(rows) < 0.02, rng.poisson(1, rows), np.ones(rows)])


@pytest.mark.parametrize("seed", range(5))
def test_distances_agree_with_scipy_and_sparse_with_dense(seed):
    rng = np.random.default_rng(seed)
    old, new = (mixed(rng, rows) * (rng.random((rows, 6)) < [1, 0.5, 0.1, 1, 0.5, 0]) for rows in (90, 50))
    new[:, 0] += 2
    weights = rng.integers(0, 3, 90).astype(float)
    expected = np.array([wasserstein_distance(a, b, weights) for a, b in zip(old.T, new.T, strict=True)])
    for form in (np.asarray, sp.csr_array):
        found = least_distances(Columns.of(form(old), weights), Columns.of(form(new)))
        assert (found <= expected).all()
        np.testing.assert_allclose(found, expected, rtol=1e-8)
        np.testing.assert_allclose(moved(form(old), form(new), weights), moved(old, new, weights), atol=1e-7)


def test_a_normal_shift_has_its_closed_forms():
    old = 1e6 + 3 * norm.ppf((np.arange(100_000) + 0.5) / 100_000)[:, None]
    found, edge = moved(old, old - 6), norm.isf(TAIL)

    def beyond(start):
        return 3 * (norm.pdf(start) - start * norm.sf(start))

    assert found.distance == pytest.approx(6, rel=1e-3)
    assert found.spread == pytest.approx(3, rel=1e-3)
    assert 5.8 < found.drift < 6
    assert found.overshoot == pytest.approx(beyond(edge - 2) - beyond(edge), rel=0.01)
    narrower = moved(old, (old + 1e6) / 2)
    assert narrower.drift > 1
    assert narrower.overshoot == 0


def test_sampling_is_the_mean_distance_within_one_source():
    rng = np.random.default_rng(0)
    found = moved(rng.normal(size=(400, 500)), rng.normal(size=(100, 500)))
    assert found.sampling.mean() == pytest.approx(found.distance.mean(), rel=0.05)
    assert not found.drift.any()


@pytest.mark.parametrize("rows", [10, 30, 1000])
def test_one_source_rarely_raises_an_alarm(rows):
    rng = np.random.default_rng(rows)
    assert sum(moved(mixed(rng, 200), mixed(rng, rows)).drift.any() for _ in range(200)) <= 6


def test_a_few_rows_are_no_drift_however_far_they_lie():
    old = np.random.default_rng(0).normal(size=(500, 1))
    assert moved(old, old[:9] + 50).drift == 0 < moved(old, old[:10] + 50).drift


@pytest.mark.parametrize("wild", [9999, -1e90])
def test_one_wild_cell_neither_makes_nor_hides_drift(wild):
    rng = np.random.default_rng(0)
    old, new = rng.normal(size=(300, 3)), rng.normal(size=(30, 3)) + np.array([0, 3, 3])
    new[0, :2] = old[0, 2] = wild
    found = moved(old, new)
    np.testing.assert_allclose(found.in_spreads(found.distance), [0, 3, 3], atol=0.5)
    assert (found.drift > 0).tolist() == [False, True, True]
    assert found.overshoot[0] < 0.1
