from fractions import Fraction

import numpy as np
import pytest
import scipy.sparse as sp

from pyomo_drlr.core.equalities import correct
from pyomo_drlr.core.operator import cholesky
from pyomo_drlr.core.rounding import PRODUCT_ERROR, exact_product, weighted_sum

as_fractions = np.vectorize(Fraction, otypes=[object])


@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("seed", range(10))
def test_a_product_keeps_its_digits_through_any_cancellation(seed, storage):
    rng = np.random.default_rng(seed)
    left = rng.standard_normal((8, 6)) * 10.0 ** rng.integers(-12, 18, (8, 6))
    right = rng.standard_normal((6, 3)) * 10.0 ** rng.integers(-6, 6, (6, 3))
    left[:, 5] = -(left[:, :5] @ right[:5, 0]) / right[5, 0]  # the first column is then all rounding
    left[0], right[:, 1] = [1e18, 1e18, 3, 3, 0, 0], [0.1, -0.1, 0.7, -0.7, 1, 1]
    truth, found = as_fractions(left) @ as_fractions(right), exact_product(storage(left), right)
    assert found[0, 1] == 0
    assert (abs(as_fractions(found) - truth) <= PRODUCT_ERROR * abs(truth)).all()


@pytest.mark.parametrize("count", [50, 9000])
def test_a_sum_is_within_its_stated_error(count):
    weights, values = np.random.default_rng(count).standard_normal((2, count))
    total, error = weighted_sum(weights, values)
    assert abs(Fraction(total) - as_fractions(weights) @ as_fractions(values)) <= error * (
        abs(weights) @ abs(values)
    )
    assert error < 1e-12


@pytest.mark.parametrize("seed", range(5))
def test_an_exact_correction_is_as_small_as_claimed(seed):
    rng = np.random.default_rng(seed)
    first = 1e17 + 1e15 * rng.random(12)
    matrix = np.c_[first, first + 1e4 * rng.random(12)]
    basis = np.linalg.qr(np.c_[first, matrix[:, 1] - first])[0]
    terms = rng.standard_normal(12)
    terms -= 0.999 * basis @ (basis.T @ terms)
    found = correct(
        matrix, np.sign(terms), np.array([abs(terms), 0 * terms]), np.zeros(2), np.zeros(2), 1e-12, 0
    )
    A, v = as_fractions(matrix), as_fractions(np.sign(terms) * found.masses[0])
    ((a, b), (c, d)), (r, s) = A.T * abs(v) @ A, A.T @ v
    change = A @ np.array([d * r - b * s, a * s - c * r]) / (a * d - b * c)
    assert 0 < abs(change).max() <= found.rest < 1e-11


def test_a_matrix_that_is_not_positive_is_not_factored():
    with pytest.raises(np.linalg.LinAlgError):
        cholesky(np.array([[1.0, 2.0], [2.0, 1.0]]))
    assert cholesky(np.ones((2, 2)))(np.ones(2)).sum() == pytest.approx(1)
