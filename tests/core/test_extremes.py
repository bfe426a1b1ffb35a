import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st

from pyomo_drlr.core.extremes import ordinary_intervals


def is_extreme(cells, others):
    return bool(ordinary_intervals(np.append(others, cells)[:, None]))


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(0, 10**6), st.sampled_from([-1e6, -1e-6, 1.0]), st.booleans())
def test_planted_cells_are_found_in_any_units(seed, unit, sparse):
    rng = np.random.default_rng(seed)
    matrix, rows = rng.normal(5, 1, (300, 3)), rng.permutation(300)[:3]
    matrix[rows, 1] = 80, 1e9, -700
    matrix *= unit
    ((column, (low, high)),) = ordinary_intervals(sp.csr_array(matrix) if sparse else matrix).items()
    assert column == 1
    assert set(np.flatnonzero((matrix[:, 1] < low) | (matrix[:, 1] > high))) == set(rows)


@pytest.mark.parametrize("rows", [30, 200, 1000])
def test_honest_tails_are_rarely_taken_for_extreme(rows):
    rng, shape = np.random.default_rng(0), (rows, 500)
    counts = rng.zipf(3, shape) * (rng.random(shape) < 0.2)
    for matrix in (rng.standard_t(3, shape), rng.lognormal(0, 1.5, shape), counts.astype(float)):
        assert len(ordinary_intervals(matrix)) <= 3


def test_the_heavier_the_tail_the_further_a_cell_must_lie():
    rng = np.random.default_rng(0)
    light, heavy = rng.normal(size=200), rng.lognormal(0, 2, 200)
    assert is_extreme(6 * light.max(), light)
    assert not is_extreme(6 * heavy.max(), heavy)
    assert is_extreme(150 * heavy.max(), heavy)


def test_the_next_score_on_a_scale_is_ordinary():
    assert not is_extreme([7] * 3, np.arange(60) % 5)


def test_a_cell_with_little_of_the_variance_is_kept():
    cells = np.random.default_rng(0).normal(size=5000)
    assert not is_extreme(20, cells)
    assert is_extreme(60, cells)


@pytest.mark.parametrize("kind", [np.asarray, sp.csr_array])
def test_a_code_is_found_among_flags_and_a_count_is_not(kind):
    matrix = np.tile(np.arange(100) < 10, (2, 1)).T.astype(float)
    matrix[0] = 99, 40
    assert list(ordinary_intervals(kind(matrix))) == [0]


def test_only_codes_may_be_common():
    cells = np.random.default_rng(0).normal(size=100)
    assert is_extreme([9999] * 30, cells)
    assert not is_extreme([9000] * 30, cells)


def test_gaps_and_empty_columns_are_skipped():
    assert is_extreme([1e6, *[np.nan] * 200], np.arange(50.0))
    assert not is_extreme([], np.full(5, np.nan))
